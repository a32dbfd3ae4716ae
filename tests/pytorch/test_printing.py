import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.tensor import printing

SHAPES = st.sampled_from(
    [(), (0,), (0, 3), (1,), (7,), (30,), (2, 3), (2, 14), (2, 2, 2), (1200,), (40, 40), (9, 9, 20)]
)


@settings(max_examples=settings().max_examples * 6)
@given(
    SHAPES, st.sampled_from(["float32", "float64", "int64", "int32", "bool"]), st.integers(-6, 10), st.integers(0, 99)
)
def test_tensors_print_as_in_pytorch(torch, shape, dtype, magnitude, seed):
    numbers = np.random.default_rng(seed).uniform(-1, 1, shape) * 10.0 ** min(magnitude, 8 if "int" in dtype else 10)
    numbers = np.array(np.round(numbers) if seed % 3 == 0 else numbers, dtype)
    tracked = "float" in dtype and seed % 2 == 0
    if "float" in dtype and seed % 5 == 0:
        numbers.flat[:3] = [np.nan, -np.inf, 0]
    ours, theirs = (T.tensor(numbers, requires_grad=tracked) for T in (tg, torch))
    for show in (repr, "{}".format, lambda x: repr(x * x), lambda x: repr(x.shape[1:])):
        assert show(ours).replace("tg.", "torch.").split() == show(theirs).split()
        assert "tg." in show(ours) or show(ours) == show(theirs)


@pytest.mark.parametrize(
    "options", [{"precision": 2}, {"sci_mode": True}, {"threshold": 5, "edgeitems": 1}, {"linewidth": 30}]
)
def test_print_options(torch, options, monkeypatch):
    monkeypatch.setattr(printing, "style", printing.Style())
    texts = []
    for T in (tg, torch):
        T.set_printoptions(**options)
        texts.append(repr(T.arange(1, 13).reshape(2, 6) / 7))
    torch.set_printoptions(profile="default")
    assert texts[0] == texts[1]
