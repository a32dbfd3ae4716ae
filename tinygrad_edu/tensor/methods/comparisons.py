"""Comparisons, logic and floor division: what has no gradient to give."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops import Op
from ...ops.elementwise import whole_division
from ..arrays import to_operand
from ..dtypes import promote
from ..errors import misfit
from .base import NO_OPTIONS, named
from .shapes import Shapes


def _untracked(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    """A method for a function that has no gradient to give, such as a comparison."""
    op = Op(function.__name__, function, [function] * 2, integers=True)  # never recorded: it is for `promote`

    def method(self: Any, *others: Any, other: Any = ...) -> Any:
        others = others if other is ... else (other,)
        if others and (others[0] is None or isinstance(others[0], str)):
            return NotImplemented
        values = [
            self._array,
            *(x._array if isinstance(x, Shapes) else to_operand(x, self._array.dtype) for x in others),
        ]
        values = values[::-1] if reflected else values
        alike = getattr(values[0], "dtype", None) is getattr(values[-1], "dtype", None)
        try:
            return self._wrap(function(*(values if alike else promote(op, values))))
        except ValueError as error:
            raise misfit(op, values, NO_OPTIONS, error) from None

    return named(op.name, method)


def floor_divide(a: Any, b: Any) -> Any:
    return whole_division(operator.floordiv, a, b)


class Comparisons(Shapes):
    __floordiv__, __rfloordiv__ = _untracked(floor_divide), _untracked(floor_divide, reflected=True)
    __eq__ = eq = _untracked(np.equal)
    __ne__ = ne = _untracked(np.not_equal)
    __lt__ = lt = _untracked(np.less)
    __le__ = le = _untracked(np.less_equal)
    __gt__ = gt = _untracked(np.greater)
    __ge__ = ge = _untracked(np.greater_equal)
    __and__ = __rand__ = _untracked(operator.and_)
    __or__ = __ror__ = _untracked(operator.or_)
    __xor__ = __rxor__ = _untracked(operator.xor)
    __invert__ = _untracked(operator.invert)
    logical_and = _untracked(np.logical_and)
    logical_or = _untracked(np.logical_or)
    logical_not = _untracked(np.logical_not)
    isnan = _untracked(np.isnan)
    isinf = _untracked(np.isinf)
    isfinite = _untracked(np.isfinite)
    __hash__ = object.__hash__  # == compares numbers, but as a key a tensor is only itself

    def isclose(self, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
        return self._wrap(np.isclose(self._array, getattr(other, "_array", other), rtol, atol, equal_nan))

    def allclose(self, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
        return bool(self.isclose(other, rtol, atol, equal_nan)._array.all())

    def equal(self, other: Any) -> bool:
        return np.array_equal(self._array, getattr(other, "_array", other))
