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
from .plain import central_difference

EPSILON = float(np.finfo(float).eps)
RTOL = 2e-6  # a gradient this close is right
SHARP = 4e-5  # a measurement must be this good to confirm one, so that 0.01% off cannot pass
NEGLIGIBLE = 1e-9  # a slope this small, beside the function's values, counts as zero
SMOOTH = 1e-4  # values lie on a smooth curve if they miss it by less than this share of their range
HIDDEN = 1e-13  # a value that does not move at all may have lost this much to rounding inside an op

# Uneven spacing keeps rounding errors, and periodic functions, from lining up with the points.
POINTS = np.sin([-1.5, -1.06, -0.75, -0.53, -0.3, -0.073, 0, 0.097, 0.32, 0.49, 0.8, 1.02, 1.44])
_POWERS = np.vander(POINTS, 6, increasing=True)
_FIT = np.linalg.pinv(_POWERS)
SLOPE, MISFIT = _FIT[1], np.eye(len(POINTS)) - _POWERS @ _FIT
LADDER = [8.0**-k for k in (2, 1, 0, 8, *range(3, 8), *range(9, 15))]  # the likeliest to settle it come first


class Settings(NamedTuple):
    """How to check."""

    step: float = 2.0**-17  # the first to try, as a share of the input's size
    atol: float = 0
    rtol: float = RTOL
    fast: bool = False  # one random direction for each input, however small


class Finding(NamedTuple):
    """What a probe showed. `error` is relative. The rest is for a wrong slope: its output, and what was measured."""

    kind: Literal["right", "zero", "wrong", "kink", "noise"]
    error: float = 0
    row: int = 0
    slope: float = np.nan
    margin: float = np.inf


class Rung(NamedTuple):
    """What one step of the ladder measured."""

    step: float
    slope: Array
    error: Array
    noise: Array  # the rounding error that we know of, in the values that the slope was worked out from
    reach: Array  # how far those values moved
    misfit: Array  # how far they lie from the polynomial

    @property
    def is_smooth(self) -> Array:
        return self.misfit < SMOOTH * self.reach

    def bears_out(self, slope: Array, error: Array) -> Array:
        """Do this measurement and that one agree, within their errors?"""
        return abs(self.slope - slope) <= self.error + error


