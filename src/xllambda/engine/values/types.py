"""The values of formulas."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, final

import numpy as np

from xllambda.errors import ExcelError
from xllambda.syntax.address import Box
from xllambda.xlsx.book import FormulaRange, Sheet

FLOAT, BOOL, OBJECT = np.dtype(float), np.dtype(bool), np.dtype(object)
SMALLEST, LARGEST = sys.float_info.min, sys.float_info.max

NULL, DIV0, VALUE, REF = map(ExcelError, ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!"))
NAME, NUM, NA, SPILL, CALC = map(ExcelError, ("#NAME?", "#NUM!", "#N/A", "#SPILL!", "#CALC!"))


@final
class Missing:
    """An omitted argument. Read as a value, it is a blank."""


MISSING = Missing()


LoopKind = Literal["map", "reduce", "scan"]


class Function:
    """A LAMBDA, or a built-in passed by name. Only `call` is needed; the rest is for speed."""

    __slots__ = ()
    builtin_name = ""

    @property
    def required(self) -> int:
        """How many arguments a call needs."""
        return 1

    def accepts(self, count: int) -> bool:
        return True

    def call(self, arguments: list[Value]) -> Value:
        """It may keep or change the list."""
        raise NotImplementedError

    def with_count(self, count: int) -> Function:
        """Return the function to use for many calls, each with so many arguments."""
        return self

    def entry(self, count: int) -> Callable[..., Value]:
        """Return a Python function of the depth of Excel's stack, and then so many arguments."""
        return lambda _, *arguments: self.call(list(arguments))

    def takes_values(self, position: int, uses: frozenset[str]) -> bool:
        """Whether a parameter stands only in places with these letters of the catalogue."""
        return False

    def at_once(self, batches: list[Array]) -> Array | None:
        """Make a call for each entry along the first axes, if that can be done on them whole."""
        return None

    def in_step(self, columns: Sequence[Array]) -> list[Value] | None:
        """Make a call for each entry along the first axes, all of them a step at a time."""
        return None

    def running_total(self, start: float, items: Array) -> Array | None:
        """Return the totals of a fold, if it only adds a term for each item."""
        return None

    def term_of(self, name: str, calls: int) -> Function | None:
        """Return `f`, if it is `LAMBDA(total, item, NAME(total, f(item)))`."""
        return None

    def hoisted(self, items: Array) -> tuple[Function, list[Array]] | None:
        """Return what a fold can compute ahead for each item, and a function that takes it too."""
        return None

    def drawn_ahead(self, count: int, calls: int) -> tuple[Function, list[Array]] | None:
        """Return the random numbers of so many calls, and a function that takes them too."""
        return None

    def loop(self, kind: LoopKind, columns: Sequence[Array]) -> Loop | None:
        """Return a loop over the entries along the first axes, with the function's body inside."""
        return None


class SheetCells(Protocol):
    """A sheet as functions see it. Reading a formula's cell computes it, if that is still to do."""

    source: Sheet  # as the file has it; its stored results are not to be used

    def value(self, row: int, column: int) -> Scalar: ...

    def column(self, column: int) -> list[Any]:
        """Return a column's one list, by row. Only its numbers may be used without `value`."""

    def read(self, top: int, left: int, bottom: int, right: int) -> Array:
        """Return a range's values: the same array each time, while they stay the same."""

    def last_used(self, box: Box) -> tuple[int, int]:
        """Return the last row and column of a range that can hold anything."""

    def reference(self, top: int, left: int, bottom: int, right: int) -> Ref:
        """Refer to cells outside a function's arguments. The running formula then depends on them."""

    def is_computed(self, box: Box) -> bool:
        """Whether a range can be read without computing any formula."""

    def compute_ahead(self, box: Box) -> bool:
        """Compute a range, unless it needs a running formula. Return whether it all has values."""

    def memo(self, top: int, left: int, right: int) -> dict[Any, Any]:
        """Return a place for what is learnt about the ranges that start with this row of cells.

        It is emptied when a value in these columns changes.
        """

    def formula_at(self, row: int, column: int) -> FormulaRange | None:
        """Return the formula that stands in a cell, as a range of that one cell."""

    def filled_by(self, row: int, column: int) -> Box | None:
        """Compute a cell's formula, and return the range that it fills."""


@final
class Ref:
    """A rectangle of cells. Nothing is read until a value is needed."""

    __slots__ = ("bottom", "left", "right", "sheet", "top")

    def __init__(self, sheet: SheetCells, top: int, left: int, bottom: int, right: int) -> None:
        self.sheet = sheet
        self.top = top
        self.left = left
        self.bottom = bottom
        self.right = right

    @property
    def box(self) -> Box:
        return self.top, self.left, self.bottom, self.right

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top + 1, self.right - self.left + 1

    def __getitem__(self, index: tuple[slice, slice]) -> Ref:
        """Slice as an array is sliced, so that one function can serve both."""
        rows = range(self.top, self.bottom + 1)[index[0]]
        columns = range(self.left, self.right + 1)[index[1]]
        return Ref(self.sheet, rows[0], columns[0], rows[-1], columns[-1])

    def used(self) -> Ref:
        """Leave off the rows and columns past the sheet's last cell, as for `A:A`."""
        if self.bottom - self.top < 1000 and self.right - self.left < 1000:
            return self
        return Ref(self.sheet, self.top, self.left, *self.sheet.last_used(self.box))


@final
class Areas:
    """Several rectangles: a union, or the same cells on a span of sheets."""

    def __init__(self, refs: list[Ref]) -> None:
        self.refs = refs


@final
class RefArray:
    """What OFFSET and INDIRECT return for array arguments: an object array of Refs and errors."""

    def __init__(self, refs: Array) -> None:
        self.refs = refs

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.refs), self.refs.shape[1]

    def __getitem__(self, index: tuple[slice, slice]) -> RefArray:
        return RefArray(self.refs[index])


CELL_TYPES = frozenset({float, str, bool, ExcelError, type(None)})  # what a cell can hold
# A number is a finite float, and None is a blank.
Scalar = float | str | bool | ExcelError | Function | None
# Always 2-D, and never changed once made. Its dtype is its tag: float64, bool or object.
Array = np.ndarray[Any, np.dtype[Any]]
Data = Scalar | Array  # what is left once references are read
Value = Data | Missing | Ref | Areas | RefArray
# It takes a round to start from, the total so far, and where to put each result. It returns the
# first round that it leaves undone and the total before it, or None if it will do no more.
Loop = Callable[[int, Value, Callable[[Value], None]], tuple[int, Value] | None]


class Fail(Exception):
    """Leaves a function early with an error value as its result."""

    def __init__(self, error: ExcelError) -> None:
        self.error = error


def require(condition: object, error: ExcelError = VALUE) -> None:
    if not condition:
        raise Fail(error)


def finite(number: float) -> float | ExcelError:
    """Excel has no infinity, and takes what is too small for full precision as 0."""
    size = abs(number)
    if SMALLEST <= size <= LARGEST:
        return number
    return 0.0 if size < SMALLEST else NUM
