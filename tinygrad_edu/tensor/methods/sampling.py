"""The methods that draw random numbers."""

from typing import Any, Self

import numpy as np

from ..generator import Generator, default_generator
from .in_place import InPlace


class Sampling(InPlace):
    def uniform_(self, a: float = 0, b: float = 1, *, generator: Generator | None = None) -> Self:
        if a > b:
            raise ValueError(f"uniform_ draws from a up to b, but {a} is greater than {b}. Swap them.")
        kind = self._array.dtype.type
        unit = (generator or default_generator).uniform(self.numel(), self._float_dtype())
        # Rounding just once, as PyTorch's fused multiply-add does, gives its very bits.
        return self.copy_((unit.astype(float) * (kind(b) - kind(a)) + kind(a)).reshape(self.shape))

    def normal_(self, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Self:
        if not std >= 0:
            raise ValueError(f"A standard deviation cannot be {std}. Pass one of 0 or more.")
        unit = (generator or default_generator).normal(self.numel(), self._float_dtype())
        return self.copy_((unit * std + mean).reshape(self.shape))

    def _float_dtype(self) -> Any:
        if not self.dtype.is_floating_point:
            raise TypeError(f"These random numbers are floats, not {self.dtype}. For integers, use randint.")
        return self._array.dtype

    def multinomial(self, num_samples: int, replacement: bool = False, *, generator: Generator | None = None) -> Any:
        """Draw positions from each row of weights, which need not add up to 1."""
        weights = np.atleast_2d(self._array)
        if self.ndim not in (1, 2) or not (
            np.isfinite(weights).all() and (weights >= 0).all() and weights.any(1).all()
        ):
            raise ValueError(
                "multinomial takes a vector or matrix of finite weights, none negative and some positive in each row. "
                "If these are logits, apply softmax first."
            )
        if num_samples < 1 or (not replacement and num_samples > weights.shape[1]):
            raise ValueError(
                f"Cannot draw {num_samples} of {weights.shape[1]} items. Draw 1 or more, with replacement=True."
            )
        weights = weights if self.dtype.is_floating_point else weights.astype(float)
        drawn = (generator or default_generator).choose(weights, num_samples, replacement)
        return self._wrap(drawn.reshape(*self.shape[:-1], num_samples))
