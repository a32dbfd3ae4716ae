import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.datasets import line, moons, spirals, xor


@pytest.mark.parametrize("make", [line, xor, moons, spirals])
def test_sets_are_seeded(make):
    assert make(7).X.dtype == tg.float32 and len(make(7).X) == 7
    assert tg.equal(make().X, make().X) and not tg.equal(make().X, make(seed=1).X)


def test_line():
    X, y = line(2000, [2, -3], 4, noise=0.5)
    error = y - (2 * X[:, 0] - 3 * X[:, 1] + 4)
    assert (error.mean().item(), error.std().item()) == pytest.approx((0, 0.5), abs=0.03)


def test_xor():
    X, y = xor(4, noise=0)
    assert sorted(X.tolist()) == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    assert y.tolist() == (X.prod(1) < 0).long().tolist()


def test_moons_are_half_circles():
    X, y = moons(noise=0)
    for around in X[y == 0] + tg.tensor([0.5, 0.25]), tg.tensor([0.5, 0.25]) - X[y == 1]:
        assert around.norm(dim=1).tolist() == pytest.approx([1] * 100) and around[:, 1].min() >= 0


def test_spiral_arms_are_evenly_turned():
    X, y = (part.numpy() for part in spirals(80, 4, noise=0))
    points = X[:, 0] + 1j * X[:, 1]
    np.testing.assert_allclose(points / abs(points) / np.exp(2j * np.pi * abs(points)), 1j**y, atol=1e-5)
    assert np.bincount(y).tolist() == [20] * 4


@pytest.mark.parametrize("options", [{"n": 0}, {"noise": -1}, {"classes": 0}])
def test_impossible_sets_are_refused(options):
    with pytest.raises(ValueError, match="or more"):
        spirals(**options)
