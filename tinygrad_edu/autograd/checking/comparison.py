"""Comparing every gradient that the rules give with a measured one, and reporting on each input.

Small inputs are moved one element at a time, and small outputs are followed one at a time. Large
ones are cut into groups, each with random weights. A group that is not plainly right is halved.
"""

import functools
from collections import Counter

import numpy as np

from ...ops import Array
from .differences import Probe, Settings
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
    if np.isnan(subject.value).any() or not np.isfinite(subject.value).any():
        value = "NaN" if np.isnan(subject.value).any() else "infinite"
        return Report("failed", f"the value is {value}.", ["Choose inputs inside the function's domain."], unchecked)
    try:
        comparison = Comparison(subject, settings)
    except BrokenRule as error:
        return Report("failed", str(error), verdicts=unchecked)
    verdicts = {name: comparison.judge(name) for name in subject.inputs}
    if comparison.faults or comparison.counts["kink"] or comparison.counts["noise"]:
        again = subject.moved(next(iter(subject.inputs)), np.arange(0), np.zeros(0))
        if not np.array_equal(again, subject.value):
            note = "Make its randomness or its state an argument, or seed it on each call."
            return Report("inconclusive", "the function gives different results for the same input.", [note], unchecked)
    if comparison.faults and settings.fast:  # look again, one element at a time
        return examine(subject, settings._replace(fast=False))
    report = comparison.failure() if comparison.faults else comparison.summary()
    report.verdicts = verdicts
    return report


