"""The values of widened code, which does the work of many calls at once.

A batch holds what each call has at one step: its first axis is the calls. With one axis, each has a
single value. With three, each has an array, all of one shape. A batch of length 1 holds for every
call, and so does an ordinary value.

Whatever might not give each call's own answer raises Declined, and the calls are made one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard, TypeVar

import numpy as np

from xllambda.engine.values.arrays import as_array, narrow
from xllambda.engine.values.context import Context
from xllambda.engine.values.limits import OutOfTime
from xllambda.engine.values.references import array_of, value_of
from xllambda.engine.values.types import FLOAT, Areas, Array, Function, Ref, RefArray, Value
from xllambda.errors import XllambdaError
from xllambda.syntax.address import MAX_COLUMN

T = TypeVar("T")
Batch = Array
Shape = tuple[int, int]
MOST_PER_CALL = 2500  # elements; for more, NumPy's overhead no longer matters in a single call
_MOST_IN_ALL = 10_000_000
_CALLS_PER_RUN = 10  # at least, if calls have to be split into groups


class Declined(Exception):
    pass


class Split(Declined):
    """Only calls with equal keys can be made together."""

    def __init__(self, keys: Batch) -> None:
        self.keys = keys


def insist(condition: object) -> None:
    if not condition:
        raise Declined


def is_batch(value: object) -> TypeGuard[Batch]:
    return type(value) is np.ndarray and value.ndim != 2


def as_batch(value: Value) -> Batch:
    if type(value) is np.ndarray:
        return value[None] if value.ndim == 2 else value
    if type(value) is Ref:
        insist(value.shape[0] * value.shape[1] <= MAX_COLUMN)
    data = value_of(value)
    insist(not isinstance(data, Function) and not isinstance(value, Areas | RefArray))
    return data[None] if isinstance(data, np.ndarray) else as_array(data)[0]


def shape_of(batch: Batch) -> Shape:
    return (1, 1) if batch.ndim == 1 else (batch.shape[1], batch.shape[2])


def as_arrays(value: Value) -> Batch:
    """One element may stand for a single value, and only for a number is that the same."""
    batch = as_batch(value)
    insist(batch.ndim == 3 and (shape_of(batch) != (1, 1) or batch.dtype is FLOAT))
    return batch


def flat(batch: Batch) -> Array:
    """Return a matrix with each call's elements in its row."""
    return batch.reshape(len(batch), -1)


def check_growth(calls: int, size: int) -> None:
    """Call before giving each call so many elements that it did not have."""
    insist(size <= MOST_PER_CALL and calls * size <= _MOST_IN_ALL)


def common(value: Value) -> Value:
    """Return the single value that all the calls have."""
    if not is_batch(value):
        return value
    insist(value.ndim == 1 and value.dtype is FLOAT)
    if (value != value[0]).any():
        raise Split(value)
    return value.item(0)


def lifted(function: Callable[[list[Value]], Value], values: Sequence[Value]) -> Batch:
    """Apply what lifts over arrays, by laying out each call's elements in a row of its arguments."""
    batches = [as_batch(value) for value in values]
    insist(batches)
    calls = max(map(len, batches))
    shapes = [shape_of(batch) for batch in batches]
    rows, columns = shape = max([r for r, _ in shapes]), max([c for _, c in shapes])
    if shape != (1, 1):
        insist(all(r in (1, rows) and c in (1, columns) for r, c in shapes))
        if all(batch.size < calls * rows * columns for batch in batches):
            check_growth(calls, rows * columns)
    result = array_of(function([_laid_out(batch, shape) for batch in batches]))
    insist(result.shape == (calls, rows * columns))
    if all(batch.ndim == 1 for batch in batches):
        return result[:, 0]
    return result.reshape(calls, rows, columns)


def _laid_out(batch: Batch, shape: Shape) -> Value:
    if batch.size == 1:
        return batch.item(0)
    if shape_of(batch) not in (shape, (1, 1)):
        batch = np.broadcast_to(batch, (len(batch), *shape))
    return flat(batch)


def results_of(code: Callable[[list[Any]], Value], arguments: list[Any], calls: int) -> Batch:
    """Run widened code that gives each call one element, for all calls or for groups of them."""
    runs_left = calls // _CALLS_PER_RUN
    pending: list[Array | slice] = [slice(None)]
    found: list[tuple[Array | slice, Batch]] = []
    while pending:
        group = pending.pop()
        given = [a[group] if is_batch(a) and len(a) == calls else a for a in arguments]
        try:
            batch = as_batch(code(given))
        except Split as split:
            order = np.argsort(split.keys, kind="stable")
            (starts,) = (split.keys[order][1:] != split.keys[order][:-1]).nonzero()
            runs_left -= len(starts) + 1
            insist(runs_left >= 0)
            pending += np.split(np.arange(calls)[group][order], starts + 1)
            continue
        insist(shape_of(batch) == (1, 1))
        found.append((group, batch))
    if len(found) == 1:
        return batch if len(batch) == calls else np.repeat(batch, calls, axis=0)
    dtypes = {batch.dtype for _, batch in found}
    results = np.empty((calls, 1), dtypes.pop() if len(dtypes) == 1 else object)
    for group, batch in found:
        results[group] = flat(batch)
    is_single = all(batch.ndim == 1 for _, batch in found)
    return narrow(results).reshape(-1 if is_single else (-1, 1, 1))


def attempt(
    context: Context, code: Callable[[list[Any]], Value], arguments: list[Batch]
) -> Batch | None:
    """Return each call's one element, or None if the code declines."""
    return unless_declined(context, lambda: results_of(code, arguments, len(arguments[0])))


def unless_declined(context: Context, work: Callable[[], T]) -> T | None:
    was_volatile, context.volatile = context.volatile, False
    try:
        results = work()
        insist(not context.volatile)  # chance must be drawn anew for each call
    except OutOfTime:
        raise
    except (Declined, FloatingPointError, XllambdaError):
        return None  # The calls themselves will show whether any of them reaches the trouble.
    finally:
        context.volatile = was_volatile
    return results
