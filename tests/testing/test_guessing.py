"""On guessed inputs, a wrong rule must not pass and a right one must not be blamed."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.autograd import GradcheckError
from tinygrad_edu.testing import gradient_test


def run(func):
    return gradient_test(func, order=1).case.run(8, seed=0, shrink=False)


def op(forward, *rules):
    return tg.Op("mine", forward, rules)


def affine(bias_gradient):
    class Affine(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight, bias=None):
            ctx.save_for_backward(x, weight, bias)
            return x.mm(weight) + (0 if bias is None else bias)

        @staticmethod
        def backward(ctx, grad):
            x, weight, bias = ctx.saved_tensors
            return grad.mm(weight.T), x.T.mm(grad), None if bias is None else bias_gradient(grad)

    return Affine.apply


class Distance(tg.autograd.Function):
    @staticmethod
    def forward(ctx, x, target, scale=2.0):
        ctx.slope = 2 * scale * (x - target)
        return (scale * (x - target) ** 2).sum()

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope, None, None


def zeroed(grad, out, x):
    grad = grad.copy()
    grad[x < 0] = 0
    return grad


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)


RIGHT = {
    "matrices": (op(np.matmul, lambda g, y, a, b: g @ b.T, lambda g, y, a, b: a.T @ g), "shapes (4, 3) with (3, 2)."),
    "vectors": (op(softmax, lambda g, y, x: y * (g - g @ y)), "on shapes (3,); (2,)."),
    "rows": (op(softmax, lambda g, y, x: y * (g - (g * y).sum(1, keepdims=True))), "raises on (3,); (2,)"),
    "squares": (op(lambda a: a @ a, lambda g, y, a: g @ a.T + a.T @ g), "shapes (3, 3)"),
    "a mask": (op(lambda x: np.maximum(x, 0), zeroed), "raises on ()"),
    "a narrow slope": (op(lambda x: np.clip(x, -0.02, 0.02), lambda g, y, x: g * (abs(x) < 0.02)), "any shapes"),
    "vertical at zero": (op(np.cbrt, lambda g, y, x: g / (3 * y * y)), "any shapes"),
    "ties": (op(np.maximum, lambda g, y, a, b: g * (a >= b), lambda g, y, a, b: g * (a < b)), "any shapes"),
    "no rule": (op(np.multiply, lambda g, y, x, mask: g * mask, None), "No gradient was checked for mask."),
    "a bias": (affine(lambda grad: grad.sum(0)), "with (3, 2) with (2,)"),
    "a target": (Distance.apply, "No gradient was checked for target and scale."),
    "a setting": (lambda x, n=2: x ** float(n), "No gradient was checked for n."),
    "an option": (tg.Op("mine", lambda x, k=3: k * x, lambda g, y, x, k=3: k * g), "No gradient was checked for k."),
}
WRONG = {
    "near zero": op(lambda x: np.clip(x, -0.02, 0.02), lambda g, y, x: 0 * g),
    "only near zero": op(lambda x: x + np.clip(x, -0.02, 0.02), lambda g, y, x: g),
    "NaN at zero": op(abs, lambda g, y, x: g * x / y),
    "NaN at a tie": op(
        lambda a, b: (a - b) ** 2, lambda g, y, a, b: 2 * g * y / (a - b), lambda g, y, a, b: 2 * g * (b - a)
    ),
    "no transpose": op(np.matmul, lambda g, y, a, b: g @ b.T, lambda g, y, a, b: a @ g),
    "a bias": affine(lambda grad: grad[0]),
    "a bias in a function": lambda x, bias=None: x if bias is None else x + bias.detach(),
    "always raises": op(np.exp, lambda g, y, x: g * x.exp()),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rule_passes_and_what_was_tried_is_said(name):
    func, words = RIGHT[name]
    assert words in " ".join(run(func).notes)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rule_fails(name):
    with pytest.raises(GradcheckError, match="check failed"):
        run(WRONG[name])


def test_zero_slopes_alone_are_no_pass():
    with pytest.raises(GradcheckError, match="inconclusive: no slope but zero"):
        run(op(lambda x: np.clip(x, 20, 21), lambda g, y, x: 0 * g))
