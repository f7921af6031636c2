"""The lowered form as typed code. A LAMBDA's body stands in place of its call, unless it recurses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from xllambda.engine.compiler import runtime
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.areas import Area
from xllambda.engine.compiler.host import Host
from xllambda.engine.compiler.typed import arrays, branching, holding, looping, singles
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.applying import applied
from xllambda.engine.compiler.typed.kinds import Cell, Grid, Known, Line, Typed, Unfit, Unknown
from xllambda.engine.compiler.typed.lessons import Lessons, Stale
from xllambda.engine.compiler.typed.rules import HELPERS
from xllambda.engine.compiler.typed.support import DEEPEST, HEADROOM
from xllambda.engine.compiler.typed.writing import Block, Writer
from xllambda.engine.values import references
from xllambda.engine.values.types import Array
from xllambda.syntax.address import MAX_ROW

_MOST_STEPS = 600


@dataclass(slots=True)
class _Frame:
    """One call of a LAMBDA."""

    variables: dict[str, Typed]
    depth: int = 0  # of Excel's stack, past that of the Python function around it
    callers: tuple[s.Lambda, ...] = ()
    # If it is the body of a loop: where the loop starts, and what its rounds have in common.
    before_loop: Block | None = None
    fixed: frozenset[str] = field(default_factory=frozenset)


class Translator:
    """One attempt at writing a formula's code."""

    def __init__(self, host: Host, lessons: Lessons) -> None:
        self.w = Writer(lessons.doubted)
        self.lessons = lessons
        self._host = host
        self._frame = _Frame({})
        self._functions: dict[s.Lambda, str] = {}
        self._steps = 0

    def value(self, step: s.Step) -> Typed:
        if isinstance(step, s.Variable):
            return self._frame.variables[step.name]
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Unfit
        with self.w.blaming(step):
            if self._frame.before_loop and _is_fixed(step, self._frame.fixed):
                return self._once(step, self._frame.before_loop)
            return self._computed(step)

    def _once(self, step: s.Step, before_loop: Block) -> Typed:
        """Compute what is the same in every round when it is first needed."""
        w, frame, block = self.w, self._frame, self.w.scratch()
        frame.before_loop = None
        try:
            with w.inside(block):
                value = self._computed(step)
        finally:
            frame.before_loop = before_loop
        if len(block.statements) > 1 or isinstance(value, Unknown):
            with w.inside(before_loop):
                is_due = w.new("True")
            block.statements.append((f"{is_due} = False", None))
            w.opened(f"if {is_due}").statements = block.statements
            w.block.known = block.known
        else:
            w.keep(block)
        return value

    def _computed(self, step: s.Step) -> Typed:
        w = self.w
        match step:
            case s.Constant(value):
                return _constant_array(w, value) or singles.constant(w, value)
            case s.ReadCell(area):
                cell = self._cell(area)
                return singles.read(w, cell) if cell else self._of_area(area, "value", "scalar")
            case s.MakeRange(s.Constant(area)) if not (area.moves or area.is_one_cell):
                return Unknown(w.object(area.reference(1)), "range")
            case s.MakeRange(area):
                form: k.Form = "range" if isinstance(area, s.Constant) else "single"
                return self._cell(area) or self._of_area(area, "reference", form)
            case s.Call(name, _, operands) if name in HELPERS:
                return looping.helper(self, step, [self.value(operand) for operand in operands])
            case s.Operator() | s.Call():
                return applied(w, self._host, step, [self.value(part) for part in step.operands])
            case s.Invoke(function, operands):
                return self._invoked(function, [self.value(operand) for operand in operands])
            case s.If() | s.Let():
                return branching.merged(self, step)
            case s.Option(index, number, value):
                return branching.option(self, self.value(index), number, value)
            case s.Lambda():
                variables = self._frame.variables
                return Known(step, {name: variables[name] for name in s.free_names(step)})
            case s.Apply(callee, operands, depth):
                return self.call(self.value(callee), [self.value(part) for part in operands], depth)
            case s.ApplyName(link, operands, depth):
                definition = link.definition()
                if not isinstance(definition, s.Lambda):
                    raise Unfit
                arguments = [self.value(part) for part in operands]
                return self.call(Known(definition, {}), arguments, depth)
        raise TypeError(step)

    def _row(self) -> str:
        return holding.boxed(self.w, self.value(s.ROW))

    def _cell(self, step: s.Constant | s.Variable) -> Cell | None:
        area: Area | None = step.value if isinstance(step, s.Constant) else None
        if area is None or not area.is_one_cell:
            return None
        w, sheet = self.w, area.sheet
        if area.first_moves:
            row = w.let(f"{self._row()} + {area.first}") if area.first else self._row()
        else:
            row = w.object(area.first)
        return Cell(w.object(sheet), row, w.object(area.left), w.object(sheet.column(area.left)))

    def _of_area(self, area: s.Constant | s.Variable, method: str, form: k.Form) -> Unknown:
        code = holding.boxed(self.w, self.value(area))
        return Unknown(self.w.let(f"{code}.{method}({self._row()})"), form)

    def _invoked(self, function: Callable[..., object], operands: list[Typed]) -> Typed:
        w = self.w
        if function is float:
            return k.whole_number(self._row(), 1.0, MAX_ROW)
        if function is runtime.in_line and not isinstance(operands[1], Unknown):
            return operands[1]
        if function in (runtime.given, runtime.attempted, references.value_of):
            (operand,) = operands
            if isinstance(operand, Cell) and function is not runtime.given:
                return singles.read(w, operand)
            if not isinstance(operand, Unknown) or operand.form == "scalar":
                return operand
            code, form = operand.code, operand.form
            if form == "omitted":
                return singles.constant(w, None)
            if function is runtime.given:
                return Unknown(w.let(f"None if {code} is MISSING else {code}"), form)
            code = w.let(f"{code} if type({code}) in SINGLE else {w.object(function)}({code})")
            return Unknown(code, "array" if k.is_opaque_array(operand) else form)
        if not operands:  # a name
            return Unknown(w.new(f"steadily({w.object(self._host)}, {w.object(function)})"))
        codes = [holding.boxed(w, operand) for operand in operands]
        call = f"{w.object(function)}({', '.join(codes)})"
        if runtime.is_column(function):
            return Unknown(w.new(call), "scalar")
        if function is runtime.put:
            cells, row, value = map(w.let, codes)
            w.do(f"if type({value}) is float: {cells}[{row}] = {value} + 0.0")
            w.do(f"else: {call}")
            return singles.constant(w, None)
        return Unknown(w.new(call))

    def bind(self, variable: s.Variable, value: Typed) -> None:
        self._frame.variables[variable.name] = value

    @contextmanager
    def entered(
        self, function: Known, arguments: list[Typed], depth: int, before_loop: Block | None = None
    ) -> Iterator[s.Step]:
        """Give the body of a LAMBDA, to be written with these arguments."""
        outer, step = self._frame, function.step
        variables = function.captured | _bound(step, arguments)
        callers, fixed = (*outer.callers, step), frozenset(function.captured)
        self._frame = _Frame(variables, outer.depth + depth, callers, before_loop, fixed)
        if self._frame.depth > HEADROOM:
            raise Unfit
        try:
            yield step.body
        finally:
            self._frame = outer

    def call(self, function: Typed, arguments: list[Typed], depth: int) -> Typed:
        if not isinstance(function, Known):
            raise Unfit  # after a failed check, all that it did would be done again
        step, recursive = function.step, self.lessons.recursive
        is_open = step in self._frame.callers
        if step.recurses or any(link.definition() is step for link in s.links_in(step)):
            recursive.add(step)
        if is_open and step not in recursive:
            recursive.add(step)
            raise Stale
        # A first call is often given cells, and the later ones values.
        has_cells = any(map(_may_be_a_cell, arguments))
        if step in recursive and (is_open or not has_cells):
            return self._recursive_call(function, arguments, depth)
        with self.entered(function, arguments, depth) as body:
            return self.value(body)

    def _recursive_call(self, function: Known, arguments: list[Typed], depth: int) -> Typed:
        w, step = self.w, function.step
        given = function.captured | _bound(step, arguments)
        kinds = {name: self.lessons.kind_for((step, name), given[name]) for name in sorted(given)}
        if step not in self._functions:
            self._define(step, kinds)
        codes = [f"depth + {self._frame.depth + depth}"]
        for name, kind in kinds.items():
            with w.blaming((step, name)):
                codes += k.leaves(holding.conformed(w, given[name], kind))
        result = holding.variable(w, self.lessons.kinds.setdefault((step, "result"), Unknown("")))
        if isinstance(result, Known):
            raise Unfit
        w.do(f"{holding.codes(result)} = {self._functions[step]}({', '.join(codes)})")
        return result

    def _define(self, step: s.Lambda, kinds: dict[str, Typed]) -> None:
        w, outer, site = self.w, self._frame, (step, "result")
        name = self._functions[step] = w.name()
        variables = {at: holding.variable(w, kind) for at, kind in kinds.items()}
        names = [leaf for each in variables.values() for leaf in k.leaves(each)]

        def give(value: Typed) -> None:
            with w.blaming(site):
                result = holding.conformed(w, value, self.lessons.kind_for(site, value))
                w.do(f"return {holding.codes(result)}")

        with w.inside(w.module), w.inside(w.opened(f"def {name}({', '.join(['depth', *names])})")):
            with w.blaming(None):
                w.do("global calls_left; calls_left -= 1")
                w.do(f"if calls_left < 0 or depth > {DEEPEST}: calls_left = checked(depth)")
            self._frame = _Frame(variables, 0, (step,))
            try:
                branching.branches(self, step.body, give)
            finally:
                self._frame = outer


