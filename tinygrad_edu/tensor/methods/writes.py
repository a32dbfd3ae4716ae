"""Changing a tensor in place, without ever making a gradient silently wrong.

Every write notes its time (see memory.py), so that backward can refuse a value that has changed.
A write that involves a tracked tensor is also recorded, as an op like any other.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, Self
from weakref import ref

import numpy as np

from ... import ops
from ...ops import Array
from ..arrays import PLAIN, to_operand
from ..errors import ShapeError
from ..graph import Node
from ..memory import locate, owner, write_log
from ..modes import mode, report_escape, run
from ..recipes import recipes_of
from .base import NO_OPTIONS, Base


class Writes(Base):
    def _numbers(self, value: Any) -> Any:
        return value._array if isinstance(value, Base) else to_operand(value, self._array.dtype)

    def _must_record(self, *operands: Any) -> bool:
        """Does this write belong in the graph? If so, it must be one that can go there."""
        if not mode.recording:
            return False
        node = self._home()._node
        if node and node.op is None:
            raise RuntimeError(
                "This changes a leaf that requires grad, or a view of one, while ops are being recorded. "
                "Put the update under `with tg.no_grad():`, or work on a .clone()."
            )
        if self._node and not node:
            raise RuntimeError(
                "This is a tracked view of a tensor that is no longer tracked. Write to a .clone() of it."
            )
        tracked = node is not None or any(isinstance(x, Base) and x._current_node() for x in operands)
        if tracked and not self.dtype.is_floating_point:
            raise TypeError(f"A tracked value written to a tensor of {self.dtype} would lose its gradient. Use floats.")
        return tracked

    def _writable(self) -> Array:
        array = self._exposed()
        if not array.flags.writeable:
            raise RuntimeError(
                "This tensor is read-only: it is expanded, or a .view() that had to be copied, "
                "or made from a read-only array. Write to a .clone() of it."
            )
        return array

    def _written(self) -> None:
        write_log.note(self._array)
        self._recipe = None
        if not (self._array.ndim or self._shared or mode.watcher):
            self._array = self._array[()]  # arithmetic on a scalar is ten times as fast as on a 0-d array

    def _update(self, function: Callable[..., Any], *operands: Any) -> Self:
        """Replace the numbers by `function(self, *operands)`."""
        recorded, array = self._must_record(*operands), self._array
        if recorded and self._shared:  # the rules may need what is about to be overwritten
            new = function(*(self._spare(x) for x in (self, *operands)))
        else:
            new = function(self, *operands)
        if new._array.shape != array.shape:
            raise ShapeError(
                f"A result of shape {new._array.shape} cannot go in place of a tensor of shape {array.shape}. "
                "Write x = x + y rather than x += y."
            )
        if not np.can_cast(new._array.dtype, array.dtype, "same_kind"):
            raise RuntimeError(f"A result of {new.dtype} cannot go in place of {self.dtype}. Call .float() first.")
        if recorded and new._node and not self._shared:
            # Nothing else can see this memory, so move the handle and leave the old numbers to the graph.
            self._writable()
            return self._become(new.to(self.dtype))
        return self._write((...,), new)

    def _spare(self, x: Any) -> Any:
        return x.clone() if isinstance(x, Base) and owner(x._array) is owner(self._array) else x

    def _become(self, new: Self) -> Self:
        self._array, self._node = new._array, new._node
        if self._node:
            self._node.handle = ref(self)
        return self

    def _reshape_in_place(self, view: Self) -> Self:
        if not self._must_record() and self._node:
            if self._node.op:
                raise RuntimeError("The graph holds this tensor's shape. Write x = x.unsqueeze(dim) instead.")
            view._node = self._node  # a leaf stays a leaf
        if self._base is None and self._last_write:
            self._last_write = view._node  # its views must now find themselves in the new shape
        return self._become(view)

    def _write(self, key: tuple[Any, ...], value: Any) -> Self:
        """`self[key] = value`"""
        parts, key = key, tuple(part._array if isinstance(part, Base) else part for part in key)
        recorded, home = self._must_record(value), self._home()
        self._writable()
        if recorded:
            if isinstance(value, Base) and (extra := value.ndim - self._array[key].ndim) > 0:
                value = value.reshape(value.shape[extra:] if math.prod(value.shape[:extra]) == 1 else value.shape)
            parents = [home._node, value._current_node() if isinstance(value, Base) else None]
            place = home._place(self, key)
            before = home._preserve()
        array, numbers = self._array, self._numbers(value)
        try:
            run(operator.setitem, array, key, numbers)
        except ValueError:
            raise ShapeError(
                f"A value of shape {np.shape(numbers)} cannot be written to a place of shape {array[key].shape}. "
                "Reshape it to fit."
            ) from None
        self._written()
        if recorded:
            parents += [None] * len(place)
            node = Node(ops.assign, [home._array, before, numbers, *place], NO_OPTIONS, parents, ref(home))
            node.recipes = recipes_of([None, value, *(parts if home is self else place)], parents)
            home._node = home._last_write = node
        return self

    def _place(self, part: Self, key: tuple[Any, ...]) -> list[Any]:
        """Where `part[key]` lies in this tensor, as an index that nothing else can change."""
        if part is self:
            return [k if type(k) in PLAIN else run(np.copy, k) for k in key]
        if not set(map(type, key)) <= PLAIN:
            report_escape("writes to a view through an index of tensors")
        if self.ndim:
            return list(locate(part._array, self._array, key))
        chosen = part._array[key]  # of a single number, a view has one element to choose, or none
        return [*[None] * chosen.ndim, ...] if chosen.size else [False]

    def _preserve(self) -> Array:
        """Before the first of a run of writes, give the graph its own copy of the old numbers. Returns them."""
        node, array = self._node, self._array
        if node and node.op is ops.assign:
            return array
        if not self._shared:
            self._array = run(np.copy, array)
            return array
        before = run(np.copy, array)
        if node and node.values[0] is array and not write_log.changed_since(node.time, array):
            node.values[0] = before
        return before
