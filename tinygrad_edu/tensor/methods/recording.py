"""How the public Tensor extends the core's recording: dtypes, `no_grad`, views, and errors that teach."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import core, ops
from ...core import Op
from ..arrays import PLAIN, to_operand
from ..dtypes import promote
from ..errors import misfit
from ..graph import Node
from ..modes import mode, run
from ..recipes import note_recipe, recipes_of
from ..scopes import find_frames, waiting
from .base import Base


class Recording(Base):
    _node_type = Node

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
        result = core.Tensor._apply(self, op, inputs, options)
        if op.view:
            result._note_view_of(inputs[0])

        # The rest is for pictures and for watchers.
        node = result._node
        if node is None:
            if mode.recording:
                note_recipe(result, op, inputs, options)
        else:
            node.call = mode.call
            if waiting:
                find_frames()
            if None in node.parents:
                node.recipes = recipes_of(inputs, node.parents)
        if mode.watcher is not None:
            mode.watcher.saw(op, inputs, result)
        return result

    def _unpack(self, op: Op, inputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        dtype = self._array.dtype
        values, parents = [], []
        is_ordinary = dtype.kind == "f"  # so far, all are floats of one dtype, in memory that only we can write to
        for x in inputs:
            if isinstance(x, Base):
                parents.append(x._node if x._base is None else x._current_node())
                values.append(x._array)
                if x._array.dtype is not dtype or x._borrowed:
                    is_ordinary = False
            else:
                parents.append(None)
                if type(x) not in PLAIN:
                    x = to_operand(x, dtype)
                    is_ordinary = False
                values.append(x)

        if not mode.recording:
            parents = []
        if is_ordinary:
            return values, parents
        if any(parents) and op.rules is not None:
            _copy_borrowed(op, inputs, values)
        return promote(op, values), parents

    def _compute(self, op: Op, values: list[Any], options: dict[str, Any]) -> Any:
        watcher = mode.watcher
        try:
            out = op.forward(*values, **options) if watcher is None else watcher.compute(op, values, options)
        except ValueError as error:
            raise misfit(op, values, options, error) from None
        if op not in ops.ALL:
            out = _own_array(out, op, values)
        return self._wrap(out)


def _copy_borrowed(op: Op, inputs: Sequence[Any], values: list[Any]) -> None:
    """NumPy code could refill an array before backward, and we would not know. So the graph gets a copy."""
    for position, x in enumerate(inputs):
        is_borrowed = x._borrowed if isinstance(x, Base) else isinstance(x, np.ndarray)
        is_viewed = op.view and position == 0  # a view must share its memory, and its rule needs only the shape
        if is_borrowed and not is_viewed:
            values[position] = run(np.copy, values[position])


def _own_array(out: Any, op: Op, values: list[Any]) -> Any:
    """A user's op may return a Python number, or one of its inputs."""
    if isinstance(out, np.generic):
        return out
    out = np.asarray(out)
    is_shared = any(type(value) is np.ndarray and np.may_share_memory(out, value) for value in values)
    return run(np.copy, out) if is_shared and not op.view else out
