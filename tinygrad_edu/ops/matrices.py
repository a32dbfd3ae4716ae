"""Matrix products."""

from typing import NamedTuple

import numpy as np

from .op import Array, Op
from .shapes import rows

FEW = 128  # rows


class Product(NamedTuple):
    """The gradient aᵀ @ values, not yet multiplied out.

    A weight that a loop uses at every step gets one of these from each. Stacked, they make a
    single large product, which is much faster than many small ones and their sum.
    """

    a: Array
    values: Array

    def dense(self) -> Array:
        return self.a.T @ self.values


def _matmul(a: Array, b: Array) -> Array:
    if a.ndim > 2 and b.ndim == 2:  # one large product is faster than a stack of small ones
        return (rows(a) @ b).reshape(*a.shape[:-1], b.shape[1])
    return a.dot(b) if a.ndim == b.ndim == 2 else a @ b  # dot is quicker to start


def _left_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return grad[..., None] * b
    if a.ndim == 1:
        return (b @ grad[..., None])[..., 0]
    return grad @ b.mT if a.ndim == 2 else matmul(grad, b.mT)


def _right_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if a.ndim == 1:
        return a * grad if b.ndim == 1 else a[:, None] * grad[..., None, :]
    if b.ndim == 1:
        return grad @ a if a.ndim == 2 else (a.mT @ grad[..., None])[..., 0]
    if type(a) is np.ndarray and a.ndim == b.ndim == 2 and len(a) <= FEW and a.dtype is b.dtype:
        return Product(a, grad)
    return rows(a).mT @ rows(grad) if a.ndim > b.ndim == 2 else a.mT @ grad


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    out = _matmul(x, weight.T)
    if bias is not None:
        out += bias
    return out


matmul = Op("matmul", _matmul, [_left_rule, _right_rule], ["grad @ bᵀ", "aᵀ @ grad"], integers=True)

# x @ weightᵀ + bias. Small models spend their time per op, so this is one op and not three.
linear = Op(
    "linear",
    _linear,
    [
        lambda grad, out, x, weight, bias: matmul(grad, weight),
        lambda grad, out, x, weight, bias: rows(grad).mT @ rows(x),
        lambda grad, out, x, weight, bias: grad,
    ],
    ["grad @ weight", "gradᵀ @ x", "1"],
)
