"""Adding up gradients without a new array for every term. This file is about speed alone."""

import numpy as np

from ..ops import Array, Hole, Patch, add_at
from .graph import SMALL, Node

SPARSE = {Patch, Hole}


class Totals(dict[Node, Array]):
    """The gradients in flight during one backward pass.

    A rule may return the very array that it was given, so only arrays made here are written to.
    """

    def __init__(self, seeds: dict[Node, Array]) -> None:
        super().__init__(seeds)
        self.ours: set[Node] = set()

    def add(self, node: Node, share: Array, sender: Node) -> None:
        """Add `share`, which came back through `sender`, to the total of `node`."""
        total = self.get(node)
        if type(share) is Patch:
            if node not in self.ours:
                total = np.zeros(share.shape, share.values.dtype) if total is None else np.array(total)
            total = add_at(total, share.key, share.values)
        elif type(share) is Hole:
            spare = sender in self.ours and sender.tensor() is None and share.values.size > SMALL
            rest = share.values if spare else np.array(share.values)
            rest[share.key] = 0
            total = rest if total is None else total + rest
        elif node in self.ours:
            total += share
        else:
            total = total + share
        self[node] = total
        if type(total) is np.ndarray:
            self.ours.add(node)
