"""The basic layers, and the activations."""

import math
from collections.abc import Callable
from typing import Any, Self

from ..tensor import Tensor
from ..tensor.creation import zeros
from ..tensor.errors import ShapeError
from . import functional as F
from . import init
from .module import Module
from .parameter import Parameter, UninitializedParameter


class Affine(Module):
    """A layer with a weight whose first dim is its outputs, and perhaps a bias for each output."""

    weight: Parameter
    bias: Parameter | None

    def _create(self, shape: tuple[int, ...], bias: bool, **options: Any) -> None:
        lazy = isinstance(self, Lazy)
        self.weight = UninitializedParameter(zeros(0, **options)) if lazy else Parameter(zeros(shape, **options))
        self.bias = type(self.weight)(zeros(0 if lazy else shape[0], **options)) if bias else None
        if not lazy:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(math.prod(self.weight.shape[1:]) or math.inf)
        for parameter in (self.weight, self.bias):
            if parameter is not None:
                init.uniform_(parameter, -bound, bound)


class Lazy(Affine):
    """Takes its input size from the first input that it sees, and becomes the ordinary layer."""

    def _settle(self, kind: type, shape: tuple[int, ...]) -> None:
        if isinstance(self.weight, UninitializedParameter):  # unless a state_dict was loaded
            self.weight.materialize(shape)
            if isinstance(self.bias, UninitializedParameter):
                self.bias.materialize(shape[:1])
            self.reset_parameters()
        self.__class__ = kind


class Linear(Affine):
    """input @ weightᵀ + bias"""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self._create((out_features, in_features), bias, device=device, dtype=dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class LazyLinear(Lazy, Linear):
    """A Linear that takes `in_features` from its first input."""

    def __init__(self, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None) -> None:
        super().__init__(0, out_features, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        self._settle(Linear, (self.out_features, input.shape[-1]))
        self.in_features = self.weight.shape[1]
        return self.forward(input)


class Embedding(Module):
    """A learned vector for each token."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        _weight: Any = None,
        **options: Any,
    ) -> None:
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(f"padding_idx must be one of the {num_embeddings} tokens, not {padding_idx}.")
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.weight = Parameter(zeros(num_embeddings, embedding_dim, **options) if _weight is None else _weight)
        if _weight is None:
            self.reset_parameters()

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


class Wrapper(Module):
    """A layer that only calls a function. Its settings are the function's options; `...` is required."""

    function: Callable[..., Any]
    settings: dict[str, Any]

    def __init_subclass__(cls, function: Any = None, **settings: Any) -> None:
        if function:
            cls.function, cls.settings = staticmethod(function), settings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        values = self.settings | dict(zip(self.settings, args, strict=False)) | kwargs
        allowed = list(self.settings)[len(args) :]
        if len(args) > len(self.settings) or kwargs.keys() - allowed:
            raise self._misused()
        for name, value in values.items():
            if value is ... or (isinstance(value, Tensor) and not name.endswith("weight")):
                raise self._misused()
        vars(self).update(values)

    def _misused(self) -> TypeError:
        name = type(self).__name__
        return TypeError(
            f"{name} takes these settings: {', '.join(self.settings) or 'none'}. "
            f"To apply it, make it first and then call it: {name}(...)(x)."
        )

    def forward(self, *inputs: Any, **named: Any) -> Any:
        for name in self.settings:
            named[name] = getattr(self, name)
        return self.function(*inputs, **named)

    def extra_repr(self) -> str:
        changed = (name for name, default in self.settings.items() if getattr(self, name) is not default)
        return self._shown.format_map(vars(self)) or ", ".join(f"{name}={getattr(self, name)!r}" for name in changed)


class Identity(Module):
    """Returns its input."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """It takes any arguments, so that it can stand in for any layer."""

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Wrapper, function=Tensor.flatten, start_dim=1, end_dim=-1):
    """Merges dims into one. By default, each example becomes a row."""

    _shown = "start_dim={start_dim}, end_dim={end_dim}"


class Dropout(Module):
    """Zeroes a share p of its input at random, in training only."""

    _shown = "p={p}, inplace={inplace}"

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        F.dropout(zeros(0), p, training=False)  # refuse a bad p now
        self.p, self.inplace = p, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


class ReLU(Wrapper, function=F.relu, inplace=False):
    """max(x, 0)"""


class LeakyReLU(Wrapper, function=F.leaky_relu, negative_slope=0.01, inplace=False):
    """x where it is positive, and a small share of x elsewhere."""

    def extra_repr(self) -> str:
        return "negative_slope={negative_slope}".format_map(vars(self)) + ", inplace=True" * vars(self)["inplace"]


class Sigmoid(Wrapper, function=F.sigmoid):
    """1/(1 + exp(−x))"""


class Tanh(Wrapper, function=F.tanh):
    """Squashes to between −1 and 1."""


class GELU(Wrapper, function=F.gelu, approximate="none"):
    """A smooth ReLU: x times the chance that a normal number is below x."""

    _shown = "approximate={approximate!r}"


class Softplus(Wrapper, function=F.softplus, beta=1.0, threshold=20.0):
    """A smooth ReLU: log(1 + exp(x))."""

    _shown = "beta={beta}, threshold={threshold}"


class Softmax(Wrapper, function=F.softmax, dim=None):
    """Turns scores into probabilities."""

    _shown = "dim={dim}"


class LogSoftmax(Wrapper, function=F.log_softmax, dim=None):
    """Turns scores into log-probabilities."""

    _shown = "dim={dim}"
