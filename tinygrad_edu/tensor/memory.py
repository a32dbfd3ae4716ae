"""Who wrote to an array and when, so that backward never uses a value that has since changed."""

import itertools
import weakref
from typing import Any, NoReturn

import numpy as np

from ..ops import Array
from .errors import LostValueError

# One clock times both op calls and writes.
clock = itertools.count(1)


def owner(array: Array) -> Any:
    """The object whose memory this array, or view, lives in."""
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return array


class Writes:
    """The time of the last write to each block of memory."""

    def __init__(self) -> None:
        self.latest = 0
        # Python reuses ids, which keeps this table small. An entry left by a dead array is
        # harmless, being older than any node that holds the new one.
        self.times: dict[int, int] = {}

    def note(self, array: Array) -> None:
        self.latest = self.times[id(array if array.base is None else owner(array))] = next(clock)

    def since(self, time: int, value: Any) -> bool:
        return self.latest > time and type(value) is np.ndarray and self.times.get(id(owner(value)), 0) > time


writes = Writes()


class Lost(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for an array that was overwritten or released.

    It has the array's shape, and raises if its numbers are used. So no op has to declare which
    values its rules need.
    """

    __slots__ = ("dtype", "original", "shape")

    def __init__(self, array: Array) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        self.original = weakref.ref(array)  # still there to be drawn, if the user holds it

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise LostValueError(f"a tensor of shape {self.shape}")

    __array_ufunc__ = __getitem__ = __array__

    def __getattr__(self, name: str) -> NoReturn:
        if name != "base" and not name.startswith("_") and hasattr(np.ndarray, name):  # .T, .reshape and the rest
            self.__array__()
        raise AttributeError(name)


def locate(view: Array, base: Array, key: Any = ...) -> tuple[Any, ...]:
    """The index for which `base[index]` is `view[key]`, worked out from where both lie in memory."""
    start = view.ctypes.data - np.lib.array_utils.byte_bounds(base)[0]
    offsets = np.full(view[key].shape, start)
    for grid, stride in zip(np.indices(view.shape, sparse=True), view.strides, strict=True):
        offsets += np.broadcast_to(grid * stride, view.shape)[key]
    index = [np.zeros(offsets.shape, int)] * base.ndim
    for dim in sorted(range(base.ndim), key=lambda dim: -abs(base.strides[dim])):
        size, stride = base.shape[dim], base.strides[dim]
        if size > 1 and stride:
            steps, offsets = np.divmod(offsets, abs(stride))
            index[dim] = np.asarray(steps if stride > 0 else size - 1 - steps)
    return tuple(index)
