import itertools
import tracemalloc
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu.utils import data
from tinygrad_edu.utils.data import DataLoader, Subset, TensorDataset, random_split

Pair = namedtuple("Pair", "x y")


def plain(value):
    """A batch from either engine, in a form that compares containers, dtypes and values."""
    if hasattr(value, "requires_grad"):
        return str(value.dtype).split(".")[1], value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return (type(value), [plain(item) for item in value]) if isinstance(value, list | tuple) else value


def table(t, n=10):
    return t.utils.data.TensorDataset(t.arange(2.0 * n).reshape(n, 2), t.arange(n))


def stream(d):
    class Stream(d.IterableDataset):
        def __len__(self):
            return 5

        def __iter__(self):
            return ((i, np.ones(2) * i) for i in range(5))

    return Stream()


LOADERS = {
    "defaults": lambda t, d, g: d.DataLoader(table(t)),
    "in order": lambda t, d, g: d.DataLoader(table(t), 4, generator=g),
    "shuffled": lambda t, d, g: d.DataLoader(table(t), 4, shuffle=True),
    "own generator": lambda t, d, g: d.DataLoader(table(t), 4, shuffle=True, generator=g),
    "shared generator": lambda t, d, g: d.DataLoader(table(t), 5, shuffle=True, generator=t.manual_seed(3)),
    "drop last": lambda t, d, g: d.DataLoader(table(t), 4, True, drop_last=True, generator=g),
    "collate_fn": lambda t, d, g: d.DataLoader(table(t), 3, True, collate_fn=lambda batch: batch[::-1]),
    "list as sampler": lambda t, d, g: d.DataLoader(table(t), 2, sampler=[9, 0, -1]),
    "tensor as sampler": lambda t, d, g: d.DataLoader(table(t), 2, sampler=t.tensor([9, 0, 3])),
    "replacement": lambda t, d, g: d.DataLoader(table(t), 9, sampler=d.RandomSampler(range(10), True, 70, g)),
    "long pass": lambda t, d, g: d.DataLoader(table(t), 9, sampler=d.RandomSampler(range(10), num_samples=23)),
    "subset sampler": lambda t, d, g: d.DataLoader(table(t), 2, sampler=d.SubsetRandomSampler([1, 5, 7, 8, 9])),
    "weighted": lambda t, d, g: d.DataLoader(table(t), 4, sampler=d.WeightedRandomSampler([0.1, 3, 1, 2], 9)),
    "batch sampler": lambda t, d, g: d.DataLoader(table(t), batch_sampler=[[0, 3], (2,)]),
    "split by count": lambda t, d, g: d.DataLoader(d.random_split(table(t), [3, 7])[1], 3, True),
    "split by fraction": lambda t, d, g: d.DataLoader(d.random_split(table(t, 11), [0.3, 0.35, 0.35], g)[1], 3),
    "nested subsets": lambda t, d, g: d.DataLoader(d.Subset(d.Subset(table(t), range(2, 9)), t.tensor([4, 0])), 2),
    "subset of a list": lambda t, d, g: d.DataLoader(d.Subset(list("abcd"), np.array([3, 1, 0])), 2),
    "tensor": lambda t, d, g: d.DataLoader(t.eye(3), 2, True),
    "array": lambda t, d, g: d.DataLoader(np.arange(5, dtype=np.int32), 2),
    "empty": lambda t, d, g: d.DataLoader([], 2),
    "numbers": lambda t, d, g: d.DataLoader([(i, i / 3, i > 1, np.float32(i), str(i)) for i in range(3)], 2),
    "nested": lambda t, d, g: d.DataLoader([{"a": Pair(np.eye(2), [i, 2]), "b": t.ones(1)} for i in range(3)], 2),
    "no batches": lambda t, d, g: d.DataLoader([{"a": (np.ones(2), 1, "s")}, Pair(np.int64(1), 2.0)], None, True),
    "stream": lambda t, d, g: d.DataLoader(stream(d), 2),
}


@pytest.mark.parametrize("name", LOADERS)
def test_batches_and_the_random_numbers_around_them_are_pytorchs(name, torch):
    def run(t):
        t.manual_seed(1)
        own = t.Generator().manual_seed(2)
        loader, seen = LOADERS[name](t, t.utils.data, own), []
        for stop in (None, 1, 0, None):  # whole passes, and abandoned ones
            batches = iter(loader)
            seen.append(t.rand(1).item())
            seen += [
                (plain(b), t.rand(1).item(), t.rand(1, generator=own).item()) for b in itertools.islice(batches, stop)
            ]
        return len(loader), loader.batch_size, seen, t.rand(1).item(), t.rand(1, generator=own).item()

    assert run(tg) == run(torch)


