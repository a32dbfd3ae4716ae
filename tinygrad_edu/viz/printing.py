"""Printing where there is no ∂: on Windows, output that is sent to a file is in cp1252, GBK or the like."""

import sys

IN_ASCII = {
    "∂": "d", "−": "-", "·": "*", "⊙": "*", "×": "x", "²": "^2", "³": "^3", "ᵀ": "^T", "Σ": "sum", "√": "sqrt",
    "π": "pi", "≤": "<=", "≥": ">=", "≠": "!=", "←": "<-", "…": "...",
}  # fmt: skip


def printable(text: str) -> str:
    """The text, with its mathematics in ASCII unless the output has every one of our signs."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    signs = "".join(IN_ASCII)
    if signs.encode(encoding, "ignore").decode(encoding) != signs:
        text = text.translate(str.maketrans(IN_ASCII))
    return text.encode(encoding, "backslashreplace").decode(encoding)


def visible(text: str) -> str:
    """The text, with each control character but the line break spelled out as Python would."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


class Text(str):
    """A string that is the same everywhere when it is compared, and can be printed everywhere."""

    def __str__(self) -> str:
        return printable(self)

    def __repr__(self) -> str:
        return printable(super().__repr__())

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)
