"""What all the topics build on: a tensor's state, its shape, and who shares its memory."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar, cast
from weakref import ref

import numpy as np

from ... import ops
from ...ops import Array, Op
from .. import dtypes
from ..arrays import to_array
from ..devices import CPU
from ..graph import Node
from ..memory import locate, owner
from ..printing import style

Result = TypeVar("Result")
NO_OPTIONS: dict[str, Any] = {}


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


def numpy_spelling(method: Callable[..., Result]) -> Callable[..., Result]:
    """Let `axis` and `keepdims` stand for `dim` and `keepdim`."""

    @functools.wraps(method)
    def respelled(*args: Any, **kwargs: Any) -> Result:
        if "axis" in kwargs:
            kwargs["dim"] = kwargs.pop("axis")
        if "keepdims" in kwargs:
            kwargs["keepdim"] = kwargs.pop("keepdims")
        if kwargs.get("out", 0) is None:  # np.sum(x) and its kin pass this
            del kwargs["out"]
        return method(*args, **kwargs)

    return respelled


class Base:
    _array: Array  # an ndarray, or for speed a NumPy scalar until something needs its memory
    _node: Node | None
    _grad: Any = None
    _shared = False  # another tensor or array may use the same memory
    _borrowed = False  # NumPy code can write to the memory, and we would not know
    _base: Any = None  # for a view, the tensor that it is a view of
    _last_write: Node | None = None  # the last recorded write to the memory that it knows of
    device = CPU

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Any:
        raise NotImplementedError

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Self:
        raise NotImplementedError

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
        if dim is None:
            return tuple(range(self._array.ndim))
        dims = tuple(map(self._dim, dim)) or self._dims(None) if isinstance(dim, tuple | list) else (self._dim(dim),)
        return dims if self._array.ndim else ()

    @staticmethod
    def _data_or_shape(data: tuple[Any, ...], dtype: Any) -> Array:
        if all(isinstance(n, int | np.integer) for n in data) or isinstance(data[0], Size):
            return np.zeros(sizes(data) if data else 0, dtype)
        if len(data) > 1:
            raise TypeError(f"Pass the numbers as one list, as in Tensor({list(data)}), or a shape of integers.")
        return to_array(data[0], dtype)

    # Shared memory

    def _exposed(self) -> Array:
        """The array, with memory that can be viewed or written to."""
        if type(self._array) is not np.ndarray:
            self._array = np.asarray(self._array)
        return self._array

    def _lend(self, other: Self) -> Self:
        """Note that `other` uses this tensor's memory."""
        self._shared = other._shared = True
        other._borrowed = self._borrowed
        return other

    def _home(self) -> Self:
        """The tensor in whose history a write to this one belongs: its base, or itself."""
        if self._base is not None and owner(self._base._array) is not owner(self._array):
            self._base = None  # one of the two was given new .data
        return self if self._base is None else self._base

    def _settle_memory(self, op: Op, source: Any, values: list[Any]) -> None:
        """An op's result may lie in an input's memory. Then it is either a view, or is copied."""
        if isinstance(self._array, np.generic):  # a scalar cannot be written to
            return
        out = self._array = np.asarray(self._array)
        if op.view and isinstance(source, Base) and owner(out) is owner(source._array):
            self._base = source._home()
            self._last_write = self._base._last_write
            source._lend(self)
        elif any(type(value) is np.ndarray and np.may_share_memory(out, value) for value in values):
            self._array = out.copy()

    def _current_node(self) -> Node | None:
        """The node. A view whose base has been written to is first recorded anew, as part of it."""
        base = self._base
        if base is not None and base._last_write is not self._last_write and self._home() is base:
            write = self._last_write = base._last_write
            key = locate(self._array, base._array)
            op, options = (ops.index, NO_OPTIONS) if key else (ops.expand, {"shape": self._array.shape})
            self._node = Node(op, [self._array, base._array, *key], options, [write, *[None] * len(key)], ref(self))
        return self._node

    @staticmethod
    def _secure_inputs(node: Node, inputs: Sequence[Any], operands: list[Any]) -> None:
        """Keep constants as the op saw them, and a copy of anything that NumPy code could refill."""
        assert node.op is not None
        for i, kept in enumerate(operands):
            original = node.values[i + 1]
            if kept is original or node.parents[i]:
                exposed = type(original) is np.ndarray and getattr(inputs[i], "_borrowed", True)
                if not exposed or (i == 0 and node.op.view):  # a view's rule needs only the shape
                    continue
                kept = original.copy()
            node.values[i + 1] = kept
            if type(original) is np.ndarray:
                node.sources = {**(node.sources or {}), i: ref(original)}
