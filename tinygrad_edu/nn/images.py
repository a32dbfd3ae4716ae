"""Convolution and pooling layers."""

from typing import Any

from ..tensor import Tensor
from . import functional as F
from .functional.images import pair
from .layers import Affine, Lazy, Wrapper


class Conv2d(Affine):
    """Learned filters, slid over images of shape (batch, channels, height, width)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        **options: Any,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(f"Only padding_mode='zeros' is supported, not {padding_mode!r}.")
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"groups must divide both {in_channels} and {out_channels} channels, but is {groups}.")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = pair(kernel_size), pair(stride), pair(dilation)
        self.padding = padding if padding in ("same", "valid") else pair(padding, least=0)
        self._create((out_channels, in_channels // groups, *self.kernel_size), bias, **options)

    def forward(self, input: Tensor) -> Any:
        return F.conv2d(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        usual = {"kernel_size": None, "stride": None, "padding": (0, 0), "dilation": (1, 1), "groups": 1}
        shown = [f"{name}={getattr(self, name)}" for name in usual if getattr(self, name) != usual[name]]
        return ", ".join([f"{self.in_channels}, {self.out_channels}", *shown, *["bias=False"] * (self.bias is None)])


class LazyConv2d(Lazy, Conv2d):
    """A Conv2d that takes `in_channels` from its first input."""

    def __init__(self, out_channels: int, kernel_size: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, out_channels, kernel_size, *args, **kwargs)

    def forward(self, input: Tensor) -> Any:
        self._settle(Conv2d, (self.out_channels, input.size(-3) // self.groups, *self.kernel_size))
        self.in_channels = self.weight.shape[1] * self.groups
        return self.forward(input)


class _Pool(Wrapper):
    kernel_size: Any
    stride: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stride = self.stride or self.kernel_size


class MaxPool2d(_Pool, function=F.max_pool2d, kernel_size=..., stride=None, padding=0, dilation=1, ceil_mode=False):
    """The largest value in each window."""

    _shown = "kernel_size={kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode}"


class AvgPool2d(
    _Pool, function=F.avg_pool2d, kernel_size=..., stride=None, padding=0, ceil_mode=False, count_include_pad=True
):
    """The mean of each window."""

    _shown = "kernel_size={kernel_size}, stride={stride}, padding={padding}"


class AdaptiveAvgPool2d(Wrapper, function=F.adaptive_avg_pool2d, output_size=...):
    """The mean of whatever windows give this output size."""

    _shown = "output_size={output_size}"
