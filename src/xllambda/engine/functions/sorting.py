"""SORT, SORTBY and UNIQUE."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from xllambda.engine.functions.indexes import first_positions
from xllambda.engine.functions.registry import on_ranges, own
from xllambda.engine.functions.shaping import sliceable
from xllambda.engine.values.arrays import narrow
from xllambda.engine.values.coercion import nearly_whole, to_number
from xllambda.engine.values.ordering import identities, sort_key
from xllambda.engine.values.references import array_of
from xllambda.engine.values.types import CALC, FLOAT, MISSING, OBJECT, Array, Value, require
from xllambda.errors import EvaluationError


def _ranks(column: Array, direction: int) -> Array:
    """Return numbers that sort as the column should. Blanks go last in either direction."""
    require(direction in (1, -1))
    if column.dtype is OBJECT:
        column = narrow(column[:, None])[:, 0]
    if column.dtype is not OBJECT:
        numbers = column if column.dtype is FLOAT else column.astype(float)
        return numbers if direction > 0 else -numbers
    items = column.tolist()
    keys = identities(items)
    distinct = dict(zip(keys, items, strict=True))
    in_order = sorted(distinct, key=lambda key: sort_key(distinct[key]), reverse=direction < 0)
    ranks = {key: rank for rank, key in enumerate(in_order)}
    ranks[None] = len(keys)
    return np.array([ranks[key] for key in keys])


def _sorted(array: Array, keys: list[tuple[Array, int]]) -> Array:
    ranks = [_ranks(column, direction) for column, direction in reversed(keys)]
    order = ranks[0].argsort(kind="stable") if len(ranks) == 1 else np.lexsort(ranks)
    result: Array = array[order]
    return result


def _options(given: Array) -> list[int]:
    require(1 in given.shape)
    return [nearly_whole(to_number(item)) for item in given.ravel().tolist()]


@own("SORT", "wrong")
def sort(
    value: Value, index: Array | None = None, order: Array | None = None, by_column: bool = False
) -> Array:
    array = array_of(value if value is None else sliceable(value))
    lines = array.T if by_column else array
    numbers = [1] if index is None else _options(index)
    directions = [1] if order is None else _options(order)
    if len(directions) == 1:
        directions *= len(numbers)
    width = lines.shape[1]
    require(len(directions) == len(numbers) <= width)
    require(min(numbers) > 0 and max(numbers) <= width)
    columns = [lines[:, number - 1] for number in numbers]
    result = _sorted(lines, list(zip(columns, directions, strict=True)))
    return result.T if by_column else result


@on_ranges("SORT")
def _sorted_numbers(value: Value, *options: Value) -> Value:
    if options or type(value) is not np.ndarray or value.dtype is not FLOAT or value.shape[1] > 1:
        return NotImplemented
    return np.sort(value, axis=0)


@own("SORTBY", "wrong")
def sortby(array: Array, *rest: Value) -> Array:
    columns, directions = [], []
    for at, value in enumerate(rest):
        if at % 2 == 0:
            columns.append(array_of(sliceable(value)))
        elif value is MISSING:
            directions.append(1)
        else:
            direction, *others = _options(array_of(value))
            if others:  # Excel lifts over them, and leaves all results but the first blank
                raise EvaluationError("SORTBY does not support an array as one sort order")
            directions.append(direction)
    directions += [1] * (len(columns) - len(directions))
    if all(column.size == 1 for column in columns) and 1 in array.shape:
        require(set(directions) <= {1, -1})
        return array
    by_row = columns[0].shape == (len(array), 1)
    shape = (len(array), 1) if by_row else (1, array.shape[1])
    require(all(column.shape == shape for column in columns))
    keys = [(column.ravel(), way) for column, way in zip(columns, directions, strict=True)]
    return _sorted(array, keys) if by_row else _sorted(array.T, keys).T


def row_keys(array: Array) -> Sequence[Hashable]:
    """Return keys that are equal for the rows that UNIQUE takes as equal."""
    columns = array.T.tolist()
    if array.dtype is OBJECT:
        columns = [identities(column) for column in columns]
    keys: Sequence[Hashable] = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
    return keys


@own("UNIQUE", "wrong")
def unique(array: Array, by_column: bool = False, exactly_once: bool = False) -> Array:
    lines = array.T if by_column else array
    keys = row_keys(lines)
    first = first_positions(keys)
    if exactly_once:
        first = {key: first[key] for key, count in Counter(keys).items() if count == 1}
    require(first, CALC)
    if len(first) == len(keys):
        return array
    result = narrow(lines[sorted(first.values())])
    return result.T if by_column else result
