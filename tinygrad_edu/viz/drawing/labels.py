"""What is written in each box of a picture, and in its legend."""

import math
import re
import textwrap
from collections import Counter
from typing import Any

import numpy as np

from ..numbers import counted, grid, number, summary
from ..reading.boxes import Box
from ..reading.formulas import expression
from .folding import Part
from .markup import GREY, INK, PURPLE, RED, WHITE, cell, table, text

# One shade for each factor of 100 in a gradient. The scale is fixed, so that pictures can be compared.
SHADES = [WHITE, "#f6f2fc", "#ebe3f8", "#dccff3", "#c6b2ea", "#7d56c2", "#3f1f80"]
VANISHING, EXPLODING = 1e-7, 1e3
BARS = 36


def level(size: float) -> int:
    """Where a gradient of this size lies among the shades."""
    return sum(not size < VANISHING * 100**n for n in range(len(SHADES) - 1))


def role(part: Part) -> str:
    return "output" if part.boxes[-1].output else part.merged or part.boxes[-1].kind


def alarms(part: Part) -> list[str]:
    return list(dict.fromkeys(box.alarm for box in (*part.leaves, *part.boxes) if box.alarm))[:3]


def card(part: Part, key: str) -> str:
    """Name, shape and op, above value and gradient."""
    box = part.boxes[-1]
    if role(part) == "constant":
        return table([cell(text(box.name, GREY))])
    strong, faint = (WHITE, "#d5dae2") if box.output else (INK, GREY)
    rows = (
        [cell(text(_wrap(part.title, 20), strong, 14, bold=True), cellpadding=1)]
        if part.merged
        else _name(box, strong, faint)
    )
    rows += [cell(text(line, faint, 11), cellpadding=1) for line in _captions(part)]
    if len(part.ends) > 4 and all(end.size is not None for end in part.ends):
        rows.append(_marked(f"{key}-grad-chart", _chart(part.ends), WHITE))
    if part.merged and box.op:
        rows += _name(box, strong, faint, "the last gives " if part.merged == "repeat" else "gives ")
    if box.op or not part.merged:
        rows += [cell(height=3), *_numbers(box, key)]
    if box.size and (box.size < VANISHING or EXPLODING <= box.size < math.inf):
        word = text("vanishing" if box.size < VANISHING else "exploding", RED, 11, bold=True)
        rows.append(_marked(f"{key}-grad-word", word, WHITE))
    for alarm in alarms(part):
        rows += [cell(height=3), cell(text(alarm, WHITE, 11, bold=True), bgcolor=RED, cellpadding=3)]
    return table(rows)


def _name(box: Box, strong: str, faint: str, before: str = "") -> list[str]:
    """The name, with the shape beside it or, if that would be wide, below."""
    name = text(before, faint, 11) * bool(before) + text(_wrap(box.name, 20), strong, 12 if before else 14, bold=True)
    shape = [text(f" {box.shape}", faint, 11)] * bool(box.shape)
    lines = [name, *shape] if len(f"{box.name}{box.shape}") > 22 else ["".join([name, *shape])]
    return [cell(line, cellpadding=1) for line in lines]


def _wrap(words: str, width: int) -> str:
    """Break lines at spaces and, in a long word, before a parenthesis or after a dot or underscore."""
    lines = [""]
    for word in re.findall(r"\S*\s*", words):
        for piece in re.split(r"(?=\()|(?<=[._])", word) if len(word.strip()) > width else [word]:
            if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    kept = "\n".join(line.rstrip() for line in lines[:5])
    return kept if len(lines) <= 5 and len(kept) <= 200 else f"{kept[:200]} …"


def _captions(part: Part) -> list[str]:
    box = part.boxes[-1]
    if not part.merged:
        if not box.op or expression(box)[0] == box.name:
            return [box.op.name if box.op else box.kind]
        module = next((f"{frame.path}." for frame in reversed(part.frames) if frame.path), "")
        return [f"= {_wrap(expression(box, module)[0], 18)}"]
    ops = list(dict.fromkeys(member.op.name for member in part.boxes if member.op))
    if part.merged == "module":
        weights = sum(math.prod(leaf.shape) for leaf in part.leaves if leaf.kind == "parameter")
        counts = [counted(weights, "parameter")] if weights else []
    else:
        leaves = Counter(leaf.kind for leaf in part.leaves if leaf.kind != "constant")
        counts = [counted(n, kind) for kind, n in leaves.items()]
    lines = [", ".join(ops[:4] + ["…"] * (len(ops) > 4)), ("with " if counts else "") + ", ".join(counts)]
    return [_wrap(line, 28) for line in lines if line]


