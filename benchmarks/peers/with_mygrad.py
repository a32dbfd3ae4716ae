"""MyGrad."""

import sys

from mygrad.nnet.losses import softmax_crossentropy
from problems import LR

from .numpy_style import KINDS, loss


def build(problem, mygrad):
    if problem.kind not in KINDS:
        return None
    sys.setrecursionlimit(100_000)  # its backward pass recurses
    weights, batches = problem.weights(), problem.batches()
    params = [mygrad.tensor(weight) for weight in weights]

    def step():
        value = loss(problem, mygrad, softmax_crossentropy, params, *next(batches))
        value.backward()
        for p in params:
            p.data -= LR * p.grad
        return value

    return step, lambda: [p.grad for p in params]
