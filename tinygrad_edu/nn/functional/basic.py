"""Linear maps, lookups, activations and dropout."""

import math
import warnings
from typing import Any

from ... import ops
from ...tensor import Tensor
from ...tensor.creation import as_tensor
from ...tensor.errors import ShapeError, users_frame
from ...tensor.functions import tanh, where
from ...tensor.generator import default_generator
from ...tensor.methods.indexing import positions


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """input @ weightᵀ + bias"""
    if weight.ndim == 1:
        return input @ weight if bias is None else input @ weight + bias
    return ops.linear(input, weight, bias)


def embedding(input: Tensor, weight: Tensor, padding_idx: int | None = None) -> Tensor:
    """The row of `weight` for each token. The padding row is never trained."""
    tokens = positions(input, len(weight), "Token")
    rows = weight[tokens] if tokens.ndim else weight[tokens[None]][0]
    if padding_idx is None:
        return rows
    return rows.where((tokens != padding_idx % len(weight))[..., None], rows.detach())


def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """For each label, a row of zeros with a 1 at that position."""
    labels = as_tensor(input)
    if num_classes == -1 and not labels.numel():
        raise ShapeError("With no labels, the number of classes cannot be inferred. Pass num_classes.")
    classes = int(labels.max()) + 1 if num_classes == -1 else num_classes
    return ops.one_hot(positions(labels, classes, "Label"), classes=classes)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return input.relu_() if inplace else input.relu()


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    result = input.where(input > 0, input * negative_slope)
    return input.copy_(result) if inplace else result


def gelu(input: Tensor, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return input * (1 + tanh(math.sqrt(2 / math.pi) * (input + 0.044715 * input * input * input))) / 2
    if approximate != "none":
        raise ValueError(f"approximate must be 'none' or 'tanh', not {approximate!r}.")
    return input * ops.normal_cdf(input)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Any:
    """log(1 + exp(beta·x))/beta, a smooth ReLU. Past the threshold it is x itself."""
    scaled = input * beta
    return where(scaled > threshold, input, ops.softplus(scaled) / beta)


def softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    return input.softmax(_class_dim(input, dim), dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    return input.log_softmax(_class_dim(input, dim), dtype)


def _class_dim(input: Tensor, dim: int | None) -> int:
    if dim is None and input.ndim > 2:
        raise ShapeError(f"Which dim of shape {tuple(input.shape)} holds the classes? Say so, as in dim=-1.")
    return -1 if dim is None else dim


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability p, and scale up the rest so that the mean stays the same."""
    if not 0 <= p <= 1:
        raise ValueError(f"Dropout's p is a probability, from 0 to 1, not {p}.")
    if not training or p == 0:
        return input
    if not input.is_floating_point():
        raise TypeError(f"Dropout scales what it keeps, so it takes floats, not {input.dtype}. Call .float() first.")
    scale = ops.draw_dropout(input, generator=default_generator, p=p)
    return input.mul_(scale) if inplace else input * scale


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout of whole channels, since neighbouring pixels say much the same."""
    if input.ndim != 4:
        message = (
            f"dropout2d is for (batch, channels, height, width). Of shape {tuple(input.shape)}, it drops along dim 1."
        )
        warnings.warn(message, stacklevel=users_frame()[1])
    one_for_each_channel = input.new_ones((*input.shape[:2], *[1] * (input.ndim - 2)))
    scale = dropout(one_for_each_channel, p, training)
    if not training:
        return input
    return input.mul_(scale) if inplace else input * scale
