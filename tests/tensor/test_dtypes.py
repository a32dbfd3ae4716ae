import numpy as np
import pytest

import tinygrad_edu as tg


@pytest.mark.parametrize("shape", [(), (2,)])
@pytest.mark.parametrize(
    "other", [2, 2.5, True, np.float64(2), np.int64(2), np.array([1, 2]), tg.tensor([1, 2]), [0.1, 2]]
)
def test_float32_stays_float32(shape, other):
    x = tg.ones(shape, requires_grad=True)
    results = [x + other, other * x, x / other, other**x, tg.maximum(x, other)]
    sum(y.sum() for y in results).backward()
    assert {y.dtype for y in [*results, x.grad]} == {tg.float32}


@pytest.mark.parametrize("op", [tg.add, tg.matmul, tg.nn.functional.linear, lambda a, b: tg.cat([a, b])])
def test_float64_promotes_and_each_gradient_keeps_its_dtype(op):
    narrow, wide = tg.ones(2, 2, requires_grad=True), tg.ones(2, 2, dtype=tg.float64, requires_grad=True)
    out = op(narrow, wide)
    out.sum().backward()
    assert (out.dtype, narrow.grad.dtype, wide.grad.dtype) == (tg.float64, tg.float32, tg.float64)


def test_python_floats_are_not_rounded_beside_float64():
    x = tg.ones(1, dtype=tg.float64)
    assert (x * [0.1]).item() == (x * 0.1).item() == tg.where(x < 0, x, 0.1).item() == tg.mul(0.1, x).item() == 0.1


def test_default_dtype():
    tg.set_default_dtype(tg.float64)
    try:
        made = [tg.tensor(1.0), tg.zeros(1), tg.randn(1), tg.arange(2) / 2, tg.nn.Linear(1, 1).weight]
        assert {x.dtype for x in made} == {tg.float64}
    finally:
        tg.set_default_dtype(tg.float32)


def test_dtypes_work_in_numpy():
    assert np.zeros(1, tg.float32).dtype == np.float32 == tg.float32
    assert tg.zeros(1, dtype=np.float64).dtype is tg.double
    assert tg.zeros(1).type("torch.LongTensor").dtype is tg.long


def test_only_real_float64_widens_a_list_or_a_numpy_call():
    x = tg.ones(2, requires_grad=True)
    made = [tg.tensor([tg.tensor(1.0), 0.5]), tg.full((1,), np.sqrt(2)), np.logaddexp(x, 0.0), np.outer(x, [1.0])]
    assert {y.dtype for y in made} == {tg.float32}
    assert tg.tensor([np.float32(1), np.float64(1)]).dtype == tg.float64
