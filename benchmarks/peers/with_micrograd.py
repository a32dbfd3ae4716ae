"""micrograd, which has scalars only. They are Python floats, so float64."""

import sys

from micrograd.engine import Value
from problems import LR

from .eager import chain


def build(problem, micrograd):
    if problem.kind != "scalar":
        return None
    sys.setrecursionlimit(100_000)  # its backward pass recurses
    params = [Value(float(weight)) for weight in problem.weights()]

    def step():
        for p in params:
            p.grad = 0
        value = chain(*params, problem.steps)
        value.backward()
        for p in params:
            p.data -= LR * p.grad
        return value.data

    return step, lambda: [p.grad for p in params]
