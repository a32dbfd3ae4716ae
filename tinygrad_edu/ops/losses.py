"""Losses that a composition of other ops would make unstable or slow."""

import math

import numpy as np

from ..core import Array, Op
from .discrete import one_hot
from .elementwise import sigmoid
from .exponentials import log_softmax, softmax
from .reductions import sum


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
    return np.log1p(np.exp(-abs(z))) + np.where(miss == 0, 0, z) * miss


def _cross_entropy(z: Array, label: Array) -> Array:
    """One loss for each row of z."""
    rows = np.arange(z.shape[0])
    return 0 - log_softmax(z, dims=(1,))[rows, label]  # a plain minus would make −0.0 of a perfect score


def _errors(z: Array, label: Array) -> Array:
    return softmax(z, dims=(1,)) - one_hot(label, classes=z.shape[1], dtype=z.dtype)


def _mean(losses: Array) -> Array:
    """Dividing comes first, since the sum of the losses might overflow."""
    return sum(losses / losses.size, dims=tuple(range(losses.ndim)), keepdim=False)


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
cross_entropy = Op(
    "cross_entropy",
    _cross_entropy,
    [lambda grad, out, z, label: grad[:, None] * _errors(z, label)],
    "softmax(z) − one_hot(label)",
)

# The two that end most training steps, averaged, so that the loss is one box in a picture.
mean_cross_entropy = Op(
    "mean_cross_entropy",
    lambda z, label: _mean(_cross_entropy(z, label)),
    [lambda grad, out, z, label: grad / z.shape[0] * _errors(z, label)],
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
