"""Calls that go side by side, a step at a time, give what they give one after another."""

import itertools
import os
import random
import tracemalloc

import pytest
import random_formulas as rf
from support import definitions, same

from xllambda import Cells, ExcelError, Library
from xllambda.engine.compiler import lockstep, routines
from xllambda.engine.functions import higher_order
from xllambda.engine.functions.registry import OWN, register_all
from xllambda.engine.sheets.calculation import Calculation

SEEDS = range(int(os.environ.get("EXAMPLES", 100)) // 25)
ON_ARRAYS = """
    TRANSPOSE({}) | TAKE({},{}) | TAKE({},1) | DROP({},,1) | HSTACK({},{}) | VSTACK({},{}) | TOCOL({})
    | INDEX({},{},0) | INDEX({},1,1) | INDEX({},1) | INDEX(both,{},{}) | CHOOSEROWS(both,{}) | N({})
    | CHOOSEROWS(p,SEQUENCE(2)+ISTEXT({})) | CHOOSECOLS({},{}) | ROWS({}) | COLUMNS({}) | SMALL({},1)
    | SEQUENCE(1+ISTEXT({})) | {}*{{1;2}} | {}&{{1,2}} | IF({}>1,{},{}) | IF(ISTEXT({}),{},{}) | SORT({})
    | IFERROR({},{}) | SUM({},{}) | AND(ISNUMBER({})) | LET(v,{},FILTER(v,ISNUMBER(v),0)) | UNIQUE({})
    | XMATCH({},{}) | COUNTIF({},{}) | ISREF({}) | TYPE({}) | ROW({}) | OFFSET(p,{},0,1) | MAX({})
    | MMULT(TRANSPOSE(N({})),N({})) | CONCAT({}) | CHOOSE(1,{},{}) | LET(f,ADDING({}),IF(ISTEXT({}),f(1),f({})))
    | IF({{1}},{},{}) | SUMSQ({})
    | TWICE(LAMBDA(x,x&{}),{}) | ADDING({})({}) | outer({}) | DOWN(2,{}) | MAP({},LAMBDA(x,x={}))
    | IF(ISTEXT({}),LAMBDA(x,{}),ADDING(1))({}) | EITHER({}) | EITHER({},{}) | XLOOKUP({},p,q,{})
"""
ARRAY_FORMS = [form.strip() for form in ON_ARRAYS.split("|")]
NAMES = """
    TWICE = LAMBDA(f, x, f(f(x)));
    ADDING = LAMBDA(x, LAMBDA(y, x + y));
    EITHER = LAMBDA(x, [y], IF(ISOMITTED(y), x, y));
    DOWN = LAMBDA(k, x, IF(k = 0, x, DOWN(k - 1, x)));
    SHOWN = LAMBDA(x, ISREF(x) & TYPE(x) & IF(TYPE(x) < 128, ARRAYTOTEXT(IFERROR(x, ERROR.TYPE(x)), 1)));
"""
HELPERS = [
    "MAP(p, q, LAMBDA(a, b, {}))",
    "BYROW(both, LAMBDA(a, LET(b, INDEX(a, 2), {})))",
    "BYROW(p, LAMBDA(a, LET(b, 1, {})))",
    "BYCOL(TRANSPOSE(both), LAMBDA(a, LET(b, {{1;2}}, {})))",
    "MAKEARRAY(6, 2, LAMBDA(i, j, LET(a, INDEX(both, i, 0), b, INDEX(both, i, j), {})))",
]


@pytest.fixture
def only_in_step(monkeypatch):
    monkeypatch.setattr(routines, "_WORTH_WIDENING", 10**9)
    monkeypatch.setattr(routines, "_WORTH_TYPING", 10**9)
    monkeypatch.setattr(routines, "_FEWEST_IN_STEP", 1)
    monkeypatch.setattr(lockstep, "_FEWEST_ENTERING", 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_formulas(seed, only_in_step):
    chance = random.Random(seed)
    for _ in range(50):
        forms = chance.choice([rf.FORMS, ARRAY_FORMS, ARRAY_FORMS, rf.FORMS + ARRAY_FORMS])
        inner = rf.formula(chance, ["a", "b"], chance.choice([1, 2, 3]), forms)
        body = chance.choice(HELPERS).format(chance.choice([inner, *[f"SHOWN({inner})"] * 3]))
        module = f"{NAMES} F = LAMBDA(p, q, both, LET(outer, LAMBDA(x, x & TAKE(p, 1)), {body}));"
        for _ in range(2):
            fast, plain = (
                Library(Calculation(definitions=definitions(module), fast=fast))
                for fast in (True, False)
            )
            both = rf.table(chance, 12, 2)
            arguments = [[row[:1] for row in both], [row[1:] for row in both], both]
            if chance.random() < 0.5:
                arguments = [Cells(argument) for argument in arguments]
            assert same(plain.F(*arguments), fast.F(*arguments)), (body, both)


def evaluated(formula):
    return Library(Calculation(definitions=definitions(NAMES))).evaluate(formula)


def test_closures_and_arrays_of_different_sizes_need_no_call_by_itself(monkeypatch):
    monkeypatch.setattr(higher_order, "_called", None)
    divisors = "FILTER(SEQUENCE(n), MOD(n, SEQUENCE(n)) = 0)"
    body = f"IF(ISODD(n), TWICE(ADDING(n), ROWS({divisors})), 0)"
    assert evaluated(f"SUM(MAP(SEQUENCE(30), LAMBDA(n, {body})))") == 2 * 15**2 + 37


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(BYROW(SEQUENCE(30), LAMBDA(r, TYPE(r))))", 30 * 64),
        ("SUM(BYROW(SEQUENCE(30), LAMBDA(r, TYPE(SUM(r) + 1) + TYPE(r + 1))))", 30 * 65),
        ("SUM(MAP(SEQUENCE(30), LAMBDA(n, LET(f, ADDING(n), IF(n > 28, f(1), f(-n))))))", 61),
    ],
)
def test_each_call_keeps_what_is_its_own(formula, expected, only_in_step):
    assert evaluated(formula) == expected


