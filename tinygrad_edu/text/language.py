"""Judging a language model, and writing with one.

A model is an NGramModel, or a network from ids (batch, steps) to scores (batch, steps, vocabulary). A network with
a state is called as `scores, state = model(ids, state)`. One with none, such as a GPT, is called as `model(ids)`.
"""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..tensor import Tensor
from ..tensor.creation import tensor
from ..tensor.errors import ShapeError
from ..tensor.functions import multinomial
from ..tensor.generator import Generator
from ..tensor.modes import no_grad
from .ngram import NGramModel
from .tokens import words
from .vocabulary import Vocabulary, sequence


def perplexity(model: Any, ids: Any, *, context_length: int = 512) -> float:
    """exp of the mean of −log P(token | all before it), over every token but the first.

    A model with perplexity 7 is as unsure as if it chose among 7 tokens each time.
    A network with no state is shown `context_length` tokens at most, and at least half as many where there are.
    """
    ids = tensor(sequence(ids))
    if len(ids) < 2:
        raise ValueError(f"Perplexity needs a text of 2 or more tokens, not {len(ids)}.")
    if isinstance(model, NGramModel):
        with np.errstate(divide="ignore"):  # without smoothing, an unseen n-gram makes it infinite
            return float((-model.probabilities(ids)[1:].log().mean()).exp())
    reader, total, inputs = _Reader(model, context_length), 0.0, ids[:-1].tolist()
    while reader.done < len(inputs):
        scores = reader.advance(inputs)
        targets = ids[reader.done + 1 - len(scores) : reader.done + 1]
        total -= float(scores.log_softmax(1).gather(1, targets[:, None].long()).sum())
    with np.errstate(over="ignore"):
        return float(np.exp(total / (len(ids) - 1)))


def generate(
    model: Any,
    vocabulary: Vocabulary,
    prefix: Iterable[str],
    length: int,
    temperature: float = 1.0,
    generator: Generator | None = None,
    *,
    context_length: int = 512,
) -> list[str]:
    """The tokens of `prefix`, then `length` more, each drawn from the model given those before it.

    Below 1, `temperature` favours the likely tokens, and 0 always takes the likeliest. "<unk>" is never drawn.
    A network with no state is shown the last `context_length` tokens.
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
    ids, reader = vocabulary.encode(prefix).tolist(), _Reader(model, context_length)
    for _ in range(length):
        if isinstance(model, NGramModel):
            with np.errstate(divide="ignore"):
                scores = model.next_probabilities(ids).log()
        else:
            while reader.done < len(ids):
                scores = reader.advance(ids)[-1]
        if len(scores) != len(vocabulary):
            raise ValueError(
                f"The model scores {len(scores)} tokens, but the vocabulary has {len(vocabulary)}. "
                "Pass the vocabulary that it was trained with."
            )
        ids.append(1 + _draw(scores[1:], temperature, generator))
    return prefix + vocabulary.decode(ids[len(prefix) :])


class _Reader:
    """Shows a text to a network a piece at a time, so that a long text needs no more memory than a short one."""

    def __init__(self, model: Any, context_length: int) -> None:
        if context_length < 1:
            raise ValueError(f"context_length must be 1 or more, not {context_length}.")
        self.model, self.context_length = model, context_length
        self.piece = (context_length + 1) // 2
        self.done = 0  # how many tokens have been read
        self.state: Any = None

    def advance(self, ids: list[int]) -> Tensor:
        """Read the next piece of `ids`, and give the scores that follow each of its tokens."""
        stop = min(self.done + self.piece, len(ids))
        # A state remembers what came before the piece. A network with none must be shown that again.
        start = max(0, stop - self.context_length) if self.state is None else self.done
        scores, state = self._call(tensor([ids[start:stop]]))
        new = stop - self.done
        if len(scores) < new:  # to save time, some networks score only after the last token
            self.piece = 1
            return self.advance(ids)
        self.done, self.state = stop, state
        return scores[-new:]

    def _call(self, ids: Tensor) -> tuple[Tensor, Any]:
        """Record nothing and drop nothing out, then leave the model as it was."""
        wants_state = self.state is not None or _needs_two_arguments(self.model)
        training = [module for module in getattr(self.model, "modules", list)() if module.training]
        for module in training:
            module.training = False
        try:
            with no_grad():
                output = self.model(ids, self.state) if wants_state else self.model(ids)
        except Exception as error:
            error.add_note(f"The model was given {ids.shape[1]} tokens. If it takes fewer, pass context_length=.")
            raise
        finally:
            for module in training:
                module.training = True
        scores, state = output if isinstance(output, tuple | list) else (output, None)
        if scores.shape[:-1] not in (ids.shape, (1, 1)):
            raise ShapeError(f"The model's scores must be (1, {ids.shape[1]}, vocabulary), not {tuple(scores.shape)}.")
        return scores[0], state


def _needs_two_arguments(model: Any) -> bool:
    try:
        inspect.signature(getattr(model, "forward", model)).bind("ids")
    except TypeError:
        return True
    return False


def _draw(scores: Tensor, temperature: float, generator: Generator | None) -> int:
    if not scores.max().isfinite():
        raise ValueError("The model gives no known token a finite score. Has training diverged, or is smoothing 0?")
    if temperature == 0:
        return int(scores.argmax())
    return int(multinomial((scores.double() / temperature).softmax(0), 1, generator=generator))
