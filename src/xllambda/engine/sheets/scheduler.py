"""Computing cells when they are first needed.

A formula that reads a pending cell computes it there and then. So that a long chain needs no stack,
that nests only so deep: beyond it, the inner formulas are broken off and started again once the
cells that they wait for are done.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from xllambda.engine.compiler.host import Host
from xllambda.engine.compiler.runtime import StackOverflow
from xllambda.engine.sheets.dependencies import Dependencies, Part
from xllambda.engine.sheets.dependents import Dependents
from xllambda.engine.sheets.live_sheet import LiveSheet
from xllambda.engine.sheets.markers import (
    Blocked,
    Circle,
    Failure,
    GivenUp,
    Run,
    Spill,
    Task,
)
from xllambda.engine.sheets.placing import Placer
from xllambda.engine.sheets.reports import reportable
from xllambda.engine.sheets.run_compiler import RunCompiler
from xllambda.engine.values.limits import OutOfTime, check_time
from xllambda.engine.values.references import value_of
from xllambda.engine.values.types import NUM, Scalar
from xllambda.syntax.address import Box

if TYPE_CHECKING:
    from xllambda.engine.sheets.long_runs import LongRuns, Member

T = TypeVar("T")
_RESTART_LEVEL = 32  # formulas that are nested less deeply are never broken off
_DEEPEST_LEVEL = 112
_LONGEST_CIRCLE_SHOWN = 20
_CELLS_BETWEEN_LOOKS = 16  # at the clock


class _Job(NamedTuple):
    sheet: LiveSheet
    column: int
    top: int
    bottom: int
    open_tasks: int  # how many there were when it began


class _TooDeep(BaseException):
    def __init__(self, job: _Job) -> None:
        self.jobs = [job]  # the innermost first


class Scheduler:
    def __init__(self, host: Host, dependencies: Dependencies, compiler: RunCompiler) -> None:
        self.open: list[Task] = []
        self.placer = Placer(host, dependencies)
        self.failed: dict[Run, None] = {}  # in order
        self._host = host
        self._dependencies = dependencies
        self._compiler = compiler
        self._level = 0
        self._speculating_from = 0  # the first of the open tasks that is speculative
        self.volatile: set[Part] = set()  # the cells whose own formulas used the clock or chance
        self._volatility: Dependents | None = None

    @cached_property
    def _long_runs(self) -> LongRuns:
        from xllambda.engine.sheets.long_runs import LongRuns  # slow to import

        return LongRuns(self, self._host, self._dependencies, self._compiler)

    def note_use(self, sheet: LiveSheet, box: Box) -> None:
        self._host.references_made += 1
        reader = self._dependencies.reader
        is_for_all_rows = type(reader) is Run and reader.is_widening
        self._dependencies.note(sheet, box, 0 if is_for_all_rows else self._host.row)

    @property
    def has_volatile(self) -> bool:
        return bool(self.volatile)

    def is_volatile(self, sheet: LiveSheet, box: Box) -> bool:
        self._volatility = self._volatility or Dependents(self._dependencies, self.volatile)
        return self._volatility.reaches(sheet, box)

    def value_at(self, sheet: LiveSheet, row: int, column: int) -> Scalar:
        """Return the value of a cell that holds a marker, or raise what keeps it from having one."""
        cells = sheet.columns[column]
        marker = cells[row]
        if type(marker) is Run:
            self.compute(sheet, column, row, row)
        elif type(marker) is Spill:
            anchor = marker.run.cells[marker.row]
            # Where circles are iterated, a reader that took a blank would be left out of its own.
            may_shrink = marker.run.source.kind == "dynamic" and not self._host.book.iteration
            if type(anchor) is Task and may_shrink:
                self._give_up_at(anchor)
                marker.read_early.append((row, column))
                return None
            try:
                sheet.value(marker.row, marker.run.column)
            except Blocked:
                if cells[row] is marker:  # otherwise the cell itself says whether it has a value
                    raise
        elif type(marker) is Task:
            self._give_up_at(marker)
            raise _circle(self.open[marker.index :])
        value = cells[row]
        if type(value) is Failure:
            raise Blocked(value)
        return value

    def _give_up_at(self, waiting: Task) -> None:
        if waiting.index < self._speculating_from:
            raise GivenUp

    def compute(self, sheet: LiveSheet, column: int, top: int, bottom: int) -> None:
        """Compute the pending formulas in part of a column. One that fails gets a Failure."""
        level, host, dependencies = self._level, self._host, self._dependencies
        open_tasks = len(self.open)
        if level == _RESTART_LEVEL:
            return self._compute_without_nesting(_Job(sheet, column, top, bottom, open_tasks))
        if level == _DEEPEST_LEVEL:
            raise _TooDeep(_Job(sheet, column, top, bottom, open_tasks))
        outer_cell = host.sheet, host.row, host.column
        outer_state = host.volatile, host.positional, host.depth, dependencies.reader
        self._level, self._volatility = level + 1, None
        host.volatile, host.depth = False, 0
        cells = sheet.columns[column]
        try:
            while top <= bottom:
                run = cells[top]
                if type(run) is Run:
                    last = bottom if bottom < run.bottom else run.bottom
                    if not (run.long and self._long_runs.look_ahead(run, top, last)):
                        run.count(last + 1 - top)
                        self.one_by_one(run, ((run, 0, None),), range(top, last + 1))
                    top = last
                top += 1
        except _TooDeep as too_deep:
            too_deep.jobs.append(_Job(sheet, column, top, bottom, open_tasks))
            raise
        finally:
            self._level = level
            host.sheet, host.row, host.column = outer_cell
            host.volatile, host.positional, host.depth, dependencies.reader = outer_state

    def compute_all(self, runs: list[Run]) -> None:
        """Compute many runs of one cell in one go. No formula may be running."""
        # Rows that are filled across mostly need the column before, so they go column by column.
        runs = sorted(runs, key=lambda run: run.column - run.source.formula.column)
        host, cells = self._host, [(run, run.top, None) for run in runs]
        outer = host.sheet, host.row, host.column, host.volatile
        self._volatility, host.volatile = None, False
        try:
            self.one_by_one(runs[0], cells, range(1))
        finally:
            host.sheet, host.row, host.column, host.volatile = outer
            self._dependencies.reader = None

    def _compute_without_nesting(self, job: _Job) -> None:
        jobs = [job]
        self._level += 1
        try:
            while jobs:
                sheet, column, top, bottom, open_tasks = jobs.pop()
                self.break_off(open_tasks)
                try:
                    self.compute(sheet, column, top, bottom)
                except _TooDeep as too_deep:
                    jobs += reversed(too_deep.jobs)
        finally:
            self._level -= 1

    def break_off(self, kept: int) -> None:
        """Make the cells of all but so many open tasks pending again."""
        while len(self.open) > kept:
            task = self.open.pop()
            task.owner.task = task.outer
            if task.run.cells[task.row] is task:
                task.run.cells[task.row] = task.run

    def one_by_one(self, owner: Run, members: Sequence[Member], rows: range) -> bool:
        """For each row, compute a cell of each member: the one that is so many rows further down."""
        host, dependencies = self._host, self._dependencies
        task = owner.task = Task(owner, len(self.open))
        self.open.append(task)
        for base in rows:
            for run, offset, code in members:
                row, cells = base + offset, run.cells
                if row < run.top or row > run.bottom or cells[row] is not run:
                    continue
                host.sheet, host.column = run.sheet, run.column
                if not (row + host.column) % _CELLS_BETWEEN_LOOKS:
                    check_time()
                cells[row] = task
                task.run = dependencies.reader = run
                task.row = host.row = row
                try:
                    value = (code or run.code or self._compiler.code(run))(row)
                    if type(value) is float and not run.spills:
                        cells[row] = value + 0.0  # which makes 0 of -0
                    elif type(value) is str and not run.spills:
                        cells[row] = value
                    else:
                        self.placer.place(run, row, value)
                except StackOverflow:
                    self.placer.place(run, row, NUM)
                except OutOfTime:
                    raise
                except Exception as error:
                    self._fail(run, row, error)
                if host.volatile:
                    host.volatile = False
                    self.volatile.add(Part(run, row, row))
        owner.task = self.open.pop().outer
        return True

    def compute_in_place(self, run: Run, row: int) -> None:
        """Compute a cell again. Meanwhile it keeps its value, which its formula may read."""
        host, dependencies = self._host, self._dependencies
        outer = host.sheet, host.row, host.column, dependencies.reader
        host.sheet, host.row, host.column, dependencies.reader = run.sheet, row, run.column, run
        host.volatile = False
        check_time()
        try:
            try:
                value = value_of((run.code or self._compiler.code(run))(row))
            except StackOverflow:
                value = NUM
            if row in run.spills:
                run.expect(row, run.sheet.boxes[row, run.column])
            self.placer.place(run, row, value)
        except OutOfTime:
            raise
        except Exception as error:
            self._fail(run, row, error)
        finally:
            host.sheet, host.row, host.column, dependencies.reader = outer
        if host.volatile:
            self.volatile.add(Part(run, row, row))

    def _fail(self, run: Run, row: int, error: Exception) -> None:
        if isinstance(error, Blocked):
            failure = error.failure
        else:
            failure = Failure(run.sheet.source.address(row, run.column), reportable(error))
        self.placer.fail(run, row, failure)
        self.failed[run] = None

    def speculate(self, work: Callable[[], T]) -> T | None:
        """Do work that may read cells needlessly. Return None if one of them is waiting."""
        outer, self._speculating_from = self._speculating_from, len(self.open)
        try:
            return work()
        except GivenUp:
            self.break_off(self._speculating_from)
            return None
        finally:
            self._speculating_from = outer

    def compute_ahead(self, sheet: LiveSheet, column: int, top: int, bottom: int) -> None:
        if self.may_speculate:
            self.speculate(lambda: self.compute(sheet, column, top, bottom))

    @property
    def may_speculate(self) -> bool:
        """What is broken off is started again outside any speculation, so none may be."""
        return self._level <= _RESTART_LEVEL


def _circle(tasks: list[Task]) -> Circle:
    addresses = [task.address for task in tasks[:_LONGEST_CIRCLE_SHOWN]]
    if len(tasks) > _LONGEST_CIRCLE_SHOWN:
        addresses[-1] = f"({len(tasks) - _LONGEST_CIRCLE_SHOWN + 1:,} more)"
    return Circle("circular reference: " + " -> ".join([*addresses, addresses[0]]))
