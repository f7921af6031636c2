"""A filled column that is computed as a whole gives, to the last bit, what its cells give."""

import os
import random

import pytest
import random_formulas as rf

from xllambda import ExcelError
from xllambda.engine.compiler import batches, windows
from xllambda.engine.functions import bridge, matching_batches
from xllambda.engine.functions.registry import OWN
from xllambda.engine.sheets import long_runs, markers
from xllambda.engine.sheets.calculation import Calculation
from xllambda.syntax.parser import parse
from xllambda.syntax.printer import stored
from xllambda.syntax.shift import Filler
from xllambda.xlsx.book import Book, DefinedName, Formula, FormulaRange, Sheet

SEEDS = range(int(os.environ.get("EXAMPLES", 100)) // 25)
LAST = 41
AMOUNTS = [0.1, 0.2, -0.3, 0.1 + 0.2, 0.3, 1.0, 7.0, -2.5, 1e15, 1 / 3]
KEYS = ["a", "A", "b", "ab", "Item 1", "1", 1.0, 2.0]
ODD = [None, None, "", "x", True, "a*", ">1", "<>a", "=", ExcelError("#N/A"), 1e308]
SPANS = [
    *("{0}$2:{0}$41", "{0}:{0}", "{0}$2:{0}2", "{0}$1:{0}1", "{0}2:{0}$41", "{0}1:{0}9"),
    *("{0}$20:{0}2", "{0}2:{0}$5000", "INDEX({0}$2:{0}$41,1):{0}2", "{0}2:XFD2", "{0}$2:D2"),
]
CRITERIA = ["{0}2", "{0}2", "{0}3", "{0}$2", '"a"', '"<>a"', '">0"', '"*b"', '""', '"<>"&{0}2']
CRITERIA += [f'"{symbol}"&{{0}}2' for symbol in ("<", "<=", ">", ">=", "<", "<=", ">", ">=", "=")]


@pytest.fixture(autouse=True)
def optimise_at_once(monkeypatch):
    monkeypatch.setattr(markers, "LONG", 4)
    monkeypatch.setattr(long_runs, "_WORTH_PARTS_AHEAD", 0)


def calculation_of(rows, formulas, fast=True, kind="plain"):
    """The formulas are filled down from row 2, in the columns before the data, which is in H to K."""
    sheet = Sheet("S")
    sheet.put_rows(2, 8, rows)
    for column, text in enumerate(formulas, 1):
        formula = Formula(stored(parse(text)), 2, column)
        sheet.formulas.append(FormulaRange(2, column, formula, kind, length=len(rows)))
    calculation = Calculation(Book([sheet], [DefinedName("Rate", "S!$J$3")]), fast=fast)
    calculation.recalculate()
    return calculation


def results(calculation):
    columns = calculation.sheets["S"].columns
    return [
        [None if type(cell) is markers.Failure else (type(cell), cell) for cell in columns[column]]
        for column in sorted(columns)
        if columns[column]
    ]


def assert_same(rows, formulas, kind="plain"):
    fast, plain = (results(calculation_of(rows, formulas, each, kind)) for each in (True, False))
    assert fast == plain, (formulas, rows)


def ledger(chance):
    """Keys, dates that may be in order, amounts and more keys."""
    dates = sorted(float(chance.randrange(15)) for _ in range(LAST - 1))
    columns = [
        chance.choices(KEYS[: chance.choice([2, 5, 8])], k=LAST - 1),
        chance.choice([dates, dates[::-1], chance.sample(dates, len(dates))]),
        chance.choices(AMOUNTS[: chance.choice([3, 10])], k=LAST - 1),
        chance.choices(KEYS, k=LAST - 1),
    ]
    for column in columns:
        for _ in range(chance.choice([0, 0, 2, 15])):
            column[chance.randrange(LAST - 1)] = chance.choice(ODD)
    return list(zip(*columns, strict=True))


def conditional(chance):
    span = chance.choice(SPANS).replace("D2", "K2")
    pairs = [
        f"{span.format(column)},{chance.choice(CRITERIA).format(column)}"
        for column in chance.choices("HHIIJK", k=chance.choice([1, 2, 2, 3]))
    ]
    values, tests = span.format("J"), ",".join(pairs)
    return chance.choice(
        [
            *(f"{name}IFS({values},{tests})" for name in ("SUM", "SUM", "AVERAGE", "MAX", "MIN")),
            *(f"COUNTIFS({tests})", f"COUNTIFS({tests})", f"SUMIF({pairs[0]},{values})"),
            f"{chance.choice(['SUMIF', 'AVERAGEIF', 'COUNTIF'])}({pairs[0]})",
            f"{chance.choice(['SUM', 'AVERAGE', 'MAX', 'MIN'])}({values})",
            f"{chance.choice(['COUNT', 'COUNTA', 'COUNTBLANK', 'ROWS', 'COLUMNS', 'ROW'])}({values})",
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_conditions_and_ranges_that_grow_shrink_or_slide(seed, monkeypatch):
    chance = random.Random(seed)
    for _ in range(60):
        monkeypatch.setattr(matching_batches, "_CELLS_PER_CALL", chance.choice([0, 400]))
        monkeypatch.setattr(matching_batches, "_CELLS_AT_ONCE", chance.choice([50, 10**5]))
        monkeypatch.setattr(matching_batches, "_MOST_CODES", chance.choice([1, 2**30]))
        assert_same(ledger(chance), [conditional(chance)])


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_that_need_the_rows_above(seed):
    chance = random.Random(seed)
    forms = [*rf.FORMS, "SUM(H2:I2,{})", "SUM(A1,{})", "MAX(B$1:B1)+{}", "N(OFFSET(A2,-1,0))+{}"]
    forms += ["INDEX($I$2:$I$9,MATCH({},$H$2:$H$9,0))", "COLUMN()+ROW(H1)*{}", "SUMIF(H:H,{},J:J)"]
    for _ in range(25):
        formulas = []
        for own, before in zip("ABC", ("C1", "A2", "B2"), strict=True):
            leaves = ["H2", "I2", "J2", "Rate", "(H2*I2)", before, before, f"{own}1"]
            formulas.append(rf.formula(chance, leaves, depth=2, forms=forms))
        assert_same(rf.table(chance, 12, 3), formulas, chance.choice(["plain", "dynamic"]))


@pytest.mark.parametrize(
    ("function", "formula", "last"),
    [
        ("SUMIF", "SUMIF(H$2:H2, H2, I$2:I2)", 400),
        ("SUMIFS", 'SUMIFS(I:I, H:H, H2, I:I, ">" & I2 - 9, I:I, "<=" & I2)', 175),
        ("COUNTIF", "COUNTIF(INDEX(H$2:H$41, 1):H2, H2)", 20),
        ("SUM", "SUM(I$1:I2)", 780),
        ("MATCH", "IFNA(INDEX(I$2:I$9, MATCH(I2, I$2:I$9, 0)), COLUMN())", 1),
        ("XLOOKUP", "XLOOKUP(I2, I$2:I$9, H$2:H$9, XLOOKUP(H2, H$2:H$9, I$2:I$9))", 1),
        ("VLOOKUP", "N(A1) + VLOOKUP(H2, H$2:I$9, 2, FALSE)", 20),
    ],
)
def test_no_call_is_made_for_each_row(monkeypatch, function, formula, last):
    monkeypatch.setitem(OWN, function, OWN[function]._replace(function=lambda *_: "by itself"))
    rows = [["ab"[row % 2], float(row)] for row in range(LAST - 1)]
    assert calculation_of(rows, [formula]).sheets["S"].value(LAST, 1) == last


@pytest.mark.parametrize("seed", SEEDS)
def test_windows_of_which_few_hold_anything_but_numbers(seed, monkeypatch):
    monkeypatch.setattr(windows, "_WORTH_SPLITTING", 0)
    chance = random.Random(seed)
    for _ in range(20):
        formulas = [
            "MAX(J2:J4)-MIN(I1:J2)",
            "STDEV(J1:J3)+INDEX(J2:J4,2)",
            "SUM(OFFSET($J$1,ROW()-1,0,3))",
            "SUM(MAP({1,2},LAMBDA(x,x*MEDIAN(J2:J3))))",
        ]
        assert_same(ledger(chance), formulas)


@pytest.mark.parametrize("seed", SEEDS)
def test_lookups_with_keys_that_repeat(seed):
    chance = random.Random(seed)
    for _ in range(10):
        formulas = [
            "MATCH(J2*3,I$2:I$41)",
            "VLOOKUP(I2-0.5,I$1:J$20,2)",
            'LOOKUP(I2,{1,3,3,"x",9},{1,2,3,4,5})',
            'MATCH(K2&"*",H:H,0)',
            "XLOOKUP(K2,H$2:H$41,J$2:J$41,,-1,-1)",
        ]
        assert_same(ledger(chance), formulas)


def test_a_function_gets_only_the_rows_that_an_if_lets_through(monkeypatch):
    monkeypatch.setattr(bridge, "function", None)
    rows = [[float(row % 5)] for row in range(LAST - 1)]
    calculation = calculation_of(rows, ['IF(H2 > 2, "", BINOM.DIST(H2, 2, 0.5, FALSE))'])
    assert calculation.sheets["S"].columns[1][2:] == [0.25, 0.5, 0.25, "", ""] * 8


@pytest.mark.parametrize("term", ["AVERAGE({0}2:{0}4)", "IF({0}2 > 0, FACT({0}2), 0)"])
def test_gaps_in_many_columns_do_not_split_the_rows_again_and_again(term, monkeypatch):
    chance, groups = random.Random(1), []
    rows = [chance.choices([1.0, None], [30, 1], k=8) for _ in range(2000)]
    split = batches.Split.__init__
    monkeypatch.setattr(batches.Split, "__init__", lambda *given: groups.append(split(*given)))
    assert_same(rows, ["+".join(map(term.format, "HIJKLMNO"))])
    assert len(groups) <= 4


def test_a_running_balance_follows_a_change():
    rows = [["a", 1.0, 2.0]] * (LAST - 1)
    calculation = calculation_of(rows, ["N(A1) + Rate * SUM(INDEX(I$2:I$41, 1):I2)"])
    calculation.set_values("S", 3, 10, [[1.0]])
    calculation.set_values("S", 40, 9, [[2.0]])
    assert calculation.read("S", (LAST, 1, LAST, 1)) == [[sum(range(LAST)) + 2]]


@pytest.mark.parametrize("odd", ["1/0", "GET.CELL(1)", "B31", "{1;2}", "H:H", '""', "K9"])
@pytest.mark.parametrize("kind", ["plain", "dynamic"])
def test_one_odd_row_in_a_chain(odd, kind):
    rows = [[float(row)] for row in range(2, LAST + 1)]
    assert_same(rows, ["N(C1) + H2", f"IF(H2 = 30, {odd}, A2 / 3)", "MAX(A2:B2) - B2"], kind)


def test_the_columns_of_a_chain_are_computed_together(monkeypatch):
    monkeypatch.setattr(markers.Run, "count", None)  # which cells that are left over would need
    formulas = ["N(C1)", "ROUND(A2 * Rate / 8, 0)", "A2 + B2 + I2"]
    calculation = calculation_of([["a", 1.0, 8.0]] * (LAST - 1), formulas)
    assert calculation.sheets["S"].value(LAST, 3) == 2 ** (LAST - 1) - 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lookup_with_a_fallback_for_each_row(seed):
    chance = random.Random(seed)
    for fallback in ("J2", "J2&K2", "XLOOKUP(K2, H$2:H$9, I$2:I$9)", "INDEX(J$2:J$41, ROW() - 1)"):
        formula = f"XLOOKUP(H2, K$2:K$7, J$2:J$7, {fallback}, {chance.choice([0, 0, -1, 2])})"
        assert_same(ledger(chance), [formula, f"TYPE({formula})"])


@pytest.mark.parametrize(("call", "different"), [("TODAY()", 1), ("TODAY() + RAND()", LAST - 1)])
def test_rows_share_the_clock_but_not_chance(call, different):
    calculation = calculation_of([[1.0]] * (LAST - 1), [f"{call} - H2"])
    sheet = calculation.sheets["S"]
    assert len(set(sheet.columns[1][2:])) == different
    assert all(sheet.is_volatile((row, 1, row, 1)) for row in range(2, LAST + 1))


def test_a_column_with_errors_shows_no_negative_zero():
    calculation = calculation_of([[0.0], ["x"]] * 9, ["H2 * -1"])
    assert repr(calculation.sheets["S"].value(2, 1)) == "0.0"


def test_a_chain_through_two_sheets_and_a_shorter_column():
    sheets = [Sheet("S"), Sheet("T")]
    for sheet, column, text, length in [
        (sheets[0], 1, "SUM(T!A2:B2)+COLUMN()", 30),
        (sheets[1], 1, "N(S!A1)", 20),
        (sheets[1], 2, "A2*0+ROW()", 30),
    ]:
        sheet.formulas.append(FormulaRange(2, column, Formula(text, 2, column), length=length))
    calculation = Calculation(Book(sheets))
    calculation.recalculate()
    assert calculation.read("S", (21, 1, 22, 1)) == [[sum(range(3, 23))], [23]]


@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize(
    "text", ["A2+B$1*2", "SUM($A2:A2)-B1", "COUNT(A:A)+COUNT($A:$A)", "$A2*MAX(A1:$T1)+A$2"]
)
def test_one_formula_filled_across(text, length):
    """It is held to cells that each spell it out, before and after a change."""
    shared, found = Formula(text, 2, 2), []
    for is_shared in (True, False):
        sheet = Sheet("S")
        sheet.put_rows(1, 1, [[float(column) if column % 3 else None for column in range(30)]])
        sheet.put_rows(2, 1, [[5.0], [7.0]])
        for column in range(2, 30):
            own = shared if is_shared else Formula(Filler(text).moved(0, column - 2), 2, column)
            sheet.formulas.append(FormulaRange(2, column, own, length=length))
        calculation = Calculation(Book([sheet]), fast=is_shared)
        calculation.recalculate()
        before = calculation.read("S", (2, 2, 3, 29))
        calculation.set_values("S", 1, 25, [[99.0]])
        found.append((before, calculation.read("S", (2, 2, 3, 29))))
    assert found[0] == found[1]
    assert found[0][0] != found[0][1]
