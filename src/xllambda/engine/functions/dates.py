"""Date and time functions."""

from __future__ import annotations

import datetime
import re
from functools import partial

import numpy as np

from xllambda.engine.functions.day_counts import basis_of, year_fraction
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.coercion import nearly_whole, text_to_moment, to_number, to_whole
from xllambda.engine.values.dates import (
    HALF_SECOND,
    LAST_DAY,
    day_of,
    day_zero,
    ends_month,
    from_day,
    months_later,
    to_day,
    to_shown_day,
    year_month_day,
)
from xllambda.engine.values.types import NUM, VALUE, Array, Fail, Scalar, Value, require
from xllambda.xlsx.serials import EPOCH, PHANTOM_LEAP_DAY, SECONDS_PER_DAY

_SHORT = range(-32_768, 32_768)  # DATE and TIME keep their arguments in 16 bits
_NUMPY_EPOCH = int(np.datetime64(EPOCH, "D").astype(int))


def _serials(months: Array, days: Array | float) -> Array:
    """Go from months since 1970. It declines where Excel's calendar is not NumPy's."""
    first = months.astype(int).astype("datetime64[M]").astype("datetime64[D]")
    start = first.astype(float) - _NUMPY_EPOCH
    found: Array = start + days - 1
    earliest = min(start.min(), found.min())
    if earliest <= max(PHANTOM_LEAP_DAY, day_zero()) or max(start.max(), found.max()) > LAST_DAY:
        raise ValueError
    return found - day_zero()


def _dates(*parts: Array | float) -> Array:
    years, months, days = numbers = np.broadcast_arrays(*parts)
    if any((part % 1).any() or np.abs(part).max() > 9999 for part in numbers) or years.min() < 1900:
        raise ValueError
    return _serials((years - 1970) * 12 + months - 1, days)


@own("DATE", "wrong")
@quick("DATE", _dates)
def date(year: float, month: float, day: float) -> float:
    years, months, days = nearly_whole(year), nearly_whole(month), nearly_whole(day)
    require(0 <= years <= 9999 and -32_767 <= months <= 32_766, NUM)
    first = day_of(years + 1900 if years < 1900 else years, months, 1)
    require(first > 0, NUM)
    return from_day(first - 1 + (days if days in _SHORT else _SHORT[-1]))


@own("TIME", "wrong")
@quick("TIME")
def time(hour: float, minute: float, second: float) -> float:
    hours, minutes, seconds = nearly_whole(hour), nearly_whole(minute), nearly_whole(second)
    total = 3600 * hours + 60 * minutes + seconds
    require(hours in _SHORT and minutes in _SHORT and seconds in _SHORT and total >= 0, NUM)
    return total / SECONDS_PER_DAY % 1


def _months_since_1970(serials: Array) -> tuple[Array, Array]:
    """Also return the dates. It declines those before March 1900, which NumPy counts otherwise."""
    days = np.floor(serials + HALF_SECOND) + day_zero()
    if serials.min() < 0 or days.min() <= PHANTOM_LEAP_DAY or days.max() > LAST_DAY:
        raise ValueError
    dates = (days.astype(int) + _NUMPY_EPOCH).astype("datetime64[D]")
    return dates.astype("datetime64[M]"), dates


def _days_of_month(serials: Array) -> Array:
    months, dates = _months_since_1970(serials)
    return np.add((dates - months).astype(float), 1)


