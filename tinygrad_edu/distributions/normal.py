"""The bell curve."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..tensor import Tensor
from ..tensor.creation import as_tensor
from ..tensor.dtypes import get_default_dtype
from ..tensor.random import randn


class Normal:
    """Normal, with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        floats = [x.dtype for x in (loc, scale) if isinstance(x, Tensor) and x.is_floating_point()]
        loc, scale = (as_tensor(x, floats[0] if floats else get_default_dtype()) for x in (loc, scale))
        shape = np.broadcast_shapes(loc.shape, scale.shape)
        # These are not copies, so the distribution follows its parameters as they are trained.
        self.loc, self.scale = (x if x.shape == shape else x.expand(shape) for x in (loc, scale))
        is_valid = ((self.scale > 0) & self.loc.isfinite()).all()
        ops.check_any(is_valid, message="The mean must be finite, and the scale more than 0. For a scale, try x.exp().")

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A draw that gradients flow through, to `loc` and `scale`."""
        return self.loc + self.scale * randn([*sample_shape, *self.loc.shape], dtype=self.loc.dtype)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.rsample(sample_shape).detach()

    def log_prob(self, value: Any) -> Tensor:
        return -0.5 * ((value - self.loc) / self.scale) ** 2 - self.scale.log() - 0.5 * math.log(2 * math.pi)
