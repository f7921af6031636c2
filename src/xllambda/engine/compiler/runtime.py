"""What generated code calls, besides operators and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any, NoReturn, Protocol

import numpy as np

from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.remembering import Remembering
from xllambda.engine.functions.calling import Caller, spread
from xllambda.engine.values.arrays import from_list, without_blanks
from xllambda.engine.values.coercion import to_whole
from xllambda.engine.values.context import Context
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.references import intersect_implicitly, value_of
from xllambda.engine.values.types import (
    CELL_TYPES,
    MISSING,
    NAME,
    REF,
    VALUE,
    Array,
    Data,
    Fail,
    Function,
    Loop,
    LoopKind,
    Ref,
    Scalar,
    Value,
)
from xllambda.errors import EvaluationError, ExcelError, XllambdaError

# Excel's stack of operands. An open call of a LAMBDA takes one place, one for each argument, and
# those of the operands that wait for its result.
STACK_SIZE = 16_384
_CALLS_BETWEEN_CHECKS = 255
FILE_NAME = "<formula>"  # of all generated code
LABEL = "label"  # the global that says whose formula it is
Entry = Callable[..., Value]


class StackOverflow(XllambdaError):
    """Recursion too deep. It makes the whole formula #NUM!, or f(n) + f(n) would never end."""


def check(depth: int) -> int:
    """Look at the stack and the clock. Return how many calls may pass until the next look."""
    if depth > STACK_SIZE:
        raise StackOverflow
    check_time()
    return _CALLS_BETWEEN_CHECKS


def refuse(message: str) -> NoReturn:
    """Stands for what cannot be evaluated, which matters only if it is reached."""
    raise EvaluationError(message)


def decline(*_: object) -> Value:
    """Stands for typed code where there can be none."""
    return NotImplemented


def given(value: Value) -> Value:
    """An omitted argument that is handed back is a blank."""
    return None if value is MISSING else value


def bound(function: s.Lambda, arguments: Iterable[Any]) -> dict[s.Variable, Any]:
    """Give each parameter its argument. Those that are left over are omitted."""
    return dict(zip(function.parameters, chain(arguments, repeat(MISSING)), strict=False))


def in_line(context: Context, value: Value, row: int) -> Value:
    return intersect_implicitly(value, row, context.column)


def put(cells: list[Any], row: int, value: Value) -> None:
    """Give a cell its formula's result, which must be a single value."""
    if type(value) not in CELL_TYPES:
        raise EvaluationError("the result has to be placed")
    cells[row] = (value or 0.0) if value is None or type(value) is float else value


def is_column(function: Callable[..., Any]) -> bool:
    """Whether it gives, for a row, a value that was computed ahead."""
    return type(getattr(function, "__self__", None)) is list


def attempted(value: Value) -> Data:
    """Read an argument of IFERROR or IFNA, which make 0 of the blanks in an array."""
    data = value_of(value)
    return without_blanks(data) if isinstance(data, np.ndarray) else data


class Undecided:
    """A test that is neither TRUE nor FALSE: an array needs both branches, and an error neither."""

    __slots__ = ("caller", "test")

    def __init__(self, caller: Caller | Remembering, test: Value) -> None:
        self.caller = caller
        self.test = test

    def __bool__(self) -> bool:
        return isinstance(self.test, np.ndarray)

    def merge(self, then: Value, otherwise: Value) -> Value:
        return self.caller.call([self.test, then, otherwise])


def decide(caller: Caller | Remembering, test: Value) -> bool | Undecided:
    if type(test) is bool and caller.context.fast:
        return test
    test = value_of(test)
    if isinstance(test, np.ndarray):
        return Undecided(caller, test)
    choice = caller.call([test, True, False])
    return choice if isinstance(choice, bool) else Undecided(caller, choice)


def can_pick(index: Data, number: int) -> bool:
    """Whether CHOOSE needs the argument with this number."""
    try:
        return isinstance(index, np.ndarray) or to_whole(index) == number
    except Fail:
        return False


def entry(callee: Value, count: int) -> Callable[..., Value]:
    """Return the Python function that a call of any value with so many arguments runs."""
    if isinstance(callee, Function):
        return callee.entry(count)
    if isinstance(callee, np.ndarray):
        results = from_list([_called(item) for item in callee.flat], callee.shape)
        return lambda *_: results
    return lambda *_: _called(callee)


