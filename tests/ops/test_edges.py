"""Kinks, ties and extreme values, where finite differences have nothing to say. Warnings are errors here."""

import itertools
from math import exp, inf, log, log1p, nan

import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F

BIG = 3e38  # near the largest float32


def bce(target, **options):
    return lambda z: F.binary_cross_entropy_with_logits(z, tg.tensor(target), reduction="none", **options)


# name: (function, input, output, gradient of the output's sum)
EDGES = {
    "relu": (tg.relu, [-1, 0, 2], [0, 0, 2], [0, 0, 1]),
    "relu of a number": (lambda x: (x.sum() * 1).relu() + (-x.sum()).relu(), [2], 2, [1]),
    "abs": (abs, [-1, 0], [1, 0], [-1, 0]),
    "clamp at its bounds": (lambda x: x.clamp(-1, 1), [-1, 1, 2], [-1, 1, 1], [1, 1, 0]),
    "max shares": (tg.max, [4, 1, 4], 4, [0.5, 0, 0.5]),
    "min shares": (tg.min, [1, 1, 4], 1, [0.5, 0.5, 0]),
    "max along a dim takes the first": (lambda x: x.max(0).values, [4, 1, 4], 4, [1, 0, 0]),
    "maximum halves": (lambda x: tg.maximum(x, tg.tensor([2.0, 1])), [2, 0], [2, 1], [0.5, 0]),
    "maximum with itself": (lambda x: tg.maximum(x, x) + tg.minimum(x, x), [3], [6], [2]),
    "powers of zero": (lambda x: x ** tg.arange(4), [0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]),
    "zero to the zero": (lambda x: x**0, [0], [1], [0]),
    "zero as a base": (lambda x: 0**x, [0, 2], [1, 0], [0, 0]),
    "prod with a zero": (tg.prod, [2, 0, 7], 0, [0, 14, 0]),
    "prod with two": (tg.prod, [0, 5, 0], 0, [0, 0, 0]),
    "norm of zeros": (tg.norm, [0, 0], 0, [0, 0]),
    "norm of huge numbers": (tg.norm, [3e30, 4e30], 5e30, [0.6, 0.8]),
    "norm of tiny numbers": (tg.norm, [3e-30, 4e-30], 5e-30, [0.6, 0.8]),
    "norm of a high order": (lambda x: x.norm(200), [1, 0], 1, [1, 0]),
    "std of equal numbers": (tg.std, [5, 5], 0, [0, 0]),
    "var about a large mean": (tg.var, [1e7 - 1, 1e7 + 1], 2, [-2, 2]),
    "repeated indices": (lambda x: x[[1, -1, 1]], [1, 2], [2, 2, 2], [0, 3]),
    "where selects": (lambda x: tg.where(x.isfinite(), x, 0) ** 2, [nan, inf, 3], [0, 0, 9], [0, 0, 6]),
    "sigmoid": (tg.sigmoid, [-inf, -BIG, 0, BIG], [0, 0, 0.5, 1], [0, 0, 0.25, 0]),
    "sigmoid's tail": (tg.sigmoid, [-50], [exp(-50)], [exp(-50)]),
    "softplus": (F.softplus, [-inf, -900, 0, 900], [0, 0, log(2), 900], [0, 0, 0.5, 1]),
    "gelu": (F.gelu, [-1e30, 0, 1e30], [0, 0, 1e30], [0, 0.5, 1]),
    "softmax": (lambda x: x.softmax(0), [-BIG, BIG, BIG], [0, 0.5, 0.5], [0, 0, 0]),
    "softmax of a masked row": (lambda x: x.softmax(0), [-inf, -inf], [0, 0], [0, 0]),
    "log_softmax": (lambda x: x.log_softmax(0)[0], [1e17, 1e17, -inf], -log(2), [0.5, -0.5, 0]),
    "logsumexp": (lambda x: x.logsumexp(0), [1000, 1000, -inf], 1000 + log(2), [0.5, 0.5, 0]),
    "logsumexp of the impossible": (
        lambda x: tg.stack([x[:2].logsumexp(0), x[2]]).logsumexp(0),
        [-inf, -inf, 1],
        1,
        [0, 0, 1],
    ),
    "cross-entropy": (lambda x: F.cross_entropy(x[None], tg.tensor([1])), [1e17, 1e17, -inf], log(2), [0.5, -0.5, 0]),
    "cross-entropy with a masked class": (lambda x: F.cross_entropy(x, tg.tensor([1.0, 0])), [0, -inf], 0, [0, 0]),
    "bce at logit zero": (bce([1.0, 0]), [0, 0], [log(2), log(2)], [-0.5, 0.5]),
    "bce when sure": (bce([1.0, 0, 0]), [inf, -inf, 900], [0, 0, 900], [0, 0, 1]),
    "weighted bce when sure": (bce([1.0, 0], pos_weight=tg.tensor(2.0)), [inf, -inf], [0, 0], [0, 0]),
    "bce of probabilities": (
        lambda p: F.binary_cross_entropy(p, tg.tensor([0.0, 1]), reduction="none"),
        [0, 0],
        [0, 100],
        [0, -1e12],
    ),
}


@pytest.mark.parametrize("name", EDGES)
def test_edge(name):
    function, numbers, output, gradient = EDGES[name]
    x = tg.tensor(numbers, dtype=tg.float32, requires_grad=True)
    y = function(x)
    y.sum().backward()
    np.testing.assert_allclose(y.detach().numpy(), output, rtol=1e-6)
    np.testing.assert_allclose(x.grad.detach().numpy(), gradient, rtol=1e-6)


