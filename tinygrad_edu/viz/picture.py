"""From parts to a Graphviz graph."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import graphviz
import pygraphviz

from . import labels
from .boxes import Box
from .folding import Frame, Part
from .gradients import slopes
from .labels import COLOURS, GREY, PURPLE, RED
from .numbers import counted, inline

FONT = "Helvetica,Arial,sans-serif"


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """A Digraph that is laid out by the Graphviz inside pygraphviz, so that no `dot` need be installed."""

    # Digraph's pipe(), render(), view() and notebook display all end in these three.

    def _pipe_lines(self, engine: str, format: str, lines: Any, **options: Any) -> bytes:
        return pygraphviz.AGraph(string="".join(lines)).draw(format=format, prog=engine)

    def _pipe_lines_string(self, *args: Any, encoding: str, **options: Any) -> str:
        return self._pipe_lines(*args).decode(encoding)

    def _render(self, engine: str, format: str, filepath: str, *, outfile: Any = None, **options: Any) -> str:
        target = Path(outfile or f"{filepath}.{format}")
        target.write_bytes(self._pipe_lines(engine, format, self))
        return str(target)


Link = tuple[Part, Part, Box, Box, int]  # two parts, the boxes in them that it joins, and the operand's position


def links(parts: list[Part]) -> list[Link]:
    """The arrows. x·x has two, but all those between two merged parts are one."""
    home = {box: part for part in parts for box in (*part.leaves, *part.boxes)}
    found: dict[Any, Link] = {}
    for part in parts:
        for box in part.boxes:
            for i, source in box.sources():
                start = home[source]
                if start is not part:
                    alone = not (part.merged or start.merged) and len(box.operands) <= 3
                    key = start, part, i if alone else None
                    if key not in found or source.node:
                        found[key] = start, part, source, box, i
    return list(found.values())


def picture(parts: list[Part], root: Box | None, direction: str | None) -> Picture:
    keys, arrows = {part: f"n{n}" for n, part in enumerate(parts)}, links(parts)
    graph = Picture(
        "graph",
        graph_attr={
            "rankdir": direction or _direction(parts, arrows),
            "fontname": FONT,
            "bgcolor": "white",
            "nodesep": "0.22",
            "ranksep": "0.3",
            "pad": "0.12",
            "tooltip": " ",
        },
        node_attr={"fontname": FONT, "shape": "box", "margin": "0.07,0.06", "width": "0.3", "height": "0.3"},
        edge_attr={"fontname": FONT, "arrowsize": "0.6"},
    )
    _place(graph, parts, keys, 0)
    scalar = root is not None and all(math.prod(part.boxes[-1].shape) == 1 for part in parts)
    factors = False
    for n, (start, end, source, box, i) in enumerate(arrows):
        style = {"color": "#9aa3af", "penwidth": "1"}
        if source.size is not None and box.size is not None:
            width = 0.5 + 0.45 * labels.level(source.size)
            style = {"color": "#8468bd" if source.size < math.inf else RED, "penwidth": f"{width:.2f}"}
            if scalar and not (start.merged or end.merged) and i in (local := slopes(box)):
                style["label"], factors = f"<{labels.text(f' ×{inline(local[i])} ', PURPLE, 11)}>", True
        graph.edge(keys[start], keys[end], id=f"{keys[start]}-{keys[end]}-{n}", **style)
    graded = any(part.boxes[-1].size is not None for part in parts)
    subject = "" if not graded else f"grad = ∂{root.name}/∂box" if root else "grad"
    subject += "        ×: local derivative" * factors
    graph.attr(label=f"<{labels.legend(subject, _notes(parts))}>")
    return graph


def _direction(parts: list[Part], arrows: list[Link]) -> str:
    """Left to right while that fits a page, and then downwards."""
    ranks: dict[Part, int] = defaultdict(int)
    for start, end, *_ in arrows:
        ranks[end] = max(ranks[end], ranks[start] + 1)
    return "LR" if max(ranks.values(), default=0) < 7 else "TB"


def _place(graph: Any, parts: list[Part], keys: dict[Part, str], depth: int) -> None:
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
            label=f"<{labels.text(frame.title, colour, 12, bold=True)}>",
            labeljust="l",
            labelloc="t",
            margin="8",
            style="rounded,filled" if frame.module else "rounded,dashed",
            color="#8fcdb8" if frame.module else GREY,
            fillcolor=("#f3faf7", "#ffffff")[depth % 2],
        )
        _place(cluster, members, keys, depth + 1)
        graph.subgraph(cluster)


def _outline(part: Part) -> dict[str, str]:
    role = labels.role(part)
    fill, line = COLOURS[role]
    style = "filled,rounded,dashed" if role in ("constant", "cut") else "filled,rounded"
    outline = {"style": style, "fillcolor": fill, "color": line, "penwidth": "1.2"}
    if role == "repeat":
        outline |= {"shape": "box3d", "style": "filled", "margin": "0.12,0.1"}
    return outline | ({"color": RED, "penwidth": "2.5"} if labels.alarms(part) else {})


def _notes(parts: list[Part]) -> list[str]:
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
    if any(box.lost for box in shown):
        notes.append(
            "Values that are not kept were overwritten, or released by backward(). "
            "Draw before optimizer.step(), and before backward() or after backward(retain_graph=True)."
        )
    return notes
