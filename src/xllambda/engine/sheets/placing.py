"""Putting a formula's result in its cell, and in those that it spills into."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from xllambda.engine.compiler.host import Host
from xllambda.engine.sheets.collisions import Claims, in_the_way, is_recorded
from xllambda.engine.sheets.dependencies import Dependencies, Part
from xllambda.engine.sheets.dependents import Dependents
from xllambda.engine.sheets.live_sheet import LiveSheet
from xllambda.engine.sheets.markers import Change, Circle, Failure, Run, Spill
from xllambda.engine.values.arrays import as_array, from_list, padded
from xllambda.engine.values.references import first_of, intersect_implicitly, value_of
from xllambda.engine.values.types import (
    CALC,
    CELL_TYPES,
    FLOAT,
    OBJECT,
    SPILL,
    Array,
    Data,
    Function,
    Value,
)
from xllambda.syntax.address import MAX_COLUMN, MAX_ROW, Box, overlap

_MOST_PUT_OUT = 20


def as_shown(value: Value) -> Data:
    """What cells hold for a result: a blank becomes 0 and a LAMBDA #CALC!."""
    data = value_of(value)
    if not isinstance(data, np.ndarray):
        if data is None or type(data) is float:
            return data or 0.0
        return CALC if isinstance(data, Function) else data
    if data.size == 1:
        return as_shown(data.item(0))
    if data.dtype is OBJECT:
        items = data.ravel().tolist()
        kinds = set(map(type, items))
        if not kinds <= CELL_TYPES:
            return CALC
        if type(None) in kinds or (float in kinds and 0.0 in items):
            items = [
                (item or 0.0) if item is None or type(item) is float else item for item in items
            ]
            return from_list(items, data.shape)
        return data
    return data + 0.0 if data.dtype is FLOAT else data  # which makes 0 of -0


class Placer:
    def __init__(self, host: Host, dependencies: Dependencies) -> None:
        self.surprises: list[Change] = []  # ranges that may have been read before they changed
        self.put_out: Counter[Part] = Counter()  # since all was last at rest
        self._host = host
        self._dependencies = dependencies
        self._claims: defaultdict[LiveSheet, Claims] = defaultdict(dict)

    def place(self, run: Run, row: int, value: Value) -> None:
        sheet, column, kind = run.sheet, run.column, run.source.kind
        if kind == "plain":
            run.cells[row] = as_shown(first_of(intersect_implicitly(value, row, column)))
            return
        shown, spill = as_shown(value), run.spills.get(row)
        if spill is None and not isinstance(shown, np.ndarray):
            run.cells[row] = shown
            return
        expected = sheet.boxes.get((row, column), (row, column, row, column))
        array = as_array(shown) if kind == "dynamic" else _fitted(as_array(shown), expected)
        bottom, right = row + array.shape[0] - 1, column + array.shape[1] - 1
        box = row, column, bottom, right
        if kind == "dynamic" and array.size > 1 and not self._make_room(run, box):
            if bottom <= MAX_ROW and right <= MAX_COLUMN:
                self._dependencies.note_obstacle(run, row, box)
            array, bottom, right = as_array(SPILL), row, column
            box = row, column, bottom, right
        if spill:
            _refuse_own_input(spill, box)
            if bottom < expected[2] or right < expected[3]:
                sheet.replace(expected, spill, None)
        for at, items in enumerate(array.T.tolist(), column):
            sheet.current.column(at, bottom)[row : bottom + 1] = items
        if array.size > 1:
            sheet.boxes[row, column], run.spills[row] = box, Spill(run, row)
        elif spill:
            del sheet.boxes[row, column], run.spills[row]
        if bottom > expected[2] or right > expected[3]:
            sheet.changed(column, right)
            if sheet.may_have_read_blank(row, column, right):
                self.surprises.append((sheet, box))

    def fail(self, run: Run, row: int, failure: Failure) -> None:
        """A spill's size is then unknown. It gets the file's, whatever size it has had since."""
        sheet, column = run.sheet, run.column
        cell, last = (row, column, row, column), run.boxes(row, row)[-1]
        box = run.source.extent or cell
        will_iterate = failure.awaits_iteration(self._host.book)
        if box == last or will_iterate:  # what reads a circle must be iterated with it
            sheet.fill(last, failure)
            return
        kept = overlap(box, last) or cell
        if box != kept and not self._grow_back(run, box):
            box = kept
        sheet.fill(last, None)
        sheet.fill(box, failure)
        sheet.changed(column, max(box[3], last[3]))
        if box == cell:
            sheet.boxes.pop((row, column), None)
            run.spills.pop(row, None)
        else:
            sheet.boxes[row, column], run.spills[row] = box, Spill(run, row)

    def _grow_back(self, run: Run, box: Box) -> bool:
        part = Part(run, box[0], box[0])
        self.put_out[part] += 1  # whether it fails may depend on what it covers
        if self.put_out[part] > _MOST_PUT_OUT or not self._make_room(run, box):
            return False
        self.surprises.append((run.sheet, box))
        return True

    def _make_room(self, run: Run, box: Box) -> bool:
        sheet, claims = run.sheet, self._claims[run.sheet]
        losers = in_the_way(self._host, run, box, claims)
        if losers is None:
            return False
        parts = [Part(loser, row, row) for (row, *_), loser in losers.items()]
        if parts and Dependents(self._dependencies, parts, only_read=True).reaches(
            sheet, box[:2] * 2
        ):
            return False  # it needs them, so they were bound to be there first
        for part in parts:
            self.put_out[part] += 1
            if self.put_out[part] > _MOST_PUT_OUT:  # its size depends on who wins
                return False
        for filled, loser in losers.items():
            self._put_out(loser, filled)
        if not is_recorded(run, box):
            claims[box[:2]] = run
            sheet.note_claim(box)
        return True

    def _put_out(self, run: Run, box: Box) -> None:
        """It is computed again, along with all that read it."""
        sheet, (row, column, _, right) = run.sheet, box
        del sheet.boxes[row, column], run.spills[row]
        sheet.fill(box, None)
        run.cells[row] = SPILL
        sheet.changed(column, right)
        self._dependencies.note_obstacle(run, row, box)
        self.surprises.append((sheet, box))


def _fitted(array: Array, box: Box) -> Array:
    """Repeat one row or column over a fixed range, and cut or pad anything larger."""
    top, left, bottom, right = box
    rows, columns = bottom - top + 1, right - left + 1
    array = padded(array, rows if len(array) > 1 else 1, columns if array.shape[1] > 1 else 1)
    return np.broadcast_to(array, (rows, columns))


def _refuse_own_input(spill: Spill, box: Box) -> None:
    address = spill.run.sheet.source.address
    for row, column in spill.read_early:
        if row <= box[2] and column <= box[3]:
            formula, covered = address(box[0], box[1]), address(row, column)
            raise Circle(f"circular reference: {formula} spills over {covered}, which it needs")
