"""What the rest of the package may do with the inside of a tensor. None of it is recorded."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import Array
from .graph import Node
from .modes import mode
from .public import Tensor


def array_of(value: Any) -> Any:
    """A tensor's numbers, not copied and not to be changed. Any other value is returned as it is."""
    return value._read() if isinstance(value, Tensor) else value


def holds(test: Callable[..., bool], tensor: Tensor, *args: Any) -> bool:
    """`test(numbers, *args)`, to see whether a shortcut may be taken. The long way must give the same result."""
    watcher = mode.watcher
    return test(tensor._array, *args) if watcher is None else watcher.holds(test, tensor._array, *args)


def grad_of(tensor: Tensor) -> Array:
    """The numbers of a tensor's gradient, or None. They are not to be changed, and are for `modes.run`."""
    grad = tensor._grad
    return grad._array if isinstance(grad, Tensor) else grad


def set_grad(tensor: Tensor, array: Array) -> None:
    """Give a tensor these numbers, or None, for its gradient. They are copied when `.grad` is first read."""
    tensor._grad = array


def state_of(tensor: Tensor) -> tuple[Array, Any, Any]:
    """All that a step can change about a tensor: its array, its node, and whatever stands for its gradient."""
    array = tensor._array if type(tensor._array) is np.ndarray else tensor._exposed()
    return array, tensor._node if tensor._base is None else tensor._current_node(), tensor._grad


def node_of(tensor: Tensor) -> Node | None:
    """A tensor's place in the graph, or None if it is not tracked."""
    return tensor._current_node()


def wrap(array: Array, node: Node | None = None) -> Any:
    """A tensor that takes over this array."""
    return Tensor._wrap(array, node)


def rebind(tensor: Tensor, array: Array, node: Node | None = None) -> None:
    """Make a tensor stand for other numbers, at another place in the graph."""
    tensor._array, tensor._node = array, node


def memory_of(tensor: Tensor) -> Array:
    """A tensor's own array, to be changed in place. Call `note_write` afterwards."""
    return tensor._writable()


def note_write(tensor: Tensor) -> None:
    """Tell the graph that a tensor's numbers have changed, so that no rule takes them for the old ones."""
    tensor._written()


def clear_grad(tensor: Tensor, set_to_none: bool = True) -> None:
    """Forget a tensor's gradient, or fill it with zeros."""
    tensor._clear_grad(set_to_none)
