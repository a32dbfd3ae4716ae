"""Ops that rearrange elements. Each rule carries the gradient back to where they came from."""

import itertools
import math

import numpy as np

from ..core import Array, Op


def along(dim: int, part: object) -> tuple[object, ...]:
    """The index that applies `part` to one dim, and leaves the others whole."""
    return (*[slice(None)] * dim, part)


def in_row_order(x: Array) -> Array:
    """x, laid out in memory row after row as PyTorch's result would be. Views and random draws depend on that."""
    return x if x.flags.c_contiguous else x.copy()


def _unpermute(grad: Array, out: Array, x: Array, dims: tuple[int, ...]) -> Array:
    return permute(grad, dims=tuple(dims.index(dim) for dim in range(len(dims))))


def _uncat(grad: Array, out: Array, *parts: Array, dim: int) -> list[Array]:
    edges = itertools.accumulate((part.shape[dim] for part in parts), initial=0)
    return [grad[along(dim % out.ndim, slice(*span))] for span in itertools.pairwise(edges)]


def _unstack(grad: Array, out: Array, *parts: Array, dim: int) -> list[Array]:
    return [grad[along(dim % out.ndim, i)] for i in range(len(parts))]


reshape: Op = Op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    [lambda grad, out, x, shape: reshape(grad, shape=x.shape)],
    "grad, reshaped like x",
    integers=True,
    view=True,
)
permute = Op(
    "permute", lambda x, dims: x.transpose(dims), [_unpermute], "grad, permuted back", integers=True, view=True
)
# Expanding is broadcasting, which the backward pass undoes for every op.
expand = Op("expand", np.broadcast_to, [lambda grad, out, x, shape: grad], "1", integers=True, view=True)
cat = Op(
    "cat", lambda *parts, dim: in_row_order(np.concatenate(parts, axis=dim)), _uncat, "its part of grad", integers=True
)
stack = Op(
    "stack", lambda *parts, dim: in_row_order(np.stack(parts, axis=dim)), _unstack, "its slice of grad", integers=True
)


def rows(x: Array) -> Array:
    """x as a matrix: every dim but the last is merged into one."""
    return x if x.ndim == 2 else reshape(x, shape=(math.prod(x.shape[:-1]), x.shape[-1]))
