"""Whether a spill has room, and which of two that want the same cells gets them.

The one that the file shows there wins, and otherwise the first in reading order. Cells are computed
only when they are needed, so the loser may be there already, and is then put out.
"""

from __future__ import annotations

from xllambda.engine.compiler.host import Host
from xllambda.engine.sheets.markers import Blocked, Run, Spill
from xllambda.engine.values.types import CELL_TYPES
from xllambda.syntax.address import MAX_COLUMN, MAX_ROW, Box, overlap

# The spills of one sheet that have left the range which the file has for them, by their first cell.
Claims = dict[tuple[int, int], Run]


def is_recorded(run: Run, box: Box) -> bool:
    extent = run.source.extent
    return extent is not None and box[2] <= extent[2] and box[3] <= extent[3]


def in_the_way(host: Host, run: Run, box: Box, claims: Claims) -> dict[Box, Run] | None:
    """Return the spills that must give way, or None if anything stands there that does not."""
    top, left, bottom, right = box
    sheet, own = run.sheet, run.spills.get(top)
    if bottom > MAX_ROW or right > MAX_COLUMN:
        return None
    for table in host.book.tables:
        if table.sheet == sheet.source.name and overlap(box, table.box):
            return None
    for merged in sheet.source.merged:
        if overlap(box, merged):
            return None
    losers: dict[Box, Run] = {}
    for column in range(left, right + 1):
        first = top + 1 if column == left else top
        cells = sheet.columns.get(column, [])
        taken = cells[first : bottom + 1]
        if taken.count(own) == len(taken):
            continue
        for row in range(first, first + len(taken)):
            if type(cells[row]) is Spill and cells[row] is not own:
                _settle(host, run, row, column)
            cell = cells[row]
            if cell is None or cell is own:
                continue
            if type(cell) not in CELL_TYPES or sheet.formula_at(row, column):
                return None
            here = row, column, row, column
            if any(overlap(here, other) for other in losers):
                continue
            found = None if cell is sheet.source.get(row, column) else _claim_on(run, here, claims)
            if not (found and _wins(run, box, *found)):
                return None
            losers[found[1]] = found[0]
    return losers


def _settle(host: Host, run: Run, row: int, column: int) -> None:
    """Another spill may no longer come this far. One that needs the running formula stays."""
    try:
        host.speculate(lambda: run.sheet.value(row, column))
    except Blocked as blocked:
        # One that has no value is just in the way, as it is when it has failed before.
        if blocked.failure.awaits_iteration(host.book):
            raise


def _claim_on(run: Run, cell: Box, claims: Claims) -> tuple[Run, Box] | None:
    for anchor, other in claims.items():
        filled = run.sheet.boxes.get(anchor)
        if filled and overlap(filled, cell):
            return other, filled
    return None


def _wins(run: Run, box: Box, other: Run, other_box: Box) -> bool:
    shared = overlap(box, other_box)
    assert shared
    ours, theirs = (not overlap(shared, each.source.box) for each in (run, other))
    return (ours, box) < (theirs, other_box)
