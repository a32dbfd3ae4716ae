"""The numbers of the forward pass, as far as they can still be known.

backward() lets go of large arrays, and an optimizer overwrites the weights. What is gone stays a `Lost`.
"""

from typing import Any, TypeAlias

import numpy as np

from ... import ops
from ...tensor import Node
from ...tensor.dtypes import promote
from ...tensor.memory import Lost, writes
from ..numbers import peak

REMEDY = "Some numbers have been released or overwritten. Compute the loss again, then {} it."

Values: TypeAlias = dict[Node, list[Any]]  # for each op call its output, then its inputs


def recover(nodes: list[Node]) -> Values:
    kept = {node: [_revive(node, value) for value in node.intact_values()] for node in nodes if node.op}
    if any(type(value) is Lost for values in kept.values() for value in values):
        return _replay(kept) or kept
    return kept


def _revive(node: Node, value: Any, reference: Any = None) -> Any:
    """A released array is still there if the user holds it, and still right if nothing wrote to it."""
    if type(value) is not Lost:
        return value
    array = (reference or value.original)()
    return value if array is None or writes.since(node.time, array) else array


def _replay(kept: Values) -> Values | None:
    """Run the forward pass again. It is believed only if it gives back every number that was kept."""
    again: Values = {}
    for node, (out, *inputs) in kept.items():
        op = node.op
        # A user's op may be random or have side effects, and a write did not keep what it replaced.
        if op is None or ops.BUILT_IN.get(op.name) is not op or op is ops.assign:
            return None
        for i, parent in enumerate(node.parents):
            if type(inputs[i]) is Lost and parent in again:
                inputs[i] = again[parent][0]
            inputs[i] = _revive(node, inputs[i], (node.sources or {}).get(i))
            if type(inputs[i]) is Lost:
                return None
        try:
            new = op.forward(*promote(op, list(inputs)), **node.options)
        except (IndexError, ValueError):  # NumPy code has refilled an index
            return None
        if type(out) is not Lost and not _agree(new, out):
            return None
        again[node] = [new if type(out) is Lost else out, *inputs]
    return again


def _agree(new: Any, old: Any) -> bool:
    slack = 1e-6 * peak(np.nan_to_num(old, posinf=0, neginf=0))
    return np.shape(new) == np.shape(old) and np.allclose(new, old, rtol=0, atol=slack, equal_nan=True)
