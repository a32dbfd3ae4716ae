"""From parts to a Graphviz graph."""

import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import graphviz

from ..numbers import counted, inline
from ..reading.boxes import REMEDY, Box
from ..reading.gradients import slopes
from . import labels
from .folding import Frame, Part, homes
from .markup import GREY, INK, PURPLE, RED, WHITE, cell, table, text
from .rendering import Picture

# Fill and outline, after Okabe and Ito's colours for colour-blind readers. Words say the same as the colours.
COLOURS = {
    "input": ("#d6ecfa", "#0072b2"),
    "parameter": ("#ffe9b3", "#b97d00"),
    "constant": (WHITE, "#8b94a1"),
    "op": ("#eef0f4", "#8b94a1"),
    "output": (INK, INK),
    "module": ("#d5f0e6", "#00805d"),
    "repeat": ("#eef0f4", GREY),
    "cut": (WHITE, GREY),
}
FONT = "Helvetica,Arial,sans-serif"


class Arrow(NamedTuple):
    start: Part
    end: Part
    box: Box  # in `end`
    position: int  # of the operand, which is in `start`


def keys_of(parts: list[Part]) -> dict[Part, str]:
    """Each part's id, in DOT and in SVG."""
    return {part: f"n{n}" for n, part in enumerate(parts)}


def picture(parts: list[Part], root: Box | None, direction: str | None) -> Picture:
    keys, arrows = keys_of(parts), _arrows(parts)
    # Between single numbers, an arrow has room for the factor that it puts in the chain rule.
    factors = root is not None and all(math.prod(part.boxes[-1].shape) == 1 for part in parts)
    beside = {} if factors else _beside(arrows)
    spine = _longest_path(arrows)
    graph = Picture(
        "graph",
        graph_attr={"fontname": FONT, "nodesep": "0.25", "ranksep": "0.28", "pad": "0.1", "tooltip": " "},
        node_attr={"fontname": FONT, "shape": "box", "margin": "0.07,0.06", "width": "0.3", "height": "0.3"},
        edge_attr={"fontname": FONT, "arrowsize": "0.6"},
    )
    direction = direction or ("LR" if len(spine) < 7 else "TB")  # left to right while that fits a page
    graph.attr(rankdir=direction)
    if len(arrows) > 100:  # curving so many round the boxes, and polishing the layout, would take minutes
        graph.attr(splines="line", outputorder="edgesfirst", nslimit="0.5", mclimit="0.2")
    _place(graph, parts, keys, direction)
    for n, arrow in enumerate(arrows):
        ends, style = [keys[arrow.start], keys[arrow.end]], _stroke(arrow, factors)
        style |= {"id": "-".join([*ends, str(n)]), "weight": "8" if arrow in spine else "1"}
        if arrow in beside:
            style["minlen"] = "0"
            if beside[arrow]:  # the side is that of the tail, so swap the ends and draw the head on the other
                ends, style = ends[::-1], style | {"dir": "back", "class": f"{style['class']} reversed"}
        graph.edge(*ends, **style)

    words = [f"grad = ∂{root.name}/∂box"] if root else ["grad"] * any(part.boxes[-1].stored for part in parts)
    unknown = any(map(_is_unknown, arrows))
    words += ["×: local derivative"] * factors + ["dashed: gradient unknown"] * unknown
    graph.attr(label=f"<{labels.legend(words, _notes(parts, unknown))}>")
    return graph


def _arrows(parts: list[Part]) -> list[Arrow]:
    """x·x has two arrows, but all those into or out of a merged part are drawn as one."""
    home = homes(parts)
    found: dict[Any, Arrow] = {}
    for part in parts:
        for box in part.boxes:
            for i, source in box.sources():
                start = home[source]
                if start is not part:
                    alone = not (part.merged or start.merged) and len(box.operands) <= 3
                    key = start, part, i if alone else None
                    if key not in found or _size(Arrow(start, part, box, i)) > _size(found[key]):
                        found[key] = Arrow(start, part, box, i)
    return list(found.values())


def _size(arrow: Arrow) -> float:
    """Of the gradient that flows back along an arrow, with NaN as the largest, and −1 for none."""
    size = arrow.box.sent.get(arrow.position, -1)
    return math.inf if math.isnan(size) else size


def _is_unknown(arrow: Arrow) -> bool:
    return arrow.box.reached and arrow.box.operands[arrow.position].reached and _size(arrow) < 0


