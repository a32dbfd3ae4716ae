"""PyTorch's older spellings. They load on first use, so `from tinygrad_edu import *` leaves Python's `range` alone."""

from typing import Any

from ..tensor import Tensor
from ..tensor.creation import arange, zeros
from ..tensor.dtypes import get_default_dtype, set_default_dtype
from . import functional, random  # noqa: F401


def range(start: float, end: float, step: float = 1, *, dtype: Any = None, **options: Any) -> Tensor:
    """As `arange`, but it includes the end, and makes floats."""
    last = start + (end - start) / step // 1 * step
    return arange(start, last + step / 2, step, dtype=dtype or get_default_dtype(), **options)


def set_default_tensor_type(t: Any) -> None:
    """As `set_default_dtype`, for a type such as `tg.DoubleTensor`, or its name."""
    set_default_dtype(zeros(0).type(t).dtype)
