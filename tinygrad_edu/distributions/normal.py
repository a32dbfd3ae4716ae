"""The bell curve."""

import math
from collections.abc import Sequence
from typing import Any

from ..tensor import Tensor
from ..tensor.creation import as_tensor
from ..tensor.random import randn


class Normal:
    """Normal, with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        zeros = as_tensor(0.0 * loc * scale).detach()  # of the shape and the dtype that the two have together
        self.loc, self.scale = zeros + loc, zeros + scale
        if not (self.scale > 0).all():
            raise ValueError("The mean must be finite, and the scale more than 0. For a scale, try x.exp().")

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A draw that gradients flow through, to `loc` and `scale`."""
        return self.loc + self.scale * randn([*sample_shape, *self.loc.shape], dtype=self.loc.dtype)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.rsample(sample_shape).detach()

    def log_prob(self, value: Any) -> Tensor:
        return -0.5 * ((value - self.loc) / self.scale) ** 2 - self.scale.log() - 0.5 * math.log(2 * math.pi)
