"""Losses. Each gives one number per example, which `reduction` then averages, sums or leaves."""

import warnings
from itertools import dropwhile
from typing import Any

import numpy as np

from ... import ops
from ...tensor import Tensor, holds, node_of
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
    target = _binary_target(input, target)
    ops.check_probabilities(input, what="input", remedy="Apply sigmoid first, or use BCEWithLogitsLoss.")
    return _reduce(_weighted(ops.bce(input, target), weight), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
) -> Tensor:
    """The same loss for p = sigmoid(input), and exact however large the input is."""
    target = _binary_target(input, target)
    _warn_if_squashed(input, ops.sigmoid)
    is_plain_mean = reduction == "mean" and weight is None and pos_weight is None
    if is_plain_mean and input.ndim == target.ndim and input.numel():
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
    return _by_label(_minus_at_label, input, target, weight, ignore_index, reduction)


def _minus_at_label(rows: Tensor, labels: Any) -> Any:
    return -rows[np.arange(len(rows)), labels]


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
    if target.is_floating_point() and target.shape == input.shape and input.ndim:
        dim = min(1, input.ndim - 1)
        shares = target * (1 - label_smoothing) + label_smoothing / input.shape[dim]
        if weight is not None:
            shares = shares * _class_weights(weight, input).reshape(-1, *[1] * (input.ndim - 2))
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
    labels, shape = _labels(input, target), tuple(input.shape)
    if shape[1:] == (1,):
        message = "With one column of scores there is one class, so nothing to learn. For two, use BCEWithLogitsLoss."
        warnings.warn(message, stacklevel=users_frame()[1])
    # The shortcut leaves ignore_index out of the graph. So it must not be able to pass for a position, as −1 could.
    is_usual = weight is None and len(shape) == 2 and ignore_index < -shape[1]
    if is_usual and holds(_all_count, labels, shape[1]):
        is_fused = loss is ops.cross_entropy and reduction == "mean"
        return ops.mean_cross_entropy(input, labels) if is_fused else _reduce(loss(input, labels), reduction)

    rows = input.reshape(1, -1) if len(shape) == 1 else input.permute(0, *range(2, len(shape)), 1).flatten(0, -2)
    kept = labels.flatten() != ignore_index
    safe = positions(labels.flatten().where(kept, 0), rows.shape[1], "Label")
    counts = kept.to(input.dtype) if weight is None else kept * _class_weights(weight, input)[safe]
    losses = where(kept, loss(rows, safe), 0)
    if weight is not None and not weighted:
        losses = losses * counts
    if reduction != "mean" or not labels.numel():
        return _reduce(losses.reshape(labels.shape), reduction)
    ops.check_any(
        counts, message="No example counts towards this mean loss: all are ignored or weigh 0. Skip such a batch."
    )
    return losses.sum() / counts.sum()


def _labels(input: Tensor, target: Any) -> Tensor:
    """The target, once it is known to hold one label for each example."""
    labels, shape = target if isinstance(target, Tensor) else as_tensor(target), tuple(input.shape)
    if not input.is_floating_point():
        raise TypeError("Scores are floats, but these are integers. The order is (scores, labels), with no argmax.")
    if len(shape) == 1 and labels.numel() == 1:  # a single example, with no batch
        return labels.reshape(())
    if len(shape) < 2 or labels.shape != shape[:1] + shape[2:]:
        raise ShapeError(
            f"Scores of shape {shape} do not fit labels of shape {tuple(labels.shape)}. Scores are "
            "(batch, classes, ...) and labels are class numbers, (batch, ...). Squeeze a column of labels, "
            "take argmax(1) of one-hot ones, or reshape a sequence's scores to (-1, classes)."
        )
    return labels


def _all_count(labels: ops.Array, classes: int) -> bool:
    """The usual case: there are labels, and each names a class."""
    low, high = ops.span(labels)
    return bool(labels.size and labels.dtype.kind == "i" and low >= 0 and high < classes)


def _reduce(losses: Tensor, reduction: str) -> Tensor:
    if reduction == "mean":
        if not losses.numel():
            raise ValueError("The mean loss of an empty batch is undefined. Check how the batches are sliced.")
        return losses.mean()
    if reduction not in ("sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
    return losses.sum() if reduction == "sum" else losses


def _checked(input: Any) -> Tensor:
    if not isinstance(input, Tensor):
        advice = TUPLE_ADVICE if isinstance(input, tuple) else "Use tg.tensor."
        if input is None:
            advice = "Does forward end with a return?"
        raise TypeError(f"A loss takes the model's output as a tensor, but got {type(input).__name__}. {advice}")
    return input


def _matching(input: Tensor, target: Any) -> Tensor:
    target = target if isinstance(target, Tensor) else as_tensor(target)
    have, want = tuple(_checked(input).shape), tuple(target.shape)
    if have != want and tuple(dropwhile(_is_one, have)) != tuple(dropwhile(_is_one, want)):
        raise ShapeError(
            f"Predictions of shape {have} do not match targets of shape {want}. Broadcasting them would compare "
            "every prediction with every target. Reshape one, as in target.reshape(prediction.shape)."
        )
    is_whole = not input.is_floating_point() and not target.is_floating_point()
    return target * 1.0 if is_whole else target  # a difference of bytes would wrap round


def _binary_target(input: Tensor, target: Any) -> Tensor:
    target = _matching(input, target)
    ops.check_probabilities(target, what="target", remedy="Label the classes 0 and 1.")
    return target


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


def _warn_if_squashed(
    input: Tensor, squash: ops.Op, wanted: str = "raw scores, and applies it again. Remove it"
) -> None:
    node = node_of(_checked(input))
    if node is not None and node.op is squash:
        warnings.warn(
            f"This loss was given the output of {squash.name}, but it takes {wanted}.", stacklevel=users_frame()[1]
        )
