"""Loans, annuities and interest rates. `due` is true if payments fall at the start of a period."""

from __future__ import annotations

import math

import numpy as np

from xllambda.engine.functions import bridge
from xllambda.engine.functions.dual_paths import ON_ARRAYS, Numbers
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.functions.solving import secant
from xllambda.engine.values.coercion import to_number
from xllambda.engine.values.types import DIV0, NUM, Value, finite, require


def _growth(rate: float, periods: float) -> float:
    if rate == -1:
        require(periods, NUM)
        require(periods > 0, DIV0)
    elif rate < -1:
        require(periods.is_integer(), NUM)
    return math.pow(1 + rate, periods)


def _grown(rate: Numbers, growth: Numbers, payment: Numbers, now: Numbers, due: float) -> Numbers:
    return -(now * growth + payment * ((1 + rate if due else 1) * ((growth - 1) / rate)))


def _future_value(rate: float, periods: float, payment: float, now: float, due: float) -> float:
    if not rate:
        return -(now + payment * periods)
    return _grown(rate, _growth(rate, periods), payment, now, due)


def _growths(rate: Numbers, periods: Numbers) -> Numbers:
    ON_ARRAYS.need(rate > -1)
    # Unlike `power` it rounds as `math.pow` does, and the last bit shows in a balance near 0.
    return np.float_power(1 + rate, periods)


def _fv_kernel(
    rate: Numbers, periods: Numbers, payment: Numbers, now: Numbers = 0.0, due: float = 0.0
) -> Numbers:
    return ON_ARRAYS.result(_grown(rate, _growths(rate, periods), payment, now, due))


def _pv_kernel(
    rate: Numbers, periods: Numbers, payment: Numbers, later: Numbers = 0.0, due: float = 0.0
) -> Numbers:
    growth = _growths(rate, periods)
    return ON_ARRAYS.result((_grown(rate, growth, payment, 0.0, due) - later) / growth)


@own("FV", "wrong")
@quick("FV", _fv_kernel)
def fv(rate: float, periods: float, payment: float, now: float = 0.0, due: float = 0.0) -> Value:
    return finite(_future_value(rate, periods, payment, now, due))


@own("PV", "wrong")
@quick("PV", _pv_kernel)
def pv(rate: float, periods: float, payment: float, later: float = 0.0, due: float = 0.0) -> Value:
    growth = _growth(rate, periods)
    require(growth, DIV0)
    return finite((_future_value(rate, periods, payment, 0.0, due) - later) / growth)


def _annuity(rate: float, periods: float) -> float:
    """Return what 1 a period is worth now. This form keeps its digits at a tiny rate."""
    return -math.expm1(-periods * math.log1p(rate)) / rate if rate else periods


def _instalment(
    rate: Numbers, repaid: Numbers, now: Numbers, later: Numbers, due: float
) -> Numbers:
    return (later - (now + later) / repaid) * (1 / (1 / rate + 1) if due else rate)


def _payment(rate: float, periods: float, now: float, later: float, due: float) -> float:
    require(rate > -1 and periods, NUM)
    if not rate:
        return -(now + later) / periods
    return _instalment(rate, -math.expm1(-periods * math.log1p(rate)), now, later, due)


def _pmt_kernel(
    rate: Numbers, periods: Numbers, now: Numbers, later: Numbers = 0.0, due: float = 0.0
) -> Numbers:
    repaid = -np.expm1(-periods * np.log1p(rate))
    return ON_ARRAYS.result(_instalment(rate, repaid, now, later, due))


@own("PMT", "wrong")
@quick("PMT", _pmt_kernel)
def pmt(rate: float, periods: float, now: float, later: float = 0.0, due: float = 0.0) -> Value:
    return finite(_payment(rate, periods, now, later, due))


