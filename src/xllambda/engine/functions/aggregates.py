"""Functions that reduce many numbers to one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from xllambda.engine.functions import bridge
from xllambda.engine.functions.registry import REDUCTIONS, own, shortcut
from xllambda.engine.values.arrays import as_array, has_type, numbers_in, raise_first_error
from xllambda.engine.values.coercion import text_to_number
from xllambda.engine.values.ordering import snapped
from xllambda.engine.values.references import array_of, first_of, refs_in
from xllambda.engine.values.types import (
    DIV0,
    FLOAT,
    MISSING,
    NA,
    NUM,
    Array,
    Scalar,
    Value,
    finite,
    require,
)
from xllambda.syntax.catalogue import BUILTINS

Reduction = Callable[[Array], Array]
_FEW = 24  # numbers, for which Python beats setting up NumPy


def _row_sums(matrix: Array) -> Array:
    """Add from left to right as Excel does, which also gives the same bits on every machine."""
    rows, columns = matrix.shape
    if not columns:
        return np.zeros((rows, 1))
    if rows > 8 * columns:
        sums: Array = reduce(np.add, matrix.T)
        return sums.reshape(-1, 1)
    return np.add.accumulate(matrix, axis=1)[:, -1:]


def _snapped_row_sums(matrix: Array) -> Array:
    if matrix.shape[1] < 2:
        return _row_sums(matrix)
    before = _row_sums(matrix[:, :-1])
    sums: Array = before + matrix[:, -1:]
    with np.errstate(under="ignore"):
        (small,) = (abs(sums) < abs(before) * 2**-48).ravel().nonzero()
    for row in small[sums[small, 0] != 0].tolist():
        sums[row] = snapped(sums.item(row), before.item(row))
    return sums


def _needing(count: int, otherwise: Scalar, function: Reduction) -> Reduction:
    def checked(matrix: Array) -> Array:
        if matrix.shape[1] >= count:
            return function(matrix)
        return np.broadcast_to(as_array(otherwise), (len(matrix), 1))

    return checked


def _variance(lost: int, finish: Reduction) -> Reduction:
    def variance(matrix: Array) -> Array:
        count = matrix.shape[1]
        return finish(_row_sums(np.square(matrix - _row_sums(matrix) / count)) / (count - lost))

    return _needing(lost + 1, DIV0, variance)


REDUCTIONS.update(
    {
        "SUM": _snapped_row_sums,
        "SUMSQ": lambda matrix: _row_sums(matrix * matrix),
        "PRODUCT": _needing(1, 0.0, lambda matrix: np.multiply.accumulate(matrix, axis=1)[:, -1:]),
        "MAX": _needing(1, 0.0, lambda matrix: np.maximum.reduce(matrix, 1, keepdims=True)),
        "MIN": _needing(1, 0.0, lambda matrix: np.minimum.reduce(matrix, 1, keepdims=True)),
        "AVERAGE": _needing(1, DIV0, lambda matrix: _snapped_row_sums(matrix) / matrix.shape[1]),
        "MEDIAN": _needing(1, NUM, lambda matrix: np.median(matrix, axis=1, keepdims=True)),
        "COUNT": lambda matrix: np.full((len(matrix), 1), float(matrix.shape[1])),
        "SUMXMY2": lambda a, b: _row_sums(np.square(a - b)),
        "SUMPRODUCT": lambda *matrices: _row_sums(reduce(np.multiply, matrices)),
        **dict.fromkeys(("VAR", "VAR.S"), _variance(1, np.positive)),
        **dict.fromkeys(("VARP", "VAR.P"), _variance(0, np.positive)),
        **dict.fromkeys(("STDEV", "STDEV.S"), _variance(1, np.sqrt)),
        **dict.fromkeys(("STDEVP", "STDEV.P"), _variance(0, np.sqrt)),
    }
)


def _reduced(name: str, *vectors: Array) -> Scalar:
    rows = [vector.reshape(1, -1) for vector in vectors]
    try:
        result: Scalar = REDUCTIONS[name](*rows).item()
    except FloatingPointError:  # which may be only an underflow
        with np.errstate(all="ignore"):
            result = REDUCTIONS[name](*rows).item()
    return finite(result) if isinstance(result, float) else result


def aggregate(name: str, numbers: Array) -> Scalar:
    """Apply an aggregate function to a vector of numbers."""
    if name in REDUCTIONS:
        return _reduced(name, numbers)
    return first_of(bridge.call(name, numbers.reshape(1, -1)))


def _last_two_sums(numbers: Array) -> tuple[float, float]:
    if numbers.size > _FEW:
        with np.errstate(all="ignore"):
            sums = np.add.accumulate(numbers.ravel())
        return sums.item(-1), sums.item(-2)
    return last_two_sums_of_few(numbers.ravel().tolist())


def last_two_sums_of_few(numbers: list[float]) -> tuple[float, float]:
    total = before = 0.0
    for number in numbers:
        total, before = total + number, total
    return total, before


def plain_sum(numbers: Array) -> float:
    """Add as SUMIF does, which leaves what remains of numbers that nearly cancel."""
    return _last_two_sums(numbers)[0]


@own("SUM", "wrong")
def sum_(numbers: Array) -> Scalar:
    total, before = _last_two_sums(numbers)
    return finite(snapped(total, before))


@own("AVERAGE", "wrong")
def average(numbers: Array) -> Scalar:
    total, before = _last_two_sums(numbers)
    return finite(snapped(total, before) / numbers.size) if numbers.size else DIV0


@own("PRODUCT", "wrong")
def product(numbers: Array) -> Scalar:
    return _reduced("PRODUCT", numbers)


@shortcut("PERCENTOF")
def _percentof(part: Array, whole: Array) -> Value:
    if part.dtype is not FLOAT or whole.dtype is not FLOAT:
        return NotImplemented
    share, total = plain_sum(part), plain_sum(whole)
    return finite(share / total) if total else DIV0


for _name in REDUCTIONS.keys() - {"SUM", "AVERAGE", "PRODUCT", "MAX", "MIN", "MEDIAN", "SUMSQ"}:
    if BUILTINS[_name].kind(0) == "s":
        shortcut(_name)(partial(_reduced, _name))


def median_of(numbers: Sequence[float]) -> float:
    in_order, middle = sorted(numbers), len(numbers) // 2
    return in_order[middle] if len(numbers) % 2 else (in_order[middle - 1] + in_order[middle]) / 2


@shortcut("MEDIAN")
def _median(numbers: Array) -> Scalar:
    if 0 < numbers.size <= 4 * _FEW:
        return finite(median_of(numbers.ravel().tolist()))
    return _reduced("MEDIAN", numbers)


def mode_of(numbers: Sequence[float]) -> float | None:
    """Of equally frequent numbers, it is the first. If none repeats, there is none."""
    counts: dict[float, int] = {}
    for number in numbers:
        counts[number] = counts.get(number, 0) + 1
    return max(counts, key=counts.__getitem__) if len(counts) < len(numbers) else None


@shortcut("MODE")
@shortcut("MODE.SNGL")
def _mode(numbers: Array) -> Value:
    found = mode_of(numbers.ravel().tolist())
    return NA if found is None else found


@shortcut("MAX")
def largest(numbers: Array) -> float:
    found: float = numbers.item(numbers.argmax()) if numbers.size else 0.0
    return found


@shortcut("MIN")
def smallest(numbers: Array) -> float:
    found: float = numbers.item(numbers.argmin()) if numbers.size else 0.0
    return found


@shortcut("SUMSQ")
def _sumsq(numbers: Array) -> Value:
    return finite(plain_sum(numbers * numbers))


@shortcut("SUMXMY2")
def _sumxmy2(first: Array, second: Array) -> Value:
    if first.dtype is FLOAT and second.dtype is FLOAT and first.size == second.size:
        return finite(plain_sum(np.square(first.ravel() - second.ravel())))
    return NotImplemented


@own("SUMPRODUCT", "wrong")
def sumproduct(*arrays: Array) -> Scalar:
    require(len({array.shape for array in arrays}) == 1)
    for array in arrays:
        raise_first_error(array)
    numbers = [
        array if array.dtype is FLOAT else np.where(has_type(array, float), array, 0).astype(float)
        for array in arrays
    ]
    return _reduced("SUMPRODUCT", *numbers)


@own("COUNT", "wrong")
def count(*values: Value) -> float:
    total = 0
    for value in values:
        if isinstance(value, np.ndarray):
            total += value.size if value.dtype is FLOAT else int(has_type(value, float).sum())
        elif isinstance(value, str):
            total += text_to_number(value) is not None
        else:
            total += isinstance(value, float | bool) or value is MISSING or value is None
    return float(total)


@own("COUNTA", "wrong")
def counta(*values: Value) -> float:
    """Only a cell can be empty: a blank that a function gave, even in an array, is counted."""
    total = 0
    for value in values:
        if refs := refs_in(value):
            cells = [array_of(ref.used()) for ref in refs]
            total += sum(array.size - int(has_type(array, type(None)).sum()) for array in cells)
        else:
            total += array_of(value).size
    return float(total)


@own("FREQUENCY", "wrong")
def frequency(data: Array, bins: Array) -> Array:
    limits = numbers_in(bins)
    limits = limits if len(limits) else np.zeros(1)
    order = np.argsort(limits, kind="stable")
    counts = np.bincount(
        np.searchsorted(limits[order], numbers_in(data)), minlength=len(limits) + 1
    )
    result = counts.astype(float)
    result[order] = counts[:-1]
    return result.reshape(-1, 1)
