"""What is written in each box of a picture."""

import math
import re
from typing import Any

import numpy as np

from ..numbers import counted, grid, number, summary
from ..reading.alarms import EXPLODING, VANISHING
from ..reading.boxes import Box
from ..reading.formulas import expression
from .markup import GREY, INK, PURPLE, RED, WHITE, cell, invisible, table, text
from .parts import Part

# One shade for each factor of 100 in a gradient. The scale is fixed, so that pictures can be compared.
SHADES = [WHITE, "#f6f2fc", "#ebe3f8", "#dccff3", "#c6b2ea", "#7d56c2", "#3f1f80"]
BARS = 36


def level(size: float) -> int:
    """Where a gradient of this size lies among the shades."""
    return sum(not size < VANISHING * 100**n for n in range(len(SHADES) - 1))


def role(part: Part) -> str:
    if part.face.output and part.merged != "tag":
        return "output"
    return part.merged or part.face.kind


def card(part: Part, blank: str | None) -> str:
    """Name, shape and formula, above value and gradient. What is `blank` is left for the reader to fill in."""
    box, key = part.face, part.key
    if role(part) in ("constant", "tag"):
        return table([cell(text(_wrap(box.name, 20), GREY))])
    strong, faint = (WHITE, "#d5dae2") if box.output else (INK, GREY)
    rows = [cell(text(_wrap(part.title, 20), strong, 14, bold=True))] if part.merged else _name(box, strong, faint)
    if caption := _caption(part):
        rows.append(cell(text(caption, faint, 11), cellpadding=1))
    if len(part.carried) > 4 and all(box.size is not None for box in part.carried):
        rows.append(_marked(f"{key}-grad-chart", _chart(part.carried), WHITE, blank))
    if part.merged and box.op:
        rows += _name(box, strong, faint, "the last gives " if part.merged == "repeat" else "gives ")
    if box.op or not part.merged:
        rows += [cell(height=3), *_numbers(box, key, blank)]
    if box.verdict:
        rows.append(_marked(f"{key}-grad-word", text(box.verdict, RED, 11, bold=True), WHITE, blank))
    alarms = dict.fromkeys(alarm for member in (*part.leaves, *part.boxes) for alarm in member.alarms)
    for n, alarm in enumerate(list(alarms)[:3]):
        about = "grad" if "gradient" in alarm else "value"
        rows += [cell(height=3), _marked(f"{key}-{about}-alarm{n}", text(alarm, WHITE, 11, bold=True), RED, blank)]
    return table(rows)


def _name(box: Box, strong: str, faint: str, before: str = "") -> list[str]:
    """The name, with the shape beside it or, if that would be wide, below."""
    name = text(_wrap(box.name, 20), strong, 12 if before else 14, bold=True)
    lines = [text(before, faint, 11) + name if before else name]
    if box.shape:
        lines.append(text(f" {box.shape}", faint, 11))
    return [cell(line, cellpadding=1) for line in (lines if len(f"{box.name}{box.shape}") > 22 else ["".join(lines)])]


def _wrap(words: str, width: int) -> str:
    """Break lines at spaces and, in a long word, before a parenthesis or after a dot or underscore."""
    lines = [""]
    for word in re.findall(r"(?:[(\[][^()]{0,9}[)\]]|\S)*\s*", words):  # a short bracket, as in (1 − y), stays whole
        for piece in re.split(r"(?=\()|(?<=[._])", word) if len(word.strip()) > width else [word]:
            if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    kept = "\n".join(line.rstrip() for line in lines[:5])
    return kept if len(lines) <= 5 and len(kept) <= 200 else f"{kept[:200]} …"


