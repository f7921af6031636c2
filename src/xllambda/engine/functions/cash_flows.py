"""The value and the rate of return of a series of cash flows."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from xllambda.engine.functions.registry import own, shortcut
from xllambda.engine.functions.solving import bisected, bracket, falling, rising, secant
from xllambda.engine.values.arrays import raise_first_error
from xllambda.engine.values.coercion import to_number
from xllambda.engine.values.dates import to_day
from xllambda.engine.values.types import DIV0, NA, NUM, Array, Value, finite, require

# XIRR halves its way down to this rate if the first flow is zero.
_STUCK_RATE = 2.9802322387695314e-09
_FEW = 150  # flows, for which Python beats setting up NumPy


def _present_value(flows: Array, times: Array, growth: float) -> float:
    with np.errstate(all="ignore"):
        return float(flows @ np.power(growth, -times))


def _periods(flows: Array) -> Array:
    return np.arange(float(flows.size))


def _discounted(flows: list[float], discount: float) -> float:
    """Return what flows a period apart are worth at the time of the first."""
    total = 0.0
    for flow in reversed(flows):
        total = total * discount + flow
    return total


@shortcut("NPV")
def npv(rate: Value, flows: Array) -> Value:
    if not isinstance(rate, float) or rate == -1:
        return NotImplemented
    if flows.size <= _FEW and 0 <= rate < 10:
        return finite(_discounted(flows.ravel().tolist(), 1 / (1 + rate)) / (1 + rate))
    return finite(_present_value(flows.ravel(), _periods(flows) + 1, 1 + rate))


def _rate_of_return(flows: Array, times: Array, guess: float, exactly: bool = False) -> Value:
    """Search as XIRR does, above zero first, and stop where it does: after about 8 digits."""

    def value_at(rate: float) -> float:
        return _present_value(flows, times, 1 + rate)

    if guess < 0:
        ends = bracket(value_at, falling(guess), rising(0.1))
    else:
        ends = bracket(value_at, rising(guess or 1e-5), falling(-guess or -1e-5))
    if ends is None:
        return NUM
    if exactly:
        return finite(bisected(value_at, *ends))
    small = 2e-8 * np.abs(flows).max() * max(1.0, times.max())
    return finite(bisected(value_at, *ends, step=1e-8, height=small))


def _has_both_signs(flows: list[float]) -> bool:
    return bool(flows) and min(flows) < 0 < max(flows)


@own("IRR", "wrong")
def irr(values: Array, guess: float = 0.1) -> Value:
    require(guess > -1)
    flows = values.ravel()
    amounts = flows.tolist()
    require(_has_both_signs(amounts), NUM)
    if not (amounts[0] and amounts[-1]):
        flows = np.trim_zeros(flows)
        amounts = flows.tolist()
    curve = partial(_discounted, amounts)
    if len(amounts) > _FEW:
        curve = partial(_present_value, flows, -_periods(flows))
    # Where there are several rates, this search finds the one that Excel does.
    discount = secant(curve, 1 / (1 + guess), above=0.0)
    if discount is not None:
        return finite(1 / discount - 1)
    return _rate_of_return(flows, _periods(flows), 0.1, exactly=True)


@own("MIRR", "wrong")
def mirr(values: Array, finance_rate: float, reinvestment_rate: float) -> Value:
    flows, times = values.ravel(), _periods(values)
    paid, received = flows < 0, flows > 0
    require(paid.any() and flows.size > 1, DIV0)
    cost = _present_value(-flows[paid], times[paid], 1 + finance_rate)
    gain = _present_value(flows[received], times[received] - times[-1], 1 + reinvestment_rate)
    require(cost, DIV0)
    ratio = gain / cost
    require(ratio >= 0 or flows.size == 2, NUM)
    return finite(math.pow(ratio, 1 / times[-1]) - 1)


def _dated_flows(values: Array, dates: Array) -> tuple[Array, Array]:
    """Return the flows, and the years from the first to each."""
    require(values.size == dates.size, NUM)
    amounts, serials = values.ravel().tolist(), dates.ravel().tolist()
    require(bool not in map(type, amounts + serials))
    flows = np.array([to_number(amount) for amount in amounts])
    days = np.array([to_day(to_number(serial)) for serial in serials])
    require(days.min() == days[0], NUM)
    return flows, (days - days[0]) / 365


@own("XNPV", "wrong")
def xnpv(rate: float, values: Array, dates: Array) -> Value:
    raise_first_error(values)
    raise_first_error(dates)
    items = values.ravel().tolist() + dates.ravel().tolist()
    require(rate > 0 and set(map(type, items)) == {float}, NUM)
    return finite(_present_value(*_dated_flows(values, dates), 1 + rate))


@own("XIRR", "wrong")
def xirr(values: Array, dates: Array, guess: float = 0.1) -> Value:
    flows, years = _dated_flows(values, dates)
    require(flows.size > 1, NA)
    require(guess > -1 and _has_both_signs(flows.tolist()), NUM)
    return _rate_of_return(flows, years, guess) if flows[0] else _STUCK_RATE
