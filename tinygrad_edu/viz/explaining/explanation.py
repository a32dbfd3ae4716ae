"""A whole backward pass: its steps, and then each parameter's chain as a textbook would write it."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..numbers import inline
from ..reading.boxes import REMEDY, Box
from ..reading.formulas import derivative, is_local
from .steps import Step, blocks, slope
from .typeset import Block, Line, Math, Numbers, as_html, as_text, joined

MOST_PATHS, LONGEST_PATH, MOST_CHAINS = 4, 12, 8


class Explanation(Sequence[Step]):
    """The steps of a backward pass, newest op first. Print it, show it in a notebook, or iterate over it."""

    def __init__(self, root: Box, steps: list[Step]) -> None:
        self._root, self._steps = root, steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]

    def __repr__(self) -> str:
        return "\n\n".join(as_text(section) for section in self._sections())

    def _repr_html_(self) -> str:
        return "".join(as_html(section) for section in self._sections())

    def _sections(self) -> list[list[Block]]:
        steps = self._steps
        sections = [[start(self._root), *blocks(steps)]]
        if lines := chains(steps):
            sections.append([Block("The chain rule, end to end", lines)])
        if any(step.share is None for step in steps):
            sections.append([Block(REMEDY.format("explain"), [])])
        return sections


def start(root: Box) -> Block:
    known = not root.lost and math.prod(root.shape) == 1
    title = f"Backward from {root.name}{f' = {inline(root.value)}' if known else ''}"
    note = "" if np.all(root.grad == 1) and known else "the gradient that was passed in"
    return Block(title, [Line([slope(root, root)], [Numbers(root.grad)], note=note)])


def chains(steps: list[Step]) -> list[Line]:
    """For each leaf that few paths reach, all through single numbers: the sum of the products along them."""
    if len(steps) < 2 or np.any(steps[0].upstream != 1):
        return []
    paths: dict[Box, list[list[Step]] | None] = {steps[0].root: [[]]}
    for step in steps:
        before, others = paths[step.box], paths.get(step.source, [])
        simple = step.local is not None and step.local.size == math.prod(step.box.shape) == 1
        if before is None or others is None or not simple:
            paths[step.source] = None
        else:
            found = others + [[*path, step] for path in before]
            paths[step.source] = found if len(found) <= MOST_PATHS and max(map(len, found)) <= LONGEST_PATH else None
    leaves = [found for box, found in paths.items() if found and not box.op]
    return [line for found in leaves[::-1][:MOST_CHAINS] for line in _chain(found)]


def _chain(paths: list[list[Step]]) -> list[Line]:
    hops = [_hops(path) for path in paths]

    def written(word: Any) -> Math:
        return joined((joined(([word(hop)] for hop in path), " · ") for path in hops), " + ")

    last = paths[0][-1]
    wanted = slope(last.root, last.source)
    names = written(lambda hop: slope(hop[0].box, hop[-1].source))
    rows = [names] if _distinct(hops) and wanted not in names else []
    if all(is_local(step.box.op, step.position) for path in paths for step in path):
        rows.append(written(_formula))
    if sum(map(len, hops)) > 1:
        rows.append(written(lambda hop: str(Numbers(math.prod(step.local.item() for step in hop), factor=True))))
    rows.append([inline(last.total)])
    rows = [row for n, row in enumerate(rows) if row not in rows[n + 1 :]]
    return [Line([] if n else [wanted], row) for n, row in enumerate(rows)]


def _hops(path: list[Step]) -> list[list[Step]]:
    """The path, cut at each tensor that the user named. The others have no place in a derivation."""
    hops: list[list[Step]] = []
    for step in path:
        if not hops or step.box.named:
            hops.append([])
        hops[-1].append(step)
    return hops


def _distinct(paths: list[list[list[Step]]]) -> bool:
    """∂y/∂x stands for every way from x to y, so it cannot be written for just one of two."""
    ways = {tuple(hop) for path in paths for hop in path}
    return len({(hop[0].box, hop[-1].source) for hop in ways}) == len(ways)


def _formula(hop: list[Step]) -> str:
    """The product of the local derivatives, less its factors of 1."""
    formulas = [derivative(step.box, step.position)[0] for step in hop]
    factors = [formula for formula in formulas if formula not in ("1", "−1")] or ["1"]
    negative = formulas.count("−1") % 2
    if len(factors) > 1 or negative:
        factors = [_factor(text, " /" if len(factors) > 1 else " ") for text in factors]
    return _factor("−" * negative + "·".join(factors), " /")


def _factor(formula: str, marks: str) -> str:
    """In parentheses, if it has a leading sign or, outside any of its own, one of these marks. A space marks a sum."""
    bare = formula
    while (inner := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "_", bare)) != bare:
        bare = inner
    return f"({formula})" if bare.startswith("−") or set(bare) & set(marks) else formula
