"""Convolution and pooling layers."""

import math
from typing import Any

from ..tensor import Tensor
from ..tensor.creation import zeros
from . import functional as F
from . import init
from .functional.images import sides
from .module import Module, fixed, refuse_data
from .parameter import Parameter, UninitializedParameter


class _Conv(Module):
    dims: int  # how many the filters slide along
    padding_mode = fixed("padding_mode", "zeros", "Pad the input yourself, with F.pad.")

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
        self.padding_mode = padding_mode
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"groups must divide both {in_channels} and {out_channels} channels, but is {groups}.")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = (sides(n, self.dims) for n in (kernel_size, stride, dilation))
        self.padding = padding if padding in ("same", "valid") else sides(padding, self.dims, least=0)
        self.weight = Parameter(zeros(out_channels, in_channels // groups, *self.kernel_size, **options))
        self.bias = Parameter(zeros(out_channels, **options)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fan_in = math.prod(self.weight.shape[1:])
        if self.weight.numel():  # a lazy layer has no inputs yet, and draws nothing
            for parameter in self.parameters(recurse=False):
                init.uniform_(parameter, -1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in))

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self.dims, (1,) * self.dims
        usual = {"kernel_size": None, "stride": None, "padding": zeros, "dilation": ones, "groups": 1}
        shown = [f"{name}={getattr(self, name)}" for name in usual if getattr(self, name) != usual[name]]
        return ", ".join([f"{self.in_channels}, {self.out_channels}", *shown, *["bias=False"] * (self.bias is None)])


class Conv1d(_Conv):
    """Learned filters, slid along sequences of shape (batch, channels, length)."""

    dims = 1

    def forward(self, input: Tensor) -> Any:
        return F.conv1d(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)


class Conv2d(_Conv):
    """Learned filters, slid over images of shape (batch, channels, height, width)."""

    dims = 2

    def forward(self, input: Tensor) -> Any:
        return F.conv2d(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)


class LazyConv2d(Conv2d):
    """A Conv2d that takes `in_channels` from its first input."""

    def __init__(self, out_channels: int, kernel_size: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, out_channels, kernel_size, *args, **kwargs)
        self.weight = UninitializedParameter(dtype=self.weight.dtype)
        self.bias = None if self.bias is None else UninitializedParameter(dtype=self.weight.dtype)

    def forward(self, input: Tensor) -> Any:
        if isinstance(self.bias, UninitializedParameter):
            self.bias.materialize((self.out_channels,))
        if isinstance(self.weight, UninitializedParameter):  # it is not, if a state_dict was loaded
            self.weight.materialize((self.out_channels, input.size(-3) // self.groups, *self.kernel_size))
            self.reset_parameters()
        self.in_channels = self.weight.shape[1] * self.groups
        self.__class__ = Conv2d  # type: ignore[assignment]
        return self.forward(input)


class MaxPool2d(Module):
    """The largest value in each window."""

    _shown = "kernel_size={kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode}"
    return_indices = fixed("return_indices", False, "It is the fifth argument: did you mean ceil_mode=True?")

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        refuse_data(self, kernel_size)
        self.kernel_size, self.stride, self.padding = kernel_size, stride or kernel_size, padding
        self.dilation, self.return_indices, self.ceil_mode = dilation, return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        return F.max_pool2d(input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode)


class AvgPool2d(Module):
    """The mean of each window."""

    divisor_override = fixed("divisor_override", None, "Scale the output yourself.")
    _shown = "kernel_size={kernel_size}, stride={stride}, padding={padding}"

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        refuse_data(self, kernel_size)
        self.kernel_size, self.stride, self.padding = kernel_size, stride or kernel_size, padding
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad

    def forward(self, input: Tensor) -> Any:
        return F.avg_pool2d(input, self.kernel_size, self.stride, self.padding, self.ceil_mode, self.count_include_pad)


class _AdaptivePool(Module):
    _shown = "output_size={output_size}"

    def __init__(self, output_size: Any) -> None:
        refuse_data(self, output_size)
        self.output_size = output_size


class AdaptiveAvgPool1d(_AdaptivePool):
    """The mean of whatever windows shorten (batch, channels, length) to this length."""

    def forward(self, input: Tensor) -> Any:
        as_images = input.unsqueeze(-2)  # each is one row high
        return F.adaptive_avg_pool2d(as_images, (1, *sides(self.output_size, 1))).squeeze(-2)


class AdaptiveAvgPool2d(_AdaptivePool):
    """The mean of whatever windows give this output size."""

    def forward(self, input: Tensor) -> Any:
        return F.adaptive_avg_pool2d(input, self.output_size)
