"""The arrows between parts, and how they are broken where a picture wraps into rows."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

from ..reading.boxes import Box
from ..reading.gradients import slopes
from .parts import Part, homes, shared


@dataclass(eq=False)
class Arrow:
    start: Part
    end: Part
    uses: list[tuple[Box, int]] = field(default_factory=list)  # an op in `end`, and which of its operands is in `start`

    @property
    def size(self) -> float:
        """Of the gradient that flows back along it, with NaN as the largest, and −1 for none."""
        sizes = [box.sent.get(i, -1) for box, i in self.uses]
        return math.inf if any(map(math.isnan, sizes)) else max(sizes)

    @property
    def is_unknown(self) -> bool:
        return any(box.reached and box.operands[i].reached and i not in box.sent for box, i in self.uses)

    def factor(self) -> float:
        """Between single numbers, the derivative of the end's formula. It raises KeyError if numbers are missing."""
        through = {self.end.face: 1.0}
        for box in reversed(self.end.boxes):
            for i, slope in slopes(box).items():
                if slope.size == 1:
                    through[box.operands[i]] = through[box] * slope.item()
        return sum(through[box] * slopes(box)[i].item() for box, i in self.uses)


def arrows_between(parts: list[Part]) -> list[Arrow]:
    """x·x has two arrows, but all those from one part into a part of several ops are drawn as one."""
    home = homes(parts)
    found: dict[tuple[Part, Part, int], Arrow] = {}
    for part in parts:
        inside = {*part.boxes, *part.leaves}
        for box in part.boxes:
            for i, source in box.sources():
                if source not in inside:
                    start = home[source]
                    alone = len(part.boxes) == 1 and not start.merged and len(box.operands) <= 3
                    found.setdefault((start, part, i if alone else -1), Arrow(start, part)).uses.append((box, i))
    return list(found.values())


def longest_paths(arrows: list[Arrow]) -> dict[Part, list[Arrow]]:
    """The longest path to each part. Its length is the part's column."""
    paths: dict[Part, list[Arrow]] = defaultdict(list)
    for arrow in arrows:
        paths[arrow.end] = max(paths[arrow.end], [*paths[arrow.start], arrow], key=len)
    return paths


@dataclass
class Row:
    parts: list[Part] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)


def in_rows(parts: list[Part], count: int) -> list[Row]:
    """An arrow from row to row is broken, and both its ends get a tag."""
    arrows = arrows_between(parts)
    ops = [part for part in parts if part.face.op]
    breaks = _breaks(ops, arrows, count)
    row_of = {part: sum(place <= n for place in breaks) for n, part in enumerate(ops)}
    for arrow in arrows:
        row_of.setdefault(arrow.start, row_of[arrow.end])  # a leaf goes with its first user
    rows = [Row([part for part in parts if row_of.get(part, 0) == n]) for n in range(count)]
    tags: dict[tuple[Part, int], Part] = {}

    def tag(part: Part, beside: Part) -> Part:
        n = row_of[beside]
        if (part, n) not in tags:
            tags[part, n] = Part([part.face], beside.frames, "tag", str(n))
            rows[n].parts.append(tags[part, n])
        tags[part, n].frames = shared([tags[part, n], beside])
        return tags[part, n]

    for arrow in arrows:
        above, below = row_of[arrow.start], row_of[arrow.end]
        rows[below].arrows.append(arrow if above == below else replace(arrow, start=tag(arrow.start, arrow.end)))
        if above != below and arrow.start.face.op and (arrow.start, above) not in tags:
            rows[above].arrows.append(replace(arrow, end=tag(arrow.start, arrow.start)))
    return [row for row in rows if row.parts]


def _breaks(ops: list[Part], arrows: list[Arrow], count: int) -> list[int]:
    """Where each new row starts: near an even share of the columns, through few arrows and few frames."""
    paths, place = longest_paths(arrows), {part: n for n, part in enumerate(ops)}
    columns = [max(len(paths[part]) for part in ops[: n + 1]) for n in range(len(ops))]

    def cost(n: int, row: int) -> float:
        crossing = {arrow.start for arrow in arrows if place.get(arrow.start, n) < n <= place[arrow.end]}
        even_share = (columns[-1] + 1) * row / count
        return abs(columns[n - 1] + 0.5 - even_share) + len(crossing) + len(shared(ops[n - 1 : n + 1])) / 2

    return [min(range(1, len(ops)), key=lambda n: cost(n, row), default=1) for row in range(1, count)]
