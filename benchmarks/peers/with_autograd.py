"""HIPS autograd."""

import autograd.numpy as anp
from problems import LR

from .numpy_style import KINDS, loss


def cross_entropy(z, y):
    z = z - anp.max(z, axis=1, keepdims=True)
    return anp.mean(anp.log(anp.sum(anp.exp(z), axis=1)) - z[anp.arange(len(y)), y])


def build(problem, autograd):
    if problem.kind not in KINDS:
        return None
    params, batches, grads = problem.weights(), problem.batches(), None
    differentiate = autograd.value_and_grad(lambda params, X, y: loss(problem, anp, cross_entropy, params, X, y))

    def step():
        nonlocal params, grads
        value, grads = differentiate(params, *next(batches))
        params = [(p - LR * g).astype("float32", copy=False) for p, g in zip(params, grads, strict=True)]
        return value

    return step, lambda: grads
