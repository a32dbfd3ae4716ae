"""To other dtypes, and new tensors like this one."""

import builtins
from typing import Any, Self

import numpy as np

from ... import ops
from .. import dtypes
from ..arrays import to_array
from ..devices import check_device
from ..devices import device as Device
from ..printing import style
from .base import Base, sizes

TYPE_NAMES = {"float16": "Half", "float32": "Float", "float64": "Double", "int8": "Char", "int16": "Short"}
TYPE_NAMES |= {"int32": "Int", "int64": "Long", "uint8": "Byte", "bool": "Bool"}


def target_dtype(*where: Any, dtype: Any = None, device: Any = None, non_blocking: bool = False) -> Any:
    """The dtype that the arguments of `.to(...)` ask for, if any. The device must be the CPU."""
    check_device(device)
    for item in where:
        if isinstance(item, str | Device):
            check_device(item)
        elif item is not None and not isinstance(item, bool):
            dtype = item.dtype if isinstance(item, Base) else item
    return None if dtype is None else dtypes.lookup(dtype)


class Conversions(Base):
    is_cuda = False

    def new_tensor(self, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: Any = False) -> Any:
        check_device(device)
        return self._wrap(to_array(data, dtype or self.dtype)).requires_grad_(requires_grad)

    def new_full(self, size: Any, fill_value: Any, **options: Any) -> Any:
        return self.new_tensor(np.full(sizes([size]), fill_value), **options)

    def new_zeros(self, *shape: Any, size: Any = None, **options: Any) -> Any:
        return self.new_full(sizes(shape) if size is None else size, 0, **options)

    def new_ones(self, *shape: Any, size: Any = None, **options: Any) -> Any:
        return self.new_full(sizes(shape) if size is None else size, 1, **options)

    new_empty = new_zeros

    def to(self, *where: Any, copy: builtins.bool = False, **options: Any) -> Self:
        """This tensor in another dtype, or another tensor's dtype. Integers have no gradient."""
        dtype = target_dtype(*where, **options) or self.dtype
        flags = [item for item in where if isinstance(item, bool)]  # by position: non_blocking, and then copy
        copy = copy or any(flags[1:])
        if dtype is self.dtype and not copy:
            return self
        return self._op(ops.cast if dtype.is_floating_point else ops.truncate, dtype=dtype.dtype)

    astype = to  # so that a rule written for arrays runs on tensors too

    def is_floating_point(self) -> builtins.bool:
        return self.dtype.is_floating_point

    def cpu(self) -> Self:
        return self

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        return self.to("cuda")

    def type_as(self, other: Base) -> Self:
        return self.to(other.dtype)

    def type(self, dtype: Any = None, non_blocking: builtins.bool = False) -> Any:
        """Convert to a dtype or to a type such as `tg.FloatTensor`. With none, name this tensor's type."""
        if dtype is None:
            return f"{style.package}.{TYPE_NAMES[self._array.dtype.name]}Tensor"
        by_name = {f"{name}Tensor": kind for kind, name in TYPE_NAMES.items()}
        return self.to(dtype=by_name.get(dtype.rpartition(".")[2], dtype) if isinstance(dtype, str) else dtype)

    def float(self) -> Self:
        return self.to(dtypes.float32)

    def double(self) -> Self:
        return self.to(dtypes.float64)

    def long(self) -> Self:
        return self.to(dtypes.int64)

    def int(self) -> Self:
        return self.to(dtypes.int32)

    def byte(self) -> Self:
        return self.to(dtypes.uint8)

    def bool(self) -> Self:
        return self.to(dtypes.bool_)
