"""Ops with no derivative. Their results are truth values, positions or whole numbers, and are never tracked."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import Array, Op
from .elementwise import check_divisor


def _without_derivative(name: str, forward: Callable[..., Array]) -> Op:
    return Op(name, forward, None, integers=True)


equal = _without_derivative("equal", operator.eq)
not_equal = _without_derivative("not_equal", operator.ne)
less = _without_derivative("less", operator.lt)
less_equal = _without_derivative("less_equal", operator.le)
greater = _without_derivative("greater", operator.gt)
greater_equal = _without_derivative("greater_equal", operator.ge)
isclose = _without_derivative("isclose", np.isclose)
isnan = _without_derivative("isnan", np.isnan)
isinf = _without_derivative("isinf", np.isinf)
isfinite = _without_derivative("isfinite", np.isfinite)

bitwise_and = _without_derivative("bitwise_and", operator.and_)
bitwise_or = _without_derivative("bitwise_or", operator.or_)
bitwise_xor = _without_derivative("bitwise_xor", operator.xor)
bitwise_not = _without_derivative("bitwise_not", operator.invert)
logical_and = _without_derivative("logical_and", np.logical_and)
logical_or = _without_derivative("logical_or", np.logical_or)
logical_not = _without_derivative("logical_not", np.logical_not)
all = _without_derivative("all", lambda x, dims, keepdim: x.all(axis=dims, keepdims=keepdim))
any = _without_derivative("any", lambda x, dims, keepdim: x.any(axis=dims, keepdims=keepdim))


def _floor_divide(a: Array, b: Array) -> Array:
    check_divisor(a, b)
    return a // b


def _argsort(x: Array, dim: int, descending: bool) -> Array:
    """Equal elements keep their order."""
    if not descending:
        return np.argsort(x, axis=dim, stable=True)
    # Negating x would not do, since NaN counts as largest and unsigned numbers wrap round.
    order = np.argsort(np.flip(x, dim), axis=dim, stable=True)
    return x.shape[dim] - 1 - np.flip(order, dim)


def _one_hot(labels: Array, classes: int, dtype: Any = np.int64) -> Array:
    return (labels[..., None] == np.arange(classes)).astype(dtype)


floor_divide = _without_derivative("floor_divide", _floor_divide)
argmax = _without_derivative("argmax", lambda x, dim, keepdim: x.argmax(axis=dim, keepdims=keepdim))
argmin = _without_derivative("argmin", lambda x, dim, keepdim: x.argmin(axis=dim, keepdims=keepdim))
argsort = _without_derivative("argsort", _argsort)
one_hot = _without_derivative("one_hot", _one_hot)
truncate = _without_derivative("truncate", lambda x, dtype: x.astype(dtype))  # a cast to integers or booleans
detach = _without_derivative("detach", lambda x: x)
