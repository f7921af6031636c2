"""COUNTIF, SUMIF and their kin.

Only the value cells that meet the criteria are needed, so the others may depend on the result.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from xllambda.engine.functions.criteria import Criterion, parse_criterion
from xllambda.engine.functions.indexes import (
    WORTH_INDEXING,
    Vector,
    read,
    used_alike,
    vector_at,
    vector_of,
)
from xllambda.engine.functions.matching_batches import FEWEST_QUESTIONS, Asked, Parts, answers
from xllambda.engine.functions.matching_cells import Selector
from xllambda.engine.functions.registry import own, shortcut
from xllambda.engine.functions.running_totals import Totals, total_of
from xllambda.engine.values.arrays import as_array, from_list
from xllambda.engine.values.context import Kept, current
from xllambda.engine.values.lifting import aligned
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.references import first_of, value_of
from xllambda.engine.values.types import MISSING, Array, Fail, Ref, Scalar, Value, require
from xllambda.errors import ExcelError
from xllambda.syntax.address import MAX_COLUMN, MAX_ROW

_FEW = 8  # matches, which are quicker to total again than to remember
_MAX_RESULTS, _MAX_CRITERIA = 100_000, 1000
_CONDITIONAL = (
    *("COUNTIF", "COUNTIFS", "SUMIF", "SUMIFS", "AVERAGEIF", "AVERAGEIFS", "MAXIFS", "MINIFS"),
)
_COUNTED = {"COUNTA": "<>", "COUNTBLANK": ""}  # the criterion that counts the same
# The functions that `over_rows` takes, and what each does with the cells that it picks.
AS_CONDITIONS = {
    **{function: function.partition("IF")[0] for function in _CONDITIONAL},
    **dict.fromkeys(_COUNTED, "COUNT"),
    **{function: function for function in ("SUM", "AVERAGE", "MAX", "MIN", "COUNT")},
}


class _Memory:
    """What is kept between the questions about one set of ranges."""

    def __init__(self, tested: list[Vector]) -> None:
        self.selector = Selector(tested)
        # Of the value cells at some positions, by the id of that list, which is kept with them.
        self.totals: dict[int, tuple[Totals, list[int]]] = {}
        self.results: dict[Hashable, Scalar] = {}


class _Ranges:
    """The ranges of one call, cut to the cells that are used. With no `values`, it counts."""

    __slots__ = ("memory", "name", "size", "tested", "unused", "values", "width")

    def __init__(self, name: str, values: Value, tested: Sequence[Value], asks: int = 1) -> None:
        given = tested if name == "COUNT" and tested else [*tested, values]
        refs = [ref for ref in given if type(ref) is Ref]
        require(len(refs) == len(given))
        shape = refs[0].shape
        for ref in refs[1:]:
            require(ref.shape == shape)
        refs = used_alike(refs)
        height, width = refs[0].shape
        self.name = name
        self.width = width
        self.size = height * width
        self.unused = shape[0] * shape[1] - self.size
        self.values = refs[-1]
        self.tested = refs[: len(tested)]
        is_worth_it = self.size * asks >= WORTH_INDEXING and current().fast
        self.memory = self._memory() if is_worth_it else None

    def _memory(self) -> _Memory:
        vectors = [vector_of(ref) for ref in self.tested]
        notes = (vectors[-1] if self.name == "COUNT" else vector_at(self.values)).notes
        key = tuple([vector.place for vector in vectors])
        memory: _Memory | None = notes.get(key)
        if memory is None or memory.selector.vectors != vectors:
            memory = notes[key] = _Memory(vectors)
        return memory

    def answer(self, criteria: Sequence[Criterion]) -> Scalar:
        result = self._remembered(self.memory, criteria) if self.memory else self._plain(criteria)
        is_counting_blanks = self.unused and self.name == "COUNT"
        if is_counting_blanks and all(criterion.accepts(None) for criterion in criteria):
            assert isinstance(result, float)
            return result + self.unused
        return result

    def at_once(self, asked: list[Asked], parts: Parts, counts_numbers: bool = False) -> Array:
        """Return NaN for each question that has to be asked by itself. It reads all the values."""
        tests = list(zip(map(vector_of, self.tested), asked, strict=True))
        values = vector_of(self.values) if self.name != "COUNT" or counts_numbers else None
        return answers(self.name, values, tests, self.size, parts)

    def answers(self, asked: list[Asked]) -> list[Scalar]:
        count = len(asked[0].which)
        results = np.full(count, np.nan)
        is_worth_it = self.memory and count >= FEWEST_QUESTIONS
        if is_worth_it and self.values.sheet.compute_ahead(self.values.box):
            whole = Parts(*(np.full(count, number) for number in (0, self.size, self.unused)))
            results = self.at_once(asked, whole)
        found: list[Scalar] = results.tolist()
        (unknown,) = np.isnan(results).nonzero()
        columns = [map(each.criteria.__getitem__, each.which[unknown].tolist()) for each in asked]
        known: dict[tuple[Criterion, ...], Scalar] = {}
        for at, question in zip(unknown.tolist(), zip(*columns, strict=True), strict=True):
            if question not in known:
                check_time()
                known[question] = self.answer(question)
            found[at] = known[question]
        return found

    def _plain(self, criteria: Sequence[Criterion]) -> Scalar:
        check_time()
        positions: Sequence[int] = range(self.size)
        for ref, criterion in zip(self.tested, criteria, strict=True):
            is_small = self.size < WORTH_INDEXING  # then making an array would cost the most
            items = _cells_at(ref, range(self.size)) if is_small else read(ref).ravel().tolist()
            positions = [at for at in positions if criterion.accepts(items[at])]
        return self._over(positions)

    def _over(self, positions: Sequence[int]) -> Scalar:
        if self.name == "COUNT":
            return float(len(positions))
        return total_of(self.name, self._values_at(positions))

    def _values_at(self, positions: Sequence[int]) -> list[Scalar]:
        return _cells_at(self.values, positions)

    def _remembered(self, memory: _Memory, criteria: Sequence[Criterion]) -> Scalar:
        selector = memory.selector
        selection = selector.select(criteria, self.size)
        if selection is not None:
            # In another order, a sum has other last digits and another error may come first.
            positions, count, is_in_order = selection
            if is_in_order:
                return self._of_first(memory, positions, count)
            if self.name in ("COUNT", "MAX", "MIN"):
                result = self._of_first(memory, positions, count)
                if type(result) is not ExcelError:
                    return result
        key = (self.name, self.size, *criteria)
        if key in memory.results:
            return memory.results[key]
        result = self._scanned(selector.scan(criteria, self.size))
        if len(memory.results) < _MAX_RESULTS:
            memory.results[key] = result
        return result

    def _of_first(self, memory: _Memory, positions: list[int], count: int) -> Scalar:
        """Total the values at the first positions of a list that the selector keeps."""
        if self.name == "COUNT":
            return float(count)
        if count <= _FEW:
            return total_of(self.name, self._values_at(positions[:count]))
        if id(positions) not in memory.totals:
            memory.totals[id(positions)] = Totals(), positions
        totals, _ = memory.totals[id(positions)]
        if (known := len(totals)) < count:
            values = self._values_at(positions[known:count])
            totals.extend(values[len(totals) - known :])  # those cells may have asked the same
        return totals.total(self.name, count, snaps=False)

    def _scanned(self, positions: Array) -> Scalar:
        if self.name == "COUNT":
            return float(len(positions))
        if len(positions) <= _FEW or not self.values.sheet.is_computed(self.values.box):
            return self._over(positions.tolist())
        vector = vector_of(self.values)
        numbers = vector.numbers()[positions]
        missing = np.isnan(numbers)
        if not missing.any():
            return total_of(self.name, numbers)
        for at in positions[missing].tolist():
            if type(error := vector.items[at]) is ExcelError:
                return error
        return total_of(self.name, numbers[~missing])


def _cells_at(ref: Ref, positions: Sequence[int]) -> list[Scalar]:
    value, top, left, width = ref.sheet.value, ref.top, ref.left, ref.right + 1 - ref.left
    return [value(top + at // width, left + at % width) for at in positions]


def _criteria() -> Kept[str, Criterion]:
    return Kept(parse_criterion, _MAX_CRITERIA)


def _criterion(given: Value) -> Criterion:
    written = first_of(given)
    return current().cache(_criteria)[written] if type(written) is str else parse_criterion(written)


def _resized(values: Value, tested: Value) -> tuple[Value, Value]:
    """Of SUMIF's values only the top left cell counts: they take the shape of the tested range."""
    if values is MISSING:
        return tested, tested
    if not isinstance(values, Ref) or not isinstance(tested, Ref) or values.shape == tested.shape:
        return values, tested
    bottom = min(values.top + tested.shape[0] - 1, MAX_ROW)
    right = min(values.left + tested.shape[1] - 1, MAX_COLUMN)
    resized = values.sheet.reference(values.top, values.left, bottom, right)
    return resized, tested[: resized.shape[0], : resized.shape[1]]


