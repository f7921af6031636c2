"""Operators and functions on batches. Each has the function itself do what it can."""

from __future__ import annotations

from collections.abc import Callable
from itertools import repeat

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
    lifted,
    shape_of,
)
from xllambda.engine.functions.calling import Caller
from xllambda.engine.functions.choosing import choose_by
from xllambda.engine.functions.registry import REDUCTIONS
from xllambda.engine.values.arrays import as_array, from_list, has_type, narrow
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.references import value_of
from xllambda.engine.values.types import BOOL, FLOAT, MISSING, OBJECT, Array, Data, Ref, Value
from xllambda.errors import ExcelError
from xllambda.syntax.catalogue import SCALAR_KINDS

_TESTS = {"AND": np.all, "OR": np.any}


def operator(apply: Callable[[Value, Value], Value], left: Value, right: Value) -> Batch:
    return lifted(lambda sides: apply(sides[0], sides[1]), (left, right))


def one_value(value: Value) -> Data:
    data = value_of(value)
    insist(not isinstance(data, np.ndarray))
    return data


def attempted(value: Value) -> Batch:
    """IFERROR and IFNA make 0 of a blank in an array."""
    batch = as_batch(value)
    insist(batch.ndim == 1 or not _has_blank(batch))
    return batch


def _has_blank(batch: Batch) -> bool:
    return batch.dtype is OBJECT and bool(has_type(batch, type(None)).any())


def is_taken(test: Value, truth: bool) -> bool:
    """Whether the calls need one branch of an IF. They are split if only some do."""
    tests = as_batch(test)
    if tests.ndim > 1 or tests.dtype is OBJECT:
        return True
    return bool(common((tests != 0).astype(float))) is truth


def if_(test: Value, then: Value, otherwise: Value) -> Value:
    tests, thens, others = batches = [as_batch(value) for value in (test, then, otherwise)]
    if shape_of(tests) == (1, 1) and shape_of(thens) != shape_of(others):
        insist(tests.ndim == 1 and tests.dtype is BOOL)
        return then if common(tests.astype(float)) else otherwise
    insist(tests.dtype is not OBJECT or shape_of(tests) != (1, 1) or shape_of(thens) == (1, 1))
    return lifted(lambda sides: choose_by(as_array(value_of(sides[0])), *sides[1:]), batches)


def choice(caller: Caller, *arguments: Value) -> Batch:
    """Over an array, IFS, SWITCH and CHOOSE make 0 of a blank that one call would hand on."""
    batches = [as_batch(argument) for argument in arguments]
    insist(not any(map(_has_blank, batches)))
    return of_single_values(caller, *batches)


def of_single_values(caller: Caller, *arguments: Value) -> Batch:
    batches = [as_batch(argument) for argument in arguments]
    insist(all(shape_of(batch) == (1, 1) for batch in batches))
    return lifted(caller.call, batches)


def elementwise(caller: Caller, *arguments: Value) -> Batch:
    """Only the arguments that take one value may be batches. An omitted one stays so."""
    for at in caller.refuses_ranges:  # an array may have been one
        insist(shape_of(as_batch(arguments[at])) == (1, 1))
    positions = [
        at
        for at, kind in enumerate(caller.kinds)
        if kind in SCALAR_KINDS and arguments[at] is not MISSING
    ]

    def call(values: list[Value]) -> Value:
        given = list(arguments)
        for at, value in zip(positions, values, strict=True):
            given[at] = value
        return caller.for_many_calls.call(given)

    return lifted(call, [arguments[at] for at in positions])


def table_lookup(caller: Caller, key: Value, table: Value, line: Value, *mode: Value) -> Batch:
    """In VLOOKUP and HLOOKUP, several keys of one call share its first line."""
    insist(as_batch(line).size == 1 or as_batch(key).ndim == 1)
    return elementwise(caller, key, table, line, *mode)


def _are_alike(keys: Value, results: Value) -> bool:
    if isinstance(keys, Ref | np.ndarray) and isinstance(results, Ref | np.ndarray):
        return keys.shape == results.shape
    return False


def xlookup(caller: Caller, key: Value, keys: Value, results: Value, *options: Value) -> Batch:
    """It is elementwise as long as each result is one cell."""
    insist(_are_alike(keys, results))
    if options:
        one_value(options[0])
    return elementwise(caller, key, keys, results, *options)


def xlookup_or_else(
    caller: Caller, key: Value, keys: Value, results: Value, fallback: Value, *modes: Value
) -> Batch:
    """Each call has its own value for what is not found, such as that of another lookup."""
    insist(_are_alike(keys, results) and as_batch(key).ndim == as_batch(fallback).ndim == 1)
    return lifted(lambda own: caller.call([own[0], keys, results, own[1], *modes]), [key, fallback])


