"""Graphviz's HTML-like labels, in which any text stays text."""

import html
import re
from typing import Any

from ..printing import visible

INK, GREY, WHITE, PURPLE, RED = "#1b2330", "#525c6b", "#ffffff", "#5b3a9e", "#c43e00"


def text(words: str, colour: str = INK, size: float = 12, bold: bool = False) -> str:
    # Graphviz expands \N and its kin, and trips over a lone ].
    safe = "<br/>".join(html.escape(line.replace("\\", "\\\\")) or " " for line in visible(words).split("\n"))
    safe = safe.replace("]", "&#93;")
    return f'<font color="{colour}" point-size="{size}">{f"<b>{safe}</b>" if bold else safe}</font>'


def invisible(markup: str) -> str:
    """It takes the same room, but shows nothing, and its digits are zeros even to someone who reads the source."""
    markup = re.sub(r"(?<=>)[^<&]+", lambda words: re.sub(r"\d", "0", words[0]), markup)
    return re.sub(r'color="#\w+"', 'color="transparent"', markup)


def cell(content: str = "", **attributes: Any) -> str:
    return f"<td{_attributes(attributes)}>{content}</td>"


def table(rows: list[str], **attributes: Any) -> str:
    attributes = {"border": 0, "cellspacing": 0, "cellpadding": 0} | attributes
    return f"<table{_attributes(attributes)}>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _attributes(attributes: dict[str, Any]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attributes.items())
