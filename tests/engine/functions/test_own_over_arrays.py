"""Our functions of scalars run straight over arrays, and once for each distinct number."""

from random import Random

import pytest
from support import same

from xllambda import ExcelError, Library
from xllambda.engine.functions.registry import OWN, register_all
from xllambda.engine.sheets.calculation import Calculation
from xllambda.syntax.catalogue import BUILTINS, SCALAR_KINDS
from xllambda.xlsx.book import Book

register_all()
NAMES = [
    name
    for name, builtin in BUILTINS.items()
    if name in OWN and builtin.has("elementwise") and builtin.kinds[:1] in SCALAR_KINDS
    if not builtin.has("volatile")
]
NUMBERS = [0.0, 1.0, 2.0, 3.0, -1.0, 0.25, 12.0, 45_000.0, 45_400.5, 1e200]
POOLS = {"t": ["", "m", "12", "1,5", "a b"], "b": [True, False], "v": ["2024-01-31", "x", 1.0]}
FAST, PLAIN = (Library(Calculation(fast=fast)) for fast in (True, False))


@pytest.mark.parametrize("name", NAMES)
def test_an_array_gives_what_lifting_gives(name):
    builtin, chance = BUILTINS[name], Random(name)
    for odd in ([], [], [None, True, "x", ExcelError("#N/A")]):
        count = chance.randint(max(builtin.fewest, 1), min(builtin.most, builtin.fewest + 2))
        pools = [POOLS.get(builtin.kind(position), NUMBERS[:-3]) for position in range(count)]
        values = {f"arg_{at}": chance.choice(pool) for at, pool in enumerate(pools)}
        values["arg_0"] = [[item] for item in pools[0] + odd]
        formula = f"{name}({', '.join(values)})"
        assert same(PLAIN.evaluate(formula, **values), FAST.evaluate(formula, **values)), values


@pytest.mark.parametrize("is_1904", [False, True])
def test_weekdays_are_counted_as_with_a_weekend_that_is_given(is_1904):
    library = Library(Calculation(Book(dates_from_1904=is_1904)))
    days, counts = "VSTACK(SEQUENCE(70, 1, 0), 45000.5 + SEQUENCE(9))", "SEQUENCE(1, 12) + 0.5"
    for call in ("WORKDAY{}(d, n)", "NETWORKDAYS{}(d, d + n - 1.5)"):
        plain, given = call.format(""), call.format(".INTL")
        assert library.evaluate(f"LET(d, {days}, n, {counts}, AND({plain} = {given}))") is True


def test_fixed_rounds_as_a_negative_number_is_rounded():
    chance = Random(1)
    x = [[chance.randint(1, 10**9) / 10 ** chance.randint(0, 9) + 1] for _ in range(500)]
    assert FAST.evaluate('AND("-" & FIXED(x, {0,1,2,6}) = FIXED(-x, {0,1,2,6}))', x=x) is True


@pytest.mark.parametrize(
    "formula",
    ['TEXT(x, "mmm-yy")', "WEEKNUM(x, 2)", "NETWORKDAYS(45000, x)", "WORKDAY(x, 3, {45001})"],
)
def test_numbers_that_repeat(formula):
    chance = Random(formula)
    x = [chance.choices(NUMBERS, k=3) for _ in range(100)]
    assert FAST.evaluate(formula, x=x) == PLAIN.evaluate(formula, x=x)
