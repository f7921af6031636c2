"""The statistical functions that `formulas` gets wrong, mostly far out in a tail."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from xllambda.engine.functions import bridge
from xllambda.engine.functions.distributions import t_tails_inverse
from xllambda.engine.functions.dual_paths import ON_NUMBERS, standard_inverse
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.coercion import to_number
from xllambda.engine.values.types import DIV0, NA, NUM, Array, Value, finite, require

_SMALL_SAMPLE = 100  # for which counting the ways is quicker than the library, and exact


@own("NORM.S.DIST NORMSDIST", "wrong")
@quick("NORM.S.DIST NORMSDIST")
def norm_s_dist(z: float, cumulative: bool = True) -> Value:
    return norm_dist(z, 0.0, 1.0, cumulative)


@own("NORM.DIST NORMDIST", "wrong")
@quick("NORM.DIST NORMDIST")
def norm_dist(x: float, mean: float, deviation: float, cumulative: bool) -> Value:
    require(deviation > 0, NUM)
    z = (x - mean) / deviation
    if cumulative:
        return finite(math.erfc(-z / math.sqrt(2)) / 2)
    return finite(math.exp(-z * z / 2) / math.sqrt(math.tau) / deviation)


@quick("NORM.INV NORMINV NORM.S.INV NORMSINV")
def norm_inv(chance: float, mean: float = 0.0, deviation: float = 1.0) -> Value:
    """A simulation calls it in every cell, and the library's takes a second to import."""
    require(0 < chance < 1 and deviation > 0, NUM)
    return finite(mean + deviation * standard_inverse()(chance))


quick("STANDARDIZE")(
    lambda x, mean, deviation: finite((x - mean) / deviation) if deviation > 0 else NUM
)
quick("GAMMA")(lambda x: finite(math.gamma(x)))
quick("GAMMALN GAMMALN.PRECISE")(lambda x: finite(math.lgamma(x)) if x > 0 else NUM)
quick("FISHER")(lambda x: finite(math.log((1 + x) / (1 - x)) / 2))
quick("FISHERINV")(lambda x: finite(math.tanh(x)))


@own("Z.TEST ZTEST", "wrong")
def z_test(sample: Array, x: float, deviation: float | None = None) -> Value:
    require(sample.size, NA)
    if deviation is None:
        require(sample.size > 1, DIV0)
        deviation = float(np.std(sample, ddof=1))
        require(deviation, DIV0)
    return norm_dist(x, float(np.mean(sample)), deviation / math.sqrt(sample.size), True)


@own("EXPON.DIST EXPONDIST", "wrong")
def expon_dist(x: float, rate: float, cumulative: bool) -> Value:
    require(x >= 0 and rate > 0, NUM)
    return finite(-math.expm1(-rate * x) if cumulative else rate * math.exp(-rate * x))


@own("T.INV.2T TINV", "wrong")
def t_inv_2t(chance: float, freedom: float) -> float:
    require(chance <= 1, NUM)
    with suppress(ValueError):  # the library is needed only for errors and extremes
        return t_tails_inverse(ON_NUMBERS, chance, freedom)
    return 0.0 - to_number(bridge.call("T.INV", chance / 2, freedom))


@own("BINOM.DIST.RANGE", "wrong")
def binom_dist_range(trials: int, chance: float, fewest: int, most: int | None = None) -> Value:
    most = fewest if most is None else most
    require(fewest <= most <= trials, NUM)
    if fewest == most:
        return bridge.call("BINOM.DIST", fewest, trials, chance, False)
    if fewest > trials * chance:  # count failures, as only a low tail keeps its digits
        return bridge.call("BINOM.DIST.RANGE", trials, 1 - chance, trials - most, trials - fewest)
    return bridge.call("BINOM.DIST.RANGE", trials, chance, fewest, most)


@own("HYPGEOM.DIST HYPGEOMDIST", "wrong")
def hypgeom_dist(
    found: int, drawn: int, present: int, population: int, cumulative: bool = False
) -> Value:
    require(drawn <= population and present <= population, NUM)
    if not present:
        return float(cumulative or not found)
    if found <= drawn <= _SMALL_SAMPLE and population < 2**31:
        counts = range(0 if cumulative else found, found + 1)
        absent = population - present
        ways = sum(math.comb(present, k) * math.comb(absent, drawn - k) for k in counts)
        return finite(ways / math.comb(population, drawn))
    return bridge.call("HYPGEOM.DIST", found, drawn, present, population, cumulative)


@own("PERMUT", "slow")
def permut(count: int, chosen: int) -> float:
    require(chosen <= count and chosen < 171, NUM)
    return float(math.perm(count, chosen))


@own("PERMUTATIONA", "wrong")
def permutationa(count: int, chosen: int) -> float:
    return math.pow(count, chosen)


def _percent_rank(names: str, excluded: int) -> None:
    """The library averages the ranks of tied values, where Excel counts the values below."""

    @own(names, "wrong")
    def rank(among: Array, number: float, digits: int = 3) -> float:
        numbers = np.sort(among, axis=None)
        require(len(numbers), NA)
        require(digits > 0, NUM)
        require(numbers[0] <= number <= numbers[-1], NA)
        if len(numbers) == 1:
            return 1.0
        above = int(np.searchsorted(numbers, number))
        place = float(above)
        if numbers[above] != number:
            place -= (numbers[above] - number) / (numbers[above] - numbers[above - 1])
        share = (place + excluded) / (len(numbers) - 1 + 2 * excluded)
        scale = 10.0 ** min(digits, 15)
        return math.floor(share * scale + 1e-9) / scale


_percent_rank("PERCENTRANK PERCENTRANK.INC", excluded=0)
_percent_rank("PERCENTRANK.EXC", excluded=1)
