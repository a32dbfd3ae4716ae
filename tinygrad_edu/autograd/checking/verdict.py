"""From a comparison to a report, and from a wrong gradient to the op that is to blame."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.graph import Node, history
from ...engine.tensor import Tensor
from ...ops import BUILT_IN, Array, Op
from .comparison import Comparison, Fault
from .differences import Settings
from .patterns import recognise
from .report import Report
from .sandbox import sandboxed
from .subject import BrokenRule, Subject

Namer = Callable[[int], str]  # an input's name, from its position

SKIPPED = {
    "kink": "Skipped at a kink, a jump or the edge of the domain, where there is no one slope",
    "noise": "Not confirmed to 0.01%, since rounding blurs the slope (a huge offset, saturation or float32?)",
}


def examine(subject: Subject, name: Namer, settings: Settings) -> Report:
    """Check one derivative of one function."""
    if np.isnan(subject.value).any() or not np.isfinite(subject.value).any():
        value = "NaN" if np.isnan(subject.value).any() else "infinite"
        return Report("failed", f"the value is {value}.", notes=["Choose inputs inside the function's domain."])
    comparison = Comparison(subject, settings)
    fault, counts = comparison.find_fault(), comparison.counts
    unproven = not counts["right"] and counts["kink"] + counts["noise"] > 0
    if fault or unproven or counts["kink"] or counts["noise"]:
        again = subject.moved(0, np.arange(0), np.zeros(0))
        if not np.array_equal(again, subject.value):
            note = "Make its randomness or its state an argument, or seed it on each call."
            return Report("inconclusive", "the function gives different results for the same input.", notes=[note])
    if fault and settings.fast:
        return examine(subject, name, settings._replace(fast=False))
    if fault:
        return _failure(comparison, fault, name) if settings.explain else Report("failed")

    checked = counts["right"] + counts["zero"]
    report = Report(checked=checked, kinks=counts["kink"], noisy=counts["noise"], error=comparison.worst)
    for kind, text in SKIPPED.items():
        if counts[kind]:
            shown = [_element(name(i), subject.point[i].shape, at) for i, at in comparison.skipped[kind][:4]]
            rest = [f"up to {counts[kind] - len(shown):,} more"] if counts[kind] > len(shown) else []
            report.notes.append(f"{text}: {', '.join(shown + rest)}.")
    if unproven:
        report.verdict, report.headline = "inconclusive", "no slope could be confirmed. Try other inputs."
    elif not counts["right"]:
        report.notes.append("Every slope is zero or negligible here, which says little about the rules.")
    return report


def _failure(comparison: Comparison, fault: Fault, name: Namer) -> Report:
    subject, (which, at, row) = comparison.subject, fault
    claimed, (slope, margin) = comparison.gradients[which][row, at], comparison.measure(*fault)
    element = _element(name(which), subject.point[which].shape, at)
    report = Report("failed", element=element, autograd=float(claimed), measured=float(slope))
    report.error = abs(claimed - slope) / (abs(slope) if abs(slope) > margin else abs(claimed))
    report.rows = [("input", f"{element} = {subject.point[which].flat[at]:.8g}")]
    if (upstream := comparison.upstream[row]).sum() == np.count_nonzero(upstream) == 1:
        report.rows += [("output", _output(subject.shapes, upstream.argmax()))] * (subject.shapes != [()])
    else:
        report.rows.append(("upstream gradient", "random"))
    found = f"{slope:.8g} ± {margin:.1g}" if margin < np.inf else "none to be had"
    report.rows += [("gradient given", f"{claimed:.8g}"), ("finite differences", found)]
    if np.isfinite(claimed):
        report.headline = f"the gradient of {name(which)} is wrong."
        report.rows.append(("error", f"{abs(claimed - slope):.3g} ({100 * report.error:.3g}%)"))
        report.pattern, advice = recognise(comparison, fault)
        report.notes += [advice] * bool(advice)
    else:
        report.headline = f"the gradient of {name(which)} is {'NaN' if np.isnan(claimed) else 'infinite'}."
    return report


def _element(name: str, shape: tuple[int, ...], at: int) -> str:
    return f"{name}[{', '.join(map(str, np.unravel_index(at, shape)))}]" if shape else name


def _output(shapes: list[tuple[int, ...]], at: int) -> str:
    ends = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)])
    which = int(np.searchsorted(ends, at, "right")) - 1
    return _element(f"out[{which}]" if len(shapes) > 1 else "out", shapes[which], at - ends[which])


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
                why = "is right, but cannot be differentiated again. Use only operators, np.* functions and ops."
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


def input_name(func: Any, position: int) -> str:
    """What the function's author calls an argument."""
    skip = 0
    if isinstance(func, Op):
        rules = [func.rules] if callable(func.rules) else func.rules
        func, skip = next(filter(None, rules), None), 2  # a rule starts with grad and out
    try:
        parameters = list(inspect.signature(getattr(func, "forward", func)).parameters.values())[skip:]
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return names[position] if position < len(names) and names[position] != "self" else f"input{position}"
