"""A name for every box: the user's own, or else one that is made up."""

import itertools
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from ... import ops
from ...variables import find_names, identity
from ..numbers import inline
from .boxes import Box
from .formulas import SIGN, expression


def name_boxes(boxes: list[Box], caller: FrameType, given: Mapping[str, Any]) -> dict[int, str]:
    """Name every box. Returns all the names that were found, by id, those of the modules among them."""
    names = find_names(caller, given, [box.node for box in boxes if box.node])
    pinned = {identity(thing) for thing in given.values()}
    for box in boxes:
        key = id(box.node or box.origin)
        box.name = names.get(key) or _name_of_view(box.origin, names)
        box.named, box.pinned = bool(box.name), box.pinned or key in pinned
    _make_up_names(boxes)
    return names


def _name_of_view(array: Any, names: dict[int, str]) -> str:
    base = getattr(array, "base", None)
    if type(base) is not np.ndarray or id(base) not in names:
        return ""
    name = names[id(base)]
    if base.ndim and (array.shape, array.strides) == (base.shape[1:], base.strides[1:]) and base.flags.c_contiguous:
        row, rest = divmod(array.ctypes.data - base.ctypes.data, base.strides[0] or 1)
        if not rest:
            return f"{name}[{row}]"
    return f"{name}ᵀ" if (array.shape, array.strides) == (base.T.shape, base.T.strides) else f"{name}[…]"


def _make_up_names(boxes: list[Box]) -> None:
    """A short expression, such as w·x, names itself. Other results are t1, t2 and so on."""
    taken = {box.name for box in boxes}

    def numbered(stem: str) -> Iterator[str]:
        return (name for n in itertools.count(1) if (name := f"{stem}{n}") not in taken)

    fresh = {"op": numbered("t"), "input": numbered("input"), "parameter": numbered("leaf")}
    for box in boxes:
        if box.op in (ops.rnn, ops.gru, ops.lstm):
            for state in box.operands[1 : 3 if box.op is ops.lstm else 2]:
                if state.kind == "input" and not (state.named or state.lost or state.value.any()):
                    state.kind, state.name = "constant", "zero state"
    for box in boxes:
        if box.name:
            continue
        if box.kind == "input" and not box.shape and not box.lost:
            box.kind = "constant"
        if box.kind == "constant":
            box.name = inline(box.value)
            box.binding = SIGN if box.name.startswith("−") else box.binding
            continue
        if box.op and all(source.named or source.kind == "constant" for _, source in box.sources()):
            text, binding = expression(box)
            if len(text) <= 12 and text not in taken:
                box.name, box.binding = text, binding
        box.name = box.name or next(fresh[box.kind])
        taken.add(box.name)
