"""The things in a picture: parts, which are one box or several merged, and the frames around them."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ...variables import calls
from ..reading.boxes import Box


@dataclass(eq=False)
class Frame:
    """A cluster: one call of a module, or the first of a run of repeats."""

    title: str
    module: type | None = None
    path: str = ""


Frames: TypeAlias = tuple[Frame, ...]


@dataclass(eq=False, slots=True)
class Part:
    boxes: list[Box]  # several, if it is merged, or if some are written into the formula of the last
    frames: Frames = ()  # the clusters around it, outermost first
    merged: str = ""  # "module", "repeat" or "cut". Or "tag", for a part's name where an arrow leaves or enters a row.
    title: str = ""
    module: type | None = None
    repeats: list[list[Box]] = field(default_factory=list)  # the boxes of each, with the first, which is drawn apart
    carried: list[Box] = field(default_factory=list)  # what each repeat hands on to the next
    leaves: list[Box] = field(default_factory=list)  # the inputs, parameters and constants that are inside it

    @property
    def face(self) -> Box:
        """The box whose numbers it shows."""
        return self.carried[-1] if self.carried and not self.boxes[-1].output else self.boxes[-1]

    @property
    def key(self) -> str:
        """Its id, in DOT and in SVG. A tag's starts with that of the part that it stands for."""
        return f"n{self.face.number}" + (f"_tag{self.title}" if self.merged == "tag" else "")

    @property
    def prefix(self) -> str:
        """The path of the module around it, which goes without saying in its formula."""
        return next((f"{frame.path}." for frame in reversed(self.frames) if frame.path), "")

    @property
    def pinned(self) -> bool:
        return any(box.pinned for box in self.boxes)


def homes(parts: list[Part]) -> dict[Box, Part]:
    return {box: part for part in parts for box in (*part.leaves, *part.boxes)}


def framed(boxes: list[Box], names: dict[int, str]) -> list[Part]:
    """A part for each op, inside the frames of the module calls that it ran in."""
    frames: dict[int, Frame] = {}

    def frame(call: Any) -> Frame:
        if id(call) not in frames:
            path, kind = names.get(id(call[0]()), ""), call[1].__name__
            frames[id(call)] = Frame(kind if path in ("", kind) else f"{path}: {kind}", call[1], path)
        return frames[id(call)]

    return [Part([box], tuple(map(frame, calls(box.node)))) for box in boxes if box.node and box.op]


def shared(parts: list[Part]) -> Frames:
    """The frames that are around all of these."""
    levels = zip(*(part.frames for part in parts), strict=False)
    return tuple(level[0] for level in itertools.takewhile(lambda level: len(set(level)) == 1, levels))


def merge(parts: list[Part], merged: str, title: str) -> Part:
    return Part([box for part in parts for box in part.boxes], shared(parts), merged, title)


def with_leaves(ops: list[Part], boxes: list[Box], brief: bool = True, weights: bool = True) -> list[Part]:
    """Add the inputs, parameters and constants.

    If `brief`, one that a formula already spells out gets no box. Without `weights`, nor does a named parameter.
    """
    ops = [replace(part, leaves=[]) for part in ops]
    users: dict[Box, dict[Part, Box]] = defaultdict(dict)
    for part in ops:
        for box in part.boxes:
            for _, source in box.sources():
                users[source].setdefault(part, box)
    leaves = []
    for leaf in (box for box in boxes if not box.op):
        parts = list(users[leaf])
        internal = bool(parts) and _is_internal(leaf, users[leaf][parts[0]])
        if not weights and leaf.kind == "parameter" and leaf.named:
            goes_inside = True
        elif all(part.merged for part in parts):  # each call of a collapsed module has its weights inside it
            goes_inside = internal or (len(parts) == 1 and parts[0].merged != "module")
        else:
            goes_inside = brief and all(_is_spelled_out(leaf, part) for part in parts)
        if goes_inside and parts and not leaf.pinned:
            for part in parts:
                part.leaves.append(leaf)
        else:
            leaves.append(Part([leaf], shared(parts) if internal else ()))
    return leaves + ops


def _is_internal(leaf: Box, user: Box) -> bool:
    """Does this leaf belong to the module that used it, as a weight or a dropout mask does, or was it passed in?"""
    if leaf.named:
        return "." in leaf.name and bool(user.node and calls(user.node))
    return leaf.kind != "input" or any(source.op for _, source in user.sources())


def _is_spelled_out(leaf: Box, part: Part) -> bool:
    """A formula says all there is to say of the constant 2, and of 1 − y if y has an arrow to it."""
    if leaf.recipe:
        return all(_is_spelled_out(ingredient, part) for _, ingredient in leaf.recipe.sources())
    operands = (source for box in part.boxes for _, source in box.sources())
    return leaf.kind == "constant" or any(other is not leaf and other.name == leaf.name for other in operands)
