"""What the compiler needs from the calculation that it compiles for."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import NamedTuple, Protocol, TypeVar

from xllambda.engine.compiler.observer import Observer
from xllambda.engine.compiler.steps import Link, Variable
from xllambda.engine.functions import operators
from xllambda.engine.functions.calling import Caller
from xllambda.engine.values.context import Context
from xllambda.engine.values.types import SheetCells, Value
from xllambda.syntax.catalogue import Builtin
from xllambda.xlsx.book import Book, Table

T = TypeVar("T")


class Place(NamedTuple):
    """Where a formula was written. A name's relative references count from A1."""

    sheet: str | None = None
    row: int = 1
    column: int = 1
    definition: str = ""  # the name, if it is a name's formula and not a cell's
    stored: bool = False  # whether it comes from a file, and was not typed
    plain: bool = False  # whether it is in a cell from before dynamic arrays
    dynamic: bool = False  # whether it is in a cell that may spill


class Name(Protocol):
    def value(self) -> Value: ...

    def link(self, count: int) -> Link: ...


class Host(Context):
    def __init__(self, book: Book, fast: bool, locale: str, observer: Observer | None) -> None:
        super().__init__(book, fast, locale)
        self.observer = observer
        self.python_functions = 0  # that were passed in, for the evaluation that is running
        self.tables = {table.name.upper(): table for table in book.tables}
        self._callers: dict[tuple[str, int], Caller] = {}
        self.edition = 0  # changes when a name gets another formula
        self._variables = count()

    @property
    def may_specialise(self) -> bool:
        """Other forms of code would go unobserved, and make calls more or less often than once."""
        return self.fast and self.observer is None and not self.python_functions

    def caller(self, builtin: Builtin, count: int) -> Caller:
        if (builtin.name, count) not in self._callers:
            self._callers[builtin.name, count] = Caller(self, builtin, count)
        return self._callers[builtin.name, count]

    def operator(self, symbol: str) -> Callable[[Value, Value], Value]:
        return operators.binary(symbol, self.fast)

    def cell_code(self, code: Callable[[int], Value]) -> Callable[[int], Value]:
        """Return what to run for a cell's formula, given its compiled code."""
        return code

    def speculate(self, work: Callable[[], T]) -> T | None:
        """Do work that may read cells needlessly. Return None if one of them needs the formula."""
        return work()

    def own_column(self) -> float:
        """COLUMN() in a plain cell. It is the same all down a filled column."""
        return float(self.column)

    def variable(self, holds: type | None = None) -> Variable:
        return Variable(f"v{next(self._variables)}", holds)

    def table_at(self, sheet: str | None, row: int, column: int) -> Table | None:
        for table in self.book.tables:
            top, left, bottom, right = table.box
            if table.sheet == sheet and top <= row <= bottom and left <= column <= right:
                return table
        return None

    def find_name(self, name: str, sheet: str | None) -> Name | None:
        """Return the defined name that a formula on a sheet sees."""
        raise NotImplementedError

    def linked_sheet(self, name: str) -> SheetCells | None:
        """Return the workbook's copy of a sheet in another file, such as `[1]DATA`."""
        raise NotImplementedError

    def spellings(self) -> list[str]:
        raise NotImplementedError
