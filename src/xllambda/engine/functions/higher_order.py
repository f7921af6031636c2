"""Functions that call a LAMBDA.

Each tries the quickest way first: all calls at once on whole arrays, then a loop with the LAMBDA's
body inside it, then all calls a step at a time, then a loop of calls.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xllambda.engine.functions.calling import spread
from xllambda.engine.functions.preparing import function_in
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.shaping import hstack, vstack
from xllambda.engine.values.arrays import from_list, items_in, padded
from xllambda.engine.values.context import current
from xllambda.engine.values.limits import OutOfTime, check_size, check_time
from xllambda.engine.values.references import array_of, value_of
from xllambda.engine.values.types import (
    CALC,
    CELL_TYPES,
    FLOAT,
    MISSING,
    Array,
    Fail,
    Function,
    LoopKind,
    Ref,
    RefArray,
    Scalar,
    Value,
    require,
)
from xllambda.errors import ExcelError, XllambdaError
from xllambda.syntax.catalogue import PICKED, RESULT, SCALAR_KINDS

Source = Ref | RefArray | Array
_STACKS = {"VSTACK": vstack, "HSTACK": hstack}
_FIRST_ROUNDS = 12
_CHUNK = 512  # calls between two looks at the clock
_FEWEST_READ_WHOLE = 4  # cells
# Where a number or an array does as well as its cells. Aggregates skip text only in a cell.
_READ_WHOLE = SCALAR_KINDS | frozenset("xsamM")


def one_element(result: Value) -> Scalar:
    """An array cannot hold arrays, so one such result spoils the whole."""
    data = value_of(result)
    if isinstance(data, np.ndarray):
        require(data.size == 1, CALC)
        return data.item(0)
    return data


def _gathered(results: list[Value], shape: tuple[int, int]) -> Array:
    kinds = set(map(type, results))
    if kinds == {float}:
        return np.fromiter(results, float, len(results)).reshape(shape)
    if not kinds <= CELL_TYPES:
        results = [one_element(result) for result in results]
    return from_list(results, shape)


def _taking(function: Function, count: int) -> Function:
    require(function.accepts(count))
    return function.with_count(count)


def _source(value: Value) -> Source:
    if type(value) is ExcelError:
        raise Fail(value)
    source = value if type(value) is Ref or type(value) is RefArray else array_of(value)
    check_size(*source.shape)
    return source


def _values(source: Source) -> Array | None:
    """Return None if a cell has no value, as the LAMBDA may never read it."""
    if isinstance(source, RefArray):
        return None
    if not isinstance(source, Ref):
        return source
    if not current().fast or source.shape[0] * source.shape[1] < _FEWEST_READ_WHOLE:
        return None
    try:
        return array_of(source)
    except OutOfTime:
        raise
    except XllambdaError:
        return None


def _items(
    source: Source, values: Array | None, function: Function, position: int, also: str = ""
) -> Array:
    """Return a parameter's arguments, along one axis. Cells go as references."""
    if values is not None:
        uses = (_READ_WHOLE if values.dtype is FLOAT else SCALAR_KINDS).union(also)
        if source is values or function.takes_values(position, uses):
            return values.ravel()
    if isinstance(source, RefArray):
        return source.refs.ravel()
    assert isinstance(source, Ref)
    rows, columns = range(source.top, source.bottom + 1), range(source.left, source.right + 1)
    return _entries([Ref(source.sheet, row, at, row, at) for row in rows for at in columns])


def _entries(references: list[Ref] | list[Ref | RefArray]) -> Array:
    return np.fromiter(references, object, len(references))


def _called(
    function: Function,
    kind: LoopKind,
    columns: list[list[Value]],
    total: Value,
    results: list[Value],
) -> Value:
    count = len(columns) + (kind != "map")
    code, depth = function.entry(count), current().depth + count + 1
    for items in zip(*columns, strict=True):
        if kind == "map":
            total = code(depth, items[0]) if count == 1 else spread(code, [depth, *items])
        elif count == 2:
            total = code(depth, total, items[0])
        else:
            total = spread(code, [depth, total, *items])
        if kind != "reduce":
            results.append(total)
    return total


def _run(
    function: Function, count: int, kind: LoopKind, columns: Sequence[Array], total: Value = None
) -> tuple[Value, list[Value]]:
    """Call a function on each row of the columns. Return the last result, and all that are kept.

    `count` is how many arguments the formula's own LAMBDA takes, which is what Excel's stack holds.
    """
    given, context = len(columns) + (kind != "map"), current()
    if drawn := function.drawn_ahead(given, len(columns[0])):
        function, columns = drawn[0], [*columns, *drawn[1]]
    outer = context.depth
    context.depth += count - len(columns) - (kind != "map")
    try:
        return _rounds(function, kind, columns, total)
    finally:
        context.depth = outer


