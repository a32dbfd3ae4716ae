"""The engine's graph, read into boxes: one for each tensor, tracked or not."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np

from ... import ops
from ...ops import Array
from ...tensor import Lost, Node, Origin, array_of, history, node_of, origin_of
from ...variables import find_names, identity
from ..printing import visible

REMEDY = "Some numbers have been released or overwritten. Compute the loss again, then {} it."
SMALL = 100  # an array of at most this many numbers may be printed whole


@dataclass(eq=False, slots=True)
class Box:
    kind: str  # "input", "parameter", "constant" or "op"
    value: Any  # a Lost if the numbers are gone
    node: Node | None = None
    op: Any = None
    operands: list[Any] = field(default_factory=list)  # boxes, and the plain parts of an index
    options: dict[str, Any] = field(default_factory=dict)
    values: list[Any] = field(default_factory=list)  # as the op's rules take them
    recipe: "Box | None" = None  # for an input such as 1 − y, the op that made it. That is no part of the graph.
    number: int = 0  # its place among the boxes
    output: bool = False
    name: str = ""
    named: bool = False  # the name is the user's, and not one that we made up
    variable: str = ""  # what a module's forward called this input, in case it has no better name
    reached: bool = False  # a gradient flows to it, whether or not its numbers can be known
    grad: Array = None
    size: float | None = None  # of the gradient
    shares: dict[int, Array] = field(default_factory=dict)  # what it hands back to each operand, if that is kept
    sent: dict[int, float] = field(default_factory=dict)  # the size of each share
    stored: bool = False  # the gradient was left by backward(), and could not be worked out afresh
    verdict: str = ""  # "vanishing" or "exploding"
    alarms: list[str] = field(default_factory=list)
    pinned: bool = False  # never folded away

    @property
    def is_scalar(self) -> bool:
        return math.prod(self.shape) == 1

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.value, "shape", ())

    @property
    def lost(self) -> bool:
        return type(self.value) is Lost

    @property
    def fate(self) -> str:
        """What became of lost numbers."""
        return "released" if self.value.original() is None else "overwritten"

    def sources(self) -> Iterator[tuple[int, "Box"]]:
        """The operands that are boxes, with their positions."""
        return ((i, operand) for i, operand in enumerate(self.operands) if type(operand) is Box)


class Reader:
    """Makes a box for everything that some tensors came from, each after its operands, with the user's names."""

    def __init__(self, outputs: list[Any], caller: FrameType, given: Mapping[str, Any]) -> None:
        ends: list[Any] = [node_of(tensor) for tensor in outputs]
        nodes = history(dict.fromkeys(ends))
        self.names = {key: visible(name) for key, name in find_names(caller, given, nodes).items()}
        self.pinned = {identity(thing) for thing in given.values()}
        self.found: dict[Any, Box] = {}
        for node in nodes:
            if node.op is not None:
                values = node.known_values()
                operands = [self._operand(node, i, value) for i, value in enumerate(values[1:])]
                box = Box("op", _snapshot(values[0]), node, node.op, operands, node.options, values)
                self.found[node] = self._named(box, node)
        for tensor, node in zip(outputs, ends, strict=True):
            box = self._tracked(node, array_of(tensor))
            box.output = box.pinned = True
        self.boxes, self.ends = list(self.found.values()), [self.found[node] for node in ends]
        for n, box in enumerate(self.boxes):
            box.number = n

    def _named(self, box: Box, thing: Any) -> Box:
        box.name = self.names.get(identity(thing), "")
        box.named, box.pinned = bool(box.name), identity(thing) in self.pinned
        return box

    def _tracked(self, node: Any, value: Any) -> Box:
        if node not in self.found:
            self.found[node] = self._named(Box("parameter", _snapshot(value), node), node)
        return self.found[node]

    def _operand(self, node: Node, i: int, value: Any) -> Any:
        """The box for one input of an op, which is added to those found if it is new."""
        if node.op is ops.assign and i == 0 and type(value) is not Lost:
            value = Lost(value)  # a write records its target as it is afterwards
        if node.parents[i]:
            return self._tracked(node.parents[i], value)
        if not hasattr(value, "shape"):
            plain = _plain(node.op, i, value)
            return self.found.setdefault((node, i), plain) if type(plain) is Box else plain

        origin = origin_of(node, i, value, lambda holder: identity(holder) in self.names)
        key: Any = id(value if origin.holder is None else array_of(origin.holder))
        if key in self.found and _refilled(self.found[key].value, value):
            key = node, i
        if key not in self.found:
            self.found[key] = self._untracked(origin)
            self.found[key].variable = getattr(node.recipes and node.recipes[i], "variable_name", "")
        return self.found[key]

    def _untracked(self, origin: Origin) -> Box:
        if origin.node in self.found:
            return self.found[origin.node]
        box = self._named(Box("input", _snapshot(origin.value)), origin.node or origin.holder)
        if origin.op is not None and not box.named:
            parts = enumerate(origin.inputs)
            inputs = [
                self._untracked(part) if type(part) is Origin else _plain(origin.op, i, part) for i, part in parts
            ]
            box.recipe = Box("op", box.value, None, origin.op, inputs, origin.options)
        return box


def _plain(op: Any, i: int, value: Any) -> Any:
    """A number gets a box of its own, unless it is part of an index."""
    in_index = op in (ops.index, ops.scatter_add) or (op is ops.assign and i > 1)
    return Box("constant", value) if isinstance(value, int | float | np.generic) and not in_index else value


def _refilled(old: Any, new: Any) -> bool:
    """Did one buffer hold different numbers for two ops?"""
    if type(old) is Lost or type(new) is Lost:
        return type(old) is not type(new)
    return old is not new and not np.array_equal(old, new, equal_nan=True)


def _snapshot(value: Any) -> Any:
    """Numbers that may be printed later must not change meanwhile."""
    return value.copy() if type(value) is np.ndarray and value.size <= SMALL else value
