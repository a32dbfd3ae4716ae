"""The backward pass as steps: one for each arrow that a gradient flows back along."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...ops import Array, dense
from ...tensor import history
from ..numbers import grid
from ..printing import Text
from ..reading.boxes import Box
from ..reading.formulas import as_factor, derivative, enclosed, heading, is_local
from ..reading.gradients import Flows, slopes
from .typeset import Block, Derivative, Line, Math, Numbers, as_html, as_text, joined


@dataclass(eq=False, repr=False, slots=True)
class Step:
    """One use of the chain rule: from the gradient of an op's output to that of one of its inputs.

    Its numbers are NumPy's. They are None where they would need a value that is no longer kept.
    """

    root: Box
    box: Box
    position: int  # of the input among the op's operands
    share: Any
    shares: list[Any]  # of every step that arrives at the same input. The steps themselves would make a cycle.
    branch: int  # its own place among them, from 1
    local: Array = None  # the local derivative in numbers, where the rule is `upstream` times that
    summed: tuple[int, ...] = ()  # the dims that were summed, to undo a broadcast

    @property
    def source(self) -> Box:
        return self.box.operands[self.position]

    @property
    def branches(self) -> int:
        return len(self.shares)

    @property
    def op(self) -> str:
        return self.box.op.name

    @property
    def output(self) -> str:
        return Text(self.box.name)

    @property
    def input(self) -> str:
        return Text(self.source.name)

    @property
    def upstream(self) -> Array:
        """The gradient of the op's output."""
        return None if self.box.stored else self.box.grad

    @property
    def formula(self) -> str:
        """The local derivative or, if it mentions the upstream gradient, the whole rule."""
        return Text(str(slope(self.root, self.box)).join(derivative(self.box, self.position)))

    @property
    def result(self) -> Array:
        """What this step adds to the gradient of the input."""
        return dense(self.share)

    @property
    def total(self) -> Array:
        """The gradient of the input, once all its branches are added."""
        return None if self.source.stored else self.source.grad

    def __repr__(self) -> str:
        return as_text(blocks([self]))

    def _repr_html_(self) -> str:
        return as_html(blocks([self]))


def slope(top: Box, bottom: Box) -> Derivative:
    return Derivative(enclosed(top), enclosed(bottom))


def list_steps(boxes: list[Box], root: Box, flows: Flows) -> list[Step]:
    steps = []
    arriving: dict[Box, list[Any]] = defaultdict(list)
    for box in reversed(boxes):
        if box.op and (box is root or box in arriving):
            raw = slopes(box)
            for i, source in box.sources():
                if source.node:
                    step = Step(root, box, i, flows.get((box, i)), arriving[source], len(arriving[source]) + 1)
                    if i in raw:
                        _read_slope(step, raw[i])
                    step.shares.append(step.share)
                    steps.append(step)
    return steps


def _read_slope(step: Step, raw: Array) -> None:
    shape = step.source.shape
    if raw.shape != shape:
        padded = (-1,) * (raw.ndim - len(shape)) + shape
        step.summed = tuple(dim for dim, size in enumerate(raw.shape) if size != padded[dim])
    if raw.size == math.prod(step.box.shape) == 1 or is_local(step.box.op, step.position):
        step.local = raw


def blocks(steps: list[Step], most: int = 60) -> list[Block]:
    """The steps, under a heading for each op. Of more than `most`, the middle is left out."""
    if len(steps) > most:
        half = most // 2
        gap = Block(f"… {len(steps) - 2 * half:,} steps are left out here. Iterate over explain() for them all. …", [])
        return [*blocks(steps[:half], most), gap, *blocks(steps[-half:], most)]
    found: dict[Box, Block] = {}
    for step in steps:
        lines = found.setdefault(step.box, Block(heading(step.box), [])).lines
        lines += [*_derivation(step), *_sum_of_branches(step)]
    return list(found.values())


def _derivation(step: Step) -> list[Line]:
    """The local derivative, if the rule has one, and then the rule: in names, in numbers, and worked out."""
    upstream, wanted = slope(step.root, step.box), slope(step.root, step.source)
    pieces, local, lines = derivative(step.box, step.position), step.local, []
    if local is not None and local.size > 1 and (local == local.flat[0]).all():
        local = local.flat[0]
    times = " ⊙ " if local is not None and local.size > 1 and math.prod(step.box.shape) > 1 else " · "

    terms: list[Math]
    if len(pieces) > 1:
        terms = [[pieces[0]]]
        for piece in pieces[1:]:
            terms[0] += ["(", upstream, ")", piece] if piece.startswith("ᵀ") else [upstream, piece]
    elif not pieces and local is None:
        terms = [[f"the rule of {step.op}, given ", upstream]]
    else:
        said: list[Math] = [[piece] for piece in pieces]
        if local is not None and [str(Numbers(local))] != pieces:
            said.append([Numbers(local)])
        if step.box is step.root and np.size(step.upstream) == 1 and step.upstream == 1:
            terms = said[:1]  # the first step has nothing to multiply by
        else:
            factor: Math = [as_factor(pieces[0])] if pieces else [Numbers(local, factor=True)]
            if _is_only_way(step):
                factor = [slope(step.box, step.source)]
                lines.append(Line(factor, joined(said, " = ")))
            terms = [[upstream, times, *factor]]
            if local is not None and grid(local) and step.share is not None and step.upstream.size == 1:
                terms.append([Numbers(step.upstream), times, Numbers(local, factor=True)])
    if step.summed:
        terms = [["Σ ", *term] for term in terms]
    if step.share is not None and "".join(map(str, terms[-1])) != str(Numbers(step.result)):
        terms.append([Numbers(step.result)])

    sign = "+=" if step.branches > 1 else "="
    if step.share is None or step.source.is_scalar:
        return [*lines, Line([wanted], joined(terms, " = "), sign, _remarks(step))]
    return [*lines, Line([wanted], terms[0], sign, _remarks(step)), *(Line([], term) for term in terms[1:])]


def _is_only_way(step: Step) -> bool:
    """∂y/∂x stands for every path from x to y. If another operand of y is x, or came from x, this step is less."""
    others = {other.node for i, other in step.box.sources() if i != step.position and other.node}
    return step.branches == 1 or step.source.node not in history(others)


def _remarks(step: Step) -> str:
    notes = []
    if step.summed:
        dims = f"dim{'s' * (len(step.summed) > 1)} {', '.join(map(str, step.summed))}"
        notes.append(f"{step.source.name} was broadcast from shape {step.source.shape}, so sum over {dims}")
    if step.branches > 1:
        notes.append(f"branch {step.branch:,} of {step.branches:,}")
    if step.share is None:
        notes.append("its numbers were not kept")
    return "; ".join(notes)


def _sum_of_branches(step: Step) -> list[Line]:
    count = step.branches
    if count == 1 or step.branch < count or step.total is None:
        return []
    added: Math = []
    if count <= 6 and step.total.size <= 3:
        added = [*joined(([Numbers(dense(share), n > 0)] for n, share in enumerate(step.shares)), " + "), " = "]
    return [Line([slope(step.root, step.source)], [*added, Numbers(step.total)], note=f"the {count:,} branches add")]
