"""What is known of a value while typed code is written, with the `code` that holds it.

`code` is a name, a literal, or an expression that cannot fail and may be repeated.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeGuard

from xllambda.engine.compiler import steps as s
from xllambda.engine.values.limits import MAX_TEXT
from xllambda.engine.values.types import LARGEST, SMALLEST

Site = Hashable  # what is to blame when a check fails
LARGEST_INT = 1e15 - 1  # up to here, whole numbers add, compare and are spelled exactly
ORDINARY = 1e50  # a few products of such numbers, or of their inverses, need no check
MOST_IN_A_GRID = 16
LONGEST_LINE = 100  # for more numbers, NumPy beats a loop
ASCII, PLAIN, ANY = range(3)  # in plain text, each character is one UTF-16 unit


class Unfit(Exception):
    """Typed code cannot be written for this."""


class Condition(NamedTuple):
    """Unless it holds, the value is an error, and its code gives a stand-in of the same type.

    The condition's own code need not give a bool.
    """

    code: str
    site: Site
    error: str = ""  # the code of that error, if it is known


Conditions = tuple[Condition, ...]


@dataclass(slots=True)
class Number:
    code: str
    low: float = -LARGEST
    high: float = LARGEST
    grain: float = SMALLEST  # no value but 0 is smaller in size
    is_int: bool = False  # whether the code gives an int
    valid: Conditions = ()

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    @property
    def is_constant(self) -> bool:
        return self.low == self.high


@dataclass(slots=True)
class Text:
    code: str
    alphabet: int = ANY
    longest: float = MAX_TEXT
    constant: str | None = None
    valid: Conditions = ()


@dataclass(slots=True)
class Logical:
    code: str
    valid: Conditions = ()


@dataclass(slots=True)
class Mixed:
    """A number, text or a logical."""

    code: str
    valid: Conditions = ()


Single = Number | Text | Logical | Mixed

# It is certainly a "scalar", an "ndarray", a "range" or "omitted". It is only likely to be "single"
# or an "array". What is "unruly" comes from a step that has failed its checks.
Form = Literal["scalar", "ndarray", "range", "omitted", "single", "array", "unruly"]


@dataclass(slots=True)
class Unknown:
    """Any value, as the general code has it."""

    code: str
    form: Form = "single"


@dataclass(slots=True)
class Cell:
    """A reference to one cell, which is neither made nor read until it must be."""

    sheet: str
    row: str
    column: str
    numbers: str = ""  # the column's list, if it is known which column


@dataclass(slots=True)
class Grid:
    """A small array of a known shape. Each element is a variable of its own."""

    items: tuple[Single, ...]
    width: int
    boxed: str = ""  # the array itself, if there is one

    @property
    def height(self) -> int:
        return len(self.items) // self.width

    @property
    def rows(self) -> list[tuple[Single, ...]]:
        return [self.items[at : at + self.width] for at in range(0, len(self.items), self.width)]

    @property
    def columns(self) -> list[tuple[Single, ...]]:
        return [self.items[at :: self.width] for at in range(self.width)]

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


@dataclass(slots=True)
class Line:
    """One row or column of any length, as a Python sequence."""

    code: str
    item: Single
    is_column: bool
    origin: Site  # to blame if it is long
    length: str = ""  # if it is at hand
    boxed: str = ""
    # Whether, with one element, it stands for that single value, as at the start of stacking.
    may_be_bare: bool = False


# By the code of each Line that a loop runs over, and by the id of each Mapped, the current element.
Cursor = dict[str | int, Single]


@dataclass(slots=True)
class Mapped:
    """A line that is never stored. `element` writes its code into the loop that uses it."""

    lines: tuple[Line, ...]
    element: Callable[[Cursor], Single]
    item: Single
    is_column: bool
    has_text: bool


@dataclass(slots=True)
class Known:
    """A LAMBDA, with the variables that it captured."""

    step: s.Lambda
    captured: dict[str, Typed]


OMITTED = Unknown("MISSING", "omitted")
Vector = Line | Mapped
Small = Grid | Line | Mapped
Typed = Single | Unknown | Cell | Small | Known


def constant_number(number: float) -> Number:
    is_int = not number % 1 and abs(number) <= LARGEST_INT
    code = repr(int(number) if is_int else number)
    return Number(f"({code})" if number < 0 else code, number, number, abs(number) or 1.0, is_int)


def whole_number(code: str, low: float, high: float) -> Number:
    return Number(code, low, high, 1.0, True)


def ordinary_number(code: str, may_be_negative: bool = True) -> Number:
    return Number(code, -ORDINARY if may_be_negative else 0.0, ORDINARY, 1 / ORDINARY)


def is_single(value: Typed) -> TypeGuard[Single]:
    return isinstance(value, Single)


def is_omitted(value: Typed) -> bool:
    return isinstance(value, Unknown) and value.form == "omitted"


def is_opaque_array(value: Typed) -> bool:
    return isinstance(value, Unknown) and value.form in ("array", "ndarray", "range")


def named(value: Single, code: str) -> Single:
    """Return another value of the same kind."""
    match value:
        case Number(_, low, high, grain, is_int):
            return Number(code, low, high, grain, is_int)
        case Text(_, alphabet, longest):
            return Text(code, alphabet, longest)
    return type(value)(code)


def leaves(value: Typed) -> Iterator[str]:
    """Yield the code of each variable that it takes to hold a value."""
    match value:
        case Grid(items):
            yield from (item.code for item in items)
        case Known(_, captured):
            for each in captured.values():
                yield from leaves(each)
        case Cell() | Mapped():
            raise TypeError(value)
        case _:
            yield value.code