@pytest.mark.parametrize("gate", [tg.relu, lambda x: x.clamp(min=0), lambda x: tg.maximum(x, tg.zeros(1))])
def test_a_closed_gate_blocks_an_infinite_gradient(gate):
    x = tg.tensor([-1.0], requires_grad=True)
    gate(x).backward(tg.tensor([inf]))
    assert x.grad.tolist() == [0]


@pytest.mark.parametrize(
    "function",
    [
        *(tg.relu, tg.max, tg.min, tg.norm, tg.sigmoid, F.softplus, F.leaky_relu, F.gelu, bce([0.0, 0.0])),
        lambda x: x.sum().relu(),
        lambda x: x.clamp(0, 1),
        lambda x: tg.maximum(tg.zeros(2), x),
        lambda x: x.max(0).values,
        lambda x: x.topk(1).values,
        lambda x: x.softmax(0),
        lambda x: x.logsumexp(0),
        lambda x: F.max_pool2d(x.reshape(1, 1, 2), (1, 2)),
        lambda x: F.binary_cross_entropy(x, tg.zeros(2)),
        lambda x: F.cross_entropy(x, tg.tensor(0)),
    ],
)
def test_nan_is_passed_on(function):
    assert function(tg.tensor([0.5, nan])).isnan().any()


def test_second_derivative_of_a_product_with_zeros():
    hessian = tg.autograd.functional.hessian(tg.prod, tg.tensor([0.0, 5.0, 0.0]))
    assert hessian.tolist() == [[0, 0, 5], [0, 0, 0], [5, 0, 0]]


def test_a_large_bias_gradient_is_the_sum_of_its_rows():
    bias, weights = tg.zeros(30, requires_grad=True), tg.randn(4, 50, 30)
    (bias + tg.zeros(4, 50, 30)).backward(weights)
    np.testing.assert_allclose(bias.grad.detach().numpy(), weights.detach().numpy().sum((0, 1)), atol=1e-4)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_a_large_lookup_adds_up_repeated_and_negative_indices(dims):
    table, expected = tg.zeros(4, 5, 6, requires_grad=True), np.zeros((4, 5, 6), np.float32)
    key = [tg.randint(-4, 4, shape) for shape in [(30, 10), (10,), (30, 1)][:dims]]
    weights = tg.randn(table[tuple(key)].shape)
    table[tuple(key)].backward(weights)
    np.add.at(expected, tuple(part.detach().numpy() for part in key), weights.detach().numpy())
    np.testing.assert_allclose(table.grad.detach().numpy(), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [tg.float16, tg.float32])
def test_long_sums_do_not_drift(dtype):
    x = tg.full((300_000, 2), 0.1, dtype=dtype)
    tenth = x[0, 0].item()
    means = [x.mean(), x.mean(0), x.mean(0, keepdim=True), x.T.mean(1), x.cumsum(0)[-1].float() / len(x)]
    for found in means:
        np.testing.assert_allclose(found.detach().numpy(), tenth, rtol=4 * np.finfo(dtype.dtype).eps)
    assert F.cross_entropy(x[:5000].T, tg.tensor([0, 0])).item() == pytest.approx(log(5000), rel=1e-3)


def test_losses_of_bytes_do_not_wrap_round():
    assert F.mse_loss(tg.tensor([10, 200]).byte(), tg.tensor([30, 100]).byte()).item() == 5200


@pytest.mark.parametrize("dtype", [tg.float16, tg.float32, tg.float64])
@pytest.mark.parametrize(
    "low, high", [(0, 1), (-39, 39), (-41, 41), (30, 39), (-5, 9), (-60, 60), (-400, 400), (90, 95)]
)
def test_softmax_and_cross_entropy_are_exact_at_any_size_of_score(dtype, low, high):
    z = tg.tensor([[low, high]] * 2, dtype=dtype, requires_grad=True)
    losses = F.cross_entropy(z, tg.tensor([0, 1]), reduction="none")
    losses[0].backward()
    least, error = log1p(exp(low - high)), 4 * float(np.finfo(dtype).eps)
    assert losses.tolist() == pytest.approx([high - low + least, least], rel=error, abs=error)
    assert z.softmax(1)[0, 0].item() == pytest.approx(
        exp(low - high - least), rel=32 * error, abs=float(np.finfo(dtype).tiny)
    )
    assert z.grad[0].tolist() == pytest.approx([-exp(-least), exp(-least)], rel=error)


@pytest.mark.parametrize("n", [90, 1000])
def test_a_long_sum_keeps_its_digits_in_any_layout(n):
    x = tg.full((2, 1000, n), 0.1)
    for sums in x.permute(2, 0, 1).sum((0, 2)), x.permute(1, 2, 0).sum((0, 1)), x.flatten(1).T.sum(0):
        assert sums.tolist() == pytest.approx([100 * n] * 2, rel=1e-6)


def test_a_mean_loss_does_not_overflow_on_the_way():
    z = tg.tensor([[0, BIG]] * 2)
    assert F.cross_entropy(z, tg.tensor([0, 0])).item() == pytest.approx(BIG)
    assert F.binary_cross_entropy_with_logits(z[:, 1], tg.zeros(2)).item() == pytest.approx(BIG)


@pytest.mark.parametrize("rows, inner, columns", list(itertools.product([1, 3], repeat=3)))
def test_zero_times_nan_is_nan_in_a_product_of_any_shape(rows, inner, columns):
    for left, right in (0, nan), (nan, 0):
        a, b = tg.full((rows, inner), float(left), requires_grad=True), tg.full((inner, columns), float(right))
        (out := a @ b.requires_grad_()).backward(tg.zeros(rows, columns))
        assert out.isnan().all() and (a if right else b).grad.isnan().all()
