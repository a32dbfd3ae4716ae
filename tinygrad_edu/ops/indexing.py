"""Reading and writing part of an array. The parts of the index are inputs with no gradient."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import Array, Op
from .elementwise import clone
from .shapes import in_row_order

Key = tuple[Any, ...]


# The gradient of a slice is mostly zeros, and that of a write is mostly unchanged. To spell either
# out would cost a pass over the whole array, at each step of a loop. So the two rules describe
# their gradient instead, and the backward pass touches only the part that matters.


@dataclass
class Patch:
    """An array of this shape that is zero, except for `values` at `key`."""

    shape: tuple[int, ...]
    key: Key
    values: Array


@dataclass
class Hole:
    """An array of this shape that is `values`, except for zeros at `key`."""

    shape: tuple[int, ...]
    key: Key
    values: Array


def dense(share: Any) -> Array:
    """A gradient as an array, spelled out if it was only described."""
    if isinstance(share, Patch):
        return scatter_add(share.values, *share.key, shape=share.shape)
    if isinstance(share, Hole):
        return assign(share.values, 0, *share.key)
    return share


def _is_array(part: Any) -> bool:
    return hasattr(part, "dtype")


def _may_repeat(key: Key) -> bool:
    """Only an array of positions can name an element twice."""
    return any(_is_array(part) and part.dtype != bool for part in key)


def _read(key: Key) -> Key:
    """The key, with its arrays read now. If one has been overwritten, it is the rule that must raise."""
    return tuple([part[...] if _is_array(part) else part for part in key])


def add_at(total: Array, key: Key, values: Array) -> None:
    """`total[key] += values`, except that an element which is named twice gets both values."""
    if _may_repeat(key):
        np.add.at(total, key, values)
    else:
        total[key] += values


def _index(x: Array, *key: Any) -> Array:
    is_copy = any(map(_is_array, key))
    return in_row_order(x[key]) if is_copy else x[key]


def _scatter_add(x: Array, *key: Any, shape: tuple[int, ...]) -> Array:
    out = np.zeros(shape, x.dtype)
    add_at(out, key, x)
    return out


def _assign(x: Array, value: Array, *key: Any) -> Array:
    out = np.array(x)
    out[key] = value
    return out


def _value_rule(grad: Array, out: Array, x: Array, value: Array, *key: Any) -> Array:
    part = clone(grad[key])
    if not _may_repeat(key):
        return part
    # Of several writes to one element only the last had any effect. Number them, and see which stays.
    writes = np.arange(math.prod(part.shape)).reshape(part.shape)
    last = assign(np.zeros(x.shape, int), writes, *key)
    return np.where(last[key] == writes, part, 0)


index = Op(
    "index",
    _index,
    [lambda grad, out, x, *key: Patch(x.shape, _read(key), grad)],
    "grad where x was read, 0 elsewhere",
    integers=True,
    view=True,
)
scatter_add = Op(
    "scatter_add",
    _scatter_add,
    [lambda grad, out, x, *key, shape: grad[key]],
    "grad where x was added",
    integers=True,
)
assign = Op(
    "assign",
    _assign,
    [lambda grad, out, x, value, *key: Hole(x.shape, _read(key), grad), _value_rule],
    ["grad, but 0 where value was written", "grad where value was written"],
    integers=True,
)
