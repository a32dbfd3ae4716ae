"""Comparing every gradient that the rules give with a measured one, and reporting on each input.

Small inputs are moved one element at a time, and small outputs are followed one at a time. Large
ones are cut into groups, each with random weights. A group that is not plainly right is halved.
"""

import functools
from collections import Counter

import numpy as np

from ...ops import Array
from .differences import Finding, Probe, Settings
from .plain import central_difference, relative_error
from .report import Report, accusation, listed
from .subject import BrokenRule, Subject, weights

ONE_BY_ONE = 64  # the most elements of an input or output that are taken singly
GROUPS = 16
HALVINGS = 24  # for each input, the most that are spent on setting kinks apart from the rest
SAMPLE = 12  # elements whose slopes are measured in search of a pattern

SKIPPED = {
    "kink": "Skipped at a kink, a jump or the edge of the domain, where there is no one slope",
    "noise": "Not confirmed to 0.01%, since rounding blurs the slope (a huge offset, saturation or float32?)",
}


def examine(subject: Subject, settings: Settings) -> Report:
    """Check one derivative of one function."""
    unchecked = dict.fromkeys(subject.inputs, "unchecked")
    if not subject.is_defined:
        return Report("failed", "the value is NaN or infinite.", ["Stay inside the function's domain."], unchecked)
    try:
        comparison = Comparison(subject, settings)
    except BrokenRule as error:
        return Report("failed", str(error), verdicts=unchecked)
    verdicts = {name: comparison.judge(name) for name in subject.inputs}
    if (comparison.faults or comparison.counts.keys() & SKIPPED) and not subject.repeats():
        note = "Make its randomness or its state an argument, or seed it on each call."
        return Report("inconclusive", "the function gives different results for the same input.", [note], unchecked)
    if comparison.faults and settings.fast:  # look again, one element at a time
        return examine(subject, settings._replace(fast=False))
    return comparison.failure(verdicts) if comparison.faults else comparison.summary(verdicts)


