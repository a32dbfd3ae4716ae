"""Numbers as a reader wants them: all of them when there are few, and otherwise their range."""

import numpy as np

from ..ops import Array


def number(x: float, digits: int = 4) -> str:
    if isinstance(x, int):
        return str(x).replace("-", "−")
    mantissa, _, exponent = f"{x + 0.0:.{digits}g}".partition("e")  # adding 0 turns −0 into 0
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−").replace("nan", "NaN")


def peak(x: Array) -> float:
    """The largest magnitude in x, or NaN if it holds one. This is what the size of a gradient means here."""
    return float(np.abs(x).max(initial=0)) if isinstance(x, np.ndarray) else abs(float(x))


def grid(x: Array) -> list[list[str]] | None:
    """Every number, row by row, unless there are too many to read. All dims but the last are merged into rows."""
    if not 0 < np.size(x) <= 16:
        return None
    rows = np.reshape(x, (-1, np.atleast_1d(x).shape[-1]))
    digits = 4 if rows.size == 1 else 3
    return [[number(item, digits) for item in row] for row in rows.tolist()] if max(rows.shape) <= 6 else None


def summary(x: Array) -> str:
    if x.dtype == bool:
        return f"{x.sum():,} True, {(~x).sum():,} False"
    finite = x[np.isfinite(x)]
    parts = []
    if finite.size:
        low, high = (number(end.item(), 2) for end in (finite.min(), finite.max()))
        just_one = f"all {low}" if finite.size == x.size else low
        parts.append(just_one if low == high else f"{low} to {high}")
    odd_ones, counts = np.unique(x[~np.isfinite(x)], return_counts=True)
    parts += [f"{n:,} {'is' if n == 1 else 'are'} {number(odd)}" for odd, n in zip(odd_ones, counts, strict=True)]
    return ", ".join(parts) or "empty"


def inline(x: Array) -> str:
    """x on one line."""
    rows = grid(x)
    if rows is None:
        return f"{'×'.join(map(str, x.shape))} numbers, {summary(x)}"
    if np.size(x) == 1:
        return rows[0][0]
    text = ", ".join(f"[{', '.join(row)}]" for row in rows)
    return text if np.ndim(x) == 1 else f"[{text}]"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
