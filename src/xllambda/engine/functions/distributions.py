"""Fast paths for the distributions, as the library's are slow to import and to call.

Each takes only the ordinary part of its domain. Errors and extremes are the general path's.
"""

from __future__ import annotations

import math
from bisect import bisect_left

from xllambda.engine.functions.dual_paths import ON_NUMBERS, Numbers, Toolkit, dual
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.types import Value

_LARGE = 1e6  # of a count or a shape
_MODEST = 1e4  # likewise, where terms that grow with it cancel and so cost digits
_TINY = 1e-100  # of a chance, below which the searches for an inverse may fail


def _whole(kit: Toolkit, count: Numbers, least: float = 1.0, most: float = _LARGE) -> Numbers:
    """Excel drops the fraction of a count, and of degrees of freedom."""
    kit.need((count >= least) & (count <= most))
    return count // 1.0


def _is_chance(chance: Numbers) -> Numbers:
    return (chance > _TINY) & (chance < 1)


def _is_shape(shape: Numbers) -> Numbers:
    return (shape >= 0.01) & (shape <= _MODEST)


@dual("LOGNORM.DIST LOGNORMDIST")
def _lognormal(
    kit: Toolkit, x: Numbers, mean: Numbers, deviation: Numbers, cumulative: bool = True
) -> Numbers:
    kit.need((x > _TINY) & (x < 1 / _TINY) & (abs(mean) < 200) & (deviation > 1e-4))
    z = kit.log(x / kit.exp(mean)) / deviation
    if cumulative:
        return kit.result(kit.erfc(-z / math.sqrt(2)) / 2)
    return kit.result(kit.exp(-z * z / 2 - kit.log(x * deviation * math.sqrt(math.tau))))


@dual("LOGNORM.INV LOGINV")
def _lognormal_inverse(kit: Toolkit, chance: Numbers, mean: Numbers, deviation: Numbers) -> Numbers:
    kit.need(_is_chance(chance) & (abs(mean) < 200) & (deviation > 0) & (deviation < 20))
    return kit.result(kit.exp(mean + deviation * kit.normal_inverse(chance)))


@dual("WEIBULL.DIST WEIBULL")
def _weibull(kit: Toolkit, x: Numbers, shape: Numbers, scale: Numbers, cumulative: bool) -> Numbers:
    kit.need((x >= 0) & (shape > 0) & (scale > 0))
    z = x / scale
    if cumulative:
        return kit.result(-kit.expm1(-(z**shape)))
    return kit.result(shape * z ** (shape - 1) * kit.exp(-(z**shape)) / scale)


@dual("GAMMA.DIST GAMMADIST")
def _gamma(kit: Toolkit, x: Numbers, shape: Numbers, scale: Numbers, cumulative: bool) -> Numbers:
    kit.need((x >= 0) & _is_shape(shape) & (scale > 0))
    z = x / scale
    if cumulative:
        return kit.result(kit.gammainc(shape, z))
    return kit.result(kit.exp(kit.xlogy(shape - 1, z) - z - kit.gammaln(shape)) / scale)


@dual("GAMMA.INV GAMMAINV")
def _gamma_inverse(kit: Toolkit, chance: Numbers, shape: Numbers, scale: Numbers) -> Numbers:
    kit.need(_is_chance(chance) & _is_shape(shape) & (scale > 0))
    return kit.result(kit.gammaincinv(shape, chance) * scale)


@dual("CHISQ.DIST")
def _chi_squared(kit: Toolkit, x: Numbers, freedom: Numbers, cumulative: bool) -> Numbers:
    return _gamma(kit, x, _whole(kit, freedom) / 2, 2.0, cumulative)


@dual("CHISQ.DIST.RT CHIDIST")
def _chi_squared_right(kit: Toolkit, x: Numbers, freedom: Numbers) -> Numbers:
    kit.need(x >= 0)
    return kit.result(kit.chdtrc(_whole(kit, freedom), x))