def _rounds(
    function: Function, kind: LoopKind, columns: Sequence[Array], total: Value
) -> tuple[Value, list[Value]]:
    loop, calls = function.loop(kind, columns), len(columns[0])
    results: list[Value] = []
    # The first rounds show what kind of total a fold has.
    start, count = 0, 0 if kind == "map" else min(calls // 8 + 1, _FIRST_ROUNDS)
    while start < calls:
        stop = start + (count if loop else _CHUNK)
        parts = [column[start:stop] for column in columns]
        if kind == "map" and not loop and (together := function.in_step(parts)):
            results += together
        else:
            total = _called(function, kind, list(map(items_in, parts)), total, results)
        start = stop
        if loop and start < calls:
            if reached := loop(start, total, results.append):
                (start, total), count = reached, 1
            else:
                loop = None
        check_time()
    return total, results


def _lines(array: Array, across: bool) -> Array:
    return array.T[:, :, None] if across else array[:, None, :]


def _by_row(value: Value, function: Function, across: bool) -> Array:
    source, function = _source(value), _taking(function, 1)
    values = _values(source)
    if values is not None:
        results = function.at_once([_lines(values, across)])
        if results is not None:
            return results
        is_one_cell_each = source.shape[0 if across else 1] == 1
        uses = _READ_WHOLE if across else _READ_WHOLE | {PICKED}  # of a column, it gives a row
        if not is_one_cell_each and function.takes_values(0, uses):
            source = values
    if isinstance(source, np.ndarray):
        lines = _lines(source, across)
    else:
        places = [slice(at, at + 1) for at in range(source.shape[1 if across else 0])]
        lines = _entries([source[:, at] if across else source[at, :] for at in places])
    return _gathered(_run(function, 1, "map", [lines])[1], (-1, 1))


@own("BYROW", "language")
def byrow(value: Value, function: Function) -> Array:
    return _by_row(value, function, across=False)


@own("BYCOL", "language")
def bycol(value: Value, function: Function) -> Array:
    return _by_row(value, function, across=True).T


def _mapped(sources: list[Source], function: Function) -> Array:
    """All the sources have one shape."""
    shape, arrays = sources[0].shape, [_values(source) for source in sources]
    columns = [array.ravel() for array in arrays if array is not None]
    results = function.at_once(columns) if len(columns) == len(sources) else None
    if results is not None:
        return results.reshape(shape)
    each = [
        _items(source, array, function, position, also=RESULT)
        for position, (source, array) in enumerate(zip(sources, arrays, strict=True))
    ]
    return _gathered(_run(function, len(each), "map", each)[1], shape)


@own("MAP", "language")
def map_(*arguments: Value) -> Value:
    *values, last = arguments
    require(all(isinstance(value, Ref | RefArray | np.ndarray) for value in values[1:]))
    sources = [_source(value) for value in values]
    function = _taking(function_in(last), len(values))
    heights, widths = zip(*[source.shape for source in sources], strict=True)
    check_size(max(heights), max(widths))
    # Where one of the arrays has no element, the LAMBDA is not called.
    results = _mapped([source[: min(heights), : min(widths)] for source in sources], function)
    if max(heights) == max(widths) == 1 and np.ndarray not in map(type, values):
        return results.item(0)
    return padded(results, max(heights), max(widths))


@own("MAKEARRAY", "language")
def makearray(rows: float, columns: float, function: Function) -> Array:
    require(rows >= 1 and columns >= 1 and rows.is_integer() and columns.is_integer())
    function, shape = _taking(function, 2), (int(rows), int(columns))
    check_size(*shape)
    return _mapped(list(np.indices(shape, float) + 1), function)


def _folded(kind: LoopKind, start: Value, value: Value, function: Function) -> Value:
    require(value is not MISSING)
    source, function = _source(value), _taking(function, 2)
    values = _values(source)
    if values is not None and type(start) is float:
        totals = function.running_total(start, values)
        if totals is not None and kind == "scan":
            return totals.reshape(source.shape)
        if totals is not None:
            return totals.item(-1) if totals.ndim == 1 else totals[-1]
    # SCAN reads each result. If it also reads each total, no reference is ever seen.
    reads_all = kind == "scan" and function.takes_values(0, SCALAR_KINDS.union(RESULT))
    items = _items(source, values, function, 1, also=RESULT if reads_all else "")
    first: list[Value] = []
    if start is MISSING:
        start = source[:1, :1] if isinstance(source, Ref) else items.item(0)
        first, items = [start], items[1:]
    for name, stack in _STACKS.items() if kind == "reduce" else ():
        if term := function.term_of(name, len(items)):  # each round would copy all before it
            return stack(start, *_run(term, 2, "map", [items])[1])
    columns = [items]
    if values is not None and not first and (hoisted := function.hoisted(values)):
        function, ahead = hoisted
        columns += ahead
    total, results = _run(function, 2, kind, columns, start)
    return _gathered(first + results, source.shape) if kind == "scan" else total


@own("REDUCE", "language")
def reduce(start: Value, value: Value, function: Function) -> Value:
    return _folded("reduce", start, value, function)


@own("SCAN", "language")
def scan(start: Value, value: Value, function: Function) -> Value:
    return _folded("scan", start, value, function)


@own("ISOMITTED", "language")
def isomitted(value: Value) -> bool:
    return value is MISSING
