"""Which of two spills gets the cells that both want does not depend on what is read first."""

import os
import random

import pytest
from support import draft_of

from xllambda import ExcelError
from xllambda.engine.sheets.calculation import Calculation
from xllambda.syntax.address import cell_text

SPILL = ExcelError("#SPILL!")
CROSSING = {"B1": "=SEQUENCE(3)", "A2": "=SEQUENCE(1, 3, 7)", "E1": "=SUM(A2:C2)"}


def read(calculation, row, column):
    return calculation.read("S", (row, column, row, column))[0][0]


@pytest.mark.parametrize("first", [(1, 2), (2, 1), (2, 2), (1, 5)])
def test_the_first_in_reading_order_wins(first):
    calculation = Calculation(draft_of(CROSSING).book)
    expected = {(1, 2): 1, (2, 1): SPILL, (2, 2): 2, (2, 3): None, (1, 5): SPILL}
    assert read(calculation, *first) == expected[first]
    assert {cell: read(calculation, *cell) for cell in expected} == expected


@pytest.mark.parametrize("first", [(1, 2), (2, 1)])
def test_the_one_that_the_file_shows_stays(first):
    book = draft_of(CROSSING).book
    book.sheets[0].formulas[1].extent = (2, 1, 2, 3)
    calculation = Calculation(book)
    read(calculation, *first)
    assert calculation.read("S", (1, 1, 2, 3)) == [[None, SPILL, None], [7, 8, 9]]


@pytest.mark.parametrize("is_recalculated", [False, True])
def test_one_that_cannot_be_evaluated_is_only_in_the_way(is_recalculated):
    book = draft_of({"A2": "=GET.CELL(1)", "B1": "=SEQUENCE(3)"}).book
    book.sheets[0].formulas[0].extent = (2, 1, 2, 3)
    calculation = Calculation(book)
    if is_recalculated:
        calculation.recalculate()
    assert read(calculation, 1, 2) == SPILL


def test_a_spill_does_not_put_out_one_that_it_needs():
    cells = {"B1": "=SEQUENCE(IF(ISERROR(A2), 1, 3))", "A2": "=SEQUENCE(1, 3)"}
    calculation = Calculation(draft_of(cells).book, timeout=5)
    calculation.recalculate()
    assert calculation.read("S", (1, 1, 2, 3)) == [[None, SPILL, None], [1, 2, 3]]


def test_a_spill_whose_size_depends_on_who_wins_comes_to_rest():
    """D1 grows while B3 is blocked, and so puts out C2, which is what blocks B3."""
    cells = {"D1": "=SEQUENCE(IF(ISERROR(B3), 2, 1))", "C2": "=SEQUENCE(2, 2)", "B3": "={1,2}"}
    book = draft_of(cells).book
    book.sheets[0].formulas.insert(0, book.sheets[0].formulas.pop(1))
    assert Calculation(book, timeout=5).read("S", (1, 2, 3, 4))[1][1] in (1, SPILL)


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 100)) // 2))
def test_any_order_of_reading_and_changing(seed):
    chance = random.Random(seed)
    grid = [(row, column) for row in range(1, 7) for column in range(1, 7)]
    anchors = chance.sample(grid, 6)
    cells = {
        cell_text(*anchor): f"=SEQUENCE(T!A{number}, T!B{number}, {number * 100})"
        for number, anchor in enumerate(anchors, 1)
    }
    book = draft_of(cells | {"T!C1": 1}).book
    calculation = Calculation(book)
    for _ in range(4):
        for number in range(1, 7):
            if chance.random() < 0.6:
                sizes = [float(chance.choice([1, 1, 2, 4])) for _ in "AB"]
                calculation.set_values("T", number, 1, [sizes])
        fresh = calculation.copy()
        fresh.recalculate()
        for cell in chance.sample([*anchors, *grid], 4):
            assert read(calculation, *cell) == read(fresh, *cell)