class Comparison:
    """The gradients that the rules give under several upstream gradients, and what measuring them has shown."""

    def __init__(self, subject: Subject, settings: Settings) -> None:
        self.subject, self.settings = subject, settings
        self.faults: dict[str, tuple[int, Finding]] = {}  # for each wrong input, an element that shows it
        self.counts: Counter[str] = Counter()  # of elements, by what was found
        self.skipped: dict[str, list[str]] = {"kink": [], "noise": []}
        self.flat: list[str] = []  # the inputs that have no slope but zero
        self.worst = 0.0

        # One upstream gradient for each group of outputs, and last one that weights them all.
        self.finite = np.flatnonzero(np.isfinite(subject.value))  # a masked −∞ has no slope
        mixed = weights(subject.rng, len(self.finite))
        mixed[0] = -abs(mixed[0])  # so that a lost sign always shows
        groups = [] if settings.fast else self._split(subject.value[self.finite])
        self.upstream = np.zeros((len(groups) + 1, len(subject.value)))
        self.upstream[-1, self.finite] = mixed
        for row, group in enumerate(groups):
            self.upstream[row, self.finite[group]] = 1 if len(group) == 1 else mixed[group]
        passes = [subject.backward(upstream) for upstream in self.upstream]
        self.gradients = {name: np.array([found[name] for found, _ in passes], float) for name in subject.inputs}
        self.noise = np.array([noise for _, noise in passes])

    def _split(self, *sizes: Array) -> list[Array]:
        """Groups of elements of like size, so that the large cannot drown out the small."""
        n = len(sizes[0])
        if self.settings.fast:
            return [np.arange(n)] if n else []
        return list(np.arange(n)[:, None] if n <= ONE_BY_ONE else np.array_split(np.lexsort(np.abs(sizes)), GROUPS))

    def _probe(self, name: str, elements: Array) -> Probe:
        sizes = abs(self.subject.point[name].flat[elements])
        direction = np.where((sizes > 1) & (sizes < np.inf), sizes, 1)
        if len(elements) > 1:
            direction *= weights(self.subject.rng, len(elements))
        upstream = self.upstream[:, self.finite]

        @functools.cache
        def change(step: float) -> Array:
            return upstream @ (self.subject.moved(name, elements, step * direction) - self.subject.value)[self.finite]

        terms = self.gradients[name][:, elements] * direction
        unit, finest = abs(direction).max(), sizes.min(initial=1, where=sizes > 0)
        return Probe(change, terms.sum(1), abs(terms).max(1), self.noise, unit, finest, self.settings)

    def judge(self, name: str) -> str:
        """The verdict on one input."""
        x, gradients = self.subject.point[name], self.gradients[name]
        if not np.isfinite(gradients).all():
            row, element = np.argwhere(~np.isfinite(gradients))[-1]
            self.faults[name] = element, Finding("wrong", row=row)
            return "failed"
        pending, halvings, kinds = self._split(x.ravel(), gradients[-1])[::-1], 0, set()
        while pending:
            elements = pending.pop()
            probe = self._probe(name, elements)
            finding = probe.glance() or probe.study()
            if finding.kind == "wrong" and (len(elements) == 1 or self.settings.fast):
                self.faults[name] = elements[0], finding
                return "failed"
            is_skipped = finding.kind in SKIPPED
            if len(elements) > 1 and (finding.kind == "wrong" or (is_skipped and halvings < HALVINGS)):
                halvings += is_skipped
                pending += np.array_split(elements, 2)[::-1]
                continue
            kinds.add(finding.kind)
            self.counts[finding.kind] += len(elements)
            self.worst = max(self.worst, finding.error)
            if is_skipped and len(elements) == 1:
                self.skipped[finding.kind].append(_element_name(name, x.shape, elements[0]))
        if kinds == {"zero"}:
            self.flat.append(name)
        return "passed" if "right" in kinds or kinds.isdisjoint(SKIPPED) else "unchecked"

    def summary(self, verdicts: dict[str, str]) -> Report:
        """The report if no gradient is wrong."""
        right, zeros, kinks, noisy = (self.counts[kind] for kind in ("right", "zero", "kink", "noise"))
        report = Report("passed", verdicts=verdicts, checked=right + zeros, zeros=zeros, kinks=kinks, noisy=noisy)
        report.error = self.worst
        for kind, text in SKIPPED.items():
            shown = self.skipped[kind][:4]
            if self.counts[kind] > len(shown):
                shown.append(f"{self.counts[kind] - len(shown):,} others")
            if shown:
                report.notes.append(f"{text}: {listed(shown)}.")
        if not right and (kinks or noisy):
            report.verdict, report.headline = "inconclusive", "no slope could be confirmed. Try other inputs."
        elif self.flat:
            report.notes.append(f"Every slope is zero or negligible for {listed(self.flat)}, which proves little.")
        return report

    def failure(self, verdicts: dict[str, str]) -> Report:
        """The report if some are wrong, with the first wrong element as its evidence."""
        name, (at, (_, _, row, slope, margin)) = next(iter(self.faults.items()))
        x, upstream, claimed = self.subject.point[name], self.upstream[row], self.gradients[name][row, at]
        headline = accusation([name], "NaN") if np.isnan(claimed) else accusation(list(self.faults))
        report = Report("failed", headline, verdicts=verdicts, autograd=claimed, measured=slope)
        report.element = _element_name(name, x.shape, at)
        report.rows["input"] = f"{report.element} = {x.flat[at]:.8g}"
        if row == len(self.upstream) - 1:
            report.rows["upstream gradient"] = "random"
        elif np.count_nonzero(upstream) == 1 and self.subject.shapes != [()]:
            report.rows["output"] = _output_name(self.subject.shapes, upstream.argmax())
        report.rows["gradient given"] = f"{claimed:.8g}"
        if np.isfinite(claimed):
            report.error = abs(claimed - slope) / (abs(slope) if abs(slope) > margin else abs(claimed))
            report.rows["finite differences"] = f"{slope:.8g} ± {margin:.1g}"
            report.rows["error"] = f"{abs(claimed - slope):.3g} ({100 * report.error:.3g}%)"
            report.pattern, report.notes = self._pattern(name, at)
        return report

    def _pattern(self, name: str, element: int) -> tuple[str | None, list[str]]:
        """A usual way of going wrong, and a note on it, if the whole gradient of this input shows one."""
        upstream, gradient, x = self.upstream[-1], self.gradients[name][-1], self.subject.point[name]
        sample = np.union1d(self.subject.rng.permutation(x.size)[:SAMPLE], [element])
        probes = [self._probe(name, at) for at in sample[:, None]]
        slopes = np.array([central_difference(probe.change, 0, 1, 1e-6)[-1] / probe.unit for probe in probes])
        factor = gradient[sample] @ slopes / (slopes @ slopes)
        is_round = any(abs(n - np.round(n)) < 1e-6 * abs(n) for n in (factor, 1 / factor))
        # With a matrix the wrong way round, a rule applies the Jacobian where it should apply its transpose.
        moved = functools.partial(self.subject.moved, name, np.arange(x.size))
        forwards = central_difference(moved, 0, upstream, 1e-6) if len(upstream) == x.size > 1 else np.nan

        def is_true(candidate: Array) -> bool:
            return relative_error(candidate[sample], slopes) < 1e-6

        if is_true(gradient):  # the fault shows only under another upstream gradient
            return None, []
        if not gradient.any():
            return "zero", ["It is zero where the function has a slope."]
        if np.array_equal(self.subject.backward(2 * upstream)[0][name], gradient):
            return "upstream gradient ignored", ["It ignores the upstream gradient. Multiply the derivative by grad."]
        if is_true(-gradient):
            return "sign flipped", ["Its sign is flipped."]
        if is_true(gradient / factor) and (is_round or np.count_nonzero(slopes) > 1):  # one number is any multiple
            return "constant factor", [f"It is off by a constant factor: {factor:.6g} times the true gradient."]
        if (x.ndim > 1 and is_true(gradient.reshape(x.shape).mT.ravel())) or relative_error(forwards, gradient) < 1e-6:
            return "transposed", ["It is transposed, or a matrix in it is. Look for a missing or extra .T."]
        return None, []


def _element_name(name: str, shape: tuple[int, ...], at: int) -> str:
    return f"{name}[{', '.join(map(str, np.unravel_index(at, shape)))}]" if shape else name


def _output_name(shapes: list[tuple[int, ...]], at: int) -> str:
    starts = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)])
    which = int(np.searchsorted(starts, at, "right")) - 1
    return _element_name(f"out[{which}]" if len(shapes) > 1 else "out", shapes[which], at - starts[which])
