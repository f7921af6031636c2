"""Rounding. Excel rounds the 15 digits that it shows, not the binary fraction behind them."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Context, Decimal
from typing import Any

import numpy as np

from xllambda.engine.functions.registry import KERNELS, own
from xllambda.engine.functions.scalar_paths import only_where, quick
from xllambda.engine.values.types import DIV0, NUM, Value, finite, require

_WIDE = Context(prec=800)
SCALES = {digits: 10.0**digits for digits in range(16)}
# Below this size, a fraction that is this far from a turning point rounds as its 15 digits do.
SMALL, MARGIN = 1e11, 1e-3


def rounded(number: float | Decimal, digits: int, mode: str = ROUND_HALF_UP) -> Decimal:
    shown = Decimal(f"{number:.15g}")
    return shown.quantize(Decimal(1).scaleb(-max(-400, min(digits, 400))), mode, _WIDE)


def whole_units(size: float, digits: int) -> int:
    """Round a number from 0 up, and return it in units of its last digit."""
    if digits in SCALES:
        scaled = size * SCALES[digits] + 0.5
        if scaled < SMALL and MARGIN < scaled % 1.0 < 1.0 - MARGIN:
            return int(scaled)
    return int(rounded(size, digits).scaleb(digits, _WIDE))


def _rounding(names: str, mode: str, lead: float) -> Callable[..., Value]:
    """Adding `lead` to a size and dropping the fraction rounds it, unless it is whole already."""

    @own(names, "wrong")
    @quick(names)
    def round_(number: float, digits: int = 0) -> Value:
        if digits in SCALES:
            scale = SCALES[digits]
            size = abs(number) * scale
            if size < SMALL and MARGIN < (size + lead) % 1.0 < 1.0 - MARGIN:
                result = (size + lead) // 1.0 / scale
                return result if number >= 0 else 0.0 - result
        return finite(float(rounded(number, digits, mode)))

    def kernel(number: Any, digits: Any = 0.0) -> Any:
        scale = np.power(10.0, np.trunc(digits))
        size = np.abs(number) * scale
        is_whole = size == np.floor(size)
        result = np.floor(np.where(is_whole, size, size + lead))
        is_clear = is_whole | (np.abs(size + lead - result - 0.5) < 0.5 - MARGIN)
        is_ordinary = (size < SMALL) & (scale >= 1) & (scale < 1e16)
        return only_where(is_clear & is_ordinary, np.copysign(result, number) / scale + 0.0)

    KERNELS.update(dict.fromkeys(names.split(), kernel))
    return round_


round_half_up = _rounding("ROUND", ROUND_HALF_UP, 0.5)
_rounding("ROUNDDOWN TRUNC", ROUND_DOWN, 0.0)
_rounding("ROUNDUP", ROUND_UP, 1.0)


@own("INT", "wrong")
@quick("INT")
def int_(number: float) -> float:
    whole = number // 1.0
    if whole == number or (number - whole < 1.0 - MARGIN and abs(number) < SMALL):
        return whole
    return float(f"{number:.15g}") // 1.0 if abs(number) < 1e15 else whole


def _int_kernel(number: Any) -> Any:
    whole = np.floor(number)
    is_clear = (number - whole < 1.0 - MARGIN) & (np.abs(number) < SMALL)
    return only_where(is_clear | (whole == number), whole)


KERNELS["INT"] = _int_kernel


def _to_multiple(number: float, step: float, direction: Callable[[float], int]) -> Value:
    """Round to a multiple, ignoring noise past 15 digits in the quotient and in the product."""
    if not step:
        return 0.0
    is_clear = number.is_integer() or MARGIN < number / step % 1.0 < 1.0 - MARGIN
    if is_clear and step.is_integer() and abs(number) + abs(step) < SMALL:
        return direction(number / step) * step + 0.0
    count = direction(float(f"{number / step:.15g}"))
    return finite(float(f"{count * step:.15g}"))


@own("ECMA.CEILING", "missing")
@own("CEILING", "wrong")
@quick("CEILING")
def ceiling(number: float, step: float) -> Value:
    require(not step < 0 < number, NUM)
    return _to_multiple(number, step, math.ceil)


@own("FLOOR", "wrong")
@quick("FLOOR")
def floor(number: float, step: float) -> Value:
    require(not step < 0 < number, NUM)
    require(step or not number, DIV0)
    return _to_multiple(number, step, math.floor)


@own("CEILING.MATH CEILING.PRECISE ISO.CEILING", "wrong")
@quick("CEILING.MATH")
def ceiling_math(number: float, step: float = 1.0, mirrored: float = 0.0) -> Value:
    return _to_multiple(number, abs(step), math.floor if mirrored and number < 0 else math.ceil)


@own("FLOOR.MATH FLOOR.PRECISE", "wrong")
@quick("FLOOR.MATH")
def floor_math(number: float, step: float = 1.0, mirrored: float = 0.0) -> Value:
    return _to_multiple(number, abs(step), math.ceil if mirrored and number < 0 else math.floor)


@own("MROUND", "wrong")
@quick("MROUND")
def mround(number: float, step: float) -> Value:
    if not number or not step:
        return 0.0
    require((number > 0) == (step > 0), NUM)
    count, fraction = divmod(number / step, 1.0)
    return finite((count + 1 if fraction >= 0.5 - 5e-15 else count) * step)
