"""Picking elements: `x[...]`, and the methods that are an index in disguise."""

import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ... import ops
from ..arrays import PLAIN, Position, to_array
from ..errors import ShapeError
from ..recipes import recipe_of
from .base import NO_OPTIONS, Base, numpy_spelling, sizes


class Indexing(Base):
    def __getitem__(self, key: Any) -> Self:
        """Slices give views, which share memory. Lists, masks and tensors give copies."""
        tensor, parts = self._parse(key)
        return tensor._apply(ops.index, (tensor, *parts), NO_OPTIONS)

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def _parse(self, key: Any) -> tuple[Self, tuple[Any, ...]]:
        """An index that means to NumPy what `key` means to PyTorch, and the tensor to use it on."""
        if type(key) is int:
            return self, (key, ...)
        parts = tuple(map(_index_part, key)) if type(key) is tuple else (_index_part(key),)
        kinds = {int if type(part) is Position else type(part) for part in parts}
        self._exposed()
        if kinds <= {int}:
            return self, (*parts, ...)  # with the dots, even a single element is a view
        if int in kinds and len(parts) > 2 and not kinds <= PLAIN:
            # Beside an array NumPy reads an integer as one too, and reorders dims. So go in two steps.
            integers = [step for part in parts for step in _only_integer(part)]
            return self[tuple(integers)], tuple(part for part in parts if type(part) not in (int, Position))
        return self, parts

    @numpy_spelling
    def index_select(self, dim: int, index: Any) -> Self:
        dim = self._dim(dim)
        return self[ops.along(dim, positions(index, self.shape[dim]).reshape(-1))]

    @numpy_spelling
    def gather(self, dim: int, index: Any) -> Self:
        """For dim 1, `out[i][j] = self[i][index[i][j]]`."""
        return self[self._grid(dim, index)]

    def _grid(self, dim: int, index: Any) -> tuple[Any, ...]:
        """The index that takes `index` along dim, and each element's own position along the rest."""
        dim, shape, picked = self._dim(dim), self._array.shape, tuple(np.shape(index))
        if max(len(picked), 1) != max(len(shape), 1) or any(n > shape[d] for d, n in enumerate(picked) if d != dim):
            raise ShapeError(
                f"An index of shape {picked} does not fit shape {shape}. It needs as many dims, "
                f"none of them larger except dim {dim}. Is an unsqueeze missing?"
            )
        grid = np.indices(picked, sparse=True)
        return (*grid[:dim], positions(index, shape[dim]), *grid[dim + 1 :]) if shape else ()

    @numpy_spelling
    def repeat_interleave(self, repeats: Any, dim: int | None = None) -> Self:
        source = self if dim is not None else self._op(ops.reshape, shape=(-1,))
        return source.index_select(dim or 0, np.arange(source.size(dim or 0)).repeat(np.asarray(repeats)))

    def roll(self, shifts: Any, dims: Any = None) -> Self:
        if dims is None:
            return self._op(ops.reshape, shape=(-1,)).roll(shifts, 0)._op(ops.reshape, shape=self._array.shape)
        for shift, dim in zip(sizes([shifts]), sizes([dims]), strict=True):
            self = self.index_select(dim, np.roll(np.arange(self.size(dim)), shift))
        return self

    def flip(self, *dim: Any, dims: Any = None) -> Self:
        flipped = self._dims(sizes(dim or [dims]))
        return self[tuple(slice(None, None, -1 if d in flipped else 1) for d in range(self.ndim))]._op(ops.clone)

    def nonzero(self, *, as_tuple: bool = False) -> Any:
        found = self._wrap(np.argwhere(self._read()))
        return tuple(found[:, dim] for dim in range(self.ndim)) if as_tuple else found


def positions(index: Any, size: int, what: str = "Index") -> Any:
    """The index, as a tensor or an array, once it is known to hold integers from 0 to size − 1."""
    if not isinstance(index, Base):
        index = np.asarray(index)
    ops.check_positions(index, size=size, what=what)
    return index.long() if isinstance(index, Base) else index


def _index_part(part: Any) -> Any:
    """What stands between two commas of an index, in a form that the ops take."""
    if type(part) is slice:  # a bound may be a tensor, which could change later
        bounds = part.start, part.stop, part.step
        if set(map(type, bounds)) <= PLAIN:
            return part
        return slice(*(None if bound is None else operator.index(bound) for bound in bounds))
    if type(part) in PLAIN and type(part) is not float:
        return part
    if not isinstance(part, Base) and type(part) is not np.ndarray:
        part = to_array(part)
    array = part._array if isinstance(part, Base) else part
    if isinstance(part, Base) and array.dtype == np.uint8:
        raise IndexError("An index of uint8 could be a mask or positions. Say which, with .bool() or .long().")
    if array.dtype.kind == "f":
        if array.size:
            raise IndexError(
                f"An index holds integers or booleans, not {array.dtype}. Convert it with .long() or int()."
            )
        return array.astype(int)
    if array.ndim or array.dtype == bool:
        return part if array.ndim else part.item()
    position = Position(part.item())
    position.recipe = recipe_of(part)
    return position


def _only_integer(part: Any) -> list[Any]:
    """An integer stays. Any other part becomes a `:` for each dim that it would index."""
    if type(part) in (int, Position) or part is ...:
        return [part]
    if part is None or type(part) is bool:
        return []
    is_mask = getattr(part, "dtype", None) == np.bool
    return [slice(None)] * (part.ndim if is_mask else 1)
