"""Making quick work of columns that need the rows above, as a running balance does.

In `H1 + VLOOKUP(C2, Prices, 2, 0) * E2`, the product is computed for all rows at once. Only the
addition is left to do row by row. The formulas of several such columns become one, for a whole row.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xllambda.engine.compiler import runtime
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.areas import Area
from xllambda.engine.values.references import value_of
from xllambda.engine.values.types import Scalar
from xllambda.syntax.catalogue import SCALAR_KINDS

Column = Callable[[int], Scalar]  # gives the value for a row
_PLAIN_KINDS = SCALAR_KINDS | set("sxl")


def with_parts_ahead(
    formula: s.Step, is_chained: Callable[[Area], bool], ahead: Callable[[s.Step], Column | None]
) -> s.Step:
    """`ahead` computes a step for all the rows, if it can."""

    def stands_alone(step: s.Step) -> bool:
        bound = {s.ROW}
        for part in s.walk(step):  # a LET comes before the uses of its variables
            match part:
                case s.Let(bindings):
                    bound.update(variable for variable, _ in bindings)
                case s.Variable() if part not in bound:
                    return False
                case s.Constant(Area() as area) if is_chained(area):
                    return False
        return True

    def changed(step: s.Step, is_read: bool) -> s.Step:
        """Where a step is not read, it may have to stay a reference."""
        if isinstance(step, s.Constant | s.Variable | s.ReadCell | s.MakeRange):
            return step
        if (is_read or isinstance(step, s.Operator)) and stands_alone(step):
            column = ahead(step)
            return s.Invoke(column, [s.ROW]) if column else step
        match step:
            case s.Operator():
                reads = [True, True]
            case s.If():
                reads = [True, is_read, is_read]
            case s.Call():
                reads = [kind in SCALAR_KINDS for kind in step.caller.kinds]
            case s.Let(bindings):
                reads = [*(False for _ in bindings), is_read]
            case s.Invoke(function, [_]) if function in (runtime.attempted, value_of):
                reads = [True]
            case _:
                return step
        return s.with_parts(step, list(map(changed, s.parts(step), reads)))

    return changed(formula, True)


def needs_only_its_row(formula: s.Step) -> bool:
    """Whether it can run though the calculation does not know whose formula is running."""
    for step in s.walk(formula):
        match step:
            case s.Invoke(function):
                if not (
                    runtime.is_column(function) or function in (float, runtime.attempted, value_of)
                ):
                    return False
            case s.Call(name, caller) if name not in ("N", "T"):
                builtin = caller.builtin
                if builtin.has("volatile") or builtin.has("makes-reference"):
                    return False
                if not _PLAIN_KINDS.issuperset(builtin.kinds + builtin.repeat):
                    return False
            case s.Lambda() | s.Apply() | s.ApplyName():
                return False
    return True


def whole_row(formulas: list[tuple[s.Variable, list[Any], s.Step]]) -> s.Step:
    """Return a step that puts the value of each formula in its column, in turn."""
    kept: list[tuple[s.Variable, s.Step]] = [
        (unused, s.Invoke(runtime.put, [s.Constant(cells), s.ROW, step]))
        for unused, cells, step in formulas
    ]
    return s.Let(kept, s.Constant(True))