def _caption(part: Part) -> str:
    box = part.face
    if part.merged == "module":
        weights = sum(math.prod(leaf.shape) for leaf in part.leaves if leaf.kind == "parameter")
        return counted(weights, "parameter") if weights else ""
    if part.merged:
        ops = list(dict.fromkeys(member.op.name for member in part.boxes if member.op))
        return _wrap(", ".join(ops if len(ops) <= 4 else [*ops[:4], "…"]), 28)
    if not box.op:
        return box.kind
    is_own_name = expression(box, opened=part.boxes) == box.name
    return box.op.name if is_own_name else _wrap(f"= {expression(box, part.prefix, part.boxes)}", 24)


def _marked(key: str, content: str, fill: str, blank: str | None = None) -> str:
    """A cell that the player can find. Graphviz gives an id only to a cell with a tooltip."""
    marked = cell(content, bgcolor=fill, cellpadding=2, id=key, tooltip=key.split("-")[1])
    return invisible(marked) if blank else marked


def _numbers(box: Box, key: str, blank: str | None) -> list[str]:
    """Value above gradient or, for a short vector, two columns side by side."""
    upright = box.shape[1:] in ((), (1,)) and 1 < math.prod(box.shape) <= 6 and not box.lost
    value = _panel("value", box.fate if box.lost else box.value, INK, upright, blank == "values" and bool(box.op))
    cells = [_marked(f"{key}-value", value, WHITE)]
    if box.size is not None:
        shade = 2 if blank else level(box.size)
        colour, fill = WHITE if shade >= 5 else "#2d1663", SHADES[shade]
        if not (blank or math.isfinite(box.size)):
            colour, fill = "#7a2600", "#fbdccb"
        title = "grad*" if box.stored else "grad"
        grad = "not kept" if box.grad is None else box.grad
        cells.append(_marked(f"{key}-grad", _panel(title, grad, colour, upright, bool(blank)), fill))
    elif box.reached:
        cells.append(_marked(f"{key}-grad", _panel("grad", "unknown", GREY, upright, False), WHITE))
    return [cell(table(["".join(cells)]))] if upright else cells


def _panel(title: str, x: Any, colour: str, upright: bool, is_blank: bool) -> str:
    def entry(words: str) -> str:
        written = cell(text(words, colour), align="right", balign="right")
        return invisible(written) if is_blank else written

    rows = [[x]] if isinstance(x, str) else grid(x)
    if rows is None:
        words = summary(x).replace(", ", "\n")
        rows = [[words.replace(" to", "\nto") if len(words.split("\n")[0]) > 16 else words]]
    if upright:
        lines = [cell(text(title, colour, 11), align="right"), *(entry(item) for row in rows for item in row)]
    else:
        titles = [cell(text("" if n else title, colour, 11), align="left") for n in range(len(rows))]
        lines = [start + "".join(entry(f" {item}") for item in row) for start, row in zip(titles, rows, strict=True)]
    return table(lines, cellpadding=1)


def _chart(carried: list[Box]) -> str:
    """The size of the gradient of what each repeat hands on, as bars on a log scale."""
    picks = np.linspace(0, len(carried) - 1, min(len(carried), BARS)).round().astype(int)
    sizes = [carried[i].size or 0.0 for i in picks]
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
        for n, size, side in ((1, sizes[0], "left"), (len(carried), sizes[-1], "right"))
    )
    title = text(_wrap(f"gradient of {carried[-1].name}, log scale", 28), GREY, 11)
    return table([cell(title, colspan=2), cell(table(["".join(bars)], cellspacing=1), colspan=2), axis])


def scale(shown: list[Box], blank: str | None) -> str:
    """The legend's cells for the shades, if some gradient is at an end of the scale or they differ widely."""
    levels = {level(box.size) for box in shown if box.size and math.isfinite(box.size)}
    if not levels or not (levels & {0, len(SHADES) - 1} or max(levels) - min(levels) >= 3):
        return ""
    swatches = "".join(cell(bgcolor=shade, width=13, border=1, color="#d5dae2") for shade in SHADES)
    cells = cell(text("vanishing ", GREY, 11)) + swatches + cell(text(" exploding", GREY, 11))
    return invisible(cells) if blank else cells
