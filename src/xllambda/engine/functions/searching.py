"""Finding a value in a row or a column, in each of the ways that the lookups have."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from xllambda.engine.functions.indexes import (
    WORTH_INDEXING,
    KeysOf,
    Vector,
    first_positions,
    read,
    vector_at,
    vector_of,
    vector_of_array,
)
from xllambda.engine.functions.regular_expressions import compiled, time_left
from xllambda.engine.functions.wildcards import has_wildcards, positions_like, wildcard_pattern
from xllambda.engine.values.coercion import to_text
from xllambda.engine.values.collation import collation_key, fold_case
from xllambda.engine.values.context import current
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.ordering import SortKey, identities, identity, sort_key
from xllambda.engine.values.types import BOOL, FLOAT, OBJECT, Array, Ref, Scalar
from xllambda.errors import ExcelError

_LONG_LINE, _SCANS_PER_ASK = 200, 20
ABSENT = -1


def _spellings(values: list[Scalar]) -> list[Hashable]:
    """Return the keys by which MATCH and VLOOKUP tell values apart."""
    return identities(values, fold_case)


def _key_in_its_type(value: Scalar) -> Any:
    return collation_key(value) if type(value) is str else value


class _Firsts:
    """The position at which each key first stands in a growing list of keys."""

    def __init__(self) -> None:
        self.positions: dict[Hashable, int] = {}
        self.size = 0

    def extend(self, keys: list[Hashable]) -> None:
        if self.positions:
            for position, key in enumerate(keys, self.size):
                self.positions.setdefault(key, position)
        else:
            self.positions = first_positions(keys)
        self.size += len(keys)


class _OfOneType:
    """The elements of one type in a growing vector. The classic searches pass over all others."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.size = 0
        self.positions: list[int] = []
        self.keys: list[Any] = []
        self.lowest: list[Any] = []  # the least key so far, at each of them
        self.is_ascending = True  # and equal ones are next to each other

    def extend(self, items: list[Scalar]) -> None:
        positions, keys, lowest = self.positions, self.keys, self.lowest
        for position, item in enumerate(items, self.size):
            if type(item) is self.kind:
                key = _key_in_its_type(item)
                if keys and key <= keys[-1] and (key < keys[-1] or positions[-1] < position - 1):
                    self.is_ascending = False
                lowest.append(lowest[-1] if lowest and lowest[-1] < key else key)
                positions.append(position)
                keys.append(key)
        self.size += len(items)


