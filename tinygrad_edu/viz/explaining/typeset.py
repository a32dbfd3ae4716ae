"""Lines of mathematics, as aligned text or as HTML. The HTML needs no script, font or network."""

import html
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from ...ops import Array
from ..numbers import grid, inline
from ..printing import printable


class Derivative(NamedTuple):
    top: str
    bottom: str

    def __str__(self) -> str:
        return f"∂{self.top}/∂{self.bottom}"


class Numbers(NamedTuple):
    array: Array
    factor: bool = False  # a negative one then needs parentheses

    def __str__(self) -> str:
        text = inline(self.array)
        return f"({text})" if self.factor and text.startswith("−") else text


Math: TypeAlias = list[str | Derivative | Numbers]


class Line(NamedTuple):
    left: Math
    right: Math
    sign: str = "="
    note: str = ""


class Block(NamedTuple):
    heading: str
    lines: list[Line]


def joined(terms: Iterable[Math], between: str) -> Math:
    return [item for term in terms for item in (between, *term)][1:]


def as_text(blocks: list[Block]) -> str:
    lines = [line for block in blocks for line in block.lines]
    width = max((_width(plain(line.left) + line.sign) for line in lines), default=0)

    def written(line: Line) -> str:
        left = plain(line.left)
        row = f"    {left}{' ' * (width - _width(left + line.sign))} {line.sign} {plain(line.right)}"
        return f"{row}    ← {line.note}" if line.note else row

    return printable("\n\n".join("\n".join([block.heading, *map(written, block.lines)]) for block in blocks))


def plain(math: Math) -> str:
    return "".join(map(str, math))


def _width(text: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in printable(text)
    )


def as_html(blocks: list[Block]) -> str:
    rows = []
    for block in blocks:
        rows.append(_div(_escape(block.heading), "grid-column:1/-1;font-weight:bold;margin-top:.6em"))
        for line in block.lines:
            note = _div(_escape(line.note), "font:.8em sans-serif;opacity:.75") if line.note else ""
            left, sign = (
                _div(_markup(line.left), "text-align:right;padding-left:1em"),
                _div(line.sign, "text-align:right"),
            )
            rows.append(
                f'<div class="line" style="display:contents">{left}{sign}<div>{_markup(line.right)}{note}</div></div>'
            )
    style = "display:grid;grid-template-columns:auto auto 1fr;gap:.35em .4em;align-items:baseline;overflow-x:auto;"
    style += "font:1.15em/1.3 'STIX Two Text',Cambria,'Times New Roman',serif"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(rows)}</div>'


def _div(content: str, style: str) -> str:
    return f'<div style="{style}">{content}</div>'


def _escape(text: str) -> str:
    # In an element of its own, a dollar or a backslash starts no formula for a notebook's MathJax.
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _markup(math: Math) -> str:
    return "".join(
        _fraction(item) if type(item) is Derivative else _matrix(item) if type(item) is Numbers else _escape(str(item))
        for item in math
    )


def _matrix(numbers: Numbers) -> str:
    rows = grid(numbers.array)
    if rows is None or numbers.array.size == 1:
        return str(numbers)
    style = f"display:inline-grid;grid-template-columns:repeat({len(rows[0])},auto);gap:0 .6em;text-align:right;"
    style += "font-size:.85em;vertical-align:middle;padding:0 .35em;border-inline:1.5px solid;border-radius:.4em"
    return f'<span style="{style}">{"".join(f"<span>{item}</span>" for row in rows for item in row)}</span>'


def _fraction(derivative: Derivative) -> str:
    top, bottom = (f"∂<i>{_escape(name)}</i>" for name in derivative)
    return (
        '<span style="display:inline-grid;vertical-align:middle;text-align:center;margin:0 .1em;white-space:nowrap">'
        f'<span style="border-bottom:1px solid">{top}</span><span>{bottom}</span></span>'
    )