def test_a_batch_is_one_indexing_operation_even_through_subsets():
    x = tg.ones(10, 2, requires_grad=True)
    part, _ = random_split(Subset(TensorDataset(x), range(8)), [6, 2])
    [batch] = next(iter(DataLoader(part, 6, shuffle=True)))
    assert batch.grad_fn.op.name == "index" and batch.grad_fn.parents[0].op is None
    batch.sum().backward()
    assert x.grad[:, 0].nonzero().flatten().tolist() == sorted(part.indices)


def test_subclasses_that_change_examples_are_honoured():
    class Flipped(TensorDataset):
        def __getitem__(self, i):
            return super().__getitem__(i)[0].flip(0)

    class Doubled(Subset):
        def __getitem__(self, i):
            return super().__getitem__(i) * 2

    flipped = Flipped(tg.tensor([[1, 2], [3, 4]]))
    assert next(iter(DataLoader(Subset(flipped, [0, 1]), 2))).tolist() == [[2, 1], [4, 3]]
    assert next(iter(DataLoader(Doubled(flipped, [1, 0]), 2))).tolist() == [[8, 6], [4, 2]]


@pytest.mark.parametrize("wrap", [tg.tensor, np.array])
def test_writing_to_a_batch_leaves_the_data_alone(wrap):
    dataset = TensorDataset(wrap([1.0, 2.0]))
    for (batch,) in DataLoader(dataset, 2):
        batch.zero_()
    assert dataset[:][0].tolist() == [1, 2]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("dtype", "wrap"),
    [("f4", TensorDataset), (">u2", TensorDataset), ("f4", lambda x: TensorDataset(tg.from_numpy(x))), ("f4", None)],
)
def test_a_memmap_is_read_a_batch_at_a_time(tmp_path, shuffle, dtype, wrap):
    big = np.memmap(tmp_path / "sparse", dtype, "w+", shape=(4096, 16384))  # 128 MB or more
    tracemalloc.start()
    try:
        batches = itertools.islice(DataLoader(wrap(big) if wrap else big, 2, shuffle), 50)
        shapes = [(batch[0] if wrap else batch).shape for batch in batches]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert shapes == [(2, 16384)] * 50 and peak < 2e6


def test_an_endless_sampler_starts_at_once():
    sampler = data.RandomSampler(range(5), replacement=True, num_samples=10**12)
    assert next(iter(DataLoader(range(5), 3, sampler=sampler))).shape == (3,)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: TensorDataset(tg.ones(3), tg.ones(4)), r"\[3, 4\] rows"),
        (lambda: TensorDataset([tg.ones(3)]), "one by one"),
        (lambda: random_split(range(5), [3, 3]), "add up to 5"),
        (lambda: random_split(range(5), [6, -1]), "negative"),
        (lambda: random_split(range(5), [0.5, 0.4]), "add up to 1"),
        (lambda: DataLoader([1], 0), "batch_size must be"),
        (lambda: DataLoader([1], 2.0), "batch_size must be"),
        (lambda: setattr(DataLoader([1]), "batch_size", 2), "batch_size cannot change"),
        (lambda: DataLoader([], shuffle=True), "left it empty"),
        (lambda: DataLoader([1], shuffle=True, sampler=[0]), "only one"),
        (lambda: DataLoader([1], 2, batch_sampler=[[0]]), "leave out batch_size"),
        (lambda: DataLoader([1], None, drop_last=True), "leave out drop_last"),
        (lambda: DataLoader(stream(data), shuffle=True), "no indices"),
        (lambda: DataLoader(zip([1], [2], strict=True)), "Make it a list"),
        (lambda: list(DataLoader([tg.ones(2), tg.ones(3)], 2)), r"\(2,\) and number 1 has \(3,\). Pad"),
        (lambda: list(DataLoader([[1], [1, 2]], 2)), "one length"),
        (lambda: list(DataLoader([None])), "batch of NoneType"),
        (lambda: data.Dataset()[0], "must define __getitem__"),
        (lambda: iter(data.IterableDataset()), "must define __iter__"),
        (lambda: iter(data.Sampler()), "must define __iter__"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        mistake()


def test_pandas_goes_through_a_tensor_dataset():
    table = pd.DataFrame({"x": [1.0, 2.0], "y": [0, 1]}, index=[7, 3])
    ((X, y),) = DataLoader(TensorDataset(table[["x"]], table.y), batch_size=2)
    assert (X.tolist(), y.tolist()) == ([[1], [2]], [0, 1])
    with pytest.raises(TypeError, match="TensorDataset"):
        DataLoader(table)


def test_with_workers_the_batches_are_pytorchs_with_none(torch):
    def batches(t, num_workers):
        t.manual_seed(0)
        return plain(list(t.utils.data.DataLoader(range(6), 2, True, num_workers=num_workers, collate_fn=noisy(t))))

    def noisy(t):
        return lambda rows: t.tensor(rows) + t.randint(100, (2,))

    assert batches(tg, num_workers=2) == batches(torch, num_workers=0)
