"""Choosing how much of a graph to show, and in how many rows, so that it fits a slide."""

from collections.abc import Iterator

from ..reading.boxes import Box
from .arrows import arrows_between, longest_paths
from .folding import within
from .parts import Part
from .picture import picture
from .rendering import has_graphviz

SLIDE = 1320, 742  # in points. Stretched to 1920 × 1080, the smallest text, of 11 points, is 16 pixels.
FEW_OPS = 8  # a graph with no more is drawn op by op
MOST_BOXES_ON_A_SLIDE = 30
SHAPES = [("LR", 1), ("LR", 2), ("LR", 3), ("LR", 4), ("TB", 1)]  # direction and rows, best first


def fit(forms: Iterator[list[Part]], root: Box | None, limit: int | None) -> tuple[list[Part], str, int]:
    """The fullest form that fits a slide or, with a `limit`, that has so few boxes. And its direction and rows."""
    tried = []
    for n, parts in enumerate(forms):
        if not within(parts, limit or MOST_BOXES_ON_A_SLIDE):
            continue
        every_op_for_a_slide = n == 0 and limit is None
        if every_op_for_a_slide and sum(bool(part.face.op) for part in parts) > FEW_OPS:
            continue
        if not within(parts, MOST_BOXES_ON_A_SLIDE):  # no shape would fit, and trying them would be slow
            return parts, "TB", 1
        for direction, rows in SHAPES[:1] if every_op_for_a_slide else SHAPES:
            width, height = _size(parts, root, direction, rows)
            scale = min(SLIDE[0] / width, SLIDE[1] / height)
            if scale >= 1:
                return parts, direction, rows
            tried.append((scale, (parts, direction, rows)))
        if limit:
            break
    return max(tried, key=lambda attempt: attempt[0])[1] if tried else (parts, "TB", 1)


def _size(parts: list[Part], root: Box | None, direction: str, rows: int) -> tuple[float, float]:
    if has_graphviz():  # this format starts with: graph, a scale, and the width and height in inches
        width, height = picture(parts, root, direction, rows).pipe(format="plain").split()[2:4]
        return float(width) * 72 + 16, float(height) * 72 + 16
    columns = 1 + max(map(len, longest_paths(arrows_between(parts)).values()), default=0)
    along, across = columns / rows, (len(parts) / columns + 0.8) * rows  # a guess, in boxes
    return (160 * along, 120 * across) if direction == "LR" else (160 * across, 120 * along)