@dual("CHISQ.INV")
def _chi_squared_inverse(kit: Toolkit, chance: Numbers, freedom: Numbers) -> Numbers:
    return _gamma_inverse(kit, chance, _whole(kit, freedom) / 2, 2.0)


@dual("CHISQ.INV.RT CHIINV")
def _chi_squared_right_inverse(kit: Toolkit, chance: Numbers, freedom: Numbers) -> Numbers:
    kit.need(_is_chance(chance))
    return kit.result(kit.chdtri(_whole(kit, freedom), chance))


@dual("BETA.DIST")
def _beta(
    kit: Toolkit,
    x: Numbers,
    a: Numbers,
    b: Numbers,
    cumulative: bool,
    low: Numbers = 0.0,
    high: Numbers = 1.0,
) -> Numbers:
    kit.need((low <= x) & (x <= high) & (low < high) & _is_shape(a) & _is_shape(b))
    z = (x - low) / (high - low)
    if cumulative:
        return kit.result(kit.betainc(a, b, z))
    logarithm = kit.xlogy(a - 1, z) + kit.xlog1py(b - 1, -z) - kit.betaln(a, b)
    return kit.result(kit.exp(logarithm) / (high - low))


@dual("BETADIST")
def _old_beta(kit: Toolkit, x: Numbers, a: Numbers, b: Numbers, *ends: Numbers) -> Numbers:
    return _beta(kit, x, a, b, True, *ends)


@dual("BETA.INV BETAINV")
def _beta_inverse(
    kit: Toolkit, chance: Numbers, a: Numbers, b: Numbers, low: Numbers = 0.0, high: Numbers = 1.0
) -> Numbers:
    kit.need(_is_chance(chance) & (low < high) & _is_shape(a) & _is_shape(b))
    return kit.result(low + kit.betaincinv(a, b, chance) * (high - low))


@dual("T.DIST")
def _t(kit: Toolkit, x: Numbers, freedom: Numbers, cumulative: bool) -> Numbers:
    freedom = _whole(kit, freedom)
    if cumulative:
        return kit.result(kit.stdtr(freedom, x))
    peak = kit.poch(freedom / 2, 0.5) / kit.sqrt(math.pi * freedom)
    return kit.result(peak * kit.exp(-(freedom + 1) / 2 * kit.log1p(x * x / freedom)))


@dual("T.DIST.RT")
def _t_right(kit: Toolkit, x: Numbers, freedom: Numbers) -> Numbers:
    return _t(kit, -x, freedom, True)


@dual("T.DIST.2T TDIST")
def _t_tails(kit: Toolkit, x: Numbers, freedom: Numbers, tails: Numbers = 2.0) -> Numbers:
    kit.need(x >= 0)
    return kit.result(_whole(kit, tails, most=2) * kit.stdtr(_whole(kit, freedom), -x))


@dual("T.INV")
def _t_inverse(kit: Toolkit, chance: Numbers, freedom: Numbers) -> Numbers:
    kit.need(_is_chance(chance))
    return kit.result(kit.stdtrit(_whole(kit, freedom), chance))


@dual("T.INV.2T TINV")
def t_tails_inverse(kit: Toolkit, chance: Numbers, freedom: Numbers) -> Numbers:
    kit.need(chance <= 1)
    return 0.0 - _t_inverse(kit, chance / 2, freedom)


@dual("CONFIDENCE.NORM CONFIDENCE")
def _confidence(kit: Toolkit, alpha: Numbers, deviation: Numbers, size: Numbers) -> Numbers:
    kit.need(_is_chance(alpha) & (deviation > 0))
    return kit.result(kit.normal_inverse(1 - alpha / 2) * deviation / kit.sqrt(_whole(kit, size)))


@dual("CONFIDENCE.T")
def _confidence_t(kit: Toolkit, alpha: Numbers, deviation: Numbers, size: Numbers) -> Numbers:
    kit.need(_is_chance(alpha) & (deviation > 0))
    size = _whole(kit, size)
    return kit.result(_t_inverse(kit, 1 - alpha / 2, size - 1) * deviation / kit.sqrt(size))


