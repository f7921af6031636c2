"""Arguments for which Excel gives an error, but `formulas` gives a value or never returns."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from xllambda.engine.values.arrays import has_type, raise_first_error
from xllambda.engine.values.coercion import to_text
from xllambda.engine.values.limits import MAX_TEXT, check_size
from xllambda.engine.values.types import DIV0, NA, NUM, VALUE, Array, Value, require
from xllambda.errors import ExcelError

MAX_ANGLE = 2.0**27
MAX_QUOTIENT = 1_125_900_000_000  # of MOD
_MAX_FREEDOM = 1e10

_Rule = Callable[..., object]  # true for the arguments that the library may have


def _fits_product(left: Array, right: Array) -> bool:
    """One element that overflows spoils the whole."""
    check_size(len(left), right.shape[1])
    with np.errstate(all="ignore"):
        return left.shape[1] != len(right) or bool(np.isfinite(left @ right).all())


def _pairs(ys: Array, xs: Array) -> Array:
    """Return a row for each place where both hold a number."""
    require(ys.size == xs.size, NA)
    pairs = np.column_stack([ys.ravel().astype(object), xs.ravel().astype(object)])
    raise_first_error(pairs)
    numbers: Array = pairs[has_type(pairs, float).all(axis=1)].astype(float)
    return numbers


def _varying(ys: Array, xs: Array) -> list[bool]:
    return [len(np.unique(column)) > 1 for column in _pairs(ys, xs).T]


def _spelt_with(digit: str) -> _Rule:
    """Python also reads signs, spaces, underscores and prefixes such as 0x."""
    return lambda value: type(value) is bool or re.fullmatch(f"{digit}*", to_text(value))


def _has_statistic(actual: Array, expected: Array) -> bool:
    pairs = _pairs(actual, expected)
    require(pairs[:, 1].all(), DIV0)
    return bool((np.square(pairs[:, 0] - pairs[:, 1]) / pairs[:, 1]).sum() >= 0)


_RULES: dict[ExcelError, dict[str, _Rule]] = {
    NUM: {
        "SIN COS TAN COT CSC SEC": lambda angle: abs(angle) < MAX_ANGLE,
        "MOD": lambda number, divisor: not divisor or abs(number / divisor) < MAX_QUOTIENT,
        "FACT": lambda count: count < 171,
        "BIN2DEC OCT2DEC": _spelt_with("[0-7]"),
        "HEX2DEC": _spelt_with("[0-9A-Fa-f]"),
        "CHISQ.TEST CHITEST": _has_statistic,
        "MMULT": _fits_product,
        "BINOM.INV CRITBINOM": lambda trials, chance, alpha: 0 < chance < 1,
        "BINOM.DIST BINOMDIST": lambda successes, trials, *_: trials < 2**53,
        "NEGBINOM.DIST NEGBINOMDIST": lambda failures, successes, chance, *_: 0 < chance < 1,
        "TDIST": lambda x, *_: x >= 0,
        "F.DIST F.DIST.RT F.INV F.INV.RT FDIST FINV": (
            lambda x, one, other, *_: max(one, other) <= _MAX_FREEDOM
        ),
        "SYD": lambda cost, salvage, *_: salvage >= 0,
        "BESSELI BESSELK BESSELY": lambda x, order: order >= 0,
    },
    VALUE: {
        "REPT": lambda text, times: 0 <= times < 2**31 and len(text) * times <= MAX_TEXT,
        "REPLACE REPLACEB": lambda text, start, count, new: max(start, count) <= MAX_TEXT,
        "UNICHAR": lambda code: 0 < code <= 0x10FFFF,
        "UNICODE": lambda text: text and not "\ud800" <= text[0] < "\udc00",
    },
    NA: {"UNICHAR": lambda code: not 0xD800 <= code < 0xE000},
    DIV0: {
        "PROB": lambda xs, chances, *_: len(_pairs(xs, chances)),
        "SKEW SKEW.P KURT": lambda numbers: numbers.size,
        "NPV": lambda rate, flows: rate != -1,
        "CORREL RSQ": lambda ys, xs: all(_varying(ys, xs)),
        "SLOPE INTERCEPT STEYX": lambda ys, xs: _varying(ys, xs)[1],
        "FORECAST FORECAST.LINEAR": lambda x, ys, xs: _varying(ys, xs)[1],
    },
}
_DOMAINS: dict[str, list[tuple[_Rule, ExcelError]]] = {}
for _error, _rules in _RULES.items():
    for _names, _rule in _rules.items():
        for _name in _names.split():
            _DOMAINS.setdefault(_name, []).append((_rule, _error))


def check_domain(name: str, arguments: Sequence[Value]) -> None:
    for rule, error in _DOMAINS.get(name, ()):
        require(rule(*arguments), error)
