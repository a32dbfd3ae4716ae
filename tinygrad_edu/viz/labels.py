"""What each part of a picture looks like, in Graphviz's HTML-like tables."""

import html
import math
import textwrap
from collections import Counter
from typing import Any

import numpy as np

from .boxes import Box
from .folding import Part
from .formulas import expression
from .numbers import counted, grid, number, summary

INK, GREY, PURPLE, RED = "#1b2330", "#566070", "#5b3a9e", "#c43e00"
# Fill and outline, after Okabe and Ito's colours for colour-blind readers. Words say the same as the colours.
COLOURS = {
    "input": ("#d6ecfa", "#0072b2"),
    "parameter": ("#ffe9b3", "#b97d00"),
    "constant": ("#ffffff", "#8b94a1"),
    "op": ("#eef0f4", "#8b94a1"),
    "output": (INK, INK),
    "module": ("#d5f0e6", "#00805d"),
    "repeat": ("#eef0f4", GREY),
    "cut": ("#ffffff", GREY),
}
# One shade for each factor of 100 in a gradient. The scale is fixed, so that pictures can be compared.
SHADES = ["#ffffff", "#f4f0fb", "#e6dcf6", "#d0bfee", "#b197df", "#7d56c2", "#3f1f80"]
VANISHING, EXPLODING = 1e-6, 1e4
BARS = 36


def text(words: str, colour: str = INK, size: float = 12, bold: bool = False) -> str:
    """Words, safe from all that Graphviz would read as markup."""
    lines = ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in words.split("\n")]
    # Graphviz decodes entities twice, and expands \N and its kin.
    safe = "<br/>".join(html.escape(line.replace("&", "&amp;").replace("\\", "\\\\")) or " " for line in lines)
    safe = safe.replace("]", "&#93;")
    return f'<font color="{colour}" point-size="{size}">{f"<b>{safe}</b>" if bold else safe}</font>'


def cell(content: str = "", **attributes: Any) -> str:
    return f"<td{_attributes(attributes)}>{content}</td>"


def table(rows: list[str], **attributes: Any) -> str:
    attributes = {"border": 0, "cellspacing": 0, "cellpadding": 0} | attributes
    return f"<table{_attributes(attributes)}>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _attributes(attributes: dict[str, Any]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attributes.items())


def level(size: float) -> int:
    """Where a gradient of this size lies among the shades."""
    return sum(not size < VANISHING * 100**n for n in range(len(SHADES) - 1))


def role(part: Part) -> str:
    return "output" if part.boxes[-1].output else part.merged or part.boxes[-1].kind


def alarms(part: Part) -> list[str]:
    return list(dict.fromkeys(box.alarm for box in (*part.leaves, *part.boxes) if box.alarm))[:3]


def card(part: Part, key: str) -> str:
    """Name, op and shape, above value and gradient."""
    box = part.boxes[-1]
    if role(part) == "constant":
        return table([cell(text(box.name, GREY))])
    strong, faint = ("#ffffff", "#d5dae2") if box.output else (INK, GREY)
    rows = [cell(text(_wrap(part.title or box.name), strong, 14, bold=True), colspan=2, cellpadding=1)]
    rows += [cell(text(line, faint, 11), colspan=2, cellpadding=1) for line in _captions(part)]
    if len(part.ends) > 1 and all(end.size is not None for end in part.ends):
        rows.append(_marked(f"{key}-grad-chart", _chart(part.ends), "#ffffff"))
    if part.merged and box.op:
        rows.append(cell(text(_wrap(f"gives {box.name} {box.shape or ''}".strip()), strong, 11), colspan=2))
    if box.op or not part.merged:
        rows += [cell(height=3, colspan=2), _marked(f"{key}-value", _numbers("value", box.value, INK), "#ffffff")]
        if box.size is not None:
            rows.append(_gradient(box, key))
    for alarm in alarms(part):
        banner = cell(text(alarm, "#ffffff", 11, bold=True), colspan=2, bgcolor=RED, cellpadding=3)
        rows += [cell(height=3, colspan=2), banner]
    return table(rows)


def _wrap(words: str, width: int = 24) -> str:
    return words if len(words) <= width else textwrap.fill(words, width, max_lines=4, placeholder=" …")


