"""Each box's gradient, from the engine's own walk. No `.grad` changes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import ops
from ...ops import Array, Patch
from ...tensor import Node, Parents, Shares, chain_rule, grad_of, history, walk
from ...tensor.errors import LostValueError
from ...tensor.modes import mode, no_grad
from ..numbers import peak
from .boxes import SMALL, Box


@contextmanager
def quietly() -> Iterator[None]:
    """Looking at a graph records nothing, and a NaN is there to be shown, not raised."""
    watcher, mode.watcher = mode.watcher, None
    try:
        with no_grad(), np.errstate(all="ignore"):
            yield
    finally:
        mode.watcher = watcher


def differentiate(boxes: list[Box], root: Box, seed: Array, keep_shares: bool) -> None:
    """Fill in the gradients of `root`, wherever the values that they need are known."""
    assert root.node is not None
    box_of = {box.node: box for box in boxes}
    awaited = Counter(parent for node in history([root.node]) for parent in node.parents)
    for box in boxes:
        box.reached = box is root or (box.node is not None and box.node in awaited)

    def step(node: Node, grad: Array, _: list[Any], parents: Parents) -> Shares:
        if awaited[node]:  # a branch is missing, so this gradient is only part of the truth
            return []
        box = box_of[node]
        # The walk would make a Hole in the gradient that the box holds.
        shares = [(i, s if type(s) is Patch else ops.dense(s)) for i, s in _possible(node, grad, box.values, parents)]
        for i, share in shares:
            awaited[parents[i]] -= 1
            box.sent[i] = peak(share.values if type(share) is Patch else share)
            if keep_shares:
                box.shares[i] = share
        return shares

    for node, grad in walk({root.node: seed}, step=step):
        if not awaited[node]:
            box = box_of[node]
            # T writes to a buffer would otherwise keep T gradients, each the size of the whole buffer.
            passing = node.op is ops.assign and grad.size > SMALL and not keep_shares and node.tensor() is None
            box.grad, box.size = None if passing else grad, peak(grad)


def _possible(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
    """The chain rule, for each input whose rule needs no lost value."""
    with suppress(LostValueError):
        return chain_rule(node, grad, values, parents)
    shares: Shares = []
    for i, parent in enumerate(parents):
        with suppress(LostValueError):
            shares += chain_rule(node, grad, values, [parent if j == i else None for j in range(len(parents))])
    return shares


def use_stored(boxes: list[Box]) -> None:
    """Where no gradient could be worked out, take the one that backward() left."""
    for box in boxes:
        if box.node and box.size is None:
            tensor = box.node.tensor()
            grad = None if tensor is None else grad_of(tensor)
            if grad is not None and grad.any():  # zeros are more likely zero_grad's than backward's
                box.grad, box.size, box.stored = grad, peak(grad), True


def slopes(box: Box) -> dict[int, Array]:
    """What each rule makes of a gradient of ones, before any broadcast is summed.

    For an op that treats each element alone, this is the local derivative.
    """
    assert box.node is not None
    unsummed = SimpleNamespace(op=box.op, options=box.options, undo_broadcast=lambda share, shape: share)
    ones = np.ones(box.shape, box.value.dtype)[()]
    found = _possible(unsummed, ones, box.values, box.node.parents)
    return {i: slope for i, slope in found if isinstance(slope, np.ndarray | np.generic)}
