"""Rewriting the steps of one call so that they do the work of many calls at once.

Steps that give the same in every call stay as they are. Each of the others gives a batch, with
one entry for each call, and becomes a call of its form for batches:

    BYROW(a, LAMBDA(r, SQRT(SUMXMY2(r, point))))   ->   SQRT(sums of the rows of (a - point)^2)

It serves BYROW, BYCOL, MAP and MAKEARRAY, and a formula that is filled down a column.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from xllambda.engine.compiler import nesting, rearranging, rowwise, runtime, windows
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.areas import Area
from xllambda.engine.compiler.batches import Declined, insist
from xllambda.engine.compiler.costs import may_need_the_library
from xllambda.engine.functions.calling import Caller
from xllambda.engine.functions.registry import REDUCTIONS
from xllambda.engine.values import references
from xllambda.engine.values.types import MISSING, Value
from xllambda.syntax.catalogue import SCALAR_KINDS

ROWS = s.Variable("rows")  # the batch of row numbers, in a formula that is filled down
_MOST_EXPANDED = 12  # calls of named LAMBDAs in one formula
_MOST_SPLITS = 2  # each may double the groups of calls
_FORMS = rowwise.FORMS | rearranging.FORMS


def widened(body: s.Step, varying: Iterable[s.Variable]) -> s.Step | None:
    """Return None if the calls cannot be made as one."""
    try:
        return _Widening(set(varying)).step(body)
    except Declined:
        return None


def is_safe_to_run(step: s.Step) -> bool:
    """Whether it may run though no call needs it. A LAMBDA that is called might never return."""
    return not any(isinstance(part, s.Apply | s.ApplyName) for part in s.walk(step))


def form_of(caller: Caller, varying: list[int]) -> Callable[..., Value] | None:
    """Return a function's form for batches, given which of its arguments are such."""
    name = caller.name
    form: Callable[..., Value]
    if name in REDUCTIONS:
        form = rowwise.reduction
    elif name in _FORMS:
        form = _FORMS[name]
    elif name == "XLOOKUP" and varying == [0, 3]:
        form = rowwise.xlookup_or_else
    elif caller.calls or any(caller.kinds[at] not in SCALAR_KINDS for at in varying):
        return None
    elif name == "OFFSET" and varying == [1]:
        form = windows.moved_down
    elif name in rowwise.LOOKUPS:
        form = rowwise.LOOKUPS[name]
    else:
        form = rowwise.elementwise if caller.builtin.has("elementwise") else rowwise.once
    return partial(form, caller)


