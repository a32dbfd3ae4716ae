"""The core's backward pass, guarded: it never uses a value that has changed, and says what went wrong."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import numpy as np

from .. import ops
from ..core import Array, BackwardPass, Parents, Shares, chain_rule
from .errors import LostValueError, ShapeError, overwritten, rule_advice
from .graph import Node

# The core's chain_rule, or a function that wraps it, to watch it or to run it on other values.
StepFunction: TypeAlias = Callable[[Any, Array, list[Any], Parents], Shares]


def walk(
    seeds: dict[Node, Array], wanted: Collection[Node] | None = None, step: StepFunction = chain_rule
) -> Iterator[tuple[Node, Array]]:
    """Yield each node with its gradient. No `.grad` changes, and the graph stays as it is."""
    return GuardedPass(seeds, wanted, step).walk()


class GuardedPass(BackwardPass):
    """With `wanted`, only the paths that lead to those nodes are followed."""

    def __init__(self, seeds: dict[Node, Array], wanted: Collection[Node] | None, step: StepFunction) -> None:
        super().__init__(seeds)
        self.wanted, self.chain_rule = wanted, step
        self.needed = None if wanted is None else _descendants(wanted, self.nodes)
        self.own_totals: set[Node] = set()  # the nodes whose total is an array that this pass made, and may change

    def step(self, node: Node, grad: Array) -> None:
        parents = node.parents
        if self.needed is not None:
            parents = [parent if parent in self.needed else None for parent in parents]
            if not any(parents):
                return
        try:
            for position, share in self.chain_rule(node, grad, node.intact_values(), parents):
                if type(share) is ops.Patch:
                    self.add_patch(parents[position], share)
                elif type(share) is ops.Hole:
                    self.add_hole(parents[position], share, self.is_last_reader(node))
                else:
                    self.add_share(parents[position], share)
        except LostValueError as lost:
            raise overwritten(node.op, lost) from None
        except (AttributeError, IndexError, TypeError, ShapeError) as error:
            error.add_note(rule_advice(node.op, error))
            raise

    # T slices of an array, or T writes to it, must cost one pass over that array and not T passes.

    def add_patch(self, node: Any, patch: ops.Patch) -> None:
        if node not in self.totals:
            self.totals[node] = np.zeros_like(patch.values, shape=patch.shape, order="C")
        elif node not in self.own_totals or not patch.shape:
            self.totals[node] = _copied(self.totals[node])
        self.own_totals.add(node)
        self.add_at(self.totals[node], patch.key, patch.values)

    def add_at(self, total: Array, key: tuple[Any, ...], values: Array) -> None:
        ops.add_at(total, key, values)

    def add_hole(self, node: Any, hole: ops.Hole, may_change: bool) -> None:
        share = hole.values if may_change and hole.values.ndim else _copied(hole.values)
        share[hole.key] = 0
        if node not in self.totals:
            self.own_totals.add(node)
        self.add_share(node, share)

    def is_last_reader(self, node: Node) -> bool:
        """Once this node's step is over, is its gradient of no more use to anyone?"""
        is_kept = node.tensor() is not None or (self.wanted is not None and node in self.wanted)
        return node in self.own_totals and not is_kept


def _copied(grad: Array) -> Array:
    """A copy that can be written to, as a NumPy scalar cannot."""
    return grad[...].copy()


def _descendants(ancestors: Collection[Node], nodes: list[Node]) -> set[Node]:
    found = set(ancestors)
    for node in nodes:
        if not found.isdisjoint(node.parents):
            found.add(node)
    return found
