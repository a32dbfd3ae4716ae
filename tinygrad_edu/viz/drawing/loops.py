"""Finding the loops in a graph, and folding each into its first repeat and one box for the others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..reading.boxes import Box
from .parts import Frame, Part, merge, shared

LONGEST_PERIOD = 1000  # ops in one repeat
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def fold_loops(parts: list[Part]) -> list[Part]:
    """It also names the results in each loop: if the last is h, the earlier ones become h₁, h₂ and so on."""
    found: list[Part] = []
    done = 0
    for start, period, count in _runs(parts):
        stop = start + period * count
        outer = shared(parts[start:stop])
        frame = Frame(f"1 of {count:,} repeats")
        first = [replace(p, frames=(*outer, frame, *p.frames[len(outer) :])) for p in parts[start : start + period]]
        rest = merge(parts[start + period : stop], "repeat", f"× {count - 1:,} more")
        repeats = [parts[n : n + period] for n in range(start, stop, period)]
        rest.repeats = [[box for part in repeat for box in part.boxes] for repeat in repeats]
        # Each result, in every repeat. They are matched from the end, since a first call may start differently.
        series = list(zip(*map(reversed, rest.repeats), strict=False))
        for boxes in series:
            _name_after_last(boxes)
        read_by_last = {source for box in rest.repeats[-1] for _, source in box.sources()}
        carried = [boxes for boxes in series if boxes[-2] in read_by_last]
        rest.carried = list(max(carried, key=_spread, default=[]))  # a running total's gradient is flat
        found += [*parts[done:start], *first, rest]
        done = stop
    return found + parts[done:]


def _name_after_last(boxes: Sequence[Box]) -> None:
    name = boxes[-1].name
    if boxes[-1].named and name[-1:].isalpha():
        for n, box in enumerate(boxes, 1):
            if not box.named:
                box.name, box.named = name + str(n).translate(SUBSCRIPTS), True


def _spread(boxes: Sequence[Box]) -> float:
    """How many times larger the largest gradient is than the smallest."""
    sizes = [box.size for box in boxes if box.size and math.isfinite(box.size)]
    return max(sizes) / min(sizes) if sizes else 0


def _runs(parts: list[Part]) -> list[tuple[int, int, int]]:
    """The start, period and count of the best runs of repeats that do not overlap."""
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
    if part.pinned and not final:
        return part
    kind = part.module or (part.face.op.name, len(part.boxes))
    return kind, part.face.shape, *(frame.module for frame in part.frames)
