"""What a cell holds while it has no value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from xllambda.engine.compiler.areas import Area
from xllambda.engine.compiler.compiling import Code, FilledFormula
from xllambda.engine.sheets.live_sheet import LiveSheet
from xllambda.errors import EvaluationError, XllambdaError
from xllambda.syntax.address import Box
from xllambda.xlsx.book import Book, FormulaRange

Change = tuple[LiveSheet, Box]
CELLS_UNTIL_TYPED = 400
LONG = 100  # cells, from which a run is worth computing as a whole
_LONG_IF_SEARCHING = 24
_searches = re.compile(r"(?:LOOKUP|MATCH|[A-Z]IFS?)\(").search


class Run:
    """A formula in one cell, or filled down many. It stands in those that are still to compute."""

    # Most runs keep these as they are, and a workbook can have a million.
    code: Code | None = None
    compiled: FilledFormula | None = None  # for just these cells, where they are many
    has_areas = False  # whether its references are among the dependencies
    computed = 0  # cells, one by one
    task: Task | None = None  # the innermost that is open
    has_overwritten = False
    widens = True  # until that has been declined
    is_widening = False
    looked_along_chain = False
    asked = 0  # single cells, since it was last forgotten
    long = 0  # how many of its cells are worth computing as a whole, if it has so many

    def __init__(self, sheet: LiveSheet, source: FormulaRange) -> None:
        self.sheet = sheet
        self.source = source
        self.top, self.column = top, column = source.row, source.column
        self.bottom = bottom = top + source.length - 1
        self.cells = sheet.current.column(column, bottom)
        self.spills: dict[int, Spill] = {}  # by row
        if top == bottom:
            self.cells[top] = self
            return
        self.cells[top : bottom + 1] = [self] * source.length
        long = min(LONG, _LONG_IF_SEARCHING) if _searches(source.formula.text) else LONG
        self.long = long if source.length >= long else 0

    def is_reached(self, area: Area, reader: Run) -> bool:
        """Whether an area of some run's formula has any of these cells."""
        if area.sheet is not self.sheet or not area.left <= self.column <= area.right:
            return False
        top, bottom = area.swept(reader.top, reader.bottom)
        return top <= self.bottom and self.top <= bottom

    def count(self, cells: int) -> None:
        """Note cells that are computed one by one. Once they are many, better code pays."""
        if self.computed < CELLS_UNTIL_TYPED <= self.computed + cells:
            self.code = None
        self.computed += cells

    def expect(self, row: int, box: Box) -> None:
        """Mark the range that a formula is expected to fill, as it last did."""
        self.sheet.boxes[row, self.column] = box
        self.spills[row] = spill = Spill(self, row)
        self.sheet.fill(box, spill)
        self.cells[row] = self

    def stretches(self, top: int, bottom: int) -> Iterator[tuple[int, int]]:
        """Yield the first and last rows of the parts that still have the formula."""
        if self.has_overwritten:
            gone = sorted(row for row, column in self.sheet.overwritten if column == self.column)
            for row in gone:
                if top < row <= bottom:
                    yield top, row - 1
                if top <= row <= bottom:
                    top = row + 1
        if top <= bottom:
            yield top, bottom

    def boxes(self, top: int, bottom: int) -> list[Box]:
        """Return the cells from one row to another, and the ranges that they spill into."""
        rows = range(top, bottom + 1) if bottom - top < len(self.spills) else self.spills
        spilling = [row for row in rows if row in self.spills and top <= row <= bottom]
        spills = [self.sheet.boxes[row, self.column] for row in spilling]
        return [(top, self.column, bottom, self.column), *spills]

    def forget(self, top: int, bottom: int) -> list[Change]:
        """Make cells pending again. Return the ranges that had values."""
        self.asked, self.looked_along_chain = 0, False
        if top == bottom and not self.spills and not self.has_overwritten:
            if self.cells[top] is self:
                return []
            self.cells[top], column = self, self.column
            self.sheet.changed(column, column)
            return [(self.sheet, (top, column, top, column))]
        changes = []
        for first, last in self.stretches(top, bottom):
            count = last + 1 - first
            if self.cells[first] is self and self.cells[first : last + 1].count(self) == count:
                continue
            stretch, *spills = self.boxes(first, last)
            self.cells[first : last + 1] = [self] * count
            for box in spills:
                self.expect(box[0], box)
            for box in (stretch, *spills):
                self.sheet.changed(box[1], box[3])
                changes.append((self.sheet, box))
        return changes


@dataclass(slots=True, eq=False, repr=False)
class Spill:
    """Stands in the other cells that a pending formula is expected to fill."""

    run: Run
    row: int
    # Read as blanks while the formula ran. It is a circle only if it turns out to reach them.
    read_early: list[tuple[int, int]] = field(default_factory=list)


class Task:
    """Stands in a cell whose formula is running."""

    __slots__ = ("index", "outer", "owner", "row", "run")

    def __init__(self, owner: Run, index: int) -> None:
        self.owner = self.run = owner  # along a chain, it goes through other runs too
        self.row = owner.top
        self.index = index  # among the open tasks
        self.outer = owner.task

    @property
    def address(self) -> str:
        return self.run.sheet.source.address(self.row, self.run.column)


class GivenUp(BaseException):
    """Ends speculative work."""


class Circle(EvaluationError):
    pass


@dataclass(slots=True, eq=False, repr=False)
class Failure:
    """Stands in a cell that cannot be evaluated, and in each that needs it."""

    address: str  # where it arose
    error: XllambdaError

    def awaits_iteration(self, book: Book) -> bool:
        return book.iteration is not None and isinstance(self.error, Circle)


class Blocked(EvaluationError):
    """A cell was read that has no value."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(f"{failure.address}: {failure.error}")
        self.failure = failure
