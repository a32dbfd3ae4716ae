"""The models of a first course, ready made. There is no trainer: the training loop is the lesson.

Classifiers return raw scores (logits), which is what the stable losses take.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from . import nn
from .tensor import Tensor


class LinearRegression(nn.Module):
    """X·w + b: one number for each row. Train it with `mse_loss`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, 1)

    def forward(self, X: Tensor) -> Tensor:
        return self.linear(X).squeeze(-1)


class LogisticRegression(LinearRegression):
    """The same line, read as the log-odds of class 1. Train it with `binary_cross_entropy_with_logits`."""

    def probabilities(self, X: Tensor) -> Tensor:
        return self(X).sigmoid()

    def predict(self, X: Tensor) -> Tensor:
        return (self(X) > 0).long()


class SoftmaxRegression(nn.Module):
    """A linear score for each class. Pictures are flattened first. Train it with `cross_entropy`."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, classes)

    def forward(self, X: Tensor) -> Tensor:
        return self.linear(_rows(X))

    def probabilities(self, X: Tensor) -> Tensor:
        return self(X).softmax(-1)

    def predict(self, X: Tensor) -> Tensor:
        return self(X).argmax(-1)


class MLP(nn.Module):
    """Linear layers with an activation between them, and none after the last. Pictures are flattened first.

    >>> tg.models.MLP(3, 4, 1, activation=tg.nn.Tanh)(tg.zeros(5, 3)).shape == (5, 1)
    True
    """

    def __init__(self, *sizes: int, activation: Callable[[], nn.Module] = nn.ReLU) -> None:
        super().__init__()
        if len(sizes) < 2:
            raise ValueError(f"An MLP takes its sizes one by one, inputs first, as in MLP(64, 32, 10), not {sizes}.")
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), activation())]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, X: Tensor) -> Tensor:
        return self.layers(_rows(X))


class RNNLanguageModel(nn.Module):
    """Scores the next token after each token. `layer` is nn.RNN, nn.GRU or nn.LSTM.

    Tokens of shape (batch, steps) give scores of shape (batch, steps, vocabulary), and the last
    state. Pass that state back in to carry on where these tokens ended.
    """

    def __init__(self, vocabulary_size: int, hidden_size: int, layer: type[nn.RNNBase] = nn.RNN) -> None:
        super().__init__()
        self.rnn = layer(vocabulary_size, hidden_size, batch_first=True)
        self.output = nn.Linear(hidden_size, vocabulary_size)

    def forward(self, tokens: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        one_hot = nn.functional.one_hot(tokens, self.rnn.input_size).to(next(self.parameters()).dtype)
        hidden, state = self.rnn(one_hot, state)
        return self.output(hidden), state


def _rows(X: Tensor) -> Tensor:
    return X.flatten(1) if X.ndim > 2 else X
