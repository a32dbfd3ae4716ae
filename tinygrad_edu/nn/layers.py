"""The basic layers. Each keeps its parameters and settings, and leaves the computing to nn.functional."""

import math
from typing import Any, Self

from ..tensor import Tensor
from ..tensor.creation import zeros
from ..tensor.errors import ShapeError
from . import functional as F
from . import init
from .module import Module, fixed, refuse_data
from .parameter import Parameter, UninitializedParameter


class Linear(Module):
    """input @ weightᵀ + bias"""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = Parameter(zeros(out_features, in_features, device=device, dtype=dtype))
        self.bias = Parameter(zeros(out_features, device=device, dtype=dtype)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights. The more inputs are summed, the smaller each weight must be."""
        bound = 1 / math.sqrt(self.in_features) if self.in_features else 0
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class LazyLinear(Linear):
    """A Linear that takes `in_features` from its first input."""

    def __init__(self, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None) -> None:
        super().__init__(0, out_features, bias=False)
        self.weight = UninitializedParameter(device=device, dtype=dtype)
        self.bias = UninitializedParameter(device=device, dtype=dtype) if bias else None

    def reset_parameters(self) -> None:
        if not isinstance(self.weight, UninitializedParameter):
            self.in_features = self.weight.shape[1]
            super().reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        if isinstance(self.bias, UninitializedParameter):
            self.bias.materialize((self.out_features,))
        if isinstance(self.weight, UninitializedParameter):  # it is not, if a state_dict was loaded
            self.weight.materialize((self.out_features, input.shape[-1]))
            self.reset_parameters()
        self.in_features = self.weight.shape[1]
        self.__class__ = Linear  # type: ignore[assignment]
        return self.forward(input)


class Embedding(Module):
    """A learned vector for each token."""

    max_norm = fixed("max_norm", None, "Rescale the rows yourself after each step.")
    scale_grad_by_freq = fixed("scale_grad_by_freq", False, "Leave it unset.")
    sparse = fixed("sparse", False, "Every gradient here is dense.")

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        _weight: Any = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(f"padding_idx must be one of the {num_embeddings} tokens, not {padding_idx}.")
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        if _weight is None:
            self.weight = Parameter(zeros(num_embeddings, embedding_dim, device=device, dtype=dtype))
            self.reset_parameters()
        else:
            self.weight = Parameter(_weight)

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, padding_idx: int | None = None) -> Self:
        if embeddings.ndim != 2:
            raise ShapeError(f"Embeddings are a matrix with a row for each token, not shape {tuple(embeddings.shape)}.")
        return cls(len(embeddings), embeddings.shape[1], padding_idx, _weight=embeddings).requires_grad_(not freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.data[self.padding_idx] = 0

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, self.padding_idx)

    def extra_repr(self) -> str:
        padding = "" if self.padding_idx is None else f", padding_idx={self.padding_idx}"
        return f"{self.num_embeddings}, {self.embedding_dim}{padding}"


class Identity(Module):
    """Returns its input."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """It takes any arguments, so that it can stand in for any layer."""

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Module):
    """Merges dims into one. By default, each example becomes a row."""

    _shown = "start_dim={start_dim}, end_dim={end_dim}"

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        refuse_data(self, start_dim)
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class _Dropout(Module):
    _shown = "p={p}, inplace={inplace}"

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        refuse_data(self, p)
        F.dropout(zeros(0), p, training=False)  # refuse a bad p now
        self.p, self.inplace = p, inplace


class Dropout(_Dropout):
    """Zeroes a share p of its input at random, in training only."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


class Dropout2d(_Dropout):
    """Zeroes whole channels of (batch, channels, height, width) at random, in training only."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.inplace)
