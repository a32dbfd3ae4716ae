"""Sliding windows over images of shape (batch, channels, height, width): convolution and max pooling.

Results keep the batch innermost in memory. The copies below then move long runs of numbers,
where a row of a small image would be too short for NumPy to get up to speed.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core import Array, Op
from .indexing import scatter_add
from .shapes import permute, reshape

Pair: TypeAlias = tuple[int, int]


class Window(NamedTuple):
    """How a window slides over an image."""

    size: Pair
    stride: Pair
    dilation: Pair = (1, 1)
    padding: tuple[Pair, ...] = ((0, 0), (0, 0))  # above and below, left and right

    def padded(self, image: tuple[int, ...]) -> tuple[int, ...]:
        return (*image[:-2], *(n + sum(edges) for n, edges in zip(image[-2:], self.padding, strict=True)))

    def inside(self, image: tuple[int, ...]) -> tuple[Any, ...]:
        """The index of the image within its padding."""
        return ..., *(slice(before, before + n) for n, (before, _) in zip(image[-2:], self.padding, strict=True))

    def stops(self, image: tuple[int, ...]) -> list[int]:
        """How many places the window takes, down and across."""
        sides = zip(self.padded(image)[-2:], self.size, self.stride, self.dilation, strict=True)
        return [(n - gap * (k - 1) - 1) // step + 1 for n, k, step, gap in sides]

    def cells(self, image: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
        """For each cell of the window, the index of the pixels that it visits in the padded image."""
        (down, across), (step_y, step_x) = self.stops(image), self.stride
        for i, j in itertools.product(*map(range, self.size)):
            y, x = i * self.dilation[0], j * self.dilation[1]
            yield ..., slice(y, y + down * step_y, step_y), slice(x, x + across * step_x, step_x)


def _empty(shape: tuple[int, ...], dtype: Any) -> Array:
    return _batch_first(np.empty((*shape[1:], shape[0]), dtype))


def _batch_first(x: Array) -> Array:
    return permute(x, dims=(x.ndim - 1, *range(x.ndim - 1)))


def _columns(x: Array, groups: int) -> Array:
    """(batch, channels, ..., down, across) as a matrix per group, with a column per place."""
    batch, *features, down, across = x.shape
    batch_last = permute(x, dims=(*range(1, x.ndim), 0))
    return reshape(batch_last, shape=(groups, math.prod(features) // groups, down * across * batch))


def _uncolumns(columns: Array, shape: tuple[int, ...]) -> Array:
    return _batch_first(reshape(columns, shape=(*shape[1:], shape[0])))


def _unfold(x: Array, window: Window) -> Array:
    """Every window of x, as (batch, channels, cells, down, across). The padding holds zeros."""
    padded = x
    if window.padded(x.shape) != x.shape or x.strides[0] != x.itemsize:
        padded = _empty(window.padded(x.shape), x.dtype)
        padded[...] = 0
        padded[window.inside(x.shape)] = x
    out = _empty((*x.shape[:2], math.prod(window.size), *window.stops(x.shape)), x.dtype)
    for cell, pixels in enumerate(window.cells(x.shape)):
        out[:, :, cell] = padded[pixels]
    return out


def _fold(x: Array, window: Window, shape: tuple[int, ...]) -> Array:
    """Add every window back onto the pixels that it came from."""
    padded = _empty(window.padded(shape), x.dtype)
    padded[...] = 0
    for cell, pixels in enumerate(window.cells(shape)):
        padded[pixels] += x[:, :, cell]
    return padded[window.inside(shape)]


def _filters(weight: Array, groups: int) -> Array:
    return reshape(weight, shape=(groups, weight.shape[0] // groups, -1))


def _conv(x: Array, weight: Array, bias: Array, window: Window, groups: int) -> Array:
    products = _filters(weight, groups) @ _columns(unfold(x, window=window), groups)
    if bias is not None:
        products = products + bias.reshape(groups, -1, 1)
    return _uncolumns(products, (x.shape[0], weight.shape[0], *window.stops(x.shape)))


def _image_rule(grad: Array, out: Array, x: Array, weight: Array, bias: Array, window: Window, groups: int) -> Array:
    columns = _filters(weight, groups).mT @ _columns(grad, groups)
    windows = _uncolumns(columns, (*x.shape[:2], math.prod(window.size), *out.shape[2:]))
    return fold(windows, window=window, shape=x.shape)


def _weight_rule(grad: Array, out: Array, x: Array, weight: Array, bias: Array, window: Window, groups: int) -> Array:
    transposed = _columns(unfold(x, window=window), groups) @ _columns(grad, groups).mT  # faster this way round
    return reshape(transposed.mT, shape=weight.shape)


def _bias_rule(grad: Array, out: Array, x: Array, weight: Array, bias: Array, window: Window, groups: int) -> Array:
    return _columns(grad, 1)[0].sum(axis=1)


def _visits(window: Window, image: tuple[int, ...]) -> Array:
    """The pixel that each cell of each window lies on. Pixels are numbered from the end: −1 is the last."""
    numbers = _unfold(np.arange(-math.prod(image[2:]), 0).reshape(1, 1, *image[2:]), window)[0, 0]
    # A cell in the padding, where there is a 0, repeats the window's first pixel. That changes no maximum.
    return np.where(numbers == 0, numbers.min(axis=0), numbers)


def _candidates(x: Array, visits: Array) -> Array:
    """The values of those pixels, as (channels, cells, down, across, batch)."""
    batch, channels, height, width = x.shape
    return np.take(_columns(x, 1).reshape(channels, height * width, batch), visits, axis=1)


def _max_pool(x: Array, window: Window) -> Array:
    return _batch_first(_candidates(x, _visits(window, x.shape)).max(axis=1))


def _winners(x: Array, window: Window) -> Array:
    """Where the largest pixel of each window lies, if x's columns are read as one list. In a tie, the first wins."""
    visits, (batch, channels, height, width) = _visits(window, x.shape), x.shape
    values = _candidates(x, visits)
    is_largest = (values == values.max(axis=1, keepdims=True)) | np.isnan(values)
    size = height * width * batch  # of a channel
    from_end = (visits[..., None] * batch + np.arange(batch)).astype(np.min_scalar_type(-size))
    return size * np.arange(1, channels + 1).reshape(-1, 1, 1, 1) + (is_largest * from_end).min(axis=1)


def _max_pool_rule(grad: Array, out: Array, x: Array, window: Window) -> Array:
    places = winners(x, window=window).reshape(-1)
    return _uncolumns(scatter_add(_columns(grad, 1).reshape(-1), places, shape=(math.prod(x.shape),)), x.shape)


winners = Op("winners", _winners, None)
max_pool2d = Op("max_pool2d", _max_pool, [_max_pool_rule], "grad, at the largest pixel of each window", integers=True)
unfold: Op = Op(
    "unfold", _unfold, [lambda grad, out, x, window: fold(grad, window=window, shape=x.shape)], "fold(grad)"
)
fold: Op = Op("fold", _fold, [lambda grad, out, x, window, shape: unfold(grad, window=window)], "unfold(grad)")
conv2d = Op(
    "conv2d",
    _conv,
    [_image_rule, _weight_rule, _bias_rule],
    ["fold(weightᵀ @ grad)", "grad @ unfold(x)ᵀ", "grad, summed for each channel"],
)
