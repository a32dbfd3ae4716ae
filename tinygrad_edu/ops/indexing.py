"""Reading and writing part of an array. The parts of the index are inputs with no gradient."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np

from .buffers import empty
from .deferred import Deferred
from .elementwise import clone, mask
from .op import Array, Op


@dataclass
class Patch(Deferred):
    """A gradient that is zero except at `key`.

    It is added to the total where it belongs, so T slices of an array cost one pass over that
    array in backward, and not T passes.
    """

    shape: tuple[int, ...]
    key: tuple[Any, ...]
    values: Array

    def dense(self) -> Array:
        return scatter_add(self.values, *self.key, shape=self.shape)

    def add_to(self, total: Array) -> Array:
        return self.dense() if total is None else add_at(total, self.key, self.values)


@dataclass
class Hole(Deferred):
    """A gradient that is `values` except at `key`, where it is zero. T writes then cost one pass too."""

    key: tuple[Any, ...]
    values: Array
    # By id, the gradients that nothing will read again: the hole can be made in place.
    spare: ClassVar[WeakValueDictionary[int, Array]] = WeakValueDictionary()

    def dense(self) -> Array:
        return assign(self.values, 0, *self.key)

    def add_to(self, total: Array) -> Array:
        if total is not None or self.spare.pop(id(self.values), None) is None:
            return super().add_to(total)
        self.values[self.key] = 0
        return self.values


def may_repeat(key: tuple[Any, ...]) -> bool:
    """Only an array of positions can name an element twice."""
    return any(isinstance(part, np.ndarray) and part.dtype != bool for part in key)


def add_at(total: Array, key: tuple[Any, ...], values: Array) -> Array:
    """`total[key] += values`, where an element that is named twice gets both."""
    if not may_repeat(key):
        total[key] += values
    elif values.size > 200 and total.flags.c_contiguous and all(may_repeat((part,)) for part in key):
        # As for an embedding's rows. np.add.at is ten times as fast when everything is flat.
        width = math.prod(total.shape[len(key) :])
        starts = np.ravel_multi_index(key, total.shape[: len(key)], mode="wrap") * width
        if values.size != starts.size * width:
            values = np.broadcast_to(values, starts.shape + total.shape[len(key) :])
        places = np.add(starts[..., None], np.arange(width), empty((*starts.shape, width), starts.dtype))
        np.add.at(total.reshape(-1), places.ravel(), values.ravel())
    else:
        np.add.at(total, key, values)
    return total


def _index(x: Array, *key: Any) -> Array:
    out = x[key]
    # A copy is laid out by rows, as in PyTorch, so that reshaping it gives a view.
    return out if out.flags.c_contiguous or np.may_share_memory(out, x) else out.copy()


def _read(key: tuple[Any, ...]) -> tuple[Any, ...]:
    """The key, with its arrays read now: if one has been lost, the error then names this op."""
    return tuple([np.asarray(part) if hasattr(part, "ndim") else part for part in key])


def _assign(x: Array, value: Array, *key: Any) -> Array:
    out = np.array(x)
    out[key] = value
    return out


def _value_rule(grad: Array, out: Array, x: Array, value: Array, *key: Any) -> Array:
    part = grad[key]
    if not may_repeat(key):
        return clone(part)
    # Of several writes to one element only the last had any effect. Replay them to see which.
    writes = np.arange(math.prod(part.shape)).reshape(part.shape)
    last = np.empty(x.shape, int)
    last[key] = writes
    return mask(part, last[key] == writes)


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
    lambda x, *key, shape: add_at(np.zeros(shape, x.dtype), key, x),
    [lambda grad, out, x, *key, shape: grad[key]],
    "grad where x was added",
    integers=True,
)
assign = Op(
    "assign",
    _assign,
    [lambda grad, out, x, value, *key: Hole(key, grad), _value_rule],
    ["grad, but 0 where value was written", "grad where value was written"],
    integers=True,
)
