"""Fitting a graph on one page: collapse modules, fold repeats and, as a last resort, cut.

Only ops that ran one after another are ever merged, so the picture can have no cycle.
"""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from ...variables import calls
from ..numbers import counted
from ..reading.boxes import Box

LONGEST_PERIOD = 1000  # ops in one repeat


@dataclass(eq=False)
class Frame:
    """A cluster: one call of a module, or the first of a run of repeats."""

    title: str
    module: type | None = None
    path: str = ""


Frames: TypeAlias = tuple[Frame, ...]


@dataclass(eq=False, slots=True)
class Part:
    """One thing in the picture: a box, or several merged. It shows the numbers of the last."""

    boxes: list[Box]
    frames: Frames = ()  # the clusters around it, outermost first
    merged: str = ""  # "module", "repeat" or "cut"
    title: str = ""
    module: type | None = None
    ends: list[Box] = field(default_factory=list)  # the last box of each repeat
    leaves: list[Box] = field(default_factory=list)  # the inputs and parameters that only it uses


def fold(boxes: list[Box], modules: dict[int, str], depth: int | None, limit: int) -> list[Part]:
    """At most about `limit` parts, each after those that it uses."""
    ops = _framed(boxes, modules)
    deepest = max((len(part.frames) for part in ops), default=0)
    choose = depth is None and not fits(_with_leaves(ops, boxes), limit)
    # A module that runs again and again, as an RNN's cell does, is the first thing to close.
    calls_of = Counter(frame.path for frame in {frame for part in ops for frame in part.frames})
    reused = {path for path, count in calls_of.items() if choose and path and count > 2}
    levels = range(deepest, min(deepest, 1) - 1, -1) if depth is None else [depth]
    for level in levels:
        parts = _collapse(ops, level, reused)
        parts = _fold_repeats(parts) if reused else parts
        while not fits(whole := _with_leaves(parts, boxes), limit) and len(fewer := _fold_repeats(parts)) < len(parts):
            parts = fewer
        # Ops stand in a line, so with many of them open, a model that fits is still a long strip.
        if fits(whole, limit) and (len(parts) <= limit // 2 or level == levels[-1]):
            return whole
    room = limit // 3 if len(parts) > limit // 2 else len(parts)
    return _cut_leaves(_with_leaves(_cut(parts, room), boxes), limit)


def fits(parts: list[Part], limit: int) -> bool:
    """Small boxes do not count, up to as many again: constants and, among single numbers, every leaf."""
    if len(parts) > 2 * limit:
        return False
    shown = [part.boxes[-1] for part in parts]
    scalars = all(math.prod(box.shape) == 1 for box in shown)
    return sum(box.kind == "op" if scalars else box.kind != "constant" for box in shown) <= limit


def homes(parts: list[Part]) -> dict[Box, Part]:
    return {box: part for part in parts for box in (*part.leaves, *part.boxes)}


def _framed(boxes: list[Box], modules: dict[int, str]) -> list[Part]:
    frames: dict[int, Frame] = {}

    def frame(call: Any) -> Frame:
        if id(call) not in frames:
            path, kind = modules.get(id(call[0]()), ""), call[1].__name__
            frames[id(call)] = Frame(kind if path in ("", kind) else f"{path}: {kind}", call[1], path)
        return frames[id(call)]

    return [Part([box], tuple(map(frame, calls(box.node)))) for box in boxes if box.node and box.op]


def _shared(paths: list[Frames]) -> Frames:
    """The clusters that are around all of these."""
    levels = itertools.takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))
    return tuple(level[0] for level in levels)


def _merge(parts: list[Part], merged: str, title: str) -> Part:
    return Part([box for part in parts for box in part.boxes], _shared([p.frames for p in parts]), merged, title)


def _collapse(parts: list[Part], depth: int, reused: set[str]) -> list[Part]:
    def closed(part: Part) -> Frames:
        """The clusters down to the first that is closed, if any is."""
        for level, frame in enumerate(part.frames):
            if level == depth or frame.path in reused:
                return part.frames[: level + 1]
        return ()

    found: list[Part] = []
    for frames, run in itertools.groupby(parts, closed):
        if frames:
            merged = _merge(list(run), "module", frames[-1].title)
            found.append(replace(merged, frames=frames[:-1], module=frames[-1].module))
        else:
            found += run
    return found


