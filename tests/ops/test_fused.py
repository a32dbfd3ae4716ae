"""Normalising and max pooling equal their compositions, to second order, and keep their care at the edges."""

from math import inf, nan

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.nn import functional as F


def standardised(x, dims):
    return (x - x.mean(dims, keepdim=True)) / (x.var(dims, unbiased=False, keepdim=True) + 1e-5).sqrt()


PAIRS = {
    "batch norm": (
        lambda x, w: F.batch_norm(x, None, None, w, w * 2, training=True),
        lambda x, w: (standardised(x, (0, 2, 3)) + 2) * w[:, None, None],
    ),
    "layer norm": (lambda x, w: F.layer_norm(x, (4,), w, w * 2), lambda x, w: (standardised(x, -1) + 2) * w),
    "max pooling": (lambda x, w: F.max_pool2d(x * w, 2), lambda x, w: (x * w).reshape(3, 4, 3, 2, 2, 2).amax((3, 5))),
}


@pytest.mark.parametrize("name", PAIRS)
def test_fused_equals_composed(name):
    inputs = [tg.randn(shape, dtype=tg.float64, requires_grad=True) for shape in [(3, 4, 6, 4), (4,)]]

    def derivatives(function):
        out = function(*inputs)
        first = tg.autograd.grad(out.sin().sum(), inputs, create_graph=True)
        return [out, *first, *tg.autograd.grad(sum(g.sin().sum() for g in first), inputs)]

    for fused, composed in zip(*map(derivatives, PAIRS[name]), strict=True):
        np.testing.assert_allclose(fused.detach().numpy(), composed.detach().numpy(), atol=1e-9)


@pytest.mark.parametrize("dtype, mean", [(tg.float32, 1000), (tg.float16, 10)])
def test_a_large_batch_far_from_zero_is_normalised(dtype, mean):
    x = (tg.randn(32, 1, 64, 64) + mean).to(dtype)
    out = tg.nn.BatchNorm2d(1, dtype=dtype)(x)
    assert out.dtype == dtype and tg.allclose(out.double(), standardised(x.double(), (0, 2, 3)), atol=1e-2)


def test_a_constant_channel_becomes_zeros():
    assert not tg.nn.BatchNorm2d(1)(tg.full((32, 1, 64, 64), 0.1)).any()


def test_only_the_winner_of_a_window_gets_its_gradient():
    x = tg.tensor([[[-inf, -inf, 1, nan, 2, 3]]], requires_grad=True)
    F.max_pool2d(x, (1, 2)).backward(tg.tensor([[[1, 2, inf]]]))
    assert x.grad.tolist() == [[[1, 0, 0, 2, 0, inf]]]


@pytest.mark.parametrize("shape", [(0, 2, 4, 4), (1, 1, 8, 16), (2, 1, 128, 128), (3, 1, 128, 128)])
def test_pixels_are_numbered_rightly_at_any_size(shape):
    x = tg.zeros(shape, requires_grad=True)
    F.max_pool2d(x, 2).sum().backward()
    assert x.grad[..., ::2, ::2].all() and x.grad.sum() == x.numel() / 4


def test_padding_never_wins():
    x = tg.tensor([[[-5, -7], [-3, -9]]])
    assert F.max_pool2d(x, 2, padding=1).tolist() == x.tolist()
