"""Losses that a composition of other ops would make unstable or slow."""

import math

import numpy as np

from .elementwise import clone, mask, sigmoid
from .op import Array, Op
from .reductions import add_up, normaliser, shift, softmax


@np.errstate(divide="ignore")
def _logs(p: Array) -> tuple[Array, Array]:
    """log(p) and log(1 − p). As in PyTorch they stop at −100, so a sure mistake costs 100."""
    return np.maximum(np.log(p), -100), np.maximum(np.log1p(-p), -100)


def _bce(p: Array, target: Array) -> Array:
    log_yes, log_no = _logs(p)
    return (target - 1) * log_no - target * log_yes


def _bce_target_rule(grad: Array, out: Array, p: Array, target: Array) -> Array:
    log_yes, log_no = _logs(p)
    return grad * (log_no - log_yes)


def _bce_with_logits(z: Array, target: Array) -> Array:
    # softplus(z) − z·target, arranged so that nothing overflows and z = ±∞ never meets a 0.
    miss = (z > 0) - target
    return np.log1p(np.exp(-abs(z))) + mask(z, miss != 0) * miss


# Cross-entropy works on zᵀ, since NumPy is slow to reduce many short rows.


def _cross_entropy(z: Array, label: Array) -> Array:
    scores = z.T.copy()
    right = shift(scores, (0,), scores)[label, np.arange(len(label))]
    return np.log(normaliser(np.exp(scores, scores), (0,))[0]) - right


def _cross_entropy_rule(grad: Array, out: Array, z: Array, label: Array) -> Array:
    errors = softmax(clone(z.T), dims=(0,))
    errors[label, np.arange(label.shape[0])] -= 1
    errors *= grad
    return errors.T


def _mean(losses: Array) -> Array:
    return losses.dtype.type(add_up(losses, None, np.float64) / losses.size)


bce = Op(
    "binary_cross_entropy",
    _bce,
    [lambda grad, out, p, target: grad * (p - target) / np.maximum(p * (1 - p), 1e-12), _bce_target_rule],
    ["(p − target)/(p·(1 − p))", "log((1 − p)/p)"],
)
bce_with_logits = Op(
    "binary_cross_entropy_with_logits",
    _bce_with_logits,
    [lambda grad, out, z, target: grad * (sigmoid(z) - target), lambda grad, out, z, target: -grad * z],
    ["sigmoid(z) − target", "−z"],
)
# One loss for each row of z.
cross_entropy = Op("cross_entropy", _cross_entropy, [_cross_entropy_rule], "softmax(z) − one_hot(label)")

# The two that end most training steps, averaged in the same op: a small model spends its time per op.
mean_cross_entropy = Op(
    "mean_cross_entropy",
    lambda z, label: _mean(_cross_entropy(z, label)),
    [lambda grad, out, z, label: _cross_entropy_rule(grad / z.shape[0], out, z, label)],
    "(softmax(z) − one_hot(label))/n",
)
mean_bce_with_logits = Op(
    "mean_bce_with_logits",
    lambda z, target: _mean(_bce_with_logits(z, target)),
    [
        lambda grad, out, z, target: grad / math.prod(z.shape) * (sigmoid(z) - target),
        lambda grad, out, z, target: -grad / math.prod(z.shape) * z,
    ],
    ["(sigmoid(z) − target)/n", "−z/n"],
)
