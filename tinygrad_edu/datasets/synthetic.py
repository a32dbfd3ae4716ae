"""Made-up data, simple enough to plot. Each set has its own seed, and leaves `manual_seed`'s numbers alone."""

from collections.abc import Sequence

import numpy as np

from ..ops import Array
from ..tensor.creation import tensor
from .table import Table


def line(
    n: int = 100, weight: float | Sequence[float] = 2.0, bias: float = 1.0, *, noise: float = 0.1, seed: int = 0
) -> Table:
    """y = X @ weight + bias + noise, with a standard normal feature for each weight."""
    random, weights = _random(n, noise, seed), np.ravel(weight)
    X = random.randn(n, len(weights))
    return _table(X, (X @ weights + bias + noise * random.randn(n)).astype(np.float32))


def xor(n: int = 200, *, noise: float = 0.2, seed: int = 0) -> Table:
    """Clusters at (±1, ±1), labelled 1 where the signs differ. No straight line parts them."""
    random = _random(n, noise, seed)
    corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])[np.arange(n) % 4]
    return _table(corners + noise * random.randn(n, 2), np.arange(n) % 2, classes=2)


def moons(n: int = 200, *, noise: float = 0.1, seed: int = 0) -> Table:
    """Two half circles, each reaching into the other."""
    random, labels = _random(n, noise, seed), np.arange(n) % 2
    upper = _polar(1, random.uniform(0, np.pi, n)) - [0.5, 0.25]
    return _table(np.where(labels[:, None], -upper, upper) + noise * random.randn(n, 2), labels, classes=2)


def spirals(n: int = 300, classes: int = 3, *, noise: float = 0.03, seed: int = 0) -> Table:
    """An arm for each class, winding once around the origin."""
    if classes < 1:
        raise ValueError(f"Spirals need 1 or more classes, not {classes}.")
    random, labels = _random(n, noise, seed), np.arange(n) % classes
    radius = random.uniform(0.1, 1, n)
    arms = _polar(radius, 2 * np.pi * (radius + labels / classes))
    return _table(arms + noise * random.randn(n, 2), labels, classes)


def _random(n: int, noise: float, seed: int) -> np.random.RandomState:
    if n < 1 or not noise >= 0:
        raise ValueError(f"n must be 1 or more and noise 0 or more, not {n} and {noise}.")
    return np.random.RandomState(seed)  # the one generator whose numbers NumPy promises never to change


def _polar(radius: Array, angle: Array) -> Array:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)


def _table(X: Array, y: Array, classes: int = 0) -> Table:
    features = tuple(f"x{i + 1}" for i in range(X.shape[1]))
    return Table(tensor(X, np.float32), tensor(y), features, tuple(map(str, range(classes))))
