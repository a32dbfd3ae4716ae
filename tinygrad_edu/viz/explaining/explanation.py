"""A whole backward pass: its steps, then each parameter's chain, and last what that simplifies to."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..numbers import inline
from ..reading.boxes import REMEDY, Box
from .chains import ending
from .steps import Step, blocks
from .typeset import Block, Line, as_html, as_text, numbers, slope


class Explanation(Sequence[Step]):
    """The steps of a backward pass, newest op first. Print it, show it in a notebook, or iterate over it."""

    def __init__(self, root: Box, steps: list[Step]) -> None:
        self._root, self._steps = root, steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        return self._steps[index]

    def __repr__(self) -> str:
        return "\n\n".join(as_text(section) for section in self._sections)

    def _repr_html_(self) -> str:
        return "".join(as_html(section) for section in self._sections)

    @functools.cached_property
    def _sections(self) -> list[list[Block]]:
        sections = [[start(self._root), *blocks(self._steps)], ending(self._steps)]
        if any(step.share is None for step in self._steps):
            sections.append([Block(REMEDY.format("explain"), [])])
        return [section for section in sections if section]


def start(root: Box) -> Block:
    known = not root.lost and root.is_scalar
    title = f"Backward from {root.name}{f' = {inline(root.value)}' if known else ''}"
    note = "" if np.all(root.grad == 1) and known else "the gradient that was passed in"
    return Block(title, [Line(slope(root, root), numbers(root.grad), note=note)])