class Comparison:
    def __init__(self, subject: Subject, settings: Settings) -> None:
        self.subject, self.settings = subject, settings
        self.faults: dict[str, tuple[int, int]] = {}  # for each wrong input: an element, and an upstream gradient's row
        self.counts: Counter[str] = Counter()
        self.skipped: dict[str, list[str]] = {"kink": [], "noise": []}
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
            self.faults[name] = element, row
            return "failed"
        pending, halvings, kinds = self._split(x.ravel(), gradients[-1])[::-1], 0, set()
        while pending:
            elements = pending.pop()
            kind, error, row = self._probe(name, elements).judge()
            if kind == "wrong" and (len(elements) == 1 or self.settings.fast):
                self.faults[name] = elements[0], row
                return "failed"
            if len(elements) > 1 and (kind == "wrong" or (kind in SKIPPED and halvings < HALVINGS)):
                halvings += kind in SKIPPED
                pending += np.array_split(elements, 2)[::-1]
                continue
            kinds.add(kind)
            self.counts[kind] += len(elements)
            self.worst = max(self.worst, error)
            if kind in SKIPPED and len(elements) == 1:
                self.skipped[kind].append(_element_name(name, x.shape, elements[0]))
        return "passed" if "right" in kinds or kinds.isdisjoint(SKIPPED) else "unchecked"

    def summary(self) -> Report:
        """The report if no gradient is wrong."""
        right, zeros, kinks, noisy = (self.counts[kind] for kind in ("right", "zero", "kink", "noise"))
        report = Report(checked=right + zeros, zeros=zeros, kinks=kinks, noisy=noisy, error=self.worst)
        report.headline = f"{report.checked:,} element{'s' * (report.checked != 1)}"
        for kind, text in SKIPPED.items():
            shown = self.skipped[kind][:4]
            if self.counts[kind] > len(shown):
                shown.append(f"{self.counts[kind] - len(shown):,} others")
            if shown:
                report.notes.append(f"{text}: {listed(shown)}.")
        if not right and (kinks or noisy):
            report.verdict, report.headline = "inconclusive", "no slope could be confirmed. Try other inputs."
        elif not right:
            report.notes.append("Every slope is zero or negligible here, which says little about the rules.")
        return report

    def failure(self) -> Report:
        """The report if some are wrong, with the first wrong element as its evidence."""
        if not self.settings.explain:
            return Report("failed")
        name, (at, row) = next(iter(self.faults.items()))
        x, upstream, claimed = self.subject.point[name], self.upstream[row], self.gradients[name][row, at]
        slope, margin = self._measure(name, at, row)
        report = Report("failed", element=_element_name(name, x.shape, at), autograd=claimed, measured=slope)
        report.headline = accusation([name], "NaN") if np.isnan(claimed) else accusation(list(self.faults))
        report.error = abs(claimed - slope) / (abs(slope) if abs(slope) > margin else abs(claimed))
        report.rows = [("input", f"{report.element} = {x.flat[at]:.8g}")]
        if not upstream.sum() == np.count_nonzero(upstream) == 1:
            report.rows.append(("upstream gradient", "random"))
        elif self.subject.shapes != [()]:
            report.rows.append(("output", _output_name(self.subject.shapes, upstream.argmax())))
        found = f"{slope:.8g} ± {margin:.1g}" if margin < np.inf else "none to be had"
        report.rows += [("gradient given", f"{claimed:.8g}"), ("finite differences", found)]
        if np.isfinite(claimed):
            report.rows.append(("error", f"{abs(claimed - slope):.3g} ({100 * report.error:.3g}%)"))
            report.pattern, report.notes = self._pattern(name, at)
        return report

    def _measure(self, name: str, element: int, row: int = -1) -> tuple[float, float]:
        """One slope by finite differences, and its error."""
        probe = self._probe(name, np.array([element]))
        slopes, errors = probe.measure()
        return slopes[row] / probe.unit, errors[row] / probe.unit

    def _pattern(self, name: str, element: int) -> tuple[str | None, list[str]]:
        """A usual way of going wrong, and a note on it, if the whole gradient of this input shows one."""
        upstream, gradient, shape = self.upstream[-1], self.gradients[name][-1], self.subject.point[name].shape
        sample = np.union1d(self.subject.rng.permutation(gradient.size)[:SAMPLE], [element])
        slopes, errors = np.array([self._measure(name, at) for at in sample]).T
        clear = errors < 1e-3 * abs(slopes)
        factor = np.median(gradient[sample][clear] / slopes[clear]) if clear.any() else np.nan
        # Any one number is some multiple of another. A rule can be tried elsewhere, but a gradient by hand cannot.
        is_round = any(abs(x - np.round(x)) < 1e-6 * abs(x) for x in (factor, 1 / factor))
        factor_is_telling = is_round or clear.sum() > 1 or not self.settings.by_hand

        def is_true(candidate: Array) -> bool:
            return bool(clear.any() and (abs(candidate[sample] - slopes) <= errors + 1e-5 * abs(slopes)).all())

        def runs_forwards() -> bool:
            """With a matrix the wrong way round, a rule applies the Jacobian where it should apply its transpose."""
            moved = functools.partial(self.subject.moved, name, np.arange(gradient.size))
            is_square = len(upstream) == gradient.size > 1
            return is_square and relative_error(central_difference(moved, 0, upstream, 1e-5), gradient) < 1e-6

        if is_true(gradient):  # the fault shows only under another upstream gradient
            return None, []
        if not gradient.any():
            return "zero", ["It is zero where the function has a slope."]
        if np.array_equal(self.subject.backward(2 * upstream)[0][name], gradient):
            return "upstream gradient ignored", ["It ignores the upstream gradient. Multiply the derivative by grad."]
        if is_true(-gradient):
            return "sign flipped", ["Its sign is flipped."]
        if is_true(gradient / factor) and factor_is_telling:
            return "constant factor", [f"It is off by a constant factor: {factor:.6g} times the true gradient."]
        if (len(shape) > 1 and is_true(gradient.reshape(shape).mT.ravel())) or runs_forwards():
            return "transposed", ["It is transposed, or a matrix in it is. Look for a missing or extra .T."]
        return None, []


def _element_name(name: str, shape: tuple[int, ...], at: int) -> str:
    return f"{name}[{', '.join(map(str, np.unravel_index(at, shape)))}]" if shape else name


def _output_name(shapes: list[tuple[int, ...]], at: int) -> str:
    starts = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)])
    which = int(np.searchsorted(starts, at, "right")) - 1
    return _element_name(f"out[{which}]" if len(shapes) > 1 else "out", shapes[which], at - starts[which])
