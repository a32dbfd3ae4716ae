"""Multi-head attention, and the transformer encoder that is built from it."""

import copy
import math
from typing import Any

from ..tensor import Tensor
from ..tensor.creation import zeros
from ..tensor.errors import ShapeError
from . import functional as F
from . import init
from .containers import ModuleList
from .functional.attention import attention_weights
from .layers import Dropout, Linear
from .module import Module
from .normalisation import LayerNorm
from .parameter import Parameter


class MultiheadAttention(Module):
    """Several heads of attention side by side. It returns their joint output, and the attention weights."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        batch_first: bool = False,
        **options: Any,
    ) -> None:
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"The heads share the features, so num_heads must divide {embed_dim}, but is {num_heads}.")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout, self.batch_first = dropout, batch_first
        # The projections of the query, the key and the value are stacked, as PyTorch saves them.
        self.in_proj_weight = Parameter(zeros(3 * embed_dim, embed_dim, **options))
        self.in_proj_bias = Parameter(zeros(3 * embed_dim, **options)) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias, **options)
        init.xavier_uniform_(self.in_proj_weight)
        if self.out_proj.bias is not None:
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Any]:
        """A boolean mask is True where a query may not look. A float mask is added to the scores."""
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        q, k, v = map(self._heads, (query, key, value), self.in_proj_weight.chunk(3), biases)
        batch, keys = tuple(k.shape[:-3]), k.shape[-2]
        if q.shape[:-3] != batch or v.shape != k.shape:
            raise ShapeError(
                f"query, key and value have shapes {[tuple(x.shape) for x in (query, key, value)]}. All need the same "
                f"batch size, and each key needs a value. Check batch_first, which is {self.batch_first}."
            )
        if key_padding_mask is not None:
            if key_padding_mask.shape != (*batch, keys):
                raise ShapeError(
                    f"The padding mask must be (batch, keys), here {(*batch, keys)}, but is "
                    f"{tuple(key_padding_mask.shape)}. Check batch_first, which is {self.batch_first}."
                )
            key_padding_mask = key_padding_mask[..., None, None, :]  # the same for every head and query
        if attn_mask is not None and attn_mask.ndim == 3:
            if len(attn_mask) != math.prod(q.shape[:-2]):
                raise ShapeError(
                    f"attn_mask has shape {tuple(attn_mask.shape)}, but each head of each sequence needs a matrix. "
                    f"If you have one for each sequence, pass mask.repeat_interleave({self.num_heads}, dim=0)."
                )
            attn_mask = attn_mask.reshape(*q.shape[:-2], *attn_mask.shape[1:])

        weights = attention_weights(q, k, [attn_mask, key_padding_mask], is_causal)
        weights = F.dropout(weights, self.dropout, self.training)
        heads = weights @ v
        # PyTorch joins the heads with the tokens first in memory, and a later dropout draws in that order.
        out = self.out_proj((heads.permute(2, 0, 1, 3) if batch else heads.transpose(0, 1)).flatten(-2))
        if batch and self.batch_first:
            out = out.transpose(0, 1)
        if not need_weights:
            return out, None
        return out, weights.mean(-3) if average_attn_weights else weights

    def _heads(self, x: Tensor, weight: Tensor, bias: Any) -> Tensor:
        """Project x, and share its features among the heads: (batch, heads, tokens, features of a head)."""
        if x.ndim not in (2, 3):
            raise ShapeError(f"Attention takes a sequence of vectors, or a batch of them, not shape {tuple(x.shape)}.")
        split = F.linear(x, weight, bias).reshape(*x.shape[:-1], self.num_heads, self.head_dim)
        return split.transpose(-3, -2) if self.batch_first or x.ndim == 2 else split.permute(1, 2, 0, 3)


class TransformerEncoderLayer(Module):
    """Self-attention and then a small MLP. Each is added to its own input, and has a layer norm."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        **options: Any,
    ) -> None:
        self.self_attn = MultiheadAttention(d_model, nhead, dropout, bias, batch_first=batch_first, **options)
        self.linear1 = Linear(d_model, dim_feedforward, bias, **options)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, **options)
        self.norm_first = norm_first
        self.norm1 = LayerNorm(d_model, layer_norm_eps, bias=bias, **options)
        self.norm2 = LayerNorm(d_model, layer_norm_eps, bias=bias, **options)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        self.activation: Any = {"relu": F.relu, "gelu": F.gelu}.get(activation, activation)
        if not callable(self.activation):
            raise ValueError(f"activation must be 'relu', 'gelu' or a function, not {activation!r}.")

    def forward(
        self, src: Tensor, src_mask: Any = None, src_key_padding_mask: Any = None, is_causal: bool = False
    ) -> Any:
        def attend(x: Tensor) -> Any:
            masks = {"attn_mask": src_mask, "key_padding_mask": src_key_padding_mask, "is_causal": is_causal}
            out, _ = self.self_attn(x, x, x, need_weights=False, **masks)
            return self.dropout1(out)

        def feed_forward(x: Tensor) -> Any:
            hidden = self.dropout(self.activation(self.linear1(x)))
            return self.dropout2(self.linear2(hidden))

        if self.norm_first:
            x = src + attend(self.norm1(src))
            return x + feed_forward(self.norm2(x))
        x = self.norm1(src + attend(src))
        return self.norm2(x + feed_forward(x))


class TransformerEncoder(Module):
    """Copies of one encoder layer, applied in turn. They start with the same weights, and learn apart."""

    def __init__(
        self, encoder_layer: Module, num_layers: int, norm: Module | None = None, enable_nested_tensor: bool = True
    ) -> None:
        """The last argument turns on PyTorch's shortcut past the padding, which we do not take."""
        self.layers = ModuleList([copy.deepcopy(encoder_layer) for _ in range(num_layers)])
        self.num_layers, self.norm = num_layers, norm

    def forward(self, src: Tensor, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None) -> Any:
        for layer in self.layers:
            src = layer(src, src_mask=mask, src_key_padding_mask=src_key_padding_mask, is_causal=bool(is_causal))
        return src if self.norm is None else self.norm(src)
