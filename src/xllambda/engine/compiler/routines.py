"""A LAMBDA's code. It is interpreted once, then compiled, and gets other forms if it is much used."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from xllambda.engine.compiler import costs, drawing, folds
from xllambda.engine.compiler import python_ast as py
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.batches import Batch, attempt
from xllambda.engine.compiler.generating import Printer
from xllambda.engine.compiler.host import Host
from xllambda.engine.compiler.interpreting import CLOSURE, DEPTH, Variables, interpreted
from xllambda.engine.compiler.runtime import Closure, Entry, bound, check
from xllambda.engine.compiler.widening import widened
from xllambda.engine.functions.calling import spread
from xllambda.engine.values.arrays import from_list
from xllambda.engine.values.types import FLOAT, Array, Function, Loop, LoopKind, Ref, Value

if TYPE_CHECKING:
    from xllambda.engine.compiler.lockstep import Lockstep
    from xllambda.engine.compiler.typed.rounds import TypedLoop

# Calls that must add up before another form of a LAMBDA is worth its compiling.
_WORTH_WIDENING = 40
_WORTH_TYPING = 150
_FEWEST_IN_STEP = 24
_FEWEST_AT_ONCE = 5
_MOST_DECLINES = 4


def printer_for(host: Host, label: str) -> Printer:
    return Printer(host, label, partial(routine_of, host, label))


def routine_of(host: Host, label: str, step: s.Lambda) -> Routine:
    step.routine = step.routine or Routine(host, label, step)
    routine: Routine = step.routine
    return routine


def closure_in(host: Host, label: str, step: s.Lambda, variables: Variables) -> Closure:
    return routine_of(host, label, step).closure(variables)


def _holds_ranges(column: Array) -> bool:
    """Typed code can do nothing with such rows, and in step they are read as one batch."""
    first = column.item(0)
    return len(column) >= _FEWEST_IN_STEP and type(first) is Ref and first.shape != (1, 1)


class _FirstClosure(Closure):
    """One that is made before its LAMBDA has run. Many run only once, and are never compiled."""

    __slots__ = ("_variables",)

    def __init__(self, routine: Routine, variables: Variables) -> None:
        compiled: Entry | None = None

        def code(depth: int, *arguments: Value) -> Value:
            nonlocal compiled
            if not routine.has_run:
                return routine.interpret(variables, depth, arguments)
            compiled = compiled or routine.closure(variables).code
            return spread(compiled, [depth, *arguments])

        super().__init__(routine, code)
        self._variables = variables

    @property
    def captured(self) -> dict[str, Any]:
        by_name = {variable.name: value for variable, value in self._variables.items()}
        return {name: by_name[name] for name in self.routine.free_names}

    @property
    def is_compiled(self) -> bool:
        return False


class Routine:
    """Each other form takes, as its first parameters, the variables that the closure captured."""

    def __init__(self, host: Host, label: str, step: s.Lambda) -> None:
        self.context = host
        self.step = step
        self.count = len(step.parameters)
        self.typed: Entry = self._count_call  # it may return NotImplemented
        self.label = label
        self.has_run = False
        self.is_named = False
        self._edition = host.edition
        self._calls = 0
        self._declines = 0  # in a row
        self._forms: dict[object, Callable[..., Any] | None] = {}
        self._loops: dict[LoopKind, TypedLoop] = {}

    @cached_property
    def free_names(self) -> list[str]:
        return s.free_names(self.step)

    def closure(self, variables: Variables) -> Closure:
        """Make a closure outside generated code."""
        first = _FirstClosure(self, variables.copy())
        if not self.has_run:
            return first
        captured = first.captured
        if "closure" not in self._forms:
            printer = printer_for(self.context, self.label)
            closure = printer.closure(self.step, self.is_named or self.step.recurses)
            self._forms["closure"] = printer.finish([*captured], closure)
        make = self._forms["closure"]
        assert make
        return spread(make, [*captured.values()])

    def interpret(self, captured: Variables, depth: int, arguments: Sequence[Value]) -> Value:
        self.has_run = True
        if self.step.calls:
            check(depth)
        given = bound(self.step, arguments)
        own = {DEPTH: depth, CLOSURE: partial(closure_in, self.context, self.label)}
        result: Value = interpreted(self.step.body, captured | given | own)
        return result

    def _count_call(self, *_: object) -> Value:
        self._calls += 1
        if self._calls >= self._calls_until_typed:
            self.specialise()
        return NotImplemented

    @cached_property
    def _calls_until_typed(self) -> int:
        """Operators alone cost the general code little."""
        has_functions = any(isinstance(step, s.Call) for step in s.walk(self.step))
        return _WORTH_TYPING * (1 if has_functions or len(s.links_in(self.step)) > 1 else 4)

    def specialise(self) -> None:
        from xllambda.engine.compiler.typed.speculating import TypedCall  # slow to import

        TypedCall(self.context, self.label, self.step, partial(setattr, self, "typed"))

    def takes_values(self, position: int, uses: frozenset[str]) -> bool:
        return self.context.may_specialise and s.all_uses(self.step.parameters[position]) <= uses

    def at_once(self, closure: Closure, batches: list[Batch]) -> Array | None:
        if len(batches) != self.count or not self._is_worth(len(batches[0]), _WORTH_WIDENING):
            return None
        if self._is_worth(len(batches[0]), _WORTH_TYPING) and self._suits_a_loop:
            return None
        results = self._run_widened(closure, self.step.body, self.step.parameters, batches)
        return None if results is None else results.reshape(-1, 1)

    def in_step(self, closure: Closure, columns: Sequence[Array]) -> list[Value] | None:
        if len(columns[0]) < _FEWEST_IN_STEP or not self.context.may_specialise:
            return None
        return self._lockstep.results(closure, columns)

    @cached_property
    def _lockstep(self) -> Lockstep:
        from xllambda.engine.compiler.lockstep import Lockstep  # slow to import

        return Lockstep(self.context, partial(closure_in, self.context))

    def running_total(self, closure: Closure, start: float, items: Array) -> Array | None:
        """Fold `total + f(item)` by computing all the terms at once, and adding them up in order."""
        term = folds.term_of(self.step, "last +")
        if not (term and self._is_worth(items.size, _WORTH_WIDENING)):
            return None
        terms = self._run_widened(closure, term, self.step.parameters[1:], [items.ravel()])
        if terms is None or terms.dtype is not FLOAT:
            return None
        if terms.ndim > 1 and not isinstance(closure.call([start, items.item(0)]), np.ndarray):
            return None  # it is not known whether the total becomes an array of one element
        with np.errstate(all="ignore"):
            totals = np.add.accumulate(np.concatenate([[start], terms.ravel()]))
            sizes = np.abs(totals)
            # Excel snaps to 0 what is tiny beside the total before it.
            is_tiny = (sizes[1:] < sizes[:-1] * 1e-14 + 1e-280) & (sizes[1:] != 0)
        if is_tiny.any() or not np.isfinite(totals[-1]):
            return None
        return totals[1:].reshape(terms.shape)

    def term_of(self, closure: Closure, name: str, calls: int) -> Function | None:
        term = folds.term_of(self.step, name)
        if not (term and self._is_worth(calls, _WORTH_WIDENING)):
            return None
        item = self.step.parameters[1:]
        function = replace(self.step, parameters=item, required=1, body=term)
        return self._beside(closure, name, function)

    def hoisted(self, closure: Closure, items: Array) -> tuple[Function, list[Array]] | None:
        if self.count != 2 or not self._is_worth(items.size, _WORTH_TYPING):
            return None
        columns = []
        for part in self._hoisting.parts:
            column = self._run_widened(closure, part, self.step.parameters[1:], [items.ravel()])
            if column is None or column.ndim > 1:  # an array of one element is not its element
                return None
            columns.append(column)
        return (
            (self._beside(closure, "rest", self._hoisting.function), columns) if columns else None
        )

    @cached_property
    def _hoisting(self) -> folds.Hoisting:
        return folds.Hoisting(self.context, self.step)

    def drawn_ahead(self, closure: Closure, calls: int) -> tuple[Function, list[Array]] | None:
        if not self._is_worth(calls, _WORTH_TYPING) or not self._drawing[1]:
            return None
        function, draws = self._drawing
        columns = [from_list([draw() for _ in range(calls)], (calls,)) for draw in draws]
        return self._beside(closure, "drawn", function), columns

    @cached_property
    def _drawing(self) -> tuple[s.Lambda, list[drawing.Draw]]:
        return drawing.drawn_ahead(self.context, self.step)

    def _beside(self, closure: Closure, key: str, function: s.Lambda) -> Function:
        """Return another LAMBDA that captures what the closure has."""
        make = self._forms.get(key)
        if make is None:
            printer = self._printer()
            make = self._forms[key] = printer.finish([*closure.captured], printer.value(function))
        return make(*closure.captured.values())

    def _is_worth(self, calls: int, enough: int) -> bool:
        is_enough = self._calls + calls >= enough
        return self.context.may_specialise and calls >= _FEWEST_AT_ONCE and is_enough

    def _run_widened(
        self, closure: Closure, body: s.Step, parameters: list[s.Variable], batches: list[Batch]
    ) -> Batch | None:
        if self._edition != self.context.edition:  # widened code has copies of names' formulas
            self._edition, self._forms = self.context.edition, {}
        if body not in self._forms:
            self._forms[body] = None
            if step := widened(body, parameters):
                printer = self._printer()
                names = [*closure.captured, "depth", *(p.name for p in parameters)]
                self._forms[body] = printer.finish(names, printer.value(step))
        code = self._forms[body]
        if code is None:
            return None
        known = [*closure.captured.values(), self.context.depth]
        results = self.context.speculate(
            lambda: attempt(self.context, lambda given: spread(code, known + given), batches)
        )
        self._declines = self._declines + 1 if results is None else 0
        if self._declines == _MOST_DECLINES:
            self._forms[body] = None
        return results

    def loop(self, closure: Closure, kind: LoopKind, columns: Sequence[Array]) -> Loop | None:
        count, is_worth = (
            len(columns) + (kind != "map"),
            self._is_worth(len(columns[0]), _WORTH_TYPING),
        )
        self._calls += len(columns[0])
        if count != self.count or not is_worth or (kind == "map" and _holds_ranges(columns[0])):
            return None
        captured, depth = closure.captured, self.context.depth + count + 1
        if kind not in self._loops:
            from xllambda.engine.compiler.typed.rounds import TypedLoop  # slow to import

            self._loops[kind] = TypedLoop(self.context, self.label, self.step, [*captured], kind)
        return self._loops[kind].over(columns, depth, [*captured.values()])

    @cached_property
    def _suits_a_loop(self) -> bool:
        return costs.suits_a_loop(self.step)

    def _printer(self) -> Printer:
        printer = printer_for(self.context, self.label)
        printer.depth = py.name("depth")
        return printer
