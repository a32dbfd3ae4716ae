"""The pass behind `backward` and `grad`. Unlike one that only looks, it calls hooks, and uses the graph up."""

import threading
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ..core import Array
from .errors import already_spent
from .graph import Node
from .methods.base import Base
from .modes import Gradients
from .passes import GuardedPass, StepFunction
from .releasing import SpentGraph

one_thread_at_a_time = threading.RLock()  # two that added to one .grad at once would lose a share


class SpendingPass(GuardedPass):
    """`wrap` makes a tensor of an array, for a hook to be shown."""

    def __init__(
        self, seeds: dict[Node, Array], wanted: Collection[Node] | None, step: StepFunction, wrap: Callable[..., Any]
    ) -> None:
        super().__init__(seeds, wanted, step)
        self.wrap = wrap

    def run(self, retained: bool) -> Gradients:
        """The gradients of the wanted nodes, or else of every tensor that the program still has."""
        used, parameters, gradients = [], [], []
        for node, grad in self.walk():
            node.reached = True
            tensor = node.handle()
            if node.op is None:
                if tensor is not None:
                    parameters.append(tensor._array)
            elif self.needed is None or not self.needed.isdisjoint(node.parents):  # its rules will run
                # A view, such as W.T, needs no values, and so it may be passed again.
                if node.spent is not None and not node.is_view:
                    raise already_spent(node)
                used.append(node)
            is_wanted = (tensor is not None) if self.wanted is None else (node in self.wanted)
            if is_wanted:
                gradients.append((node, grad))
        if not retained:
            with one_thread_at_a_time:
                SpentGraph(used, parameters)
        return gradients

    def take(self, node: Node) -> Array:
        grad = self.totals.pop(node)
        if type(grad) is np.ndarray and not grad.ndim:
            grad = grad[()]  # arithmetic on a scalar is ten times as fast as on a 0-d array
        if node.hooks:
            for hook in list(node.hooks.values()):
                grad = self._hooked(hook, grad)
        return grad

    def add_at(self, total: Array, key: tuple[Any, ...], values: Array) -> None:
        """An embedding's gradient adds rows into a table. NumPy does that five times as fast on a flat one."""
        picks_rows = total.ndim == 2 and len(key) == 1 and getattr(key[0], "dtype", None) == np.int64
        if picks_rows and total.flags.c_contiguous:
            places = key[0][..., None] * total.shape[1] + np.arange(total.shape[1])
            total, key, values = total.reshape(-1), (places.reshape(-1),), values.reshape(-1)
        super().add_at(total, key, values)

    def _hooked(self, hook: Callable[[Any], Any], grad: Array) -> Array:
        is_recorded = isinstance(grad, Base)
        shown = grad.clone() if is_recorded else self.wrap(np.array(grad))
        replacement = hook(shown)
        if replacement is None:
            replacement = shown  # the hook may have changed it in place
        if not isinstance(replacement, Base) or replacement.shape != shown.shape:
            raise TypeError(f"A hook must return None, or a gradient of the shape it was given, {tuple(shown.shape)}.")
        return replacement if is_recorded else np.array(replacement._read(), grad.dtype)
