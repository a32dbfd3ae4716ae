"""When a graph lets go of its arrays.

A training loop may keep every loss, as in `losses.append(loss)`, and each loss keeps its graph. So
that memory stays flat, and yet a learner can draw after `backward()`, there is one rule:

    The latest graph stays whole until the next backward pass. A huge one is released at once.

An ordinary loop has dropped its graph by the next pass, and then there is nothing to release.
"""

import weakref
from typing import Any

import numpy as np

from ..core import Array
from .graph import Node
from .memory import Lost, owner, write_log

HUGE = 2**26  # bytes, of results and parameters

# A step frees its whole graph at once. glibc would hand that memory back to the system, and the next
# step would wait for every page of it again. It holds on to twice the largest block that it has
# seen freed, so show it a large one. No page of this array is ever touched.
np.empty(30 * 2**20, np.uint8)


class SpentGraph:
    """The nodes that one backward pass has used up. They keep this object alive, and not the other way round."""

    latest: Any = staticmethod(lambda: None)  # a weak reference

    def __init__(self, nodes: list[Node], parameters: list[Array]) -> None:
        self.nodes = list(map(weakref.ref, nodes))
        self.copies: dict[int, tuple[int, Array]] = {}
        blocks = list(map(owner, parameters))
        size = 0
        for block in blocks:
            size += block.nbytes
        for node in nodes:
            node.spent = self
            size += node.values[0].nbytes

        if (previous := SpentGraph.latest()) is not None:
            previous.release()
        SpentGraph.latest = weakref.ref(self)
        if size > HUGE:
            self.release()
            return
        # An optimizer is about to overwrite the parameters, and the graph is not whole without them.
        for block in blocks:
            self.copies[id(block)] = write_log.time_of(block), block.copy("K")

    def release(self) -> None:
        """Replace each array by a stand-in that has only its shape."""
        stand_ins: dict[int, Lost] = {}
        for reference in self.nodes:
            if (node := reference()) is not None:
                node.values = [_stand_in(value, stand_ins) for value in node.values]
        self.nodes, self.copies = [], {}

    def copy_from(self, time: int, array: Array) -> Array:
        """A parameter, or a view of one, as it was at that time. None if there is no such copy."""
        block = owner(array)
        written, copy = self.copies.get(id(block), (time, None))
        if written >= time or copy.strides != block.strides:
            return None
        offset = array.ctypes.data - block.ctypes.data
        return np.ndarray(array.shape, array.dtype, copy.ravel("K"), offset, array.strides)


def _stand_in(value: Any, made: dict[int, Lost]) -> Any:
    if type(value) is not np.ndarray:  # a single number is smaller than its stand-in
        return value
    if id(value) not in made:
        made[id(value)] = Lost(value)
    return made[id(value)]
