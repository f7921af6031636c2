"""The evaluator's front: a workbook's cells, and formulas among its names."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import TypeVar

from xllambda.engine.compiler.areas import Strip
from xllambda.engine.compiler.compiling import cold_code, lowering, running_definitions
from xllambda.engine.compiler.host import Host, Place
from xllambda.engine.compiler.observer import Observer
from xllambda.engine.compiler.runtime import StackOverflow
from xllambda.engine.sheets import editing
from xllambda.engine.sheets.dependencies import Dependencies, Part
from xllambda.engine.sheets.iteration import Unconverged, cells_in_circles, iterate
from xllambda.engine.sheets.live_sheet import LiveSheet
from xllambda.engine.sheets.markers import Blocked, Change, Circle, Run
from xllambda.engine.sheets.names import Named, Names
from xllambda.engine.sheets.pending_spills import PendingSpills
from xllambda.engine.sheets.placing import as_shown
from xllambda.engine.sheets.reports import (
    Result,
    Unevaluated,
    failed_cells,
    reportable,
    results_of,
    unevaluated_in,
)
from xllambda.engine.sheets.run_compiler import RunCompiler
from xllambda.engine.sheets.scheduler import Scheduler
from xllambda.engine.values.context import DEFAULT_LOCALE, running
from xllambda.engine.values.limits import OutOfTime, evaluating
from xllambda.engine.values.references import array_of
from xllambda.engine.values.regions import region_of
from xllambda.engine.values.types import NUM, Data, Function, Ref, Value
from xllambda.errors import EvaluationError, InputError
from xllambda.interpreter import with_room_for_frames
from xllambda.syntax import nodes as n
from xllambda.syntax.address import Box
from xllambda.syntax.module import Definition
from xllambda.xlsx.book import Book, FormulaRange, Iteration, Rows, Sheet

__all__ = ["DEFAULT_TIMEOUT", "Calculation", "Unevaluated"]

DEFAULT_TIMEOUT = 120.0
_MOST_LATE_SPILLS = 10  # in circles, each set off by the one before
T = TypeVar("T")


class Calculation(Host):
    """A cell is computed when something first needs it. Stored results are never used.

    `definitions` hide the workbook's names, which hide the `fallback` ones. With `tracking`, what
    depends on what is indexed as cells are computed, so that even the first change is quick.
    """

    sheet: LiveSheet
    sheets: dict[str, LiveSheet]

    def __init__(
        self,
        book: Book | None = None,
        definitions: Iterable[Definition] = (),
        *,
        fallback: Iterable[Definition] = (),
        timeout: float = DEFAULT_TIMEOUT,
        observer: Observer | None = None,
        fast: bool = True,
        locale: str = DEFAULT_LOCALE,
        tracking: bool = False,
    ) -> None:
        super().__init__(book or Book(), fast, locale, observer)
        region_of(locale)  # refuses one that does not exist
        self.timeout = timeout
        self._is_tracking = tracking
        self._definitions, self._fallback = list(definitions), list(fallback)
        self._dependencies = dependencies = Dependencies()
        compiler = RunCompiler(self, dependencies, self._data_table)
        self._scheduler = scheduler = Scheduler(self, dependencies, compiler)
        self.names = Names(
            self, dependencies, [*self._fallback, *self.book.names, *self._definitions]
        )
        self.sheets = {s.name.upper(): LiveSheet(s, scheduler) for s in self.book.sheets}
        self.sheet = next(iter(self.sheets.values()), None) or self.loose_sheet(Sheet("Sheet1"))
        self._linked_sheets: dict[str, LiveSheet] = {}
        self._runs = [run for sheet in self.sheets.values() for run in editing.mark_formulas(sheet)]
        self._dynamic = [run for run in self._runs if run.source.kind == "dynamic"]
        # If not, reading one spill need not compute those that might have a right to its cells.
        self.spills_may_collide = True
        self._spills = PendingSpills(_whole(self._dynamic))
        self._iterated: list[Part] = []
        self._unconverged: Unconverged | None = None
        self._inputs: dict[tuple[str, Box], Rows] = {}  # in the order they were set
        self._assigned: dict[str, Value] = {}
        self._tables_open: frozenset[int] = frozenset()  # those that this is a scratch copy for
        self._tables_computed: set[Run] = set()
        self._lock = threading.RLock()

    def copy(self) -> Calculation:
        """Return a calculation with the same inputs and no results."""
        other = Calculation(
            self.book,
            self._definitions,
            fallback=self._fallback,
            timeout=self.timeout,
            fast=self.fast,
            locale=self.locale,
        )
        for (sheet, (top, left, _, _)), rows in self._inputs.items():
            other._put(sheet, top, left, rows)
        for name, value in self._assigned.items():
            other.assign(name, value)
        return other

    def loose_sheet(self, sheet: Sheet) -> LiveSheet:
        """Return a sheet of constants that is not in the workbook, for references to point at."""
        return LiveSheet(sheet, self._scheduler)

    def linked_sheet(self, name: str) -> LiveSheet | None:
        if name not in self._linked_sheets and name in self.book.linked.sheets:
            self._linked_sheets[name] = self.loose_sheet(self.book.linked.sheets[name])
        return self._linked_sheets.get(name)

    def find_name(self, name: str, sheet: str | None) -> Named | None:
        return self.names.find(name, sheet)

    def spellings(self) -> list[str]:
        return self.names.spellings()

    def reference(self, text: str) -> Value:
        from xllambda.engine.sheets.indirect import referred_to

        return referred_to(self, text)

    def record_test(self, cell: FormulaRange, records: Ref) -> Callable[[int], Value]:
        from xllambda.engine.sheets.record_tests import record_test

        return record_test(self, cell, records)

    def speculate(self, work: Callable[[], T]) -> T | None:
        return self._scheduler.speculate(work) if self._scheduler.may_speculate else work()

    # Evaluating formulas

    def evaluate(self, tree: n.Node) -> Data:
        """Evaluate a typed formula as if it stood in A1 of the first sheet."""
        return self.run(self.compile(tree))

    def compile(self, tree: n.Node, *, as_reference: bool = False) -> Callable[[], Value]:
        """Return the code of a typed formula, for `run`."""
        with self._evaluating():
            lowered = lowering(self, Place(self.sheet.source.name), Strip(1, 1, 1))
            step = lowered.step(tree, "r") if as_reference else lowered.formula(tree)
            return partial(cold_code(lowered, step), 1)

    def call(self, name: str, arguments: list[Value]) -> Data:
        """Call a defined name."""
        named = self.names.find(name.upper(), self.sheet.source.name)

        def action() -> Value:
            function = named.value() if named else None
            if not isinstance(function, Function):
                raise InputError(f"{name} is not a LAMBDA; use evaluate({name!r})")
            return function.call(arguments.copy())

        return self.run(action)

    def run(self, action: Callable[[], Value]) -> Data:
        """Return the result of compiled code as cells would show it."""
        if self.observer:
            self.observer.begin()
        try:
            return self._settled(lambda: as_shown(action()))
        except StackOverflow:
            return NUM
        finally:
            if self.observer:
                self.observer.end()

    def locate(self, tree: n.Node) -> tuple[LiveSheet, Box] | None:
        """Return the one range that a formula stands for, if it does."""
        found = self._settled(self.compile(tree, as_reference=True))
        if isinstance(found, Ref) and isinstance(found.sheet, LiveSheet):
            return found.sheet, found.box
        return None

    def read(self, sheet: str, box: Box) -> Rows:
        cells = Ref(self.sheets[sheet.upper()], *box)
        return self._settled(lambda: array_of(cells).tolist())

    def result_at(self, sheet: str, row: int, column: int) -> Rows:
        """Return the values that the formula in a cell fills its range with."""
        cell = row, column, row, column
        values = self.read(sheet, cell)
        box = self.sheets[sheet.upper()].boxes.get((row, column))
        return self.read(sheet, box) if box else values

    def _settled(self, action: Callable[[], T]) -> T:
        """Do something again until no late spill and no iteration has changed what it read."""
        with self._evaluating():
            has_iterated = False
            while True:
                self._compute(())
                try:
                    result = with_room_for_frames(action)
                except Blocked as blocked:
                    if not blocked.failure.awaits_iteration(self.book):
                        raise EvaluationError(str(blocked)) from None
                    self.recalculate()
                    continue
                if self._compute_late_spills():
                    continue
                if has_iterated or not self._has_spill_to_iterate():
                    return result
                self.recalculate()
                has_iterated = True

    def _has_spill_to_iterate(self) -> bool:
        """One in a circle has no size until then, and may land on blanks that were read."""
        if not self.book.iteration:
            return False
        failed = failed_cells(r for r in self._scheduler.failed if r.source.kind == "dynamic")
        return any(failure.awaits_iteration(self.book) for _, _, failure in failed)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        with self._lock:
            token, open_tasks = running.set(self), len(self._scheduler.open)
            try:
                with evaluating(self.timeout):
                    yield
            except OutOfTime as error:
                cells = [task.address for task in self._scheduler.open[-1:]]
                where = " > ".join(
                    [*cells, *(running_definitions(error)[-3:] or filter(None, [error.running]))]
                )
                raise OutOfTime(where) from None
            except Exception as error:
                failure = reportable(error)
                raise failure from failure.__cause__
            finally:
                self._scheduler.break_off(open_tasks)
                running.reset(token)
                if self._is_tracking:
                    self._dependencies.update_index()

    # Computing cells

    def recalculate(self) -> None:
        """Compute every cell that is pending."""
        with_room_for_frames(self._recalculate)

    def _recalculate(self) -> None:
        with self._evaluating():
            # Spills go first, as they may land on blanks, and then the runs that are quick whole.
            others = [run for run in self._runs if run.source.kind != "dynamic"]
            self._compute(_whole(self._dynamic))
            self._compute(_whole(run for run in others if run.long))
            for are_single, runs in groupby(others, lambda run: run.top == run.bottom):
                if are_single:
                    self._scheduler.compute_all(list(runs))
                else:
                    self._compute(_whole(run for run in runs if not run.long))
            self._spills = PendingSpills()
            if limits := self.book.iteration:
                self._iterate(limits)
                # A spill in a circle may have landed on blanks that were read.
                for _ in range(_MOST_LATE_SPILLS):
                    if not self._compute(()):
                        break
                    self._iterate(limits)
                self._scheduler.placer.surprises.clear()

    def _iterate(self, limits: Iteration) -> None:
        if cells := cells_in_circles(self.book, self._scheduler):
            self._iterated += cells
            try:
                self._unconverged = iterate(cells, limits, self._scheduler, self.names)
            except BaseException:
                self._forget(cells)
                raise

    def _compute(self, parts: Iterable[Part]) -> bool:
        """Compute cells, and again those that read a blank where a spill then landed.

        Return whether there was such a spill.
        """
        scheduler, pending, was_surprised = self._scheduler, deque(parts), False
        placer = scheduler.placer
        while pending or placer.surprises:
            if not pending:
                surprises, placer.surprises, was_surprised = placer.surprises, [], True
                pending += self._forget_readers(surprises)
                continue
            run, top, bottom = pending.popleft()
            if top < bottom or run.cells[top] is run:
                scheduler.compute(run.sheet, run.column, top, bottom)
        placer.put_out.clear()
        return was_surprised

    def _compute_late_spills(self) -> bool:
        """Compute the formulas that may spill over blanks or spills that were read. Return whether any did."""
        was_surprised = self._compute(())
        while due := self._spills.reaching_what_was_read(self.spills_may_collide):
            was_surprised |= self._compute(due)
        return was_surprised

    def _forget_readers(self, changes: list[Change]) -> list[Part]:
        forgotten = self._dependencies.forget_readers(changes)
        self.round += 1
        self._spills.add(forgotten)
        return forgotten

    def _forget(self, parts: list[Part], changes: Iterable[Change] = ()) -> None:
        self._spills.add(parts)
        own = [change for run, top, bottom in parts for change in run.forget(top, bottom)]
        self._forget_readers([*changes, *own])

    def _data_table(self, run: Run, _: int) -> Value:
        from xllambda.engine.sheets.data_tables import data_table

        if id(run.source) in self._tables_open:
            raise Circle("circular reference: the data table needs its own results")
        scratch = self.copy()
        scratch._tables_open = self._tables_open | {id(run.source)}
        self._tables_computed.add(run)
        table = data_table(run, scratch)
        self.volatile |= scratch._scheduler.has_volatile
        return table

    # Changing the workbook

    def set_values(self, sheet: str, top: int, left: int, rows: Rows) -> None:
        """Put constants in cells, over any formulas, as typing does. What reads them is forgotten."""
        live = self.sheets[sheet.upper()]
        box = (top, left, top + len(rows) - 1, left + len(rows[0]) - 1)
        with self._evaluating():
            if editing.may_be_spilled_into(live, box):
                while due := self._spills.reaching(live, box):
                    self._compute(due)
            editing.refuse_parts(live, box)
            self._put(sheet, top, left, rows)

    def _put(self, sheet: str, top: int, left: int, rows: Rows) -> None:
        box = (top, left, top + len(rows) - 1, left + len(rows[0]) - 1)
        changes = editing.overwrite(self.sheets[sheet.upper()], box, rows, self._run_of)
        self._inputs.pop((sheet.upper(), box), None)
        self._inputs[sheet.upper(), box] = rows
        # No one can tell what these would read for other inputs, or after other passes.
        always = [*self._iterated, *_whole(self._tables_computed)]
        self._iterated, self._tables_computed, self._unconverged = [], set(), None
        self._forget(always, changes)

    def _run_of(self, source: FormulaRange, sheet: LiveSheet) -> Run:
        return next(
            run
            for run in self._runs
            if run.sheet is sheet
            and run.column == source.column
            and run.top <= source.row <= run.bottom
        )

    def assign(self, name: str, value: Value) -> None:
        """Give a defined name a value in place of its formula."""
        named = self.names.find(name.upper(), self.sheet.source.name)
        assert named
        with self._evaluating():
            self._assigned[name] = value
            named.assign(value)
            self.forget_values()

    def redefine(self, definition: Definition) -> None:
        """Give a name another formula. Every value is forgotten, and other code is kept."""
        with self._evaluating():
            self.names.redefine(definition)
            self.edition += 1
            for run in self._runs:
                run.compiled = None
            self.forget_values()

    def forget_values(self) -> None:
        self.names.forget()
        self.round += 1
        self._spills = PendingSpills(_whole(self._dynamic))
        for run in self._runs:
            run.forget(run.top, run.bottom)

    # Results

    def results(self) -> Iterator[Result]:
        """Yield the formulas that have values. The values are in each sheet's `current`."""
        return results_of(self._runs)

    def unevaluated(self) -> list[Unevaluated]:
        return unevaluated_in(run for run in self._runs if run in self._scheduler.failed)

    def unconverged(self) -> list[Unconverged]:
        return [self._unconverged] if self._unconverged else []

    def store_results(self) -> None:
        """Compute every cell and keep the results in the book, to be written as cached values.

        A cell that cannot be evaluated keeps what it had.
        """
        self.recalculate()
        for sheet in self.sheets.values():
            editing.store(sheet)


def _whole(runs: Iterable[Run]) -> list[Part]:
    return [Part(run, run.top, run.bottom) for run in runs]
