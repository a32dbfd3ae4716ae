"""From a wrong gradient to the op whose rule is wrong."""

from collections.abc import Iterator

import numpy as np

from ...ops import BUILT_IN, Array, Op
from ...tensor import Node, Tensor, history
from .differences import Settings
from .names import input_name
from .report import Report
from .sandbox import sandboxed
from .subject import BrokenRule, Subject
from .verdict import examine


def blame(report: Report, subject: Subject, settings: Settings, order: int = 1) -> bool:
    """Check each op of the graph alone, on the values that it had, and add the first faulty one to the report."""
    kinked = None
    for node, op in _calls(subject):
        if np.isnan(report.autograd or 0) and np.isnan(node.values[0]).any():
            report.op = op.name
            report.notes = [f"{op.name} makes a NaN. Masking it out afterwards is too late: mask its input instead."]
            return True
        alone, rule = _examine_alone(node, op, settings, order)
        if alone.verdict == "failed":
            report.op, report.pattern = op.name, alone.pattern
            what = f"The rule of {op.name}" + (f" for {rule}" if rule else "")
            if order > 1:
                why = (
                    "is right, but cannot be differentiated again. Write it with operators, ops and the np.* functions "
                    "that tensors support. Or check the first derivative alone, with order=1 (--order 1)."
                )
            elif alone.autograd is not None and not np.isfinite(alone.autograd):
                why = f"gives {alone.autograd} at {alone.rows[0][1]}."
            else:
                why = " ".join(["is wrong.", *alone.notes])
            report.notes = [f"{what} {why}"]
            return True
        kinked = kinked or (op.name if alone.kinks else None)
    if order == 1 and report.autograd is not None:
        report.notes.append(
            f"No rule is wrong, but {kinked} is at a kink, where the chain rule need not hold."
            if kinked
            else "No op's rule is wrong. Does a .detach(), .data, .item(), .numpy() or no_grad cut the graph?"
        )
    return False


def _calls(subject: Subject) -> Iterator[tuple[Node, Op]]:
    """The op calls between the inputs and the outputs, the user's own ops first."""
    reached, nodes = set(subject.nodes), []
    for node in history(end for end in subject.ends if end is not None):
        if node.op and not reached.isdisjoint(node.parents):
            reached.add(node)
            nodes.append((node, node.op))
    yield from sorted(nodes, key=lambda call: _is_built_in(call[1]))


def _is_built_in(op: Op) -> bool:
    return BUILT_IN.get(op.name) is op


def _examine_alone(node: Node, op: Op, settings: Settings, order: int) -> tuple[Report, str]:
    """The report on one op call, and the name of the input whose rule is wrong."""
    values: list[Array] = node.values[1:]
    places = [i for i, parent in enumerate(node.parents) if parent is not None]
    args = tuple(Tensor._wrap(value) if i in places else value for i, value in enumerate(values))
    names = [input_name(op, i) for i in places]
    with sandboxed(op, args) as sandbox:
        subject = Subject(lambda: op(*args, **node.options), [args[i] for i in places], sandbox)
        # An op that cannot repeat its result, having drawn random numbers, cannot be judged alone.
        repeats = _is_built_in(op) or np.allclose(subject.value, np.ravel(node.values[0]), equal_nan=True)
        if not (repeats and np.isfinite(subject.value).any()) or np.isnan(subject.value).any():
            return Report(), ""
        try:
            subject = subject if order == 1 else subject.derivative()
            report = examine(subject, lambda i: [*names, "grad"][i], settings._replace(fast=_is_built_in(op)))
        except BrokenRule:
            return Report("failed"), ""
    return report, (report.element or "").partition("[")[0] if len(places) > 1 and order == 1 else ""
