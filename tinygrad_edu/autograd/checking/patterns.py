"""Recognising the usual ways in which a rule goes wrong."""

import numpy as np

from ...ops import Array
from .comparison import Comparison, Fault

SAMPLE = 12  # elements whose slopes are measured in search of a pattern

ADVICE = {
    "upstream gradient ignored": "It ignores the upstream gradient. Multiply the local derivative by grad.",
    "zero": "It is zero where the function has a slope.",
    "sign flipped": "Its sign is flipped.",
    "constant factor": "It is off by a constant factor: {:.6g} times the true gradient.",
    "transposed": "It is transposed, or a matrix in it is. Look for a missing or extra .T.",
}


def recognise(comparison: Comparison, fault: Fault) -> tuple[str | None, str]:
    """The name of the mistake and a sentence on it, if the whole gradient of that input shows it."""
    subject, which = comparison.subject, fault.which
    upstream, gradient, shape = comparison.upstream[-1], comparison.gradients[which][-1], subject.point[which].shape
    sample = np.union1d(subject.rng.permutation(gradient.size)[:SAMPLE], [fault.element])
    slopes, errors = np.array([comparison.measure(which, element) for element in sample]).T
    clear = errors < 1e-3 * abs(slopes)
    factor = np.median(gradient[sample][clear] / slopes[clear]) if clear.any() else np.nan

    def is_true(candidate: Array) -> bool:
        return bool(clear.any() and (abs(candidate[sample] - slopes) <= errors + 1e-5 * abs(slopes)).all())

    def runs_forwards() -> bool:
        """With a matrix the wrong way round, a rule applies the Jacobian where it should apply its transpose."""
        if len(upstream) != gradient.size or gradient.size == 1:
            return False
        ahead, behind = (subject.moved(which, np.arange(gradient.size), step * upstream) for step in (1e-5, -1e-5))
        return bool(abs((ahead - behind) / 2e-5 - gradient).max() < 1e-6 * abs(gradient).max())

    if is_true(gradient):  # the fault shows only under another upstream gradient
        return None, ""
    if not gradient.any():
        name = "zero"
    elif np.array_equal(subject.backward(2 * upstream)[0][which], gradient):
        name = "upstream gradient ignored"
    elif is_true(-gradient):
        name = "sign flipped"
    elif abs(factor - 1) > 1e-6 and is_true(gradient / factor) and (clear.sum() > 1 or _is_round(factor)):
        name = "constant factor"
    elif (len(shape) > 1 and is_true(gradient.reshape(shape).mT.ravel())) or runs_forwards():
        name = "transposed"
    else:
        return None, ""
    return name, ADVICE[name].format(factor)


def _is_round(factor: float) -> bool:
    """Any one number is some multiple of another. That is a pattern only if the multiple is a plain one."""
    return any(abs(x - round(x)) < 1e-6 * abs(x) for x in (factor, 1 / factor))
