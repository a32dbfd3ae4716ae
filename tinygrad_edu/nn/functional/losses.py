"""Losses. Each gives one number per example, which `reduction` then averages, sums or leaves."""

import warnings
from itertools import dropwhile
from typing import Any

import numpy as np

from ... import ops
from ...tensor import Tensor
from ...tensor.arrays import TUPLE_ADVICE
from ...tensor.creation import as_tensor
from ...tensor.errors import ShapeError, users_frame
from ...tensor.functions import where
from ...tensor.methods.indexing import positions


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    return _reduce((input - _matching(input, target)) ** 2, reduction)


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    return _reduce(abs(input - _matching(input, target)), reduction)


def smooth_l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0) -> Tensor:
    """Squared error within `beta` of the target, and absolute error beyond."""
    if beta < 0:
        raise ValueError(f"beta is a distance, so it cannot be {beta}.")
    error = input - _matching(input, target)
    near = error.clamp(-beta, beta) ** 2 / (2 * beta or 1)
    return _reduce(where(abs(error) < beta, near, abs(error) - beta / 2), reduction)


def binary_cross_entropy(input: Tensor, target: Tensor, weight: Any = None, *, reduction: str = "mean") -> Tensor:
    """−y·log(p) − (1 − y)·log(1 − p), for probabilities p."""
    _check_probabilities(input, "input", "Apply sigmoid first, or use BCEWithLogitsLoss.")
    _check_probabilities(target := _matching(input, target), "target", "Label the classes 0 and 1.")
    return _reduce(_weighted(ops.bce(input, target), weight), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
) -> Tensor:
    """The same loss for p = sigmoid(input), and exact however large the input is."""
    _check_probabilities(target := _matching(input, target), "target", "Label the classes 0 and 1.")
    _warn_if_squashed(input, ops.sigmoid)
    if reduction == "mean" and weight is None and pos_weight is None and input.ndim == target.ndim and input.numel():
        return ops.mean_bce_with_logits(input, target)
    losses = ops.bce_with_logits(input, target)
    if pos_weight is not None:
        losses = losses + _weighted(target * ops.softplus(-_unless_zero(target, input)), pos_weight - 1)
    return _reduce(_weighted(losses, weight), reduction)


def nll_loss(
    input: Tensor, target: Tensor, weight: Any = None, *, ignore_index: int = -100, reduction: str = "mean"
) -> Tensor:
    """Minus the log-probability of each example's label."""
    _warn_if_squashed(input, ops.softmax, "log-probabilities. Use log_softmax in its place")
    return _by_label(
        lambda rows, labels: -rows[np.arange(len(rows)), labels], input, target, weight, ignore_index, reduction
    )


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """−log softmax(input) at each label. A target of floats, shaped like the input, gives probabilities."""
    _warn_if_squashed(input, ops.softmax)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing is a share, from 0 to 1, not {label_smoothing}.")
    target = target if isinstance(target, Tensor) else as_tensor(target)
    if target._array.shape == input._array.shape and input.ndim and target.is_floating_point():
        dim = min(1, input.ndim - 1)
        shares = target * (1 - label_smoothing) + label_smoothing / input.shape[dim]
        shares = (
            shares if weight is None else shares * _class_weights(weight, input).reshape(-1, *[1] * (input.ndim - 2))
        )
        return _reduce(-(shares * _unless_zero(shares, input.log_softmax(dim))).sum(dim), reduction)
    loss = _by_label(ops.cross_entropy, input, target, weight, ignore_index, reduction)
    if not label_smoothing:
        return loss

    def spread(rows: Tensor, labels: Any) -> Any:
        return -(rows.log_softmax(1) * (1 if weight is None else weight)).mean(1)

    smooth = _by_label(spread, input, target, weight, ignore_index, reduction, weighted=True)
    return (1 - label_smoothing) * loss + label_smoothing * smooth


