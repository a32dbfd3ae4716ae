"""Changing shape. Most of these are views: a write to the result reaches the original."""

import itertools
import math
from typing import Any, Self

import numpy as np

from ... import ops
from ..errors import ShapeError
from .base import Base, numpy_spelling, sizes


class Shapes(Base):
    def reshape(self, *size: Any, shape: Any = None) -> Self:
        """A view where the layout in memory allows one, and otherwise a copy."""
        self._exposed()
        return self._op(ops.reshape, shape=sizes(size if shape is None else [shape]))

    def view(self, *shape: Any, size: Any = None) -> Self:
        result = self.reshape(*shape, shape=size)
        if result._base is None and result.numel():  # a write to this copy would not reach the original
            result._array.flags.writeable = False
        return result

    def view_as(self, other: Any) -> Self:
        return self.view(other.shape)

    def reshape_as(self, other: Any) -> Self:
        return self.reshape(other.shape)

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> Self:
        shape, start, stop = self._array.shape, self._dim(start_dim), self._dim(end_dim) + 1
        if start >= stop:
            raise ShapeError(f"flatten's start_dim, {start_dim}, must not come after its end_dim, {end_dim}.")
        return self.reshape(*shape[:start], math.prod(shape[start:stop]), *shape[stop:])

    @numpy_spelling
    def squeeze(self, dim: Any = None) -> Self:
        dims = self._dims(dim)
        return self.reshape([n for d, n in enumerate(self._array.shape) if n != 1 or d not in dims])

    @numpy_spelling
    def unsqueeze(self, dim: int) -> Self:
        shape, dim = self._array.shape, self._dim(dim, extra=1)
        return self.reshape(*shape[:dim], 1, *shape[dim:])

    def permute(self, *order: Any, dims: Any = None) -> Self:
        self._exposed()
        return self._op(ops.permute, dims=tuple(map(self._dim, sizes(order if dims is None else [dims]))))

    def transpose(self, dim0: int, dim1: int) -> Self:
        swap = {self._dim(dim0): self._dim(dim1), self._dim(dim1): self._dim(dim0)}
        return self.permute([swap.get(dim, dim) for dim in range(self.ndim)])

    def swapaxes(self, axis0: int, axis1: int) -> Self:
        return self.transpose(axis0, axis1)

    def t(self) -> Self:
        if self.ndim > 2:
            raise ShapeError(f"t() is for matrices, not shape {self._array.shape}. Use transpose(dim0, dim1).")
        return self.T

    @property
    def T(self) -> Self:
        return self.permute(*reversed(range(self.ndim)))

    @property
    def mT(self) -> Self:
        return self.transpose(-2, -1)

    def is_contiguous(self) -> bool:
        return bool(self._array.flags.c_contiguous)

    def contiguous(self) -> Self:
        return self if self.is_contiguous() else self._op(ops.clone)

    def expand(self, *shape: Any, size: Any = None) -> Self:
        """Broadcast to a larger shape, without copying. A size of −1 stays as it is."""
        shape = sizes(shape if size is None else [size])
        own = (-1,) * (len(shape) - self.ndim) + self._exposed().shape
        shape = tuple(old if new == -1 else new for new, old in zip(shape, own, strict=False))
        return self.reshape(shape) if shape == self._array.shape else self._op(ops.expand, shape=shape)

    broadcast_to = expand

    def expand_as(self, other: Any) -> Self:
        return self.expand(other.shape)

    def repeat(self, *times: Any, repeats: Any = None) -> Self:
        """Tile the whole tensor, so many times along each dim."""
        counts = sizes(times if repeats is None else [repeats])
        if len(counts) < self.ndim:
            raise ShapeError(f"repeat needs a count for each dim of shape {self._array.shape}, but got {counts}.")
        pairs = list(zip(counts, (1,) * (len(counts) - self.ndim) + self._array.shape, strict=True))
        tiles = self.reshape([n for _, size in pairs for n in (1, size)]).expand(*itertools.chain(*pairs))
        return tiles._op(ops.clone).reshape([count * size for count, size in pairs])

    @numpy_spelling
    def split(self, split_size: Any, dim: int = 0) -> tuple[Self, ...]:
        """Pieces of one size, or of the sizes listed."""
        n, listed = self.size(dim), isinstance(split_size, tuple | list)
        fits = (sum(split_size) == n and min(split_size) >= 0) if listed else split_size >= min(n, 1)
        if not fits:
            raise ShapeError(f"Pieces of size {split_size} cannot make up dim {dim}, which has size {n}.")
        edges = np.cumsum([0, *split_size]).tolist() if listed else [*range(0, n or 1, split_size or 1), n]
        return tuple(self[ops.along(self._dim(dim), slice(*span))] for span in itertools.pairwise(edges))

    @numpy_spelling
    def chunk(self, chunks: int, dim: int = 0) -> tuple[Self, ...]:
        if chunks < 1:
            raise ValueError(f"chunk needs at least 1 piece, not {chunks}.")
        return self.split(math.ceil(self.size(dim) / chunks) or [0] * chunks, dim)

    @numpy_spelling
    def unbind(self, dim: int = 0) -> tuple[Self, ...]:
        return tuple(self[ops.along(self._dim(dim), i)] for i in range(self.size(dim)))
