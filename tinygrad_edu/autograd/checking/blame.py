"""From a wrong gradient to the op whose rule is wrong."""

from typing import Any

import numpy as np

from ...ops import ALL
from ...tensor import wrap
from .comparison import examine
from .differences import Settings
from .report import Report
from .sandbox import arguments, sandboxed
from .subject import BrokenRule, Subject

ONLY_ONCE = (
    "is right, but cannot be differentiated again. Write it with operators, ops and the np.* functions "
    "that tensors support. Or check the first derivative alone, with order=1 (--order 1)."
)


def blame(report: Report, subject: Subject, settings: Settings, order: int = 1) -> bool:
    """Check each op of the graph alone, on the values that it had, and add the first faulty one to the report."""
    advice = "No op's rule is wrong. Does a .detach(), .data, .item(), .numpy() or no_grad cut the graph?"
    calls = [node for node in subject.graph if node.time > subject.began and any(node.parents)]
    for node in sorted(calls, key=lambda node: node.op in ALL):  # the user's own ops first
        name = node.op.name
        if np.isnan(report.autograd or 0) and np.isnan(node.values[0]).any():
            report.op = name
            report.notes = [f"{name} makes a NaN. Masking it out afterwards is too late: mask its input instead."]
            return True
        alone = _examine_alone(node, settings, order)
        if alone.kinks:
            advice = f"No rule is wrong, but {name} is at a kink, where the chain rule need not hold."
        if alone.verdict != "failed":
            continue
        # At x = 2, the slope 3x is half of 3x² by coincidence. A true pattern holds nearby too.
        if alone.pattern and _examine_alone(node, settings, order, scale=0.97).notes != alone.notes:
            alone.pattern, alone.notes = None, []
        which = f" for {alone.named('failed')[0]}" if alone.element and len(alone.verdicts) > 1 else ""
        why = f"is wrong. {''.join(alone.notes)}" if np.isfinite(alone.autograd or 0) else f"gives {alone.autograd}."
        report.op, report.pattern = name, alone.pattern
        report.notes = [f"The rule of {name} {ONLY_ONCE}" if order > 1 else f"The rule of {name}{which} {why}".strip()]
        return True
    if order == 1 and report.autograd is not None:
        report.notes.append(advice)
    return False


def _examine_alone(node: Any, settings: Settings, order: int, scale: float = 1) -> Report:
    """The report on one op call, with its tracked inputs multiplied by `scale`."""
    args = tuple(wrap(x * scale) if parent else x for x, parent in zip(node.values[1:], node.parents, strict=True))
    inputs = {name: x for (name, x), parent in zip(arguments(node.op, args), node.parents, strict=True) if parent}
    with sandboxed(node.op, args) as sandbox:
        try:
            subject = Subject(lambda: node.op(*args, **node.options), inputs, sandbox)
        except Exception:  # it refuses the scaled inputs
            return Report()
        # An op that cannot repeat its result, having drawn random numbers, cannot be judged alone.
        repeats = node.op in ALL or scale != 1 or np.allclose(subject.value, np.ravel(node.values[0]))
        if not (repeats and subject.is_defined):
            return Report()
        try:
            return examine(subject if order == 1 else subject.derivative(), settings._replace(fast=node.op in ALL))
        except BrokenRule:
            return Report("failed")
