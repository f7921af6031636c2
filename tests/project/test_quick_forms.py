"""Typed and widened code follow changed inputs, data tables and iteration as general code does.

The models are long enough to get those forms as a user's would, with no threshold lowered.
"""

import random
from unittest.mock import patch

import pytest
from support import draft_of, save

from xllambda import ExcelError, Workbook, recalc
from xllambda.engine.compiler.typed.speculating import Speculation
from xllambda.engine.sheets.calculation import Calculation
from xllambda.engine.sheets.long_runs import LongRuns
from xllambda.xlsx.book import Formula, FormulaRange, Iteration
from xllambda.xlsx.reader import read_book

LAST = 240
MODULE = """
    Rate = S!$A$1;
    Step = S!$A$2 * 2;
    FEE = LAMBDA(x, ROUND(x * Rate, 2) + MOD(Step, 7));
    HALVED = LAMBDA(k, x, IF(k <= 0, x + ABS(S!$A$3), HALVED(k - 1, x / 2 + Rate)));
"""
# Filled down from E2, beside the data in D: a widened column, a chain of two, and a recursion.
FILLED = ["FEE(D2)", "N(G1) / 2 + E2 * $A$3", "MAX(F2 - $A$2, 0) + D2", "HALVED(3, G2)"]
RESULTS = {
    "A7": f"@=H{LAST}",
    "A8": f"=REDUCE(0, G2:G{LAST}, LAMBDA(t, x, MOD(t * 31 + FEE(x), 997)))",
    "A9": f"=SUM(MAP(D2:D{LAST}, LAMBDA(x, x * Step + A3)))",
}
INPUTS = {"A1": 2.0, "A2": 3.0, "A3": "@=A1 + 1"}
CIRCLE = {"A3": "@=A1 + A7 / 1000"}
# The code is first written for small whole numbers, and none of these is one.
VALUES = [0.25, -4.5, 1e9, 1e300, "7", "a", None, True, ExcelError("#N/A")]


def model(folder, inputs, tried=()):
    """A data table beside the results has them for the values of A1 that are tried."""
    data = {f"D{row}": float(row % 9) for row in range(2, LAST + 1)}
    above = {f"{column}6": value for column, value in zip("BC", tried, strict=False)}
    draft = draft_of(data | RESULTS | above | inputs, MODULE)
    formulas = draft.book.sheets[0].formulas
    for column, typed in enumerate(FILLED, 5):
        formula = Formula(draft.stored(typed), 2, column)
        formulas += [FormulaRange(row, column, formula) for row in range(2, LAST + 1)]
    if tried:
        table = Formula("", 7, 2, inputs=((1, 1), None))
        formulas.append(FormulaRange(7, 2, table, "data table", (7, 2, 9, 3)))
    if inputs["A3"] == CIRCLE["A3"]:
        draft.book.iteration = Iteration(20, 1e-6)
    return save(folder, draft)


def by_general_code(path, box):
    return Calculation(read_book(path), fast=False).read("S", box)


def watching(owner, method):
    return patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def test_the_model_gets_the_quick_forms(tmp_path):
    with (
        watching(LongRuns, "_batch") as widened,
        watching(LongRuns, "_whole_rows") as chained,
        watching(Speculation, "_compile") as typed,
    ):
        assert recalc(model(tmp_path, INPUTS)).ok
    assert (widened.called, chained.called, typed.called) == (True, True, True)


@pytest.mark.parametrize("circle", [{}, CIRCLE], ids=["plain", "iterated"])
@pytest.mark.parametrize("seed", range(2))
def test_inputs_that_change_their_kind(tmp_path, seed, circle):
    chance, inputs = random.Random(seed), INPUTS | circle
    book = Workbook(model(tmp_path, inputs))
    book.recalculate()
    for address in chance.sample(["A1", "A2", "D100"], 3):
        for value in (chance.choice(VALUES), float(chance.randrange(9))):
            book[address] = inputs[address] = value
            expected = by_general_code(model(tmp_path, inputs), (7, 1, 9, 1))
            assert repr(book["A7:A9"]) == repr(expected), inputs


@pytest.mark.parametrize("circle", [{}, CIRCLE], ids=["plain", "iterated"])
@pytest.mark.parametrize("tried", [(3.0, 0.25), (1.0, "7")])
def test_a_data_table_gives_what_setting_its_input_gives(tmp_path, tried, circle):
    book = Workbook(model(tmp_path, INPUTS | circle, tried))
    book.recalculate()
    book["A2"] = 0.5
    for column, value in zip("BC", tried, strict=True):
        path = model(tmp_path, INPUTS | circle | {"A1": value, "A2": 0.5})
        # A table may go on for more passes, so they agree only to the limit on change.
        rows = by_general_code(path, (7, 1, 9, 1))
        expected = [pytest.approx(row, rel=0, abs=1e-6 if circle else 0) for row in rows]
        assert book[f"{column}7:{column}9"] == expected