class Line:
    """A row or a column to search. Each search gives a position from 0, or ABSENT."""

    __slots__ = ("_source", "length", "size", "vector")

    def __init__(self, table: Ref | Array, asks: int = 1, across: bool | None = None) -> None:
        """Of a table, take the first row if `across` and the first column if not."""
        height, width = table.shape
        if across is not None:
            height, width = (1, width) if across else (height, 1)
        self.length = self.size = height * width  # past the size, all is blank
        self.vector: Vector | None = None
        self._source: Ref | Array
        if isinstance(table, Ref):
            top, left = table.top, table.left
            self._source = used = Ref(
                table.sheet, top, left, top + height - 1, left + width - 1
            ).used()
            self.size = (used.bottom - top + 1) * (used.right - left + 1)
            if self._may_index(asks) and vector_at(used).is_worth_indexing(asks):
                self.vector = vector_of(used)
        else:
            self._source = line = table[:height, :width]
            if self._may_index(asks):
                vector = vector_of_array(table)
                if line.size < table.size:  # a slice is a new object each time
                    vector = vector.note(across, Vector)
                    vector.load(line)
                is_cheap = line.dtype is FLOAT and line.size > _LONG_LINE  # NumPy scans it
                weight = asks / _SCANS_PER_ASK if is_cheap else asks
                self.vector = vector if vector.is_worth_indexing(weight) else None

    def _may_index(self, asks: int) -> bool:
        return self.size * asks >= WORTH_INDEXING and current().fast

    @property
    def array(self) -> Array:
        if isinstance(self._source, Ref):
            self._source = read(self._source)
        return self._source

    def _items(self) -> list[Scalar]:
        items: list[Scalar] = self.array.ravel().tolist()
        return items

    def _firsts(self, vector: Vector, keys_of: KeysOf) -> dict[Hashable, int]:
        firsts = vector.note((_Firsts, keys_of), _Firsts)
        if firsts.size < vector.size:
            firsts.extend(keys_of(vector.items[firsts.size :]))
        return firsts.positions

    def _among(self, groups: list[list[int]], last: bool) -> int:
        """Return the first or the last position in some groups, which may reach past this line."""
        inside = [group for group in groups if group and group[0] < self.size]
        if last:
            return max(
                [group[bisect_left(group, self.size) - 1] for group in inside], default=ABSENT
            )
        return min([group[0] for group in inside], default=ABSENT)

    def _equal(self, value: Scalar, keys_of: KeysOf, last: bool) -> int:
        if self.vector and last:
            return self._among([self.vector.groups(keys_of).get(keys_of([value])[0], [])], last)
        if self.vector:
            first = self._firsts(self.vector, keys_of).get(keys_of([value])[0], ABSENT)
            return first if first < self.size else ABSENT
        dtype = self.array.dtype
        if dtype is not OBJECT and type(value) is not (bool if dtype is BOOL else float):
            return ABSENT
        if dtype is OBJECT:
            *keys, key = keys_of([*self._items(), value])
        elif self.size < WORTH_INDEXING:
            keys, key = self.array.ravel().tolist(), value
        else:
            (places,) = (self.array.ravel() == value).nonzero()
            return int(places[-1 if last else 0]) if len(places) else ABSENT
        if key not in keys:
            return ABSENT
        return self.size - 1 - keys[::-1].index(key) if last else keys.index(key)

    def _first_that(self, test: Callable[[Scalar], object], last: bool) -> int:
        check_time()
        items = self.vector.items if self.vector else self._items()
        for position in reversed(range(self.size)) if last else range(self.size):
            if test(items[position]):
                return position
        return ABSENT

    def _with_blank_tail(self, found: int, last: bool) -> int:
        """Correct a search that a blank satisfies for the cells past the last used one."""
        if self.size == self.length or (found != ABSENT and not last):
            return found
        return self.length - 1 if last else self.size

    def exact(self, value: Scalar, last: bool = False) -> int:
        found = self._equal(value, identities, last)
        return self._with_blank_tail(found, last) if value is None else found

    def like(self, value: Scalar, last: bool = False) -> int:
        if value is None:
            return self.exact(value, last)
        if type(value) is str and has_wildcards(value):
            if self.vector:
                return self._among(positions_like(self.vector, value), last)
            matches = wildcard_pattern(value).fullmatch
            return self._first_that(lambda item: type(item) is str and matches(item), last)
        return self._equal(value, _spellings, last)

    def exact_for_all(self, values: list[Scalar], wildcards: bool) -> list[int] | None:
        """Do `like` or `exact` for many values at once, if the index alone can answer."""
        if self.vector is None or None in values:
            return None
        if wildcards and has_wildcards("".join([v for v in values if type(v) is str])):
            return None
        keys_of = _spellings if wildcards else identities
        firsts = self._firsts(self.vector, keys_of)
        found = list(map(firsts.get, keys_of(values), repeat(ABSENT)))
        if self.vector.size > self.size:
            return [position if position < self.size else ABSENT for position in found]
        return found

    def by_regex(self, value: Scalar, last: bool) -> int:
        pattern = compiled(to_text(value))

        def matches(item: Scalar) -> object:
            is_text = item is None or isinstance(item, float | str | bool)
            return is_text and pattern.search(to_text(item), timeout=time_left())

        found = self._first_that(matches, last)
        return self._with_blank_tail(found, last) if matches(None) else found

    def _of_type(self, vector: Vector, kind: type) -> tuple[_OfOneType, int]:
        """Also return how many of them are in this line."""
        typed = vector.notes.get(kind) or vector.note(kind, partial(_OfOneType, kind))
        if typed.size < vector.size:
            typed.extend(vector.items[typed.size :])
        if vector.size == self.size:
            return typed, len(typed.keys)
        return typed, bisect_left(typed.positions, self.size)

    def ascending(self, value: Scalar) -> int:
        """Excel's classic binary search: the last element not past the value, of the same type."""
        kind, key = type(value), _key_in_its_type(value)
        if self.vector:
            typed, count = self._of_type(self.vector, kind)
            if typed.is_ascending:
                at = bisect_right(typed.keys, key, 0, count)
                return typed.positions[at - 1] if at else ABSENT
        item = self.array.item
        low, high, found = 0, self.length - 1, ABSENT
        while low <= high:
            middle = probe = (low + high) // 2
            end = min(high + 1, self.size)
            while probe < end and type(item(probe)) is not kind:
                probe += 1
            if probe >= end:
                high = middle - 1
            elif (other := _key_in_its_type(item(probe))) > key:
                high = probe - 1
            elif other < key:
                found, low = probe, probe + 1
            else:
                return self._end_of_run(probe)
        return found

    def ascending_for_all(self, values: Array) -> Array | None:
        """Do `ascending` for an array of numbers at once, if the line is in order."""
        if self.vector is None or values.dtype is not FLOAT:
            return None
        typed, count = self._of_type(self.vector, float)
        if not typed.is_ascending or count > values.size * _SCANS_PER_ASK:
            return None
        positions = np.array([ABSENT, *typed.positions[:count]])
        return positions.take(np.searchsorted(typed.keys[:count], values, "right"))

    def _end_of_run(self, position: int) -> int:
        key, item = identity(self.array.item(position)), self.array.item
        while position + 1 < self.size and identity(item(position + 1)) == key:
            position += 1
        return position

    def descending(self, value: Scalar) -> int:
        """Go down from the top to the value, or to the last element before a smaller one."""
        kind, key = type(value), _key_in_its_type(value)
        if self.vector:
            typed, count = self._of_type(self.vector, kind)
            at = bisect_left(typed.lowest, True, 0, count, key=lambda lowest: lowest <= key)
            if at < count and typed.keys[at] == key:
                return typed.positions[at]
            return typed.positions[at - 1] if at else ABSENT
        found = ABSENT
        for position, item in enumerate(self._items()):
            if type(item) is kind:
                other = _key_in_its_type(item)
                if other <= key:
                    return position if other == key else found
                found = position
        return found

    def nearest(self, value: Scalar, larger: bool, last: bool) -> int:
        """Find the value or else its neighbour in size, in any order. A blank is the largest."""
        if self.vector:
            keys, values = self._in_order(self.vector)
        else:
            keys, values = _distinct_in_order(self._items())
        key = sort_key(value)
        at = bisect_left(keys, key) if larger else bisect_right(keys, key) - 1
        while 0 <= at < len(keys):
            if (found := self.exact(values[at], last)) != ABSENT:
                return found
            at += 1 if larger else -1  # it stands past the end of this line
        return ABSENT

    def _in_order(self, vector: Vector) -> tuple[list[SortKey], list[Scalar]]:
        size, keys, values = vector.notes.get(_distinct_in_order, (0, [], []))
        if vector.size - size > WORTH_INDEXING or not size:
            keys, values = _distinct_in_order(vector.items)
        else:
            for key, value in zip(*_distinct_in_order(vector.items[size:]), strict=True):
                at = bisect_left(keys, key)
                if keys[at] != key:
                    keys.insert(at, key)
                    values.insert(at, value)
        if size < vector.size:
            vector.notes[_distinct_in_order] = vector.size, keys, values
        return keys, values

    def binary(self, value: Scalar, mode: int, descending: bool) -> int:
        """XLOOKUP's binary search, which compares whatever it lands on."""
        key, item = sort_key(value), self.array.item
        low, high = 0, self.length - 1
        found = {-1: ABSENT, 0: ABSENT, 1: ABSENT}  # the last seen that is smaller, equal, larger
        while low <= high:
            middle = (low + high) // 2
            other = sort_key(item(middle) if middle < self.size else None)
            found[(other > key) - (other < key)] = middle
            if (other < key) != descending:
                low = middle + 1
            else:
                high = middle - 1
        return found[mode] if found[0] == ABSENT else found[0]


def _distinct_in_order(items: list[Scalar]) -> tuple[list[SortKey], list[Scalar]]:
    """Errors are left out, and a blank is put in."""
    distinct = {sort_key(item): item for item in [*items, None] if type(item) is not ExcelError}
    keys = sorted(distinct)
    return keys, [distinct[key] for key in keys]
