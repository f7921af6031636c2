"""Making many calls of a LAMBDA side by side, a step at a time.

It takes what widened code cannot: LAMBDAs as values, arrays whose size differs from call to call,
and functions with no form for batches. Where a form declines, only that one step goes call by call.
An IF parts the calls, so each takes just its own branch.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from xllambda.engine.compiler import rowwise, runtime
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.batches import Declined, insist, is_batch, shape_of, unless_declined
from xllambda.engine.compiler.each import Each
from xllambda.engine.compiler.host import Host
from xllambda.engine.compiler.interpreting import interpreted
from xllambda.engine.compiler.remembering import Remembering
from xllambda.engine.compiler.runtime import Closure
from xllambda.engine.compiler.widening import form_of
from xllambda.engine.functions.calling import spread
from xllambda.engine.values.arrays import items_in
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.types import BOOL, OBJECT, Array, Ref, Value

MakeClosure = Callable[[str, s.Lambda, dict[s.Variable, Any]], Closure]
OneCall = Callable[[list[Any]], Value]
_GROUP = 128  # calls
# For fewer calls, or past so many LAMBDAs in one group, their compiled code is the quicker.
_FEWEST_ENTERING, _MOST_ENTERED = 16, 32
_LARGEST = 20_000  # elements; beside more, what each call costs by itself is nothing
_MOST_NUMBERS = 10_000_000  # in the arrays of one group, which may all be held at once
_NUMBERS_PER_OBJECT = 50  # which may be a long text


class _Function(NamedTuple):
    """A LAMBDA whose captured values may differ between the calls."""

    label: str
    step: s.Lambda
    captured: dict[s.Variable, Any]


def _varies(value: object) -> bool:
    return type(value) is Each or type(value) is _Function


def _part(value: Any, chosen: Array) -> Any:
    if type(value) is _Function:
        captured = {variable: _part(each, chosen) for variable, each in value.captured.items()}
        return value._replace(captured=captured)
    return value.part(chosen) if type(value) is Each else value


class _Variables(dict[s.Variable, Any]):
    """Those of the calls that take one branch."""

    def __init__(self, outer: dict[s.Variable, Any], chosen: Array) -> None:
        self._outer = outer
        self._chosen = chosen

    def __missing__(self, variable: s.Variable) -> Any:
        value = self[variable] = _part(self._outer[variable], self._chosen)
        return value


class Lockstep:
    """It serves one LAMBDA, for as long as that is never declined."""

    def __init__(self, host: Host, make_closure: MakeClosure) -> None:
        self.make_closure = make_closure
        self._host = host
        self._is_ready = True
        self._room = self.entered = 0
        self.free_variables = cache(s.free_variables)
        self.links_in = cache(s.links_in)
        self._places: dict[s.Step, Remembering] = {}

    def results(self, closure: Closure, columns: Sequence[Array]) -> list[Value] | None:
        if not self._is_ready:
            return None
        self._is_ready = False  # or a decline would repeat the work at each level of a recursion
        work = partial(self._in_groups, closure, columns)
        results = self._host.speculate(partial(unless_declined, self._host, work))
        self._is_ready = results is not None
        return results

    def _in_groups(self, closure: Closure, columns: Sequence[Array]) -> list[Value]:
        depth, groups = self._host.depth + len(columns) + 1, math.ceil(len(columns[0]) / _GROUP)
        results = []
        for parts in zip(*[np.array_split(column, groups) for column in columns], strict=True):
            self._room, self.entered = _MOST_NUMBERS, 0
            calls = _Calls(self, len(parts[0]), {}, depth, "", ())
            results += calls.listed(calls.applied(closure, list(map(_each, parts)), depth))
        return results

    def hold(self, value: Value) -> None:
        if type(value) is np.ndarray:
            self._room -= value.size * (_NUMBERS_PER_OBJECT if value.dtype is OBJECT else 1)
            insist(self._room > 0 and (is_batch(value) or value.size <= _LARGEST))

    def remembering(self, step: s.Step, compute: OneCall) -> OneCall:
        """What all the calls of one group share, those of the next mostly do too."""
        if step not in self._places:
            self._places[step] = Remembering(self._host, compute)
        return self._places[step].call


def _each(column: Array) -> Each:
    is_exact = column.dtype is not OBJECT if column.ndim == 1 else shape_of(column) != (1, 1)
    return Each.of_batch(column) if is_exact else Each.of_items(items_in(column))


class _Calls(NamedTuple):
    """Some calls that are all at one place in one LAMBDA. A value that they share is as it is."""

    owner: Lockstep
    size: int
    variables: dict[s.Variable, Any]
    depth: int  # of Excel's stack
    label: str
    callers: tuple[s.Lambda, ...]

    def value(self, step: s.Step) -> Any:
        match step:
            case s.Constant() | s.Variable() | s.ReadCell() | s.MakeRange():
                return interpreted(step, self.variables)
            case s.Operator(_, apply, operands):
                values, one = self._values(operands), partial(spread, apply)
                if not any(map(_varies, values)):
                    return self.owner.remembering(step, one)(values)
                return self._result(one, values, partial(rowwise.operator, apply))
            case s.Call():
                return self._called(step, self._values(step.operands))
            case s.Invoke(function, operands):
                values = self._values(operands)
                if function is runtime.given and _is_batch(values[0]):
                    return values[0]
                return self._result(partial(spread, function), values)
            case s.If():
                return self._if(step)
            case s.Let(bindings, body):
                for variable, bound in bindings:
                    self.variables[variable] = self.value(bound)
                return self.value(body)
            case s.Option(index, number, option):
                insist(not _varies(self.variables[index]))
                is_needed = runtime.can_pick(self.variables[index], number)
                return self.value(option) if is_needed else None
            case s.Lambda():
                captured = {each: self.variables[each] for each in self.owner.free_variables(step)}
                if any(map(_varies, captured.values())):
                    return _Function(self.label, step, captured)
                return self.owner.make_closure(self.label, step, captured)
            case s.Apply(callee, operands, depth):
                return self.applied(self.value(callee), self._values(operands), self.depth + depth)
        assert isinstance(step, s.ApplyName)
        return self._named(step.link, self._values(step.operands), self.depth + step.depth)

    def _values(self, steps: list[s.Step]) -> list[Any]:
        return [self.value(step) for step in steps]

    def listed(self, value: Any) -> list[Value]:
        if type(value) is not _Function:
            return value.items if type(value) is Each else [value] * self.size
        label, step, captured = value
        rows = zip(*[self.listed(each) for each in captured.values()], strict=True)
        return [
            self.owner.make_closure(label, step, dict(zip(captured, row, strict=True)))
            for row in rows
        ]

    def _result(
        self,
        one: OneCall,
        values: list[Any],
        form: Callable[..., Value] | None = None,
    ) -> Any:
        """`one` does the step for one call, and `form` for batches."""
        if not any(map(_varies, values)):
            return one(values)
        if form and _Function not in map(type, values):
            with suppress(Declined, FloatingPointError):
                return self._by_form(form, values)
        results = []
        for given in zip(*[self.listed(value) for value in values], strict=True):
            check_time()
            results.append(one([*given]))
            self.owner.hold(results[-1])
        return Each.of_items(results)

    def _by_form(self, form: Callable[..., Value], values: list[Any]) -> Any:
        insist(all(value.batch is not None for value in values if type(value) is Each))
        result = form(*[value.batch if type(value) is Each else value for value in values])
        if type(result) is float:
            return result
        if not is_batch(result) or (result.ndim > 1 and shape_of(result) == (1, 1)):
            raise Declined  # it may stand for a single value or for an array
        self.owner.hold(result)
        each = Each.of_batch(result)
        return each if len(result) == self.size else each.items[0]

    def _called(self, step: s.Call, values: list[Any]) -> Any:
        caller, builtin = step.caller, step.caller.builtin
        if caller.calls:
            return self._result(partial(runtime.at_depth, caller, self.depth), values)
        varying = [at for at, value in enumerate(values) if _varies(value)]
        if not varying and not builtin.has("volatile"):
            return self.owner.remembering(step, caller.call)(values)
        if builtin.has("may-refer") and any(map(_refers, values)):
            return self._result(caller.call, values)
        return self._result(caller.call, values, form_of(caller, varying))

    def _if(self, step: s.If) -> Any:
        test = self.value(step.test)
        if _is_batch(test) and test.batch.ndim == 1 and test.batch.dtype is BOOL:
            return self._parted(step, test.batch)
        tests = self.listed(test) if _varies(test) else [test]
        choices = [runtime.decide(step.caller, each) for each in tests]
        if all(type(choice) is bool for choice in choices):
            return self._parted(step, np.array(choices))
        insist(all(type(choice) is not bool and choice for choice in choices))  # they are arrays
        values = [test, self.value(step.then), self.value(step.otherwise)]
        return self._result(step.caller.call, values, rowwise.if_)

    def _parted(self, step: s.If, marks: Array) -> Any:
        if marks.all() or not marks.any():
            return self.value(step.then if marks[0] else step.otherwise)
        results: list[Value] = [None] * self.size
        for branch, is_taken in ((step.then, marks), (step.otherwise, ~marks)):
            (chosen,) = is_taken.nonzero()
            calls = self._replace(size=len(chosen), variables=_Variables(self.variables, chosen))
            for at, result in zip(chosen.tolist(), calls.listed(calls.value(branch)), strict=True):
                results[at] = result
        return Each.of_items(results)

    def _named(self, link: s.Link, arguments: list[Any], depth: int) -> Any:
        step = link.definition()
        if isinstance(step, s.Lambda) and any(map(_varies, arguments)):
            is_recursive = link in self.owner.links_in(step)
            if not is_recursive and self._can_enter(step, arguments):
                return self._entered(_Function(link.name, step, {}), arguments, depth)
        return self._result(
            lambda own: spread(link.code or link.connect(), [depth, *own]), arguments
        )

    def applied(self, callee: Any, arguments: list[Any], depth: int) -> Any:
        function = callee
        if isinstance(callee, Closure) and any(map(_varies, arguments)):
            step, by_name = callee.routine.step, callee.captured
            captured = {each: by_name[each.name] for each in self.owner.free_variables(step)}
            function = _Function(callee.routine.label, step, captured)
        if type(function) is _Function and self._can_enter(function.step, arguments):
            return self._entered(function, arguments, depth)

        def one(values: list[Any]) -> Value:
            return spread(runtime.entry(values[0], len(arguments)), [depth, *values[1:]])

        return self._result(one, [callee, *arguments])

    def _can_enter(self, step: s.Lambda, arguments: Sequence[Any]) -> bool:
        """In a recursion the calls soon part, and typed code is the quicker."""
        is_recursive = step.recurses or step in self.callers
        if is_recursive or self.size < _FEWEST_ENTERING or self.owner.entered >= _MOST_ENTERED:
            return False
        return step.required <= len(arguments) <= len(step.parameters)

    def _entered(self, function: _Function, arguments: list[Any], depth: int) -> Any:
        label, step, captured = function
        self.owner.entered += 1
        if step.calls:
            runtime.check(depth)
        callers, variables = (*self.callers, step), captured | runtime.bound(step, arguments)
        return _Calls(self.owner, self.size, variables, depth, label, callers).value(step.body)


def _is_batch(value: object) -> bool:
    return type(value) is Each and not value.has_references and value.batch is not None


def _refers(value: object) -> bool:
    return type(value) is Ref or (type(value) is Each and value.has_references)
