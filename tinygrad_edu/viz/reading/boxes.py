"""The engine's graph, read into boxes: one for each tensor, tracked or not."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import ops
from ...ops import Array
from ...tensor import Lost, Node, array_of, history, origin_of

REMEDY = "Some numbers have been released or overwritten. Compute the loss again, then {} it."
SMALL = 100  # an array of at most this many numbers may be printed whole
ATOM = 4  # how tightly a plain name holds together, beside the operators in formulas.py


@dataclass(eq=False, slots=True)
class Box:
    kind: str  # "input", "parameter", "constant" or "op"
    value: Any  # a Lost if the numbers are gone
    node: Node | None = None
    origin: Any = None  # for an input, the caller's own array, if it is still there
    operands: list[Any] = field(default_factory=list)  # boxes, and the plain parts of an index
    values: list[Any] = field(default_factory=list)  # as the op's rules take them
    output: bool = False
    name: str = ""
    named: bool = False  # the name is the user's, and not one that we made up
    binding: int = ATOM
    reached: bool = False  # a gradient flows to it, whether or not its numbers can be known
    grad: Array = None
    size: float | None = None  # of the gradient
    sent: dict[int, float] = field(default_factory=dict)  # the size of what it hands back to each operand
    stored: bool = False  # the gradient was left by backward(), and could not be worked out afresh
    alarm: str = ""
    pinned: bool = False  # never folded away

    @property
    def op(self) -> Any:
        return self.node and self.node.op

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


def read(outputs: list[Any]) -> tuple[list[Box], list[Box]]:
    """A box for everything that these tensors came from, each after its operands. And the tensors' own."""
    ends = [tensor._current_node() for tensor in outputs]
    boxes: dict[Any, Box] = {}
    for node in history(dict.fromkeys(ends)):
        if node.op is None:
            continue
        values = node.known_values()
        operands = [_operand(boxes, node, i, value) for i, value in enumerate(values[1:])]
        boxes[node] = Box("op", _snapshot(values[0]), node, None, operands, values)
    for tensor, node in zip(outputs, ends, strict=True):
        box = boxes.setdefault(node, Box("parameter", _snapshot(tensor._array), node))
        box.output = box.pinned = True
    return list(boxes.values()), [boxes[node] for node in ends]


def _operand(boxes: dict[Any, Box], node: Node, i: int, value: Any) -> Any:
    """The box for one input of an op, which is added to `boxes` if it is new."""
    if node.op is ops.assign and i == 0 and type(value) is not Lost:
        value = Lost(value)  # a write records its target as it is afterwards
    parent: Any = node.parents[i]
    if parent:
        if parent not in boxes:
            boxes[parent] = Box("parameter", _snapshot(value), parent)
        return boxes[parent]
    if not hasattr(value, "shape"):
        in_index = node.op in (ops.index, ops.scatter_add) or (node.op is ops.assign and i > 1)
        if in_index or not isinstance(value, int | float):
            return value
        return boxes.setdefault((node, i), Box("constant", value))

    holder = origin_of(node, i, value, lambda holder: True).holder
    origin = value if holder is None else array_of(holder)
    key: Any = id(origin)
    if key in boxes and _refilled(boxes[key].value, value):
        key = node, i
    if key not in boxes:
        boxes[key] = Box("input", _snapshot(value), None, origin)
    return boxes[key]


def _refilled(old: Any, new: Any) -> bool:
    """Did one buffer hold different numbers for two ops?"""
    if type(old) is Lost or type(new) is Lost:
        return type(old) is not type(new)
    return old is not new and not np.array_equal(old, new, equal_nan=True)


def _snapshot(value: Any) -> Any:
    """Numbers that may be printed later must not change meanwhile."""
    return value.copy() if type(value) is np.ndarray and value.size <= SMALL else value
