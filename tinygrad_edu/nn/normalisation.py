"""Batch and layer normalisation."""

from typing import Any

from ..tensor import Tensor
from ..tensor.creation import ones, tensor, zeros
from ..tensor.errors import ShapeError
from ..tensor.methods.base import sizes
from . import functional as F
from . import init
from .module import Module
from .parameter import Parameter, Uninitialized, UninitializedParameter


class LayerNorm(Module):
    """Normalises each example over its last dims, then applies a learned scale and shift."""

    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        **options: Any,
    ) -> None:
        self.normalized_shape, self.eps, self.elementwise_affine = sizes([normalized_shape]), eps, elementwise_affine
        self.weight = Parameter(ones(normalized_shape, **options)) if elementwise_affine else None
        self.bias = Parameter(zeros(normalized_shape, **options)) if elementwise_affine and bias else None

    def reset_parameters(self) -> None:
        _reset_scale_and_shift(self.weight, self.bias)

    def forward(self, input: Tensor) -> Any:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = f"eps={self.eps}, elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, {settings}"


class _BatchNorm(Module):
    _shown = (
        "{num_features}, eps={eps}, momentum={momentum}, affine={affine}, bias={has_bias}, "
        "track_running_stats={track_running_stats}"
    )
    ndims: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        bias: bool = True,
        **options: Any,
    ) -> None:
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.has_bias, self.track_running_stats = affine, affine and bias, track_running_stats
        self.weight = Parameter(ones(num_features, **options)) if affine else None
        self.bias = Parameter(zeros(num_features, **options)) if self.has_bias else None
        self.register_buffer("running_mean", zeros(num_features, **options) if track_running_stats else None)
        self.register_buffer("running_var", ones(num_features, **options) if track_running_stats else None)
        self.register_buffer("num_batches_tracked", tensor(0) if track_running_stats else None)

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        _reset_scale_and_shift(self.weight, self.bias)

    def forward(self, input: Tensor) -> Any:
        if input.ndim not in self.ndims:
            raise ShapeError(f"an input of shape {tuple(input.shape)} needs {' or '.join(map(str, self.ndims))} dims.")
        by_batch, count = self.training or self.running_mean is None, self.num_batches_tracked
        # With no momentum, the running statistics are plain averages over all batches.
        momentum: Any = self.momentum
        if momentum is None and count is not None:
            momentum = 1 / (count.to(input.dtype) + 1)
        frozen = self.training and not self.track_running_stats
        mean, variance = (None, None) if frozen else (self.running_mean, self.running_var)
        out = F.batch_norm(input, mean, variance, self.weight, self.bias, by_batch, momentum, self.eps)
        if self.training and not frozen and count is not None:
            count += 1
        return out


class BatchNorm1d(_BatchNorm):
    """Normalises each feature of (batch, features) or (batch, features, length) over the batch."""

    ndims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of (batch, channels, height, width) over the batch and the image."""

    ndims = (4,)


class _LazyBatchNorm(_BatchNorm):
    becomes: type[_BatchNorm]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for values in self._per_feature():
            values.__class__ = UninitializedParameter if isinstance(values, Parameter) else Uninitialized

    def _per_feature(self) -> list[Any]:
        return [x for x in (self.weight, self.bias, self.running_mean, self.running_var) if x is not None]

    def forward(self, input: Tensor) -> Any:
        self.num_features = input.size(1)
        for values in self._per_feature():
            is_scale = values is self.weight or values is self.running_var
            if isinstance(values, Uninitialized):  # it is not, if a state_dict was loaded
                values.materialize((self.num_features,))
                init.constant_(values, 1 if is_scale else 0)
        self.__class__ = self.becomes  # type: ignore[assignment]
        return self.forward(input)


class LazyBatchNorm1d(_LazyBatchNorm):
    """A BatchNorm1d that takes `num_features` from its first input."""

    becomes = BatchNorm1d


class LazyBatchNorm2d(_LazyBatchNorm):
    """A BatchNorm2d that takes `num_features` from its first input."""

    becomes = BatchNorm2d


def _reset_scale_and_shift(weight: Tensor | None, bias: Tensor | None) -> None:
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)
