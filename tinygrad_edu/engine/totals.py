"""Adding up gradients without a new array for every term. This file is about speed alone."""

import numpy as np

from ..ops import Array, Hole, Patch, add_at
from .graph import SMALL, Node

SPARSE = {Patch, Hole}


def add_in_place(totals: dict[Node, Array], ours: set[Node], node: Node, share: Array, sender: Node) -> None:
    """Add `share`, which came back through `sender`, to the total of `node`.

    A rule may return the very array that it was given, so we write only to arrays that were
    made here. `ours` holds the nodes whose totals were.
    """
    total = totals.get(node)
    if type(share) is Patch:
        if node not in ours or type(total) is not np.ndarray:
            total = np.zeros(share.shape, share.values.dtype) if total is None else np.array(total)
        total = add_at(total, share.key, share.values)
    elif type(share) is Hole:
        spare = sender in ours and sender.tensor() is None and share.values.size > SMALL
        rest = share.values if spare else np.array(share.values)
        rest[share.key] = 0
        total = rest if total is None else total + rest
    elif node in ours:
        total += share
    else:
        total = total + share
    totals[node] = total
    ours.add(node)