class _Widening:
    def __init__(self, varying: set[s.Variable]) -> None:
        self._varying = varying
        self._expanded = self._splits = 0

    def _sources(self, step: s.Step) -> Iterable[s.Variable]:
        """Yield the batches that a step uses."""
        is_filled = ROWS in self._varying
        for part in s.walk(step):
            if type(part) is s.Variable and part in self._varying:
                yield part
            elif is_filled and (part is s.ROW or _is_moving_area(part)):
                yield ROWS

    def _varies(self, step: s.Step) -> bool:
        return any(self._sources(step))

    def _invoke(self, function: Callable[..., Any], operands: list[s.Step]) -> s.Step:
        return s.Invoke(function, [self.step(operand) for operand in operands])

    def step(self, step: s.Step) -> s.Step:
        if not self._varies(step):
            return step
        if ROWS in self._varying:
            from xllambda.engine.compiler import spans  # slow to import

            if found := spans.widened(step, ROWS, self.step):
                return found
        match step:
            case s.Variable() if step is not s.ROW:
                return step
            case s.ReadCell(area):
                return s.Invoke(windows.one_cell, [area, ROWS])
            case s.MakeRange(s.Constant(area)) if area.first_moves and area.last_moves:
                return s.Invoke(windows.filled_down, [step.area, ROWS])
            case s.Operator(_, apply, operands):
                return self._invoke(partial(rowwise.operator, apply), operands)
            case s.Invoke(runtime.given | references.value_of, [operand]):
                return self.step(operand)
            case s.Invoke(runtime.attempted, operands):
                return self._invoke(rowwise.attempted, operands)
            case s.Invoke(function, [s.ROW]) if function is float:
                return s.Invoke(windows.row_numbers, [ROWS])
            case s.Invoke(runtime.in_line, [_, operand, _]):
                return self._invoke(windows.in_line, [operand, ROWS])
            case s.Invoke(references.combine, [s.Constant(":"), start, end]):
                return self._between(start, end)
            case s.If(caller, test, then, otherwise):
                is_dear = self._splits < _MOST_SPLITS and may_need_the_library(then, otherwise)
                if is_dear and self._varies(test):
                    return self._splitting_if(step)
                if self._varies(test):
                    branches = [self._branch(then), self._branch(otherwise)]
                    return s.Invoke(rowwise.if_, [self.step(test), *branches])
                test = s.Invoke(rowwise.one_value, [test])
                return s.If(caller, test, self.step(then), self.step(otherwise))
            case s.Option(_, _, value):
                return self._branch(value)
            case s.Let(bindings, body):
                return self._let(bindings, body)
            case s.ApplyName():
                return self._expand(step)
            case s.Call():
                return self._call(step)
        raise Declined

    def _between(self, start: s.Step, end: s.Step) -> s.Step:
        if not (isinstance(start, s.Call) and isinstance(end, s.Call)):
            raise Declined
        insist(start.name == "INDEX" and start.caller is end.caller)
        for source, _, *others in (start.operands, end.operands):
            insist(not any(map(self._varies, [source, *others])))
        return self._invoke(partial(windows.between, start.caller), start.operands + end.operands)

    def _splitting_if(self, step: s.If) -> s.Step:
        """The calls that take each branch are made by themselves, and skip the other one."""
        self._splits += 1
        test = s.Variable(f"test{self._splits}")
        branches = [
            s.If(
                step.caller,
                s.Invoke(rowwise.is_taken, [test, s.Constant(truth)]),
                self._branch(branch),
                s.Constant(0.0),
            )
            for truth, branch in ((True, step.then), (False, step.otherwise))
        ]
        return s.Let([(test, self.step(step.test))], s.Invoke(rowwise.if_, [test, *branches]))

    def _branch(self, step: s.Step) -> s.Step:
        changed = self.step(step)
        insist(is_safe_to_run(changed))
        return changed

    def _let(self, bindings: list[tuple[s.Variable, s.Step]], body: s.Step) -> s.Step:
        changed = []
        for variable, value in bindings:
            changed.append((variable, self.step(value)))
            if self._varies(value):
                self._varying.add(variable)
        return s.Let(changed, self.step(body))

    def _expand(self, step: s.ApplyName) -> s.Step:
        """Put a named LAMBDA's body in place of its call. A recursion would never end."""
        self._expanded += 1
        insist(self._expanded <= _MOST_EXPANDED)
        function = step.link.lower()
        if not isinstance(function, s.Lambda) or step.link in s.links_in(function):
            raise Declined
        insist(function.required <= len(step.operands) <= len(function.parameters))
        omitted = [s.Constant(MISSING)] * (len(function.parameters) - len(step.operands))
        bindings = list(zip(function.parameters, [*step.operands, *omitted], strict=True))
        return self._let(bindings, function.body)

    def _call(self, step: s.Call) -> s.Step:
        name, caller, operands = step.name, step.caller, step.operands
        if name == "ISOMITTED":
            return s.Constant(False)
        if name in nesting.HELPERS:
            return self._helper(step)
        form = form_of(caller, [at for at, operand in enumerate(operands) if self._varies(operand)])
        if form is None:
            raise Declined
        return self._invoke(form, operands)

    def _helper(self, step: s.Call) -> s.Step:
        *given, function = step.operands
        if not isinstance(function, s.Lambda):
            raise Declined
        insist(len(function.parameters) == step.caller.builtin.values_passed(len(step.operands)))
        captured = list(dict.fromkeys(self._sources(function)))
        self._varying.update(function.parameters)
        parameters = [*captured, *function.parameters]
        inner = s.Lambda(parameters, len(parameters), self.step(function.body))
        helper = partial(nesting.helper, step.name, len(captured))
        return s.Invoke(helper, [inner, *captured, *map(self.step, given)])


def _is_moving_area(step: s.Step) -> bool:
    return type(step) is s.Constant and type(step.value) is Area and step.value.moves
