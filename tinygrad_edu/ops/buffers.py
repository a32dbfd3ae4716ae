"""Large arrays that reuse the memory of dead ones. This file is about speed alone.

Each training step asks for the same sizes as the last. Memory that is freed in between tends to go back
to the system, and touching it anew can cost more than the arithmetic.
"""

import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from .op import Array

LEAST, MOST = 100_000, 2**26  # bytes: the smallest array worth the trouble, and all that may lie idle
idle: dict[int, list[memoryview]] = {}  # by size


def empty(shape: tuple[int, ...], dtype: Any) -> Array:
    """Like np.empty."""
    size = math.prod(shape) * dtype.itemsize
    if not LEAST <= size <= MOST // 2:
        return np.empty(shape, dtype)
    try:
        memory = idle[size].pop()
    except KeyError:  # a size that is asked for only once should not lie idle
        _make_room(0)
        idle[size] = []
        return np.empty(shape, dtype)
    except IndexError:
        memory = np.empty(size, np.uint8).data
    flat = np.frombuffer(memory, dtype)
    weakref.finalize(flat, _keep, memory).atexit = False  # only once the last view of it has gone
    return flat.reshape(shape)


def joined(parts: Sequence[Array], dim: int = 0) -> Array:
    """Like np.concatenate."""
    if dim or type(parts[0]) is not np.ndarray or parts[0].nbytes * len(parts) < LEAST:
        return np.concatenate(parts, dim)
    rows = sum([len(part) for part in parts if part.ndim])  # NumPy will refuse the others
    return np.concatenate(parts, out=empty((rows, *parts[0].shape[1:]), np.result_type(*parts)))


def _keep(memory: memoryview) -> None:
    _make_room(len(memory))
    idle.setdefault(len(memory), []).append(memory)


def _make_room(needed: int) -> None:
    if needed + sum([size * (len(blocks) or 1) for size, blocks in idle.copy().items()]) > MOST:
        idle.clear()
