"""Gathering a sheet's formulas into columns that were filled down, however they are stored.

Cells that were filled across share their `Formula` too, and so their code.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from xllambda.syntax.address import parse_box, parse_cell
from xllambda.syntax.shift import Filler
from xllambda.xlsx.book import Formula, FormulaRange, Kind, Sheet
from xllambda.xlsx.package import is_true, unescape
from xllambda.xlsx.spelling import ATTRIBUTES, attributes, characters

_DIGITS = b"0123456789"
_NUMERAL = re.compile(rb"([0-9]+)")
_ONLY_DIGITS = bytes(byte if byte in _DIGITS else ord(" ") for byte in range(256))
_NO_CAPITALS = dict.fromkeys(range(ord("A"), ord("Z") + 1))
_ROW_DIGITS = 7
_OPENING = re.compile(rb"<f(%b)(/>\s*\Z|>)" % ATTRIBUTES)

Pieces = list[bytes | int]


class Filled(NamedTuple):
    """Cells one below another, whose `<f>` tags and text differ only in numbers that go up by one."""

    row: int
    column: int
    is_dynamic: bool
    length: int
    pieces: Pieces  # of the first cell
    is_new: bool = False  # whether it is known not to go on from the cell above


def spelled(pieces: Pieces, rows_down: int) -> bytes:
    if len(pieces) == 1 and isinstance(pieces[0], bytes):
        return pieces[0]
    return b"".join(
        [b"%d" % (piece + rows_down) if isinstance(piece, int) else piece for piece in pieces]
    )


def _bare_text(spelling: bytes) -> str:
    return unescape(characters(spelling[3:])) if spelling.startswith(b"<f>") else ""


def may_be_filled(first: bytes, second: bytes, rows: int) -> bool:
    """Whether two spellings differ only in numbers that are larger in the second by `rows`."""
    if first.translate(None, _DIGITS) != second.translate(None, _DIGITS):
        return False
    numerals = zip(
        first.translate(_ONLY_DIGITS).split(), second.translate(_ONLY_DIGITS).split(), strict=False
    )
    for old, new in numerals:
        if old != new and (len(old) > _ROW_DIGITS or b"%d" % (int(old) + rows) != new):
            return False
    return True


def moving_pieces(first: bytes, second: bytes) -> Pieces | None:
    """Cut `first` into what it shares with the cell below, and the numbers that go up by one."""
    if not may_be_filled(first, second, 1):
        return None
    pieces: Pieces = []
    shared = b""
    for old, new in zip(_NUMERAL.split(first), _NUMERAL.split(second), strict=False):
        if old == new or not old.isdigit() or len(old) > _ROW_DIGITS:
            shared += old
        else:
            pieces += shared, int(old)
            shared = b""
    pieces.append(shared)
    return pieces if (spelled(pieces, 0), spelled(pieces, 1)) == (first, second) else None


class FormulaReader:
    """Takes a sheet's formulas, each column from the top down and a shared one before its users."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._shared: dict[str, Formula] = {}
        self._sharing: dict[bytes | int, Formula] = {}  # the same, by the usual tag of its users
        self._above: dict[int, FormulaRange] = {}  # the last in each column
        self._beside: dict[int, FormulaRange] = {}  # the last to start in each row
        self._fillers: dict[Formula, Filler] = {}

    def add_filled(self, filled: Filled) -> None:
        top, column, is_dynamic, length, pieces, is_new = filled
        if formula := self._sharing.get(pieces[0]):
            self._place(FormulaRange(top, column, formula, "plain", None, length))
            return
        if is_new and length == 1 and (text := _bare_text(spelled(pieces, 0))):
            formula = self._filled_from_left(text, top, column, "plain")
            formula = formula or Formula(text, top, column)
            self._place(FormulaRange(top, column, formula))
            return
        for row in range(top, top + length):
            cells = self._add_spelled(row, column, spelled(pieces, row - top), is_dynamic)
            if cells and row > top and cells.length > 1:
                # Two neighbours are one formula, so the numbers that go up are its relative rows.
                cells.length += top + length - 1 - row
                return

    def _add_spelled(
        self, row: int, column: int, spelling: bytes, is_dynamic: bool
    ) -> FormulaRange | None:
        if spelling.startswith(b"<f>"):
            return self.add(row, column, {}, characters(spelling[3:]), is_dynamic)
        opening = _OPENING.match(spelling)
        if not opening:
            raise ValueError(f"the formula of {self._sheet.address(row, column)} is not XML")
        text = characters(spelling[opening.end() :])
        return self.add(row, column, attributes(opening[1]), text, is_dynamic)

    def add(
        self, row: int, column: int, settings: Mapping[str, str], text: str, is_dynamic: bool
    ) -> FormulaRange | None:
        """Return the range that the cell starts or lengthens. An empty `<f>` gives None."""
        text, form = unescape(text), settings.get("t")
        kind: Kind = "plain"
        if form in ("array", "dataTable"):
            kind = "data table" if form == "dataTable" else "dynamic" if is_dynamic else "array"
        extent = None
        if form == "shared" and not text:
            if (formula := self._shared.get(settings.get("si", ""))) is None:
                raise ValueError(f"{self._sheet.address(row, column)} shares a missing formula")
        elif form == "dataTable":
            formula = _data_table(settings, row, column)
        elif not text:
            return None
        else:
            formula = (
                self._filled_from_above(text, row, column, kind)
                or self._filled_from_left(text, row, column, kind)
                or Formula(text, row, column)
            )
            if form == "shared":
                self._shared[number := settings.get("si", "")] = formula
                self._sharing[f'<f t="shared" si="{number}"/>'.encode()] = formula
        if kind != "plain" and ":" in settings.get("ref", ""):
            extent = (row, column, *parse_box(settings["ref"])[2:])
            if extent[2] < row or extent[3] < column:
                raise ValueError(f"{self._sheet.address(row, column)} is outside its own range")
        return self._place(FormulaRange(row, column, formula, kind, extent))

    def _place(self, cells: FormulaRange) -> FormulaRange:
        above = self._above.get(cells.column)
        if (
            above
            and above.formula is cells.formula
            and above.row + above.length == cells.row
            and above.kind == cells.kind
            and cells.kind in ("plain", "dynamic")
            and not (cells.extent or above.extent)
        ):
            above.length += cells.length
            return above
        self._above[cells.column] = self._beside[cells.row] = cells
        self._sheet.formulas.append(cells)
        return cells

    def _filled_from_above(self, text: str, row: int, column: int, kind: Kind) -> Formula | None:
        """Return the last formula of this column, if filling it to this row gives `text`."""
        if column not in self._above or self._above[column].kind != kind:
            return None
        formula = self._above[column].formula
        if formula not in self._fillers and formula.column == column:
            # Lexing is dear, so most formulas that differ are told by their digits.
            own, theirs = text.encode(errors="replace"), formula.text.encode(errors="replace")
            if not may_be_filled(theirs, own, row - formula.row):
                return None
        return self._giving(formula, text, row, column)

    def _filled_from_left(self, text: str, row: int, column: int, kind: Kind) -> Formula | None:
        left = self._beside.get(row)
        if left is None or left.column != column - 1 or left.kind != kind:
            return None
        formula = left.formula
        is_new = formula not in self._fillers and formula.row == row
        if is_new and text.translate(_NO_CAPITALS) != formula.text.translate(_NO_CAPITALS):
            return None
        return self._giving(formula, text, row, column)

    def _giving(self, formula: Formula, text: str, row: int, column: int) -> Formula | None:
        if formula not in self._fillers:
            self._fillers[formula] = Filler(formula.text)
        moved = self._fillers[formula].moved(row - formula.row, column - formula.column)
        return formula if moved == text else None


def _data_table(settings: Mapping[str, str], row: int, column: int) -> Formula:
    first, second = parse_cell(settings.get("r1", "")), parse_cell(settings.get("r2", ""))
    deleted = is_true(settings.get("del1")) or not first
    if is_true(settings.get("dt2D")):
        inputs = (first, second)
        deleted = deleted or is_true(settings.get("del2")) or not second
    elif is_true(settings.get("dtr")):
        inputs = (first, None)
    else:
        inputs = (None, first)
    return Formula("", row, column, inputs, deleted)
