"""Making, cutting and joining arrays. These keep the dtype, and never look inside an element."""

from __future__ import annotations

import math
from functools import partial
from typing import Literal

import numpy as np

from xllambda.engine.functions.registry import on_ranges, own
from xllambda.engine.values.arrays import has_type, narrow, padded
from xllambda.engine.values.coercion import nearly_whole, to_logical, to_number
from xllambda.engine.values.limits import check_size
from xllambda.engine.values.references import array_of, value_of
from xllambda.engine.values.types import (
    BOOL,
    CALC,
    FLOAT,
    MISSING,
    NA,
    NUM,
    OBJECT,
    VALUE,
    Areas,
    Array,
    Fail,
    Ref,
    RefArray,
    Scalar,
    Value,
    require,
)
from xllambda.errors import EvaluationError, ExcelError
from xllambda.syntax.address import MAX_ROW

_LARGEST_COUNT = 2**31 - 1
_FEW = 16  # positions, for which a loop beats setting up NumPy
_SHORT = 10_000  # elements, for which no limit needs a look


def sliceable(value: Value) -> Ref | Array:
    """Keep a reference, so that a part of it is a reference too."""
    if type(value) is Ref or type(value) is np.ndarray:
        return value
    require(value is not None and value is not MISSING)
    data = value_of(value)
    if isinstance(data, ExcelError):
        raise Fail(data)
    return array_of(data)


def part(source: Ref | Array, rows: slice, columns: slice) -> Ref | Array:
    return source[rows, columns] if isinstance(source, Ref) else narrow(source[rows, columns])


def _shape(rows: float, columns: float) -> tuple[int, int]:
    height, width = nearly_whole(rows), nearly_whole(columns)
    require(0 <= height <= MAX_ROW and 0 <= width <= MAX_ROW)
    require(height and width, CALC)
    check_size(height, width)
    return height, width


@own("SEQUENCE", "missing")
def sequence(
    rows: float = 1.0, columns: float = 1.0, start: float = 1.0, step: float = 1.0
) -> Array:
    height, width = _shape(rows, columns)
    if start == 1 and step == 1:
        return np.arange(1.0, height * width + 1).reshape(height, width)
    return (np.arange(height * width, dtype=float) * step + start).reshape(height, width)


@own("RANDARRAY", "missing")
def randarray(
    rows: float = 1.0,
    columns: float = 1.0,
    low: float = 0.0,
    high: float = 1.0,
    whole: bool = False,
) -> Array:
    chances = np.random.default_rng().random(_shape(rows, columns))
    require(low <= high)
    if not whole:
        return chances * (high - low) + low
    require(low.is_integer() and high.is_integer())
    return np.floor(chances * (high - low + 1) + low)


@own("MUNIT", "slow")
def munit(size: int) -> Array:
    require(size > 0)
    check_size(size, size)
    return np.identity(size)


@on_ranges("SEQUENCE")
def _short_sequence(rows: Value, *others: Value) -> Value:
    if others or type(rows) is not float or not 1 <= rows <= _SHORT or rows % 1:
        return NotImplemented
    return np.arange(1.0, rows + 1)[:, None]


def _cut(value: Value, rows: slice, columns: slice) -> Value:
    if isinstance(value, RefArray):
        return value[rows, columns]
    return part(sliceable(value), rows, columns)


def _taken(count: int | None) -> slice:
    require(count != 0, CALC)
    return slice(count) if count is None or count > 0 else slice(count, None)


@own("TAKE", "language")
def take(value: Value, rows: int | None = None, columns: int | None = None) -> Value:
    source = value if isinstance(value, RefArray) else sliceable(value)
    return _cut(source, _taken(rows), _taken(columns))


def _left_over(count: int, size: int) -> slice:
    require(abs(count) < size, CALC)
    return slice(count, None) if count >= 0 else slice(count)


@own("DROP", "language")
def drop(value: Value, rows: int = 0, columns: int = 0) -> Value:
    height, width = (value.refs if isinstance(value, RefArray) else sliceable(value)).shape
    return _cut(value, _left_over(rows, height), _left_over(columns, width))


def _as_numbers(array: Array) -> Array:
    numbers = array.ravel()
    if array.dtype is not FLOAT:
        numbers = np.array([to_number(item) for item in numbers.tolist()])
    require(1 in array.shape)
    return numbers


def _chosen(array: Array, numbers: tuple[Array, ...], axis: int) -> Array:
    lists, size = [_as_numbers(given) for given in numbers], array.shape[axis]
    wanted = lists[0] if len(lists) == 1 else np.concatenate(lists)
    if len(wanted) == 1:
        number = int(wanted.item(0))
        require(0 < abs(number) <= size)
        at = number - 1 if number > 0 else size + number
        return narrow(array[:, at : at + 1] if axis else array[at : at + 1])
    if len(wanted) <= _FEW:
        places = [int(number) - 1 for number in wanted.tolist()]
        if min(places) >= 0 and max(places) < size:
            return narrow(array[:, places] if axis else array[places])
    sizes = np.abs(wanted)
    require(sizes.item(sizes.argmin()) >= 1 and sizes.item(sizes.argmax()) < size + 1)
    check_size(len(wanted), array.shape[1 - axis])
    positions = wanted.astype(int) - (wanted > 0)
    return narrow(array[:, positions] if axis else array[positions])


@own("CHOOSEROWS", "slow")
def chooserows(array: Array, *numbers: Array) -> Array:
    return _chosen(array, numbers, 0)


@own("CHOOSECOLS", "slow")
def choosecols(array: Array, *numbers: Array) -> Array:
    return _chosen(array, numbers, 1)


