"""Shifting and scaling values to mean 0 and variance 1."""

from typing import Any

from ...tensor import Tensor
from ...tensor.errors import ShapeError
from ...tensor.methods.base import sizes
from ...tensor.modes import no_grad


def layer_norm(input: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    """Normalise each example over its last dims."""
    shape = sizes([normalized_shape])
    if input.shape[-len(shape) :] != shape:
        raise ShapeError(f"An input of shape {tuple(input.shape)} must end in normalized_shape, which is {shape}.")
    _, centred, variance = _moments(input, tuple(range(-len(shape), 0)))
    return _rescale(centred, variance + eps, weight, bias)


def batch_norm(
    input: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    """Normalise each channel, dim 1: by the batch's statistics in training, else by the running ones."""
    given = [x for x in (running_mean, running_var, weight, bias) if x is not None]
    if input.ndim < 2 or any(x.shape != input.shape[1:2] for x in given):
        shapes = tuple(input.shape), tuple(given[0].shape) if given else "(channels,)"
        raise ShapeError(
            "An input of shape {} must have its channels, {}, along dim 1. Check num_features.".format(*shapes)
        )

    def per_channel(x: Any) -> Any:
        return x if x is None or input.ndim == 2 else x.reshape(-1, *[1] * (input.ndim - 2))

    if not training:
        centred, variance = input - per_channel(running_mean), per_channel(running_var)
    elif (n := input.numel() // input.shape[1]) < 2:
        raise ValueError(
            f"Batch normalisation needs more than one value per channel to train, but got shape {tuple(input.shape)}. "
            "Call model.eval() to predict, or pass drop_last=True to the DataLoader."
        )
    else:
        mean, centred, variance = _moments(input, (0, *range(2, input.ndim)))
        if running_mean is not None:
            with no_grad():
                running_mean += momentum * (mean.flatten() - running_mean)
                running_var += momentum * (variance.flatten() * (n / (n - 1)) - running_var)
    return _rescale(centred, variance + eps, per_channel(weight), per_channel(bias))


def _moments(x: Tensor, dims: tuple[int, ...]) -> tuple[Tensor, Tensor, Tensor]:
    mean = x.mean(dims, keepdim=True)
    centred = x - mean  # first, since E[x²] − E[x]² loses every digit when the mean is large
    return mean, centred, (centred * centred).mean(dims, keepdim=True)


def _rescale(centred: Tensor, variance: Tensor, weight: Any, bias: Any) -> Any:
    out = centred * (variance.rsqrt() if weight is None else variance.rsqrt() * weight)
    return out if bias is None else out + bias
