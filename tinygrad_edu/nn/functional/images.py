"""Convolution and pooling, on images of shape (batch, channels, height, width) or without the batch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ops
from ...ops import Window
from ...tensor import Tensor
from ...tensor.errors import ShapeError
from ...tensor.functions import stack


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    """Slide each filter along the sequence, which is an image one pixel high."""
    if weight.ndim != 3 or input.ndim not in (2, 3) or input.shape[-2] != weight.shape[1] * groups:
        raise ShapeError(
            f"Sequences of shape {tuple(input.shape)} do not fit filters of shape {tuple(weight.shape)}. Sequences are "
            "(batch, channels, length). Check in_channels; after an Embedding, swap the dims with transpose(1, 2)."
        )
    padding = padding if isinstance(padding, str) else (0, *sides(padding, 1, least=0))
    out = conv2d(input.unsqueeze(-2), weight.unsqueeze(-2), bias, stride, padding, dilation, groups)
    return out.squeeze(-2).contiguous()  # as in PyTorch, since dropout draws in the order of memory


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
    if weight.ndim != 4 or input.shape[-3:-2] != (weight.shape[1] * groups,) or len(weight) % groups:
        raise ShapeError(
            f"Images of shape {tuple(input.shape)} do not fit filters of shape {tuple(weight.shape)}. Images are "
            "(batch, channels, height, width). Check in_channels; for grey images, add the dim with unsqueeze(1)."
        )
    edges = _even(0 if padding in ("same", "valid") else padding)
    window = Window(sides(weight.shape[2:]), sides(stride), sides(dilation), edges)
    if padding == "same":
        if window.stride != (1, 1):
            raise ValueError(f"padding='same' needs a stride of 1, not {stride}. Give the padding as a size.")
        spans = (gap * (k - 1) for k, gap in zip(window.size, window.dilation, strict=True))
        window = window._replace(padding=tuple((span // 2, span - span // 2) for span in spans))
    return _batched(lambda x: ops.conv2d(x, weight, bias, window=window, groups=groups), input, window)


def max_pool2d(
    input: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0, dilation: Any = 1, ceil_mode: bool = False
) -> Any:
    window = _pool_window(input, kernel_size, stride, padding, dilation, ceil_mode)
    return _batched(lambda x: ops.max_pool2d(x, window=window), input, window)


def avg_pool2d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Any:
    window = _pool_window(input, kernel_size, stride, padding, 1, ceil_mode)
    counted = _even(padding if count_include_pad else 0)
    if window.padding == counted:
        return _batched(lambda x: ops.unfold(x, window=window).mean(2), input, window)
    sums = _batched(lambda x: ops.unfold(x, window=window).sum(2), input, window)
    # Each sum is divided by how many of its pixels count, which is the same sum over an image of ones.
    ones = np.ones(window._replace(padding=counted).padded((1, 1, *input.shape[-2:])), input.dtype)
    beyond = window._replace(padding=tuple(np.subtract(window.padding, counted)))
    return sums / ops.unfold(ones, window=beyond)[0, 0].sum(0)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Any:
    """Average over whatever windows give this output size. A size of None stays as it is."""
    if input.ndim not in (3, 4):
        raise ShapeError(f"Pooling takes (batch, channels, height, width), not shape {tuple(input.shape)}.")
    wanted = output_size if isinstance(output_size, tuple | list) else [output_size] * 2
    for dim, n in zip((-2, -1), wanted, strict=True):
        size, n = input.shape[dim], n or input.shape[dim]
        spans = [slice(i * size // n, math.ceil((i + 1) * size / n)) for i in range(n)]
        input = stack([input[ops.along(input.ndim + dim, span)].mean(dim) for span in spans], dim)
    return input


def sides(value: Any, dims: int = 2, least: int = 1) -> Any:
    """One size for each dim, such as height and width. A single size stands for all of them."""
    sizes = [value] if type(value) is int else np.ravel(value).tolist()
    if len(sizes) not in (1, dims) or not all(isinstance(n, int) and n >= least for n in sizes):
        raise ValueError(f"Expected a whole number of {least} or more, or a tuple of {dims} such, but got {value!r}.")
    return tuple(sizes * (dims // len(sizes)))


def _even(padding: Any) -> tuple[tuple[int, int], ...]:
    return tuple((n, n) for n in sides(padding, least=0))


def _pool_window(input: Tensor, size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool) -> Window:
    window, edges = Window(sides(size), sides(stride or size), sides(dilation), _even(padding)), []
    for n, k, step, gap, (pad, _) in zip(input.shape[-2:], *window, strict=False):
        if 2 * pad > k:
            raise ValueError(f"A padding of {pad} leaves windows of size {k} mostly empty. Use at most {k // 2}.")
        span = gap * (k - 1) + 1
        extra = -(n + 2 * pad - span) % step  # the room that one more window would need
        starts_inside = extra + pad < span
        edges.append((pad, pad + extra if ceil_mode and starts_inside else pad))
    return window._replace(padding=tuple(edges))


def _batched(slide: Callable[[Tensor], Any], input: Tensor, window: Window) -> Any:
    """`slide(input)`, for a batch of images or for a single one."""
    if input.ndim not in (3, 4):
        raise ShapeError(f"Images are (batch, channels, height, width), not shape {tuple(input.shape)}. Reshape them.")
    if min(window.stops(input.shape)) < 1:
        raise ShapeError(
            f"A window of size {window.size} does not fit in images of shape {tuple(input.shape)}. "
            "Pad them, or shrink them less in earlier layers."
        )
    return slide(input) if input.ndim == 4 else slide(input[None])[0]
