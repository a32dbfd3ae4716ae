"""Ops that combine elements along `dims`, a tuple of dims counted from 0."""

import math
from typing import Any, TypeAlias

import numpy as np

from ..core import Array, Op
from .shapes import along, cat, expand, in_row_order, permute, reshape

Dims: TypeAlias = tuple[int, ...]

LONG = 2000  # terms. Added one by one in float32, a million of them can come out 1% off.


def align(reduced: Array, x: Array, dims: Dims) -> Array:
    """Put back the dims that a reduction of x dropped, so that it broadcasts against x."""
    if reduced.ndim in (0, x.ndim):
        return reduced
    return reshape(reduced, shape=tuple(1 if dim in dims else n for dim, n in enumerate(x.shape)))


def count(x: Array, dims: Dims) -> int:
    return math.prod(map(x.shape.__getitem__, dims))


# Sums


def is_long_sum(x: Array, shape: tuple[int, ...]) -> bool:
    """Would summing x down to this shape add up so many terms that float32 loses digits?"""
    return math.prod(x.shape) > LONG * math.prod(shape)


def _wide(x: Array) -> Any:
    return np.float64 if x.dtype.kind == "f" else np.int64


def _narrowed(result: Array, x: Array) -> Array:
    return result.astype(x.dtype) if x.dtype.kind == "f" else result


def _rounds_little(x: Array, dims: Dims) -> bool:
    """Can the sum be left to x's own dtype? If not, it is worked out in 64 bits."""
    return x.dtype == np.float64 or (x.dtype == np.float32 and (x.size <= LONG or count(x, dims) <= LONG))


def _sum(x: Array, dims: Dims, keepdim: bool) -> Array:
    if _rounds_little(x, dims):
        return x.sum(axis=dims, keepdims=keepdim)
    return _narrowed(x.sum(axis=dims, keepdims=keepdim, dtype=_wide(x)), x)


def _mean(x: Array, dims: Dims, keepdim: bool) -> Array:
    if _rounds_little(x, dims):
        return x.sum(axis=dims, keepdims=keepdim) / count(x, dims)
    return _narrowed(x.sum(axis=dims, keepdims=keepdim, dtype=_wide(x)) / count(x, dims), x)


def _sum_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool) -> Array:
    return expand(align(grad, x, dims), shape=x.shape)


def _mean_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool) -> Array:
    return _sum_rule(grad / (count(x, dims) or 1), out, x, dims, keepdim)


def _cumsum(x: Array, dim: int) -> Array:
    return in_row_order(_narrowed(np.cumsum(x, axis=dim, dtype=_wide(x)), x))


def _cumsum_rule(grad: Array, out: Array, x: Array, dim: int) -> Array:
    backwards = along(dim, slice(None, None, -1))
    return cumsum(grad[backwards], dim=dim)[backwards]


sum = Op("sum", _sum, [_sum_rule], "1", integers=True)
mean = Op("mean", _mean, [_mean_rule], "1/n")
cumsum = Op("cumsum", _cumsum, [_cumsum_rule], "grad, summed from the end", integers=True)

# Products


def _others(x: Array) -> Array:
    """For each row, the product of all the other rows. It never divides, so zeros are safe."""
    n, one = x.shape[0], np.ones((1, *x.shape[1:]), x.dtype)
    if n <= 1:
        return one[:n]
    if n % 2:
        return _others(cat(x, one, dim=0))[:n]
    first, second = x[: n // 2], x[n // 2 :]
    other_pairs = _others(first * second)
    return cat(other_pairs * second, other_pairs * first, dim=0)


def _prod(x: Array, dims: Dims, keepdim: bool) -> Array:
    return _narrowed(x.prod(axis=dims, keepdims=keepdim, dtype=_wide(x)), x)


def _prod_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool) -> Array:
    order = (*dims, *(dim for dim in range(x.ndim) if dim not in dims))
    moved = permute(x, dims=order)
    others = _others(reshape(moved, shape=(count(x, dims), *moved.shape[len(dims) :])))
    others = permute(reshape(others, shape=moved.shape), dims=tuple(map(order.index, range(x.ndim))))
    return align(grad, x, dims) * others


prod = Op("prod", _prod, [_prod_rule], "the product of the others", integers=True)

# Extremes. Ties share the gradient equally, or with `first` it all goes to the first of them.


def _extreme_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool, first: bool) -> Array:
    chosen = (x == align(out, x, dims)) | np.isnan(x)
    if first:
        return np.where(chosen & (chosen.cumsum(axis=dims[0]) == 1), align(grad, x, dims), 0)
    ties = chosen.sum(axis=dims, keepdims=True).astype(x.dtype)
    return np.where(chosen, align(grad, x, dims) / ties, 0)


amax = Op(
    "max",
    lambda x, dims, keepdim, first: x.max(axis=dims, keepdims=keepdim),
    [_extreme_rule],
    "[x is the largest]",
    integers=True,
)
amin = Op(
    "min",
    lambda x, dims, keepdim, first: x.min(axis=dims, keepdims=keepdim),
    [_extreme_rule],
    "[x is the smallest]",
    integers=True,
)

# Norms


def _norm(x: Array, dims: Dims, keepdim: bool, p: float) -> Array:
    # Scaling keeps the powers from overflowing or vanishing. By a power of two, it is exact too.
    top = abs(x).max(axis=dims, keepdims=True, initial=0)
    scale = np.ldexp(x.dtype.type(0.5), np.frexp(top)[1]) if p <= 2 else np.nan_to_num(top + (top == 0))
    scaled = _sum(abs(x / scale) ** p, dims, keepdim) ** (1 / p)
    return scaled * scale.reshape(scaled.shape)


def _norm_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool, p: float) -> Array:
    unit = x / align(out + (out == 0), x, dims)  # the zero vector gets gradient 0
    return align(grad, x, dims) * (unit if p == 2 else np.sign(x) * abs(unit + (x == 0)) ** (p - 1))


norm = Op("norm", _norm, [_norm_rule], "sign(x)·|x/y|^(p − 1)")
