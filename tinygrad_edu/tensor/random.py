"""Random tensors. After `manual_seed` they hold the same numbers as PyTorch's."""

from typing import Any

import numpy as np

from .. import ops
from .creation import leaf, zeros
from .generator import Generator, default_generator
from .public import Tensor


def rand(*shape: Any, generator: Generator | None = None, requires_grad: bool = False, **options: Any) -> Tensor:
    """Uniform on [0, 1)."""
    return zeros(*shape, **options).uniform_(generator=generator).requires_grad_(requires_grad)


def randn(*shape: Any, generator: Generator | None = None, requires_grad: bool = False, **options: Any) -> Tensor:
    """Normal, with mean 0 and standard deviation 1."""
    return zeros(*shape, **options).normal_(generator=generator).requires_grad_(requires_grad)


def rand_like(input: Tensor, *, dtype: Any = None, **options: Any) -> Tensor:
    return rand(input.shape, dtype=dtype or input.dtype, **options)


def randn_like(input: Tensor, *, dtype: Any = None, **options: Any) -> Tensor:
    return randn(input.shape, dtype=dtype or input.dtype, **options)


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, *, requires_grad: bool = False, **options: Any) -> Tensor:
    """Normal, of the given size, or with a tensor of means or of standard deviations."""
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    if size is None:
        if not tensors:
            raise TypeError("normal needs to know how many numbers to draw. Pass size=(...).")
        size, options = np.broadcast_shapes(*(x.shape for x in tensors)), {"dtype": tensors[0].dtype, **options}
    mean, std = (x.detach() if isinstance(x, Tensor) else x for x in (mean, std))
    if isinstance(std, Tensor):
        ops.check_any((std >= 0).all(), message="A standard deviation cannot be negative. Pass ones of 0 or more.")
    elif not np.all(std >= 0):
        raise ValueError(f"A standard deviation cannot be {std}. Pass one of 0 or more.")
    return randn(size, **options).mul_(std).add_(mean).requires_grad_(requires_grad)


def randint(
    low: Any = 0, high: Any = None, size: Any = None, *, generator: Generator | None = None, **options: Any
) -> Tensor:
    """Integers from low up to, but not including, high. `randint(high, size)` counts from 0."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if not isinstance(size, tuple | list):
        raise TypeError(f"randint needs its size as a tuple, as in randint(0, 10, (3,)), not {size!r}.")
    like = zeros(size, dtype=np.int64)
    drawn = ops.draw_integers(like, generator=generator or default_generator, low=int(low), high=int(high))
    return _finished(drawn, **options)


def _finished(drawn: Tensor, dtype: Any = None, **options: Any) -> Tensor:
    return leaf(drawn.to(dtype=dtype)._array, **options)


def randperm(n: int, *, generator: Generator | None = None, **options: Any) -> Tensor:
    if n < 0:
        raise ValueError(f"randperm shuffles 0 to n − 1, so n cannot be {n}.")
    return _finished(ops.draw_permutation(zeros(n), generator=generator or default_generator), **options)


def get_rng_state() -> Tensor:
    """The state of the random numbers. Save it, and a resumed run draws what an unbroken one would."""
    return leaf(default_generator.state())


def set_rng_state(new_state: Tensor) -> None:
    default_generator.restore(new_state._read())
