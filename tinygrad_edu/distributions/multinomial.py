"""The counts of repeated choices."""

from collections.abc import Sequence
from typing import Any

from ..tensor import Tensor
from ..tensor.creation import arange
from ..tensor.functions import stack
from .categorical import Categorical


class Multinomial:
    """How often each class comes up in `total_count` draws from `Categorical(probs, logits)`."""

    def __init__(self, total_count: int = 1, probs: Any = None, logits: Any = None) -> None:
        self.total_count, self._one_draw = total_count, Categorical(probs, logits)
        self.probs, self.logits = self._one_draw.probs, self._one_draw.logits

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        drawn = self._one_draw.sample([self.total_count, *sample_shape])
        return stack([(drawn == label).sum(0) for label in range(self.probs.shape[-1])], -1).to(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        counts = value.long()
        if (counts != value).any() or (counts < 0).any() or (counts.sum(-1) > self.total_count).any():
            raise ValueError(f"Counts are whole numbers, none negative, that add up to {self.total_count} at most.")
        log_factorials = arange(self.total_count + 1).double().clamp(min=1).log().cumsum(0)
        log_orderings = log_factorials[counts.sum(-1)] - log_factorials[counts].sum(-1)
        return log_orderings.to(self.logits.dtype) + (counts * self.logits.where(counts > 0, 0)).sum(-1)
