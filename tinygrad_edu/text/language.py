"""Judging a language model, and writing with one.

A model is an NGramModel, or a network that is called as `scores, state = model(ids, state)`, with
ids of shape (batch, steps) and scores of shape (batch, steps, vocabulary). Its first state is None.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..tensor import Tensor
from ..tensor.creation import tensor
from ..tensor.functions import multinomial
from ..tensor.generator import Generator
from ..tensor.modes import no_grad
from .ngram import NGramModel
from .tokens import words
from .vocabulary import Vocabulary, sequence

PIECE = 512  # steps scored at once, so that a long text needs no more memory than a short one


def perplexity(model: Any, ids: Any) -> float:
    """exp of the mean of −log P(token | all before it), over every token but the first.

    A model with perplexity 7 is as unsure as if it chose among 7 tokens each time.
    """
    ids = tensor(sequence(ids))
    if len(ids) < 2:
        raise ValueError(f"Perplexity needs a text of 2 or more tokens, not {len(ids)}.")
    if isinstance(model, NGramModel):
        with np.errstate(divide="ignore"):  # without smoothing, an unseen n-gram makes it infinite
            return float((-model.probabilities(ids)[1:].log().mean()).exp())
    total, state = 0.0, None
    for X, Y in zip(ids[:-1].split(PIECE), ids[1:].split(PIECE), strict=True):
        with _evaluating(model):
            scores, state = model(X[None], state)
        total -= float(scores[0].log_softmax(1).gather(1, Y[:, None].long()).sum())
    with np.errstate(over="ignore"):
        return float(np.exp(total / (len(ids) - 1)))


def generate(
    model: Any,
    vocabulary: Vocabulary,
    prefix: Iterable[str],
    length: int,
    temperature: float = 1.0,
    generator: Generator | None = None,
) -> list[str]:
    """The tokens of `prefix`, then `length` more, each drawn from the model given those before it.

    Below 1, `temperature` favours the likely tokens, and 0 always takes the likeliest. "<unk>" is never drawn.
    """
    if isinstance(prefix, str) and any(len(token) > 1 for token in vocabulary.decode(range(1, len(vocabulary)))):
        prefix = words(prefix)  # the vocabulary is of words, so its tokens are not the string's characters
    prefix = list(prefix)
    if not prefix or length < 0 or not temperature >= 0:
        raise ValueError(
            "Generation needs a prefix of 1 or more tokens, and a length and a temperature of 0 or more, "
            f"not {len(prefix)} tokens, {length} and {temperature}."
        )
    if len(vocabulary) == 1:
        raise ValueError("The vocabulary has only <unk>, which is never drawn. Use more text, or a lower min_count.")
    ids, state, read = vocabulary.encode(prefix).tolist(), None, 0
    for _ in range(length):
        if isinstance(model, NGramModel):
            with np.errstate(divide="ignore"):
                scores = model.next_probabilities(ids).log()
        else:
            with _evaluating(model):
                scores, state = model(tensor([ids[read:]]), state)
            scores, read = scores[0, -1], len(ids)
        if len(scores) != len(vocabulary):
            raise ValueError(
                f"The model scores {len(scores)} tokens, but the vocabulary has {len(vocabulary)}. "
                "Pass the vocabulary that it was trained with."
            )
        ids.append(1 + _draw(scores[1:], temperature, generator))
    return prefix + vocabulary.decode(ids[len(prefix) :])


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Record nothing and drop nothing out, then leave the model as it was."""
    training = [module for module in getattr(model, "modules", list)() if module.training]
    for module in training:
        module.training = False
    try:
        with no_grad():
            yield
    finally:
        for module in training:
            module.training = True


def _draw(scores: Tensor, temperature: float, generator: Generator | None) -> int:
    if not scores.max().isfinite():
        raise ValueError("The model gives no known token a finite score. Has training diverged, or is smoothing 0?")
    if temperature == 0:
        return int(scores.argmax())
    return int(multinomial((scores.double() / temperature).softmax(0), 1, generator=generator))
