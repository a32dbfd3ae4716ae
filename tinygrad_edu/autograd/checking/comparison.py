"""Comparing every gradient that the rules give with a measured one.

Small inputs are moved one element at a time, and small outputs are followed one at a time. Large
ones are cut into groups, each with random weights. A group that is not plainly right is halved.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...ops import Array
from .differences import Probe, Tolerance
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
    def __init__(self, subject: Subject, tolerance: Tolerance, fast: bool) -> None:
        self.subject, self.tolerance, self.fast = subject, tolerance, fast
        self.counts: Counter[str] = Counter()
        self.skipped: dict[str, list[tuple[int, int]]] = {"kink": [], "noise": []}
        self.worst = 0.0

        # One upstream gradient for each group of outputs, and last one that weights them all.
        self.finite = np.flatnonzero(np.isfinite(subject.value))  # a masked −∞ has no slope
        self.groups = [self.finite[part] for part in self._split(subject.value[self.finite])]
        self.mixed = weights(subject.rng, len(subject.value))
        self.mixed[self.finite[0]] = -abs(self.mixed[self.finite[0]])  # so that a lost sign always shows
        self.order = np.concatenate(self.groups)
        self.starts = np.cumsum([0, *map(len, self.groups[:-1])])
        self.alone = np.array([len(group) == 1 for group in self.groups])
        passes = [subject.backward(self.upstream(row)) for row in range(len(self.groups) + 1)]
        self.gradients = [np.array(rows, float) for rows in zip(*(found for found, _ in passes), strict=True)]
        self.noise = np.array([noise for _, noise in passes])

    def _split(self, *sizes: Array) -> list[Array]:
        """Groups of elements of like size, so that the large cannot drown out the small."""
        n = len(sizes[0])
        count = min(n, 2) if self.fast else n if n <= ONE_BY_ONE else GROUPS
        order = np.arange(n) if count == n else np.lexsort(np.abs(sizes))
        return [order[i * n // count : (i + 1) * n // count] for i in range(count)]

    def upstream(self, row: int) -> Array:
        chosen = self.groups[row] if row < len(self.groups) else self.finite
        upstream = np.zeros(len(self.mixed))
        upstream[chosen] = 1 if row < len(self.groups) and self.alone[row] else self.mixed[chosen]
        return upstream

    def probe(self, which: int, elements: Array) -> Probe:
        subject = self.subject
        sizes = abs(subject.point[which].flat[elements])
        direction = np.fmax(sizes, 1)
        direction[direction == np.inf] = 1
        if len(elements) > 1:
            direction *= weights(subject.rng, len(elements))
        mixed, start = self.mixed[self.order], subject.value[self.order]
        unweight = np.where(self.alone, mixed[self.starts], 1)

        def change(step: float) -> Array:
            moved = subject.moved(which, elements, step * direction)[self.order]
            sums = np.add.reduceat((moved - start) * mixed, self.starts)
            return np.concatenate([sums / unweight, np.add.reduce(sums, keepdims=True)])

        terms = self.gradients[which][:, elements] * direction
        unit, finest = abs(direction).max(), sizes.min(initial=1, where=sizes > 0)
        return Probe(change, terms.sum(1), abs(terms).max(1), self.noise, unit, finest, self.tolerance)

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
                if kind == "wrong" and len(elements) == 1:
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