def _stroke(arrow: Arrow, factors: bool) -> dict[str, str]:
    """The larger its gradient, the thicker an arrow."""
    if _is_unknown(arrow):
        return {"color": "#8468bd", "penwidth": "1.5", "style": "dashed", "class": "tracked"}
    if (size := _size(arrow)) < 0:
        return {"color": "#9aa3af", "class": "plain"}
    width = 0.5 + 0.45 * labels.level(size)
    style = {"color": "#8468bd" if size < math.inf else RED, "penwidth": f"{width:.2f}", "class": "tracked"}
    if factors and not (arrow.start.merged or arrow.end.merged) and arrow.position in (local := slopes(arrow.box)):
        style["label"] = f"<{table([cell(text(f'×{inline(local[arrow.position])}', PURPLE))], cellpadding=3)}>"
    return style


def _longest_path(arrows: list[Arrow]) -> set[Arrow]:
    """The arrows to keep straight, for the eye to follow."""
    paths: dict[Part, list[Arrow]] = defaultdict(list)
    for arrow in arrows:
        paths[arrow.end] = max(paths[arrow.end], [*paths[arrow.start], arrow], key=len)
    longest: list[Arrow] = max([[], *paths.values()], key=len)
    return set(longest)


def _beside(arrows: list[Arrow]) -> dict[Arrow, bool]:
    """The leaves that go beside their op, as a weight and a bias do, and not a column before it. And on which side."""
    uses = Counter(arrow.start for arrow in arrows)
    midway = {arrow.end for arrow in arrows if arrow.start.boxes[-1].op}
    own: dict[Part, list[Arrow]] = defaultdict(list)
    for arrow in arrows:
        start, end = arrow.start, arrow.end
        if not start.boxes[-1].op and uses[start] == 1 and start.frames == end.frames and (end in midway or end.frames):
            own[end].append(arrow)
    # The last goes below. Graphviz counts sides one way round inside a cluster, and the other way outside.
    pairs = [group for group in own.values() if len(group) <= 2]
    return {arrow: (arrow is group[-1]) != bool(arrow.end.frames) for group in pairs for arrow in group}


def _place(graph: Any, parts: list[Part], keys: dict[Part, str], direction: str, depth: int = 0) -> None:
    inside: dict[Frame, list[Part]] = defaultdict(list)
    for part in parts:
        if len(part.frames) > depth:
            inside[part.frames[depth]].append(part)
        else:
            graph.node(keys[part], f"<{labels.card(part, keys[part])}>", id=keys[part], **_outline(part))
    for frame, members in inside.items():
        colour = COLOURS["module"][1] if frame.module else GREY
        cluster = graphviz.Digraph(f"cluster_{keys[members[0]]}_{depth}")
        cluster.attr(
            label=f"<{text(frame.title, colour, 12, bold=True)}>",
            labeljust="l",
            labelloc="t",
            margin="8",
            style="rounded,filled" if frame.module else "rounded,dashed",
            color="#8fcdb8" if frame.module else GREY,
            fillcolor=("#f3faf7", "#ffffff")[depth % 2],
        )
        _place(cluster, members, keys, direction, depth + 1)
        first = members[0]  # a leaf, if the frame has any, and that takes the strut's place
        if direction == "TB" and first.boxes[-1].op and len(first.frames) == depth + 1:
            # A strut beside the first op moves it, and the arrow that comes down to it, clear of the title.
            strut, width = f"{cluster.name}_strut", min(len(frame.title), 40) / 10 - 0.7
            cluster.node(strut, "", style="invis", width=f"{max(width, 0.1):.1f}")
            cluster.edge(strut, keys[first], style="invis", minlen="0")
        graph.subgraph(cluster)


def _outline(part: Part) -> dict[str, str]:
    role = labels.role(part)
    fill, line = COLOURS[role]
    style = "filled,rounded,dashed" if role in ("constant", "cut") else "filled,rounded"
    outline = {"style": style, "fillcolor": fill, "color": line, "penwidth": "1.2"}
    if role == "repeat":
        outline |= {"shape": "box3d", "style": "filled", "margin": "0.12,0.1"}
    return outline | ({"color": RED, "penwidth": "2.5"} if labels.alarms(part) else {})


def _notes(parts: list[Part], unknown: bool) -> list[str]:
    notes = []
    hidden = {how: sum(len(part.boxes) for part in parts if part.merged == how) for how in ("repeat", "cut")}
    if hidden["repeat"]:
        notes.append(f"{counted(hidden['repeat'], 'op')} folded as repeats.")
    if hidden["cut"]:
        notes.append(f"{hidden['cut']:,} boxes cut.")
    notes = [" ".join([*notes, "Raise limit= to see more."])] if notes else []
    shown = [part.boxes[-1] for part in parts]
    if any(box.stored for box in shown):
        notes.append("* As an earlier backward() stored it.")
    if unknown or any(box.lost or (box.reached and box.size is None) for box in shown):
        notes.append(REMEDY.format("draw"))
    return notes
