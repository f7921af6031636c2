"""The calling convention of every built-in, ours or the library's.

From a function's signature in the catalogue it reads references, fills in omitted arguments,
coerces scalars, passes errors on and lifts over arrays, so that no function has to. What that takes
depends only on the types of the arguments, so it is planned once for each combination of them.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from functools import cache, cached_property, partial
from types import MethodType
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from xllambda.engine.functions import bridge
from xllambda.engine.functions.preparing import (
    COERCIONS,
    READY,
    WHOLES,
    Preparation,
    one_cell,
    used_part,
)
from xllambda.engine.functions.registry import (
    BEFORE_LIFTING,
    KERNELS,
    ON_RANGES,
    OWN,
    SHORTCUTS,
    register_all,
)
from xllambda.engine.functions.scalar_paths import DIRECT, as_shortcut
from xllambda.engine.values.arrays import as_array, is_single, top_left
from xllambda.engine.values.context import Context
from xllambda.engine.values.lifting import lift, vectorized
from xllambda.engine.values.limits import OutOfTime, check_time
from xllambda.engine.values.references import INDIRECT_TYPES, first_of, value_of
from xllambda.engine.values.types import (
    FLOAT,
    MISSING,
    NA,
    NUM,
    VALUE,
    Areas,
    Fail,
    Missing,
    Ref,
    RefArray,
    Value,
)
from xllambda.errors import EvaluationError, ExcelError, XllambdaError
from xllambda.syntax.catalogue import SCALAR_KINDS, Builtin

T = TypeVar("T")
Types = tuple[type, ...]
_Steps = list[tuple[int, Preparation]]


@cache
def _spreader(count: int) -> Callable[[Callable[..., Any], list[Any]], Any]:
    items = ", ".join(f"arguments[{position}]" for position in range(count))
    return eval(f"lambda function, arguments: function({items})")


def spread(function: Callable[..., T], arguments: list[Any]) -> T:
    """Do `function(*arguments)`, which would use the C stack and so fail in deep recursion."""
    return _spreader(len(arguments))(function, arguments)


def _fail(error: ExcelError, _: Value) -> NoReturn:
    raise Fail(error)


def _always(default: Value, _: Value) -> Value:
    return default


@cache
def _defaults_of(function: Callable[..., Value], takes_context: bool) -> dict[int, Value]:
    parameters = list(inspect.signature(function).parameters.values())[takes_context:]
    return {
        position: parameter.default
        for position, parameter in enumerate(parameters)
        if parameter.default is not parameter.empty
    }


class _Plan(NamedTuple):
    reading: _Steps  # of references, and of what is taken whole
    reads_scalars: bool  # then the rest of the plan is that of the types that were read
    is_lifted: bool
    coercing: _Steps


class _Plans(dict[Types, _Plan]):
    def __init__(self, builtin: Builtin, kinds: list[str], defaults: dict[int, Value]) -> None:
        self._builtin = builtin
        self._kinds = kinds
        self._defaults = defaults

    def __missing__(self, types: Types) -> _Plan:
        reading: _Steps = []
        coercing: _Steps = []
        is_lifted = False
        for position, (kind, given) in enumerate(zip(self._kinds, types, strict=True)):
            if given is Missing and position in self._defaults:
                coercing.append((position, partial(_always, self._defaults[position])))
            elif step := self._reading(position, kind, given):
                reading.append((position, step))
            elif kind in COERCIONS and given not in READY.get(kind, ()):
                coercing.append((position, COERCIONS[kind]))
            is_lifted |= given is np.ndarray and kind in SCALAR_KINDS
            is_lifted |= given is RefArray and kind == "r"
        reads_scalars = any(self._kinds[position] in SCALAR_KINDS for position, _ in reading)
        self[types] = plan = _Plan(reading, reads_scalars, is_lifted, coercing)
        return plan

    def _reading(self, position: int, kind: str, given: type) -> Preparation | None:
        builtin = self._builtin
        if given is Missing and position < builtin.fewest:
            if kind in "NI":
                return partial(_fail, NA)
            if kind in "aR" and not builtin.has("takes-omitted"):
                return partial(_fail, VALUE)
        if kind in SCALAR_KINDS and given in INDIRECT_TYPES:
            return one_cell if kind in "NI" and given is Ref else value_of
        if given in READY.get(kind, ()):
            return None
        if given is Areas and kind == "x":
            if builtin.has("takes-areas"):
                return None
            if not builtin.repeat:  # only what takes any number of ranges pools their cells
                return partial(_fail, VALUE)
        return used_part if kind == "x" and builtin.has("skips-blanks") else WHOLES.get(kind)


class Caller:
    """Calls one built-in with one number of arguments."""

    def __init__(
        self,
        context: Context,
        builtin: Builtin,
        count: int,
        substitute: Callable[..., Value] | None = None,
    ) -> None:
        """`substitute` runs in place of the function, on the same prepared arguments."""
        register_all()
        self.context = context
        self.builtin = builtin
        self.name = name = builtin.name
        self.kinds = kinds = [builtin.kind(position) for position in range(count)]
        self.refuses_ranges = [position for position, kind in enumerate(kinds) if kind in "NI"]
        self._own = OWN.get(name)
        self._is_volatile = builtin.has("volatile")
        self._is_positional = bool(self._own and self._own.takes_context)
        self._shortcut = SHORTCUTS.get(name) if context.fast else None
        self._on_ranges = ON_RANGES.get(name) if context.fast else None
        self._kernel = KERNELS.get(name) if context.fast else None
        self._before_lifting = BEFORE_LIFTING.get(name)
        self._is_simple = SCALAR_KINDS.issuperset(kinds) and not builtin.has("makes-reference")
        self._first_aggregated = kinds.index("s") if "s" in kinds else None
        # IF and its kin see to their arguments themselves.
        planned = ["l"] * count if "l" in builtin.kinds else kinds
        self._plans = _Plans(builtin, planned, self._defaults())
        self.function = substitute or self._implementation()
        self.calls = builtin.calls
        self._may_recurse = self.calls or name == "INDIRECT"
        self._shorter: Caller | None = None
        if count > builtin.fewest and (self.refuses_ranges or builtin.has("drops-empty")):
            self._shorter = Caller(context, builtin, count - 1, substitute)

    @property
    def direct(self) -> Callable[..., Value] | None:
        """What generated code may call itself, on scalars that need no coercing."""
        if not self.context.fast or self._is_volatile or self._is_positional:
            return None
        if self.kinds and self.name in DIRECT:
            return DIRECT[self.name]
        if not self.kinds or not SCALAR_KINDS.issuperset(self.kinds):
            return None
        return self._own.function if self._own else self._shortcut

    @cached_property
    def _over_arrays(self) -> Callable[..., Value] | None:
        if self._shortcut or not (self.direct and self.builtin.has("elementwise")):
            return self._shortcut
        return as_shortcut(self.name, self.direct)

    @cached_property
    def for_many_calls(self) -> Caller:
        """The caller for which each element of an array stands for a call of its own."""
        if self._before_lifting is None:
            return self
        other = copy.copy(self)
        other._before_lifting = None
        return other

    def _implementation(self) -> Callable[..., Value]:
        if self._own and self._own.takes_context:
            return MethodType(self._own.function, self.context)
        if self._own:
            return self._own.function
        return self._shortcut_first if self._shortcut else self._from_library

    def _shortcut_first(self, *arguments: Value) -> Value:
        result = _attempted(SHORTCUTS[self.name], arguments)
        return self._from_library(*arguments) if result is NotImplemented else result

    def _from_library(self, *arguments: Value) -> Value:
        found = None if self.builtin.has("untrusted") else bridge.function(self.name)
        if found is None:
            raise EvaluationError(f"{self.name} is not supported")
        return found(*[0.0 if argument is MISSING else argument for argument in arguments])

    def _defaults(self) -> dict[int, Value]:
        """An empty argument is a blank to an old function, and the default to a new one."""
        if not self._own or (self.builtin.version < "2021" and not self.builtin.has("defaults")):
            return {}
        return _defaults_of(self._own.function, self._own.takes_context)

    def call(self, arguments: list[Any]) -> Value:
        """It may change the list."""
        if self._is_volatile:
            self.context.volatile = True
        if self._is_positional:
            self.context.positional = True
        if self._shorter and arguments[-1] is MISSING:
            return self._shorter.call(arguments[:-1])
        try:
            if self._on_ranges:
                result = _attempted(self._on_ranges, arguments)
                if result is not NotImplemented:
                    return result
            plan = self._plans[tuple(map(type, arguments))]
            for position, read in plan.reading:
                arguments[position] = read(arguments[position])
            if plan.reads_scalars:
                plan = self._plans[tuple(map(type, arguments))]
            if plan.is_lifted:
                return self._lifted(arguments)
        except Fail as failure:
            return failure.error
        return self._once(plan, arguments)

    def _once(self, plan: _Plan, arguments: list[Any]) -> Value:
        try:
            for position, coerce in plan.coercing:
                arguments[position] = coerce(arguments[position])
            if not self._is_simple:  # one call may go through a whole array
                check_time()
            if self._may_recurse:
                return spread(self.function, arguments)
            if self._first_aggregated is None:
                return self.function(*arguments)
            return self.function(*_pooled(arguments, self._first_aggregated))
        except Fail as failure:
            return failure.error
        except (FloatingPointError, OverflowError):
            return NUM
        except TimeoutError:  # from a regular expression
            raise OutOfTime from None
        except (XllambdaError, RecursionError, MemoryError):
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise EvaluationError(f"{self.name} failed on its arguments ({cause})") from error

    def _lifted(self, arguments: list[Any]) -> Value:
        if self._kernel and _is_one_array_of_numbers(arguments):
            result = _attempted(self._kernel, arguments)
            if result is not NotImplemented:
                return result
        others = self._before_lifting(arguments) if self._before_lifting else []
        if self._is_simple and all(map(is_single, arguments)):
            items = [top_left(argument) for argument in arguments]
            return as_array(first_of(self._once(self._plans[tuple(map(type, items))], items)))
        if self._over_arrays:
            result = _attempted(self._over_arrays, _pooled(arguments, self._first_aggregated))
            if result is not NotImplemented:
                return result
        positions = [
            position
            for position, kind in enumerate(self.kinds)
            if kind in SCALAR_KINDS or (kind == "r" and type(arguments[position]) is RefArray)
        ] + others
        values = [arguments[position] for position in positions]
        values = [value.refs if type(value) is RefArray else value for value in values]
        cuts = self.kinds[0] == "R"  # as TAKE does, which makes a reference only of a reference
        keeps_references = self.builtin.has("makes-reference") and (
            not cuts or type(arguments[0]) is Ref
        )

        def element(items: list[Value]) -> Value:
            one = arguments.copy()
            for position, item in zip(positions, items, strict=True):
                one[position] = item
            result = self._once(self._plans[tuple(map(type, one))], one)
            return result if keeps_references or type(result) in (float, str) else first_of(result)

        if self._kernel:
            return vectorized(self._kernel, element, values)
        results = lift(element, values, pure=self.context.fast and not self._is_volatile)
        if not keeps_references:
            return results
        # So OFFSET and INDIRECT work with ROW(), which is an array of one element.
        return results.item(0) if results.size == 1 and not cuts else RefArray(results)


def _is_one_array_of_numbers(arguments: list[Any]) -> bool:
    first, *others = arguments
    is_array = type(first) is np.ndarray and first.dtype is FLOAT
    return is_array and all(type(other) is float for other in others)


def _attempted(fast_path: Callable[..., Value], arguments: Any) -> Any:
    try:
        return fast_path(*arguments)
    except FloatingPointError:  # the general path knows what Excel makes of it
        return NotImplemented


def _pooled(arguments: list[Any], first: int | None) -> list[Any]:
    """Put the numbers to aggregate, from however many arguments, in one row."""
    if first is None:
        return arguments
    numbers = arguments[first] if len(arguments) == first + 1 else np.concatenate(arguments[first:])
    return [*arguments[:first], numbers.reshape(1, -1)]
