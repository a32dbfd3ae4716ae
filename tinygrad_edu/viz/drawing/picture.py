"""From parts and arrows to a Graphviz graph."""

import contextlib
import math
from collections import Counter, defaultdict
from typing import Any

import graphviz

from ..numbers import number
from ..reading.boxes import REMEDY, Box
from . import labels
from .arrows import Arrow, in_rows, longest_paths
from .markup import GREY, INK, PURPLE, RED, WHITE, cell, invisible, table, text
from .parts import Frame, Part
from .rendering import Picture

# Fill and outline, after Okabe and Ito's colours for colour-blind readers. Words say the same as the colours.
COLOURS = {
    "input": ("#d6ecfa", "#0072b2"),
    "parameter": ("#ffe9b3", "#b97d00"),
    "op": ("#eef0f4", "#8b94a1"),
    "output": (INK, INK),
    "module": ("#d5f0e6", "#00805d"),
    "repeat": ("#eef0f4", GREY),
}
OUTLINES = {
    "constant": {"style": "filled,rounded,dashed"},
    "cut": {"style": "filled,rounded,dashed"},
    "repeat": {"shape": "box3d", "style": "filled", "margin": "0.12,0.1"},
    "tag": {"shape": "cds", "style": "filled", "margin": "0.12,0.12"},
}
FONT = "Helvetica,Arial,sans-serif"
GRAPH = {"fontname": FONT, "nodesep": "0.25", "ranksep": "0.28", "pad": "0.1", "tooltip": " "}
NODE = {"fontname": FONT, "shape": "box", "margin": "0.07,0.06", "width": "0.3", "height": "0.3", "penwidth": "1.2"}


def picture(parts: list[Part], root: Box | None, direction: str, count: int, blank: str | None = None) -> Picture:
    """The parts, in `count` rows."""
    rows = in_rows(parts, count)
    arrows = [arrow for row in rows for arrow in row.arrows]
    # Between single numbers, an arrow has room for the factor that it puts in the chain rule.
    factors = root is not None and all(part.face.is_scalar for part in parts)
    graph = Picture("graph", graph_attr=GRAPH, node_attr=NODE, edge_attr={"fontname": FONT, "arrowsize": "0.6"})
    # Several rows are each laid out alone, and stacked from the bottom up. One row gets columns across all frames.
    graph.attr(rankdir=direction, **({"pack": "6", "packmode": "array_cit1"} if count > 1 else {"newrank": "true"}))
    if len(arrows) > 100:  # curving so many round the boxes, and polishing the layout, would take minutes
        graph.attr(splines="line", outputorder="edgesfirst", nslimit="0.5", mclimit="0.2")
    for row in reversed(rows):
        with graph.subgraph(name=f"cluster_{row.parts[0].key}") as cluster:
            cluster.attr(style="invis", label="", margin="2")
            _place(cluster, row.parts, blank, direction == "TB", 0)
        _connect(graph, row.arrows, factors, blank)
    graph.attr(label=f"<{_legend(parts, arrows, root, factors, blank)}>")
    return graph


def _connect(graph: Picture, arrows: list[Arrow], factors: bool, blank: str | None) -> None:
    beside = {} if factors else _beside(arrows)
    spine = max(longest_paths(arrows).values(), key=len, default=[])  # it is kept straight, for the eye to follow
    for n, arrow in enumerate(arrows):
        ends, style = [arrow.start.key, arrow.end.key], _stroke(arrow, factors, blank)
        style["id"] = "-".join([*ends, str(n)])
        usual_weight = "1" if arrow.start.face.op else "2"
        style["weight"] = "8" if arrow in spine else usual_weight  # heavy arrows stay short
        if arrow in beside:
            style["minlen"] = "0"
            if beside[arrow]:  # the side is that of the tail, so swap the ends and draw the head on the other
                ends, style = ends[::-1], style | {"dir": "back", "class": f"{style['class']} reversed"}
        graph.edge(*ends, **style)


