"""Making tensors: from data, filled with one number, or in even steps."""

import math
import warnings
from typing import Any

import numpy as np

from .. import ops
from ..ops import Array
from . import dtypes
from .arrays import as_numbers, to_array, to_operand
from .devices import check_device
from .errors import TrackedError
from .methods.base import sizes
from .modes import mode, report_escape
from .public import Tensor


def leaf(
    array: Array,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    **unknown: Any,
) -> Tensor:
    """A tensor that owns this new array. These are the options of every function that makes one."""
    if unknown:
        raise TypeError(f"tinygrad_edu does not support the option {', '.join(unknown)}. Leave it out.")
    check_device(device)
    array = array if dtype is None else array.astype(dtypes.lookup(dtype).dtype, copy=False)
    result: Tensor = Tensor._wrap(array if array.ndim or mode.watcher else array[()])
    return result.requires_grad_() if requires_grad else result


def tensor(data: Any, dtype: Any = None, **options: Any) -> Tensor:
    """A new tensor with a copy of `data`: a number, nested lists, an array or a pandas object.

    Python floats make float32, and arrays keep their dtype.

    >>> tg.tensor([1.0, 2.0], requires_grad=True)
    tensor([1., 2.], requires_grad=True)
    """
    if isinstance(dtype, int | float):
        raise TypeError("Pass the numbers as one list, as in tensor([1, 2, 3]).")
    if isinstance(data, Tensor) and data.requires_grad:
        if mode.recording and not options.get("requires_grad"):
            advice = "Use .clone() to keep the gradient, or .detach().clone() to say that you do not want it."
            warnings.warn(f"tensor(x) copies the numbers of x, and leaves the graph. {advice}", stacklevel=2)
        data = data.detach()
    if isinstance(data, Tensor):
        return leaf(data.to(dtype=dtype, copy=True).contiguous()._array, **options)
    try:
        return leaf(to_array(data, dtype), **options)
    except TrackedError:  # a list of tracked tensors: keep them in the graph, as stack would
        check_device(options.get("device"))
        return _stacked(as_numbers(data)).to(dtype=dtype)


def _stacked(data: Any) -> Tensor:
    if isinstance(data, list | tuple):
        return ops.stack(*map(_stacked, data), dim=0)
    return as_tensor(data)


def from_numpy(array: Array) -> Tensor:
    """A tensor that shares this array's memory."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"from_numpy takes a NumPy array, not a {type(array).__name__}. Use tg.tensor.")
    report_escape("makes a tensor from the memory of a NumPy array")
    if array.dtype not in dtypes.DTYPES:
        return tensor(array)
    result: Tensor = Tensor._wrap(np.asarray(array))
    result._shared = result._borrowed = True
    return result


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    """`data` as a tensor, copied only if it has to be."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data)
    return data.to(device, dtype) if isinstance(data, Tensor) else tensor(data, dtype, device=device)


def is_tensor(obj: object) -> bool:
    return isinstance(obj, Tensor)


class _TensorType:
    """PyTorch's `FloatTensor` and its kin: each makes tensors of one dtype, and recognises them."""

    def __init__(self, dtype: dtypes.dtype) -> None:
        self.dtype = dtype.dtype

    def __call__(self, *data: Any, device: Any = None) -> Tensor:
        return leaf(Tensor._data_or_shape(data, self.dtype), device=device)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Tensor) and value.dtype == self.dtype


FloatTensor, DoubleTensor = _TensorType(dtypes.float32), _TensorType(dtypes.float64)
LongTensor, IntTensor = _TensorType(dtypes.int64), _TensorType(dtypes.int32)
ByteTensor, BoolTensor = _TensorType(dtypes.uint8), _TensorType(dtypes.bool_)


def full(size: Any, fill_value: Any, *, dtype: Any = None, **options: Any) -> Tensor:
    shape = sizes([size])
    if min(shape, default=0) < 0:
        raise ValueError(f"Sizes cannot be negative, but the shape is {shape}.")
    return leaf(np.full(shape, to_array(to_operand(fill_value), dtype)), **options)


def zeros(*shape: Any, size: Any = None, dtype: Any = None, **options: Any) -> Tensor:
    return full(sizes(shape) if size is None else size, 0.0, dtype=dtype, **options)


def ones(*shape: Any, size: Any = None, dtype: Any = None, **options: Any) -> Tensor:
    return full(sizes(shape) if size is None else size, 1.0, dtype=dtype, **options)


def full_like(input: Tensor, fill_value: Any, *, dtype: Any = None, **options: Any) -> Tensor:
    return full(input.shape, fill_value, dtype=dtype or input.dtype, **options)


def zeros_like(input: Tensor, **options: Any) -> Tensor:
    return full_like(input, 0, **options)


def ones_like(input: Tensor, **options: Any) -> Tensor:
    return full_like(input, 1, **options)


empty, empty_like = zeros, zeros_like  # leftover memory would make runs unrepeatable


def eye(n: int, m: int | None = None, *, dtype: Any = None, **options: Any) -> Tensor:
    return leaf(np.eye(n, m, dtype=dtype or dtypes.get_default_dtype()), **options)


def arange(start: Any = 0, end: Any = None, step: Any = 1, *, dtype: Any = None, **options: Any) -> Tensor:
    """From start up to, but not including, end. `arange(n)` counts from 0."""
    start, end, step = (np.asarray(x).item() for x in ((0, start, step) if end is None else (start, end, step)))
    if not step or (end - start) / step < 0:
        raise ValueError(f"Steps of {step} never lead from {start} to {end}. Check the step and its sign.")
    whole = all(isinstance(x, int) for x in (start, end, step))
    numbers = start + step * np.arange(math.ceil((end - start) / step))
    return leaf(numbers, dtype=dtype or (dtypes.int64 if whole else dtypes.get_default_dtype()), **options)


def linspace(start: Any, end: Any, steps: int, *, dtype: Any = None, **options: Any) -> Tensor:
    return leaf(np.linspace(float(start), float(end), steps), dtype=dtype or dtypes.get_default_dtype(), **options)
