"""From a deferred gradient (see ops/deferred.py) to its numbers. This file is about speed alone."""

from .. import ops
from ..ops import Array, Deferred
from .graph import SMALL, Node


def settle(grad: Deferred, node: Node) -> Array:
    array = grad.add_to(None)
    # The array is new. If no tensor will get it as its .grad, and no picture will keep it, then
    # the rule of a write is its last reader, and may change it.
    if node.op is ops.assign and node.tensor() is None and array.size > SMALL:
        ops.Hole.spare[id(array)] = array
    return array
