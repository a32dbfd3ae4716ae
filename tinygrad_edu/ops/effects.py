"""Ops that do more than compute: they refuse bad numbers, or draw random ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import Array, Op


class Effect(Op):
    """An op that must run exactly once for each call, on its inputs just as they were given."""


def _effect(name: str, forward: Callable[..., Array]) -> Effect:
    return Effect(name, forward, None)


# Checks. Each raises or returns True.


def span(x: Array) -> tuple[Any, Any]:
    """The smallest and the largest element."""
    return (x.item(x.argmin()), x.item(x.argmax())) if x.size else (0, 0)


def _check_positions(x: Array, size: int, what: str) -> Array:
    """A negative position must not wrap round to the end."""
    if x.dtype.kind not in "iu":
        raise TypeError(f"{what} values must be integers, not {x.dtype}. Convert them with .long().")
    low, high = span(x)
    if x.size and (low < 0 or high >= size):
        bad = low if low < 0 else high
        raise IndexError(f"{what} {bad} is out of range: there are {size}, so count them from 0 to {size - 1}.")
    return np.True_


def _check_probabilities(x: Array, what: str, remedy: str) -> Array:
    low, high = span(x)
    if low < 0 or high > 1:
        raise ValueError(f"The {what} must lie from 0 to 1, but spans {low:.4g} to {high:.4g}. {remedy}")
    return np.True_


def _check_any(x: Array, message: str) -> Array:
    if not x.any():
        raise ValueError(message)
    return np.True_


check_positions = _effect("check_positions", _check_positions)
check_probabilities = _effect("check_probabilities", _check_probabilities)
check_any = _effect("check_any", _check_any)

# Draws. `like` gives the shape and the dtype, and its numbers play no part.


def _draw_uniform(like: Array, generator: Any, low: float, high: float) -> Array:
    start, stop = like.dtype.type(low), like.dtype.type(high)
    unit = generator.uniform(like.size, like.dtype).reshape(like.shape)
    # Rounding just once, as PyTorch's fused multiply-add does, gives its very bits.
    return (unit.astype(float) * (stop - start) + start).astype(like.dtype)


def _draw_normal(like: Array, generator: Any, mean: float, std: float) -> Array:
    return generator.normal(like.size, like.dtype).reshape(like.shape) * std + mean


def _draw_integers(like: Array, generator: Any, low: int, high: int) -> Array:
    return generator.integers(like.size, low, high).reshape(like.shape)


def _draw_permutation(like: Array, generator: Any) -> Array:
    return generator.permutation(like.size)


def _draw_dropout(like: Array, generator: Any, p: float) -> Array:
    """0 with probability p, and otherwise 1/(1 − p)."""
    # PyTorch draws in the order of memory, which shows in a batch-first RNN's output.
    scale = np.zeros_like(like, order="K" if like.ndim <= 3 else "C")
    if p < 1:
        scale.ravel("K")[:] = generator.uniform(scale.size) < 1 - p
        scale /= 1 - p
    return scale


def _draw_multinomial(weights: Array, generator: Any, n: int, replacement: bool) -> Array:
    rows = np.atleast_2d(weights)
    are_weights = np.isfinite(rows).all() and (rows >= 0).all() and rows.any(axis=1).all()
    if weights.ndim not in (1, 2) or not are_weights:
        raise ValueError(
            "multinomial takes a vector or matrix of finite weights, none negative and some positive in each row. "
            "If these are logits, apply softmax first."
        )
    if n < 1 or (not replacement and n > rows.shape[1]):
        raise ValueError(f"Cannot draw {n} of {rows.shape[1]} items. Draw 1 or more, with replacement=True.")
    rows = rows if rows.dtype.kind == "f" else rows.astype(float)
    return generator.choose(rows, n, replacement).reshape(*weights.shape[:-1], n)


draw_uniform = _effect("draw_uniform", _draw_uniform)
draw_normal = _effect("draw_normal", _draw_normal)
draw_integers = _effect("draw_integers", _draw_integers)
draw_permutation = _effect("draw_permutation", _draw_permutation)
draw_dropout = _effect("draw_dropout", _draw_dropout)
draw_multinomial = _effect("draw_multinomial", _draw_multinomial)