def _parts(
    function: str, arguments: Sequence[Value]
) -> tuple[Value, Sequence[Value], Sequence[Value]]:
    """Return the value cells, the tested ranges and their criteria."""
    if function.startswith("COUNT"):
        return None, arguments[::2], arguments[1::2]
    if function.endswith("IFS"):
        return arguments[0], arguments[1::2], arguments[2::2]
    values, tested = _resized(arguments[2] if len(arguments) > 2 else MISSING, arguments[0])
    return values, [tested], [arguments[1]]


def _once(name: str, function: str, *arguments: Value) -> Value:
    values, tested, written = _parts(function, arguments)
    criteria = [_criterion(criterion) for criterion in written]
    return _Ranges(name, values, tested).answer(criteria)


def _for_many_criteria(name: str, function: str, *arguments: Value) -> Value:
    values, tested, written = _parts(function, arguments)
    given, shape = aligned(written)
    try:
        ranges = _Ranges(name, values, tested, asks=shape[0] * shape[1])
    except Fail:
        return NotImplemented
    asked = [_asked(as_array(value_of(criteria)), shape) for criteria in given]
    return from_list(ranges.answers(asked), shape)


def _asked(criteria: Array, shape: tuple[int, ...]) -> Asked:
    written = criteria if criteria.size == 1 else np.broadcast_to(criteria, shape)
    return Asked(written.ravel().tolist(), math.prod(shape))


