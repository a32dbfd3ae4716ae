"""The Tensor: an array that remembers how it was computed.

A Tensor is a handle on two things: `_array`, its numbers, and `_node`, its place in the graph,
which is None if it is not tracked. This file does the recording. The many methods that merely
call an op are in `methods/`.
"""

from collections.abc import Sequence
from typing import Any, Self
from weakref import ref

import numpy as np

from ..ops import Array, Op
from .arrays import PLAIN, to_array, to_operand
from .backward import backward
from .dtypes import get_default_dtype, promote
from .errors import ShapeError, misfit
from .graph import Node
from .methods import Methods
from .modes import mode


class Tensor(Methods):
    """An n-dimensional array with a gradient. Make one with `tg.tensor`.

    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> y = x * x + x
    >>> y.backward()
    >>> x.grad
    tensor(7.)
    """

    def __init__(self, *data: Any, requires_grad: bool = False) -> None:
        """PyTorch's older spellings: `Tensor([1, 2])` for these floats, `Tensor(2, 3)` for a shape."""
        self._array, self._node = self._data_or_shape(data, get_default_dtype()), None
        self.requires_grad = requires_grad

    @staticmethod
    def _wrap(array: Array, node: Node | None = None) -> Any:
        tensor = object.__new__(Tensor)
        tensor._array, tensor._node = array, node
        return tensor

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Self:
        """Run an op, and record it if any input is tracked. Every op call comes through here."""
        # 1. Take the arrays out of the inputs, and note which nodes they came from.
        dtype = self._array.dtype
        values, parents, ordinary = [], [], dtype.kind == "f"  # ordinary: floats of one dtype, all our own
        for x in inputs:
            if isinstance(x, Tensor):
                parents.append(x._node if x._base is None else x._current_node())
                values.append(x._array)
                if x._array.dtype is not dtype or x._borrowed:
                    ordinary = False
            else:
                parents.append(None)
                if type(x) not in PLAIN:
                    x, ordinary = to_operand(x, dtype), False
                values.append(x)

        # 2. Compute.
        operands = values if ordinary else promote(op, values)
        try:
            out = op.forward(*operands, **options)
        except ValueError as error:
            raise misfit(op, values, options, error) from None
        result = object.__new__(Tensor)
        result._array, result._node = out, None
        if getattr(out, "base", out) is not None or out is values[0] or out is values[-1]:
            result._settle_memory(op, inputs[0], values)  # it may be a view of an input

        # 3. Record.
        if any(parents) and mode.recording:
            result._node = Node(op, [result._array, *values], options, parents, ref(result))
            if not ordinary:
                self._secure_inputs(result._node, inputs, operands)
        if mode.watcher:
            mode.watcher.saw(op, values, result)
        return result  # type: ignore[return-value]

    def backward(
        self,
        gradient: Any = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Any = None,
    ) -> None:
        """Add the derivative of this tensor to the `.grad` of every tensor that it came from.

        A tensor of several numbers needs `gradient`, a weight for each. `retain_graph` allows a
        second pass. `create_graph` records this pass, so that it can be differentiated in turn.
        """
        backward([self], [gradient], retain_graph, create_graph, inputs)

    @property
    def grad(self) -> Any:
        """The gradient that backward passes have added up, or None. It need not be a leaf."""
        if self._grad is not None and not isinstance(self._grad, Tensor):
            # The walk may hand one array to several tensors. Each gets its own on first use.
            self._grad = self._wrap(self._grad.copy())
        return self._grad

    @grad.setter
    def grad(self, value: Any) -> None:
        if value is not None:
            value = value if isinstance(value, Tensor) else self._wrap(to_array(value, self.dtype))
            if value.shape != self.shape or value.dtype != self.dtype:
                raise ShapeError(
                    f"A gradient must match its tensor, which is {self.dtype} of shape {self._array.shape}, "
                    f"but this one is {value.dtype} of shape {value._array.shape}. Reshape or convert it first."
                )
        self._grad = value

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
        if not np.issubdtype(self._array.dtype, np.floating):
            raise RuntimeError(
                f"Only floats can have gradients, and this tensor is {self.dtype}. Write 2.0 for 2, or call .float()."
            )
        self._leaf = self._leaf or Node(None, [], {}, (), ref(self))
        self._node, self._base = self._leaf if track else None, None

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
        return self._lend(self._wrap(self._exposed()))

    def detach_(self) -> Self:
        """Forget how this tensor was computed."""
        self._node = self._leaf = self._base = None
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    def retain_grad(self) -> None:
        """Does nothing: any tracked tensor that you still hold gets its `.grad`."""
