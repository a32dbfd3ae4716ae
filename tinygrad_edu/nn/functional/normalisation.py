"""Shifting and scaling values to mean 0 and variance 1."""

from typing import Any

from ... import ops
from ...tensor import Tensor
from ...tensor.errors import ShapeError
from ...tensor.methods.base import sizes
from ...tensor.modes import no_grad


def layer_norm(input: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    """Normalise each example over its last dims."""
    shape = sizes([normalized_shape])
    if input.shape[-len(shape) :] != shape:
        raise ShapeError(f"An input of shape {tuple(input.shape)} must end in normalized_shape, which is {shape}.")
    out = ops.normalise(input, 1, 0, dims=tuple(range(input.ndim - len(shape), input.ndim)), eps=eps)
    out = out if weight is None else out * weight
    return out if bias is None else out + bias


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
        channels = f", {tuple(given[0].shape)}," if given else ""
        raise ShapeError(
            f"An input of shape {tuple(input.shape)} must have its channels{channels} along dim 1. Check num_features."
        )

    def per_channel(x: Any, default: Any = None) -> Any:
        return default if x is None else x.reshape(1, -1, *[1] * (input.ndim - 2))

    weight, bias = per_channel(weight, 1), per_channel(bias, 0)
    if not training:
        return (input - per_channel(running_mean)) * (weight / (per_channel(running_var) + eps).sqrt()) + bias
    if (n := input.numel() // input.shape[1]) < 2:
        raise ValueError(
            f"Batch normalisation needs more than one value per channel to train, but got shape {tuple(input.shape)}. "
            "Call model.eval() to predict, or pass drop_last=True to the DataLoader."
        )
    # The dims are listed in the order of memory. After a convolution, the batch is innermost.
    dims = (0, *range(2, input.ndim)) if input.is_contiguous() else (*range(2, input.ndim), 0)
    if running_mean is not None:
        with no_grad():
            mean = input.mean(dims, keepdim=True)
            centred = input - mean
            variance = ops.mean_product(centred, centred, dims) * (n / (n - 1))
            running_mean += momentum * (mean.flatten() - running_mean)
            running_var += momentum * (variance.flatten() - running_var)
    return ops.normalise(input, weight, bias, dims=dims, eps=eps)
