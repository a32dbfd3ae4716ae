"""To other dtypes, and out to Python, NumPy and text."""

import builtins
import copy
from typing import Any, Self

import numpy as np

from ... import ops
from ...ops import Array
from .. import dtypes
from ..arrays import to_array
from ..devices import check_device
from ..devices import device as Device
from ..errors import TrackedError
from ..modes import mode
from ..printing import format_tensor, style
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

    def item(self) -> Any:
        """The tensor's one element, as a Python number."""
        if self._array.size != 1:
            raise RuntimeError(
                f"This tensor has shape {self._array.shape}, so it is not one number. "
                "Reduce it with .mean() or .sum(), or use .tolist()."
            )
        return self._array.item()

    def tolist(self) -> Any:
        return self._array.tolist()

    def numpy(self, *, force: builtins.bool = False) -> Array:
        """The numbers as a read-only array. To change them, use `.numpy().copy()`."""
        self._shared = True
        view = self._exposed().view()
        view.flags.writeable = False  # a write that we cannot see could spoil a gradient
        return view

    to_numpy = numpy  # matplotlib asks for this, as it does of pandas objects

    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> Array:
        if mode.recording and self._current_node():
            raise TrackedError(
                "Turning a tracked tensor into an array would cut it from the graph. "
                "For the numbers alone, as in a plot, use .detach() or loss.item(). To keep the gradient, use tg.stack."
            )
        return np.array(self._array, dtype) if copy else np.array(self.numpy(), dtype, copy=copy)

    def __float__(self) -> builtins.float:
        return float(self.item())

    def __int__(self) -> builtins.int:
        return int(self.item())

    def __index__(self) -> builtins.int:
        if self._array.size != 1 or self._array.dtype.kind == "f":
            raise TypeError(f"Only one integer can be an index, not {self.dtype} of shape {self._array.shape}.")
        return int(self.item())

    def __round__(self, digits: Any = None) -> Any:
        return round(self.item(), digits)

    def __bool__(self) -> builtins.bool:
        if self._array.size != 1:
            raise RuntimeError(
                f"A tensor of shape {self._array.shape} is neither true nor false. Use .all() or .any()."
            )
        return bool(self._array.item())

    def __contains__(self, value: Any) -> builtins.bool:
        return bool((self._array == getattr(value, "_array", value)).any())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.ndim else str(self)

    def __repr__(self) -> str:
        array, node, notes = self._array, self._current_node(), []
        if not array.size and array.ndim != 1:
            notes.append(f"size={array.shape}")
        if self.dtype not in (dtypes.get_default_dtype(), *((dtypes.int64, dtypes.bool_) if array.size else ())):
            notes.append(f"dtype={self.dtype}")
        if node:
            notes.append(f"grad_fn={node}" if node.op else "requires_grad=True")
        return format_tensor(array, notes)

    # A copy is a new leaf, with its own memory and its own gradient.

    def __getstate__(self) -> dict[str, Any]:
        extras = {name: value for name, value in vars(self).items() if not hasattr(Base, name) and name != "_node"}
        return {**extras, "_grad": self._grad, "requires_grad": self._current_node() is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._node = None
        for name, value in state.items():
            setattr(self, name, value.copy() if name == "_array" else value)

    def __deepcopy__(self, memo: dict[builtins.int, Any]) -> Self:
        if (node := self._current_node()) and node.op:
            raise RuntimeError(
                "A deep copy of an op's result would lose its graph. Use .clone(), or .detach() it first."
            )
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    # New tensors like this one

    def new_tensor(self, data: Any, *, dtype: Any = None, device: Any = None, requires_grad: Any = False) -> Any:
        check_device(device)
        return self._wrap(to_array(data, dtype or self.dtype)).requires_grad_(requires_grad)

    def new_full(self, size: Any, fill_value: Any, **options: Any) -> Any:
        return self.new_tensor(np.full(sizes([size]), fill_value), **options)

    def new_zeros(self, *sizes: Any, size: Any = None, **options: Any) -> Any:
        return self.new_full(size if size is not None else sizes[0] if len(sizes) == 1 else sizes, 0, **options)

    def new_ones(self, *sizes: Any, size: Any = None, **options: Any) -> Any:
        return self.new_full(size if size is not None else sizes[0] if len(sizes) == 1 else sizes, 1, **options)

    new_empty = new_zeros

    # dtypes

    def to(self, *where: Any, copy: builtins.bool = False, **options: Any) -> Self:
        """This tensor in another dtype, or another tensor's dtype. Integers have no gradient."""
        dtype = target_dtype(*where, **options) or self.dtype
        if dtype is self.dtype and not copy:
            return self
        if dtype.is_floating_point:
            return self._op(ops.cast, dtype=dtype.dtype)
        return self._wrap(self._array.astype(dtype.dtype))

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
