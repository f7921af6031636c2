"""The lowered form: a formula with its names resolved and all that Excel does implicitly spelled out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from xllambda.engine.functions.calling import Caller
from xllambda.engine.values.types import Value
from xllambda.syntax.catalogue import RESULT


@dataclass(slots=True, eq=False, repr=False)
class Constant:
    value: Any


@dataclass(slots=True, eq=False, repr=False)
class Variable:
    name: str  # ours, never the formula's
    holds: type | None = None  # where that is certain
    function: Lambda | None = None  # what a LET binds it to
    # The catalogue's letter for each place that it stands in. They tell if it must be a reference.
    uses: set[str] = field(default_factory=set)
    # Where it stands as PASSED: what gives the variable that takes it, and the letter of the call.
    receivers: list[tuple[Callable[[], Variable | None], str]] = field(default_factory=list)


@dataclass(slots=True, eq=False, repr=False)
class ReadCell:
    """The value of one cell."""

    area: Constant | Variable


@dataclass(slots=True, eq=False, repr=False)
class MakeRange:
    """A reference, not yet read."""

    area: Constant | Variable


@dataclass(slots=True, eq=False, repr=False)
class Invoke:
    """A call of a function of the runtime."""

    function: Callable[..., Any]
    operands: list[Step]


@dataclass(slots=True, eq=False, repr=False)
class Operator:
    name: str
    apply: Callable[[Value, Value], Value]
    operands: list[Step]


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """A call of a built-in function. All its operands are evaluated first."""

    name: str
    caller: Caller
    operands: list[Step]


@dataclass(slots=True, eq=False, repr=False)
class If:
    """Evaluates one branch or, if the test gives an array, both."""

    caller: Caller
    test: Step
    then: Step
    otherwise: Step


@dataclass(slots=True, eq=False, repr=False)
class Option:
    """An argument of CHOOSE, which is evaluated only if the index can pick it."""

    index: Variable
    number: int
    value: Step


@dataclass(slots=True, eq=False, repr=False)
class Let:
    bindings: list[tuple[Variable, Step]]
    body: Step


@dataclass(slots=True, eq=False, repr=False)
class Lambda:
    parameters: list[Variable]
    required: int
    body: Step
    calls: bool = False  # whether it may call a LAMBDA, and so take part in a recursion
    recurses: bool = False  # whether it passes itself on
    routine: Any = field(default=None, init=False)  # made when it is first evaluated or printed


@dataclass(slots=True, eq=False, repr=False)
class Apply:
    """A call of a value."""

    callee: Step
    operands: list[Step]
    depth: int  # what it adds to Excel's stack: itself, its operands, and those that wait for it


@dataclass(slots=True, eq=False, repr=False)
class Link:
    """The way to a named LAMBDA for one number of arguments. It is compiled when first called."""

    name: str
    connect: Callable[[], Callable[..., Value]]
    definition: Callable[[], Step]
    lower: Callable[[], Step]  # gives the definition anew, with variables of its own
    code: Callable[..., Value] | None = None


@dataclass(slots=True, eq=False, repr=False)
class ApplyName:
    link: Link
    operands: list[Step]
    depth: int


Step = (
    Constant
    | Variable
    | ReadCell
    | MakeRange
    | Invoke
    | Operator
    | Call
    | If
    | Option
    | Let
    | Lambda
    | Apply
    | ApplyName
)

ANYTHING, PASSED = "R", ">"
ROW = Variable("row", int)  # of the cell whose formula it is


def parts(step: Step) -> list[Step]:
    match step:
        case Constant() | Variable():
            return []
        case ReadCell(area) | MakeRange(area):
            return [area]
        case If(_, test, then, otherwise):
            return [test, then, otherwise]
        case Option(index, _, value):
            return [index, value]
        case Let(bindings, body):
            return [*(value for _, value in bindings), body]
        case Lambda():
            return [step.body]
        case Apply(callee, operands):
            return [callee, *operands]
    return step.operands


def with_parts(step: Step, below: list[Step]) -> Step:
    """Return a copy of a Let, an If or a step with operands, with other parts."""
    match step:
        case If(caller):
            return If(caller, *below)
        case Let(bindings):
            variables = [variable for variable, _ in bindings]
            return Let(list(zip(variables, below[:-1], strict=True)), below[-1])
        case Invoke() | Operator() | Call():
            return replace(step, operands=below)
    raise TypeError(step)


def walk(step: Step) -> Iterator[Step]:
    pending = [step]
    while pending:
        step = pending.pop()
        yield step
        pending += parts(step)


def links_in(step: Step) -> list[Link]:
    return [part.link for part in walk(step) if isinstance(part, ApplyName)]


def free_names(function: Lambda) -> list[str]:
    return sorted(variable.name for variable in free_variables(function))


def free_variables(function: Lambda) -> set[Variable]:
    """Return those that a LAMBDA captures."""
    used: set[Variable] = set()
    bound: set[Variable] = set()
    for step in walk(function):
        if isinstance(step, Variable):
            used.add(step)
        elif isinstance(step, ReadCell | MakeRange):
            used.add(ROW)
        elif isinstance(step, Lambda):
            bound.update(step.parameters)
        elif isinstance(step, Let):
            bound.update(variable for variable, _ in step.bindings)
    return used - bound


def all_uses(variable: Variable) -> set[str]:
    """Return its letters, with those of the variables that it is passed to."""
    uses, seen, pending = set(), set(), [(variable, RESULT)]
    while pending:
        current, place = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        uses |= {place if use == RESULT else use for use in current.uses - {PASSED}}
        for find, kind in current.receivers:
            if receiver := find():
                pending.append((receiver, place if kind == RESULT else kind))
            else:
                uses.add(ANYTHING)
    return uses
