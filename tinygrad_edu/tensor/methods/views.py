"""Who else can reach a tensor's memory: its views, its aliases, and NumPy."""

from typing import Any, Self
from weakref import ref

import numpy as np

from ... import ops
from ...core import Array
from ..graph import Node
from ..memory import locate, owner
from ..modes import run
from .base import Base


class Views(Base):
    def _exposed(self) -> Array:
        """The array, with memory that can be viewed or written to. A NumPy scalar has none."""
        if type(self._array) is not np.ndarray:
            self._array = run(np.array, self._array)
        return self._array

    def _lend(self, other: Any) -> Any:
        """Note that `other` uses this tensor's memory."""
        self._shared = other._shared = True
        other._borrowed = self._borrowed
        return other

    def _home(self) -> Self:
        """The tensor in whose history a write to this one belongs: its base, or itself."""
        if self._base is not None and owner(self._base._array) is not owner(self._array):
            self._base = None  # one of the two was given new .data
        return self if self._base is None else self._base

    def _note_view_of(self, source: Any) -> None:
        """This is the result of an op that gives a view where it can, and otherwise a copy."""
        if type(self._array) is not np.ndarray:
            return
        if not isinstance(source, Base):  # NumPy code holds the memory
            self._shared = self._borrowed = True
        elif owner(self._array) is owner(source._array):
            self._base = source._home()
            self._last_write = self._base._last_write
            source._lend(self)
            if self._node is not None:
                self._node.is_view = True

    def _current_node(self) -> Node | None:
        """The node. A view whose base has been written to is first recorded anew, as a part of that base."""
        base = self._base
        is_out_of_date = base is not None and base._last_write is not self._last_write
        if is_out_of_date and self._home() is base:
            self._last_write = base._last_write
            key = locate(self._array, base._array)
            op, options = (ops.index, {}) if key else (ops.expand, {"shape": self._array.shape})
            parents = [base._last_write] + [None] * len(key)
            self._node = Node(op, [self._array, base._array, *key], options, parents, ref(self))
            self._node.is_view = not key
        return self._node
