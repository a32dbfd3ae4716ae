"""Losses that a composition of other ops would make unstable or slow."""

import numpy as np

from .elementwise import mask, sigmoid
from .op import Array, Op
from .reductions import log_softmax, softmax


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


def _cross_entropy(z: Array, label: Array) -> Array:
    return -log_softmax(z, dims=(1,))[np.arange(len(label)), label]


def _cross_entropy_rule(grad: Array, out: Array, z: Array, label: Array) -> Array:
    one_hot = np.zeros(z.shape, z.dtype)
    one_hot[np.arange(label.shape[0]), label] = 1
    return (softmax(z, dims=(1,)) - one_hot) * grad[:, None]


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
