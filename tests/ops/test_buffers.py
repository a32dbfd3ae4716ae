"""Reused memory is never memory that someone still holds, and little of it lies idle."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.ops import blas, buffers

SHAPE, FLOAT = (200, 200), np.dtype("float32")


@pytest.fixture(autouse=True)
def idle(monkeypatch):
    monkeypatch.setattr(buffers, "idle", {})
    buffers.empty(SHAPE, FLOAT)  # a size is reused only from the second time that it is asked for


def idle_bytes():
    return sum(len(block) for blocks in buffers.idle.values() for block in blocks)


def test_a_size_that_comes_again_reuses_memory():
    assert idle_bytes() == 0
    buffers.empty(SHAPE, FLOAT).fill(7)
    assert idle_bytes() == 160_000
    again = buffers.empty(SHAPE, FLOAT)
    assert idle_bytes() == 0 and (again == 7).all()


@pytest.mark.parametrize("hold", [lambda y: y, lambda y: y.T[3:], lambda y: y.numpy()[5], lambda y: y.numpy().data])
def test_a_result_or_any_view_of_it_keeps_its_numbers(hold):
    ones = tg.ones(SHAPE)
    held = hold(ones @ ones)
    for _ in range(3):
        assert (ones @ -ones).max() == -200
    assert idle_bytes() and (np.asarray(held) == 200).all()


def test_a_result_keeps_its_numbers_while_python_exits():
    program = """if True:
        import atexit
        atexit.register(lambda: print((ones @ -ones).max().item(), held.min().item()))
        import tinygrad_edu as tg
        ones = tg.ones(200, 200)
        ones @ ones
        held = ones @ ones
    """
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "-200.0 200.0\n"


def test_idle_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(buffers, "MOST", 1_000_000)
    arrays = [buffers.empty((25_000 + n % 40,), FLOAT) for n in range(200)]
    arrays += [buffers.empty(SHAPE, FLOAT) for _ in range(20)]
    while arrays:
        arrays.pop()
        assert idle_bytes() <= 1_000_000 and len(buffers.idle) <= 10


def test_kept_losses_hold_no_reused_memory():
    net, x, y = tg.nn.Linear(20, 200), tg.randn(400, 20), tg.randint(0, 200, (400,))
    losses, kept = [], []
    tracemalloc.start()
    for _ in range(20):
        losses.append(tg.nn.functional.cross_entropy(net(x), y))
        losses[-1].backward()
        kept.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert kept[-1] - kept[4] < 400 * 200 * 4  # fifteen losses hold less than the scores of one


def test_threads_never_share_a_buffer():
    def work(n):
        return all((tg.full(SHAPE, float(n)) @ tg.ones(SHAPE) == 200 * n).all() for _ in range(30))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


@pytest.mark.parametrize("rows, inner, columns", [(3, 4, 5), (10, 256, 784), (300, 20, 300), (300, 300, 10)])
@pytest.mark.parametrize("dtypes", ["ff", "fd", "qq"])
def test_every_route_to_a_product_gives_the_product(rows, inner, columns, dtypes):
    rng = np.random.default_rng(0)
    a, b = (
        rng.integers(-9, 9, shape).astype(d) for shape, d in zip([(rows, inner), (inner, columns)], dtypes, strict=True)
    )
    for _ in range(2):
        out = blas.product(a, b)
        np.testing.assert_array_equal(out, np.einsum("ij,jk", a, b), strict=True)
        assert out.flags.c_contiguous


@pytest.mark.parametrize("dtype", [tg.int8, tg.int64, tg.float64])
def test_large_tensors_join_as_small_ones_do(dtype):
    parts = [tg.ones(300, 200, dtype=tg.int16), tg.full((2, 200), 3, dtype=dtype)]
    small = tg.cat([part[-2:] for part in parts])
    for large in (tg.cat(parts), tg.cat(parts)):
        assert (large.shape, large.dtype, large[-4:].tolist()) == ((302, 200), small.dtype, small.tolist())


@pytest.mark.parametrize("other", [(), (200,), (2, 100)])
def test_large_tensors_that_do_not_join_are_refused(other):
    with pytest.raises(RuntimeError, match=r"cat cannot take shapes \(200, 200\) and"):
        tg.cat([tg.ones(SHAPE), tg.ones(other)])
