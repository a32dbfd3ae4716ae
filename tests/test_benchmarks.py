"""The benchmark compares like with like. Its timings are never tested."""

import importlib
from pathlib import Path

import pytest

from tinygrad_edu import ops


@pytest.fixture
def measure(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return lambda peer, name: importlib.import_module("one").measure(peer, name, 0.1, 0, tmp_path / "reference.npz")


@pytest.mark.parametrize("name", ["logistic", "softmax", "mlp-small", "loop-32", "rnn-32"])
def test_hand_derived_gradients_equal_ours(measure, name):
    assert measure("tinygrad_edu", name)
    assert measure("NumPy by hand", name)
    assert measure("compiled", name)


def test_a_peer_that_differs_is_not_timed(measure, monkeypatch):
    monkeypatch.setattr(ops.relu, "rules", [lambda grad, out, x: grad])
    measure("tinygrad_edu", "mlp-small")
    with pytest.raises(SystemExit, match="not timed"):
        measure("NumPy by hand", "mlp-small")
