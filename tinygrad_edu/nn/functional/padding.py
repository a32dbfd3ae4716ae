"""Making a tensor longer at its edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...tensor import Tensor
from ...tensor.errors import ShapeError
from ...tensor.functions import cat

# The modes that repeat the tensor's own values, and NumPy's names for them.
REPEATING: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """`pad` is how much to add (before, after) the last dim, then the dim before it, and so on. Below 0, it cuts."""
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise ShapeError(f"pad is two sizes for each padded dim, so {pad} does not fit shape {tuple(input.shape)}.")
    if mode != "constant" and (mode not in REPEATING or value or min(pad, default=0) < 0):
        raise ValueError(
            f"mode is 'constant' or one of {list(REPEATING)}, and only 'constant' takes a value or a negative size. "
            f"Got {mode=}, {value=} and {pad=}."
        )
    for i, (before, after) in enumerate(zip(map(int, pad[::2]), map(int, pad[1::2]), strict=True)):
        dim = input.ndim - 1 - i
        if mode == "constant":
            input = _fill(input, dim, before, after, value or 0)
        else:
            positions = np.pad(np.arange(input.shape[dim]), (before, after), REPEATING[mode])
            input = input[ops.along(dim, positions)].contiguous()
    return input if len(pad) else input.clone()


def _fill(input: Tensor, dim: int, before: int, after: int, value: float) -> Tensor:
    start, stop = max(-before, 0), input.shape[dim] + min(after, 0)
    if stop < start:
        raise ShapeError(f"A padding of {before, after} cuts more than there is of dim {dim} of {tuple(input.shape)}.")
    head, tail = (
        input.new_full((*input.shape[:dim], max(n, 0), *input.shape[dim + 1 :]), value) for n in (before, after)
    )
    return cat([head, input[ops.along(dim, slice(start, stop))], tail], dim)