def _captions(part: Part) -> list[str]:
    box = part.boxes[-1]
    if part.merged:
        inside = Counter(leaf.kind for leaf in part.leaves if leaf.kind != "constant")
        ops = list(dict.fromkeys(member.op.name for member in part.boxes if member.op))
        counts = [counted(len(part.boxes), "op")] * (part.merged == "repeat" or len(ops) < len(part.boxes) > 1)
        if part.merged == "module":
            weights = sum(math.prod(leaf.shape) for leaf in part.leaves if leaf.kind == "parameter")
            counts += [counted(weights, "parameter")] * bool(weights)
        else:
            counts = counts * (part.merged == "repeat") + [counted(n, kind) for kind, n in inside.items()]
        lines = [", ".join(ops[:4] + ["…"] * (len(ops) > 4)), ", ".join(counts)]
        return [_wrap(line, 40 if part.ends else 26) for line in lines if line]
    if not box.op:
        return [f"{box.kind} {box.shape or ''}".strip()]
    module = next((f"{frame.path}." for frame in reversed(part.frames) if frame.path), "")
    how = expression(box, module)[0]
    how = box.op.name if box.name in (how, expression(box)[0]) else f"= {how}"
    return [_wrap(how, 20), *[str(box.shape)] * bool(box.shape)]


def _marked(key: str, content: str, fill: str) -> str:
    """A row that the player can find. Graphviz gives an id only to a cell with a tooltip."""
    return cell(content, colspan=2, bgcolor=fill, cellpadding=2, id=key, tooltip=key.split("-")[1])


def _numbers(title: str, x: Any, colour: str) -> str:
    if x is None or not isinstance(x, np.ndarray | np.generic):
        rows = [["not kept"]]
    else:
        rows = grid(x) or [[summary(x)]]
    lines = [
        cell(text("" if n else title, colour, 9.5), align="left", width=26)
        + "".join(cell(text(item, colour, 12 if np.size(rows) == 1 else 11), align="right") for item in row)
        for n, row in enumerate(rows)
    ]
    return table(lines, cellspacing=0, cellpadding=1) if np.size(rows) == 1 else table(lines, cellpadding=2)


def _gradient(box: Box, key: str) -> str:
    assert box.size is not None
    shade = level(box.size)
    colour = "#ffffff" if shade >= 5 else "#2d1663"
    content = _numbers("grad*" if box.stored else "grad", box.grad, colour)
    word = "vanishing" if 0 < box.size < VANISHING else "exploding" if EXPLODING <= box.size < math.inf else ""
    if word:
        content = table([cell(content), cell(text(word, RED if shade < 5 else colour, 11, bold=True))])
    return _marked(f"{key}-grad", content, SHADES[shade] if math.isfinite(box.size) else RED)


def _chart(ends: list[Box]) -> str:
    """The size of the gradient after each repeat, as bars on a log scale."""
    picks = np.linspace(0, len(ends) - 1, min(len(ends), BARS)).round().astype(int)
    sizes = [ends[i].size or 0.0 for i in picks]
    logs = [math.log10(size) for size in sizes if 0 < size < math.inf] or [0]
    low, high = min(min(logs), max(logs) - 3), max(logs)
    bars = []
    for size in sizes:
        share = (math.log10(size) - low) / (high - low) if 0 < size < math.inf else size != 0
        shape = {"width": 180 // len(sizes), "height": 2 + round(52 * share), "fixedsize": "true"}
        bars.append(cell(table([cell(bgcolor=PURPLE if size < math.inf else RED, **shape)]), valign="bottom"))
    first, last = (f"{n:,}: {number(size, 2)}" for n, size in ((1, sizes[0]), (len(ends), sizes[-1])))
    axis = cell(text(f"repeat {first}", PURPLE, 11), align="left") + cell(text(last, PURPLE, 11), align="right")
    title = text("size of gradient, log scale", GREY, 10)
    return table([cell(title, colspan=2), cell(table(["".join(bars)], cellspacing=1), colspan=2), axis])


def legend(subject: str, notes: list[str]) -> str:
    """What the gradients are of, their shades, and what the picture leaves out."""
    rows = []
    if subject:
        swatches = "".join(cell(bgcolor=shade, width=13, border=1, color="#d5dae2") for shade in SHADES)
        ends = cell(text(f"{subject}        vanishing ", GREY, 11)), cell(text(" exploding", GREY, 11))
        rows.append(cell(table([swatches.join(ends)], align="center")))
    rows += [cell(text(textwrap.fill(note, 100), GREY, 11)) for note in notes]
    return table([cell(height=6), *rows], cellspacing=2)
