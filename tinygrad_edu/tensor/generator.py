"""Random numbers, drawn exactly as PyTorch draws them, so that a seed gives the same run."""

import math
import os
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..ops import Array
from .devices import check_device
from .modes import report_escape


class Generator:
    """A stream of random numbers. Everything is made from 32-bit words of a Mersenne Twister."""

    def __init__(self, device: Any = None) -> None:
        check_device(device)
        self.manual_seed(67280421310721)  # PyTorch's default

    def manual_seed(self, seed: int) -> Self:
        report_escape("seeds the random numbers")
        self._seed = int(seed)
        self._spare: float | None = None  # normals come in pairs
        vars(self).pop("_twister", None)
        return self

    def initial_seed(self) -> int:
        report_escape("reads the seed of the random numbers")
        return self._seed

    @cached_property
    def _twister(self) -> Any:  # made on first use, because importing np.random takes a while
        twister: Any = np.random.MT19937(0)
        twister.state = np.random.RandomState(self._seed & 0xFFFFFFFF).get_state(legacy=False)  # the classic seeding
        return twister

    def state(self) -> Array:
        """Everything that decides the numbers to come, as bytes."""
        report_escape("reads the state of the random numbers")
        key, position = self._twister.state["state"].values()
        return np.array([*key, position, math.nan if self._spare is None else self._spare]).view(np.uint8)

    def restore(self, state: Array) -> None:
        report_escape("sets the state of the random numbers")
        state = np.asarray(state)
        if state.dtype != np.uint8 or state.shape != (626 * 8,):
            raise ValueError("This is not a random state of ours. Pass what get_rng_state() returned.")
        *key, position, spare = np.array(state).view(float)
        self._twister.state = {
            "bit_generator": "MT19937",
            "state": {"key": np.array(key, np.uint32), "pos": int(position)},
        }
        self._spare = None if math.isnan(spare) else spare

    get_state, set_state = state, restore

    def words(self, n: int) -> Array:
        return self._twister.random_raw(n)

    def long_words(self, n: int) -> Array:
        words = self.words(2 * n)
        return words[::2] << 32 | words[1::2]

    def uniform(self, n: int, dtype: Any = np.float64) -> Array:
        """n numbers in [0, 1), each with as many random bits as the dtype holds."""
        bits = np.finfo(dtype).nmant + 1
        words = self.long_words(n) if bits > 32 else self.words(n)
        return (words & (2**bits - 1)).view(np.int64).astype(dtype) * 2.0**-bits

    def integers(self, n: int, low: int, high: int) -> Array:
        if low >= high:
            raise ValueError(f"There are no integers from {low} up to {high}: high must be greater than low.")
        words = self.long_words(n) if high - low >= 2**28 else self.words(n)
        return (words % (high - low)).astype(np.int64) + low

    def normal(self, n: int, dtype: Any) -> Array:
        """n standard normal numbers, by the Box–Muller transform."""
        if n < 16:
            return np.array(self._few_normals(n), dtype)
        out = self.uniform(n, np.promote_types(dtype, np.float32))
        out[: n - n % 16] = _box_muller(out[: n - n % 16])
        if n % 16:
            out[-16:] = _box_muller(self.uniform(16, out.dtype))
        return out.astype(dtype, copy=False)

    def _few_normals(self, n: int) -> list[float]:
        found = [] if self._spare is None else [self._spare]
        for turn, u in self.uniform((n - len(found) + 1) // 2 * 2).reshape(-1, 2).tolist():
            radius, angle = math.sqrt(-2 * math.log1p(-u)), 2 * math.pi * turn
            found += [radius * math.cos(angle), radius * math.sin(angle)]
        self._spare = found[n] if len(found) > n else None
        return found[:n]

    def permutation(self, n: int) -> Array:
        """A Fisher–Yates shuffle of 0 … n − 1."""
        places = np.arange(n)
        order = places.tolist()
        partners = places[:-1] + self.words(max(n - 1, 0)).astype(int) % (n - places[:-1])
        for i, j in enumerate(partners.tolist()):
            order[i], order[j] = order[j], order[i]
        return np.array(order, np.int64)

    def choose(self, weights: Array, n: int, replacement: bool) -> Array:
        """For each row of weights, n positions, each as likely as its weight is large."""
        if n == 1 or not replacement:  # a race, in which a heavier item tends to arrive sooner
            speeds = weights / -np.log1p(-self.uniform(weights.size)).reshape(weights.shape).astype(weights.dtype)
            return speeds.argmax(1) if n == 1 else np.argsort(-speeds, axis=1, kind="stable")[:, :n]
        sums = np.cumsum(weights, axis=1)
        return np.array([np.searchsorted(row / row[-1], self.uniform(n)) for row in sums])


def _box_muller(uniform: Array) -> Array:
    blocks = uniform.reshape(-1, 2, 8)
    radius, angle = np.sqrt(-2 * np.log(1 - blocks[:, 0])), 2 * math.pi * blocks[:, 1]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()


default_generator = Generator().manual_seed(int.from_bytes(os.urandom(8)))


def initial_seed() -> int:
    return default_generator.initial_seed()


def manual_seed(seed: int) -> Generator:
    """Make the random numbers from here on repeatable, and the same as PyTorch's."""
    return default_generator.manual_seed(seed)