def side_by_side(values: list[Value], dtype: np.dtype[np.generic] | None) -> Array:
    """Return a matrix with all of each call's elements in its row. They must be of the dtype."""
    matrices = [narrow(flat(as_batch(value))) for value in values]
    insist(dtype is None or all(matrix.dtype is dtype for matrix in matrices))
    if len(matrices) == 1:
        return matrices[0]
    calls = max(map(len, matrices))
    check_growth(calls, sum(matrix.shape[1] for matrix in matrices if len(matrix) < calls))
    is_mixed = len({matrix.dtype for matrix in matrices}) > 1
    tall = [np.broadcast_to(matrix, (calls, matrix.shape[1])) for matrix in matrices]
    return np.hstack(tall, dtype=OBJECT if is_mixed else None)


def reduction(caller: Caller, *arguments: Value) -> Batch:
    if caller.name in _TESTS:
        return _TESTS[caller.name](side_by_side(list(arguments), BOOL), axis=1)
    reduce, batches = REDUCTIONS[caller.name], [as_batch(argument) for argument in arguments]
    if caller.kinds[0] == "a":  # its arguments are paired, as in SUMPRODUCT
        insist(len(set(map(shape_of, batches))) == 1)
        return reduce(*[side_by_side([batch], FLOAT) for batch in batches])[:, 0]
    # A single value that is no number may be coerced, where an array's is skipped.
    insist(all(shape_of(b) != (1, 1) or narrow(flat(b)).dtype is FLOAT for b in batches))
    matrix = side_by_side([*batches], None)
    return (reduce(matrix) if matrix.dtype is FLOAT else _of_numbers_only(reduce, matrix))[:, 0]


def _of_numbers_only(reduce: Callable[[Array], Array], matrix: Array) -> Array:
    """The rows that have equally many numbers are reduced together."""
    is_number = has_type(matrix, float)
    insist(not has_type(matrix[~is_number], ExcelError).any())
    counts = is_number.sum(axis=1)
    results = np.empty((len(matrix), 1), object)
    for count in np.unique(counts).tolist():
        (rows,) = (counts == count).nonzero()
        results[rows] = reduce(
            matrix[rows][is_number[rows]].astype(float).reshape(len(rows), count)
        )
    return narrow(results)


def sorted_pick(caller: Caller, numbers: Value, rank: Value) -> Batch:
    """LARGE and SMALL. Of the positions from 0, the function picks the one to take."""
    in_order = np.sort(side_by_side([numbers], FLOAT), axis=1)
    positions = elementwise(caller, np.arange(float(in_order.shape[1]))[None], rank)
    return taken(in_order, positions)


def taken(elements: Array, positions: Batch) -> Batch:
    """Take from each call's row of elements by its positions, which are numbers unless it failed."""
    insist(positions.dtype is FLOAT)
    places = flat(positions).astype(int)
    is_shared = len(places) == 1
    found = elements.take(places[0], 1) if is_shared else np.take_along_axis(elements, places, 1)
    return narrow(found).reshape(len(found), *positions.shape[1:])


def matrix_product(caller: Caller, left: Value, right: Value) -> Batch:
    first, second = as_arrays(left), as_arrays(right)
    insist(first.dtype is second.dtype is FLOAT and first.shape[2] == second.shape[1])
    check_growth(max(len(first), len(second)), first.shape[1] * second.shape[2])
    product: Batch = first @ second
    insist(np.isfinite(product).all())  # BLAS threads do not report an overflow
    return product


def size(caller: Caller, value: Value) -> float:
    """ROWS and COLUMNS."""
    rows, columns = shape_of(as_arrays(value))
    return float(rows if caller.name == "ROWS" else columns)


def joined(caller: Caller, *arguments: Value) -> Batch:
    """CONCAT and TEXTJOIN, call by call, for the sake of the steps before them."""
    batches = [argument for argument in arguments if is_batch(argument)]
    insist(any(batch.ndim == 3 for batch in batches))
    calls, results = max(map(len, batches)), []
    columns = [_each(argument, calls) for argument in arguments]
    for given in zip(*columns, strict=True):
        check_time()
        results.append(caller.call(list(given)))
    insist(np.ndarray not in map(type, results))
    return from_list(results, (calls,))


def _each(value: Value, calls: int) -> list[Value]:
    if not is_batch(value):
        return list(repeat(value, calls))
    return (value.tolist() if value.ndim == 1 else list(value)) * (calls // len(value))


def once(caller: Caller, *arguments: Value) -> Batch:
    """Any other function, for calls that give it the same numbers, as `SEQUENCE(LEN(text))` may."""
    result = caller.call([common(argument) for argument in arguments])
    if isinstance(result, Ref | np.ndarray):
        check_growth(1, result.shape[0] * result.shape[1])
    return as_batch(result)


FORMS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(_TESTS, reduction),
    **dict.fromkeys(("IFS", "SWITCH", "CHOOSE"), choice),
    **dict.fromkeys(("N", "T"), of_single_values),
    **dict.fromkeys(("LARGE", "SMALL"), sorted_pick),
    **dict.fromkeys(("ROWS", "COLUMNS"), size),
    **dict.fromkeys(("CONCAT", "TEXTJOIN"), joined),
    "MMULT": matrix_product,
}
# For these, only the arguments that take one value may differ between calls.
LOOKUPS: dict[str, Callable[..., Value]] = {
    "VLOOKUP": table_lookup,
    "HLOOKUP": table_lookup,
    "XLOOKUP": xlookup,
}