def test_chance_is_drawn_for_each_call():
    formula = "ROWS(UNIQUE(MAP(SEQUENCE(50), LAMBDA(n, ADDING(0 * n)(RAND())))))"
    assert evaluated(formula) == 50


@pytest.mark.parametrize("body", ["f()", "f() + 0 * i", "LAMBDA(f())()"])
def test_a_python_function_is_called_once_for_each_call(body):
    formula, counter = f"MAP(SEQUENCE(200), LAMBDA(i, {body}))", itertools.count()
    found = Library(Calculation()).evaluate(formula, f=lambda: next(counter))
    assert found == [[number] for number in range(200)]


def test_large_arrays_are_not_held_for_many_calls_at_once():
    texts = 'REPT("x", 500) & SEQUENCE(3000) & ADDING(n)(1)'
    tracemalloc.start()
    try:
        assert evaluated(f"SUM(MAP(SEQUENCE(128), LAMBDA(n, ROWS({texts}))))") == 128 * 3000
        assert tracemalloc.get_traced_memory()[1] < 150_000_000
    finally:
        tracemalloc.stop()


def test_what_the_calls_share_is_not_computed_for_each_group(monkeypatch, only_in_step):
    register_all()
    sorts, own = [], OWN["UNIQUE"]
    counting = own._replace(function=lambda array: sorts.append(1) or own.function(array))
    monkeypatch.setitem(OWN, "UNIQUE", counting)
    formula = "LET(all, SEQUENCE(2000), SUM(MAP(all, LAMBDA(n, INDEX(UNIQUE(all), n, 1)))))"
    assert evaluated(formula) == 2000 * 2001 / 2
    assert len(sorts) <= 3


def test_a_recursion_through_many_calls_ends_where_the_stack_does():
    body = "SUM(MAP(SEQUENCE(30), LAMBDA(i, IF(i = 1, IF(n = 0, 1, me(me, n - 1)), 0))))"
    formula = f"LET(f, LAMBDA(me, n, {body}), f(f, {{}}))"
    assert evaluated(formula.format(500)) == 1
    assert evaluated(formula.format(9000)) == ExcelError("#NUM!")
