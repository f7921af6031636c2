"""What typed code calls."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np

from xllambda.engine.compiler import runtime
from xllambda.engine.functions.aggregates import median_of, mode_of
from xllambda.engine.functions.rounding import round_half_up
from xllambda.engine.functions.text import trim
from xllambda.engine.functions.text_forms import NOT_PLAIN
from xllambda.engine.values import coercion
from xllambda.engine.values.arrays import from_list
from xllambda.engine.values.collation import collation_key, fold
from xllambda.engine.values.context import Context
from xllambda.engine.values.dates import day_of, months_later
from xllambda.engine.values.references import value_of
from xllambda.engine.values.types import (
    CELL_TYPES,
    DIV0,
    FLOAT,
    MISSING,
    NA,
    NUM,
    VALUE,
    Fail,
    Ref,
    Scalar,
    Value,
)
from xllambda.errors import EvaluationError, ExcelError

HEADROOM = 300  # places on Excel's stack, for the calls whose bodies stand in their place
DEEPEST = runtime.STACK_SIZE - HEADROOM


class Miss(Exception):
    """A value is not what typed code was written for."""


# Python's own checks cost nothing. The general code finds out what each of them stands for.
MISSES = (Miss, Fail, ArithmeticError, LookupError, ValueError, EvaluationError)


def scalar(value: Value) -> Scalar:
    data = value_of(value)
    if isinstance(data, np.ndarray) or value is MISSING:
        raise Miss
    return data


def checked(depth: int) -> int:
    """The general code knows just where Excel's stack ends."""
    if depth > DEEPEST:
        raise Miss
    return runtime.check(depth)


def steadily(context: Context, compute: Callable[[], Value]) -> Value:
    """Leave what uses chance to the general code, whatever was drawn."""
    was_volatile, context.volatile = context.volatile, False
    try:
        value = compute()
        if context.volatile:
            raise Miss
    finally:
        context.volatile |= was_volatile
    return value


def chosen(choice: bool | runtime.Undecided, then: Value, otherwise: Value) -> Value:
    if isinstance(choice, bool):
        return then if choice else otherwise
    return choice.merge(then, otherwise) if choice else choice.test


def distinct_texts(texts: Sequence[str]) -> list[str]:
    firsts: dict[str, str] = {}
    for text in texts:
        firsts.setdefault(fold(text), text)
    return list(firsts.values())


def truth(value: Value) -> bool:
    if not isinstance(value, bool):
        raise Miss
    return value


_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    *(Miss, Fail, ExcelError, Ref, checked, chosen, scalar, steadily, truth),
    *(abs, chr, id, isinstance, len, max, min, ord, sorted),
    *(bool, dict, filter, float, list, range, str, type, zip),
    *(math.cos, math.exp, math.floor, math.gcd, math.lcm, math.log, math.log10, math.prod),
    *(math.sin, math.sqrt, math.trunc, np.array, np.ndarray, from_list, trim),
    *(coercion.to_logical, coercion.to_number, coercion.to_text),
    *(coercion.nearly_whole, coercion.number_to_text, day_of, months_later),
    *(bisect_right, collation_key, distinct_texts, median_of, mode_of),
)
# All that typed code can see of Python.
NAMES: dict[str, Any] = {
    **runtime.NAMES,
    **{function.__name__: function for function in _FUNCTIONS},
    "date_of": date.fromordinal,
    "round_half_up": round_half_up,
    "text_to_number": coercion.text_to_number,
    "not_plain": NOT_PLAIN.search,
    "DIGITS": {str(digit): digit for digit in range(10)},
    "MISSES": MISSES,
    "FLOAT": FLOAT,
    **{"DIV0": DIV0, "NA": NA, "NUM": NUM, "VALUE": VALUE},
    "SIMPLE": frozenset({float, str, bool}),
    "SINGLE": CELL_TYPES,
}
