"""The cells that widened code reads, where each call has a range of its own in the same columns."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from xllambda.engine.compiler.areas import Area
from xllambda.engine.compiler.batches import (
    Batch,
    Declined,
    Split,
    as_batch,
    check_growth,
    insist,
    shape_of,
)
from xllambda.engine.functions.calling import Caller
from xllambda.engine.values.references import array_of, combine
from xllambda.engine.values.types import FLOAT, OBJECT, Array, Ref, Value
from xllambda.engine.values.views import view_of
from xllambda.syntax.address import MAX_ROW

_WORTH_SPLITTING = 200  # calls


def _as_numbers(block: Array, starts: Batch, height: int) -> Array:
    """The first and last rows of a moving average reach a header or blanks. They go by themselves."""
    if block.dtype is not OBJECT or len(starts) < _WORTH_SPLITTING:
        return block
    numbers, is_other = view_of(block).numbers
    others_before = np.concatenate([[0], is_other.any(axis=1).cumsum()])
    is_mixed = others_before[starts + height] > others_before[starts]
    (clean,) = (~is_mixed).nonzero()
    if len(clean) == len(starts):
        return numbers
    is_one_stretch = len(clean) > len(starts) / 2 and clean[-1] - clean[0] < len(clean)
    if is_one_stretch:  # with gaps, every window of the formula would split the rows again
        raise Split(is_mixed)
    return block


def _windows(block: Array, starts: Batch, height: int) -> Batch:
    if height > 1:
        check_growth(len(starts), height * block.shape[1])
        block = _as_numbers(block, starts, height)
    elif len(starts) == len(block) and (np.diff(starts) == 1).all():
        return block[:, None, :]
    return block[starts[:, None] + np.arange(height)]


def filled_down(area: Area, rows: Batch) -> Batch:
    """Return an area that moves with its formula, for the formulas in some rows."""
    top, bottom = int(rows.min()), int(rows.max())
    first, last = area.swept(top, bottom)
    insist(last <= MAX_ROW)
    block = area.sheet.read(first, area.left, last, area.right)
    return _windows(block, rows - top, area.reference(top).shape[0])


def one_cell(area: Area, rows: Batch) -> Batch:
    return filled_down(area, rows)[:, 0, 0]


def row_numbers(rows: Batch) -> Batch:
    return rows.astype(float)


def in_line(value: Value, rows: Batch) -> Batch:
    """Of a column, each row of plain formulas takes the cell in line with it."""
    if not isinstance(value, Ref) or value.shape == (1, 1):
        batch = as_batch(value)
        insist(shape_of(batch) == (1, 1))
        return batch
    insist(value.left == value.right and value.top <= rows.min() and rows.max() <= value.bottom)
    return one_cell(Area(value.sheet, 0, True, 0, True, value.left, value.left), rows)


def _whole_rows(value: Value) -> Batch:
    rows = as_batch(value)
    insist(rows.dtype is FLOAT and shape_of(rows) == (1, 1) and not (rows % 1).any())
    return rows.ravel()


def _sliding(range_at: Callable[[float], Value], rows: Batch) -> Batch:
    """Return each call's range, which only moves down as its number grows."""
    first, last = rows.min().item(), rows.max().item()
    highest, lowest = range_at(first), range_at(last)
    if not (isinstance(highest, Ref) and isinstance(lowest, Ref)):
        raise Declined
    insist(highest.shape == lowest.shape and lowest.top - highest.top == last - first)
    block = highest.sheet.reference(highest.top, highest.left, lowest.bottom, highest.right)
    # The cells between the windows may need the formula that is running.
    insist(block.shape[0] <= 100 * len(rows) and block.sheet.is_computed(block.box))
    return _windows(array_of(block), (rows - first).astype(int), highest.shape[0])


def moved_down(offset: Caller, source: Value, down: Value, *others: Value) -> Batch:
    """OFFSET, where only the number of rows to move differs between the calls."""
    insist(not any(isinstance(other, np.ndarray) for other in others))
    return _sliding(lambda row: offset.call([source, row, *others]), _whole_rows(down))


def between(index: Caller, *arguments: Value) -> Batch:
    """`INDEX(…):INDEX(…)`, where only the rows differ between the calls, and by as much."""
    start, end = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
    insist(as_batch(start[1]).ndim == as_batch(end[1]).ndim == 1)
    insist(not any(isinstance(other, np.ndarray) for other in (*start[2:], *end[2:])))
    tops, bottoms = _whole_rows(start[1]), _whole_rows(end[1])
    gap = (bottoms - tops).item(0)
    insist(len(tops) == len(bottoms) and (bottoms - tops == gap).all())
    insist(min(tops.min(), bottoms.min()) >= 1)

    def range_at(row: float) -> Value:
        first = index.call([start[0], row, *start[2:]])
        return combine(":", first, index.call([end[0], row + gap, *end[2:]]))

    return _sliding(range_at, tops)
