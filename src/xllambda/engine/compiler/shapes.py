"""Compiling once for all the formulas that differ only in their cells and constants.

`=B2*1.2` and `=D7*0.9` have one shape. Splitting a text at its references, numbers and strings
tells which, without parsing it. References are always parameters of the shape's code. A constant
becomes one when a second formula has another value there, as code is quicker with constants.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from types import FunctionType
from typing import Any, NamedTuple

from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.areas import Area, AreaAcross, Corner, Strip, area_between
from xllambda.engine.compiler.compiling import (
    RUNS_UNTIL_COMPILED,
    BuiltinByName,
    Code,
    cold_code,
    lowering,
    printer_for,
)
from xllambda.engine.compiler.host import Host, Place
from xllambda.engine.compiler.lowering import Lowering
from xllambda.engine.values.types import SheetCells
from xllambda.syntax import nodes as n
from xllambda.syntax.address import MAX_COLUMN, MAX_ROW, column_number
from xllambda.syntax.parser import parse
from xllambda.syntax.printer import as_excel_reads

# It may take for a field what is none, such as the 5 in 1E+5. The tree has no node there, so such
# a field never becomes a parameter, and has to stay the same.
_FIELD = re.compile(
    r"""(?=["$0-9A-Z])(?:
        ("(?:[^"]|"")*+"|(?<![\w.$])[0-9]{1,15}+(?:\.[0-9]{1,20}+)?+(?![\w.]))
        |(?<![\w.$])(\$?)([A-Z]{1,3}+)(\$?)([0-9]{1,7}+)(?![\w.?\\(\[!]|[^\0-\x7f])
    )""",
    re.VERBOSE,
)
# A split has, for each field, the text before it and then these groups.
_CONSTANT, _COLUMN_FIXED, _COLUMN, _ROW_FIXED, _ROW = range(1, 6)
_STRIDE = 6
_DIGITS_KEPT = 15
Pieces = list[Any]
Compiled = tuple[Code, Sequence[Area | AreaAcross]]  # with all that it refers to


class _AreaSlot(NamedTuple):
    sheet: SheetCells
    # A corner as it was written, or where its field starts among the pieces.
    first: n.Corner | int
    last: n.Corner | int


@dataclass(slots=True, eq=False, repr=False)
class _Shape:
    sample: Pieces
    varying: set[int]  # the constants that are parameters if they can be
    function: Any = None
    constants: list[int] = field(default_factory=list)  # those that are
    slots: list[_AreaSlot] = field(default_factory=list)
    fixed_areas: list[Area] = field(default_factory=list)
    pinned: list[int] = field(default_factory=list)  # the pieces that must equal the sample's
    columns_of: int | None = None  # how far across its whole columns were moved, if it has any


class Binding(NamedTuple):
    """One formula's constants and references, with the code of its shape."""

    shape: _Shape
    constants: list[Any]
    corners: list[tuple[SheetCells, Corner, Corner]]

    def moved(self, top: int, down: int, across: int) -> tuple[Code, list[Area]] | None:
        """Return its code and areas for cells so far from where it was written, if it can move."""
        shape, _, corners = self
        if shape.columns_of is not None and shape.columns_of != across:
            return None
        areas = []
        for sheet, first, last in corners:
            areas.append(area_between(sheet, first, last, top, down, across))
        return self._code(areas), areas + shape.fixed_areas

    def for_any_column(self, host: Host, top: int, place: Place) -> Compiled | None:
        """Return the same for all the cells from a top row on, in whichever column."""
        if self.shape.columns_of is not None:
            return None
        areas: list[Area | AreaAcross] = []
        for sheet, first, last in self.corners:
            moved = partial(area_between, sheet, first, last, top, top - place.row)
            is_fixed = first[3] and last[3]
            areas.append(moved(0) if is_fixed else AreaAcross(host, moved, place.column))
        return self._code(areas), [*areas, *self.shape.fixed_areas]

    def _code(self, areas: Sequence[Area | AreaAcross]) -> Code:
        function, given = self.shape.function, (*self.constants, *areas)
        return FunctionType(function.__code__, function.__globals__, None, given)


class Shapes:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._shapes: dict[object, _Shape] = {}
        self._runs: dict[object, int] = {}  # of the shapes that are not compiled yet

    def code(
        self, text: str, place: Place, cells: Strip
    ) -> tuple[Code, list[Area], Binding | None]:
        """Return the code of a stored formula in some cells, and the areas that it refers to.

        With a binding, the same formula is quick to compile for other cells.
        """
        pieces = _FIELD.split(text)
        top, bottom, column = cells
        own_cells = cells if "[" in text else None  # what a table's part means depends on the cell
        key = (
            tuple(pieces[::_STRIDE]),
            tuple(pieces[_COLUMN_FIXED::_STRIDE]),
            tuple(pieces[_ROW_FIXED::_STRIDE]),
            place.sheet,
            place.plain,
            place.dynamic,
            own_cells,
        )
        down, across = top - place.row, column - place.column
        shape = self._shapes.get(key)
        runs = bottom + 1 - top
        if shape is None:
            # What has been filled some way across is likely to go on.
            self._runs[key] = runs = self._runs.get(key, 0) + runs + 3 * abs(across)
        is_new = shape is None or shape.columns_of not in (None, across)
        if is_new and runs < RUNS_UNTIL_COMPILED:
            lowered = lowering(self._host, place, cells)
            code = cold_code(lowered, lowered.formula(parse(text, stored=True)))
            return code, lowered.areas, None
        binding = _bind(shape, pieces) if shape else None
        found = binding and binding.moved(top, down, across)
        if not found:
            varying = set()
            if shape:
                constants = range(_CONSTANT, len(pieces), _STRIDE)
                varying = shape.varying | {at for at in constants if pieces[at] != shape.sample[at]}
            shape = self._shapes[key] = self._compile(text, _Shape(pieces, varying), place, cells)
            binding = _bind(shape, pieces)
            found = binding and binding.moved(top, down, across)
            assert found
        return found[0], found[1], None if own_cells else binding

    def _compile(self, text: str, shape: _Shape, place: Place, cells: Strip) -> _Shape:
        lowered = _ShapeLowering(self._host, place, cells, shape)
        step = lowered.formula(parse(text, stored=True))
        printer = printer_for(self._host, "")
        parameters = [s.ROW, *lowered.constants, *lowered.references]
        shape.function = printer.finish([p.name for p in parameters], printer.value(step))
        shape.fixed_areas = lowered.areas
        free = set(shape.constants)
        for slot in shape.slots:
            for corner in (slot.first, slot.last):
                if isinstance(corner, int):
                    free.update((corner + _COLUMN, corner + _ROW))
        shape.pinned = [
            at
            for at, piece in enumerate(shape.sample)
            if piece and at % _STRIDE in (_CONSTANT, _COLUMN, _ROW) and at not in free
        ]
        return shape


class _ShapeLowering(Lowering):
    """Makes parameters of the nodes that stand exactly on fields."""

    def __init__(self, host: Host, place: Place, cells: Strip, shape: _Shape) -> None:
        super().__init__(host, place, partial(BuiltinByName, host), cells)
        self.constants: list[s.Variable] = []
        self.references: list[s.Variable] = []
        self._shape = shape
        ends = list(accumulate([len(piece) if piece else 0 for piece in shape.sample]))
        starts = range(0, len(ends) - 1, _STRIDE)
        self._field_ending = {ends[start + _ROW]: (start, ends[start]) for start in starts}

    def literal(self, node: n.Literal) -> s.Step:
        start, offset = self._field_ending.get(node.end, (0, -1))
        if offset != node.offset or start + _CONSTANT not in self._shape.varying:
            return super().literal(node)
        self._shape.constants.append(start + _CONSTANT)
        self.constants.append(self.host.variable(type(node.value)))
        return self.constants[-1]

    def area(self, node: n.Reference, sheet: SheetCells, cells: Strip) -> s.Constant | s.Variable:
        if not node.first.row:  # whole columns are told from other areas by their constant
            if not (node.first.column_fixed and (node.last or node.first).column_fixed):
                self._shape.columns_of = cells.column - self.place.column
            return super().area(node, sheet, cells)
        last = self._corner(node.last or node.first, node.end)
        first = last
        if node.last:
            _, offset = self._field_ending.get(node.end, (0, 0))
            first = self._corner(node.first, offset - len(":"))
        self._shape.slots.append(_AreaSlot(sheet, first, last))
        self.references.append(self.host.variable())
        return self.references[-1]

    def _corner(self, corner: n.Corner, end: int) -> n.Corner | int:
        if end in self._field_ending:
            start, _ = self._field_ending[end]
            if _corner_at(self._shape.sample, start) == corner:
                return start
        return corner


def _corner_at(pieces: Pieces, start: int) -> Corner | None:
    """Return None for what is not a cell on the grid."""
    _, _, column_fixed, letters, row_fixed, digits = pieces[start : start + _STRIDE]
    if not letters:
        return None
    row, column = int(digits), column_number(letters)
    if not 0 < row <= MAX_ROW or column > MAX_COLUMN:
        return None
    return row, column, row_fixed == "$", column_fixed == "$"


def _bind(shape: _Shape, pieces: Pieces) -> Binding | None:
    """Return None if the formula does not have this shape after all."""
    sample = shape.sample
    for at in shape.pinned:
        if pieces[at] != sample[at]:
            return None
    values: list[Any] = []
    for at in shape.constants:
        text = pieces[at]
        is_text = text[0] == '"'
        if is_text != (sample[at][0] == '"'):
            return None
        if is_text:
            values.append(text[1:-1].replace('""', '"'))
        else:
            values.append(float(text) if len(text) <= _DIGITS_KEPT else as_excel_reads(float(text)))
    corners = []
    for sheet, first, last in shape.slots:
        start = _corner_at(pieces, first) if isinstance(first, int) else first
        end = (
            start if last is first else _corner_at(pieces, last) if isinstance(last, int) else last
        )
        if start is None or end is None:
            return None
        corners.append((sheet, start, end))
    return Binding(shape, values, corners)
