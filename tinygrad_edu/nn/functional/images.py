"""Convolution and pooling, on images of shape (batch, channels, height, width) or without the batch."""

import math
from typing import Any

import numpy as np

from ... import ops
from ...engine.errors import ShapeError
from ...engine.functions import stack
from ...engine.tensor import Tensor
from ...ops import Window


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    """Slide each filter over the image. `padding` is a size, "valid" for none, or "same"."""
    if input.ndim == 3:
        return conv2d(input[None], weight, bias, stride, padding, dilation, groups)[0]
    if weight.ndim != 4 or input.shape[1:2] != (weight.shape[1] * groups,) or len(weight) % groups:
        raise ShapeError(
            f"Images of shape {tuple(input.shape)} do not fit filters of shape {tuple(weight.shape)}. Images are "
            "(batch, channels, height, width), and filters (out, in, height, width). Check in_channels."
        )
    window = Window(pair(weight.shape[2:]), pair(stride), pair(dilation))
    if padding == "same":
        if window.stride != (1, 1):
            raise ValueError(f"padding='same' needs a stride of 1, not {stride}. Give the padding as a size.")
        down, across = (gap * (k - 1) for k, gap in zip(window.size, window.dilation, strict=True))
        edges: tuple[int, ...] = down // 2, down - down // 2, across // 2, across - across // 2
    else:
        edges = _edges(0 if padding == "valid" else padding)
    out = ops.conv2d(_padded(input, window, edges, 0), weight, window=window, groups=groups)
    return out if bias is None else out + bias.reshape(-1, 1, 1)


def max_pool2d(
    input: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, ceil_mode: bool = False
) -> Any:
    if input.ndim == 3:
        return max_pool2d(input[None], kernel_size, stride, padding, dilation, ceil_mode)[0]
    window = Window(pair(kernel_size), pair(stride or kernel_size), pair(dilation))
    lowest = -math.inf if input.is_floating_point() else np.iinfo(input._array.dtype).min
    padded = _padded(input, window, _pool_edges(input, window, padding, ceil_mode), lowest)
    return ops.amax(ops.unfold(padded, window=window), dims=(2,), keepdim=False, first=True)


def avg_pool2d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Any:
    if input.ndim == 3:
        return avg_pool2d(input[None], kernel_size, stride, padding, ceil_mode, count_include_pad)[0]
    window = Window(pair(kernel_size), pair(stride or kernel_size))
    edges = _pool_edges(input, window, padding, ceil_mode)
    windows = ops.unfold(_padded(input, window, edges, 0), window=window)
    counted = _edges(padding if count_include_pad else 0)
    if edges == counted:
        return windows.mean(2)
    ones = ops.pad(np.ones((1, 1, *input.shape[2:]), input.dtype), edges=counted, value=1)
    ones = ops.pad(ones, edges=tuple(np.subtract(edges, counted)), value=0)
    return windows.sum(2) / ops.unfold(ones, window=window).sum(2)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Any:
    """Average over whatever windows give this output size. A size of None stays as it is."""
    if input.ndim not in (3, 4):
        raise ShapeError(f"Pooling takes (batch, channels, height, width), not shape {tuple(input.shape)}.")
    for dim, n in zip(
        (-2, -1), output_size if isinstance(output_size, tuple | list) else [output_size] * 2, strict=True
    ):
        size, n = input.shape[dim], n or input.shape[dim]
        spans = [slice(i * size // n, math.ceil((i + 1) * size / n)) for i in range(n)]
        input = stack([input[ops.along(input.ndim + dim, span)].mean(dim) for span in spans], dim)
    return input


def pair(value: Any, least: int = 1) -> tuple[int, int]:
    """One size for both height and width, or one for each."""
    sizes = np.ravel(value).tolist()
    if len(sizes) not in (1, 2) or not all(isinstance(n, int) and n >= least for n in sizes):
        raise ValueError(f"Expected a whole number of {least} or more, or a pair of them, but got {value!r}.")
    return sizes[0], sizes[-1]


def _edges(padding: Any) -> tuple[int, ...]:
    """Top, bottom, left and right."""
    down, across = pair(padding, least=0)
    return down, down, across, across


def _pool_edges(input: Tensor, window: Window, padding: Any, ceil_mode: bool) -> tuple[int, ...]:
    edges: list[int] = []
    for n, pad, k, step, gap in zip(input.shape[-2:], pair(padding, least=0), *window, strict=False):
        if 2 * pad > k:
            raise ValueError(f"A padding of {pad} leaves windows of size {k} mostly empty. Use at most {k // 2}.")
        span = gap * (k - 1) + 1
        extra = -(n + 2 * pad - span) % step  # room for one more window, if it starts inside the image
        edges += [pad, pad + extra if ceil_mode and extra + pad < span else pad]
    return tuple(edges)


def _padded(input: Tensor, window: Window, edges: tuple[int, ...], value: float) -> Tensor:
    if input.ndim != 4:
        raise ShapeError(f"Images are (batch, channels, height, width), not shape {tuple(input.shape)}. Reshape them.")
    padded: Tensor = ops.pad(input, edges=edges, value=value) if any(edges) else input
    if min(window.stops(padded.shape)) < 1:
        raise ShapeError(
            f"A window of size {window.size} does not fit in images of shape {tuple(input.shape)}. "
            "Pad them, or shrink them less in earlier layers."
        )
    return padded
