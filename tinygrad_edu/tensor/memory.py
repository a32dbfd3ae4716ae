"""Who wrote to an array and when, so that backward never uses a value that has since changed."""

import weakref
from typing import Any, NoReturn

import numpy as np

from ..core import Array, clock
from .errors import LostValueError


def owner(array: Array) -> Any:
    """The array whose memory this one lives in: itself, unless it is a view."""
    while isinstance(base := getattr(array, "base", None), np.ndarray):
        array = base
    return array


class WriteLog:
    """The time of the last write to each block of memory, by the clock that also times the nodes."""

    def __init__(self) -> None:
        self.latest = 0
        # Python gives a dead array's id to a new one. That keeps this table small, and it is why an
        # entry also says which array it was about.
        self.entries: dict[int, tuple[int, Any]] = {}

    def note(self, array: Array) -> None:
        block = array if array.base is None else owner(array)
        self.latest = time = next(clock)
        self.entries[id(block)] = time, weakref.ref(block)

    def time_of(self, block: Array) -> int:
        entry = self.entries.get(id(block))
        return entry[0] if entry is not None and entry[1]() is block else 0

    def changed_since(self, time: int, value: Any) -> bool:
        return self.latest > time and type(value) is np.ndarray and self.time_of(owner(value)) > time


write_log = WriteLog()


class Lost(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for an array that was overwritten or released.

    It has the array's shape, and raises if its numbers are used. So no op has to declare which
    values its rules need.
    """

    __slots__ = ("dtype", "original", "shape")
    nbytes = 0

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