def _marked(key: str, content: str, fill: str) -> str:
    """A cell that the player can find. Graphviz gives an id only to a cell with a tooltip."""
    return cell(content, bgcolor=fill, cellpadding=2, id=key, tooltip=key.split("-")[1])


def _numbers(box: Box, key: str) -> list[str]:
    """Value above gradient or, for a short vector, two columns side by side."""
    panels = [("value", box.fate if box.lost else box.value, INK, WHITE)]
    if box.size is not None:
        shade = level(box.size)
        colour, fill = WHITE if shade >= 5 else "#2d1663", SHADES[shade]
        colour, fill = (colour, fill) if box.size < math.inf else ("#7a2600", "#fbdccb")
        panels.append(("grad*" if box.stored else "grad", "not kept" if box.grad is None else box.grad, colour, fill))
    elif box.reached:
        panels.append(("grad", "unknown", GREY, WHITE))
    upright = box.shape[1:] in ((), (1,)) and 1 < math.prod(box.shape) <= 6 and not box.lost
    cells = [_marked(f"{key}-{panel[0].rstrip('*')}", _panel(*panel[:3], upright), panel[3]) for panel in panels]
    return [cell(table(["".join(cells)]))] if upright else cells


def _panel(title: str, x: Any, colour: str, upright: bool) -> str:
    rows = [[x]] if isinstance(x, str) else grid(x)
    if rows is None:
        words = summary(x).replace(", ", "\n")
        rows = [[words.replace(" to", "\nto") if len(words.split("\n")[0]) > 16 else words]]
    if upright:
        items = [cell(text(item, colour), align="right") for row in rows for item in row]
        return table([cell(text(title, colour, 9.5), align="right"), *items], cellpadding=1)
    lines = [
        cell(text("" if n else title, colour, 9.5), align="left")
        + "".join(cell(text(f" {item}", colour), align="right", balign="right") for item in row)
        for n, row in enumerate(rows)
    ]
    return table(lines, cellpadding=1)


def _chart(ends: list[Box]) -> str:
    """The size of the gradient after each repeat, as bars on a log scale."""
    picks = np.linspace(0, len(ends) - 1, min(len(ends), BARS)).round().astype(int)
    sizes = [ends[i].size or 0.0 for i in picks]
    logs = [math.log10(size) for size in sizes if 0 < size < math.inf] or [0]
    low, high = min(min(logs), max(logs) - 3), max(logs)
    bars = []
    for size in sizes:
        height = 2 + round(60 * ((math.log10(size) - low) / (high - low) if 0 < size < math.inf else size != 0))
        fill = PURPLE if VANISHING <= size < EXPLODING else RED
        bar = table([cell(height=63 - height), cell(bgcolor=fill, height=height, width=144 // len(sizes) - 1)])
        bars.append(cell(bar))
    axis = "".join(
        cell(text(f"{number(size, 2)}\nrepeat {n:,}", INK, 11), align=side, balign=side)
        for n, size, side in ((1, sizes[0], "left"), (len(ends), sizes[-1], "right"))
    )
    title = text("gradient size, log scale", GREY, 11)
    return table([cell(title, colspan=2), cell(table(["".join(bars)], cellspacing=1), colspan=2), axis])


def legend(keys: list[str], notes: list[str]) -> str:
    """What the gradients are of, their shades, and what the picture leaves out."""
    rows = [cell(text(textwrap.fill(note, 90), GREY, 11)) for note in notes]
    if keys:
        swatches = "".join(cell(bgcolor=shade, width=13, border=1, color="#d5dae2") for shade in SHADES)
        words = "".join(cell(text(key, GREY, 11)) + cell(width=24) for key in keys)
        scale = cell(text("vanishing ", GREY, 11)) + swatches + cell(text(" exploding", GREY, 11))
        rows.insert(0, cell(table([words + scale], align="center")))
    return table([cell(height=6), *rows], cellspacing=2)