def _by_label(
    loss: Any, input: Tensor, target: Any, weight: Any, ignore_index: int, reduction: str, weighted: bool = False
) -> Tensor:
    """Apply `loss(rows, labels)` to scores with the classes along dim 1. `weighted`: it applies the weights."""
    labels, shape = target._array if isinstance(target, Tensor) else np.asarray(target), input._array.shape
    if input._array.dtype.kind != "f":
        raise TypeError("Scores are floats, but these are integers. The order is (scores, labels), with no argmax.")
    labels = labels.reshape(()) if len(shape) == labels.size == 1 else labels
    if not shape or labels.shape != (shape[:1] + shape[2:] if len(shape) > 1 else ()):
        raise ShapeError(
            f"Scores of shape {shape} do not fit labels of shape {labels.shape}. Scores are (batch, classes, ...) "
            "and labels are class numbers, (batch, ...). Squeeze a column of labels, take argmax(1) of one-hot ones, "
            "or reshape a sequence's scores to (-1, classes)."
        )
    if shape[1:] == (1,):
        message = "With one column of scores there is one class, so nothing to learn. For two, use BCEWithLogitsLoss."
        warnings.warn(message, stacklevel=users_frame()[1])
    if weight is None and len(shape) == 2 and labels.size and labels.dtype.kind == "i":
        low, high = ops.span(labels)
        if ignore_index < 0 <= low and high < shape[1]:  # the usual case: every label counts, and equally
            fused = loss is ops.cross_entropy and reduction == "mean"
            return ops.mean_cross_entropy(input, target) if fused else _reduce(loss(input, target), reduction)

    rows = input.reshape(1, -1) if len(shape) == 1 else input.permute(0, *range(2, len(shape)), 1).flatten(0, -2)
    kept = labels.ravel() != ignore_index
    safe = positions(np.where(kept, labels.ravel(), 0), rows.shape[1], "Label")
    counts = as_tensor(kept, input.dtype) * (1 if weight is None else _class_weights(weight, input)[safe])
    losses = where(kept, loss(rows, safe), 0) * (1 if weighted else counts)
    if reduction != "mean" or not labels.size:
        return _reduce(losses.reshape(labels.shape), reduction)
    if not counts.any():
        raise ValueError("No example counts towards this mean loss: all are ignored or weigh 0. Skip such a batch.")
    return losses.sum() / counts.sum()


def _reduce(losses: Tensor, reduction: str) -> Tensor:
    if reduction == "mean":
        if not losses._array.size:
            raise ValueError("The mean loss of an empty batch is undefined. Check how the batches are sliced.")
        return losses.mean()
    if reduction not in ("sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
    return losses.sum() if reduction == "sum" else losses


def _checked(input: Any) -> Tensor:
    if not isinstance(input, Tensor):
        advice = (
            "Does forward end with a return?"
            if input is None
            else TUPLE_ADVICE
            if isinstance(input, tuple)
            else "Use tg.tensor."
        )
        raise TypeError(f"A loss takes the model's output as a tensor, but got {type(input).__name__}. {advice}")
    return input


def _matching(input: Tensor, target: Any) -> Tensor:
    target = target if isinstance(target, Tensor) else as_tensor(target)
    have, want = _checked(input)._array.shape, target._array.shape
    if have != want and tuple(dropwhile(_is_one, have)) != tuple(dropwhile(_is_one, want)):
        raise ShapeError(
            f"Predictions of shape {have} do not match targets of shape {want}. Broadcasting them would compare "
            "every prediction with every target. Reshape one, as in target.reshape(prediction.shape)."
        )
    is_whole = input._array.dtype.kind != "f" and target._array.dtype.kind != "f"
    return target * 1.0 if is_whole else target  # a difference of bytes would wrap round


def _weighted(losses: Tensor, weight: Any) -> Tensor:
    result = losses if weight is None else losses * weight
    if result.numel() != losses.numel():
        raise ShapeError(
            f"Weights of shape {tuple(np.shape(weight))} would multiply every loss, of shape {tuple(losses.shape)}, "
            "by every weight. Reshape them to match."
        )
    return result


def _is_one(size: int) -> bool:
    return size == 1


def _class_weights(weight: Any, input: Tensor) -> Tensor:
    classes = input.shape[min(1, input.ndim - 1)]
    if np.shape(weight) != (classes,):
        raise ShapeError(f"There are {classes} classes, but weight has shape {tuple(np.shape(weight))}. Give one each.")
    return as_tensor(weight)


def _unless_zero(factor: Tensor, x: Tensor) -> Any:
    """x, with 0 for any infinity that is about to be multiplied by 0."""
    return x.masked_fill((factor == 0) & x.isinf(), 0)


def _check_probabilities(x: Tensor, name: str, remedy: str) -> None:
    low, high = ops.span(x._array)
    if low < 0 or high > 1:
        raise ValueError(f"The {name} must lie from 0 to 1, but spans {low:.4g} to {high:.4g}. {remedy}")


def _warn_if_squashed(
    input: Tensor, squash: ops.Op, wanted: str = "raw scores, and applies it again. Remove it"
) -> None:
    if _checked(input)._node and input._node.op is squash:  # type: ignore[union-attr]
        warnings.warn(
            f"This loss was given the output of {squash.name}, but it takes {wanted}.", stacklevel=users_frame()[1]
        )
