"""Collections of examples. Anything with a length and an integer index will do, a plain list too."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ...tensor import Tensor
from ...tensor.creation import tensor
from ...tensor.errors import ShapeError
from ...tensor.generator import Generator, default_generator

Example = TypeVar("Example", covariant=True)


class Dataset(Generic[Example]):
    """Subclass this, and define `__len__` and `__getitem__`."""

    def __getitem__(self, index: Any) -> Example:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__, to return one example.")


class IterableDataset(Dataset[Example]):
    """For examples that come as a stream: subclass this, and define `__iter__`."""

    def __iter__(self) -> Iterator[Example]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__, to yield the examples.")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Example i is row i of each tensor. Arrays and tables will do too: a memmap is read a batch at a time."""

    def __init__(self, *tensors: Any) -> None:
        tensors = tuple(tensor(column) if hasattr(column, "iloc") else column for column in tensors)
        if not tensors or not all(isinstance(column, Tensor | np.ndarray) for column in tensors):
            raise TypeError("TensorDataset takes tensors or arrays one by one, as in TensorDataset(X, y).")
        if len(set(lengths := list(map(len, tensors)))) > 1:
            raise ShapeError(f"Each tensor needs one row for each example, but they have {lengths} rows.")
        self.tensors = tensors

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        index = np.array(index) if isinstance(index, list) and index else index  # once, not for each tensor
        return tuple(column[index] if isinstance(column, Tensor) else tensor(column[index]) for column in self.tensors)


class Subset(Dataset[Any]):
    """The examples of `dataset` at these indices."""

    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset, self.indices = dataset, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.indices, Tensor | np.ndarray):
            return self.dataset[self.indices[index].tolist()]
        return self.dataset[[self.indices[i] for i in index] if isinstance(index, list) else self.indices[index]]


def random_split(dataset: Any, lengths: Sequence[float], generator: Generator | None = None) -> list[Subset]:
    """Deal the examples into parts. `lengths` are counts, or fractions that add up to 1.

    >>> [len(part) for part in tg.utils.data.random_split(range(10), [0.75, 0.25])]
    [8, 2]
    """
    n, counts = len(dataset), [math.floor(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(n * fraction) for fraction in lengths]
        left_over = n - sum(counts)
        counts = [count + (i < left_over) for i, count in enumerate(counts)]
    if sum(counts) != n or min(lengths, default=0) < 0:
        raise ValueError(
            f"Cannot split {n} examples into {list(lengths)}. "
            f"Pass counts that add up to {n}, or fractions that add up to 1, none of them negative."
        )
    order = (generator or default_generator).permutation(n).tolist()
    edges = itertools.accumulate(counts, initial=0)
    return [Subset(dataset, order[start:stop]) for start, stop in itertools.pairwise(edges)]
