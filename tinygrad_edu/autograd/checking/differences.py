"""Measuring slopes by finite differences, and knowing how far to trust each measurement.

A large step is misled by curvature and a small one by rounding, and no one step suits every
function. So we try a ladder of steps. At each we fit a polynomial through nearby values: its
slope is the estimate, and what it fails to fit, be it noise, a bend or a kink, bounds the error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...ops import Array

EPSILON = float(np.finfo(float).eps)
RTOL = 2e-6  # a gradient this close is right
SHARP = 4e-5  # a measurement must be this good to confirm one, so that 0.01% off cannot pass
NEGLIGIBLE = 1e-9  # a slope this small, beside the function's values, counts as zero
HIDDEN = 1e-13  # a value that does not move at all may have lost this much to rounding inside an op

# Uneven spacing keeps rounding errors, and periodic functions, from lining up with the points.
POINTS = np.array([-1, -0.871, -0.683, -0.509, -0.293, -0.073, 0, 0.097, 0.317, 0.467, 0.719, 0.853, 0.991])
_POWERS = np.vander(POINTS, 6, increasing=True)
_FIT = np.linalg.pinv(_POWERS)
SLOPE, MISFIT = _FIT[1], np.eye(len(POINTS)) - _POWERS @ _FIT
LADDER = [8.0**-k for k in (2, 1, 0, *range(3, 15))]


class Tolerance(NamedTuple):
    """The first step to try, as a share of the input's size, and any slack that the user asked for."""

    step: float = 2.0**-17
    atol: float = 0
    rtol: float = RTOL


class Finding(NamedTuple):
    """What a probe showed. `error` is relative; for a wrong slope, `row` says which output it belongs to."""

    kind: Literal["right", "zero", "wrong", "kink", "noise"]
    error: float = 0
    row: int = 0


class Rung(NamedTuple):
    step: float
    slope: Array
    error: Array
    size: Array  # of the numbers that the slope was worked out from
    rough: Array


@dataclass
class Probe:
    """A line through the input. Each array has an entry for each output, or weighted sum of outputs."""

    change: Callable[[float], Array]  # in the outputs, after a step along the line
    claimed: Array  # their slopes, according to the rules
    terms: Array  # the size of the terms that were added up to give those
    noise: Array  # their rounding errors
    unit: float  # how far a step of 1 moves the input
    finest: float  # the step that would double its smallest element
    tolerance: Tolerance

    def judge(self) -> Finding:
        return self._glance() or self._study()

    def _agrees(self, slope: Array, error: Array) -> Array:
        _, atol, rtol = self.tolerance
        return abs(self.claimed - slope) <= error + rtol * np.maximum(abs(slope), self.terms) + atol * self.unit

    def _right(self, slope: Array, confirmed: Array) -> Finding:
        errors = abs(self.claimed - slope) / np.maximum(abs(slope), self.terms)
        return Finding("right", float(errors[confirmed].max()))

    def _glance(self) -> Finding | None:
        """Most slopes are confirmed by one central difference. This can accept a rule, but never condemn one."""
        nil = abs(self.claimed) <= 8 * self.noise
        for step in self.tolerance.step, self.tolerance.step / 64:
            ahead, behind = self.change(step), self.change(-step)
            slope, size = (ahead - behind) / (2 * step), step * np.maximum(abs(self.claimed), self.terms)
            smooth = abs(ahead + behind) < 1e-2 * size
            confirmed = self._agrees(slope, 0) & smooth & (self.noise < SHARP * size)
            if not (confirmed | nil & (abs(ahead) + abs(behind) <= 2 * self.noise)).all():
                continue
            if confirmed.any():
                return self._right(slope, confirmed)
            # Nothing moved. Is that so for a long step too, or was the slope lost in rounding?
            still = (abs(self.change(0.1)) + abs(self.change(-0.1)) <= 2 * self.noise).all()
            return Finding("zero") if still and self.noise.max() < NEGLIGIBLE * self.unit / 100 else None
        return None

    def _rung(self, step: float) -> Rung:
        changes = np.array([self.change(step * t) if t else 0 * self.noise for t in POINTS])
        reach, misfit = abs(changes).max(0), abs(MISFIT @ changes).max(0)
        noise = self.noise + 4 * EPSILON * reach + HIDDEN * (reach == 0)
        error = (abs(SLOPE).sum() * noise + 50 * np.maximum(misfit - noise, 0)) / step
        error[~np.isfinite(error)] = np.inf
        return Rung(step, np.nan_to_num(SLOPE @ changes / step), error, noise / EPSILON, ~(misfit <= 10 * noise))

    def _steps(self) -> list[float]:
        return LADDER + [step for k in range(6) if (step := self.finest * 8.0**-k) < LADDER[-1]]

    def measure(self) -> tuple[Array, Array]:
        """The slopes and their errors, whatever the rules claim."""
        return _best([self._rung(step) for step in self._steps()])[:2]

    def _study(self) -> Finding:
        rungs: list[Rung] = []
        confirmed, slopes = np.zeros(len(self.claimed), bool), self.claimed
        for step in self._steps():
            rungs.append(rung := self._rung(step))
            sharp = rung.error < SHARP * np.maximum(abs(rung.slope), self.terms)
            new = sharp & self._agrees(rung.slope, rung.error) & ~confirmed
            confirmed, slopes = confirmed | new, np.where(new, rung.slope, slopes)
            slope, error, size = _best(rungs)
            agrees = self._agrees(slope, error)
            zero = agrees & (abs(slope) + error <= NEGLIGIBLE * np.minimum(size, self.unit))
            if (confirmed | zero & (len(rungs) >= 3)).all():  # only the long steps can show a faint slope
                break
        if (wrong := ~(confirmed | agrees)).any():
            return Finding("wrong", row=int(wrong.argmax()))
        # At steps this short a smooth function is straight.
        if any((rung.rough & ~confirmed & ~zero).any() for rung in rungs if 1e-10 < rung.step < 1e-6):
            return Finding("kink")
        return self._right(slopes, confirmed) if confirmed.any() else Finding("zero" if zero.all() else "noise")


def _best(rungs: list[Rung]) -> tuple[Array, Array, Array]:
    """The most precise slopes. A long step can jump over detail, so it counts only if shorter ones bear it out."""
    first, *rest = sorted(rungs, key=lambda rung: rung.step)
    slope, error, size = first.slope, first.error, first.size
    for rung in rest:
        better = (rung.error < error) & (abs(rung.slope - slope) <= rung.error + error)
        slope, error, size = np.where(better, (rung.slope, rung.error, rung.size), (slope, error, size))
    return slope, error, size
