"""`derive`, and what it returns."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...tensor import Tensor, history, node_of
from ...tensor.modes import mode
from ...variables import find_names
from .handout import handout
from .reading import GraphTrace

MOST_OPS = 1000


class Derivation:
    """A Python module, as text. Print it, show it in a notebook, or save it as a .py file.

    It defines `gradients(...)`, and `arguments` is the dict of recorded arrays to call that with.
    """

    def __init__(self, source: str, arguments: dict[str, Any]) -> None:
        self._source, self.arguments = source, arguments

    def __repr__(self) -> str:
        return self._source

    def _repr_markdown_(self) -> str:
        return f"````python\n{self._source}````"


def derive(loss: Tensor, *, names: Mapping[str, Any] | None = None) -> Derivation:
    """The forward and the backward pass of `loss`, as the NumPy code that you would have written by hand.

    >>> w = tg.tensor(3.0, requires_grad=True)
    >>> loss = (w - 1).sin()
    >>> print(tg.derive(loss))
    import numpy as np
    <BLANKLINE>
    <BLANKLINE>
    def gradients(w):
        # Forward
        t1 = w - 1
        loss = np.sin(t1)
    <BLANKLINE>
        # Backward
        dw = np.cos(t1)
    <BLANKLINE>
        return loss, {"w": dw}

    Tensors are called as the caller calls them, unless `names={"L": loss}` says otherwise.
    """
    root = node_of(loss) if isinstance(loss, Tensor) else None
    if root is None:
        raise ValueError(
            "derive takes a tracked tensor, such as the loss. Compute it outside no_grad and outside a compiled step, "
            "with no .item() or .detach(), from a model or from a tensor with requires_grad=True."
        )
    if loss.numel() != 1:
        raise ValueError(f"derive starts from one number, not shape {tuple(loss.shape)}. Use .sum() or .mean() first.")
    nodes = history([root])
    if len(nodes) > MOST_OPS:
        raise ValueError(
            f"This graph has {len(nodes):,} nodes, and a program of over {MOST_OPS:,} is too long to read. "
            "Derive a smaller case, such as three steps of a loop."
        )
    watcher, mode.watcher = mode.watcher, None  # this is no part of a run that is being watched
    try:
        with np.errstate(all="ignore"):
            trace = GraphTrace(find_names(sys._getframe(1), names or {}, nodes))
            source, parameters = handout(trace.read(loss, root), [symbol.line for symbol in trace.arguments])
    finally:
        mode.watcher = watcher
    numbers = {symbol.line: symbol.numbers for symbol in trace.arguments}
    return Derivation(source, {name: numbers[line] for line, name in parameters.items()})
