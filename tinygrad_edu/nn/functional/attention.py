"""Attention: each query takes an average of the values, weighted by how well it matches their keys."""

import math
from typing import Any

from ...tensor import Tensor
from ...tensor.creation import full, zeros_like
from ...tensor.errors import ShapeError
from .basic import dropout


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """softmax(query @ keyᵀ / √features) @ value. A boolean mask is True where a query may look."""
    if enable_gqa:  # several heads of queries share each head of keys and values
        key = key.repeat_interleave(query.size(-3) // key.size(-3), dim=-3)
        value = value.repeat_interleave(query.size(-3) // value.size(-3), dim=-3)
    if attn_mask is not None and attn_mask.dtype == bool:
        attn_mask = ~attn_mask
    weights = attention_weights(query, key, [attn_mask], is_causal, scale)
    return dropout(weights, dropout_p) @ value


def attention_weights(query: Any, key: Any, masks: list[Any], is_causal: bool, scale: float | None = None) -> Tensor:
    """The share of each query's attention that each key gets. Here a boolean mask is True where it may not look."""
    if min(query.ndim, key.ndim) < 2 or query.shape[-1] != key.shape[-1]:
        raise ShapeError(
            f"Queries of shape {tuple(query.shape)} do not fit keys of shape {tuple(key.shape)}. "
            "Both are (..., tokens, features), with the same number of features."
        )
    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1])
    scores = (query * scale) @ key.mT
    if is_causal:  # no token may look at a later one
        scores = scores + full(scores.shape[-2:], -math.inf, dtype=scores.dtype).triu(1)
    for mask in masks:
        if mask is not None:
            scores = scores + _penalties(mask, scores)
    return scores.softmax(-1)


def _penalties(mask: Tensor, scores: Tensor) -> Tensor:
    """A mask as numbers to add to the scores. Softmax gives no weight at all to a score of −∞."""
    sides = zip(reversed(mask.shape), reversed(scores.shape), strict=False)
    if mask.ndim > scores.ndim or any(side not in (1, wanted) for side, wanted in sides):
        raise ShapeError(
            f"A mask of shape {tuple(mask.shape)} does not fit scores of shape {tuple(scores.shape)}. "
            "It needs a row for each query and a column for each key."
        )
    if mask.dtype == bool:
        return zeros_like(mask, dtype=scores.dtype).masked_fill(mask, -math.inf)
    if not mask.is_floating_point():
        raise TypeError(f"A mask holds booleans, or floats to add to the scores, not {mask.dtype}. Call .bool() on it.")
    return mask.to(scores.dtype)