def _sheets_in(span: Areas) -> tuple[Ref, ...]:
    if len({ref.sheet for ref in span.refs}) == 1:
        raise EvaluationError("VSTACK and HSTACK do not support a union of ranges")
    return tuple(span.refs)


def _stacked(values: tuple[Value, ...], axis: int) -> Array:
    """An error that is an argument by itself, and not in a cell or an array, is the result."""
    arrays = []
    length = breadth = 0
    for value in values:
        if type(value) is np.ndarray:
            array = value
        elif isinstance(value, ExcelError):
            raise Fail(value)
        elif isinstance(value, Areas):
            array = _stacked(_sheets_in(value), axis)
        else:
            array = array_of(value)
        arrays.append(array)
        length += array.shape[axis]
        if array.shape[1 - axis] > breadth:
            breadth = array.shape[1 - axis]
    require(axis or length <= MAX_ROW, NUM)
    check_size(length, breadth)
    dtype = arrays[0].dtype
    for at, array in enumerate(arrays):
        if array.shape[1 - axis] < breadth:
            shape = (breadth, array.shape[1]) if axis else (len(array), breadth)
            array = arrays[at] = padded(array, *shape)
        if array.dtype is not dtype:
            dtype = OBJECT
    return np.concatenate(arrays, axis, dtype=dtype)


@own("VSTACK", "slow")
def vstack(*values: Value) -> Array:
    return _stacked(values, 0)


@own("HSTACK", "slow")
def hstack(*values: Value) -> Array:
    return _stacked(values, 1)


def _stacked_numbers(axis: int, *values: Value) -> Value:
    """A fold often adds to its total in this way."""
    arrays, size = [], 0
    for value in values:
        array = np.array([[value]]) if type(value) is float else value
        if type(array) is not np.ndarray or array.dtype is not FLOAT:
            return NotImplemented
        arrays.append(array)
        size += array.size
        if size > _SHORT or array.shape[1 - axis] != arrays[0].shape[1 - axis]:
            return NotImplemented
    return np.concatenate(arrays, axis)


on_ranges("VSTACK")(partial(_stacked_numbers, 0))
on_ranges("HSTACK")(partial(_stacked_numbers, 1))


@own("TRANSPOSE", "slow")
def transpose(value: Value) -> Value:
    return value.T if isinstance(value, np.ndarray) else value_of(value)


@own("TOCOL", "slow")
def tocol(value: Value, ignore: int = 0, by_column: bool = False) -> Array:
    order: Literal["C", "F"] = "F" if by_column else "C"
    if isinstance(value, Areas):
        refs = [ref.used() if ignore in (1, 3) else ref for ref in value.refs]
        items = np.concatenate([array_of(ref).ravel(order) for ref in refs], dtype=OBJECT)
    else:
        items = array_of(sliceable(value)).ravel(order)
    require(0 <= ignore <= 3)
    if ignore in (1, 3) and items.dtype is OBJECT:
        items = items[~has_type(items, type(None))]
    if ignore in (2, 3) and items.dtype is OBJECT:
        items = items[~has_type(items, ExcelError)]
    require(len(items), CALC)
    require(len(items) <= MAX_ROW, NUM)
    return narrow(items.reshape(-1, 1))


@own("TOROW", "slow")
def torow(value: Value, ignore: int = 0, by_column: bool = False) -> Array:
    return tocol(value, ignore, by_column).T


@on_ranges("TOCOL")
def _tocol_of_used_cells(value: Value, ignore: Value = 0.0, by_column: Value = False) -> Value:
    skips_blanks = type(ignore) is float and ignore in (1, 3)
    if skips_blanks and isinstance(value, Ref) and isinstance(by_column, bool):
        return tocol(array_of(value.used()), int(to_number(ignore)), by_column)
    return NotImplemented


@own("WRAPROWS", "wrong")
def wraprows(value: Value, width: int, filler: Scalar = NA) -> Array:
    vector = array_of(sliceable(value))
    require(1 in vector.shape and (vector.size > 1 or vector.item(0) is not None))
    require(0 < width <= _LARGEST_COUNT, NUM)
    width = min(width, vector.size)  # one short row is not padded
    rows = math.ceil(vector.size / width)
    return padded(vector.reshape(1, -1), 1, rows * width, filler).reshape(rows, width)


@own("WRAPCOLS", "wrong")
def wrapcols(value: Value, height: int, filler: Scalar = NA) -> Array:
    return wraprows(value, height, filler).T


@own("EXPAND", "slow")
def expand(
    value: Value, rows: int | None = None, columns: int | None = None, filler: Value = NA
) -> Array:
    array = array_of(value if value is None else sliceable(value))
    height = len(array) if rows is None else rows
    width = array.shape[1] if columns is None else columns
    require(len(array) <= height <= _LARGEST_COUNT and array.shape[1] <= width <= _LARGEST_COUNT)
    require(max(height, width) <= MAX_ROW, NUM)
    padding = value_of(filler)
    require(not isinstance(padding, np.ndarray))
    check_size(height, width)
    return padded(array, height, width, array_of(padding).item(0))


@own("FILTER", "wrong")
def filter_(array: Array, include: Array, if_empty: Value = MISSING) -> Value:
    by_row = include.shape == (len(array), 1)
    if not (by_row or include.shape == (1, array.shape[1]) or include.size == 1):
        return VALUE
    marks = include.ravel()
    if marks.dtype is OBJECT:
        marks = np.array([to_logical(item) for item in marks.tolist()])
    (kept,) = (marks if marks.dtype is BOOL else marks != 0).nonzero()
    if not len(kept):
        otherwise = CALC if if_empty is MISSING else value_of(if_empty)
        return 0.0 if otherwise is None else otherwise
    if len(kept) == include.size:
        return array
    return narrow(array[kept] if by_row else array[:, kept])
