"""Lines of mathematics, as aligned text or as HTML. The HTML needs no script, font or network.

Mathematics is a string. In it, invisible marks enclose each fraction and each matrix, for the HTML to stack them.
"""

import html
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from ...ops import Array
from ..numbers import grid, inline
from ..printing import printable
from ..reading.boxes import Box
from ..reading.brackets import enclosed

FRACTION, OVER, MATRIX, END = "\x01\x02\x03\x04"  # control characters, which no box's name has


class Line(NamedTuple):
    left: str
    right: str
    sign: str = "="
    note: str = ""


class Block(NamedTuple):
    heading: str
    lines: list[Line]


def slope(top: Box, bottom: Box) -> str:
    """∂top/∂bottom."""
    return f"{FRACTION}∂{enclosed(top.name)}{OVER}∂{enclosed(bottom.name)}{END}"


def numbers(array: Array) -> str:
    is_matrix = np.size(array) > 1 and grid(array)
    return f"{MATRIX}{inline(array)}{END}" if is_matrix else inline(array)


def plain(math: str) -> str:
    return math.translate(str.maketrans(OVER, "/", FRACTION + MATRIX + END))


def as_text(blocks: list[Block]) -> str:
    width = max((_width(line.left + line.sign) for block in blocks for line in block.lines), default=0)

    def written(line: Line) -> str:
        padding = " " * (width - _width(line.left + line.sign))
        note = f"    ← {line.note}" if line.note else ""
        return f"    {line.left}{padding} {line.sign} {line.right}{note}"

    paragraphs = ["\n".join([block.heading, *map(written, block.lines)]) for block in blocks]
    return printable(plain("\n\n".join(paragraphs)))


def _width(math: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two, and an accent none."""
    letters = [letter for letter in printable(plain(math)) if not unicodedata.combining(letter)]
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def as_html(blocks: list[Block]) -> str:
    rows = ""
    for block in blocks:
        rows += _div(block.heading, "grid-column:1/-1;font-weight:bold;margin-top:.6em")
        for line in block.lines:
            left = _div(line.left, "text-align:right;padding-left:1em") + _div(line.sign, "text-align:right")
            note = _div(line.note, "font:.8em sans-serif;opacity:.75") if line.note else ""
            rows += f'<div class="line" style="display:contents">{left}<div>{_markup(line.right)}{note}</div></div>'
    style = "display:grid;grid-template-columns:auto auto 1fr;gap:.35em .4em;align-items:baseline;overflow-x:auto;"
    style += "font:1.15em/1.3 'STIX Two Text',Cambria,'Times New Roman',serif"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{rows}</div>'


def _div(math: str, style: str) -> str:
    return f'<div style="{style}">{_markup(math)}</div>'


def _markup(math: str) -> str:
    # In an element of its own, a dollar or a backslash starts no formula for a notebook's MathJax.
    escaped = html.escape(math).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    with_fractions = re.sub(f"{FRACTION}∂(.*?){OVER}∂(.*?){END}", _fraction, escaped, flags=re.DOTALL)
    return re.sub(f"{MATRIX}(.*?){END}", _matrix, with_fractions)


def _fraction(found: re.Match[str]) -> str:
    return (
        '<span style="display:inline-grid;vertical-align:middle;text-align:center;margin:0 .1em;white-space:nowrap">'
        f'<span style="border-bottom:1px solid">∂<i>{found[1]}</i></span><span>∂<i>{found[2]}</i></span></span>'
    )


def _matrix(found: re.Match[str]) -> str:
    rows = [row.split(", ") for row in found[1].strip("[]").split("], [")]
    style = f"display:inline-grid;grid-template-columns:repeat({len(rows[0])},auto);gap:0 .6em;text-align:right;"
    style += "font-size:.85em;vertical-align:middle;padding:0 .35em;border-inline:1.5px solid;border-radius:.4em"
    return f'<span style="{style}">{"".join(f"<span>{item}</span>" for row in rows for item in row)}</span>'
