"""The computation graph: one node for each op call, pointing back at the nodes it read from."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from numpy import ndarray

from ..ops import Array, Op
from .memory import Lost, clock, owner, writes
from .modes import mode

SMALL = 100  # arrays with at most this many elements outlive backward, to be drawn


class Node:
    """The record of one op call. A leaf, a tensor that the user asked to track, has no op."""

    grad: Array = None  # from the last backward pass, if small
    reusable = False  # a view, such as W.T, needs no values: backward may pass it again after release
    sources: dict[int, Any] | None = None
    line: str | None = None  # the user's code that made the call, under detect_anomaly

    def __init__(
        self,
        op: Op | None,
        values: list[Any],
        options: dict[str, Any],
        parents: Sequence["Node | None"],
        handle: Callable[[], Any],
    ) -> None:
        self.op = op
        self.values = values  # the output, then the inputs, as they were
        self.options = options
        self.parents = parents  # for each input its node, or None if it was not tracked
        self.handle = handle  # a weak reference to the Tensor, so that there is no cycle to collect
        self.time = next(clock)
        self.call = mode.call
        self.released = False

    def tensor(self) -> Any:
        """The Tensor that this node made, if the user still holds it and has not rewritten it."""
        tensor = self.handle()
        return tensor if tensor is not None and tensor._node is self else None

    def intact_values(self) -> list[Any]:
        """The values, less any whose memory has been written to since this node was recorded."""
        if writes.latest < self.time:
            return self.values
        return [Lost(value) if writes.since(self.time, value) else value for value in self.values]

    def release(self, lost: dict[int, Lost]) -> None:
        """Let go of the large arrays, now that backward has passed. `lost` has the stand-ins made so far."""
        values = self.values
        if self.op and self.op.view and not self.released:
            self.reusable = owner(values[0]) is owner(values[1])
        self.released = True
        for i, value in enumerate(values):
            if type(value) is not ndarray:
                continue
            if (key := id(value)) in lost:
                values[i] = lost[key]
            elif value.size > SMALL:
                if value.base is None or any(value.strides):  # or it is one number, broadcast
                    values[i] = lost[key] = Lost(value)
            elif value.base is not None or (i and (parent := self.parents[i - 1]) and not parent.op):
                # A small view would keep a large array alive, and a small weight is about to be updated.
                values[i] = Lost(value) if writes.since(self.time, value) else value.copy()
                if value.base is not None:
                    self.note_source(i - 1, value)

    def note_source(self, position: int, array: Array) -> None:
        """Remember which array an input is a copy of, so that a picture can give it the user's name."""
        self.sources = self.sources or {}
        self.sources.setdefault(position, weakref.ref(array))

    # As a tensor's `grad_fn`, a node answers to PyTorch's names.

    @property
    def next_functions(self) -> tuple[tuple["Node | None", int], ...]:
        return tuple((parent, 0) for parent in self.parents)

    def __repr__(self) -> str:
        return f"<{self.op.name.title().replace('_', '')}Backward0>" if self.op else "<AccumulateGrad>"


def history(outputs: Iterable[Node]) -> list[Node]:
    """Every node that the outputs came from, oldest first.

    An op is always recorded after its inputs, so time is a topological order.
    """
    nodes: list[Any] = list(outputs)
    seen = {None, *nodes}
    for node in nodes:  # the list grows as we go: no recursion, and so no limit on depth
        for parent in node.parents:
            if parent not in seen:
                seen.add(parent)
                nodes.append(parent)
    return sorted(nodes, key=attrgetter("time"))
