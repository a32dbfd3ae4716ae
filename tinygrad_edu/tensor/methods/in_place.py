"""`+=`, `x[i] = v`, `.data` and the methods whose names end in _. How they write is in writes.py."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ... import ops
from ...ops import Op
from ..arrays import to_array
from ..modes import run
from .base import Base, numpy_spelling


def _in_place(op: Op, ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def method(self: Base, other: Any) -> Base:
        if self._must_record(other):
            return self._update(op, other)
        array, value = self._writable(), self._numbers(other)
        try:
            run(ufunc, array, value, array)
        except (TypeError, ValueError):  # it does not fit: the long way round will say why
            return self._update(op, other)
        self._written()
        return self

    return method


def _updating(name: str) -> Callable[..., Any]:
    """The in-place twin of a method."""
    return lambda self, *args, **kwargs: self._update(lambda x, *args: getattr(x, name)(*args, **kwargs), *args)


class InPlace(Base):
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
        target._write(parts, value)

    @property
    def data(self) -> Any:
        """The same memory, untracked. Assign to it to give the tensor new numbers."""
        return self.detach()

    @data.setter
    def data(self, value: Any) -> None:
        value = value if isinstance(value, Base) else self._wrap(to_array(value, floats=self._array.dtype))
        if self._node and not value.dtype.is_floating_point:
            raise TypeError(f"A tracked tensor holds floats, not {value.dtype}. Convert the data with .float().")
        self._array, self._recipe = value._exposed(), None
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
