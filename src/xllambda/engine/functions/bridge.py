"""Finding a function in `formulas`, and carrying values to it and back."""

from __future__ import annotations

import importlib
import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from xllambda.engine.functions.domains import check_domain
from xllambda.engine.values.arrays import from_list, numbers_in
from xllambda.engine.values.coercion import to_number
from xllambda.engine.values.complex_text import complex_to_text, suffix_of, to_complex
from xllambda.engine.values.dates import day_zero, to_shown_day
from xllambda.engine.values.references import array_of
from xllambda.engine.values.types import (
    CALC,
    LARGEST,
    MISSING,
    NUM,
    VALUE,
    Array,
    Fail,
    Value,
    finite,
)
from xllambda.engine.values.unicode import as_counted, fits, in_characters
from xllambda.errors import EvaluationError, ExcelError
from xllambda.syntax.catalogue import BUILTINS, Trait

# The last three import scipy.stats, which takes over a second.
_MODULES = ("math", "text", "date", "info", "logic", "look", "eng", "financial", "stat", "comp")
# These convert nothing that our calling convention has not, so their innermost function is called.
_BARE_MODULES = ("math", "text", "info")


@cache
def library(module: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its source has SyntaxWarnings
        return importlib.import_module(f"formulas.{module}")


def to_library(value: Value) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype != object:
            return value.astype(object)
        items = [to_library(item) for item in value.ravel().tolist()]
        return np.fromiter(items, object, len(items)).reshape(value.shape)
    if isinstance(value, ExcelError):
        errors = library("tokens.operand")
        return errors.Error.errors.get(value.code) or errors.XlError(value.code)
    return library("functions").sh.EMPTY if value is None else value


def from_library(value: Any) -> Value:
    """Turn whatever `formulas` returned into one of our values."""
    kind = type(value)
    if kind is float:
        return finite(value)
    if kind is str:
        return value if fits(value) else VALUE
    if kind is bool:
        return value
    if isinstance(value, int):
        return float(value) if abs(value) <= LARGEST else NUM
    if isinstance(value, np.generic):
        return from_library(value.item())
    if isinstance(value, np.ndarray | list | tuple):
        return _array_from_library(np.asarray(value, object))
    if isinstance(value, library("tokens.operand").XlError):
        return ExcelError(str(value))
    if isinstance(value, complex):
        return NUM
    if value is library("functions").sh.EMPTY:
        return None
    raise EvaluationError(f"formulas returned {value!r}, which is not an Excel value")


def _array_from_library(array: Array) -> Value:
    items = [from_library(item) for item in array.ravel().tolist()]
    if len(items) <= 1:
        return items[0] if items else CALC
    return from_list(items, array.shape if array.ndim == 2 else (-1, 1))


def _unwrapped(function: Any, bare: bool) -> Callable[..., Any]:
    """Take off the layers that would turn any exception into #VALUE!."""
    function = function["function"] if isinstance(function, dict) else function
    while hasattr(function, "__wrapped__") and hasattr(function, "__code__"):
        if not bare and function.__code__.co_qualname.startswith("wrap_ufunc"):
            break
        function = function.__wrapped__
    return function


def _adapted(function: Callable[..., Any]) -> Callable[..., Value]:
    found_error = library("errors").FoundError

    def call(*arguments: Value) -> Value:
        # Adding zero turns a negative zero, which Excel does not have, into a plain one.
        converted = [a + 0.0 if type(a) is float else to_library(a) for a in arguments]
        try:
            try:
                return from_library(function(*converted))
            except FloatingPointError:
                with np.errstate(all="ignore"):
                    return from_library(function(*converted))
        except found_error as found:
            raise Fail(ExcelError(str(found.err))) from None
        except OverflowError:
            raise Fail(NUM) from None
        except ValueError:  # how the library says #VALUE!; any other exception is reported
            raise Fail(VALUE) from None

    return call


def _quiet(function: Callable[..., Value]) -> Callable[..., Value]:
    def call(*arguments: Value) -> Value:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return function(*arguments)

    return call


def _counting_units(function: Callable[..., Value]) -> Callable[..., Value]:
    def call(*arguments: Value) -> Value:
        result = function(*[as_counted(a) if isinstance(a, str) else a for a in arguments])
        return in_characters(result) if isinstance(result, str) else result

    return call


def _reading_date(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda serial, *rest: function(float(to_shown_day(serial)), *rest)


def _giving_date(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *arguments: to_number(function(*arguments)) - day_zero()


def _giving_array(function: Callable[..., Value]) -> Callable[..., Value]:
    """The library makes a single value of an array that has one element."""

    def call(*arguments: Value) -> Value:
        result = function(*arguments)
        return array_of(result) if type(result) is float else result

    return call


def _on_complex_numbers(function: Callable[..., Value]) -> Callable[..., Value]:
    """The library reads more than Excel does, and writes 17 digits."""

    def call(*arguments: Value) -> Value:
        arrays = [array_of(argument) for argument in arguments if argument is not MISSING]
        items = [item for array in arrays for item in array.ravel().tolist()]
        result = function(*[to_complex(item) for item in items])
        if not isinstance(result, str):
            return result
        return complex_to_text(complex(result.replace("i", "j")), suffix_of(items))

    return call


def _scaled(function: Callable[..., Value]) -> Callable[..., Value]:
    def call(*arguments: Value) -> Value:
        samples = [numbers_in(a) for a in arguments if isinstance(a, np.ndarray)]
        spreads = [np.ptp(sample) for sample in samples if sample.size]
        _, exponent = math.frexp(min(filter(None, spreads), default=1.0))
        return function(*[_times(a, 2.0**-exponent) for a in arguments])

    return call


def _times(value: Value, factor: float) -> Value:
    if not isinstance(value, np.ndarray):
        return value
    items = [item * factor if type(item) is float else item for item in value.ravel().tolist()]
    return from_list(items, value.shape)


def _checked(name: str, function: Callable[..., Value]) -> Callable[..., Value]:
    def call(*arguments: Value) -> Value:
        check_domain(name, arguments)
        return function(*arguments)

    return call


_ADAPTERS: dict[Trait, Callable[[Callable[..., Value]], Callable[..., Value]]] = {
    "complex": _on_complex_numbers,
    "counts-units": _counting_units,
    "reads-date": _reading_date,
    "gives-date": _giving_date,
    "gives-array": _giving_array,
    "scale-free": _scaled,
}


@cache
def function(name: str) -> Callable[..., Value] | None:
    """Return the library's function, taking and giving our values, or None if it has none."""
    for module in () if BUILTINS[name].has("untrusted") else _MODULES:
        if found := library(f"functions.{module}").FUNCTIONS.get(name):
            bare = module in _BARE_MODULES
            adapted = _adapted(_unwrapped(found, bare))
            for trait, adapter in _ADAPTERS.items():
                if BUILTINS[name].has(trait):
                    adapted = adapter(adapted)
            return _checked(name, adapted if bare else _quiet(adapted))
    return None


def call(name: str, *arguments: Value) -> Value:
    """Call the library's function from one of ours that mends it."""
    found = function(name)
    assert found
    return found(*arguments)


@cache
def operator(symbol: str) -> Callable[..., Value]:
    return _adapted(_unwrapped(library("functions.operators").OPERATORS[symbol], bare=True))
