"""A tensor's state, and the bookkeeping of who else can reach its memory: views, aliases and NumPy."""

from collections.abc import Sequence
from typing import Any, Self
from weakref import ref

import numpy as np

from ... import ops
from ...ops import Array, Op
from ..graph import Node
from ..memory import locate, owner


class Sharing:
    _array: Array  # an ndarray, or for speed a NumPy scalar until something needs its memory
    _node: Node | None
    _grad: Any = None
    _leaf: Node | None = None  # its node as a leaf, which is kept while it is frozen
    _shared = False  # another tensor or array may use the same memory
    _borrowed = False  # NumPy code can write to the memory, and we would not know
    _base: Any = None  # for a view, the tensor that it is a view of
    _last_write: Node | None = None  # the last recorded write to the memory that it knows of

    def _exposed(self) -> Array:
        """The array, with memory that can be viewed or written to."""
        if type(self._array) is not np.ndarray:
            self._array = np.asarray(self._array)
        return self._array

    def _lend(self, other: Self) -> Self:
        """Note that `other` uses this tensor's memory."""
        self._shared = other._shared = True
        other._borrowed = self._borrowed
        return other

    def _home(self) -> Self:
        """The tensor in whose history a write to this one belongs: its base, or itself."""
        if self._base is not None and owner(self._base._array) is not owner(self._array):
            self._base = None  # one of the two was given new .data
        return self if self._base is None else self._base

    def _settle_memory(self, op: Op, source: Any, values: list[Any]) -> None:
        """An op's result may lie in an input's memory. Then it is either a view, or is copied."""
        if isinstance(self._array, np.generic):  # a scalar cannot be written to
            return
        out = self._array = np.asarray(self._array)
        if op.view and isinstance(source, Sharing) and owner(out) is owner(source._array):
            self._base = source._home()
            self._last_write = self._base._last_write
            source._lend(self)
        elif any(type(value) is np.ndarray and np.may_share_memory(out, value) for value in values):
            self._array = out.copy()

    def _current_node(self) -> Node | None:
        """The node. A view whose base has been written to is first recorded anew, as part of it."""
        base = self._base
        if base is not None and base._last_write is not self._last_write and self._home() is base:
            write = self._last_write = base._last_write
            key = locate(self._array, base._array)
            op, options = (ops.index, {}) if key else (ops.expand, {"shape": self._array.shape})
            self._node = Node(op, [self._array, base._array, *key], options, [write, *[None] * len(key)], ref(self))
        return self._node

    @staticmethod
    def _secure_inputs(node: Node, inputs: Sequence[Any], operands: list[Any]) -> None:
        """Keep constants as the op saw them, and a copy of anything that NumPy code could refill."""
        assert node.op is not None
        for i, kept in enumerate(operands):
            original = node.values[i + 1]
            if kept is original or node.parents[i]:
                exposed = type(original) is np.ndarray and getattr(inputs[i], "_borrowed", True)
                if not exposed or (i == 0 and node.op.view):  # a view's rule needs only the shape
                    continue
                kept = original.copy()
            node.values[i + 1] = kept
            if type(original) is np.ndarray:
                node.note_source(i, original)
