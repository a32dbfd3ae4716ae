"""Orders in which to visit a data set. After the same seed, each is the same as PyTorch's."""

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from ...tensor.creation import tensor
from ...tensor.generator import Generator, default_generator

Index = TypeVar("Index", covariant=True)


class Sampler(Generic[Index]):
    """Subclass this, and define `__iter__` to yield indices. Any iterable of them will do as well."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__, to yield indices.")


@dataclass(eq=False, repr=False)
class SequentialSampler(Sampler[int]):
    """0, 1, 2, …"""

    data_source: Sized

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


@dataclass(eq=False, repr=False)
class RandomSampler(Sampler[int]):
    """Every index once, in a new order on each pass. With `replacement`, independent draws."""

    data_source: Sized
    replacement: bool = False
    num_samples: int | None = None
    generator: Generator | None = None

    def __post_init__(self) -> None:
        if len(self) < 1 or not len(self.data_source):
            raise ValueError(
                f"Cannot draw {len(self)} of {len(self.data_source)} examples. Both must be 1 or more: "
                "check that the data was found, and that a filter or a split has not left it empty."
            )

    def __len__(self) -> int:
        return len(self.data_source) if self.num_samples is None else self.num_samples

    def __iter__(self) -> Iterator[int]:
        n, total = len(self.data_source), len(self)
        generator = self.generator or Generator().manual_seed(default_generator.long_words(1).item())
        if self.replacement:
            for start in range(0, total, 32):  # a few at a time, as a huge total is a way to say "for ever"
                yield from generator.integers(min(32, total - start), 0, n).tolist()
            return
        # PyTorch shuffles once more than it needs to, which shows only in the user's own generator.
        for start in range(0, total + (self.generator is not None), n):
            yield from generator.permutation(n)[: total - start].tolist()


@dataclass(eq=False, repr=False)
class SubsetRandomSampler(Sampler[int]):
    """These indices, in a new order on each pass."""

    indices: Sequence[int]
    generator: Generator | None = None

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        for i in (self.generator or default_generator).permutation(len(self)).tolist():
            yield self.indices[i]


@dataclass(eq=False, repr=False)
class WeightedRandomSampler(Sampler[int]):
    """Draws each index as often as its weight is large, to balance classes, say."""

    weights: Any
    num_samples: int
    replacement: bool = True
    generator: Generator | None = None

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        weights = tensor(self.weights, np.float64)
        yield from weights.multinomial(self.num_samples, self.replacement, generator=self.generator).tolist()


@dataclass(eq=False, repr=False)
class BatchSampler(Sampler[list[Any]]):
    """What `sampler` yields, in lists of `batch_size`. The last may be shorter, unless it is dropped."""

    sampler: Iterable[Any]
    batch_size: int
    drop_last: bool

    def __post_init__(self) -> None:
        if type(self.batch_size) is bool or not isinstance(self.batch_size, int | np.integer) or self.batch_size < 1:
            raise ValueError(f"batch_size must be a whole number, 1 or more, not {self.batch_size!r}.")

    def __len__(self) -> int:
        full, rest = divmod(len(self.sampler), self.batch_size)  # type: ignore[arg-type]
        return full + bool(rest and not self.drop_last)

    def __iter__(self) -> Iterator[list[Any]]:
        stream = iter(self.sampler)
        while batch := list(itertools.islice(stream, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch
