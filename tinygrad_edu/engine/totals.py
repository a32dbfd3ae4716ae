"""Adding up gradients without a new array for every term. This file is about speed alone."""

import numpy as np

from ..ops import Array, Hole, Patch, Product, add_at
from .graph import SMALL, Node

LAZY = {Patch, Hole, Product}  # what a rule may return in place of an array
BATCH = 64  # products are multiplied out this many at a time, so that they hold little memory


class Adder:
    """Adds shares to `totals`, the gradients in flight during one walk."""

    def __init__(self, totals: dict[Node, Array]) -> None:
        self.totals = totals
        # A rule may return the very array that it was given, so we write only to totals that were made here.
        self.ours: set[Node] = set()
        self.waiting: dict[Node, list[Product]] = {}

    def add(self, node: Node, share: Array, sender: Node) -> None:
        """Add `share`, which came back through `sender`, to the total of `node`."""
        if type(share) is Product:
            self.waiting.setdefault(node, []).append(share)
            if len(self.waiting[node]) == BATCH:
                self.settle(node)
            return
        total = self.totals.get(node)
        if type(share) is Patch:
            if node not in self.ours or type(total) is not np.ndarray:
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
            total = share if total is None else total + share
        self.totals[node] = total
        self.ours.add(node)

    def settle(self, node: Node) -> None:
        """Multiply out the products that wait for this node."""
        products = self.waiting.pop(node)
        stacked = products[0] if len(products) == 1 else Product(*map(np.concatenate, zip(*products, strict=True)))
        self.add(node, stacked.dense(), node)
