"""Taking the numbers out, to Python, NumPy or text, without ever cutting the graph in silence."""

import copy
import dis
import sys
import warnings
from typing import Any, Self

import numpy as np

from ...core import Array, history
from .. import dtypes
from ..errors import TrackedError, users_frame
from ..modes import mode
from ..printing import format_tensor
from .base import Base


class Leaving(Base):
    def item(self) -> Any:
        """The tensor's one element, as a Python number."""
        if self._array.size != 1:
            raise RuntimeError(
                f"This tensor has shape {self._array.shape}, so it is not one number. "
                "Reduce it with .mean() or .sum(), or use .tolist()."
            )
        return self._read().item()

    def tolist(self) -> Any:
        return self._read().tolist()

    def numpy(self, *, force: bool = False) -> Array:
        """The numbers as a read-only array. A tracked tensor must be detached first."""
        if not force and mode.recording and self._current_node():
            raise TrackedError(
                "Turning a tracked tensor into an array would cut it from the graph. For the numbers alone, "
                "as in a plot, use .detach().numpy() or loss.item(). To keep the gradient, use tg.stack."
            )
        self._exposed()
        self._shared = True
        view = self._read().view()
        view.flags.writeable = False  # a write that we cannot see could spoil a gradient
        return view

    def to_numpy(self) -> Array:
        """matplotlib's `plot` asks for this, as it does of pandas objects. It is `.detach().numpy()`."""
        return self.numpy(force=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __float__(self) -> float:
        number = float(self.item())
        if mode.recording and self._may_flow_back() and not _is_formatting(sys._getframe(1)):
            warnings.warn(
                "This turns a tracked tensor into a plain number, as math.exp(w), array[0] = w and float(w) do, and no "
                "gradient can flow back through that. Use tensor operations, such as w.exp(). If the number is only "
                "for a log, use .item().",
                stacklevel=users_frame()[1],
            )
        return number

    def _may_flow_back(self) -> bool:
        """Is it tracked, and still waiting for its backward pass? After one, the number can only be for a log."""
        node = self._current_node()
        if node is None or node.reached:
            return False
        waiting = [parent for parent in node.parents if parent is not None]
        if any(parent.op and parent.reached for parent in waiting):  # as in float(losses.sum())
            return False
        return not any(earlier.op and earlier.reached for earlier in history(dict.fromkeys(waiting)))

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self._array.size != 1 or self._array.dtype.kind == "f":
            raise TypeError(f"Only one integer can be an index, not {self.dtype} of shape {self._array.shape}.")
        return int(self.item())

    def __round__(self, digits: Any = None) -> Any:
        return round(self.item(), digits)

    def __bool__(self) -> bool:
        if self._array.size != 1:
            raise RuntimeError(
                f"A tensor of shape {self._array.shape} is neither true nor false. Use .all() or .any()."
            )
        return bool(self.item())

    def __contains__(self, value: Any) -> bool:
        other = value._read() if isinstance(value, Base) else value
        return bool((self._read() == other).any())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.ndim else str(self)

    def __repr__(self) -> str:
        array, node, notes = self._read(), self._current_node(), []
        if not array.size and array.ndim != 1:
            notes.append(f"size={array.shape}")
        evident = [dtypes.get_default_dtype()]
        if array.size:
            evident += [dtypes.int64, dtypes.bool_]
        if self.dtype not in evident:
            notes.append(f"dtype={self.dtype}")
        if node:
            notes.append(f"grad_fn={node}" if node.op else "requires_grad=True")
        return format_tensor(array, notes)

    # A copy is a new leaf, with its own memory. As in PyTorch, only a plain tensor's deep copy has the gradient too.

    def __getstate__(self) -> dict[str, Any]:
        extras = {name: value for name, value in vars(self).items() if not hasattr(Base, name)}
        return {**extras, "_array": self._read(), "requires_grad": self._current_node() is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._node = None
        for name, value in state.items():
            setattr(self, name, value.copy() if name == "_array" else value)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if not self.is_leaf:
            raise RuntimeError(
                "A deep copy of an op's result would lose its graph. Use .clone(), or .detach() it first."
            )
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        is_plain_tensor = type(self) is type(self.detach())
        if is_plain_tensor and self.grad is not None:
            twin._grad = self.grad.detach().clone()
        return twin


def _is_formatting(caller: Any) -> bool:
    """Of Python's operators, only the % of `"%.3f" % loss` turns a tensor into a float."""
    return dis.opname[caller.f_code.co_code[caller.f_lasti]] == "BINARY_OP"
