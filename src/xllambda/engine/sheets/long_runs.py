"""Computing a long run as a whole, which is much quicker than cell by cell on demand.

That may be more than was asked for, so it is speculative: if it meets a cell that is waiting, that
shows no circle, and it is given up.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from xllambda.engine.compiler.areas import Area
from xllambda.engine.compiler.batches import Batch, attempt
from xllambda.engine.compiler.chained import Column, needs_only_its_row, whole_row, with_parts_ahead
from xllambda.engine.compiler.compiling import (
    Code,
    Widened,
    interpreted_code,
    typed_code_of,
    widened_code,
)
from xllambda.engine.compiler.host import Host
from xllambda.engine.compiler.steps import Step, links_in
from xllambda.engine.sheets.chains import chain_of
from xllambda.engine.sheets.dependencies import Dependencies, Part
from xllambda.engine.sheets.markers import LONG, GivenUp, Run
from xllambda.engine.sheets.placing import as_shown
from xllambda.engine.sheets.run_compiler import RunCompiler
from xllambda.engine.values.arrays import as_array
from xllambda.engine.values.limits import OutOfTime, check_time
from xllambda.engine.values.types import FLOAT, Value

T = TypeVar("T")
_WORTH_PARTS_AHEAD = 200  # cells
_FIRST_ROWS = 2  # of a chain, which may read what is no part of it
_ROWS_BETWEEN_LOOKS = 64  # at the clock
# A run, how many rows further down than the others it is, and any code for just this pass.
Member = tuple[Run, int, Code | None]


class CellByCell(Protocol):
    """The scheduler."""

    failed: dict[Run, None]
    volatile: set[Part]

    @property
    def may_speculate(self) -> bool: ...

    def speculate(self, work: Callable[[], T]) -> T | None: ...

    def one_by_one(self, owner: Run, members: Sequence[Member], rows: range) -> bool: ...


class LongRuns:
    def __init__(
        self, scheduler: CellByCell, host: Host, dependencies: Dependencies, compiler: RunCompiler
    ) -> None:
        self._scheduler = scheduler
        self._host = host
        self._dependencies = dependencies
        self._compiler = compiler

    def look_ahead(self, run: Run, top: int, bottom: int) -> bool:
        """Do for a long run what pays. Return whether that has computed these rows."""
        if run.is_widening:
            raise GivenUp
        if run.task:
            if top == bottom and not run.looked_along_chain and self._scheduler.may_speculate:
                # A cell needs another of its own run. Starting from the far end, none has to wait.
                run.looked_along_chain = True
                above, below = range(run.top, top), range(run.bottom, top, -1)
                self._along_chain(run, above if top < run.task.row else below)
            return False
        run.asked += bottom + 1 - top
        if run.asked < run.long or not (self._host.fast and self._scheduler.may_speculate):
            return False
        if bottom + 1 - top >= run.long:
            return self._as_a_whole(run, top, bottom)
        return run.widens and self._widen(run, run.top, run.bottom)

    def _as_a_whole(self, run: Run, top: int, bottom: int) -> bool:
        chain = chain_of(run, top, self._compiler.areas_of)
        if not chain.direction:
            return run.widens and self._widen(run, top, bottom)
        rows = range(top, bottom + 1)
        return self._along_chain(run, rows if chain.direction > 0 else rows[::-1])

    def _along_chain(self, run: Run, rows: range) -> bool:
        """Compute the runs that need each other's rows together, row by row."""
        if not rows:
            return False
        chain = chain_of(run, rows[0], self._compiler.areas_of)
        for other in chain.inputs:
            if other.widens and not other.task and not other.is_widening:
                self._widen(other, other.top, other.bottom)
        runs = [member for member, _ in chain.members]
        for member in runs:
            member.widens = False
        low, high = sorted((rows[0], rows[-1]))
        steps = [self._rest(each, low + down, high + down, runs) for each, down in chain.members]
        if all(step and needs_only_its_row(step) for step in steps) and chain.is_level:
            together = [(each, step) for each, step in zip(runs, steps, strict=True) if step]
            if self._scheduler.speculate(partial(self._whole_rows, run, together, rows)):
                return True
        members: list[Member] = []
        for (member, down), step in zip(chain.members, steps, strict=True):
            member.count(len(rows))
            members.append((member, down, typed_code_of(self._host, step) if step else None))
        scheduler = self._scheduler
        return bool(scheduler.speculate(partial(scheduler.one_by_one, run, members, rows)))

    def _whole_rows(self, owner: Run, steps: list[tuple[Run, Step]], rows: range) -> bool:
        """Compute the rows that all the runs have with one piece of code. Return whether all went."""
        top = max(min(rows[0], rows[-1]), *(run.top for run, _ in steps))
        bottom = min(max(rows[0], rows[-1]), *(run.bottom for run, _ in steps))
        shared = range(top, bottom + 1)[:: rows.step][_FIRST_ROWS:]
        if len(shared) < _WORTH_PARTS_AHEAD or not shared:
            return False
        members = [(run, 0, interpreted_code(step)) for run, step in steps]
        self._scheduler.one_by_one(owner, members, range(rows[0], shared[0], rows.step))
        top, bottom = sorted((shared[0], shared[-1]))
        if any(run.cells[top : bottom + 1].count(run) < len(shared) for run, _ in steps):
            return False
        host = self._host
        code = typed_code_of(host, whole_row([(host.variable(), r.cells, s) for r, s in steps]))
        for run, _ in steps:
            run.is_widening = True  # as no cell is marked as running, none may be waited for
        try:
            for start in range(0, len(shared), _ROWS_BETWEEN_LOOKS):
                check_time()
                for row in shared[start : start + _ROWS_BETWEEN_LOOKS]:
                    code(row)
        except OutOfTime:
            raise
        except Exception:  # the cells that are left will show why
            return False
        finally:
            for run, _ in steps:
                run.is_widening = False
        return shared[-1] == rows[-1]

    def _rest(self, run: Run, top: int, bottom: int, chain: list[Run]) -> Step | None:
        """Return what is left to do in each of these rows, for the inputs as they are now."""
        top, bottom = max(top, run.top), min(bottom, run.bottom)
        if run.cells[top : bottom + 1].count(run) < _WORTH_PARTS_AHEAD or not self._is_plain(run):
            return None
        if run.is_widening or not (formula := self._compiler.lowered(run)):
            return None

        def is_chained(area: Area) -> bool:
            return any(other.is_reached(area, run) for other in chain)

        def ahead(step: Step) -> Column | None:
            code = widened_code(self._host, step)
            batch = code and self._scheduler.speculate(partial(self._batch, run, code, top, bottom))
            if batch is None or batch.ndim > 1:  # an array of one element is not its element
                return None
            return ([None] * top + batch.tolist()).__getitem__

        return with_parts_ahead(formula.step, is_chained, ahead)

    def _widen(self, run: Run, top: int, bottom: int) -> bool:
        run.widens = bool(self._scheduler.speculate(partial(self._at_once, run, top, bottom)))
        return run.widens

    def _is_plain(self, run: Run) -> bool:
        host = self._host
        if not host.fast or host.observer or host.book.rounds_as_displayed:
            return False
        return not (run.spills or run.has_overwritten or run in self._scheduler.failed)

    def _at_once(self, run: Run, top: int, bottom: int) -> bool:
        formula = self._compiler.lowered(run) if self._is_plain(run) else None
        if not formula or any(run.is_reached(area, run) for area in formula.areas):
            return False
        if run.long == LONG and bottom - top < _WORTH_PARTS_AHEAD and links_in(formula.step):
            return False  # lowering a library's names again would cost more than it may save
        host, code, used_clock = self._host, formula.widened, False
        if code is None:
            return False

        def at_one_moment(row: int, rows: Batch) -> Value:
            """Chance must be drawn anew for each row, but all may share the clock."""
            nonlocal used_clock
            result = code(row, rows)
            if host.volatile and formula.needs_no_chance:
                host.volatile, used_clock = False, True
            return result

        batch = self._batch(run, at_one_moment, top, bottom)
        if batch is None:
            return False
        results = batch.reshape(-1, 1)
        shown = results + 0.0 if results.dtype is FLOAT else as_array(as_shown(results))
        if shown.shape != results.shape:  # there is a LAMBDA among them
            return False
        run.cells[top : bottom + 1] = shown.ravel().tolist()
        if used_clock:
            self._scheduler.volatile.add(Part(run, top, bottom))
        return True

    def _batch(self, run: Run, code: Widened, top: int, bottom: int) -> Batch | None:
        host = self._host
        host.sheet, host.row, host.column, host.positional = run.sheet, top, run.column, False
        self._dependencies.reader, run.is_widening = run, True
        try:
            batch = attempt(host, lambda rows: code(top, rows[0]), [np.arange(top, bottom + 1)])
        finally:
            run.is_widening = False
        return None if host.positional else batch
