"""Lookups. Those with no rule keep their results, as a fold tends to ask for the same few keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xllambda.engine.compiler.typed import arrays, holding, singles
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.aggregate_rules import numbers_of
from xllambda.engine.compiler.typed.assuming import item_of, lies
from xllambda.engine.compiler.typed.kinds import (
    Condition,
    Grid,
    Number,
    Single,
    Typed,
    Unfit,
    Unknown,
)
from xllambda.engine.compiler.typed.rules import on_anything
from xllambda.engine.compiler.typed.shape_rules import ONE, constant_option
from xllambda.engine.compiler.typed.writing import Writer
from xllambda.engine.functions.calling import Caller
from xllambda.engine.values.types import Value
from xllambda.syntax.address import MAX_ROW
from xllambda.syntax.catalogue import SCALAR_KINDS

LOOKUPS = ("HLOOKUP", "LOOKUP", "MATCH", "VLOOKUP", "XLOOKUP", "XMATCH")
_MOST_KEPT = 2000


def _exact_position(w: Writer, key: Typed, array: Typed) -> Number:
    """Of a number among numbers, or of a logical among logicals."""
    if isinstance(array, k.Small) and isinstance(item_of(array), k.Logical):
        wanted = singles.sure(w, singles.only_logical(w, key)).code
        line = arrays.as_line(w, arrays.as_vector(w, array, lies(array, as_column=True)))
    else:
        wanted, (line, _) = singles.sure(w, singles.only_number(w, key)).code, numbers_of(w, array)
    return _found(w, f"{line.code}.index({wanted}) + 1 if {wanted} in {line.code} else 0")


def _band(w: Writer, key: Typed, limits: Sequence[Single]) -> Number:
    """Return the position of the last limit that is not past a number. They must rise."""
    numbers = [each for each in map(singles.constant_in, limits) if type(each) is float]
    if len(numbers) < len(limits) or numbers != sorted(set(numbers)):
        raise Unfit
    wanted = singles.sure(w, singles.only_number(w, key)).code
    return _found(w, f"bisect_right({w.object(numbers)}, {wanted})")


def _found(w: Writer, position: str) -> Number:
    found = w.let(position)
    return Number(found, 0.0, MAX_ROW, 1.0, True, (Condition(found, w.site, "NA"),))


def _in_band(w: Writer, key: Typed, limits: Sequence[Single], results: Sequence[Single]) -> Single:
    band = _band(w, key, limits)
    line = arrays.stored(w, Grid(tuple(results), 1), is_column=True)
    return singles.provided(arrays.picked(w, line, f"{band.code} - 1"), band.valid)


def _items(line: Typed) -> tuple[Single, ...]:
    if not isinstance(line, Grid) or 1 not in line.shape:
        raise Unfit
    return line.items


@on_anything("XMATCH")
def _xmatch(w: Writer, key: Typed, array: Typed, mode: Typed = k.OMITTED, *order: Typed) -> Number:
    if order or constant_option(mode, 0):
        raise Unfit
    return _exact_position(w, key, array)


@on_anything("MATCH")
def _match(w: Writer, key: Typed, array: Typed, kind: Typed = ONE) -> Number:
    number = constant_option(kind, 0)
    if number < 0:
        raise Unfit
    return _band(w, key, _items(array)) if number else _exact_position(w, key, array)


@on_anything("LOOKUP")
def _lookup(w: Writer, key: Typed, limits: Typed, results: Typed = k.OMITTED) -> Single:
    if len(_items(limits)) != len(_items(results)):
        raise Unfit
    return _in_band(w, key, _items(limits), _items(results))


@on_anything("VLOOKUP")
def _vlookup(w: Writer, key: Typed, table: Typed, column: Typed, is_sorted: Typed = ONE) -> Single:
    number = int(constant_option(column, 0))
    if not (
        isinstance(table, Grid) and 0 < number <= table.width and constant_option(is_sorted, 0)
    ):
        raise Unfit
    return _in_band(w, key, table.columns[0], table.columns[number - 1])


class _Results:
    """A key has the ids of the tables, which stay theirs while they are held here."""

    def __init__(self, caller: Caller) -> None:
        self.found: dict[tuple[Any, ...], Value] = {}
        self._caller = caller
        self._tables: list[Value] = []

    def look_up(self, key: tuple[Any, ...], tables: list[Value], arguments: list[Value]) -> Value:
        if list(map(id, tables)) != list(map(id, self._tables)):
            self.found.clear()
            self._tables = tables
        result = self._caller.call(arguments)
        if len(self.found) < _MOST_KEPT and not hasattr(result, "ndim"):
            self.found[key] = result
        return result


def looked_up(w: Writer, caller: Caller, operands: list[Typed]) -> Unknown:
    parts, tables, arguments = [f"{w.object(caller.context)}.round"], [], []
    for operand, letter in zip(operands, caller.kinds, strict=True):
        if k.is_omitted(operand) or singles.constant_in(operand) is not None:
            arguments.append(holding.boxed(w, operand))
        elif letter in SCALAR_KINDS or k.is_single(operand):
            scalar = singles.read(w, operand)
            arguments.append(holding.boxed(w, scalar))
            parts.append(arguments[-1])
            if not isinstance(scalar, k.Number | k.Text):  # to Python, TRUE is 1
                parts.append(f"type({arguments[-1]})")
        elif isinstance(operand, Unknown) or (
            isinstance(operand, k.Grid | k.Line) and operand.boxed
        ):
            arguments.append(holding.boxed(w, operand))
            tables.append(arguments[-1])
        else:
            raise Unfit
    parts += [f"id({table})" for table in tables if table not in w.objects]
    results, key = _Results(caller), w.new(f"({', '.join(parts)},)")
    result = w.new(f"{w.object(results.found)}.get({key})")
    call = f"{w.object(results)}.look_up({key}, [{', '.join(tables)}], [{', '.join(arguments)}])"
    w.do(f"if {result} is None: {result} = {call}")
    return Unknown(result)
