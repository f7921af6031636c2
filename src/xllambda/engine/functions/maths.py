"""Math and trigonometry functions, but for rounding and matrices."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from xllambda.engine.functions import bridge, operators
from xllambda.engine.functions.domains import MAX_ANGLE, MAX_QUOTIENT
from xllambda.engine.functions.registry import KERNELS, own
from xllambda.engine.functions.scalar_paths import only_where, quick
from xllambda.engine.values.coercion import to_number
from xllambda.engine.values.references import array_of
from xllambda.engine.values.types import (
    DIV0,
    MISSING,
    NA,
    NUM,
    Array,
    Scalar,
    Value,
    finite,
    require,
)

_EXACT = 2**53  # up to here, every whole number is a float
_MAX_CHOSEN = 1030  # choosing more, and leaving out more, overflows


def _elementary(name: str, function: Callable[[float], float], kernel: Callable[..., Any]) -> None:
    quick(name)(lambda number: finite(function(number)))
    KERNELS[name] = kernel


def _periodic(name: str, function: Callable[[float], float], kernel: Callable[..., Any]) -> None:
    quick(name)(lambda angle: function(angle) if abs(angle) < MAX_ANGLE else NotImplemented)
    KERNELS[name] = lambda angle: only_where(np.abs(angle) < MAX_ANGLE, kernel(angle))


_elementary("ABS", abs, np.abs)
_elementary("SIGN", lambda number: 1.0 if number > 0 else -1.0 if number else 0.0, np.sign)
_elementary("SQRT", math.sqrt, np.sqrt)
_elementary("EXP", math.exp, np.exp)
_elementary("LN", math.log, np.log)
_elementary("LOG10", math.log10, np.log10)
_elementary("ASIN", math.asin, np.arcsin)
_elementary("ACOS", math.acos, np.arccos)
_elementary("ATAN", math.atan, np.arctan)
_elementary("SINH", math.sinh, np.sinh)
_elementary("COSH", math.cosh, np.cosh)
_elementary("TANH", math.tanh, np.tanh)
_elementary("RADIANS", math.radians, np.radians)
_elementary("DEGREES", math.degrees, np.degrees)
_periodic("SIN", math.sin, np.sin)
_periodic("COS", math.cos, np.cos)
_periodic("TAN", math.tan, np.tan)
quick("PI")(lambda: math.pi)
quick("RAND")(random.random)
quick("ATAN2")(lambda x, y: finite(math.atan2(y + 0.0, x)) if x or y else DIV0)
quick("FACT")(lambda count: float(math.factorial(count)) if count < 171 else NUM)
quick("EVEN")(lambda number: math.copysign(math.ceil(abs(number) / 2) * 2, number) + 0.0)
quick("ODD")(lambda number: float(math.ceil(abs(number)) | 1) * (-1 if number < 0 else 1))
quick("ISEVEN", lambda number: np.trunc(number) % 2 == 0)(lambda number: abs(number) % 2.0 < 1.0)
quick("ISODD", lambda number: np.trunc(number) % 2 == 1)(lambda number: abs(number) % 2.0 >= 1.0)


@quick("MOD")
def mod(number: float, divisor: float) -> Value:
    return finite(number % divisor) if abs(number / divisor) < MAX_QUOTIENT else NUM


def _mod_kernel(number: Any, divisor: Any) -> Any:
    if type(divisor) is float and divisor >= 1:
        sizes = np.abs(number)
        if sizes.item(sizes.argmax()) < MAX_QUOTIENT:
            return np.mod(number, divisor)
    return only_where(np.abs(np.divide(number, divisor)) < MAX_QUOTIENT, np.mod(number, divisor))


KERNELS["MOD"] = _mod_kernel
KERNELS["POWER"] = operators.power_kernel


@quick("POWER")
def _ordinary_power(base: float, exponent: float) -> Value:
    return finite(math.pow(base, exponent)) if base else NotImplemented


@own("POWER", "wrong")
def power(base: float, exponent: float) -> Value:
    return operators.power(base, exponent)


@own("QUOTIENT", "missing")
@quick("QUOTIENT", lambda number, divisor: np.trunc(np.divide(number, divisor)) + 0.0)
def quotient(number: float, divisor: float) -> float:
    require(divisor, DIV0)
    return float(int(number / divisor))


@own("LOG", "wrong")
@quick("LOG")
def log(number: float, base: float = 10.0) -> float:
    require(number > 0 and base > 0, NUM)
    require(base != 1, DIV0)
    return math.log10(number) if base == 10 else math.log(number, base)


@own("ACOT", "wrong")
def acot(number: float) -> Value:
    return finite(math.atan2(1.0, number))


@own("COMBIN", "missing")
@quick("COMBIN")
def combin(count: int, chosen: int) -> float:
    require(chosen <= count and min(chosen, count - chosen) < _MAX_CHOSEN, NUM)
    return float(math.comb(count, chosen))


@own("COMBINA", "missing")
def combina(count: int, chosen: int) -> float:
    return combin(count + chosen - 1, chosen) if chosen else 1.0


@own("FACTDOUBLE", "wrong")
def factdouble(number: float) -> float:
    require(-1 <= number < 301, NUM)
    return float(math.prod(range(int(number), 0, -2)))


def _whole_numbers(values: tuple[Value, ...]) -> list[int]:
    """A blank cell on its own is skipped, but one in a range is 0."""
    whole = [int(value) for value in values if type(value) is float and 0 <= value <= _EXACT]
    if len(whole) == len(values):
        return whole
    require(values[0] is not MISSING, NA)
    arrays = [array_of(value).ravel().tolist() for value in values if value is not MISSING]
    items = [item for array in arrays if array != [None] for item in array]
    require(items and bool not in map(type, items))
    numbers = [to_number(item) for item in items]
    require(all(0 <= number <= _EXACT for number in numbers), NUM)
    return [int(number) for number in numbers]


@own("GCD", "wrong")
@quick("GCD")
def gcd(*values: Value) -> float:
    return float(math.gcd(*_whole_numbers(values)))


@own("LCM", "wrong")
@quick("LCM")
def lcm(*values: Value) -> float:
    multiple = 1
    for number in sorted(_whole_numbers(values)):  # a zero comes first, before any overflow
        multiple = math.lcm(multiple, number)
        require(multiple < _EXACT, NUM)
    return float(multiple)


@own("MULTINOMIAL", "wrong")
def multinomial(*values: Value) -> Value:
    total, ways = 0, 1.0
    for count in _whole_numbers((*values, 0.0)):
        total += count
        ways *= combin(total, count)
    return finite(ways)


@own("SERIESSUM", "missing")
def seriessum(x: float, first: float, step: float, coefficients: Array) -> Value:
    terms = [
        to_number(coefficient) * to_number(power(x, first + position * step))
        for position, coefficient in enumerate(coefficients.ravel().tolist())
    ]
    return finite(sum(terms))


@own("BASE", "missing")
@quick("BASE")
def base(number: int, radix: int, length: int = 0) -> str:
    require(number < _EXACT and 2 <= radix <= 36 and length <= 255, NUM)
    digits = f"{number:b}" if radix == 2 else np.base_repr(number, radix)
    return digits.rjust(length, "0")


@own("DECIMAL", "wrong")
@quick("DECIMAL")
def decimal(text: str, radix: int) -> float:
    require(len(text) <= 255)
    digits = text.lstrip(" \t").upper()
    if radix == 16:
        digits = re.sub("^0*X", "", digits)
    require(2 <= radix <= 36 and re.fullmatch("[0-9A-Z]*", digits), NUM)
    require(int(max(digits, default="0"), 36) < radix, NUM)
    return float(int(digits or "0", radix))


def _roman_digits(one: str, five: str, ten: str) -> list[str]:
    below_four = [one * count for count in range(4)]
    return [*below_four, one + five, *(five + ones for ones in below_four), one + ten]


_UNITS, _TENS, _HUNDREDS = (_roman_digits(*letters) for letters in ("IVX", "XLC", "CDM"))


@quick("ROMAN")
def _classic_roman(number: float, form: Scalar = 0.0) -> Value:
    if not 0 <= number < 4000 or type(form) is not float or form:
        return NotImplemented
    n = int(number)
    return "M" * (n // 1000) + _HUNDREDS[n // 100 % 10] + _TENS[n // 10 % 10] + _UNITS[n % 10]


@own("ROMAN", "wrong")
def roman(number: float, form: Scalar = 0.0) -> Value:
    require(number >= 0)
    if isinstance(form, bool):
        form = 0.0 if form else 4.0
    form = to_number(form)
    classic = _classic_roman(number, form)
    return bridge.call("ROMAN", number, form) if classic is NotImplemented else classic


@own("ARABIC", "wrong")
def arabic(text: str) -> float:
    require(len(text) <= 255)
    numeral = text.strip(" ")
    size = to_number(bridge.call("ARABIC", numeral.removeprefix("-")))
    return 0.0 - size if numeral.startswith("-") else size


@own("RANDBETWEEN", "wrong")
def randbetween(low: float, high: float) -> float:
    require(low <= high, NUM)
    return float(random.randint(math.ceil(low), max(math.ceil(low), math.floor(high))))