def _called(value: Value) -> Scalar:
    """What Excel makes of calling anything but a LAMBDA that stands alone."""
    if isinstance(value, ExcelError):
        return value
    if isinstance(value, Ref):
        return REF
    if isinstance(value, str):
        return 0.0
    return NAME if isinstance(value, float | bool) else VALUE


def at_depth(caller: Caller, depth: int, arguments: list[Value]) -> Value:
    """Call a function that calls LAMBDAs, which carry on from the depth of their caller."""
    context = caller.context
    outer, context.depth = context.depth, depth
    try:
        return caller.call(arguments)
    finally:
        context.depth = outer


class Routine(Protocol):
    """A LAMBDA as compiled: what all its closures share."""

    step: s.Lambda
    label: str  # the name whose formula it is in
    count: int  # of parameters

    @property
    def context(self) -> Context: ...

    @property
    def free_names(self) -> list[str]: ...

    def at_once(self, closure: Closure, batches: list[Array]) -> Array | None: ...

    def loop(self, closure: Closure, kind: LoopKind, columns: Sequence[Array]) -> Loop | None: ...

    def in_step(self, closure: Closure, columns: Sequence[Array]) -> list[Value] | None: ...

    def takes_values(self, position: int, uses: frozenset[str]) -> bool: ...

    def running_total(self, closure: Closure, start: float, items: Array) -> Array | None: ...

    def term_of(self, closure: Closure, name: str, calls: int) -> Function | None: ...

    def hoisted(self, closure: Closure, items: Array) -> tuple[Function, list[Array]] | None: ...

    def drawn_ahead(self, closure: Closure, calls: int) -> tuple[Function, list[Array]] | None: ...


class Closure(Function):
    """`code` takes the depth of the stack, and then the arguments."""

    __slots__ = ("code", "count", "routine")

    def __init__(self, routine: Routine, code: Callable[..., Value]) -> None:
        self.routine = routine
        self.code = code
        self.count = routine.count

    @property
    def required(self) -> int:
        return self.routine.step.required

    @property
    def captured(self) -> dict[str, Any]:
        """The values of the variables from outside it, by their names."""
        values = [cell.cell_contents for cell in self.code.__closure__ or ()]
        return dict(zip(self.code.__code__.co_freevars, values, strict=True))

    @property
    def is_compiled(self) -> bool:
        return True

    def accepts(self, count: int) -> bool:
        return self.routine.step.required <= count <= self.count

    def entry(self, count: int) -> Callable[..., Value]:
        return self.code if self.accepts(count) else lambda *_: VALUE

    def call(self, arguments: list[Value]) -> Value:
        count = len(arguments)
        depth = self.routine.context.depth + count + 1
        return spread(self.entry(count), [depth, *arguments])

    def at_once(self, batches: list[Array]) -> Array | None:
        return self.routine.at_once(self, batches)

    def loop(self, kind: LoopKind, columns: Sequence[Array]) -> Loop | None:
        return self.routine.loop(self, kind, columns)

    def in_step(self, columns: Sequence[Array]) -> list[Value] | None:
        return self.routine.in_step(self, columns)

    def takes_values(self, position: int, uses: frozenset[str]) -> bool:
        return self.routine.takes_values(position, uses)

    def running_total(self, start: float, items: Array) -> Array | None:
        return self.routine.running_total(self, start, items)

    def term_of(self, name: str, calls: int) -> Function | None:
        return self.routine.term_of(self, name, calls)

    def hoisted(self, items: Array) -> tuple[Function, list[Array]] | None:
        return self.routine.hoisted(self, items)

    def drawn_ahead(self, count: int, calls: int) -> tuple[Function, list[Array]] | None:
        return self.routine.drawn_ahead(self, calls) if count == self.count else None


# All that generated code can see of Python. It stands in for the built-in names.
NAMES: dict[str, Any] = {
    **{f.__name__: f for f in (Closure, at_depth, can_pick, check, decide, entry)},
    "MISSING": MISSING,
    "DECLINED": NotImplemented,
}
