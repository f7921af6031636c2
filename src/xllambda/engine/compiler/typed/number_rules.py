"""Arithmetic. Each result has bounds, and is checked only if they allow what Excel does not."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed import singles
from xllambda.engine.compiler.typed.kinds import Condition, Logical, Number, Typed, Unfit
from xllambda.engine.compiler.typed.rules import ON_SCALARS, on_anything, on_scalars
from xllambda.engine.compiler.typed.singles import as_float, exactly_whole, provided, within
from xllambda.engine.compiler.typed.writing import Writer
from xllambda.engine.functions.domains import MAX_ANGLE, MAX_QUOTIENT
from xllambda.engine.functions.engineering import BIT_LIMIT
from xllambda.engine.functions.rounding import MARGIN, SCALES, SMALL
from xllambda.engine.values.types import LARGEST, SMALLEST

LAST_BIT = 2.0**-53  # a sum that is not 0 is at least this much of its smaller term


def computed(w: Writer, code: str, low: float, high: float, grain: float, is_int: bool) -> Number:
    """Return the result of an expression that may overflow, or be too small for Excel."""
    is_safe = max(-low, high) <= (k.LARGEST_INT if is_int else LARGEST) and grain >= SMALLEST
    if is_safe and low == high:
        return k.constant_number(low + 0.0)
    number = Number(w.let(code), low, high, grain, is_int)
    if is_safe:
        return number
    if is_int:
        return within(w, number, -k.LARGEST_INT, k.LARGEST_INT, (w.site, "whole"))
    if (w.site, "ordinary") in w.doubted:
        return singles.sized(w, number, Number(""))
    return singles.sized(w, number, k.ordinary_number(""), (w.site, "ordinary"))


def _alike(w: Writer, a: Number, b: Number) -> tuple[Number, Number]:
    """Python is quickest on two ints, or on two floats."""
    if a.is_int and b.is_int and (w.site, "whole") not in w.doubted:
        return a, b
    return as_float(w, a), as_float(w, b)


def _sum(w: Writer, symbol: str, a: Number, b: Number, is_last: bool = False) -> Number:
    a, b = _alike(w, a, b)
    low, high = (b.low, b.high) if symbol == "+" else (-b.high, -b.low)
    may_cancel = not a.is_int and (a.high > 0 > low or a.low < 0 < high)
    grain = min(a.grain, b.grain) * (LAST_BIT if may_cancel else 1.0)
    total = computed(w, f"{a.code} {symbol} {b.code}", a.low + low, a.high + high, grain, a.is_int)
    if is_last and may_cancel:
        check_not_snapped(w, total.code, a.code)
    return total


def check_not_snapped(w: Writer, total: str, before: str) -> None:
    """Excel makes 0 of a last sum that is tiny beside the one before it."""
    w.check(f"{total} * {total} > {before} * {before} * 1e-28 or not {total}")


def add(w: Writer, a: Number, b: Number, is_last: bool = False) -> Number:
    return _sum(w, "+", a, b, is_last)


def subtract(w: Writer, a: Number, b: Number, is_last: bool = False) -> Number:
    return _sum(w, "-", a, b, is_last)


ON_SCALARS.update({"+": add, "last +": partial(add, is_last=True)})
ON_SCALARS.update({"-": subtract, "last -": partial(subtract, is_last=True)})


def _negated(w: Writer, a: Number) -> Number:
    return Number(f"(-{a.code})", -a.high, -a.low, a.grain, a.is_int)


@on_scalars("*")
def multiply(w: Writer, a: Number, b: Number) -> Number:
    if b.low == b.high == 1:
        return a
    if b.low == b.high == -1:
        return _negated(w, a)
    a, b = _alike(w, a, b)
    ends = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
    low = max(min(ends), 0.0) if a.code == b.code else min(ends)
    return computed(w, f"{a.code} * {b.code}", low, max(ends), a.grain * b.grain, a.is_int)


def _not_zero(w: Writer, divisor: Number) -> tuple[Number, k.Conditions]:
    """Return a divisor, with 1 standing in for 0."""
    if not divisor.low <= 0 <= divisor.high:
        return divisor, ()
    code = w.let(f"{divisor.code} or {1 if divisor.is_int else 1.0}")
    grain = min(divisor.grain, 1.0)
    low = grain if divisor.low == 0 else divisor.low
    safe = Number(code, low, max(divisor.high, 1.0), grain, divisor.is_int)
    return safe, (Condition(divisor.code, w.site, "DIV0"),)


@on_scalars("/")
def divide(w: Writer, a: Number, b: Number) -> Number:
    b, valid = _not_zero(w, b)
    if not (a.is_int and b.is_int):
        a, b = as_float(w, a), as_float(w, b)
    if b.low < 0 < b.high:
        ends = [-a.size / b.grain, a.size / b.grain]
    else:
        ends = [a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high]
    code = f"{a.code} / {b.code}"
    return provided(computed(w, code, min(ends), max(ends), a.grain / b.size, False), valid)


@on_scalars("^", "POWER")
def power(w: Writer, base: Number, exponent: Number) -> Number:
    if exponent.low == exponent.high == 2:
        return multiply(w, base, base)
    if base.low <= 0 and not (exponent.is_int and exponent.low >= 1):
        w.check(f"{base.code} or {exponent.code} > 0" if exponent.is_int else f"{base.code} > 0")
    base, exponent = as_float(w, base), as_float(w, exponent)
    low = 0.0 if base.low >= 0 else -math.inf
    return computed(w, f"{base.code} ** {exponent.code}", low, math.inf, 0.0, False)


@on_scalars("MOD")
def mod(w: Writer, a: Number, b: Number) -> Number:
    b, valid = _not_zero(w, b)
    a, b = _alike(w, a, b)
    least = max(b.low, -b.high, b.grain)
    limit = least * MAX_QUOTIENT * 0.99
    if b.is_constant:
        a = within(w, a, -limit, limit)
    elif a.size > limit:
        w.check(f"{-MAX_QUOTIENT} < {a.code} / {b.code} < {MAX_QUOTIENT}")
    short = 1.0 if a.is_int else 0.0
    low, high = min(b.low + short, 0.0), max(b.high - short, 0.0)
    grain = 1.0 if a.is_int else min(a.grain, b.grain) * LAST_BIT
    return provided(computed(w, f"{a.code} % {b.code}", low, high, grain, a.is_int), valid)


@on_scalars("QUOTIENT")
def quotient(w: Writer, a: Number, b: Number) -> Number:
    if a.is_int and b.is_int and a.low >= 0 and b.low > 0:
        return computed(w, f"{a.code} // {b.code}", a.low // b.high, a.high // b.low, 1.0, True)
    return singles.cut_off(w, divide(w, a, b))


@on_scalars("ABS")
def _abs(w: Writer, a: Number) -> Number:
    if a.low >= 0:
        return a
    return Number(w.let(f"abs({a.code})"), 0.0, a.size, a.grain, a.is_int)


@on_scalars("INT")
def _int(w: Writer, a: Number) -> Number:
    if a.is_int:
        return a
    a = within(w, a, -SMALL, SMALL)
    w.check(f"{a.code} % 1.0 < {1 - MARGIN}")
    return k.whole_number(w.let(f"floor({a.code})"), a.low // 1, a.high // 1)


@on_scalars("ROUND")
def _round(w: Writer, a: Number, digits: Number) -> Number:
    """Only a half, or nearly one, needs the function itself."""
    if a.is_int and digits.low >= 0:
        return a
    if not digits.is_constant or int(digits.low) not in SCALES:
        raise Unfit
    scale = SCALES[int(digits.low)]
    a = within(w, a, -SMALL / scale / 2, SMALL / scale / 2)
    raised = w.let(f"{a.code} * {scale} + 0.5")
    whole = w.let(f"floor({raised})")
    is_clear = f"{MARGIN} < {raised} - {whole} < {1 - MARGIN}"
    code = f"{whole} / {scale} if {is_clear} else round_half_up({a.code}, {digits.code})"
    return Number(w.let(code), a.low - 1 if a.low < 0 else 0.0, a.high + 1, 1 / scale)


def _round_toward(is_up: bool, w: Writer, a: Number, digits: Number | None = None) -> Number:
    """ROUNDDOWN and ROUNDUP to a whole number."""
    if digits and digits.code != "0":
        raise Unfit
    if a.is_int:
        return a
    a = within(w, a, -SMALL, SMALL)
    code, fraction = a.code, w.let(f"{a.code} % 1.0")
    w.check(f"{MARGIN} < {fraction} < {1 - MARGIN} or not {fraction}")
    whole = w.let(f"trunc({code})")
    if is_up:
        whole = w.let(f"{whole} + (1 if {code} > 0.0 else -1) if {fraction} else {whole}")
    return k.whole_number(whole, a.low // 1, a.high // 1 + 1)


ON_SCALARS.update(dict.fromkeys(("ROUNDDOWN", "TRUNC"), partial(_round_toward, False)))
ON_SCALARS.update(ROUNDUP=partial(_round_toward, True))


@on_scalars("SIGN")
def _sign(w: Writer, a: Number) -> Number:
    return k.whole_number(w.let(f"1 if {a.code} > 0 else -1 if {a.code} else 0"), -1.0, 1.0)


@on_scalars("SQRT")
def _sqrt(w: Writer, a: Number) -> Number:
    code, high = as_float(w, a).code, math.sqrt(max(a.high, 0.0))
    if a.low >= 0:
        return computed(w, f"sqrt({code})", math.sqrt(a.low), high, math.sqrt(a.grain), False)
    root = w.let(f"sqrt({code}) if {code} > 0.0 else 0.0")
    valid = (Condition(f"{code} >= 0.0", w.site, "NUM"),)
    return Number(root, 0.0, max(high, 1.0), math.sqrt(a.grain), valid=valid)


@on_scalars("EXP")
def _exp(w: Writer, a: Number) -> Number:
    return computed(w, f"exp({a.code})", 0.0, math.inf, 0.0, False)


def _logarithm(function: str, w: Writer, a: Number) -> Number:
    code, valid = f"{function}({a.code})", (Condition(f"{a.code} > 0", w.site, "NUM"),)
    if a.low > 0:
        return Number(w.let(code), -800.0, 800.0, 1e-17)
    return Number(w.let(f"{code} if {a.code} > 0 else 0.0"), -800.0, 800.0, 1e-17, valid=valid)


ON_SCALARS.update(LN=partial(_logarithm, "log"), LOG10=partial(_logarithm, "log10"))


def _periodic(function: str, w: Writer, angle: Number) -> Number:
    angle = within(w, angle, -MAX_ANGLE / 2, MAX_ANGLE / 2)
    return Number(w.let(f"{function}({angle.code})"), -1.0, 1.0, min(angle.grain, 1e-30))


ON_SCALARS.update(SIN=partial(_periodic, "sin"), COS=partial(_periodic, "cos"))


def _parity(remainder: int, w: Writer, a: Number) -> Logical:
    return Logical(f"({singles.cut_off(w, a).code} & 1 == {remainder})")


ON_SCALARS.update(ISEVEN=partial(_parity, 0), ISODD=partial(_parity, 1))


def _bits(w: Writer, number: Number) -> Number:
    return exactly_whole(w, within(w, number, 0.0, BIT_LIMIT - 1))


def _bitwise(symbol: str, w: Writer, a: Number, b: Number) -> Number:
    a, b = _bits(w, a), _bits(w, b)
    all_ones = 2.0 ** int(max(a.high, b.high)).bit_length() - 1
    high = min(a.high, b.high) if symbol == "&" else all_ones
    return k.whole_number(w.let(f"{a.code} {symbol} {b.code}"), 0.0, high)


ON_SCALARS.update(
    BITAND=partial(_bitwise, "&"), BITOR=partial(_bitwise, "|"), BITXOR=partial(_bitwise, "^")
)


@on_scalars("BITLSHIFT")
def _shifted_left(w: Writer, a: Number, places: Number) -> Number:
    a, places = _bits(w, a), within(w, places, 0.0, 53.0)
    shifted = k.whole_number(w.let(f"{a.code} << {places.code}"), 0.0, a.high * 2**places.high)
    return _bits(w, shifted)


@on_scalars("BITRSHIFT")
def _shifted_right(w: Writer, a: Number, places: Number) -> Number:
    a, places = _bits(w, a), within(w, places, 0.0, 53.0)
    return k.whole_number(w.let(f"{a.code} >> {places.code}"), 0.0, a.high)


def _wholes(w: Writer, operands: tuple[Typed, ...]) -> list[Number]:
    numbers = [singles.sure(w, singles.only_number(w, operand)) for operand in operands]
    return [singles.cut_off(w, within(w, number, 0.0, LARGEST)) for number in numbers]


@on_anything("LCM")
def _lcm(w: Writer, *operands: Typed) -> Number:
    wholes = _wholes(w, operands)
    code = f"lcm({', '.join(whole.code for whole in wholes)})"
    return within(w, k.whole_number(w.let(code), 0.0, LARGEST), 0.0, k.LARGEST_INT)


@on_anything("GCD")
def _gcd(w: Writer, *operands: Typed) -> Number:
    wholes = _wholes(w, operands)
    code = f"gcd({', '.join(whole.code for whole in wholes)})"
    return k.whole_number(w.let(code), 0.0, max(whole.high for whole in wholes))


@on_anything("PI")
def _pi(w: Writer) -> Number:
    return k.constant_number(math.pi)


def extreme(w: Writer, symbol: str, a: Number, b: Number) -> Number:
    """MAX for `>`, and MIN for `<`."""
    a, b = _alike(w, a, b)
    pick = max if symbol == ">" else min
    code = w.let(f"{a.code} if {a.code} {symbol} {b.code} else {b.code}")
    low, high = pick(a.low, b.low), pick(a.high, b.high)
    return replace(a, code=code, low=low, high=high, grain=min(a.grain, b.grain))