def over_rows(function: str, arguments: list[Any], firsts: Array, stops: Array) -> Array:
    """Make many calls, each on some rows of the ranges, or give NaN for those that need care.

    The criteria have an element for each call, or one for all.
    """
    name, count = AS_CONDITIONS[function], len(firsts)
    if "IF" in function:
        values, tested, written = _parts(function, arguments)
    elif function in _COUNTED:
        values, tested, written = None, arguments, [as_array(_COUNTED[function])]
    else:
        values, tested, written = arguments[0], [], []
    ranges = _Ranges(name, values, tested, asks=0)
    starts, ends = (np.minimum(rows * ranges.width, ranges.size) for rows in (firsts, stops))
    unused = (stops - firsts) * arguments[0].shape[1] - (ends - starts)
    asked = [_asked(as_array(value_of(criteria)), (count,)) for criteria in written]
    parts = Parts(starts, ends, unused if tested else unused * 0)
    results = ranges.at_once(asked, parts, counts_numbers=not tested)
    if function in ("SUM", "AVERAGE"):  # these give 0 for what nearly cancels
        largest = np.fmax.reduce(np.abs(vector_of(ranges.values).numbers()), initial=0.0)
        results[(np.abs(results) < float(largest) * 1e-14) & (results != 0)] = np.nan
    return results


for _function in _CONDITIONAL:
    own(_function, "wrong")(partial(_once, AS_CONDITIONS[_function], _function))
    shortcut(_function)(partial(_for_many_criteria, AS_CONDITIONS[_function], _function))


@own("COUNTBLANK", "slow")
def countblank(cells: Value) -> Value:
    return _Ranges("COUNT", None, [cells]).answer([parse_criterion("")])
