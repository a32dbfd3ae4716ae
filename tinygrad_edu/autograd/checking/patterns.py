"""Recognising the usual ways in which a rule goes wrong."""

import numpy as np

from ...ops import Array
from .comparison import Comparison, Fault
from .subject import Subject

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
    elif is_true(gradient / factor) and _is_constant(factor, comparison, which, sample[clear]):
        name = "sign flipped" if is_true(-gradient) else "constant factor"
    elif (len(shape) > 1 and is_true(gradient.reshape(shape).mT.ravel())) or runs_forwards():
        name = "transposed"
    else:
        return None, ""
    return name, ADVICE[name].format(factor)


def _is_constant(factor: float, comparison: Comparison, which: int, elements: Array) -> bool:
    """At x = 2, the slope 3x is half of 3x² by coincidence. A true factor holds at other inputs too."""
    subject = comparison.subject
    if comparison.settings.by_hand:  # that gradient is known at one point only
        return len(elements) > 1 or any(abs(x - round(x)) < 1e-6 * abs(x) for x in (factor, 1 / factor))
    saved = [x.copy() for x in subject.point]
    try:
        for x in subject.point:
            x *= subject.rng.uniform(0.95, 0.99)
        nearby = Comparison(Subject(subject.call, subject.inputs, subject.sandbox), comparison.settings)
        slope, error = nearby.measure(which, elements[0])
        return bool(abs(nearby.gradients[which][-1, elements[0]] / factor - slope) <= error + 1e-5 * abs(slope))
    except Exception:  # the function refuses those inputs
        return False
    finally:
        for x, original in zip(subject.point, saved, strict=True):
            x[...] = original
