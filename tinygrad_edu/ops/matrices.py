"""Matrix products."""

from numpy import ndarray

from .blas import product
from .deferred import Product
from .op import Array, Op
from .shapes import rows

FEW = 128  # rows


def _matmul(a: Array, b: Array) -> Array:
    if a.ndim == b.ndim == 2:
        return product(a, b)
    if a.ndim > b.ndim == 2:  # one large product is faster than a stack of small ones
        return product(rows(a), b).reshape(*a.shape[:-1], b.shape[1])
    return a @ b


def _over_rows(a: Array, b: Array, weight: Array) -> Array:
    """aᵀ @ b, the gradient of a weight that every row has used."""
    if type(a) is type(b) is ndarray and a.dtype is b.dtype is weight.dtype and a.ndim == 2 and len(a) <= FEW:
        return Product(a, b)
    return matmul(rows(a).T, rows(b))


def _left_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return grad[..., None] * b
    if a.ndim == 1:
        return (b @ grad[..., None])[..., 0]
    return matmul(grad, b.mT)


def _right_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if a.ndim >= b.ndim == 2:
        return _over_rows(a, grad, b)
    if a.ndim == 1:
        return a * grad if b.ndim == 1 else a[:, None] * grad[..., None, :]
    if b.ndim == 1:
        return grad @ a if a.ndim == 2 else (a.mT @ grad[..., None])[..., 0]
    return a.mT @ grad


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    out = _matmul(x, weight.T)
    if bias is not None:
        out += bias
    return out


matmul: Op = Op("matmul", _matmul, [_left_rule, _right_rule], ["grad @ bᵀ", "aᵀ @ grad"], integers=True)

# x @ weightᵀ + bias. Small models spend their time per op, so this is one op and not three.
linear = Op(
    "linear",
    _linear,
    [
        lambda grad, out, x, weight, bias: matmul(grad, weight),
        lambda grad, out, x, weight, bias: _over_rows(grad, x, weight),
        lambda grad, out, x, weight, bias: grad,
    ],
    ["grad @ weight", "gradᵀ @ x", "1"],
)
