"""What reads a spill in a circle is iterated with it, whichever is computed first."""

import pytest
from support import draft_of

from xllambda.engine.sheets.calculation import Calculation
from xllambda.xlsx.book import Iteration


def calculation_of(cells, extent=None):
    book = draft_of(cells).book
    book.sheets[0].formulas[0].extent = extent
    book.iteration = Iteration(100, 1e-9)
    return Calculation(book, timeout=5)


def test_a_first_read_of_where_it_will_land():
    assert calculation_of({"A1": "=SEQUENCE(2) + A1 * 0"}).read("S", (2, 1, 2, 1)) == [[2]]


@pytest.mark.parametrize("extent", [None, (1, 1, 2, 1)])
def test_a_spill_over_its_own_input(extent):
    calculation = calculation_of({"A1": "=SEQUENCE(2) + B1 / 2", "B1": "@=A2"}, extent)
    calculation.recalculate()
    assert calculation.read("S", (1, 2, 1, 2)) == [[pytest.approx(4)]]


def test_a_spill_that_sets_off_another():
    cells = {"A1": "=SEQUENCE(2) + A1 * 0", "B1": "=IF(A2, SEQUENCE(2) + B1 * 0, 0)", "C1": "=B2"}
    calculation = calculation_of(cells)
    calculation.recalculate()
    assert calculation.read("S", (1, 3, 1, 3)) == [[2]]
