"""What all the topics build on: a tensor's state, its shape and dtype, and how arguments are spelled."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np

from ... import core
from ...core import Array, Op
from .. import dtypes
from ..arrays import to_array
from ..devices import CPU
from ..graph import Node
from ..modes import report_escape
from ..printing import style

Result = TypeVar("Result")
NO_OPTIONS: dict[str, Any] = {}
NO_AXES: list[int] = []  # NumPy's axis=(). To PyTorch, any other empty list of dims means all of them.


class Size(tuple[int, ...]):
    """A shape."""

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if type(item) is tuple else item

    def __add__(self, other: Any) -> Any:
        return Size(tuple.__add__(self, other))

    def __repr__(self) -> str:
        return f"{style.package}.Size({list(self)})"


def sizes(given: Sequence[Any]) -> tuple[int, ...]:
    """Sizes or dims, passed one by one or as one sequence."""
    if len(given) == 1 and isinstance(given[0], tuple | list):
        given = given[0]
    return tuple(map(operator.index, given))


def named(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    method.__name__ = method.__qualname__ = name  # for help() and error messages
    return method


def unary(op: Op) -> Callable[[Any], Any]:
    return named(op.name, lambda self: self._apply(op, (self,), NO_OPTIONS))


def binary(op: Op) -> Callable[[Any, Any], Any]:
    return named(op.name, lambda self, other: self._apply(op, (self, other), NO_OPTIONS))


def reflected(op: Op) -> Callable[[Any, Any], Any]:
    """For `2 - x`, Python asks x, with the operands the other way round."""
    return lambda self, other: self._apply(op, (other, self), NO_OPTIONS)


def numpy_spelling(method: Callable[..., Result]) -> Callable[..., Result]:
    """Let `axis` and `keepdims` stand for `dim` and `keepdim`."""

    @functools.wraps(method)
    def respelled(*args: Any, **kwargs: Any) -> Result:
        if "axis" in kwargs:
            axis = kwargs.pop("axis")
            kwargs["dim"] = NO_AXES if isinstance(axis, tuple) and not axis else axis
        if "keepdims" in kwargs:
            kwargs["keepdim"] = kwargs.pop("keepdims")
        if kwargs.get("out", 0) is None:  # np.sum(x) and its kin pass this
            del kwargs["out"]
        return method(*args, **kwargs)

    return respelled


class Base(core.Tensor):
    _array: Array  # an ndarray, or a NumPy scalar until something needs its memory
    _grad: Any = None  # a tensor, or the array from a backward pass until the tensor is asked for
    _leaf: Node | None = None  # its node as a leaf, which is kept while it is frozen
    _recipe: Any = None  # how it was made, if it is not tracked
    _shared = False  # another tensor or array may use the same memory
    _borrowed = False  # NumPy code can write to the memory, and we would not know
    _base: Any = None  # for a view, the tensor that it is a view of
    _last_write: Node | None = None  # the last recorded write to the memory that it knows of

    device = CPU

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A topic may call any other topic's methods, since only `Tensor`, which has them all, is ever made."""

        def __getitem__(self, key: Any) -> Self: ...

        def __sub__(self, other: Any) -> Any: ...

    def _read(self) -> Array:
        """The numbers, for any use but an op or a write. A watcher can follow them no further."""
        report_escape("takes the numbers out of a tensor")
        return self._array

    def _op(self, op: Op, *others: Any, **options: Any) -> Self:
        return self._apply(op, (self, *others), options)

    # Shape

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    def ndim(self) -> int:
        return cast(int, self._array.ndim)

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.DTYPES[self._array.dtype]

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self._array.shape[self._dim(dim)]

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return cast(int, self._array.size)

    nelement = numel
    ndimension = dim

    def __len__(self) -> int:
        if not self._array.ndim:
            raise TypeError("This tensor is a single number, so it has no length and no rows. Use .item().")
        return len(self._array)

    def _dim(self, dim: int, extra: int = 0) -> int:
        """A dim counted from 0. Where one is being inserted, there is one extra to choose from."""
        n = self._array.ndim + extra or 1
        if not -n <= dim < n:
            raise IndexError(f"There is no dim {dim} for shape {self._array.shape}. Choose from {-n} to {n - 1}.")
        return operator.index(dim) % n

    def _dims(self, dim: Any) -> tuple[int, ...]:
        """One dim, several, or with None all of them."""
        if dim is NO_AXES:
            return ()
        if dim is None or (isinstance(dim, tuple | list) and not dim):
            return tuple(range(self._array.ndim))
        dims = tuple(map(self._dim, dim)) if isinstance(dim, tuple | list) else (self._dim(dim),)
        return dims if self._array.ndim else ()

    @staticmethod
    def _data_or_shape(data: tuple[Any, ...], dtype: Any) -> Array:
        if all(isinstance(n, int | np.integer) for n in data) or isinstance(data[0], Size):
            return np.zeros(sizes(data) if data else 0, dtype)
        if len(data) > 1:
            raise TypeError(f"Pass the numbers as one list, as in Tensor({list(data)}), or a shape of integers.")
        return to_array(data[0], dtype)
