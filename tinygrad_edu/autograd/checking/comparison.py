"""Comparing every gradient that the rules give with a measured one.

Small inputs are moved one element at a time, and small outputs are followed one at a time. Large
ones are cut into groups, each with random weights. A group that is not plainly right is halved.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...ops import Array
from .differences import Probe, Settings
from .subject import Subject, weights

ONE_BY_ONE = 64  # the most elements of an input or output that are taken singly
GROUPS = 16
HALVINGS = 24  # for each input, the most that are spent on setting kinks apart from the rest


class Fault(NamedTuple):
    """A wrong entry of the Jacobian: which input, which element of it, and under which upstream gradient."""

    which: int
    element: int
    row: int


class Comparison:
    def __init__(self, subject: Subject, settings: Settings) -> None:
        self.subject, self.settings = subject, settings
        self.counts: Counter[str] = Counter()
        self.skipped: dict[str, list[tuple[int, int]]] = {"kink": [], "noise": []}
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
        passes = list(map(subject.backward, self.upstream))
        self.gradients = [np.array(rows, float) for rows in zip(*(found for found, _ in passes), strict=True)]
        self.noise = np.array([noise for _, noise in passes])

    def _split(self, *sizes: Array) -> list[Array]:
        """Groups of elements of like size, so that the large cannot drown out the small."""
        n = len(sizes[0])
        if self.settings.fast:
            return [np.arange(n)] if n else []
        return list(np.arange(n)[:, None] if n <= ONE_BY_ONE else np.array_split(np.lexsort(np.abs(sizes)), GROUPS))

    def probe(self, which: int, elements: Array) -> Probe:
        subject = self.subject
        sizes = abs(subject.point[which].flat[elements])
        direction = np.where((sizes > 1) & (sizes < np.inf), sizes, 1)
        if len(elements) > 1:
            direction *= weights(subject.rng, len(elements))
        shown = slice(None) if len(self.finite) == len(subject.value) else self.finite
        upstream, start = self.upstream[:, shown], subject.value[shown]

        def change(step: float) -> Array:
            return upstream @ (subject.moved(which, elements, step * direction)[shown] - start)

        terms = self.gradients[which][:, elements] * direction
        unit, finest = abs(direction).max(), sizes.min(initial=1, where=sizes > 0)
        return Probe(change, terms.sum(1), abs(terms).max(1), self.noise, unit, finest, self.settings)

    def find_fault(self) -> Fault | None:
        for which, gradients in enumerate(self.gradients):
            if not np.isfinite(gradients).all():
                rows, elements = np.nonzero(~np.isfinite(gradients))
                return Fault(which, int(elements[-1]), int(rows[-1]))
        for which, x in enumerate(self.subject.point):
            pending, halvings = self._split(x.ravel(), self.gradients[which][-1])[::-1], 0
            while pending:
                elements = pending.pop()
                kind, error, row = self.probe(which, elements).judge()
                if kind == "wrong" and (len(elements) == 1 or self.settings.fast):  # fast: it will be redone
                    return Fault(which, int(elements[0]), row)
                if len(elements) > 1 and (kind == "wrong" or (kind in self.skipped and halvings < HALVINGS)):
                    halvings += kind != "wrong"
                    pending += np.array_split(elements, 2)[::-1]
                    continue
                self.counts[kind] += len(elements)
                self.worst = max(self.worst, error)
                if kind in self.skipped and len(elements) == 1:
                    self.skipped[kind].append((which, int(elements[0])))
        return None

    def measure(self, which: int, element: int, row: int = -1) -> tuple[float, float]:
        """One slope by finite differences, and its error."""
        probe = self.probe(which, np.array([element]))
        slopes, errors = probe.measure()
        return slopes[row] / probe.unit, errors[row] / probe.unit
