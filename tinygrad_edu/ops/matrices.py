"""Matrix products. For two matrices the rules are grad @ bᵀ and aᵀ @ grad; the other cases are vectors and batches."""

from ..core import Array, Op
from .shapes import in_row_order, rows


def _matmul(a: Array, b: Array) -> Array:
    if a.ndim > b.ndim == 2:  # a batch times one matrix is a single product, of all the batch's rows
        return (rows(a) @ b).reshape(*a.shape[:-1], b.shape[1])
    return in_row_order(a @ b) if a.ndim > 2 or b.ndim > 2 else a @ b


def _left_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return grad * b if a.ndim == 1 else grad[..., None] * b
    if a.ndim == 1:
        return b @ grad if b.ndim == 2 else (b @ grad[..., None])[..., 0]
    return matmul(grad, b.mT)


def _right_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if a.ndim == 1:
        return a * grad if b.ndim == 1 else a[:, None] * grad[..., None, :]
    if b.ndim == 1:
        return a.T @ grad if a.ndim == 2 else (a.mT @ grad[..., None])[..., 0]
    if b.ndim == 2:
        return rows(a).T @ rows(grad)
    return a.mT @ grad


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    product = _matmul(x, weight.T)
    return product if bias is None else product + bias


matmul: Op = Op("matmul", _matmul, [_left_rule, _right_rule], ["grad @ bᵀ", "aᵀ @ grad"], integers=True)

# x @ weightᵀ + bias, as one op, so that a layer is one box in a picture.
linear = Op(
    "linear",
    _linear,
    [
        lambda grad, out, x, weight, bias: _matmul(grad, weight),
        lambda grad, out, x, weight, bias: rows(grad).T @ rows(x),
        lambda grad, out, x, weight, bias: grad,
    ],
    ["grad @ weight", "gradᵀ @ x", "1"],
)
