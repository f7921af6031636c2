"""Fast paths that are written once, and run on single numbers and on whole arrays alike.

Such a formula takes a `Toolkit` first, and gets from it all but arithmetic. It joins conditions with
`&`, and rounds down with `// 1.0`. An `if` on an array raises a ValueError, which declines it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import MethodType
from typing import Any, TypeVar

import numpy as np

from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.types import LARGEST, SMALLEST, Array

F = TypeVar("F", bound=Callable[..., Any])
Numbers = Any  # a number, or an array of them


class Toolkit:
    """The functions given, and those of a module of SciPy's, which is slow to import."""

    def __init__(self, module: str, **functions: Callable[..., Any]) -> None:
        self._module = module
        vars(self).update(functions)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        found = getattr(import_module(self._module), name)
        setattr(self, name, found)
        return found


def _need(condition: object) -> None:
    if not condition:
        raise ValueError("left to the general path")


def _result(number: float) -> float:
    if SMALLEST <= abs(number) <= LARGEST:
        return number
    _need(math.isfinite(number))
    return 0.0


def _results(numbers: Array) -> Array:
    _need(np.isfinite(numbers).all())
    return np.where(np.abs(numbers) < SMALLEST, 0.0, numbers)


@cache
def standard_inverse() -> Callable[[float], float]:
    from statistics import NormalDist  # slow to import

    return NormalDist().inv_cdf


_IN_NUMPY = ("exp", "expm1", "log", "log1p", "sqrt")
# Unless there are millions, it is quicker to do these one by one than to import SciPy.
_ONE_BY_ONE: dict[str, Callable[..., float]] = {
    "erfc": math.erfc,
    "lgamma": math.lgamma,
    "comb": lambda count, chosen: float(math.comb(int(count), int(chosen))),
    "normal_inverse": lambda chance: standard_inverse()(chance),
}
ON_NUMBERS = Toolkit(
    "scipy.special.cython_special",  # the same functions, without what a ufunc costs to call
    need=_need,
    result=_result,
    **{name: getattr(math, name) for name in _IN_NUMPY},
    **_ONE_BY_ONE,
)
ON_ARRAYS = Toolkit(
    "scipy.special",
    need=lambda conditions: _need(np.all(conditions)),
    result=_results,
    **{name: getattr(np, name) for name in _IN_NUMPY},
    **{name: np.vectorize(function, otypes=[float]) for name, function in _ONE_BY_ONE.items()},
)


def dual(names: str) -> Callable[[F], F]:
    """Register a formula. It must `need` its domain first, and return through `result`."""

    def register(formula: F) -> F:
        def kernel(*arguments: Numbers) -> Array:
            with np.errstate(under="ignore"):  # as tails do
                return formula(ON_ARRAYS, *arguments)

        quick(names, kernel)(MethodType(formula, ON_NUMBERS))
        return formula

    return register
