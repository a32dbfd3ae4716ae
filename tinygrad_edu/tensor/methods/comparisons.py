"""Comparisons, logic and floor division: what has no gradient to give."""

from collections.abc import Callable
from typing import Any

from ... import ops
from ...core import Op
from ..arrays import to_array
from .base import NO_OPTIONS, Base, named, reflected, unary


def _comparison(op: Op) -> Callable[..., Any]:
    def method(self: Base, other: Any) -> Any:
        if other is None or isinstance(other, str):  # as in `x in (None, "text")`
            return NotImplemented
        return self._apply(op, (self, other), NO_OPTIONS)

    return named(op.name, method)


class Comparisons(Base):
    __floordiv__, __rfloordiv__ = _comparison(ops.floor_divide), reflected(ops.floor_divide)
    __eq__ = eq = _comparison(ops.equal)
    __ne__ = ne = _comparison(ops.not_equal)
    __lt__ = lt = _comparison(ops.less)
    __le__ = le = _comparison(ops.less_equal)
    __gt__ = gt = _comparison(ops.greater)
    __ge__ = ge = _comparison(ops.greater_equal)
    __and__ = __rand__ = _comparison(ops.bitwise_and)
    __or__ = __ror__ = _comparison(ops.bitwise_or)
    __xor__ = __rxor__ = _comparison(ops.bitwise_xor)
    __invert__ = unary(ops.bitwise_not)
    logical_and = _comparison(ops.logical_and)
    logical_or = _comparison(ops.logical_or)
    logical_not = unary(ops.logical_not)
    isnan = unary(ops.isnan)
    isinf = unary(ops.isinf)
    isfinite = unary(ops.isfinite)
    __hash__ = object.__hash__  # == compares numbers, but as a key a tensor is only itself

    def isclose(self, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
        return self._op(ops.isclose, other, rtol=rtol, atol=atol, equal_nan=equal_nan)

    def allclose(self, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
        return bool(self.isclose(other, rtol, atol, equal_nan).all())

    def equal(self, other: Any) -> bool:
        other = other if isinstance(other, Base) else self._wrap(to_array(other, floats=self._array.dtype))
        return self.shape == other.shape and bool((self == other).all())
