"""Less and less of a graph: write results into formulas, fold loops, close modules and, as a last resort, cut.

Only ops that ran one after another, or that lead to just one other, are merged. So the picture can have no cycle.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..numbers import counted
from ..reading.boxes import Box
from ..reading.formulas import MOST_LISTED, OPERATORS, expression
from .loops import fold_loops
from .parts import Frame, Part, framed, homes, merge, with_leaves

LONGEST_FORMULA = 60  # characters


def reductions(boxes: list[Box], names: dict[int, str], depth: int | None, limit: int) -> Iterator[list[Part]]:
    """First every op, and then ever briefer forms. In each, a part comes after those that it uses."""
    ops = framed(boxes, names)
    closings = _closings(ops, depth)
    yield with_leaves(_close(ops, closings[0]), boxes, brief=False)
    for closed in closings:
        folded = _close(ops, closed)
        while True:
            parts, folded = folded, fold_loops(folded)
            if len(parts) <= 20 * limit:  # or no formulas could make them few enough
                yield with_leaves(_write_in(parts), boxes)
            if len(folded) == len(parts):
                break
    parts = _write_in(parts)
    yield with_leaves(parts, boxes, weights=False)
    yield _cut_leaves(with_leaves(_cut(parts, limit // 3), boxes), limit)


def within(parts: list[Part], limit: int) -> bool:
    """Small boxes do not count, up to as many again: constants and, among single numbers, every leaf."""
    if len(parts) > 2 * limit:
        return False
    scalars = all(part.face.is_scalar for part in parts)
    return sum(part.face.kind == "op" if scalars else part.face.kind != "constant" for part in parts) <= limit


def _closings(ops: list[Part], depth: int | None) -> list[set[Frame]]:
    """Which module calls to close: those at `depth`, or else none, then the layers, then the blocks of layers…"""
    if depth is not None:
        return [{part.frames[depth] for part in ops if len(part.frames) > depth}]
    heights: Counter[Frame] = Counter()
    for part in ops:
        for height, frame in enumerate(reversed(part.frames), 1):
            heights[frame] = max(heights[frame], height)
    outermost = {part.frames[0] for part in ops if part.frames}
    # A whole model as one box would show nothing. A loss may be a module beside it.
    models = {frame for frame in outermost if heights[frame] > 1}
    closable = heights.keys() - models if len(models) == 1 else heights.keys()
    levels = sorted({0} | {heights[frame] for frame in closable})
    return [{frame for frame in closable if heights[frame] <= level} for level in levels]


def _close(parts: list[Part], closed: set[Frame]) -> list[Part]:
    found: list[Part] = []
    for frame, group in itertools.groupby(parts, lambda part: next((f for f in part.frames if f in closed), None)):
        if frame is None:
            found += group
        else:
            part = merge(list(group), "module", frame.title)
            found.append(replace(part, frames=part.frames[: part.frames.index(frame)], module=frame.module))
    return found


def _write_in(parts: list[Part]) -> list[Part]:
    """An unnamed result that is used once goes into the formula of its user, while that stays short."""
    parts = [replace(part) for part in parts]
    home = homes(parts)
    uses = Counter(source for part in parts for box in part.boxes for _, source in box.sources())
    gone = set()
    for part in parts:
        if part.merged or len(part.face.operands) > MOST_LISTED:
            continue
        for _, source in part.face.sources():
            if not source.op or source.named or source.pinned or uses[source] > 1:
                continue
            inner, together = home[source], home[source].boxes + part.boxes
            is_neighbour = not inner.merged and inner.frames == part.frames
            # A function of a whole formula, such as tanh(W @ h + x), keeps its box where it meets other tensors.
            meets_others = sum(other.kind != "constant" for _, other in part.face.sources()) > 1
            is_layer = meets_others and source.op not in OPERATORS and len(inner.boxes) > 2
            if is_neighbour and not is_layer and len(expression(part.face, part.prefix, together)) <= LONGEST_FORMULA:
                part.boxes = together
                gone.add(inner)
    return [part for part in parts if part not in gone]


def _cut(parts: list[Part], room: int) -> list[Part]:
    """Keep what is pinned, the start and the end."""
    kept = {part for part in parts if part.pinned}
    spare = max(room - len(kept), 0)
    kept.update(parts[: spare // 3], parts[::-1][: spare - spare // 3])
    found: list[Part] = []
    for keep, group in itertools.groupby(parts, kept.__contains__):
        run = list(group)
        hidden = counted(sum(len(part.boxes) for part in run), "op")
        found += run if keep or len(run) == 1 else [merge(run, "cut", f"{hidden} cut")]
    return found


def _cut_leaves(parts: list[Part], limit: int) -> list[Part]:
    extra = [part for part in parts if not part.face.op and not part.pinned][limit // 5 :]
    if within(parts, limit) or len(extra) < 2:
        return parts
    gone = set(extra)
    return [merge(extra, "cut", f"{len(extra):,} leaves cut"), *(part for part in parts if part not in gone)]
