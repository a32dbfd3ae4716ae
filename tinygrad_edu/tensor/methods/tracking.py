"""Whether a tensor is tracked, and its gradient."""

import itertools
from collections.abc import Callable
from typing import Any, Self
from weakref import ref

from ... import ops
from ...core import Array
from ..arrays import to_array
from ..errors import ShapeError
from ..graph import Node
from ..modes import enable_grad, mode, report_escape, run
from ..recipes import note_recipe
from .base import NO_OPTIONS, Base

_hook_numbers = itertools.count()


class RemovableHandle:
    """Adds a hook to a table of them. `remove()` takes it out again."""

    def __init__(self, hooks: dict[int, Any], hook: Callable[..., Any]) -> None:
        self.hooks, self.id = hooks, next(_hook_numbers)
        hooks[self.id] = hook

    def remove(self) -> None:
        self.hooks.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


class Tracking(Base):
    @property
    def grad(self) -> Any:
        """The gradient that backward passes have added up, or None. It need not be a leaf."""
        if self._grad is not None and not isinstance(self._grad, Base):
            # A pass may hand one array to several tensors. Each makes a copy of its own when it is first asked.
            self._grad = self._own_gradient(self._grad)
        return self._grad

    @grad.setter
    def grad(self, value: Any) -> None:
        if value is not None:
            value = value if isinstance(value, Base) else self._wrap(to_array(value, self.dtype))
            if value.shape != self.shape or value.dtype != self.dtype:
                raise ShapeError(
                    f"A gradient must match its tensor, which is {self.dtype} of shape {self._array.shape}, "
                    f"but this one is {value.dtype} of shape {value._array.shape}. Reshape or convert it first."
                )
        self._grad = value

    def _add_to_grad(self, grad: Array) -> None:
        is_recorded = isinstance(grad, Base)  # the pass ran with create_graph=True
        if self._grad is None:
            fits = not is_recorded and grad.dtype is self._array.dtype and grad.shape == self._array.shape
            if fits:
                self._grad = grad
            else:
                self.grad = self._own_gradient(grad)
        elif is_recorded or self.grad.requires_grad:
            with enable_grad():
                self.grad = self.grad + self._own_gradient(grad)
        else:
            self.grad.add_(self._wrap(grad))

    def _own_gradient(self, grad: Array) -> Any:
        """A gradient from a pass, as a tensor in this one's dtype and with memory of its own."""
        dtype = self._array.dtype
        if not isinstance(grad, Base):
            return self._wrap(run(lambda shared: shared.astype(dtype, order="C"), grad))
        with enable_grad():
            return grad.clone() if grad.dtype == dtype else grad.to(dtype)

    def _clear_grad(self, set_to_none: bool) -> None:
        if set_to_none:
            self._grad = None
        elif self._grad is not None:
            self.grad.detach_().zero_()

    def register_hook(self, hook: Callable[[Any], Any]) -> RemovableHandle:
        """Call `hook(grad)` whenever this tensor's gradient is found. If it returns a tensor, that is used instead."""
        node = self._current_node()
        if node is None:
            raise RuntimeError("This tensor is not tracked, so no gradient will reach a hook. Set requires_grad=True.")
        report_escape("registers a hook")
        node.hooks = node.hooks or {}
        return RemovableHandle(node.hooks, hook)

    @property
    def requires_grad(self) -> bool:
        """Is this tensor tracked? Set it to start or stop tracking a leaf."""
        return self._current_node() is not None

    @requires_grad.setter
    def requires_grad(self, track: bool) -> None:
        if track == self.requires_grad:
            return
        if not self.is_leaf:
            raise RuntimeError("This tensor is the result of an op, so it stays tracked. Use .detach() instead.")
        if self._array.dtype.kind != "f":
            raise RuntimeError(
                f"Only floats can have gradients, and this tensor is {self.dtype}. Write 2.0 for 2, or call .float()."
            )
        self._leaf = self._leaf or Node(None, [], {}, (), ref(self))
        self._node = self._leaf if track else None
        self._base = None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The record of the op that made this tensor."""
        node = self._current_node()
        return node if node and node.op else None

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    def detach(self) -> Self:
        """The same numbers, in the same memory, but untracked: gradients stop here."""
        result = self._lend(self._wrap(self._exposed()))
        if mode.recording:
            self._current_node()
            note_recipe(result, ops.detach, [self], NO_OPTIONS)
        return result

    def detach_(self) -> Self:
        """Forget how this tensor was computed."""
        self._node = self._leaf = self._base = None
        return self

    def retain_grad(self) -> None:
        """Does nothing: any tracked tensor that you still hold gets its `.grad`."""
