"""Typed and widened code gives what the general path gives, on random formulas."""

import os
import random

import pytest
import random_formulas as rf
from support import definitions, same

from xllambda import Cells, Library
from xllambda.engine.compiler import batches, rearranging, routines, rowwise
from xllambda.engine.functions import higher_order
from xllambda.engine.functions.registry import OWN, REDUCTIONS
from xllambda.engine.sheets import long_runs, markers, run_compiler
from xllambda.engine.sheets.calculation import Calculation
from xllambda.syntax.catalogue import BUILTINS, SCALAR_KINDS
from xllambda.syntax.parser import parse
from xllambda.syntax.printer import stored
from xllambda.xlsx.book import Book, Formula, FormulaRange, Sheet

SEEDS = range(int(os.environ.get("EXAMPLES", 100)) // 25)
ROWS = 12


@pytest.fixture(autouse=True)
def optimise_at_once(monkeypatch):
    monkeypatch.setattr(routines, "_WORTH_WIDENING", 0)
    monkeypatch.setattr(routines, "_WORTH_TYPING", 0)
    monkeypatch.setattr(batches, "_CALLS_PER_RUN", 1)
    monkeypatch.setattr(markers, "LONG", 4)
    monkeypatch.setattr(long_runs, "_WORTH_PARTS_AHEAD", 0)
    for module in (markers, run_compiler):
        monkeypatch.setattr(module, "CELLS_UNTIL_TYPED", 0)


def assert_agree(fast, plain, *context):
    fast, plain = (value if isinstance(value, list) else [[value]] for value in (fast, plain))
    assert len(fast) == len(plain), context
    for row, (got, wanted) in enumerate(zip(fast, plain, strict=True)):
        assert same([wanted], [got]), (context, row, wanted, got)


def libraries(text):
    return [
        Library(Calculation(definitions=definitions(text), fast=fast)) for fast in (True, False)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lambda_on_single_values(seed):
    chance = random.Random(seed)
    for _ in range(40):
        body = rf.formula(chance, ["a", "b", "d"])
        fast, plain = libraries(f"F = LAMBDA(a, b, d, {body});")
        for row in rf.table(chance, 6, 3) + rf.table(chance, 6, 3):
            shapes = [Cells, lambda value: [[value]], lambda value: [[value, 2.0]]]
            arguments = [chance.choice(shapes)(v) if chance.random() < 0.15 else v for v in row]
            assert_agree(fast.F(*arguments), plain.F(*arguments), body, arguments)


HELPERS = [
    "MAP(p, q, LAMBDA(a, b, {}))",
    "MAP(p, LAMBDA(a, LET(b, INDEX(q, 1, 1), {})))",
    "SCAN(1, p, LAMBDA(a, b, {}))",
    "SCAN(0, p, LAMBDA(total, a, IF(ISERROR(total), 0, LEN(total)) & LET(b, 2, {})))",
    "SCAN(, q, LAMBDA(b, a, {}))",
    "REDUCE(0, p, LAMBDA(total, a, total + LET(b, 2, {})))",
    "REDUCE(0, p, LAMBDA(total, a, VSTACK(total, LET(b, {{2,3}}, {}))))",
    "REDUCE(, p, LAMBDA(total, a, HSTACK(total, LET(b, 2, {}))))",
    "MAKEARRAY(3, 4, LAMBDA(a, b, {}))",
    "BYROW(both, LAMBDA(a, LET(b, INDEX(a, 2), {})))",
    "BYROW(both, LAMBDA(a, LET(b, {{1,2}}, SUM({}))))",
    "MAP(p, LAMBDA(a, LET(b, SUM(OFFSET(both, a, 0, 2)), {})))",
    "MAP(q, LAMBDA(a, LET(b, OFFSET(p, a, 0, 1), {})))",
    "MAP(SEQUENCE(9), LAMBDA(a, LET(b, INDEX(both, a, 0):INDEX(both, a + 2, 1), CONCAT({}))))",
    "MAP(p, LAMBDA(a, LET(b, SUM(INDEX(q, a):INDEX(q, a - 1)), {})))",
    "BYROW(p, LAMBDA(a, LET(b, 1, {})))",
    "BYCOL(TRANSPOSE(both), LAMBDA(a, LET(b, {{1;2}}, MAX({}))))",
    "BYROW(both, LAMBDA(r, SUM(MAP(r, {{2,3}}, LAMBDA(a, b, {})))))",
    "MAP(p, LAMBDA(a, CONCAT(BYROW(TAKE(both, 3), LAMBDA(b, COUNT({}))))))",
    "MAP(p, LAMBDA(a, CONCAT(BYCOL(TAKE(both, 3), LAMBDA(b, CONCAT({}))))))",
    "MAP(p, LAMBDA(a, CONCAT(MAKEARRAY(2, 1 + ISTEXT(a), LAMBDA(b, k, {})))))",
    "BYROW(both, LAMBDA(r, REDUCE(1, r, LAMBDA(a, b, {}))))",
    "MAKEARRAY(3, 4, LAMBDA(i, j, LET(a, INDEX(both, i, 0), b, CHOOSEROWS(both, j), CONCAT({}))))",
    'MAP(p, LAMBDA(x, LET(a, x, b, MID(x, SEQUENCE(LEN(x)), 1), TEXTJOIN(",", 0, {}))))',
]
ON_ARRAYS = """
    TRANSPOSE({}) | TAKE({},{}) | DROP({},,1) | HSTACK({},{}) | VSTACK({},{}) | TOCOL({},3) | TOROW({})
    | INDEX({},{},0) | INDEX({},,{}) | INDEX({},{},{}) | INDEX({},1) | CHOOSECOLS({},{}) | ROWS({})
    | COLUMNS({}) | LARGE({},{}) | SMALL({},{{1,2}}) | WRAPROWS({},1) | SEQUENCE(1+ISTEXT({})) | N({})
    | {}*{{1;2}} | {}&{{1,2}} | IF({}>1,{},{}) | IFERROR({},{}) | SUM({},{}) | INDEX({{1;2;3}},{})
"""
SMALL_ARRAYS = [form.strip() for form in ON_ARRAYS.split("|")]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lambda_in_a_helper(seed):
    chance = random.Random(seed)
    for _ in range(40):
        inner = rf.formula(chance, ["a", "b"], 2, chance.choice([rf.FORMS, SMALL_ARRAYS]))
        body = chance.choice(HELPERS).format(chance.choice([inner, f"CONCAT({inner})"]))
        fast, plain = libraries(f"F = LAMBDA(p, q, both, {body});")
        for _ in range(3):
            both = rf.table(chance, ROWS, 2)
            arguments = [[row[:1] for row in both], [row[1:] for row in both], both]
            if chance.random() < 0.4:
                arguments = [Cells(argument) for argument in arguments]
            assert_agree(fast.F(*arguments), plain.F(*arguments), body, both)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_formula_filled_down(seed):
    chance = random.Random(seed)
    leaves = ["A2", "A2", "B2", "B2", "A1", "$B$3", "ROW()", "E1", "HALF(B2)"]
    forms = [*rf.FORMS, "SUM(A2:B2)+{}", "MAX(A$1:A2,{})", "COUNTIF($A$1:$A$9,{})", "A:A&{}"]
    forms += ["VLOOKUP({},$A$1:$B$9,2,0)", "INDEX($B$1:$B$9,{})", "SUMIF(A$1:A$9,{},B$1:B$9)"]
    forms += [
        f"CONCAT({form.replace('{}', window, 1)})"
        for form in SMALL_ARRAYS[:12]
        for window in ("A2:B2", "A1:B2")
    ]
    forms += ["SUM(MAP({{1,2}},LAMBDA(x,x*{})))", "CONCAT(SEQUENCE(LEN({})))"]
    forms += [f"{name}(A1:B2)+{{}}" for name in ("AVERAGE", "COUNT", "MIN", "MEDIAN", "STDEV")]
    forms += ["SUM(INDEX($A$1:$B$13,ROW(),2):INDEX($A$1:$B$13,ROW()-1,1),{})"]
    forms += ["SUM(A1:B3,{})", "MAX(OFFSET($A$1,{},0,2))", "OFFSET($A$2,{},1)"]
    names = definitions("HALF = LAMBDA(x, x / 2);")
    for _ in range(40):
        text = rf.formula(chance, leaves, depth=2, forms=forms)
        kind = "plain" if "A:A" in text else chance.choice(["plain", "dynamic"])
        sheet = Sheet("S")
        sheet.put_rows(1, 1, rows := rf.table(chance, ROWS + 1, 2))
        filled = Formula(stored(parse(text)), 2, 5)
        sheet.formulas.append(FormulaRange(2, 5, filled, kind, length=ROWS))
        fast, plain = (
            Calculation(Book([sheet]), names, fast=fast).read("S", (2, 5, ROWS + 1, 5))
            for fast in (True, False)
        )
        assert_agree(fast, plain, text, kind, rows)


def test_whole_arrays_are_really_used(monkeypatch):
    library = Library(Calculation())
    monkeypatch.setattr(higher_order, "_run", None)
    assert library.evaluate("SUM(BYROW(SEQUENCE(20, 2), LAMBDA(x, SUMXMY2(x, x + {3,4}))))") == 500
    inner = "BYROW(SEQUENCE(2, 2), LAMBDA(y, SUM(TRANSPOSE(y) * x)))"
    assert library.evaluate(f"SUM(MAP(SEQUENCE(20), LAMBDA(x, MAX({inner}))))") == 7 * 210


@pytest.mark.parametrize("name", ["CHOOSEROWS", "CHOOSECOLS"])
@pytest.mark.parametrize("source", ["t", "t * i"])
def test_each_call_chooses_several_lines(name, source, monkeypatch):
    chosen = f"{name}({source}, MOD(i * {{1,2}}, 3) + 1)"
    body = f"MAP(SEQUENCE(9), LAMBDA(i, ROWS({chosen}) + SUM(TAKE({chosen}, 1, -2) * {{1,99}})))"
    fast, plain = libraries(f"F = LAMBDA(t, {body});")
    table = Cells([[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]])
    expected = plain.F(table)
    monkeypatch.setattr(higher_order, "_run", None)
    assert fast.F(table) == expected


def test_windows_between_two_cells_are_read_at_once(monkeypatch):
    sheet = Sheet("S")
    sheet.put_rows(1, 1, [[float(row), 1.0] for row in range(1, 11)])
    window = "INDEX(A1:B10, i, 0):INDEX(A1:B10, i + 1, 0)"
    formula = f"SUM(MAP(SEQUENCE(9), LAMBDA(i, MAX(MMULT({window}, {{1;-1}})))))"
    monkeypatch.setattr(higher_order, "_run", None)
    assert Calculation(Book([sheet])).evaluate(parse(formula)) == 45


def test_a_fold_looks_up_all_its_items_at_once(monkeypatch):
    monkeypatch.setitem(OWN, "XLOOKUP", OWN["XLOOKUP"]._replace(function=lambda *_: 0.0))
    fold = "REDUCE(1, {1,2,3,2,1}, LAMBDA(a, b, a * XLOOKUP(b, {1,2,3}, {2,3,5})))"
    assert Library(Calculation()).evaluate(fold) == 180


ON_BATCHES = sorted({*rowwise.FORMS, *rowwise.LOOKUPS, *rearranging.FORMS, *REDUCTIONS, "OFFSET"})
SINGLE_ARGUMENTS = ["a", "INDEX(a,1,1)", "INDEX(a,1,1)", "1", "2", "0", "", "{1;2}", "{1}", '"a"']
WHOLE_ARGUMENTS = ["a", "a", "a", "t", "t", "{1,2,3}", "HSTACK(a,1)", "a*1", "1", "0"]


@pytest.mark.parametrize("name", ON_BATCHES)
def test_a_function_on_batches_with_any_arguments(name):
    chance, builtin = random.Random(name), BUILTINS[name]
    counts = [count for count in range(1, builtin.fewest + 3) if builtin.accepts(count)]
    outer = ["", "SUM"] if name in REDUCTIONS else ["", "SUM", "CONCAT"]  # text shows a last digit
    for _ in range(10 * len(SEEDS)):
        kinds = map(builtin.kind, range(chance.choice(counts)))
        choices = [SINGLE_ARGUMENTS if kind in SCALAR_KINDS else WHOLE_ARGUMENTS for kind in kinds]
        call = f"{chance.choice(outer)}({name}({','.join(map(chance.choice, choices))}))"
        helper, width = chance.choice([("MAP", 1), ("BYROW", 1), ("BYROW", 3)])
        fast, plain = libraries(f"F = LAMBDA(p, t, {helper}(p, LAMBDA(a, {call})));")
        tables = [rf.table(chance, 6, width), rf.table(chance, 3, chance.choice([1, 2]))]
        arguments = [Cells(table) if chance.random() < 0.5 else table for table in tables]
        assert_agree(fast.F(*arguments), plain.F(*arguments), helper, call, tables)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(BYROW(SEQUENCE(50, 3), LAMBDA(r, SUM(WRAPCOLS(r, 2, 0)))))", 11325),
        ("SUM(MAP(SEQUENCE(50), LAMBDA(x, IF(x > 0, x, SLOW(60)))))", 1275),
        ("REDUCE(0, SEQUENCE(9), LAMBDA(t, x, IF(t < 0, t + DAY(x + SLOW(60)), x)))", 9),
        ("TYPE(REDUCE(0, SEQUENCE(9), LAMBDA(t, x, t + x * {1})))", 64),
        ("SUM(MAP(A1:A5, LAMBDA(x, ROW(LAMBDA(y, x)(1)))))", 15),
        ("MATCH(5, A:A * 1)", 1_048_576),
        ("SUM(TOCOL(A1:A3, {1}))", 1),
        ("COLUMNS(XLOOKUP({99}, A1:A3, A1:A3, OFFSET(A1, {1,2}, 0)))", 1),
    ],
)
def test_what_a_short_cut_must_leave_alone(formula, expected):
    sheet = Sheet("S")
    sheet.put_rows(1, 1, [[float(row)] for row in range(1, 11)])
    names = definitions("SLOW = LAMBDA(n, IF(n < 2, n, SLOW(n - 1) + SLOW(n - 2)));")
    assert Calculation(Book([sheet]), names, timeout=5).evaluate(parse(formula)) == expected


def test_widened_code_follows_a_name_that_is_redefined():
    module = "ALL = LAMBDA(SUM(MAP(SEQUENCE(9), LAMBDA(x, EACH(x))))); EACH = LAMBDA(x, x * 2);"
    calculation = Calculation(definitions=definitions(module))
    assert calculation.call("ALL", []) == 90
    calculation.redefine(*definitions("EACH = LAMBDA(x, x * 3);"))
    assert calculation.call("ALL", []) == 135


def test_one_text_means_two_things_in_two_kinds_of_cell():
    sheet, text = Sheet("S"), "TYPE(INDEX($A$1:$A$9,ROW($A$2)))"
    for row in range(1, 31):
        kind = "dynamic" if row == 30 else "array"
        sheet.formulas.append(FormulaRange(row, 3, Formula(text, row, 3), kind, (row, 3, row, 3)))
    assert Calculation(Book([sheet])).read("S", (1, 3, 30, 3)) == [[1]] * 29 + [[64]]
