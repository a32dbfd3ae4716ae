"""The two ways to cut a long text into batches.

Each yields pairs (X, Y) of shape (batch, steps), where Y is X moved on by one token.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..ops import Array
from ..tensor import Tensor
from ..tensor.creation import leaf
from ..tensor.generator import Generator
from ..tensor.random import randint, randperm
from .vocabulary import sequence

Batches = Iterator[tuple[Tensor, Tensor]]


def random_batches(
    ids: Any, batch_size: int, steps: int, *, stride: int | None = None, generator: Generator | None = None
) -> Batches:
    """Windows in shuffled order, so an RNN starts each batch from an empty state. The last batch may be smaller.

    Windows begin `stride` tokens apart, from a random offset. By default they do not overlap.
    """
    ids, stride = sequence(ids), steps if stride is None else stride
    _check(len(ids), steps + 1, batch_size=batch_size, steps=steps, stride=stride)
    possible = len(ids) - steps
    starts = np.arange(randint(min(stride, possible), (), generator=generator).item(), possible, stride)
    starts = starts[randperm(len(starts), generator=generator).numpy()]
    return (_windows(ids, starts[i : i + batch_size], steps) for i in range(0, len(starts), batch_size))


def consecutive_batches(ids: Any, batch_size: int, steps: int) -> Batches:
    """Each row carries on where it ended in the batch before, so an RNN can keep its state.

    The text is cut into `batch_size` equal parts, a row for each. What does not fill a batch is left out.
    """
    ids = sequence(ids)
    _check(len(ids), batch_size * steps + 1, batch_size=batch_size, steps=steps)
    part = (len(ids) - 1) // batch_size
    return (_windows(ids, np.arange(batch_size) * part + t, steps) for t in range(0, part - steps + 1, steps))


def _windows(ids: Array, starts: Array, steps: int) -> tuple[Tensor, Tensor]:
    places = starts[:, None] + np.arange(steps)
    return leaf(ids[places], dtype=np.int64), leaf(ids[places + 1], dtype=np.int64)


def _check(length: int, needed: int, **sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be 1 or more, not {size}.")
    if length < needed:
        raise ValueError(f"One batch needs {needed} tokens, but there are {length}. Use more text, or a smaller batch.")
