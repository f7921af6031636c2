"""Fast paths that are written for scalars, and run straight over arrays of the right types.

Lifting coerces every argument for every element. Where an array's elements have the type that a
function wants already, the function can be mapped over them instead, at a fraction of the cost.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice, repeat
from typing import Any, TypeVar

import numpy as np

from xllambda.engine.functions.form_lists import on_lists
from xllambda.engine.functions.registry import KERNELS, SHORTCUTS
from xllambda.engine.functions.text_forms import form_of
from xllambda.engine.values.arrays import from_list, is_numeric
from xllambda.engine.values.coercion import nearly_whole, to_texts
from xllambda.engine.values.lifting import aligned, repeats_itself
from xllambda.engine.values.limits import check_time
from xllambda.engine.values.types import FLOAT, OBJECT, Array, Fail, Value
from xllambda.syntax.catalogue import BUILTINS, SCALAR_KINDS

F = TypeVar("F", bound=Callable[..., Any])
_FEW = 200  # elements, among which it does not pay to look for repeats
_WORTH_A_KERNEL = 32  # elements
_CHUNK = 512  # elements between two looks at the clock
_TYPES = {**dict.fromkeys("nNiIwc", float), "t": str, "b": bool}
_TO_WHOLE: dict[str, Callable[[float], int]] = {"i": int, "I": int, "w": nearly_whole, "c": int}

# Functions of coerced scalars. NotImplemented, an ArithmeticError or a ValueError declines.
DIRECT: dict[str, Callable[..., Value]] = {}
_WITH_KERNEL: set[str] = set()


def goes_one_by_one(name: str) -> bool:
    """Whether the fast path for an array calls a function for each element."""
    return name in DIRECT and name not in _WITH_KERNEL and name not in KERNELS


def quick(names: str, kernel: Callable[..., Array] | None = None) -> Callable[[F], F]:
    """Register a function of coerced scalars as a fast path, for scalars and for arrays.

    `kernel` is tried first on arrays of nothing but numbers. Unlike those in KERNELS it never
    sees a logical, so it suits the functions that refuse one.
    """

    def register(function: F) -> F:
        for name in names.split():
            DIRECT[name] = function
            if kernel:
                _WITH_KERNEL.add(name)
            SHORTCUTS[name] = as_shortcut(name, function, kernel)
        return function

    return register


def only_where(condition: Any, result: Any) -> Array:
    """Make a kernel decline the other elements, by dividing them by zero."""
    return result / condition


def as_shortcut(
    name: str, function: Callable[..., Value], kernel: Callable[..., Array] | None = None
) -> Callable[..., Value]:

    def apply(*arguments: Value) -> Value:
        try:
            if np.ndarray not in map(type, arguments):
                return function(*arguments)
            result = None if name in KERNELS else _mapped(name, function, arguments, kernel)
        except (ArithmeticError, ValueError):
            result = None
        return NotImplemented if result is None else result

    return apply


def _mapped(
    name: str,
    function: Callable[..., Value],
    values: Sequence[Value],
    kernel: Callable[..., Array] | None,
) -> Array | None:
    """Apply a function to each element, or return None if that needs the general path."""
    builtin = BUILTINS[name]
    kinds = (builtin.kinds + builtin.repeat * len(values))[: len(values)]
    lifted = {
        position: value
        for position, value in enumerate(values)
        if isinstance(value, np.ndarray) and kinds[position] in SCALAR_KINDS
    }
    if not lifted:
        return None
    arrays: Sequence[Value] = list(lifted.values())
    shape = lifted[min(lifted)].shape
    if len(arrays) > 1:
        arrays, shape = aligned(arrays)
    count = shape[0] * shape[1]
    is_dear = count > _FEW and not form_of(name, len(values))
    if is_dear and all(a.dtype is OBJECT and repeats_itself(a) for a in lifted.values()):
        return None  # lifting calls the function only once for each distinct element
    if kernel and count > _WORTH_A_KERNEL and _suit_a_kernel(kinds, values, arrays):
        with suppress(FloatingPointError, ValueError):
            return kernel(*values)
    (position, first), *others = lifted.items()
    if is_dear and not others and first.dtype is FLOAT and repeats_itself(first):  # as dates do
        distinct, codes = np.unique(first.ravel(), return_inverse=True)
        given = [*values[:position], distinct[:, None], *values[position + 1 :]]
        once_each = _mapped(name, function, given, None)
        return None if once_each is None else once_each.take(codes).reshape(shape)

    columns: list[list[Any]] = []
    padded = iter(arrays)
    for position, value in enumerate(values):
        array: Any = next(padded) if position in lifted else None
        items = [value] if array is None else array.ravel().tolist()
        is_text = kinds[position] == "t" and type(items[0]) is str  # the others are looked at below
        if kinds[position] in SCALAR_KINDS and not is_text:
            coerced = _coerced(kinds[position], items)
            if coerced is None:
                return None
            items = coerced
        columns.append(items if len(items) in (1, count) else _repeated(items, array, shape))
    if (found := on_lists(name, columns)) is not None:
        return found.reshape(shape)
    texts = [items for items, kind in zip(columns, kinds, strict=False) if kind == "t"]
    if any(set(map(type, items)) != {str} for items in texts):
        return None
    results = _results(function, columns, count)
    return None if results is None else from_list(results, shape)


def _suit_a_kernel(kinds: str, values: Sequence[Value], arrays: Sequence[Value]) -> bool:
    """All must be numbers, but for a logical where the function takes one."""
    pairs = zip(kinds, values, strict=True)
    numbers = [value for kind, value in pairs if not (kind == "b" and type(value) is bool)]
    return all(map(is_numeric, (*numbers, *arrays)))


def _repeated(items: list[Any], array: Array, shape: tuple[int, ...]) -> list[Any]:
    """Broadcast what was made of an array's elements."""
    like_array = np.fromiter(items, object, len(items)).reshape(array.shape)
    return np.broadcast_to(like_array, shape).ravel().tolist()


def _coerced(kind: str, items: list[Any]) -> list[Any] | None:
    types = set(map(type, items))
    if kind == "t" and types == {float}:
        return to_texts(items)
    if kind == "b" and types == {float}:
        return list(map(bool, items))
    if kind not in _TYPES:
        return items if types <= {float, str, bool} else None
    if types != {_TYPES[kind]} or (kind == "c" and min(items) < 0):
        return None
    return list(map(_TO_WHOLE[kind], items)) if kind in _TO_WHOLE else items


def _results(
    function: Callable[..., Value], columns: list[list[Any]], count: int
) -> list[Value] | None:
    results: list[Value] = []
    pending = map(
        function, *[items if len(items) == count else repeat(*items) for items in columns]
    )
    while len(results) < count:
        try:
            results.extend(islice(pending, _CHUNK))  # keeps what came before an exception
        except Fail as failure:
            results.append(failure.error)
        check_time()
    return None if type(NotImplemented) in set(map(type, results)) else results
