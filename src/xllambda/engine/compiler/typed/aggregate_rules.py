"""Functions that make one value of single values and small arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from xllambda.engine.compiler.typed import arrays, number_rules, singles
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.assuming import item_of
from xllambda.engine.compiler.typed.kinds import (
    Grid,
    Line,
    Logical,
    Number,
    Small,
    Typed,
    Unfit,
    Vector,
)
from xllambda.engine.compiler.typed.logic_rules import logical
from xllambda.engine.compiler.typed.rules import ON_ANYTHING, ON_SCALARS, on_anything
from xllambda.engine.compiler.typed.singles import only_number, provided, sure
from xllambda.engine.compiler.typed.writing import Writer


def _elements(operands: tuple[Typed, ...]) -> list[Typed]:
    return [
        item for each in operands for item in (each.items if isinstance(each, Grid) else [each])
    ]


def _combined_numbers(
    w: Writer, combine: Callable[..., Number], operands: tuple[Typed, ...]
) -> Number:
    """A cell's text is skipped and typed text is coerced, so only numbers are taken."""
    numbers = [only_number(w, each) for each in _elements(operands)]
    valid = tuple(condition for number in numbers for condition in number.valid)
    return provided(combine([replace(number, valid=()) for number in numbers]), valid)


def _total(w: Writer, numbers: list[Number], is_snapped: bool = True) -> Number:
    *others, last = numbers
    if not others:
        return last
    return number_rules.add(w, reduce(partial(number_rules.add, w), others), last, is_snapped)


def _total_of_vector(w: Writer, vector: Vector, is_snapped: bool = True) -> Number:
    item, most = vector.item, arrays.LONGEST_LOOP
    is_int = isinstance(item, Number) and item.is_int and (w.site, "whole") not in w.doubted
    total = w.new("0" if is_int else "0.0")
    kind = item if isinstance(item, Number) else Number("")
    may_cancel = not is_int and kind.low < 0 < kind.high
    before = w.new("0.0") if may_cancel and is_snapped else ""
    with arrays.looping(w, vector) as (element,):
        element = sure(w, element)
        if not isinstance(element, Number | k.Mixed):
            raise Unfit
        code = element.code if is_int else singles.bare(w, element)
        is_skipped = isinstance(element, k.Mixed)
        with w.inside(w.opened(f"if type({code}) is float" if is_skipped else "")):
            w.do(f"{before} = {total}; {total} += {code}" if before else f"{total} += {code}")
    low, high = min(kind.low, 0.0) * most, max(kind.high, 0.0) * most
    grain = kind.grain * (number_rules.LAST_BIT if may_cancel else 1.0)
    if before:
        number_rules.check_not_snapped(w, total, before)
    return number_rules.computed(w, total, low, high, grain, is_int)


@on_anything("SUM")
def _sum(w: Writer, *operands: Typed) -> Number:
    if len(operands) == 1 and isinstance(operands[0], Vector):
        return _total_of_vector(w, operands[0])
    return _combined_numbers(w, partial(_total, w), operands)


def _count(w: Writer, operands: tuple[Typed, ...]) -> Number:
    """Return how many there are, which must all be numbers."""
    if len(operands) == 1 and isinstance(operands[0], Vector):
        if not isinstance(operands[0].item, Number):
            raise Unfit
        return arrays.length(w, operands[0])
    return k.constant_number(float(len(_elements(operands))))


@on_anything("AVERAGE")
def _average(w: Writer, *operands: Typed) -> Number:
    total = _sum(w, *operands)
    return provided(number_rules.divide(w, total, _count(w, operands)), total.valid)


@on_anything("PRODUCT")
def _product(w: Writer, *operands: Typed) -> Number:
    if len(operands) == 1 and isinstance(operands[0], Vector):
        code = f"prod({numbers_of(w, operands[0])[0].code}, start=1.0)"
        return number_rules.computed(w, code, -math.inf, math.inf, 0.0, False)
    return _combined_numbers(w, partial(reduce, partial(number_rules.multiply, w)), operands)


@on_anything("SUMPRODUCT")
def _sumproduct(w: Writer, *operands: Typed) -> Number:
    def product(items: list[Typed]) -> Number:
        return sure(w, _product(w, *items))  # of several errors, it gives the first array's

    grids = [each for each in operands if isinstance(each, Grid)]
    are_alike = len(grids) == len(operands) and len({grid.shape for grid in grids}) == 1
    if not (are_alike or all(isinstance(each, Vector) for each in operands)):
        raise Unfit
    products = arrays.lifted(w, product, list(operands))
    if isinstance(products, Vector):
        return _total_of_vector(w, products, is_snapped=False)
    return _combined_numbers(w, partial(_total, w, is_snapped=False), (products,))


@on_anything("SUMSQ")
def _sumsq(w: Writer, array: Typed, *others: Typed) -> Number:
    if others:
        raise Unfit
    return _sumproduct(w, array, array)


def numbers_of(w: Writer, array: Typed) -> tuple[Line, Number]:
    """Return a short row or column of numbers, and their kind."""
    if not isinstance(array, Small) or not isinstance(item := item_of(array), Number):
        raise Unfit
    is_column = array.width == 1 if isinstance(array, Grid) else array.is_column
    line = arrays.as_line(w, arrays.as_vector(w, array, is_column))
    arrays.check_short(w, line)
    return line, item