def _may_be_a_cell(value: Typed) -> bool:
    return isinstance(value, Cell) or (isinstance(value, Unknown) and value.form == "single")


def _bound(step: s.Lambda, arguments: list[Typed]) -> dict[str, Typed]:
    if not step.required <= len(arguments) <= len(step.parameters):
        raise Unfit
    omitted = [k.OMITTED] * (len(step.parameters) - len(arguments))
    names = [parameter.name for parameter in step.parameters]
    return dict(zip(names, [*arguments, *omitted], strict=True))


def _constant_array(w: Writer, value: object) -> Typed | None:
    if not isinstance(value, np.ndarray):
        return None
    array: Array = value
    if array.size > k.LONGEST_LINE:
        return Unknown(w.object(array), "ndarray")
    items = tuple(
        filter(k.is_single, [singles.constant(w, item) for item in array.ravel().tolist()])
    )
    grid = Grid(items, array.shape[1], w.object(array))
    if len(items) < array.size or (array.size > k.MOST_IN_A_GRID and 1 not in array.shape):
        return Unknown(grid.boxed, "ndarray")
    if array.size <= k.MOST_IN_A_GRID:
        return grid
    line = arrays.stored(w, grid, grid.width == 1)
    return Line(w.let(line.code), line.item, line.is_column, line.origin, line.length, grid.boxed)


def _is_fixed(step: s.Step, fixed: frozenset[str]) -> bool:
    """Whether it is a call or a range that gives the same in every round of a loop."""
    if isinstance(step, s.MakeRange) and isinstance(step.area, s.Constant):
        return step.area.value.moves and not step.area.value.is_one_cell
    return isinstance(step, s.Call | s.Operator | s.Invoke) and _needs_only(step, fixed)


def _needs_only(step: s.Step, fixed: frozenset[str]) -> bool:
    match step:
        case s.Variable(name):
            return name in fixed
        case s.Invoke(_, []):  # a name
            return True
        case s.Call(_, caller) if caller.builtin.has("volatile") or caller.builtin.calls:
            return False
        case s.Constant() | s.ReadCell() | s.MakeRange() | s.Operator() | s.Call() | s.If():
            return all(_needs_only(part, fixed) for part in s.parts(step))
    return False
