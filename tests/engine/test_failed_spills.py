"""Which cells a spill that cannot be evaluated leaves with no value does not depend on its past."""

import pytest
from support import draft_of

from xllambda import EvaluationError
from xllambda.engine.sheets.calculation import Calculation


def after_sizes(sizes, recorded=1, cause="GET.CELL(1)"):
    """B1 spills as many rows as A1 says, and fails for none. C1 reads its third cell."""
    book = draft_of({"B1": f"=IF(A1, SEQUENCE(A1), {cause})", "C1": "@=B3"}).book
    book.sheets[0].formulas[0].extent = (1, 2, recorded, 2)
    calculation = Calculation(book, timeout=5)
    for size in sizes:
        calculation.recalculate()
        calculation.set_values("S", 1, 1, [[float(size)]])
    return calculation


@pytest.mark.parametrize("cause", ["GET.CELL(1)", "B1"])
@pytest.mark.parametrize("recorded", [1, 2])
def test_where_it_once_lay_is_blank(recorded, cause):
    calculation = after_sizes([3, 0], recorded, cause)
    assert calculation.read("S", (1, 3, 1, 3)) == [[0]]
    assert calculation.read("S", (3, 2, 3, 2)) == [[None]]
    with pytest.raises(EvaluationError, match="S!B1"):
        calculation.read("S", (recorded, 2, recorded, 2))


@pytest.mark.parametrize("size", [1, 2])
def test_where_the_file_shows_it_has_no_value(size):
    calculation = after_sizes([size, 0], recorded=3)
    with pytest.raises(EvaluationError, match=r"S!B1: GET\.CELL"):
        calculation.read("S", (1, 3, 1, 3))
    calculation.set_values("S", 1, 1, [[4.0]])
    assert calculation.read("S", (1, 3, 1, 3)) == [[3]]


def test_it_does_not_take_a_cell_that_was_set_meanwhile():
    calculation = after_sizes([2], recorded=3)
    calculation.set_values("S", 3, 2, [[7.0]])
    calculation.set_values("S", 1, 1, [[0.0]])
    assert calculation.read("S", (1, 3, 1, 3)) == [[7]]
