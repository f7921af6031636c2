"""Running typed code. Formulas have no effects, so where a check fails the general code can start again.

Where checks fail often, the code is written anew with less assumed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from traceback import walk_tb
from types import CodeType
from typing import Any

from xllambda.engine.compiler import runtime
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.host import Host
from xllambda.engine.compiler.runtime import Entry, decline
from xllambda.engine.compiler.typed import holding
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.assuming import described
from xllambda.engine.compiler.typed.kinds import Known, Site, Typed, Unfit
from xllambda.engine.compiler.typed.lessons import Lessons, Stale
from xllambda.engine.compiler.typed.support import DEEPEST, NAMES
from xllambda.engine.compiler.typed.translating import Translator
from xllambda.engine.functions.calling import spread
from xllambda.engine.values.context import Kept
from xllambda.engine.values.types import Value
from xllambda.errors import XllambdaError
from xllambda.syntax.address import MAX_ROW

_MOST_EDITIONS = 12
_MOST_PASSES = 40
_MOST_KEPT = 200  # sources
_FEWEST_MISSES = 4
_RUNS_PER_MISS = 30  # with fewer, the general code at that place is the quicker
_ELEMENTS_PER_MISS = 50  # of a total, which cost as much as a miss itself
_EDITIONS_TO_SETTLE = 2  # until then, any argument of a new kind is taken in at once
_SHALLOW = 20  # frames. After a miss deeper down, each level above it would miss again.
TOTAL, _EDITION = "total", "edition"


def _compiled() -> Kept[str, CodeType]:
    """The parts of a model that differ only in their cells have the same source."""
    return Kept(
        lambda text: compile(text, runtime.FILE_NAME, "exec", dont_inherit=True), _MOST_KEPT
    )


class Speculation:
    """Its code takes the depth of the stack, and then a value for each of `names`."""

    def __init__(self, host: Host, label: str, step: s.Lambda, names: Sequence[str]) -> None:
        self._host = host
        self._label = label
        self._step = step
        self._names = names
        self._lessons = Lessons()
        self._misses: Counter[Site] = Counter()
        self._editions = 0
        self._globals: dict[str, Any] = {}
        self._sites: list[Site] = []
        self._code: Callable[..., Any] | None = None
        self.has_given_up = False

    def _write(self, t: Translator) -> None:
        raise NotImplementedError

    def _learn(self, values: Sequence[Value]) -> bool:
        """Return whether any is of another kind than was assumed."""
        changes = [
            self._lessons.widen(name, described(value, name, _longest(name)))
            for name, value in zip(self._names, values, strict=True)
        ]
        return any(changes)

    def _translated(self) -> Translator:
        for _ in range(_MOST_PASSES):
            t = Translator(self._host, self._lessons)
            try:
                self._write(t)
            except Stale:
                continue
            return t
        raise Unfit

    def _compile(self) -> None:
        self._editions += 1
        self._misses.clear()
        try:
            if self._editions > _MOST_EDITIONS:
                raise Unfit
            w = self._translated().w
            source, self._sites = w.source()
            code = self._host.cache(_compiled)[source]
        except (Unfit, XllambdaError, SyntaxError):  # Python limits how deeply blocks nest
            self.has_given_up = True
            return
        self._globals = {"__builtins__": NAMES, runtime.LABEL: self._label, **w.objects}
        self._globals.update(calls_left=0, runs=0)
        exec(code, self._globals)
        self._code = self._globals.pop("run")

    def _unboxed(self, t: Translator) -> dict[str, Typed]:
        w, values = t.w, {}
        w.do("global calls_left, runs")
        w.check(f"{w.object(self._host)}.edition == {self._host.edition}", _EDITION)
        if self._step.calls:
            w.check(f"depth < {DEEPEST}")
        for name in self._names:
            with w.blaming((name, "given")):
                values[name] = holding.unboxed(w, name, self._lessons.kinds[name], _longest(name))
        return values

    def _missed(self, miss: Exception, values: Sequence[Value], size: int = 0) -> None:
        """`size` is that of a fold's total, which each miss has to put together and take apart."""
        places = [
            at for frame, at in walk_tb(miss.__traceback__) if frame.f_globals is self._globals
        ]
        if not places:  # it was an earlier edition, which was still running
            return
        site = self._sites[places[-1] - 1]
        self._misses[site] += 1 + size // _ELEMENTS_PER_MISS
        is_often = self._misses[site] * _RUNS_PER_MISS > self._globals["runs"]
        if site == _EDITION:
            self._code = None
        elif site in [(name, "given") for name in self._names]:
            if is_often or self._editions <= _EDITIONS_TO_SETTLE:
                self._start_again(self._learn(values))
        elif self._misses[site] >= _FEWEST_MISSES and (is_often or len(places) > _SHALLOW):
            self._start_again(self._lessons.blame(site))

    def _start_again(self, has_learnt: bool) -> None:
        self._code, self.has_given_up = None, not has_learnt


def _longest(name: str) -> float:
    """A fold's total is taken apart once for many rounds."""
    return MAX_ROW if name == TOTAL else k.LONGEST_LINE


class TypedCall(Speculation):
    """`install` is told what to call with the captured values and the arguments.

    That may return NotImplemented.
    """

    def __init__(
        self, host: Host, label: str, step: s.Lambda, install: Callable[[Entry], None]
    ) -> None:
        self._captured = s.free_names(step)
        super().__init__(host, label, step, [*self._captured, *(p.name for p in step.parameters)])
        self._install = install
        install(self._first_call)

    def _first_call(self, depth: int, *values: Value) -> Value:
        self._learn(values)
        self._compile()
        self._install(self._code or decline)
        return spread(self._code or decline, [depth, *values])

    def _declined(self, miss: Exception, values: Sequence[Value]) -> Value:
        self._missed(miss, values)
        self._install(self._code or (decline if self.has_given_up else self._first_call))
        return NotImplemented

    def _write(self, t: Translator) -> None:
        w, names = t.w, ", ".join(self._names)
        with w.inside(w.opened(f"def run(depth, {names})")):
            with w.inside(w.opened("try")):
                values = self._unboxed(t)
                w.do("runs += 1")
                function = Known(self._step, {name: values[name] for name in self._captured})
                result = t.call(function, [values[p.name] for p in self._step.parameters], 0)
                w.do(f"return {holding.boxed(w, result, is_last_use=True)}")
            w.do(f"except MISSES as miss: return {w.object(self._declined)}(miss, [{names}])")
