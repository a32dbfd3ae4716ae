"""From a comparison to a report."""

from collections.abc import Callable

import numpy as np

from .comparison import Comparison, Fault
from .differences import Settings
from .names import element_name, output_name
from .patterns import recognise
from .report import Report
from .subject import Subject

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
            shown = [element_name(name(i), subject.point[i].shape, at) for i, at in comparison.skipped[kind][:4]]
            rest = [f"{counts[kind] - len(shown):,} others"] if counts[kind] > len(shown) else []
            report.notes.append(f"{text}: {', '.join(shown + rest)}.")
    if unproven:
        report.verdict, report.headline = "inconclusive", "no slope could be confirmed. Try other inputs."
    elif not counts["right"]:
        report.notes.append("Every slope is zero or negligible here, which says little about the rules.")
    return report


def _failure(comparison: Comparison, fault: Fault, name: Namer) -> Report:
    subject, (which, at, row) = comparison.subject, fault
    claimed, (slope, margin) = comparison.gradients[which][row, at], comparison.measure(*fault)
    element = element_name(name(which), subject.point[which].shape, at)
    report = Report("failed", element=element, autograd=float(claimed), measured=float(slope))
    report.error = abs(claimed - slope) / (abs(slope) if abs(slope) > margin else abs(claimed))
    report.rows = [("input", f"{element} = {subject.point[which].flat[at]:.8g}")]
    if (upstream := comparison.upstream[row]).sum() == np.count_nonzero(upstream) == 1:
        report.rows += [("output", output_name(subject.shapes, upstream.argmax()))] * (subject.shapes != [()])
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
