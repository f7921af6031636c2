"""Engineering functions."""

from __future__ import annotations

import cmath
import math
import operator
import string
from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

from xllambda.engine.functions import bridge
from xllambda.engine.functions.domains import MAX_ANGLE
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.coercion import to_number, to_text
from xllambda.engine.values.complex_text import complex_to_text, suffix_of, to_complex
from xllambda.engine.values.types import DIV0, NUM, Fail, Scalar, Value, finite, require

BIT_LIMIT = 2.0**48
_PLACES = 10  # of a binary, octal or hexadecimal number; a negative one fills them all


def _bits(number: float) -> int:
    if 0 <= number < BIT_LIMIT and number.is_integer():
        return int(number)
    raise Fail(NUM)


def _bitwise(name: str, operation: Callable[[int, int], int]) -> None:
    @own(name, "wrong")
    @quick(name)
    def apply(one: float, other: float) -> float:
        return float(operation(_bits(one), _bits(other)))


_bitwise("BITAND", operator.and_)
_bitwise("BITOR", operator.or_)
_bitwise("BITXOR", operator.xor)


@own("BITLSHIFT", "wrong")
@quick("BITLSHIFT")
def bitlshift(number: float, shift: int) -> float:
    require(abs(shift) <= 53, NUM)
    shifted = _bits(number) << shift if shift > 0 else _bits(number) >> -shift
    require(shifted < BIT_LIMIT, NUM)
    return float(shifted)


@own("BITRSHIFT", "wrong")
@quick("BITRSHIFT")
def bitrshift(number: float, shift: int) -> float:
    return bitlshift(number, -shift)


class _Base(NamedTuple):
    radix: int
    digits: str
    code: str  # for format()

    def read(self, value: Scalar) -> int:
        require(type(value) is not bool)
        require(not isinstance(value, float) or value.is_integer(), NUM)
        digits = to_text(value)
        require(len(digits) <= _PLACES and not digits.strip(self.digits), NUM)
        number = int(digits or "0", self.radix)
        span: int = self.radix**_PLACES
        return number - span if 2 * number >= span else number

    def write(self, number: int, places: float | None = None) -> str:
        span = self.radix**_PLACES
        require(-span <= 2 * number < span and (places is None or 1 <= places < _PLACES + 1), NUM)
        digits = format(number % span, self.code)
        if places is None or number < 0:
            return digits
        require(len(digits) <= places, NUM)
        return digits.zfill(int(places))


_BASES = {
    "BIN": _Base(2, "01", "b"),
    "OCT": _Base(8, string.octdigits, "o"),
    "HEX": _Base(16, string.hexdigits, "X"),
}


def _to_and_from_decimal(name: str, base: _Base) -> None:
    @quick(f"{name}2DEC")
    def to_decimal(value: Scalar) -> float:
        return float(base.read(value))

    @own(f"DEC2{name}", "wrong")
    @quick(f"DEC2{name}")
    def from_decimal(number: float, places: float | None = None) -> str:
        return base.write(int(number), places)


def _between(source: str, target: str) -> None:
    @own(f"{source}2{target}", "wrong")
    def convert(value: Scalar, places: float | None = None) -> str:
        return _BASES[target].write(_BASES[source].read(value), places)


for _name, _base in _BASES.items():
    _to_and_from_decimal(_name, _base)
for _source, _target in permutations(_BASES, 2):
    _between(_source, _target)


quick("ERFC ERFC.PRECISE")(lambda x: finite(math.erfc(x)))


@quick("ERF ERF.PRECISE")
def _erf(one: float, other: float | None = None) -> Value:
    return finite(math.erf(one) if other is None else math.erf(other) - math.erf(one))


@own("DELTA", "wrong")
def delta(one: float, other: float = 0.0) -> float:
    return float(one == other)


# The units that the library lacks, as so many of one that it has. A pond may have a prefix.
_OTHER_UNITS = {"GRT": (1.0, "regton"), "pond": (980.665, "dyn")}


@own("CONVERT", "wrong")
def convert(number: float, source: str, target: str) -> Value:
    source_size, source = _in_library_units(source)
    target_size, target = _in_library_units(target)
    return bridge.call("CONVERT", number * source_size / target_size, source, target)


def _in_library_units(unit: str) -> tuple[float, str]:
    for name, (size, known) in _OTHER_UNITS.items():
        if unit.endswith(name):
            return size, unit.removesuffix(name) + known
    return 1.0, unit


@own("BESSELJ", "wrong")
def besselj(x: float, order: float) -> Value:
    """From 8 on, Excel's series for J1 has one term twice. Its recurrence carries the error up."""
    require(order >= 0 and abs(x) < MAX_ANGLE, NUM)
    exact = to_number(bridge.call("BESSELJ", x, order))
    if abs(x) < 8 or not 1 <= int(order) < min(abs(x), 100_000):
        return exact
    y = 64 / (x * x)
    excess = y**3 * (-3.7621485134e-5 + y * (2.697857193e-6 - y * 2.40337019e-7))
    error = math.sqrt(2 / math.pi / abs(x)) * math.cos(abs(x) - 0.75 * math.pi) * excess
    lower, error = 0.0, error if x > 0 else -error
    for step in range(1, int(order)):
        lower, error = error, 2 * step / x * error - lower
    return exact + error


@own("COMPLEX", "wrong")
def complex_(real: float, imaginary: float, suffix: str = "i") -> str:
    require(suffix in ("i", "j", ""))
    return complex_to_text(complex(real, imaginary), suffix or "i")


@own("IMSQRT IMPOWER", "wrong")
def impower(value: Scalar, exponent: float = 0.5) -> str:
    """Excel goes through the polar form, whose rounding shows: i squared is -1+1.2E-16i."""
    size, angle = cmath.polar(to_complex(value))
    require(size or exponent > 0, NUM)
    return complex_to_text(cmath.rect(size**exponent, angle * exponent), suffix_of([value]))


@own("IMARGUMENT", "wrong")
def imargument(value: Scalar) -> float:
    number = to_complex(value)
    require(number, DIV0)
    return cmath.phase(number)
