"""Numbers laid out as PyTorch prints them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..ops import Array


@dataclass
class Style:
    precision: int = 4
    threshold: float = 1000  # with more elements than this, only the edges are shown
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None
    package: str = "tg"  # as in tg.Size and tg.float64


style = Style()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    *,
    sci_mode: bool | None = None,
) -> None:
    """Change how tensors print. Options that are not given stay as they are."""
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    vars(style).update({name: value for name, value in given.items() if value is not None}, sci_mode=sci_mode)


def format_tensor(array: Array, notes: list[str]) -> str:
    """`tensor([...], note, ...)`"""
    text = "tensor(" + (_format_numbers(np.asarray(array), len("tensor(")) if array.size else "[]")
    used = len(text) - text.rfind("\n") + 1
    for note in notes:
        if used + len(note) + 2 > style.linewidth:
            text, used = f"{text},\n       {note}", len("tensor(") + len(note)
        else:
            text, used = f"{text}, {note}", used + len(note) + 2
    return text + ")"


def _format_numbers(array: Array, indent: int) -> str:
    edge = style.edgeitems if array.size > style.threshold else sys.maxsize
    shown = array[np.ix_(*(np.r_[:edge, n - edge : n] if n > 2 * edge else range(n) for n in array.shape))]
    write, width = _number_format(np.asarray(shown))

    def nest(block: Array, indent: int) -> str:
        if block.ndim == 0:
            return write(block.item()).rjust(width)
        cut = len(block) > 2 * edge
        items = [nest(item, indent + 1) for item in ([*block[:edge], *block[-edge:]] if cut else block)]
        if cut:
            items.insert(edge, " ..." if block.ndim == 1 else "...")
        if block.ndim == 1:
            per_line = max(1, (style.linewidth - indent) // (width + 2))
            items = [", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line)]
        return "[" + ("," + "\n" * max(1, block.ndim - 1) + " " * (indent + 1)).join(items) + "]"

    return nest(array, indent)


def _number_format(shown: Array) -> tuple[Callable[[float], str], int]:
    """One way to write all these numbers, and the width that lines them up."""
    if shown.dtype.kind != "f":
        return str, max(len(str(number)) for number in shown.flat)
    numbers = shown[np.isfinite(shown) & (shown != 0)].astype(float)
    sizes = abs(numbers) if numbers.size else np.ones(1)
    whole = (numbers == np.ceil(numbers)).all()
    scientific = sizes.max() / 1000 > sizes.min() or sizes.max() > 1e8 or sizes.min() < 1e-4
    if scientific if style.sci_mode is None else style.sci_mode:
        write = f"{{:.{style.precision}e}}".format
    else:
        write = "{:#.0f}".format if whole else f"{{:.{style.precision}f}}".format
    return write, max((len(write(number)) for number in numbers), default=1)
