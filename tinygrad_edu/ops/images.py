"""Sliding windows over images of shape (batch, channels, height, width), and convolution.

Results keep the batch innermost in memory. The copies below then move long runs of numbers,
where a row of a small image would be too short for NumPy to get up to speed.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .op import Array, Op
from .shapes import permute, reshape

Pair: TypeAlias = tuple[int, int]


class Window(NamedTuple):
    """How a window slides over an image."""

    size: Pair
    stride: Pair
    dilation: Pair = (1, 1)

    def stops(self, image: tuple[int, ...]) -> list[int]:
        """How many places the window takes, down and across."""
        return [(n - gap * (k - 1) - 1) // step + 1 for n, k, step, gap in zip(image[-2:], *self, strict=True)]

    def cells(self, image: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
        """For each cell of the window, the index of the pixels that it visits."""
        (down, across), (step_y, step_x) = self.stops(image), self.stride
        for i, j in np.ndindex(self.size):
            y, x = i * self.dilation[0], j * self.dilation[1]
            yield ..., slice(y, y + down * step_y, step_y), slice(x, x + across * step_x, step_x)


def _zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    return _batch_first(np.zeros((*shape[1:], shape[0]), dtype))


def _batch_first(x: Array) -> Array:
    return permute(x, dims=(x.ndim - 1, *range(x.ndim - 1)))


def _columns(x: Array, groups: int) -> Array:
    """(batch, channels, ..., down, across) as a matrix per group, with a column per place."""
    batch, *features, down, across = x.shape
    batch_last = permute(x, dims=(*range(1, x.ndim), 0))
    return reshape(batch_last, shape=(groups, math.prod(features) // groups, down * across * batch))


def _uncolumns(columns: Array, shape: tuple[int, ...]) -> Array:
    return _batch_first(reshape(columns, shape=(*shape[1:], shape[0])))


def _pad(x: Array, edges: tuple[int, int, int, int], value: float) -> Array:
    top, bottom, left, right = edges
    height, width = x.shape[2:]
    out = _zeros((*x.shape[:2], top + height + bottom, left + width + right), x.dtype)
    out[...] = value
    out[..., top : top + height, left : left + width] = x
    return out


def _pad_rule(grad: Array, out: Array, x: Array, edges: tuple[int, int, int, int], value: float) -> Array:
    top, _, left, _ = edges
    return grad[..., top : top + x.shape[2], left : left + x.shape[3]]


def _unfold(x: Array, window: Window) -> Array:
    """Every window of x, as (batch, channels, cells, down, across)."""
    out = _zeros((*x.shape[:2], math.prod(window.size), *window.stops(x.shape)), x.dtype)
    for cell, pixels in enumerate(window.cells(x.shape)):
        out[:, :, cell] = x[pixels]
    return out


def _fold(x: Array, window: Window, shape: tuple[int, ...]) -> Array:
    """Add every window back onto the pixels that it came from."""
    out = _zeros(shape, x.dtype)
    for cell, pixels in enumerate(window.cells(shape)):
        out[pixels] += x[:, :, cell]
    return out


def _filters(weight: Array, groups: int) -> Array:
    return reshape(weight, shape=(groups, weight.shape[0] // groups, -1))


def _conv(x: Array, weight: Array, window: Window, groups: int) -> Array:
    products = _filters(weight, groups) @ _columns(unfold(x, window=window), groups)
    return _uncolumns(products, (x.shape[0], weight.shape[0], *window.stops(x.shape)))


def _image_rule(grad: Array, out: Array, x: Array, weight: Array, window: Window, groups: int) -> Array:
    columns = _filters(weight, groups).mT @ _columns(grad, groups)
    windows = _uncolumns(columns, (*x.shape[:2], math.prod(window.size), *out.shape[2:]))
    return fold(windows, window=window, shape=x.shape)


def _weight_rule(grad: Array, out: Array, x: Array, weight: Array, window: Window, groups: int) -> Array:
    return reshape(_columns(grad, groups) @ _columns(unfold(x, window=window), groups).mT, shape=weight.shape)


pad = Op("pad", _pad, [_pad_rule], "grad, without its border", integers=True)
unfold: Op = Op(
    "unfold",
    _unfold,
    [lambda grad, out, x, window: fold(grad, window=window, shape=x.shape)],
    "fold(grad)",
    integers=True,
)
fold: Op = Op("fold", _fold, [lambda grad, out, x, window, shape: unfold(grad, window=window)], "unfold(grad)")
conv2d = Op("conv2d", _conv, [_image_rule, _weight_rule], ["fold(weightᵀ @ grad)", "grad @ unfold(x)ᵀ"])
