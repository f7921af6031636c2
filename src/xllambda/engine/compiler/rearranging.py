"""Functions that only move elements, on batches.

Given an array of positions in place of its elements, such a function tells which goes where.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from xllambda.engine.compiler.batches import (
    Batch,
    as_arrays,
    as_batch,
    check_growth,
    common,
    flat,
    insist,
    is_batch,
    shape_of,
)
from xllambda.engine.compiler.rowwise import elementwise, once, one_value, side_by_side, taken
from xllambda.engine.functions.calling import Caller
from xllambda.engine.functions.picking import gathered
from xllambda.engine.values.arrays import has_type
from xllambda.engine.values.types import FLOAT, MISSING, OBJECT, Array, Ref, Value
from xllambda.errors import ExcelError


def _positions(batch: Batch, first: int = 0) -> Array:
    rows, columns = shape_of(batch)
    return np.arange(first, first + rows * columns, dtype=float).reshape(rows, columns)


def _moving(function: Callable[..., Batch]) -> Callable[..., Batch]:
    """Extend a function of a source that all calls share to one that each has for itself."""

    def apply(caller: Caller, source: Value, *others: Value) -> Batch:
        if not is_batch(source):
            insist(isinstance(source, Ref | np.ndarray))
            return function(caller, source, *others)
        return taken(flat(source), function(caller, _positions(as_arrays(source)), *others))

    return apply


def _cut(caller: Caller, source: Ref | Array, *others: Value) -> Batch:
    options = [common(other) for other in others]
    if caller.builtin.has("makes-reference"):  # lifted, it would give an array of references
        options = [option if option is MISSING else one_value(option) for option in options]
    return once(caller, source, *options)


def _lines(source: Ref | Array, numbers: Value, across: bool) -> Batch:
    """Give each call the whole rows, or whole columns, that have its numbers."""
    wanted = side_by_side([numbers], FLOAT)
    count, length = source.shape[::-1] if across else source.shape
    check_growth(len(wanted), wanted.shape[1] * length)
    insist(not (wanted % 1).any() and wanted.min() >= 1 and wanted.max() <= count)
    lines, places = np.broadcast_arrays(wanted.reshape(-1, 1).astype(int) - 1, np.arange(length))
    if across:
        return gathered(source, places, lines).reshape(len(wanted), -1, length).swapaxes(1, 2)
    return gathered(source, lines, places).reshape(len(wanted), -1, length)


def _chosen(caller: Caller, source: Ref | Array, *numbers: Value) -> Batch:
    if len(numbers) == 1 and is_batch(numbers[0]) and 1 in shape_of(numbers[0]):
        return _lines(source, numbers[0], across=caller.name == "CHOOSECOLS")
    return _cut(caller, source, *numbers)


def _means_all(number: Value) -> bool:
    return number is MISSING or (type(number) is float and number == 0)


def _errors_as_one(number: Value) -> Batch:
    """INDEX hands on an error, as from a MATCH that found nothing."""
    batch = as_batch(number)
    return np.where(has_type(batch, ExcelError), 1.0, batch) if batch.dtype is OBJECT else batch


def _index(caller: Caller, source: Ref | Array, *numbers: Value) -> Batch:
    insist(len(numbers) == 2 or (len(numbers) == 1 and 1 in source.shape))
    if not any(map(is_batch, numbers)):
        return _cut(caller, source, *numbers)
    if len(numbers) == 2 and any(map(_means_all, numbers)):
        row, column = numbers
        across = _means_all(row)
        number = column if across else row
        insist(is_batch(number) and number.ndim == 1)
        return _lines(source, number, across)
    is_whole_row = len(numbers) == 1 and isinstance(source, np.ndarray) and len(source) > 1
    checked = numbers if is_whole_row else map(_errors_as_one, numbers)
    insist(all(side_by_side([number], FLOAT).min() >= 1 for number in checked))
    found = elementwise(caller, source, *numbers)
    return found[:, None, None] if is_whole_row and found.ndim == 1 else found


def _in_a_line(caller: Caller, source: Value, *options: Value) -> Batch:
    """TOCOL and TOROW can be told to look at the elements."""
    insist(not options or as_batch(source).dtype is not OBJECT)
    return _moving(_cut)(caller, source, *options)


def _wrapped(caller: Caller, source: Value, length: Value, *filler: Value) -> Batch:
    insist(not filler)  # it would be taken for a position
    return _moving(_cut)(caller, source, length)


def _stacked(caller: Caller, *values: Value) -> Batch:
    batches = [as_batch(value) for value in values]
    insist(not any(b.dtype is OBJECT and has_type(b, ExcelError).any() for b in batches))
    positions: list[Array] = []
    for batch in batches:
        positions.append(_positions(batch, first=sum(array.size for array in positions)))
    return taken(side_by_side([*batches], None), as_batch(caller.call(positions)))


FORMS: dict[str, Callable[..., Batch]] = {
    "INDEX": _moving(_index),
    **dict.fromkeys(("TAKE", "DROP", "TRANSPOSE"), _moving(_cut)),
    **dict.fromkeys(("WRAPROWS", "WRAPCOLS"), _wrapped),
    **dict.fromkeys(("CHOOSEROWS", "CHOOSECOLS"), _moving(_chosen)),
    **dict.fromkeys(("TOCOL", "TOROW"), _in_a_line),
    **dict.fromkeys(("HSTACK", "VSTACK"), _stacked),
}
