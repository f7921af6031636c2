"""Fast paths for the statistics of arrays that hold nothing but numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xllambda.engine.functions.registry import shortcut
from xllambda.engine.values.arrays import is_numeric
from xllambda.engine.values.types import FLOAT, Array, Value, finite

_FEW = 48  # numbers, for which Python beats setting up NumPy
# Of a result to its terms. Below it rounding shows, and must be that of the general path.
_CANCELLED = 1e-5


def _quantile(exclusive: bool, numbers: Array, share: float) -> Value:
    count = numbers.size
    place = count * share + share - 1 if exclusive else (count - 1) * share
    if not (0 <= share <= 1 and 0 <= place <= count - 1):
        return NotImplemented
    if exclusive and not 1 <= (count + 1) * share <= count:  # at the ends, rounding may differ
        return NotImplemented
    below, above = math.floor(place), math.ceil(place)
    if count <= _FEW:
        in_order = sorted(numbers.ravel().tolist())
        low, high = in_order[below], in_order[above]
    else:
        low, high = np.sort(numbers, axis=None)[[below, above]].tolist()
    if place - below < 0.5:  # going from the nearer number keeps more digits
        return finite(low + (high - low) * (place - below))
    return finite(high - (high - low) * (above - place))


def _percentile(exclusive: bool, numbers: Array, share: Value) -> Value:
    if type(share) is not float:
        return NotImplemented
    return _quantile(exclusive, numbers, share * 100 / 100)  # rounded as on the general path


def _quartile(exclusive: bool, numbers: Array, quarter: Value) -> Value:
    if type(quarter) is not float:
        return NotImplemented
    return _quantile(exclusive, numbers, math.floor(quarter) / 4)


for _suffix in ("", ".INC", ".EXC"):
    shortcut(f"PERCENTILE{_suffix}")(partial(_percentile, _suffix == ".EXC"))
    shortcut(f"QUARTILE{_suffix}")(partial(_quartile, _suffix == ".EXC"))


@shortcut("GEOMEAN")
def _geomean(numbers: Array) -> Value:
    items = numbers.ravel().tolist()
    if min(items, default=0) <= 0:
        return NotImplemented
    return finite(math.exp(math.fsum(map(math.log, items)) / len(items)))


def _centred(numbers: Array) -> tuple[float, Array]:
    numbers = numbers.ravel()
    mean = float(np.add.reduce(numbers)) / numbers.size
    return mean, numbers - mean


@shortcut("DEVSQ")
def _devsq(numbers: Array) -> Value:
    if not numbers.size:
        return NotImplemented
    _, deviations = _centred(numbers)
    return finite(float(deviations.dot(deviations)))


class _Pairs:
    """The means of paired numbers, and the sums of the products of their deviations."""

    def __init__(self, ys: Array, xs: Array) -> None:
        self.count = ys.size
        self.y_mean, y = _centred(ys)
        self.x_mean, x = _centred(xs)
        self.yy, self.xx, self.xy = float(y.dot(y)), float(x.dot(x)), float(x.dot(y))

    def is_ordinary(self) -> bool:
        """Whether both vary by more than rounding, and do so together."""
        for squares, mean in ((self.yy, self.y_mean), (self.xx, self.x_mean)):
            if not 1e-100 + 1e-18 * self.count * mean * mean < squares < 1e100:
                return False
        return abs(self.xy) > _CANCELLED * math.sqrt(self.xx * self.yy)

    def correlation(self) -> float:
        return max(-1.0, min(self.xy / math.sqrt(self.xx * self.yy), 1.0))

    def line_at(self, x: Any) -> Value:
        if not is_numeric(x):
            return NotImplemented
        slope = self.xy / self.xx
        y = self.y_mean - slope * self.x_mean + slope * x
        is_clear = abs(y) > _CANCELLED * (abs(self.y_mean) + abs(slope * self.x_mean))
        if isinstance(y, float):
            return finite(y) if is_clear else NotImplemented
        return y if np.all(is_clear) else NotImplemented


def _of_pairs(statistic: Callable[..., Value], *arguments: Array) -> Value:
    *others, ys, xs = arguments
    if ys.dtype is not FLOAT or xs.dtype is not FLOAT or ys.size != xs.size:
        return NotImplemented
    pairs = _Pairs(ys, xs)
    return statistic(pairs, *others) if pairs.is_ordinary() else NotImplemented


_STATISTICS: dict[str, Callable[..., Value]] = {
    "CORREL PEARSON": _Pairs.correlation,
    "RSQ": lambda pairs: pairs.correlation() ** 2,
    "COVARIANCE.P COVAR": lambda pairs: pairs.xy / pairs.count,
    "COVARIANCE.S": lambda pairs: pairs.xy / (pairs.count - 1),
    "SLOPE": lambda pairs: pairs.xy / pairs.xx,
    "INTERCEPT": lambda pairs: pairs.line_at(0.0),
    "FORECAST.LINEAR FORECAST": _Pairs.line_at,
}
for _names, _statistic in _STATISTICS.items():
    for _name in _names.split():
        shortcut(_name)(partial(_of_pairs, _statistic))