@quick("YEAR", lambda serials: _months_since_1970(serials)[0].astype(float) // 12 + 1970)
def year(serial: float) -> float:
    return float(year_month_day(to_shown_day(serial))[0])


@quick("MONTH", lambda serials: _months_since_1970(serials)[0].astype(float) % 12 + 1)
def month(serial: float) -> float:
    return float(year_month_day(to_shown_day(serial))[1])


@quick("DAY", _days_of_month)
def day(serial: float) -> float:
    return float(year_month_day(to_shown_day(serial))[2])


@quick("WEEKNUM")
def weeknum(serial: float, numbering: int = 1) -> Value:
    if numbering not in (1, 2):
        return isoweeknum(serial) if numbering == 21 else NotImplemented
    today = to_shown_day(serial)
    new_year = day_of(year_month_day(today)[0], 1, 1)
    return float((today - numbering) // 7 - (new_year - numbering) // 7 + 1)


@quick("ISOWEEKNUM")
def isoweeknum(serial: float) -> Value:
    today = to_shown_day(serial)
    if today <= PHANTOM_LEAP_DAY:
        return NotImplemented
    return float(datetime.date(*year_month_day(today)).isocalendar().week)


@quick("WEEKDAY")
def weekday(serial: float, numbering: int = 1) -> float:
    require(numbering in (1, 2, 3) or 11 <= numbering <= 17, NUM)
    first = 1 if numbering == 1 else 2 if numbering <= 3 else numbering - 9  # Sunday is 1
    return float((to_shown_day(serial) - first) % 7 + (0 if numbering == 3 else 1))


@quick("DAYS")
def days(end: float, start: float) -> float:
    return float(to_day(end) - to_day(start))


def _hours(serial: float) -> float:
    """Return the time of day in hours, half a second on so that cutting it off rounds it."""
    to_shown_day(serial)
    return (serial + HALF_SECOND) % 1 * 24


@own("HOUR", "wrong")
@quick("HOUR")
def hour(serial: float) -> float:
    return _hours(serial) // 1


@own("MINUTE", "wrong")
@quick("MINUTE")
def minute(serial: float) -> float:
    return _hours(serial) % 1 * 60 // 1


@own("SECOND", "wrong")
@quick("SECOND")
def second(serial: float) -> float:
    return _hours(serial) % 1 * 60 % 1 * 60 // 1


def _months_on(serial: float, months: int, to_month_end: bool) -> float:
    later = months_later(to_day(serial), months, to_month_end)
    require(later > 0 or (later == 0 and not months), NUM)
    return float(later - day_zero())  # before 1904, a negative serial


def _many_months_on(to_month_end: bool, serials: Array | float, months: Array | float) -> Array:
    starts, counts = np.broadcast_arrays(np.floor(serials), np.trunc(months))
    if np.abs(counts).max() > LAST_DAY:
        raise ValueError
    later = _months_since_1970(starts)[0].astype(float) + counts
    ends = _serials(later + 1, 0.0)
    return ends if to_month_end else np.minimum(_serials(later, _days_of_month(starts)), ends)


@own("EDATE", "wrong")
@quick("EDATE", partial(_many_months_on, False))
def edate(serial: float, months: int) -> float:
    return _months_on(serial, months, to_month_end=False)


@own("EOMONTH", "wrong")
@quick("EOMONTH", partial(_many_months_on, True))
def eomonth(serial: float, months: int) -> float:
    return _months_on(serial, months, to_month_end=True)


@own("DAYS360", "wrong")
def days360(start: float, end: float, european: bool = False) -> float:
    first, last = to_shown_day(start), to_shown_day(end)
    first_year, first_month, first_day = year_month_day(first)
    last_year, last_month, last_day = year_month_day(last)
    is_month_end = first == PHANTOM_LEAP_DAY or (ends_month(first) and first != 59)
    if first_day == 31 or (is_month_end and not european):
        first_day = 30
    if last_day == 31 and (european or first_day == 30):
        last_day = 30
    months = 12 * (last_year - first_year) + last_month - first_month
    return float(30 * months + last_day - first_day)


@own("YEARFRAC", "wrong")
def yearfrac(one: float, other: float, basis: float = 0.0) -> float:
    start, end = sorted([to_day(one), to_day(other)])
    return year_fraction(start, end, basis_of(basis))


@own("DATEDIF", "wrong")
def datedif(start: float, end: float, unit: str) -> float:
    first, last = to_day(start), to_day(end)
    first_year, first_month, first_day = year_month_day(first)
    last_year, last_month, last_day = year_month_day(last)
    months = 12 * (last_year - first_year) + last_month - first_month
    odd_days = last_day - first_day
    if odd_days < 0:  # borrows the month before the end, which may not be enough
        months -= 1
        odd_days += day_of(last_year, last_month, 1) - day_of(last_year, last_month - 1, 1)
    differences = {
        "D": last - first,
        "M": months,
        "Y": months // 12,
        "MD": odd_days,
        "YM": months % 12,
    }
    require(first <= last, NUM)
    if unit.upper() == "YD":
        return float(day_of(first_year, first_month + months % 12, first_day) - first + odd_days)
    require(unit.upper() in differences, NUM)
    return float(differences[unit.upper()])


def _moment(text: Scalar) -> float:
    moment = text_to_moment(text.lstrip(" ")) if isinstance(text, str) else None
    if moment is None:
        raise Fail(VALUE)
    return moment


@own("DATEVALUE", "wrong")
def datevalue(text: Scalar) -> float:
    return _moment(text) // 1


@own("TIMEVALUE", "wrong")
def timevalue(text: Scalar) -> float:
    return _moment(text) % 1


def _numpy_date(day: int) -> np.datetime64:
    return np.datetime64(day + _NUMPY_EPOCH, "D")


def _working_week(weekend: Value) -> list[bool]:
    """Mark the days that are worked, from Monday."""
    if isinstance(weekend, str):
        require(re.fullmatch("[01]{7}", weekend))
        return [mark == "0" for mark in weekend]
    code = to_whole(weekend)
    require(1 <= code <= 7 or 11 <= code <= 17, NUM)
    days_off = [(code + 4) % 7, (code + 5) % 7] if code <= 7 else [(code - 12) % 7]
    return [day not in days_off for day in range(7)]


def _holidays(serials: Array | None) -> list[np.datetime64]:
    items = [] if serials is None else serials.ravel().tolist()
    require(bool not in map(type, items))
    return [_numpy_date(to_day(to_number(item))) for item in items if item is not None]


@own("NETWORKDAYS.INTL", "wrong")
def networkdays_intl(
    start: float, end: float, weekend: Value = 1.0, holidays: Array | None = None
) -> float:
    week = _working_week(weekend)
    first, last = sorted([to_day(start), to_day(end)])
    days_off = _holidays(holidays)
    if not any(week):
        return 0.0
    count = int(np.busday_count(_numpy_date(first), _numpy_date(last + 1), week, days_off))
    return float(count if int(start) <= int(end) else -count)


@own("WORKDAY.INTL", "wrong")
def workday_intl(
    start: float, count: float, weekend: Value = 1.0, holidays: Array | None = None
) -> float:
    first, steps = to_day(start), int(count // 1)
    if not steps:
        return from_day(first)
    require(0 <= first + steps <= LAST_DAY, NUM)
    week = _working_week(weekend)
    require(any(week))
    found = np.busday_offset(
        _numpy_date(first), steps, "backward" if steps > 0 else "forward", week, _holidays(holidays)
    )
    return from_day(int(found.astype(int)) - _NUMPY_EPOCH)


def _weekdays_before(day: int) -> int:
    """Count from day 2, which is a Monday."""
    weeks, rest = divmod(day - 2, 7)
    return 5 * weeks + min(rest, 5)


@quick("NETWORKDAYS")
def _weekdays_between(start: float, end: float, *holidays: Value) -> Value:
    if holidays or end < start:
        return NotImplemented
    return float(_weekdays_before(to_day(end) + 1) - _weekdays_before(to_day(start)))


@quick("WORKDAY")
def _weekday_after(start: float, count: float, *holidays: Value) -> Value:
    if holidays or count < 1:
        return NotImplemented
    weeks, rest = divmod(_weekdays_before(to_day(start) + 1) + int(count) - 1, 5)
    return from_day(2 + 7 * weeks + rest)


@own("NETWORKDAYS", "wrong")
def networkdays(start: float, end: float, holidays: Array | None = None) -> float:
    return networkdays_intl(start, end, holidays=holidays)


@own("WORKDAY", "wrong")
def workday(start: float, count: float, holidays: Array | None = None) -> float:
    return workday_intl(start, count, holidays=holidays)
