"""Depreciation by declining balance, and in the French system."""

from __future__ import annotations

import math

from xllambda.engine.functions.day_counts import (
    ACTUAL,
    ACTUAL_360,
    ACTUAL_365,
    basis_of,
    days_between,
)
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.rounding import rounded
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.dates import is_leap, to_day, year_month_day
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.types import NUM, Value, finite, require
from xllambda.errors import EvaluationError

quick("SLN")(lambda cost, salvage, life: finite((cost - salvage) / life))


@quick("SYD")
def _syd(cost: float, salvage: float, life: float, period: float) -> Value:
    require(salvage >= 0 and 0 < period <= life, NUM)
    return finite((cost - salvage) * (life - period + 1) * 2 / (life * (life + 1)))


@own("DB", "wrong")
def db(cost: float, salvage: float, life: float, period: float, months: float = 12.0) -> Value:
    require(cost >= 0 and salvage >= 0 and life > 0 and period > 0 and 1 <= months < 13, NUM)
    first_year = int(months) / 12
    require(period <= (life if first_year == 1 else life + 1), NUM)
    if not cost:
        return 0.0
    rate = float(rounded(1 - math.pow(salvage / cost, 1 / life), 3))
    balance, charge = cost, cost * rate * first_year
    for current in range(2, int(period) + 1):
        check_time()
        balance -= charge
        charge = balance * (rate if current <= life else rate * (12 - int(months)) / 12)
    return finite(charge)


@own("DDB", "wrong")
def ddb(cost: float, salvage: float, life: float, period: float, factor: float = 2.0) -> Value:
    require(cost >= 0 and salvage >= 0 and 0 < period <= life and factor > 0, NUM)
    return finite(_declining_charge(cost, salvage, factor / life, max(period, 1.0)))


def _declining_charge(cost: float, salvage: float, rate: float, period: float) -> float:
    rate = min(rate, 1.0)
    book_value = cost * math.pow(1 - rate, period - 1)
    return max(0.0, min(book_value * rate, book_value - salvage))


@own("VDB", "wrong")
def vdb(
    cost: float,
    salvage: float,
    life: float,
    start: float,
    end: float,
    factor: float = 2.0,
    no_switch: bool = False,
) -> Value:
    require(cost >= 0 and salvage >= 0 and factor >= 0 and 0 <= start <= end <= life, NUM)
    total = 0.0
    if no_switch:
        for period in range(int(start) + 1, math.ceil(end) + 1):
            check_time()
            share = min(period, end) - max(period - 1, start)
            total += share * _declining_charge(cost, salvage, factor / life, period)
        return finite(total)

    # The fraction of the start comes first, so that a whole period begins at the start.
    book_value, time, even_charge = cost, 0.0, 0.0
    for whole_periods in range(math.ceil(end - start % 1) + 1):
        check_time()
        until = min(start % 1 + whole_periods, end)
        if until > time:
            left, charge = book_value - salvage, book_value * (factor / life)
            if not even_charge and left / (life - time) > charge:
                even_charge = left / (life - time)
            charge = min((even_charge or charge) * (until - time), left)
            if whole_periods > int(start):
                total += charge
            book_value, time = book_value - charge, until
    return finite(total)


def _first_share(purchased: float, first_end: float, basis_number: float) -> float:
    """Return the part of a year from the purchase to the end of the first period."""
    start, end, basis = to_day(purchased), to_day(first_end), basis_of(basis_number)
    require(start <= end and basis != ACTUAL_360, NUM)
    if basis not in (ACTUAL, ACTUAL_365):
        return days_between(start, end, basis) / 360
    start, end = (day - 1 if year_month_day(day)[1:] == (2, 29) else day for day in (start, end))
    return (end - start) / (366 if basis == ACTUAL and is_leap(year_month_day(start)[0]) else 365)


@own("AMORLINC", "wrong")
def amorlinc(
    cost: float,
    purchased: float,
    first_end: float,
    salvage: float,
    period: float,
    rate: float,
    basis: float = 0.0,
) -> Value:
    require(0 <= salvage < cost and period >= 0 and rate > 0, NUM)
    charge = cost * rate
    first = min(charge * (_first_share(purchased, first_end, basis) or 1.0), cost - salvage)
    if not period:
        return finite(first)
    left = cost - salvage - first - charge * max(int(period) - 1, 0)
    return finite(max(0.0, min(charge, left)))


@own("AMORDEGRC", "wrong")
def amordegrc(
    cost: float,
    purchased: float,
    first_end: float,
    salvage: float,
    period: float,
    rate: float,
    basis: float = 0.0,
) -> float:
    require(0 <= salvage < cost and period >= 0 and 0 < rate < 0.5, NUM)
    if 0 < period < 1:  # Excel gives whatever the call before it left behind
        raise EvaluationError("AMORDEGRC is not supported for a period between 0 and 1")
    share = _first_share(purchased, first_end, basis)
    life = math.ceil(1 / rate)
    if period > life:
        return 0.0
    rate *= 1.5 if life <= 4 else 2.0 if life <= 6 else 2.5
    charge = float(rounded(min(cost * rate * (share or 1.0), cost - salvage), 0))
    last_but_one = life - 2 if share else life - 3
    left = cost - charge
    for current in range(1, int(period) + 1):
        check_time()
        if current == last_but_one:
            charge, rate = left / 2, 1.0
        else:
            charge = left * rate
        if left < salvage:
            return 0.0
        left -= charge
    return float(rounded(charge, 0))