def _fold_repeats(parts: list[Part]) -> list[Part]:
    """Of each run of repeats the first stays open, and the others become one part."""
    found: list[Part] = []
    done = 0
    for start, period, count in _repeats(parts):
        stop = start + period * count
        outer = _shared([part.frames for part in parts[start:stop]])
        frame = Frame(f"1 of {count:,} repeats")
        first = [replace(p, frames=(*outer, frame, *p.frames[len(outer) :])) for p in parts[start : start + period]]
        rest = _merge(parts[start + period : stop], "repeat", f"× {count - 1:,} more")
        rest.ends = [part.boxes[-1] for part in parts[start + period - 1 : stop : period]]
        found += [*parts[done:start], *first, rest]
        done = stop
    return found + parts[done:]


def _repeats(parts: list[Part]) -> list[tuple[int, int, int]]:
    """The start, period and count of the best runs that do not overlap."""
    codes: dict[Any, int] = {}
    kinds = np.array([codes.setdefault(_signature(part, part is parts[-1]), len(codes)) for part in parts], np.int32)
    runs = []
    for period in range(1, min(len(parts) // 3, LONGEST_PERIOD) + 1):
        same = np.concatenate([[False], kinds[period:] == kinds[:-period], [False]])
        starts, stops = np.flatnonzero(same[1:] != same[:-1]).reshape(-1, 2).T
        long = stops - starts >= max(2 * period, 4)
        for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True):
            runs.append((start, period, (stop - start) // period + 1))
    free, best = np.ones(len(parts), bool), []
    for start, period, count in sorted(runs, key=lambda run: -run[1] * (run[2] - 1)):
        span = free[start : start + period * count]
        if span[0] and span[-1] and span.all():
            span[:] = False
            best.append((start, period, count))
    return sorted(best)


def _signature(part: Part, final: bool) -> Any:
    """What must be the same in each repeat. The final part may be folded though pinned, as a fold shows its last."""
    if not final and _pinned(part):
        return part
    last = part.boxes[-1]
    return part.module or (last.op.name, len(part.boxes)), last.shape, *(frame.module for frame in part.frames)


def _pinned(part: Part) -> bool:
    return any(box.pinned for box in part.boxes)


def _cut(parts: list[Part], room: int) -> list[Part]:
    """Keep what is pinned, the start and the end."""
    if len(parts) <= room:
        return parts
    kept = {part for part in parts if _pinned(part)}
    spare = max(room - len(kept), 0)
    kept.update(parts[: spare // 3], parts[::-1][: spare - spare // 3])
    found: list[Part] = []
    for keep, group in itertools.groupby(parts, kept.__contains__):
        run = list(group)
        hidden = counted(sum(len(part.boxes) for part in run), "op")
        found += run if keep or len(run) == 1 else [_merge(run, "cut", f"{hidden} cut")]
    return found


def _with_leaves(ops: list[Part], boxes: list[Box]) -> list[Part]:
    """Add the inputs, parameters and constants, each inside the part or the clusters that it belongs to."""
    users: dict[Box, dict[Part, Box]] = defaultdict(dict)
    for part in ops:
        part.leaves = []
        for box in part.boxes:
            for _, source in box.sources():
                if source.kind != "op":
                    users[source].setdefault(part, box)
    leaves = []
    for leaf in (box for box in boxes if box.kind != "op"):
        parts = list(users[leaf])
        inside = bool(parts) and _is_internal(leaf, users[leaf][parts[0]])
        if len(parts) == 1 and parts[0].merged and not leaf.pinned and (inside or parts[0].merged != "module"):
            parts[0].leaves.append(leaf)
        else:
            leaves.append(Part([leaf], _shared([part.frames for part in parts]) if inside else ()))
    return leaves + ops


def _is_internal(leaf: Box, user: Box) -> bool:
    """Does this leaf belong to the module that used it, as a weight or a dropout mask does, or was it passed in?"""
    if leaf.kind == "constant":
        return True
    if leaf.named:
        return "." in leaf.name and bool(user.node and calls(user.node))
    return leaf.kind == "parameter" or any(source.op for _, source in user.sources())


def _cut_leaves(parts: list[Part], limit: int) -> list[Part]:
    leaves = [part for part in parts if not part.boxes[-1].op and not _pinned(part)]
    extra = leaves[limit // 5 :]
    if fits(parts, limit) or len(extra) < 2:
        return parts
    gone = set(extra)
    return [_merge(extra, "cut", f"{len(extra):,} leaves cut"), *(part for part in parts if part not in gone)]