@dual("F.DIST")
def _f(kit: Toolkit, x: Numbers, one: Numbers, other: Numbers, cumulative: bool) -> Numbers:
    kit.need((x >= 0) & (x < 1 / _TINY))
    one, other = _whole(kit, one, most=_MODEST), _whole(kit, other, most=_MODEST)
    if cumulative:
        return kit.result(kit.fdtr(one, other, x))
    a, b, ratio = one / 2, other / 2, one / other
    logarithm = kit.xlogy(a - 1, ratio * x) - (a + b) * kit.log1p(ratio * x) - kit.betaln(a, b)
    return kit.result(ratio * kit.exp(logarithm))


@dual("F.DIST.RT FDIST")
def _f_right(kit: Toolkit, x: Numbers, one: Numbers, other: Numbers) -> Numbers:
    kit.need(x >= 0)
    return kit.result(kit.fdtrc(_whole(kit, one), _whole(kit, other), x))


@dual("F.INV")
def _f_inverse(kit: Toolkit, chance: Numbers, one: Numbers, other: Numbers) -> Numbers:
    kit.need(_is_chance(chance))
    return kit.result(kit.fdtri(_whole(kit, one), _whole(kit, other), chance))


@dual("F.INV.RT FINV")
def _f_right_inverse(kit: Toolkit, chance: Numbers, one: Numbers, other: Numbers) -> Numbers:
    return _f_inverse(kit, 1 - chance, one, other)


@dual("POISSON.DIST POISSON")
def _poisson(kit: Toolkit, events: Numbers, mean: Numbers, cumulative: bool) -> Numbers:
    kit.need(mean > 0)
    if cumulative:
        return kit.result(kit.pdtr(_whole(kit, events, 0), mean))
    events = _whole(kit, events, 0, _MODEST)
    return kit.result(kit.exp(events * kit.log(mean) - kit.lgamma(events + 1) - mean))


def _exactly(kit: Toolkit, successes: Numbers, failures: Numbers, chance: Numbers) -> Numbers:
    """Logarithms would go further, but cost digits even in small cases."""
    in_one_order = chance**successes * (1 - chance) ** failures
    kit.need((in_one_order > 1e-300) & (failures <= _MODEST))
    return kit.comb(successes + failures, successes) * in_one_order


@dual("BINOM.DIST BINOMDIST")
def _binomial(
    kit: Toolkit, successes: Numbers, trials: Numbers, chance: Numbers, cumulative: bool
) -> Numbers:
    successes = _whole(kit, successes, 0)
    failures = _whole(kit, trials) - successes
    kit.need(_is_chance(chance) & (failures >= 0))
    if cumulative:
        return kit.result(kit.betaincc(successes + 1, failures, chance))
    return kit.result(_exactly(kit, successes, failures, chance))


@quick("BINOM.INV CRITBINOM")
def _binomial_inverse(trials: int, chance: float, alpha: float) -> Value:
    def at_most(successes: int) -> float:
        return ON_NUMBERS.betaincc(successes + 1.0, float(trials - successes), chance)

    if not (trials <= _LARGE and _is_chance(chance) and 1e-12 < alpha < 1):
        return NotImplemented
    found = bisect_left(range(trials), alpha * (1 - 1e-10), key=at_most)
    is_clear = found == trials or at_most(found) > alpha * (1 + 1e-10)  # or rounding decides
    return float(found) if is_clear else NotImplemented


@dual("NEGBINOM.DIST NEGBINOMDIST")
def _negative_binomial(
    kit: Toolkit, failures: Numbers, successes: Numbers, chance: Numbers, cumulative: bool = False
) -> Numbers:
    kit.need(_is_chance(chance))
    failures, successes = _whole(kit, failures, 0), _whole(kit, successes)
    if cumulative:
        return kit.result(kit.betainc(successes, failures + 1, chance))
    return kit.result(chance * _exactly(kit, successes - 1, failures, chance))
