"""What each of many calls has at one step: as a list, and as a batch if the values are alike."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from xllambda.engine.compiler.batches import MOST_PER_CALL, Batch
from xllambda.engine.values.arrays import from_list, items_in
from xllambda.engine.values.references import array_of, value_of
from xllambda.engine.values.types import CELL_TYPES, OBJECT, Array, Ref, Value

_MOST_CELLS = 100  # of a range that is read only to make a batch


def _as_one_range(values: list[Value]) -> Ref | None:
    """Return the range whose rows they are, as in BYROW."""
    first = values[0]
    if type(first) is not Ref or not 0 < first.right - first.left < MOST_PER_CALL:
        return None
    sheet, left, right = first.sheet, first.left, first.right
    for row, value in enumerate(values, first.top):
        if (
            type(value) is not Ref
            or value.sheet is not sheet
            or value.box != (row, left, row, right)
        ):
            return None
    return Ref(sheet, first.top, left, row, right)


class Each:
    """Either form is made from the other when it is first needed.

    Only the list tells a reference from its values, and an array of one element from that element.
    """

    @classmethod
    def of_items(cls, items: list[Value]) -> Each:
        each = cls()
        each.items = items
        return each

    @classmethod
    def of_batch(cls, batch: Batch) -> Each:
        each = cls()
        each.batch, each.has_references = batch, False
        return each

    @cached_property
    def items(self) -> list[Value]:
        assert self.batch is not None
        return items_in(self.batch)

    @cached_property
    def has_references(self) -> bool:
        return Ref in map(type, self.items)

    @cached_property
    def batch(self) -> Batch | None:
        values = self.items
        if self.has_references:
            if rows := _as_one_range(values):
                return array_of(rows)[:, None, :]
            if any(type(v) is Ref and v.shape[0] * v.shape[1] > _MOST_CELLS for v in values):
                return None
            values = [value_of(v) if type(v) is Ref else v for v in values]
        if CELL_TYPES.issuperset(map(type, values)):
            return from_list(values, (len(values),))
        arrays = [value for value in values if type(value) is np.ndarray]
        if len(arrays) < len(values) or len({array.shape for array in arrays}) > 1:
            return None
        if not 1 < arrays[0].size <= MOST_PER_CALL:
            return None
        is_mixed = len({array.dtype for array in arrays}) > 1
        stacked = np.concatenate(arrays, dtype=OBJECT if is_mixed else None)
        return stacked.reshape(len(arrays), *arrays[0].shape)

    def part(self, chosen: Array) -> Each:
        """Return that of the calls at some positions."""
        if "items" in vars(self):
            return Each.of_items([self.items[at] for at in chosen.tolist()])
        assert self.batch is not None
        return Each.of_batch(self.batch[chosen])