@dataclass
class Probe:
    """A line through the input. Each array has an entry for each output, or weighted sum of outputs."""

    change: Callable[[float], Array]  # in the outputs, after a step along the line
    claimed: Array  # their slopes, according to the rules
    terms: Array  # the size of the terms that were added up to give those
    noise: Array  # their rounding errors
    unit: float  # how far a step of 1 moves the input
    finest: float  # the step that would double its smallest element
    settings: Settings

    @property
    def ordinary(self) -> bool:
        """Are the inputs near 1? If not, the first steps may dwarf the function's own scale."""
        return self.finest > 1e-3 and self.unit < 100

    def _agrees(self, slope: Array, error: Array) -> Array:
        atol, rtol = self.settings.atol, self.settings.rtol
        return abs(self.claimed - slope) <= error + rtol * np.maximum(abs(slope), self.terms) + atol * self.unit

    def _right(self, slope: Array, confirmed: Array) -> Finding:
        errors = abs(self.claimed - slope) / np.maximum(abs(slope), self.terms)
        return Finding("right", float(errors[confirmed].max()))

    def glance(self) -> Finding | None:
        """Most slopes are confirmed by one central difference. This can accept a rule, but never condemn one."""
        nil = abs(self.claimed) <= 8 * self.noise
        bends, gaps = [], []
        for step in (self.settings.step / shorter for shorter in (1, 8, 64)):
            ahead, behind = self.change(step), self.change(-step)
            slope = central_difference(self.change, 0, 1, step)
            size = step * np.maximum(abs(self.claimed), self.terms)
            bends.append(abs(ahead + behind))
            gaps.append(abs(ahead) + abs(behind))
            confirmed = self._agrees(slope, 0) & (bends[-1] < 1e-2 * size) & (self.noise < SHARP * size)
            settled = confirmed | nil & (gaps[-1] <= 2 * self.noise)
            if settled.all():
                return self._right(slope, confirmed) if confirmed.any() else self._flat(step)
        # A smooth bend shrinks as the square of the step, a kink in proportion to it, and a jump not at all.
        kink = (abs(64 * bends[2] / bends[0] - 1) < 1e-3) & (bends[2] > 1e4 * self.noise)
        jump = (abs(gaps[2] / gaps[0] - 1) < 1e-3) & (gaps[2] > 1e-4 * self.noise / EPSILON)
        return Finding("kink") if self.ordinary and (settled | kink | jump).all() else None

    def _flat(self, step: float) -> Finding | None:
        """Nothing moved. A slope too faint for so short a step would show as a slight change over a long one."""
        gap = abs(self.change(0.1)) + abs(self.change(-0.1))
        faint = (gap > 2 * self.noise) & (gap < self.noise / step)
        sure = step == self.settings.step and not faint.any() and self.noise.max() < NEGLIGIBLE * self.unit / 100
        return Finding("zero") if sure else None

    def _rung(self, step: float) -> Rung:
        changes = np.array([self.change(step * t) if t else 0 * self.noise for t in POINTS])
        reach, misfit = abs(changes).max(0), abs(MISFIT @ changes).max(0)
        noise = self.noise + 4 * EPSILON * reach + HIDDEN * (reach == 0)
        error = (3 * noise + 30 * misfit) / step  # a kink can throw the slope by 15 times the misfit
        error[~np.isfinite(error)] = np.inf
        return Rung(step, np.nan_to_num(SLOPE @ changes / step), error, noise, reach, misfit)

    def _cancellation(self) -> Array:
        """How far a right rule may be off where the function saturates.

        There sigmoid(z) − 1 loses digits at the scale of the function as a whole, which shows from far away.
        """
        far, farther = (np.fmax(*(abs(self.change(t * self.finest)) for t in (n, -n))) for n in (1000, 2000))
        return np.where((farther <= 2.5 * far) & (far < np.inf), 32 * EPSILON * far, 0)

    def _speaks_for_the_rule(self, rung: Rung, slope: Array, error: Array) -> Array:
        """Did this step trace a smooth curve that has the rule's slope, and not the one that we measured?

        Float32 inside an op stands still over a short step, which then measures the slope of everything else.
        """
        return rung.is_smooth & ~rung.bears_out(slope, error) & self._agrees(rung.slope, rung.error)

    def study(self) -> Finding:
        """Go down the ladder until every slope is confirmed, or one is plainly wrong."""
        rungs: list[Rung] = []
        finer = [step for k in range(6) if (step := self.finest * 8.0**-k) < LADDER[-1]]
        for step in LADDER + finer:
            rungs.append(self._rung(step))
            slope, error, noise = _best(rungs)
            sharp = error < SHARP * np.maximum(abs(slope), self.terms)
            agrees = self._agrees(slope, 2 * error)
            confirmed = sharp & self._agrees(slope, error)
            zero = agrees & (abs(slope) + error <= NEGLIGIBLE * np.minimum(noise / EPSILON, self.unit))
            if self.ordinary and len(rungs) == 4 and (sharp & ~agrees).any():
                break  # even the short step is sure of another slope
            if (confirmed | zero & (len(rungs) >= 4)).all():  # zero must hold for long steps and for short
                break
        if (wrong := ~agrees).any():
            wrong &= ~(abs(self.claimed - slope) <= self._cancellation())
            wrong &= ~np.any([self._speaks_for_the_rule(rung, slope, error) for rung in rungs], 0)
            row = int(wrong.argmax())
            evidence = row, slope[row] / self.unit, error[row] / self.unit
            return Finding("wrong", 0, *evidence) if wrong.any() else Finding("noise")
        # At steps this short a smooth function is straight.
        straight = [rung.misfit <= 10 * rung.noise for rung in rungs if 1e-10 < rung.step < 1e-6]
        if not np.all([confirmed | zero | is_straight for is_straight in straight]):
            return Finding("kink")
        if confirmed.any():
            return self._right(slope, confirmed)
        return Finding("zero" if zero.all() else "noise")


def _best(rungs: list[Rung]) -> tuple[Array, Array, Array]:
    """The most precise slopes, with their errors and noise.

    A long step can jump over detail, so it counts only if shorter ones bear it out. But a short step can
    fail to move a value inside an op, such as a tanh that is all but 1, and then it measures the slope
    of everything else. Such rounding shows over longer steps, as a tiny misfit in a smooth curve.
    And if one step traces a smooth curve, another that moves nothing was lost, as in (x + 1e7) − 1e7.
    """
    grain = np.max([np.where(rung.misfit < np.minimum(HIDDEN, rung.reach / 100), rung.misfit, 0) for rung in rungs], 0)
    is_curve = np.any([rung.is_smooth for rung in rungs], 0)
    slope, error, noise = rungs[0].slope, np.full(len(grain), np.inf), rungs[0].noise
    for rung in sorted(rungs, key=lambda rung: rung.step):
        too_short = (rung.reach < 4 * grain) | (is_curve & (rung.reach == 0))
        better = ~too_short & (rung.error < error) & rung.bears_out(slope, error)
        slope, error, noise = np.where(better, (rung.slope, rung.error, rung.noise), (slope, error, noise))
    return slope, error, noise
