"""One choice among classes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..tensor import Tensor
from ..tensor.creation import as_tensor


class Categorical:
    """A class, chosen by `probs` (weights, which need not add up to 1) or by `logits`. The last dim is the classes.

    >>> tg.distributions.Categorical(tg.tensor([1.0, 3.0])).log_prob(tg.tensor(1)).exp()
    tensor(0.7500)
    """

    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        if (probs is None) == (logits is None):
            raise ValueError("Pass either probs or logits, and not both.")
        if logits is not None:
            self.logits = as_tensor(logits).log_softmax(-1)
            self.probs = self.logits.exp()
            return
        weights = as_tensor(probs)
        total = weights.sum(-1, keepdim=True)
        advice = "probs cannot be negative, NaN or all zero. If these are scores, pass logits=scores."
        ops.check_any((weights >= 0).all() & (total > 0).all(), message=advice)
        self.probs = weights / total
        tiny = float(np.finfo(self.probs.dtype.dtype).eps)
        self.logits = self.probs.clamp(tiny, 1 - tiny).log()  # as in PyTorch, the logarithm stays finite

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        *batch, classes = self.probs.shape
        drawn = self.probs.reshape(-1, classes).multinomial(math.prod(sample_shape), replacement=True)
        return drawn.T.reshape([*sample_shape, *batch])

    def log_prob(self, value: Tensor) -> Tensor:
        *batch, classes = self.logits.shape
        shape = np.broadcast_shapes(value.shape, batch)
        return self.logits.expand(*shape, classes).gather(-1, value.long().expand(shape)[..., None])[..., 0]

    def entropy(self) -> Tensor:
        return -(self.probs * self.logits.where(self.probs > 0, 0)).sum(-1)
