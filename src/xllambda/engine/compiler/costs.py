"""Guessing which form of code is the quickest. A wrong guess costs only time."""

from __future__ import annotations

from contextlib import suppress

from xllambda.engine.compiler import steps as s
from xllambda.engine.functions.registry import KERNELS, OWN
from xllambda.engine.functions.scalar_paths import goes_one_by_one
from xllambda.errors import XllambdaError


def _has_rule(call: s.Call) -> bool:
    from xllambda.engine.compiler.typed.applying import has_rule  # slow to import

    return has_rule(call.name)


def gains_from_numpy(step: s.Step) -> bool:
    """Whether a step of a fold is worth computing for all items at once."""
    if not isinstance(step, s.Call) or _has_rule(step):
        return False
    return not (step.caller.direct and "t" in step.caller.kinds)


def may_need_the_library(*branches: s.Step) -> bool:
    """An IF often keeps from a function what its fast path would decline, at a high cost."""
    steps = [step for branch in branches for step in s.walk(branch)]
    builtins = [step.caller.builtin for step in steps if isinstance(step, s.Call)]
    return any(
        builtin.has("elementwise") and builtin.kinds[:1] in ("n", "c")
        for builtin in builtins
        if not (builtin.name in OWN or builtin.name in KERNELS or builtin.has("reads-date"))
    )


def suits_a_loop(function: s.Lambda) -> bool:
    steps = list(s.walk(function))
    with suppress(XllambdaError):  # it matters only if it is called
        steps += [step for link in set(s.links_in(function)) for step in s.walk(link.definition())]
    branches = any(isinstance(step, s.If) for step in steps)
    if not any(_is_slow_on_batches(step, branches) for step in steps):
        return False
    return all(step.caller.direct or _has_rule(step) for step in steps if isinstance(step, s.Call))


def _is_slow_on_batches(step: s.Step, branches: bool) -> bool:
    """NumPy does nothing for text, or for arrays whose size differs from call to call."""
    if not isinstance(step, s.Call):
        return isinstance(step, s.Operator) and step.name == "&"
    if step.name == "SEQUENCE":
        return not all(isinstance(operand, s.Constant) for operand in step.operands[:2])
    if step.operands and goes_one_by_one(step.name):  # and widened code takes every branch
        return "t" in step.caller.kinds or branches or _has_rule(step)
    return "t" in step.caller.kinds