@own("IPMT", "wrong")
@quick("IPMT")
def ipmt(
    rate: float, period: float, periods: float, now: float, later: float = 0.0, due: float = 0.0
) -> Value:
    require(rate > -1 and 1 <= period < periods + 1, NUM)
    if due and period == 1:
        return 0.0
    unpaid = _annuity(rate, periods - period + 1) / _annuity(rate, periods)
    interest = -rate * ((now + later) * unpaid - later)
    return finite(interest / (1 + rate) if due else interest)


def _principal(rate: float, first: float, count: float, periods: float, due: float) -> float:
    """Return the share of a loan that some payments in a row repay."""
    if due and first == 1:  # paid before any interest has run
        rest = _principal(rate, 2, count - 1, periods, due) if count > 1 else 0.0
        return rest - _payment(rate, periods, 1.0, 0.0, due)
    discount = math.exp((first + count - 1 - periods) * math.log1p(rate))
    share = discount * _annuity(rate, count) / _annuity(rate, periods)
    return share / (1 + rate) if due else share


@own("PPMT", "wrong")
@quick("PPMT")
def ppmt(
    rate: float, period: float, periods: float, now: float, later: float = 0.0, due: float = 0.0
) -> Value:
    require(rate > -1 and 1 <= period < periods + 1, NUM)
    if due and period == 1:
        return pmt(rate, periods, now, later, due)
    return finite(-(now + later) * _principal(rate, period, 1, periods, due))


@own("CUMPRINC", "wrong")
def cumprinc(
    rate: float, periods: float, now: float, start: float, end: float, due: float
) -> Value:
    require(rate > 0 and now > 0 and 1 <= start <= end <= periods and due in (0, 1), NUM)
    first = math.ceil(start)
    count = math.floor(end) - first + 1
    return finite(-now * _principal(rate, first, count, periods, due))


@own("CUMIPMT", "wrong")
def cumipmt(rate: float, periods: float, now: float, start: float, end: float, due: float) -> Value:
    principal = to_number(cumprinc(rate, periods, now, start, end, due))
    if due and end < 2:
        return 0.0
    count = math.floor(end) - math.ceil(start) + 1
    return finite(count * _payment(rate, periods, now, 0.0, due) - principal)


@own("NPER", "wrong")
def nper(rate: float, payment: float, now: float, later: float = 0.0, due: float = 0.0) -> Value:
    if not rate:
        require(payment, DIV0)
        return finite(-(now + later) / payment)
    flow = payment * (1 + rate) if due else payment
    require(rate > -1 and 1 + rate != 1 and flow + now * rate, NUM)
    growth = (flow - later * rate) / (flow + now * rate)
    require(growth > 0, NUM)
    return finite(math.log(growth) / math.log(1 + rate))


@own("RATE", "wrong")
def rate_(
    periods: float,
    payment: float,
    now: float,
    later: float = 0.0,
    due: float = 0.0,
    guess: float = 0.1,
) -> Value:
    require(periods > 0, NUM)
    require(guess > -1)

    def shortfall(rate: float) -> float:
        return later - _future_value(rate, periods, payment, now, due)

    rate = secant(shortfall, guess, above=-1.0)
    return NUM if rate is None else finite(rate)


@quick("EFFECT")
def _effect(rate: float, periods: float) -> Value:
    require(rate > 0 and periods >= 1, NUM)
    return finite(math.pow(1 + rate / int(periods), int(periods)) - 1)


@quick("NOMINAL")
def _nominal(rate: float, periods: float) -> Value:
    require(rate > 0 and periods >= 1, NUM)
    return finite((math.pow(1 + rate, 1 / int(periods)) - 1) * int(periods))


@own("RRI", "wrong")
def rri(periods: float, now: float, later: float) -> Value:
    require(periods > 0, NUM)
    if now == later:
        return 0.0
    require(now and later / now >= 0, NUM)
    return finite(math.pow(later / now, 1 / periods) - 1)


@own("DOLLARFR", "wrong")
def dollarfr(price: float, denominator: float) -> Value:
    require(not 0 <= denominator < 1, DIV0)
    return math.copysign(to_number(bridge.call("DOLLARFR", abs(price), denominator)), price)