def _stroke(arrow: Arrow, factors: bool, blank: str | None) -> dict[str, str]:
    """The larger its gradient, the thicker an arrow."""
    if arrow.is_unknown:
        return {"color": "#8468bd", "penwidth": "1.5", "style": "dashed", "class": "tracked"}
    if arrow.size < 0:
        return {"color": "#9aa3af", "class": "plain"}
    size = 1 if blank else arrow.size
    width = 0.5 + 0.45 * labels.level(size)
    style = {"color": "#8468bd" if size < math.inf else RED, "penwidth": f"{width:.2f}", "class": "tracked"}
    if factors and not arrow.end.merged and arrow.start.merged != "repeat":
        with contextlib.suppress(KeyError):
            factor = number(arrow.factor())
            label = text("×", PURPLE) + invisible(text(factor)) if blank else text(f"×{factor}", PURPLE)
            style["label"] = f"<{table([cell(label)], cellpadding=3)}>"
    return style


def _beside(arrows: list[Arrow]) -> dict[Arrow, bool]:
    """The leaves that go beside their op, as a weight and a bias do, and not a column before it. And on which side."""
    uses = Counter(arrow.start for arrow in arrows)
    midway = {arrow.end for arrow in arrows if arrow.start.face.op}
    own: dict[Part, list[Arrow]] = defaultdict(list)
    for arrow in arrows:
        start, end = arrow.start, arrow.end
        is_own_leaf = not start.face.op and uses[start] == 1 and start.frames == end.frames
        if is_own_leaf and (end in midway or end.frames):
            own[end].append(arrow)
    return {arrow: arrow is not group[-1] for group in own.values() if len(group) <= 2 for arrow in group}


def _place(graph: Any, parts: list[Part], blank: str | None, down: bool, depth: int) -> None:
    inside: dict[Frame, list[Part]] = defaultdict(list)
    for part in parts:
        if len(part.frames) > depth:
            inside[part.frames[depth]].append(part)
            continue
        fill, line = COLOURS.get(labels.role(part), (WHITE, GREY))
        outline = {"style": "filled,rounded", "fillcolor": fill, "color": line} | OUTLINES.get(labels.role(part), {})
        graph.node(part.key, f"<{labels.card(part, blank)}>", id=part.key, **outline)
    for frame, members in inside.items():
        ink, line, style = (COLOURS["module"][1], "#8fcdb8", "filled") if frame.module else (GREY, GREY, "dashed")
        side = "c" if frame.module and not down else "l"  # where arrows are least likely to cross the title
        cluster = graphviz.Digraph(f"cluster_{members[0].key}_{depth}")
        cluster.attr(label=f"<{text(frame.title, ink, 12, bold=True)}>", labeljust=side, labelloc="t")
        cluster.attr(margin="8", style=f"rounded,{style}", color=line, fillcolor=("#f3faf7", WHITE)[depth % 2])
        _place(cluster, members, blank, down, depth + 1)
        first = members[0]  # a leaf, if the frame has any, and that takes the strut's place
        if down and first.face.op and len(first.frames) == depth + 1:
            # A strut beside the first op moves it, and the arrow that comes down to it, clear of the title.
            strut, width = f"{cluster.name}_strut", min(len(frame.title), 40) / 10 - 0.7
            cluster.node(strut, "", style="invis", width=f"{max(width, 0.1):.1f}")
            cluster.edge(strut, first.key, style="invis", minlen="0")
        graph.subgraph(cluster)


def _legend(parts: list[Part], arrows: list[Arrow], root: Box | None, factors: bool, blank: str | None) -> str:
    """What the gradients are of, and whatever else this picture needs explained."""
    shown = [part.face for part in parts]
    unknown = any(arrow.is_unknown for arrow in arrows)
    keys = {
        f"grad = ∂{root and root.name}/∂box": root is not None,
        "×: local derivative": factors,
        "dashed: gradient unknown": unknown,
    }
    notes = {
        "Pass every_op=True, or a limit=, to see more of what was cut.": any(part.merged == "cut" for part in parts),
        "* As an earlier backward() stored it.": any(box.stored for box in shown),
        REMEDY.format("draw"): unknown or any(box.lost or (box.reached and box.size is None) for box in shown),
    }
    row = "".join(cell(text(key, GREY, 11), cellpadding=4) + cell(width=16) for key in keys if keys[key])
    row += labels.scale(shown, blank)
    lines = [table([row], align="center")] if row else []
    lines += [text(note, GREY, 11) for note in notes if notes[note]]
    return table([cell(height=4), *map(cell, lines)], cellspacing=2)
