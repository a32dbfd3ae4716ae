"""Runs one piece of code on both engines, with the same drawn inputs, and compares everything."""

import numpy as np
from hypothesis import strategies as st

import tinygrad_edu as tg


class Inputs:
    """Draws inputs for the first engine, and replays them for the second."""

    def __init__(self, engine, dtype, seed, draw):
        self.engine, self.dtype, self.draw = engine, dtype, draw
        self.rng, self.leaves = np.random.default_rng(seed), []

    def int(self, low=1, high=3):
        return self.draw(st.integers(low, high))

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def flag(self):
        return self.pick(False, True)

    def shape(self, fewest=0, most=3, smallest=1):
        return tuple(self.int(smallest) for _ in range(self.int(fewest, most)))

    def const(self, shape, low=-2.0, high=2.0):
        return self.engine.tensor(self.rng.uniform(low, high, shape).astype(self.dtype))

    def x(self, shape=None, low=-2.0, high=2.0):
        self.leaves.append(self.const(self.shape(smallest=0) if shape is None else shape, low, high).requires_grad_())
        return self.leaves[-1]

    def positive(self, shape=None):
        return self.x(shape, 0.3, 2.0)

    def ints(self, shape, low=0, high=3):
        return self.engine.tensor(self.rng.integers(low, high, shape))

    def mask(self, shape):
        return self.ints(shape, 0, 2) > 0

    def beside(self, x):
        """A shape that broadcasts to x's."""
        return tuple(self.pick(n, 1) for n in x.shape[self.int(0, x.ndim) :])

    def dim(self, x):
        return self.int(-max(x.ndim, 1), max(x.ndim, 1) - 1)

    def dims(self, x):
        return tuple(dim - x.ndim * self.flag() for dim in range(x.ndim) if self.flag()) or self.dim(x)

    def layer(self, module):
        module.to(getattr(self.engine, self.dtype))
        self.leaves += module.parameters()
        return module


def flatten(result):
    if isinstance(result, dict):
        return flatten(list(result.items()))
    return [item for part in result for item in flatten(part)] if isinstance(result, tuple | list) else [result]


def outcome(case, inputs):
    """The results, and then the gradient of a weighted sum of them for each leaf."""
    inputs.engine.manual_seed(int(inputs.rng.integers(2**40)))
    results = flatten(case(inputs.engine, inputs))
    tracked = [y for y in results if getattr(y, "requires_grad", False)]
    if tracked:
        sum((y * inputs.const(tuple(y.shape))).sum() for y in tracked).backward()
    return results + [x.detach() * 0 if x.grad is None else x.grad for x in inputs.leaves]


def assert_twins(case, torch, data):
    dtype, seed, drawn = data.draw(st.sampled_from(["float32", "float64"])), data.draw(st.integers(0, 999)), []

    def record(strategy):
        drawn.append(data.draw(strategy))
        return drawn[-1]

    theirs = outcome(case, Inputs(torch, dtype, seed, record))
    ours = outcome(case, Inputs(tg, dtype, seed, lambda _: drawn.pop(0)))
    assert len(ours) == len(theirs)
    for got, want in zip(ours, theirs, strict=True):
        if isinstance(want, torch.Tensor):
            got, want = got.detach().numpy(), want.detach().numpy()
            close = 2e-4 if want.dtype == np.float32 else 1e-6  # layers are initialised in float32
            np.testing.assert_allclose(
                got, want, close, close * np.abs(want[np.isfinite(want)]).max(initial=1), strict=True
            )
        else:
            assert got == want
