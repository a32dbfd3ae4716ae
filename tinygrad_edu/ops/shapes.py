"""Ops that rearrange elements. Each rule carries the gradient back to where they came from."""

import itertools
import math

import numpy as np

from .buffers import joined
from .op import Array, Op


def along(dim: int, part: object) -> tuple[object, ...]:
    """The index that applies `part` to one dim, and leaves the others whole."""
    return (*[slice(None)] * dim, part)


def _expand(x: Array, shape: tuple[int, ...]) -> Array:
    if isinstance(x, np.generic):  # every backward pass starts so, and np.broadcast_to is slow to set out
        return np.ndarray(shape, x.dtype, x, strides=(0,) * len(shape))
    return np.broadcast_to(x, shape)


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
# Expanding is broadcasting, which the engine undoes for every op.
expand = Op("expand", _expand, [lambda grad, out, x, shape: grad], "1", integers=True, view=True)
cat = Op("cat", lambda *parts, dim: joined(parts, dim), _uncat, "its part of grad", integers=True)
stack = Op("stack", lambda *parts, dim: np.stack(parts, dim), _unstack, "its slice of grad", integers=True)


def rows(x: Array) -> Array:
    """x as a matrix: every dim but the last is merged into one."""
    return x if x.ndim == 2 else reshape(x, shape=(math.prod(x.shape[:-1]), x.shape[-1]))