def _extreme(function: str, symbol: str, w: Writer, *operands: Typed) -> Number:
    def reduced(operand: Typed) -> Typed:
        if not isinstance(operand, Vector):
            return operand
        line, item = numbers_of(w, operand)
        return k.named(item, w.let(f"{function}({line.code})"))

    combine = partial(reduce, partial(number_rules.extreme, w, symbol))
    return _combined_numbers(w, combine, tuple(map(reduced, operands)))


ON_ANYTHING.update(MAX=partial(_extreme, "max", ">"), MIN=partial(_extreme, "min", "<"))


def _ranked(sign: str, w: Writer, array: Typed, given: Typed) -> Typed:
    line, item = numbers_of(w, array)
    rank = singles.exactly_whole(w, sure(w, only_number(w, given)))
    rank = singles.within(w, rank, 1.0, k.LONGEST_LINE)
    position = f"-{rank.code}" if sign == "-" else f"{rank.code} - 1"
    return k.named(item, w.let(f"sorted({line.code})[{position}]"))


ON_ANYTHING.update(LARGE=partial(_ranked, "-"), SMALL=partial(_ranked, "+"))


def _pooled(w: Writer, operands: tuple[Typed, ...]) -> tuple[Line, Number]:
    if len(operands) == 1 and isinstance(operands[0], Vector):
        return numbers_of(w, operands[0])
    return numbers_of(w, Grid(tuple(only_number(w, each) for each in _elements(operands)), 1))


@on_anything("MODE", "MODE.SNGL")
def _mode(w: Writer, array: Typed, *others: Typed) -> Number:
    if others or not isinstance(array, Small):
        raise Unfit
    line, item = _pooled(w, (array,))
    found = w.let(f"mode_of({line.code})")
    number = k.named(item, w.let(f"{line.code}[0] if {found} is None else {found}"))
    assert isinstance(number, Number)
    return provided(number, (k.Condition(f"{found} is not None", w.site, "NA"),))


@on_anything("MEDIAN")
def _median(w: Writer, *operands: Typed) -> Number:
    line, item = _pooled(w, operands)
    ends, grain = (2 * item.low, 2 * item.high), item.grain * number_rules.LAST_BIT / 2
    low, high = min(*ends, 0.0), max(*ends, 0.0)  # on the way, two are added
    return number_rules.computed(w, f"median_of({line.code}) + 0.0", low, high, grain, False)


@on_anything("COUNT")
def _count_numbers(w: Writer, array: Typed, *others: Typed) -> Number:
    """Outside an array, text and logicals may count."""
    if others or not isinstance(array, Small):
        raise Unfit
    return _sum(
        w,
        arrays.lifted(
            w, lambda items: singles.to_number(w, ON_SCALARS["ISNUMBER"](w, items[0])), [array]
        ),
    )


@on_anything("COUNTA")
def _counta(w: Writer, array: Typed, *others: Typed) -> Number:
    if others or not isinstance(array, Small):
        raise Unfit
    if isinstance(array, Grid):
        return k.constant_number(float(len(array.items)))
    return arrays.length(w, array)


def _truth_of(w: Writer, value: Typed) -> Logical:
    """Text in a cell or an array is skipped."""
    if isinstance(value, Number | Logical):
        return singles.to_logical(w, value)
    found = sure(w, singles.only_single(w, value)).code
    w.check(f"type({found}) is not str")
    return Logical(f"({found} != 0)")


def _combined(word: str, w: Writer, *operands: Typed) -> Logical:
    """AND and OR. An error anywhere is the result, so a loop cannot stop early."""
    tests = []
    for each in _elements(operands):
        if isinstance(each, Vector):
            result = w.new(repr(word == "and"))
            with arrays.looping(w, each) as (element,):
                test = sure(w, _truth_of(w, element)).code
                w.do(f"if {'not ' if word == 'and' else ''}{test}: {result} = {word == 'or'}")
            tests.append(Logical(result))
        else:
            tests.append(_truth_of(w, each))
    valid = tuple(condition for test in tests for condition in test.valid)
    return provided(logical(w, f" {word} ".join(test.code for test in tests)), valid)


ON_ANYTHING.update(AND=partial(_combined, "and"), OR=partial(_combined, "or"))


@on_anything("MMULT")
def _mmult(w: Writer, left: Typed, right: Typed) -> Grid:
    if not (isinstance(left, Grid) and isinstance(right, Grid)) or left.width != right.height:
        raise Unfit
    if left.height * right.width > k.MOST_IN_A_GRID:
        raise Unfit
    lefts, rights = [[sure(w, only_number(w, e)) for e in grid.items] for grid in (left, right)]
    items = []
    for row in range(left.height):
        for column in range(right.width):
            pairs = zip(lefts[row * left.width :], rights[column :: right.width], strict=False)
            products = [number_rules.multiply(w, a, b) for a, b in pairs]
            items.append(_total(w, products, is_snapped=False))
    return Grid(tuple(items), right.width)
