"""Aggregates of a range that is asked about again, or grows: `SUM(A:A)` or `SUM($A$1:A2)` filled down."""

from __future__ import annotations

import math
import operator
from array import array
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate

import numpy as np

from xllambda.engine.functions.aggregates import (
    aggregate,
    average,
    largest,
    last_two_sums_of_few,
    plain_sum,
    smallest,
    sum_,
)
from xllambda.engine.functions.indexes import WORTH_INDEXING, Vector, vector_at, vector_of
from xllambda.engine.functions.registry import REDUCTIONS, on_ranges
from xllambda.engine.values.context import current
from xllambda.engine.values.ordering import snapped
from xllambda.engine.values.types import DIV0, FLOAT, NA, Array, Ref, Scalar, Value, finite
from xllambda.errors import ExcelError
from xllambda.syntax.catalogue import BUILTINS

_STEPS: dict[str, Callable[[float, float], float]] = {
    "SUM": operator.add,
    "AVERAGE": operator.add,
    "PRODUCT": operator.mul,
    "MAX": max,
    "MIN": min,
}
_OF_NUMBERS: dict[str, Callable[[Array], Scalar]] = {
    "SUM": sum_,
    "AVERAGE": average,
    "MAX": largest,
    "MIN": smallest,
}


class Totals:
    """Gives the aggregates of every start of a growing list of values."""

    __slots__ = ("_error", "_error_at", "_filled", "_numbers", "_results", "_running", "_sizes")

    def __init__(self) -> None:
        self._numbers = array("d")
        self._sizes = [0]  # for each start, how many numbers it has
        self._filled = [0]  # and how many values that are not blank
        self._error, self._error_at = NA, math.inf  # the first
        self._running: dict[Callable[[float, float], float], list[float]] = {}
        self._results: dict[tuple[str, int], Scalar] = {}

    def __len__(self) -> int:
        return len(self._sizes) - 1

    def extend(self, values: list[Scalar]) -> None:
        numbers, sizes, filled = self._numbers, self._sizes, self._filled
        for value in values:
            if type(value) is float:
                numbers.append(value)
            elif type(value) is ExcelError and self._error_at == math.inf:
                self._error, self._error_at = value, len(self)
            sizes.append(len(numbers))
            filled.append(filled[-1] if value is None else filled[-1] + 1)

    def has_error(self, size: int) -> bool:
        return self._error_at < size

    def total(self, name: str, size: int, snaps: bool = True) -> Scalar:
        """Aggregate the first values. SUMIF and its kin do not snap what nearly cancels to 0."""
        count = self._sizes[size]
        if name == "COUNT":
            return float(count)
        if name == "COUNTA":
            return float(self._filled[size])
        if self._error_at < size:
            return self._error
        step = _STEPS.get(name)
        if step is None:
            if (name, count) not in self._results:
                self._results[name, count] = aggregate(name, np.frombuffer(self._numbers[:count]))
            return self._results[name, count]
        if not count:
            return DIV0 if name == "AVERAGE" else 0.0
        running = self._running.get(step)
        if running is None:
            running = self._running[step] = list(accumulate(self._numbers, step))
        while len(running) < count:
            running.append(step(running[-1], self._numbers[len(running)]))
        result = running[count - 1]
        if snaps and step is operator.add and count > 1:
            result = snapped(result, running[count - 2])
        return finite(result / count if name == "AVERAGE" else result)


def total_of(name: str, values: list[Scalar] | Array) -> Scalar:
    """Aggregate the values of some cells, or an array of numbers, as SUMIF and DSUM do."""
    if isinstance(values, np.ndarray):
        numbers = values
    else:
        if name == "COUNTA":
            return float(len(values) - values.count(None))
        found = [value for value in values if type(value) is float]
        if name == "COUNT":
            return float(len(found))
        if len(found) < len(values):
            for value in values:
                if type(value) is ExcelError:
                    return value
        if name in _STEPS and found:
            result = reduce(_STEPS[name], found)
            return finite(result / len(found) if name == "AVERAGE" else result)
        numbers = np.array(found)
    if name == "SUM":
        return finite(plain_sum(numbers))
    if name == "AVERAGE":
        return finite(plain_sum(numbers) / numbers.size) if numbers.size else DIV0
    return aggregate(name, numbers)


def asked_again(value: Value) -> tuple[Vector, int] | None:
    """If a range is worth indexing, return its vector and how many of the elements are its own."""
    if type(value) is not Ref:
        return None
    if (value.bottom - value.top + 1) * (value.right - value.left + 1) < WORTH_INDEXING:
        return None
    used = value.used()
    if not current().fast or not vector_at(used).is_worth_indexing():
        return None
    return vector_of(used), (used.bottom - used.top + 1) * (used.right - used.left + 1)


def totals_of(vector: Vector, size: int) -> Totals:
    totals = vector.note(Totals, Totals)
    if len(totals) < size:
        totals.extend(vector.items[len(totals) :])
    return totals


def _of_few(name: str, values: tuple[Value, ...]) -> Value:
    """Aggregate some numbers and small ranges, for which an array would cost more than the work."""
    numbers: list[float] = []
    for value in values:
        if type(value) is float:
            numbers.append(value)
            continue
        if type(value) is not Ref:
            return NotImplemented
        top, left, bottom, right = value.top, value.left, value.bottom, value.right
        if (bottom - top + 1) * (right - left + 1) >= WORTH_INDEXING:
            return NotImplemented
        has_error = False
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                cell = value.sheet.value(row, column)
                if type(cell) is float:
                    numbers.append(cell)
                elif type(cell) is ExcelError:
                    has_error = True
        if has_error:
            return NotImplemented
    if not numbers:
        return NotImplemented
    if name in ("MAX", "MIN"):
        return max(numbers) if name == "MAX" else min(numbers)
    total, before = last_two_sums_of_few(numbers)
    total = snapped(total, before)
    return finite(total if name == "SUM" else total / len(numbers))


def _of_ranges(name: str, *values: Value) -> Value:
    if name in _OF_NUMBERS and (result := _of_few(name, values)) is not NotImplemented:
        return result
    if len(values) == 1:
        if type(values[0]) is np.ndarray:
            is_ready = values[0].dtype is FLOAT and name in _OF_NUMBERS
            return _OF_NUMBERS[name](values[0]) if is_ready else NotImplemented
        found = asked_again(values[0])
        return NotImplemented if found is None else totals_of(*found).total(name, found[1])
    if name not in ("MAX", "MIN", "SUM") or len(values) > 2:
        return NotImplemented
    # As in MAX(0, A$1:A2) or SUM(A$1:A2, 5). A sum has to start with the range.
    cells, number = values if type(values[1]) is float or name == "SUM" else values[::-1]
    if type(number) is not float or (found := asked_again(cells)) is None:
        return NotImplemented
    totals = totals_of(*found)
    total = totals.total(name, found[1], snaps=False)
    if type(total) is not float or not totals.total("COUNT", found[1]):
        return NotImplemented
    return finite(snapped(total + number, total)) if name == "SUM" else _STEPS[name](total, number)


for _name in (*REDUCTIONS, "COUNTA"):
    if BUILTINS[_name].kind(0) != "a":  # those pair their arrays
        on_ranges(_name)(partial(_of_ranges, _name))
