"""Ops that combine elements along `dims`, a tuple of dims counted from 0."""

import math
from typing import Any, TypeAlias

import numpy as np

from .blas import ones
from .elementwise import mask
from .op import Array, Op
from .shapes import along, cat, expand, permute, reshape, rows

Dims: TypeAlias = tuple[int, ...]

# These are np.sum and its kin without their microseconds of preamble.
add_up: Any = np.add.reduce
multiply_up: Any = np.multiply.reduce
largest: Any = np.maximum.reduce
smallest: Any = np.minimum.reduce


def span(x: Array) -> tuple[Any, Any]:
    """The smallest and the largest element. For small arrays, argmin is far quicker than min."""
    return (x.item(x.argmin()), x.item(x.argmax())) if x.size else (0, 0)


def align(reduced: Array, x: Array, dims: Dims) -> Array:
    """Put back the dims that a reduction of x dropped, so that it broadcasts against x."""
    if reduced.ndim in (0, x.ndim):
        return reduced
    return reshape(reduced, shape=tuple(1 if dim in dims else n for dim, n in enumerate(x.shape)))


def _count(x: Array, dims: Dims) -> int:
    return math.prod(map(x.shape.__getitem__, dims))


# Sums

MANY = 2000
LEADING = {2: (0,), 3: (0, 1)}  # by ndim, all dims but the last


def _accumulate(reduce: Any, x: Array, *args: Any, **options: Any) -> Array:
    """Combine in 64 bits. Added one by one in float32, a million numbers can come out 1% off."""
    return reduce(x, *args, dtype=np.float64 if x.dtype.kind == "f" else np.int64, **options)


def _narrowed(result: Array, x: Array) -> Array:
    return result.astype(x.dtype, copy=False) if x.dtype.kind == "f" else result


def sum_of(x: Array, dims: Dims, keepdim: bool, divisor: int = 1) -> Array:
    if x.dtype.char not in "fd" or (x.size > MANY and not _adds_well(x, dims)):
        wide = _accumulate(add_up, x, dims, keepdims=keepdim)
        return _narrowed(wide if divisor == 1 else wide / divisor, x)
    if not keepdim and dims == LEADING.get(x.ndim) and (n := math.prod(x.shape[:-1])) <= MANY:
        sums = ones(n, x.dtype).dot(rows(x))  # a sum of rows, as for a bias's gradient
    else:
        sums = add_up(x, dims, keepdims=keepdim)
    return sums if divisor == 1 else sums / divisor


def _adds_well(x: Array, dims: Dims) -> bool:
    """Few terms are safe. So are more in one run of memory, which NumPy adds in pairs, if only in batches."""
    count = _count(x, dims)
    if not MANY < count < 50 * MANY:
        return count <= MANY
    kept = [dim for dim in range(x.ndim) if dim not in dims]
    return bool(x.transpose(*kept, *sorted(dims, key=x.strides.__getitem__, reverse=True)).flags.c_contiguous)


def _sum_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool) -> Array:
    return expand(align(grad, x, dims), shape=x.shape)


def _mean_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool) -> Array:
    return _sum_rule(grad / (_count(x, dims) or 1), out, x, dims, keepdim)


def _cumsum(x: Array, dim: int) -> Array:
    return _narrowed(_accumulate(np.cumsum, x, dim), x)


def _cumsum_rule(grad: Array, out: Array, x: Array, dim: int) -> Array:
    backwards = along(dim, slice(None, None, -1))
    return cumsum(grad[backwards], dim=dim)[backwards]


total = Op("sum", sum_of, [_sum_rule], "1", integers=True)
mean = Op("mean", lambda x, dims, keepdim: sum_of(x, dims, keepdim, _count(x, dims)), [_mean_rule], "1/n")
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
    return _narrowed(_accumulate(multiply_up, x, dims, keepdims=keepdim), x)


def _prod_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool) -> Array:
    order = (*dims, *(dim for dim in range(x.ndim) if dim not in dims))
    moved = permute(x, dims=order)
    others = _others(reshape(moved, shape=(_count(x, dims), *moved.shape[len(dims) :])))
    others = permute(reshape(others, shape=moved.shape), dims=tuple(map(order.index, range(x.ndim))))
    return align(grad, x, dims) * others


prod = Op("prod", _prod, [_prod_rule], "the product of the others", integers=True)

# Extremes. Ties share the gradient equally, or with `first` it all goes to the first of them.


def _extreme_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool, first: bool) -> Array:
    chosen = np.asarray((x == align(out, x, dims)) | np.isnan(x))
    grad = align(grad, x, dims)
    if first:
        n = x.shape[dims[0]]
        countdown = np.arange(n, 0, -1, dtype=np.min_scalar_type(-n - 1)).reshape(n, *[1] * (x.ndim - 1 - dims[0]))
        ranks = chosen * countdown  # the first of a tie ranks highest
        return mask(grad, ranks == largest(ranks, dims, keepdims=True))
    return mask(grad / sum_of(chosen, dims, True).astype(x.dtype), chosen)


amax = Op(
    "max",
    lambda x, dims, keepdim, first: largest(x, dims, keepdims=keepdim),
    [_extreme_rule],
    "[x is the largest]",
    integers=True,
)
amin = Op(
    "min",
    lambda x, dims, keepdim, first: smallest(x, dims, keepdims=keepdim),
    [_extreme_rule],
    "[x is the smallest]",
    integers=True,
)

# Norms


def _norm(x: Array, dims: Dims, keepdim: bool, p: float) -> Array:
    # Scaling keeps the powers from overflowing or vanishing. By a power of two, it is exact too.
    top = largest(abs(x), dims, keepdims=True, initial=0)
    scale = np.ldexp(x.dtype.type(0.5), np.frexp(top)[1]) if p <= 2 else np.nan_to_num(top + (top == 0))
    scaled = sum_of(abs(x / scale) ** p, dims, keepdim) ** (1 / p)
    return scaled * scale.reshape(scaled.shape)


def _norm_rule(grad: Array, out: Array, x: Array, dims: Dims, keepdim: bool, p: float) -> Array:
    unit = x / align(out + (out == 0), x, dims)  # the zero vector gets gradient 0
    return align(grad, x, dims) * (unit if p == 2 else np.sign(x) * abs(unit + (x == 0)) ** (p - 1))


norm = Op("norm", _norm, [_norm_rule], "sign(x)·|x/y|^(p − 1)")
