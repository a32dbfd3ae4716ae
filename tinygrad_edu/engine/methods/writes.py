"""Changing a tensor in place, without ever making a gradient silently wrong.

Every write notes its time (see memory.py), so that backward can refuse a value that has changed.
A write that involves a tracked tensor is also recorded, as an op like any other.
"""

import math
from collections.abc import Callable
from typing import Any, Self
from weakref import ref

import numpy as np

from ... import ops
from ...ops import Array, Op
from ..arrays import PLAIN, to_array, to_operand
from ..errors import ShapeError
from ..graph import Node
from ..memory import locate, owner, writes
from ..modes import mode
from .base import NO_OPTIONS, Base, numpy_spelling
from .reductions import Reductions


def _in_place(op: Op, ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def method(self: "Writes", other: Any) -> "Writes":
        if self._must_record(other):
            return self._update(op, other)
        array, value = self._writable(), self._numbers(other)
        try:
            ufunc(array, value, array)
        except (TypeError, ValueError):  # it does not fit: the long way round will say why
            return self._update(op, other)
        self._written()
        return self

    return method


def _updating(name: str) -> Callable[..., Any]:
    """The in-place twin of a method."""
    return lambda self, *args, **kwargs: self._update(lambda x, *args: getattr(x, name)(*args, **kwargs), *args)


class Writes(Reductions):
    __iadd__ = _in_place(ops.add, np.add)
    __isub__ = _in_place(ops.sub, np.subtract)
    __imul__ = mul_ = _in_place(ops.mul, np.multiply)
    __itruediv__ = div_ = _in_place(ops.div, np.divide)
    __ipow__ = pow_ = _in_place(ops.power, np.power)
    __imod__ = _updating("__mod__")
    __ifloordiv__, __iand__, __ior__, __ixor__ = map(_updating, ["__floordiv__", "__and__", "__or__", "__xor__"])
    abs_, neg_, exp_, log_, sqrt_ = map(_updating, ["abs", "neg", "exp", "log", "sqrt"])
    tanh_, sigmoid_, relu_, clamp_, masked_fill_ = map(_updating, ["tanh", "sigmoid", "relu", "clamp", "masked_fill"])

    def __setitem__(self, key: Any, value: Any) -> None:
        target, parts = self._parse(key)
        target._write(tuple(part._array if isinstance(part, Base) else part for part in parts), value)

    @property
    def data(self) -> Any:
        """The same memory, untracked. Assign to it to give the tensor new numbers."""
        return self.detach()  # type: ignore[attr-defined]

    @data.setter
    def data(self, value: Any) -> None:
        value = value if isinstance(value, Base) else self._wrap(to_array(value, floats=self._array.dtype))
        if self._node and not value.dtype.is_floating_point:
            raise TypeError(f"A tracked tensor holds floats, not {value.dtype}. Convert the data with .float().")
        self._array = value._exposed()
        value._lend(self)

    def add_(self, other: Any, *, alpha: float = 1) -> Any:
        return self.__iadd__(other if alpha == 1 else alpha * other)

    def sub_(self, other: Any, *, alpha: float = 1) -> Any:
        return self.__isub__(other if alpha == 1 else alpha * other)

    def addcmul_(self, tensor1: Any, tensor2: Any, *, value: float = 1) -> Any:
        return self.add_(tensor1 * tensor2, alpha=value)

    def addcdiv_(self, tensor1: Any, tensor2: Any, *, value: float = 1) -> Any:
        return self.add_(tensor1 / tensor2, alpha=value)

    def copy_(self, src: Any, non_blocking: bool = False) -> Self:
        return self._write((...,), src)

    def fill_(self, value: Any) -> Self:
        return self._write((...,), value)

    def zero_(self) -> Self:
        return self._write((...,), 0)

    def _clear_grad(self, set_to_none: bool) -> None:
        self._grad = None if set_to_none or self._grad is None else self.grad.detach_().zero_()  # type: ignore[attr-defined]

    @numpy_spelling
    def scatter_(self, dim: int, index: Any, src: Any = None, *, value: Any = None) -> Self:
        """For dim 1, `self[i][index[i][j]] = src[i][j]`."""
        src = value if src is None else src
        return self._write(self._grid(dim, index), src[tuple(map(slice, index.shape or (1,)))] if np.ndim(src) else src)

    def scatter(self, *args: Any, **kwargs: Any) -> Any:
        return self.clone().scatter_(*args, **kwargs)

    def unsqueeze_(self, dim: int) -> Self:
        return self._reshape_in_place(self.unsqueeze(dim))

    def squeeze_(self, dim: Any = None) -> Self:
        return self._reshape_in_place(self.squeeze(dim))

    # How a write is made

    def _numbers(self, value: Any) -> Any:
        return value._array if isinstance(value, Base) else to_operand(value, self._array.dtype)

    def _must_record(self, *operands: Any) -> bool:
        """Does this write belong in the graph? If so, it must be one that can go there."""
        if not mode.recording:
            return False
        node = self._home()._node
        if node and node.op is None:
            raise RuntimeError(
                "This changes a leaf that requires grad, or a view of one, while ops are being recorded. "
                "Put the update under `with tg.no_grad():`, or work on a .clone()."
            )
        if self._node and not node:
            raise RuntimeError(
                "This is a tracked view of a tensor that is no longer tracked. Write to a .clone() of it."
            )
        tracked = node is not None or any(isinstance(x, Base) and x._current_node() for x in operands)
        if tracked and not self.dtype.is_floating_point:
            raise TypeError(f"A tracked value written to a tensor of {self.dtype} would lose its gradient. Use floats.")
        return tracked

    def _writable(self) -> Array:
        array = self._exposed()
        if not array.flags.writeable:
            raise RuntimeError(
                "This tensor is read-only: it is expanded, or a .view() that had to be copied, "
                "or made from a read-only array. Write to a .clone() of it."
            )
        return array

    def _written(self) -> None:
        writes.note(self._array)
        if not (self._array.ndim or self._shared):
            self._array = self._array[()]  # arithmetic on a scalar is ten times as fast as on a 0-d array

    def _update(self, function: Callable[..., Any], *operands: Any) -> Self:
        """Replace the numbers by `function(self, *operands)`."""
        recorded, array = self._must_record(*operands), self._array
        if recorded and self._shared:  # the rules may need what is about to be overwritten
            new = function(*(self._spare(x) for x in (self, *operands)))
        else:
            new = function(self, *operands)
        if new._array.shape != array.shape:
            raise ShapeError(
                f"A result of shape {new._array.shape} cannot go in place of a tensor of shape {array.shape}. "
                "Write x = x + y rather than x += y."
            )
        if not np.can_cast(new._array.dtype, array.dtype, "same_kind"):
            raise RuntimeError(f"A result of {new.dtype} cannot go in place of {self.dtype}. Call .float() first.")
        if recorded and new._node and not self._shared:
            # Nothing else can see this memory, so move the handle and leave the old numbers to the graph.
            self._writable()
            return self._become(new.to(self.dtype))
        return self.copy_(new)

    def _spare(self, x: Any) -> Any:
        return x.clone() if isinstance(x, Writes) and owner(x._array) is owner(self._array) else x

    def _become(self, new: Self) -> Self:
        self._array, self._node = new._array, new._node
        if self._node:
            self._node.handle = ref(self)
        return self

    def _reshape_in_place(self, view: Self) -> Self:
        if not self._must_record() and self._node:
            if self._node.op:
                raise RuntimeError("The graph holds this tensor's shape. Write x = x.unsqueeze(dim) instead.")
            view._node = self._node  # a leaf stays a leaf
        if self._base is None and self._last_write:
            self._last_write = view._node  # its views must now find themselves in the new shape
        return self._become(view)

    def _write(self, key: tuple[Any, ...], value: Any) -> Self:
        """`self[key] = value`"""
        recorded, home = self._must_record(value), self._home()
        self._writable()
        if recorded:
            if isinstance(value, Writes) and (extra := value.ndim - self._array[key].ndim) > 0:
                value = value.reshape(value.shape[extra:] if math.prod(value.shape[:extra]) == 1 else value.shape)
            parents = [home._node, value._current_node() if isinstance(value, Base) else None]
            place = home._place(self, key)
            home._preserve()
        array, numbers = self._array, self._numbers(value)
        try:
            array[key] = numbers
        except ValueError:
            raise ShapeError(
                f"A value of shape {np.shape(numbers)} cannot be written to a place of shape {array[key].shape}. "
                "Reshape it to fit."
            ) from None
        self._written()
        if recorded:
            values = [home._array, home._array, numbers, *place]
            home._node = home._last_write = Node(
                ops.assign, values, NO_OPTIONS, parents + [None] * len(place), ref(home)
            )
        return self

    def _place(self, part: Self, key: tuple[Any, ...]) -> list[Any]:
        """Where `part[key]` lies in this tensor, as an index that nothing else can change."""
        if part is self:
            return [k if type(k) in PLAIN else k.copy() for k in key]
        if self.ndim:
            return list(locate(part._array, self._array, key))
        chosen = part._array[key]  # of a single number, a view has one element to choose, or none
        return [*[None] * chosen.ndim, ...] if chosen.size else [False]

    def _preserve(self) -> None:
        """Before the first of a run of writes, give the graph its own copy of the old numbers."""
        node, array = self._node, self._array
        if node and node.op is ops.assign:
            return
        if not self._shared:
            self._array = array.copy()
        elif node and node.values[0] is array and not writes.since(node.time, array):
            node.values[0] = array.copy()
