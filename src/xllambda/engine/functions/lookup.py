"""MATCH and the lookups."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

import numpy as np

from xllambda.engine.functions.criteria import as_written
from xllambda.engine.functions.picking import ALL, element, gathered_where, one, whole_positions
from xllambda.engine.functions.registry import BEFORE_LIFTING, own, shortcut
from xllambda.engine.functions.searching import ABSENT, Line
from xllambda.engine.functions.shaping import part, sliceable
from xllambda.engine.values.arrays import as_array, has_type, narrow, padded
from xllambda.engine.values.coercion import nearly_whole, text_to_number, to_logical, to_number
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.references import array_of, value_of
from xllambda.engine.values.types import (
    MISSING,
    NA,
    OBJECT,
    REF,
    VALUE,
    Array,
    Fail,
    Function,
    Ref,
    RefArray,
    Scalar,
    Value,
    require,
)
from xllambda.errors import ExcelError
from xllambda.syntax.address import MAX_COLUMN, MAX_ROW

_KEYS_BETWEEN_LOOKS_AT_THE_CLOCK = 64


def _table(value: Value) -> Ref | Array:
    """To MATCH, VLOOKUP and HLOOKUP a single value is no table."""
    if type(value) is Ref or type(value) is np.ndarray:
        return value
    if isinstance(value, str):
        raise Fail(VALUE if text_to_number(value) is None else NA)
    require(not isinstance(value, float | bool), NA)
    return sliceable(value)


def _classic(line: Line, value: Scalar, kind: float) -> int:
    key = 0.0 if value is None else value
    if kind == 0:
        return line.like(key)
    return line.ascending(key) if kind > 0 else line.descending(key)


def _found(position: int) -> int:
    require(position != ABSENT, NA)
    return position


def _match_line(within: Value, asks: int = 1) -> Line:
    source = _table(within)
    require(1 in source.shape, NA)
    return Line(source, asks)


@own("MATCH", "wrong")
def match(value: Scalar, within: Value, kind: float = 1.0) -> float:
    return _found(_classic(_match_line(within), value, kind)) + 1.0


def _table_lookup(
    value: Scalar, source: Ref | Array, number: int, approximate: bool, across: bool
) -> Scalar:
    found = _found(_classic(Line(source, across=across), value, approximate))
    require(number > 0)
    require(number <= source.shape[0 if across else 1], REF)
    return element(source, number - 1, found) if across else element(source, found, number - 1)


@own("VLOOKUP", "wrong")
def vlookup(value: Scalar, table: Value, column: float, approximate: bool = True) -> Scalar:
    return _table_lookup(value, _table(table), nearly_whole(column), approximate, across=False)


@own("HLOOKUP", "wrong")
def hlookup(value: Scalar, table: Value, row: float, approximate: bool = True) -> Scalar:
    return _table_lookup(value, _table(table), nearly_whole(row), approximate, across=True)


@own("LOOKUP", "wrong")
def lookup(value: Scalar, within: Value, results: Value = MISSING) -> Value:
    source = sliceable(within)
    across = source.shape[1] > source.shape[0]
    if results is MISSING:
        return _table_lookup(value, source, min(source.shape), True, across)
    found = _found(_classic(Line(source, across=across), value, 1))
    target = sliceable(results)
    require(1 in target.shape, NA)
    row, column = (0, found) if target.shape[0] == 1 else (found, 0)
    if found < max(target.shape):
        return element(target, row, column)
    if not isinstance(target, Ref):
        return NA
    row, column = target.top + row, target.left + column  # a range is read past its end
    if row > MAX_ROW or column > MAX_COLUMN:
        return None
    return value_of(target.sheet.reference(row, column, row, column))


def _modes(mode: float, search: float) -> tuple[int, int]:
    how, order = nearly_whole(mode), nearly_whole(search)
    require(how in (-1, 0, 1, 2, 3) and order in (-2, -1, 1, 2))
    require(how < 2 or abs(order) == 1)
    return how, order


def _modern(line: Line, value: Scalar, mode: int, search: int) -> int:
    if abs(search) == 2:
        return line.binary(value, mode, descending=search < 0)
    last = search < 0
    if mode == 0:
        return line.exact(value, last)
    if mode == 2:
        return line.like(value, last)
    return line.by_regex(value, last) if mode == 3 else line.nearest(value, mode > 0, last)


def _xmatch_line(within: Value, asks: int = 1) -> Line:
    source = sliceable(within)
    require(1 in source.shape)
    return Line(source, asks)


@own("XMATCH", "wrong")
def xmatch(value: Scalar, within: Value, mode: float = 0.0, search: float = 1.0) -> float:
    how, order = _modes(mode, search)
    return _found(_modern(_xmatch_line(within), value, how, order)) + 1.0


def _xlookup_tables(within: Value, results: Value) -> tuple[Ref | Array, Ref | Array, bool]:
    """Return what is searched, what is picked from, and whether the search goes down."""
    source, target = sliceable(within), sliceable(results)
    down = source.shape == (target.shape[0], 1)
    require(down or source.shape == (1, target.shape[1]))
    return source, target, down


@own("XLOOKUP", "wrong")
def xlookup(
    value: Scalar,
    within: Value,
    results: Value,
    fallback: Value = NA,
    mode: float = 0.0,
    search: float = 1.0,
) -> Value:
    how, order = _modes(mode, search)
    source, target, down = _xlookup_tables(within, results)
    found = _modern(Line(source), value, how, order)
    if found == ABSENT:
        return fallback
    line = part(target, one(found), ALL) if down else part(target, ALL, one(found))
    return element(line, 0, 0) if isinstance(line, np.ndarray) and line.size == 1 else line


def _first_line_only(arguments: list[Value]) -> list[int]:
    """With an array of keys, only the first of several columns or rows is looked in."""
    keys, _, lines, *_ = arguments
    if isinstance(keys, np.ndarray) and isinstance(lines, np.ndarray):
        arguments[2] = lines.item(0)
    return []


def _fallback_for_each_key(arguments: list[Value]) -> list[int]:
    keys, _, _, fallback, *_ = [*arguments, MISSING]
    if not isinstance(keys, np.ndarray) or not isinstance(fallback, Ref | np.ndarray):
        return []
    (height, width), (rows, columns) = fallback.shape, keys.shape
    cut = array_of(fallback[:rows, :columns])
    arguments[3] = padded(cut, 1 if height == 1 else rows, 1 if width == 1 else columns)
    return [3]


BEFORE_LIFTING.update(
    VLOOKUP=_first_line_only, HLOOKUP=_first_line_only, XLOOKUP=_fallback_for_each_key
)

# With an array of keys, the arguments are checked and the table is prepared once for all of them.


def _for_many_keys(function: Callable[..., Value]) -> Callable[..., Value]:
    """Decline all but an array of keys with good options, which are left to one call for each."""

    @wraps(function)
    def attempt(keys: Value, *others: Value) -> Value:
        if not isinstance(keys, np.ndarray):
            return NotImplemented
        try:
            return function(keys, *others)
        except Fail:
            return NotImplemented

    return attempt


def _positions(keys: Array, search: Callable[[list[Scalar]], list[int]]) -> Array:
    items = keys.ravel().tolist()
    kinds = set(map(type, items)) if keys.dtype is OBJECT else set()
    require(not any(issubclass(kind, Function) for kind in kinds))
    if ExcelError not in kinds:
        return np.array(search(items)).reshape(keys.shape)
    positions = np.full(keys.shape, ABSENT)
    good = ~has_type(keys, ExcelError)
    positions[good] = search(keys[good].tolist())
    return positions


def _each(search: Callable[[Scalar], int], keys: list[Scalar]) -> list[int]:
    written, positions = as_written(keys), {}
    for count, (spelling, key) in enumerate(dict(zip(written, keys, strict=True)).items()):
        if not count % _KEYS_BETWEEN_LOOKS_AT_THE_CLOCK:
            check_time()
        positions[spelling] = search(key)
    return [positions[spelling] for spelling in written]


def _classic_positions(line: Line, keys: Array, kind: float) -> Array:
    def search(items: list[Scalar]) -> list[int]:
        if kind == 0 and (found := line.exact_for_all(items, wildcards=True)) is not None:
            return found
        return _each(lambda key: _classic(line, key, kind), items)

    if kind > 0 and (positions := line.ascending_for_all(keys)) is not None:
        return positions
    return _positions(keys, search)


def _modern_positions(line: Line, keys: Array, mode: int, order: int) -> Array:
    def search(items: list[Scalar]) -> list[int]:
        if (mode, order) == (0, 1) and (found := line.exact_for_all(items, False)) is not None:
            return found
        return _each(lambda key: _modern(line, key, mode, order), items)

    return _positions(keys, search)


def _completed(results: Array, found: Array, keys: Array, fallback: Array | None = None) -> Array:
    """Put in the results of the keys that were not found, or are errors."""
    if found.all():
        return results
    results = results.astype(object)
    np.copyto(results, as_array(NA) if fallback is None else fallback, where=~found)
    if keys.dtype is OBJECT:
        np.copyto(results, keys, where=has_type(keys, ExcelError))
    return narrow(results)


@shortcut("MATCH")
@_for_many_keys
def _match_many(keys: Array, within: Value, kind: Value = 1.0) -> Array:
    positions = _classic_positions(_match_line(within, keys.size), keys, to_number(kind))
    return _completed(positions + 1.0, positions != ABSENT, keys)


def _table_lookup_many(
    keys: Array, source: Ref | Array, number: Value, approximate: bool, across: bool
) -> Array:
    lines, is_good = whole_positions(number, source.shape[0 if across else 1])
    require(lines.shape in ((1, 1), keys.shape) and is_good.all())
    positions = _classic_positions(Line(source, keys.size, across), keys, approximate)
    found = positions != ABSENT
    rows, columns = (lines, positions) if across else (positions, lines)
    return _completed(gathered_where(found, source, rows, columns), found, keys)


@shortcut("VLOOKUP")
@_for_many_keys
def _vlookup_many(keys: Array, table: Value, column: Value, approximate: Value = True) -> Array:
    return _table_lookup_many(keys, _table(table), column, to_logical(approximate), across=False)


@shortcut("HLOOKUP")
@_for_many_keys
def _hlookup_many(keys: Array, table: Value, row: Value, approximate: Value = True) -> Array:
    return _table_lookup_many(keys, _table(table), row, to_logical(approximate), across=True)


def _picked(target: Ref | Array, positions: Array, down: bool) -> Array:
    first = np.zeros((1, 1), int)
    rows, columns = (positions, first) if down else (first, positions)
    return gathered_where(positions != ABSENT, target, rows, columns)


@shortcut("LOOKUP")
@_for_many_keys
def _lookup_many(keys: Array, within: Value, results: Value = MISSING) -> Array:
    source = sliceable(within)
    across = source.shape[1] > source.shape[0]
    if results is MISSING:
        return _table_lookup_many(keys, source, float(min(source.shape)), True, across)
    target = sliceable(results)
    require(1 in target.shape and max(target.shape) >= max(source.shape))
    positions = _classic_positions(Line(source, keys.size, across), keys, 1)
    return _completed(_picked(target, positions, target.shape[1] == 1), positions != ABSENT, keys)


def _given_modes(mode: Value, search: Value) -> tuple[int, int]:
    return _modes(
        0.0 if mode is MISSING else to_number(mode), 1.0 if search is MISSING else to_number(search)
    )


@shortcut("XMATCH")
@_for_many_keys
def _xmatch_many(
    keys: Array, within: Value, mode: Value = MISSING, search: Value = MISSING
) -> Array:
    how, order = _given_modes(mode, search)
    positions = _modern_positions(_xmatch_line(within, keys.size), keys, how, order)
    return _completed(positions + 1.0, positions != ABSENT, keys)


@shortcut("XLOOKUP")
@_for_many_keys
def _xlookup_many(
    keys: Array,
    within: Value,
    results: Value,
    fallback: Value = MISSING,
    mode: Value = MISSING,
    search: Value = MISSING,
) -> Array:
    """Each key gives the first cell of its line, and takes its own element of the fallback."""
    require(not isinstance(fallback, RefArray))
    how, order = _given_modes(mode, search)
    source, target, down = _xlookup_tables(within, results)
    positions = _modern_positions(Line(source, keys.size), keys, how, order)
    found = positions != ABSENT
    otherwise = None
    if fallback is not MISSING and not found.all():
        otherwise = array_of(fallback)
    return _completed(_picked(target, positions, down), found, keys, otherwise)
