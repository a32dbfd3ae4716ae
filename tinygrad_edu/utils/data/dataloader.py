"""From a data set to batches of tensors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic

import numpy as np

from ...tensor import Tensor, array_of
from ...tensor.creation import tensor
from ...tensor.errors import ShapeError
from ...tensor.functions import stack
from ...tensor.generator import Generator, default_generator
from .dataset import Example, IterableDataset, Subset, TensorDataset
from .sampler import BatchSampler, RandomSampler, SequentialSampler


class DataLoader(Generic[Example]):
    """Loop over this for one pass through a data set, a batch at a time.

    `collate_fn` turns a list of examples into a batch. With `batch_size=None` they come singly.
    `num_workers` and `pin_memory` do nothing here, so the batches are PyTorch's with `num_workers=0`.
    Its workers each have a seed of their own, so with them a data set that draws random numbers gives others.

    >>> from tinygrad_edu.utils.data import DataLoader, TensorDataset
    >>> for x, y in DataLoader(TensorDataset(tg.arange(3.0), tg.tensor([1, 0, 1])), batch_size=2):
    ...     print(x, y)
    tensor([0., 1.]) tensor([1, 0])
    tensor([2.]) tensor([1])
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        *,
        generator: Generator | None = None,
    ) -> None:
        orders = bool(shuffle) + (sampler is not None) + (batch_sampler is not None)
        if orders > 1:
            raise ValueError("shuffle, sampler and batch_sampler each set the order. Pass only one of them.")
        if batch_sampler is not None and (batch_size != 1 or drop_last):
            raise ValueError("A batch_sampler makes the batches itself, so leave out batch_size and drop_last.")
        if batch_size is None and drop_last:
            raise ValueError("With batch_size=None there are no batches, so leave out drop_last.")
        if isinstance(dataset, IterableDataset):
            if orders:
                raise ValueError("An IterableDataset has no indices to reorder. Shuffle inside its __iter__.")
            sampler = dataset
        elif hasattr(dataset, "iloc"):
            raise TypeError("A pandas table is indexed by label, not by example. Wrap it: TensorDataset(X, y).")
        elif not hasattr(dataset, "__getitem__"):
            raise TypeError(f"A data set needs an index, and a {type(dataset).__name__} has none. Make it a list.")
        elif sampler is None:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.generator = batch_size, drop_last, generator
        self.num_workers, self.pin_memory = num_workers, pin_memory
        self.collate_fn = collate_fn or (_convert if batch_sampler is None else default_collate)
        self._plan: Any = sampler if batch_sampler is None else batch_sampler

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("dataset", "sampler", "batch_sampler", "batch_size", "drop_last") and hasattr(self, "_plan"):
            raise ValueError(f"The batches are already planned, so {name} cannot change. Make a new DataLoader.")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._plan)

    def __iter__(self) -> Iterator[Any]:
        steps = iter(self._plan)
        # PyTorch draws a seed for its workers here. So must we, for the numbers after it to be the same.
        (self.generator or default_generator).long_words(1)
        return map(self.collate_fn if isinstance(self.dataset, IterableDataset) else self._fetch, steps)

    def _fetch(self, index: Any) -> Any:
        if self.batch_sampler is None:
            return self.collate_fn(self.dataset[index])
        if self.collate_fn is default_collate and _is_table(self.dataset):
            return _convert(self.dataset[list(index)])  # all the rows at once, which is much faster
        return self.collate_fn([self.dataset[i] for i in index])


def _is_table(dataset: Any) -> bool:
    """Does a list of indices give a whole batch? A subclass with a `__getitem__` of its own may not allow that."""
    if type(dataset).__getitem__ is Subset.__getitem__:
        return _is_table(dataset.dataset)
    return type(dataset).__getitem__ is TensorDataset.__getitem__ or isinstance(dataset, Tensor) or _is_numpy(dataset)


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack examples along a new first dim. Tuples, lists and dicts are stacked field by field."""
    first = batch[0]
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, int | float):
        return tensor(np.array(batch))  # by way of NumPy, as PyTorch makes float64 of Python floats here
    if isinstance(first, Tensor) or _is_numpy(first):
        _require_alike([np.shape(array_of(example)) for example in batch], "shape")
        return stack(batch) if isinstance(first, Tensor) else tensor(np.array(batch))
    if isinstance(first, Mapping):
        return {key: default_collate([example[key] for example in batch]) for key in first}
    if isinstance(first, Sequence):
        _require_alike(list(map(len, batch)), "length")
        return _like(first, map(default_collate, zip(*batch, strict=True)))
    raise TypeError(
        f"Cannot make a batch of {type(first).__name__} objects. Have the data set return tensors, arrays, "
        "numbers or strings, or tuples and dicts of them. Or pass a collate_fn."
    )


def _convert(example: Any) -> Any:
    """An example or a batch, with tensors for its arrays."""
    if isinstance(example, Mapping):
        return {key: _convert(value) for key, value in example.items()}
    if isinstance(example, list | tuple):
        return _like(example, map(_convert, example))
    return tensor(example) if _is_numpy(example) else example


def _is_numpy(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"


def _like(example: Any, fields: Iterable[Any]) -> Any:
    return example._make(fields) if hasattr(example, "_make") else list(fields)  # a named tuple keeps its names


def _require_alike(sizes: list[Any], what: str) -> None:
    for i, size in enumerate(sizes):
        if size != sizes[0]:
            raise ShapeError(
                f"The examples in a batch must have one {what}, but the first has {sizes[0]} and number {i} "
                f"has {size}. Pad them, in the data set or in a collate_fn. "
                "For a pair of tables, use TensorDataset(X, y)."
            )
