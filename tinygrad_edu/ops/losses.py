"""Losses that a composition of other ops would make unstable or slow."""

import math

import numpy as np

from .elementwise import mask, sigmoid
from .exponentials import log_softmax, softmax
from .memo import Memo, MemoOp
from .op import Array, Op
from .reductions import add_up, span

TINY = {2: 1e-4, 4: 1e-37, 8: 1e-307}  # by a float's size in bytes, about the least that has all its digits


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


def _cross_entropy(z: Array, label: Array, memo: Memo, averaged: bool = False) -> Array:
    p, right = softmax.forward(z, (1,)), (np.arange(len(label)), label)
    chances = p[right]
    # A chance that is all but 0 has lost its digits, so its log must be found the long way.
    logs = np.log(chances) if span(chances)[0] > TINY[z.itemsize] else log_softmax(z, dims=(1,))[right]
    out = 0 - (_mean(logs) if averaged else logs)  # a plain minus would make −0.0 of a perfect score
    memo.keep(p, out, z)
    return out


def _cross_entropy_rule(grad: Array, out: Array, z: Array, label: Array, memo: Memo) -> Array:
    if (errors := memo.take(out, z)) is None:
        errors = softmax(z, dims=(1,))
    errors[np.arange(label.shape[0]), label] -= 1
    errors *= grad[:, None] if grad.ndim else grad / z.shape[0]
    return errors


def _mean(losses: Array) -> Array:
    return losses.dtype.type(add_up(losses, None, np.float64) / losses.size)  # the sum alone might overflow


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
cross_entropy = MemoOp("cross_entropy", _cross_entropy, [_cross_entropy_rule], "softmax(z) − one_hot(label)")

# The two that end most training steps, averaged in the same op: a small model spends its time per op.
mean_cross_entropy = MemoOp(
    "mean_cross_entropy",
    lambda z, label, memo: _cross_entropy(z, label, memo, averaged=True),
    [_cross_entropy_rule],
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
