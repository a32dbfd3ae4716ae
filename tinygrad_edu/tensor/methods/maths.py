"""Operators, elementwise functions and matrix products."""

import math
from typing import Any, Self

import numpy as np

from ... import ops
from ..errors import ShapeError
from .base import NO_OPTIONS, Base, binary, reflected, unary


class Maths(Base):
    __add__, __radd__ = binary(ops.add), reflected(ops.add)
    __sub__, __rsub__ = binary(ops.sub), reflected(ops.sub)
    __mul__ = mul = multiply = binary(ops.mul)
    __truediv__, __rtruediv__ = binary(ops.div), reflected(ops.div)
    __mod__, __rmod__ = binary(ops.remainder), reflected(ops.remainder)
    __pow__, __rpow__ = binary(ops.power), reflected(ops.power)
    __matmul__, __rmatmul__ = binary(ops.matmul), reflected(ops.matmul)
    __neg__ = neg = unary(ops.neg)
    __abs__ = abs = unary(ops.absolute)

    remainder = binary(ops.remainder)
    matmul = binary(ops.matmul)
    maximum = binary(ops.maximum)
    minimum = binary(ops.minimum)

    sqrt = unary(ops.sqrt)
    exp = unary(ops.exp)
    log = unary(ops.log)
    log1p = unary(ops.log1p)
    log2 = unary(ops.log2)
    log10 = unary(ops.log10)
    sin = unary(ops.sin)
    cos = unary(ops.cos)
    asin = unary(ops.asin)
    acos = unary(ops.acos)
    atan = unary(ops.atan)
    sinh = unary(ops.sinh)
    cosh = unary(ops.cosh)
    tanh = unary(ops.tanh)
    sigmoid = unary(ops.sigmoid)
    relu = unary(ops.relu)
    sign = unary(ops.sign)
    floor = unary(ops.floor)
    clone = unary(ops.clone)

    def __rmul__(self, other: Any) -> Any:
        if type(other) is list and self.numel() == 1 and not self.dtype.is_floating_point:
            return other * int(self)  # [pad] * length
        return self._apply(ops.mul, (other, self), NO_OPTIONS)

    def __pos__(self) -> Self:
        return self

    def add(self, other: Any, *, alpha: float = 1) -> Self:
        return self._op(ops.add, other if alpha == 1 else alpha * other)

    def sub(self, other: Any, *, alpha: float = 1) -> Self:
        return self._op(ops.sub, other if alpha == 1 else alpha * other)

    def div(self, other: Any, *, rounding_mode: str | None = None) -> Any:
        if rounding_mode is None:
            return self / other
        if rounding_mode not in ("floor", "trunc"):
            raise ValueError(f"rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode!r}.")
        quotient = self // other
        return quotient if rounding_mode == "floor" else quotient + ((quotient < 0) & (self % other != 0))

    def pow(self, exponent: Any) -> Self:
        return self._op(ops.power, exponent)

    def square(self) -> Self:
        return self.pow(2)

    def reciprocal(self) -> Any:
        return 1 / self

    def rsqrt(self) -> Any:
        return 1 / self.sqrt()

    def tan(self) -> Any:
        return self.sin() / self.cos()

    def ceil(self) -> Any:
        return -(-self).floor()

    def round(self, *, decimals: int = 0) -> Any:
        return (self * 10.0**decimals).round() / 10.0**decimals if decimals else self._op(ops.rint)

    def clamp(self, min: Any = None, max: Any = None) -> Self:
        if min is None and max is None:
            raise ValueError("clamp needs a bound: pass min, max or both.")
        low, high = -math.inf, math.inf
        if self._array.dtype.kind in "iu":  # integers have no infinity
            low, high = np.iinfo(self._array.dtype).min, np.iinfo(self._array.dtype).max
        return self._op(ops.clamp, low if min is None else min, high if max is None else max)

    clip = clamp

    def where(self, condition: Any, other: Any) -> Self:
        """This tensor where the condition holds, and `other` elsewhere."""
        return self._apply(ops.where, (self._condition(condition), self, other), NO_OPTIONS)

    def masked_fill(self, mask: Any, value: Any) -> Self:
        if not isinstance(value, Base) and not self.dtype.is_floating_point:
            value = self._wrap(self._array.dtype.type(value))  # or a float would make floats of all the rest
        return self._apply(ops.where, (self._condition(mask), value, self), NO_OPTIONS)

    def _condition(self, mask: Any) -> Any:
        mask = mask if isinstance(mask, Base) else self._wrap(np.array(mask))
        if mask.dtype != bool:
            raise TypeError(f"A condition must hold booleans, not {mask.dtype}. Compare first, as in x > 0.")
        return mask

    def tril(self, diagonal: int = 0) -> Self:
        return self.masked_fill(~self._lower(diagonal), 0)

    def triu(self, diagonal: int = 0) -> Self:
        return self.masked_fill(self._lower(diagonal - 1), 0)

    def _lower(self, diagonal: int) -> Any:
        if self.ndim < 2:
            raise ShapeError(f"A triangle needs a matrix, not shape {self._array.shape}. Reshape it first.")
        return np.tri(self.shape[-2], self.shape[-1], diagonal, bool)

    def dot(self, tensor: Any) -> Any:
        return self._product("dot", tensor, 1, 1)

    def mv(self, vec: Any) -> Any:
        return self._product("mv", vec, 2, 1)

    def mm(self, mat2: Any) -> Any:
        return self._product("mm", mat2, 2, 2)

    def bmm(self, mat2: Any) -> Any:
        return self._product("bmm", mat2, 3, 3)

    def outer(self, vec2: Any) -> Any:
        self._check_dims("outer", vec2, 1, 1)
        return self.unsqueeze(1) * vec2

    def _product(self, name: str, other: Any, *ndims: int) -> Any:
        self._check_dims(name, other, *ndims)
        return self @ other

    def _check_dims(self, name: str, other: Any, *ndims: int) -> None:
        if (self.ndim, other.ndim) != ndims or self.shape[:-2] != other.shape[:-2]:
            raise ShapeError(
                f"{name} takes tensors of {ndims[0]} and {ndims[1]} dims, with no broadcasting, but got shapes "
                f"{self._array.shape} and {tuple(other.shape)}. Reshape them, or use @."
            )
