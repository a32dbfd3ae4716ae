"""The core's node, with what it takes to guard a graph and to draw it."""

import sys
from typing import Any

import numpy as np

from .. import core, ops
from ..core import Array
from .errors import ShapeError
from .memory import Lost, write_log


class Node(core.Node):
    """As a tensor's `grad_fn`, it answers to PyTorch's names."""

    is_view = False  # the output is a view of the first input
    call: Any = None  # the module call that it was recorded in: see Mode.call
    variable_name = ""  # what it was called inside a module's forward: see scopes.py
    line: str | None = None  # the user's code that recorded it, under detect_anomaly
    recipes: Any = None  # for each input that was not tracked, how it was made: see recipes.py
    hooks: Any = None  # functions that are shown its gradient, and may replace it
    reached = False  # a backward pass has been here
    spent: Any = None  # the SpentGraph that it belongs to, once a pass has used it up: see releasing.py

    def intact_values(self) -> list[Any]:
        """The values, less any whose memory has been written to since this node was recorded."""
        if write_log.latest < self.time:
            return self.values
        return [Lost(value) if write_log.changed_since(self.time, value) else value for value in self.values]

    def known_values(self) -> list[Any]:
        """The values as they were, for a picture. One that can no longer be known is a Lost."""
        return [self._as_it_was(value) for value in self.values]

    def _as_it_was(self, value: Any) -> Any:
        array = value.original() if type(value) is Lost else value  # a released array lasts while the user holds it
        if array is not None and write_log.changed_since(self.time, array):
            earlier = None if self.spent is None else self.spent.copy_from(self.time, array)
            return Lost(array) if earlier is None else earlier
        return value if array is None else array

    def undo_broadcast(self, grad: Array, shape: tuple[int, ...]) -> Array:
        if self.op not in ops.ALL:
            self._require_broadcast(tuple(grad.shape), tuple(shape))
        if grad.dtype == np.float64 or not ops.is_long_sum(grad, shape):
            return core.Node.undo_broadcast(self, grad, shape)
        kept = (1,) * (grad.ndim - len(shape)) + tuple(shape)
        return ops.sum(grad, dims=tuple(dim for dim, n in enumerate(kept) if n == 1), keepdim=True).reshape(shape)

    def _require_broadcast(self, given: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        """An axis may be summed away only if the output, or another input, had that size in that place."""
        assert self.op is not None
        shapes = [value.shape for value in self.values if hasattr(value, "shape")]

        def was_broadcast(axis: int) -> bool:
            could_stretch = len(wanted) < -axis or wanted[axis] == 1
            return could_stretch and any(len(shape) >= -axis and shape[axis] == given[axis] for shape in shapes)

        axes = range(-len(given), 0)
        differing = [axis for axis in axes if given[axis] != (wanted[axis] if len(wanted) >= -axis else 1)]
        if len(given) < len(wanted) or not all(map(was_broadcast, differing)):
            raise ShapeError(
                f"A rule of {self.op.name} returned a gradient of shape {given} for an input of shape {wanted}. "
                "They must match: is a transpose, a reshape or a sum missing?"
            )

    @property
    def next_functions(self) -> tuple[tuple[Any, int], ...]:
        """PyTorch computes `2 * x` as `x * 2`, so a Python number comes last."""
        inputs = sorted(zip(self.values[1:], self.parents, strict=True), key=lambda pair: type(pair[0]) in (int, float))
        return tuple((parent, 0) for _, parent in inputs)

    @property
    def variable(self) -> Any:
        """PyTorch's name for the tensor of a leaf's node."""
        return self.tensor()

    def __repr__(self) -> str:
        return "<AccumulateGrad>" if self.op is None else f"<{self.op.name.title().replace('_', '')}Backward0>"

    if sys.platform == "emscripten":
        _waiting: list[Any] = []

        def __del__(self) -> None:
            """Free the parents in a loop. Python would recurse, and a deep graph would overflow a browser's stack."""
            self._waiting.append(vars(self).pop("parents", None))
            if len(self._waiting) == 1:  # otherwise the loop is already running
                while self._waiting:
                    self._waiting[0] = None  # this frees those parents, and their own join the queue
                    del self._waiting[0]
