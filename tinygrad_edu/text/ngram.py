"""The language model that only counts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..tensor import Tensor
from ..tensor.creation import tensor
from ..tensor.dtypes import float64
from .vocabulary import sequence


class NGramModel:
    """Predicts a token from the n − 1 before it, by how often it followed them in `ids`.

        P(token | context) = (count(context, token) + k·V·prior) / (count(context) + k·V)

    k is `smoothing` and V the size of the vocabulary. The prior is 1/V, which adds k to every
    count. With `backoff` it is the prediction from a context one token shorter.

    >>> NGramModel([0, 1, 0, 1, 0], vocabulary_size=2, n=2).probability(1, context=[0])
    0.75
    """

    def __init__(
        self, ids: Any, vocabulary_size: int, n: int = 2, smoothing: float = 1.0, backoff: bool = False
    ) -> None:
        if n < 1 or vocabulary_size < 1 or not smoothing >= 0:
            raise ValueError(
                "n and vocabulary_size must be 1 or more and smoothing 0 or more, "
                f"not {n}, {vocabulary_size} and {smoothing}."
            )
        self.vocabulary_size, self.n, self.smoothing, self.backoff = vocabulary_size, n, smoothing, backoff
        text = sequence(ids, vocabulary_size).tolist()
        self.counts: Counter[tuple[int, ...]] = Counter()  # of every run of 1 to n tokens
        for length in range(1, n + 1):
            self.counts.update(zip(*(text[i:] for i in range(length)), strict=False))
        self.contexts: Counter[tuple[int, ...]] = Counter()  # how often each was followed by anything
        for gram, count in self.counts.items():
            self.contexts[gram[:-1]] += count

    def probability(self, token: int, context: Sequence[int] = ()) -> float:
        """P(token | the last n − 1 ids of context). A shorter context is used as it is."""
        return self.probabilities([*self._recent(context), token])[-1].item()

    def probabilities(self, ids: Any) -> Tensor:
        """The probability of each token of a text, given those before it."""
        text = sequence(ids, self.vocabulary_size).tolist()
        contexts = (tuple(text[max(0, i + 1 - self.n) : i]) for i in range(len(text)))
        return tensor(list(map(self._probability, text, contexts)), float64)

    def next_probabilities(self, context: Any = ()) -> Tensor:
        """The probability of each token of the vocabulary, after this context."""
        before = tuple(sequence(self._recent(context), self.vocabulary_size).tolist())
        return tensor([self._probability(token, before) for token in range(self.vocabulary_size)], float64)

    def _recent(self, context: Any) -> Any:
        return context[max(0, len(context) + 1 - self.n) :]

    def _probability(self, token: int, context: tuple[int, ...]) -> float:
        prior = self._probability(token, context[1:]) if self.backoff and context else 1 / self.vocabulary_size
        imagined, seen = self.smoothing * self.vocabulary_size, self.contexts[context]
        return (self.counts[(*context, token)] + imagined * prior) / (seen + imagined) if seen else prior
