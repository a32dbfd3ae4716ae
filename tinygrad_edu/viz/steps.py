"""The backward pass as steps: one for each arrow that a gradient flows back along."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.totals import SPARSE
from ..ops import Array
from .boxes import Box
from .formulas import derivative, enclosed, expression
from .gradients import Flows, slopes
from .numbers import grid, inline
from .typeset import Block, Derivative, Line, Math, as_html, as_text, joined


@dataclass(eq=False, repr=False, slots=True)
class Step:
    """One use of the chain rule: from the gradient of an op's output to that of one of its inputs.

    Its numbers are NumPy's. They are None where they would need a value that is no longer kept.
    """

    root: Box
    box: Box
    position: int  # of the input among the op's operands
    share: Any
    branches: list["Step"]  # every step that arrives at the same input, this one included
    branch: int  # its own place among them, from 1
    local: Array = None  # the local derivative in numbers, where the rule is `upstream` times that
    summed: tuple[int, ...] = ()  # the dims that were summed, to undo a broadcast

    @property
    def source(self) -> Box:
        return self.box.operands[self.position]

    @property
    def op(self) -> str:
        return self.box.op.name

    @property
    def output(self) -> str:
        return self.box.name

    @property
    def input(self) -> str:
        return self.source.name

    @property
    def upstream(self) -> Array:
        """The gradient of the op's output."""
        return self.box.grad

    @property
    def formula(self) -> str:
        """The local derivative or, if it mentions the upstream gradient, the whole rule."""
        return str(self._slope(self.root, self.box)).join(derivative(self.box, self.position))

    @property
    def result(self) -> Array:
        """What this step adds to the gradient of the input."""
        return self.share.dense() if type(self.share) in SPARSE else self.share

    @property
    def total(self) -> Array:
        """The gradient of the input, once all its branches are added."""
        return self.source.grad

    def __repr__(self) -> str:
        return as_text(blocks([self]))

    def _repr_html_(self) -> str:
        return as_html(blocks([self]))

    @staticmethod
    def _slope(top: Box, bottom: Box) -> Derivative:
        return Derivative(enclosed(top), enclosed(bottom))


slope = Step._slope


def list_steps(boxes: list[Box], root: Box, flows: Flows) -> list[Step]:
    steps = []
    arriving: dict[Box, list[Step]] = defaultdict(list)
    for box in reversed(boxes):
        if box.op and (box is root or box in arriving):
            raw = slopes(box) if box.grad is not None else {}
            for i, source in box.sources():
                if source.node:
                    step = Step(root, box, i, flows.get((box, i)), arriving[source], len(arriving[source]) + 1)
                    if i in raw:
                        _read_slope(step, raw[i])
                    step.branches.append(step)
                    steps.append(step)
    return steps


def _read_slope(step: Step, raw: Array) -> None:
    shape = step.source.shape
    if raw.shape != shape:
        padded = (-1,) * (raw.ndim - len(shape)) + shape
        step.summed = tuple(dim for dim, size in enumerate(raw.shape) if size != padded[dim])
    if raw.size == math.prod(step.box.shape) == 1 or len(derivative(step.box, step.position)) == 1:
        step.local = raw


def factor(x: Array) -> str:
    text = inline(x)
    return f"({text})" if text.startswith("−") else text


def blocks(steps: list[Step]) -> list[Block]:
    """The steps, under a heading for each op."""
    found: dict[Box, Block] = {}
    for step in steps:
        if step.box not in found:
            found[step.box] = Block(heading(step.box), [])
        found[step.box].lines.extend(_lines(step))
    return list(found.values())


def heading(box: Box) -> str:
    how = expression(box)[0]
    return how if how == box.name else f"{box.name} = {how}"


def _lines(step: Step) -> list[Line]:
    upstream, local = slope(step.root, step.box), slope(step.box, step.source)
    pieces, lines = derivative(step.box, step.position), []
    numbers = step.local
    if numbers is not None and numbers.size > 1 and (numbers == numbers.flat[0]).all():
        numbers = numbers.flat[0]

    if len(pieces) > 1:
        rule = [item for piece in pieces for item in (upstream, piece)][1:]
    elif pieces or numbers is not None:
        rule = [upstream, " · ", local]
        said = [*pieces, *[inline(numbers)] * (numbers is not None)] if numbers is not None else pieces
        twice = sum(operand is step.source for operand in step.box.operands[:3]) > 1
        note = f"as operand {step.position + 1} alone" if twice else ""
        lines.append(Line([local], [" = ".join(dict.fromkeys(said))], note=note))
    else:
        rule = [f"the rule of {step.op}, given ", upstream]
    terms: list[Math] = [["Σ ", *rule] if step.summed else rule]

    notes = []
    if step.summed:
        dims = f"dim{'s' * (len(step.summed) > 1)} {', '.join(map(str, step.summed))}"
        notes.append(f"{step.input}, of shape {step.source.shape}, was broadcast: Σ sums over {dims}")
    if step.share is None:
        notes.append("no numbers: a value that they need was overwritten, or released by backward()")
    else:
        if len(pieces) < 2 and numbers is not None and grid(numbers) and grid(step.upstream):
            terms.append([f"{'Σ ' * bool(step.summed)}{inline(step.upstream)} · {factor(numbers)}"])
        terms.append([inline(step.result)])
    if len(step.branches) > 1:
        notes.append(f"branch {step.branch:,} of {len(step.branches):,}")

    wanted, sign = slope(step.root, step.source), "+=" if len(step.branches) > 1 else "="
    if step.share is None or math.prod(step.box.shape) == math.prod(step.source.shape) == 1:
        lines.append(Line([wanted], joined(terms, " = "), sign, "; ".join(notes)))
    else:  # arrays need a line each
        lines += [Line([wanted], terms[0], sign, "; ".join(notes)), *(Line([], term) for term in terms[1:])]
    if step.branch == len(step.branches) > 1 and step.total is not None:
        few = len(step.branches) <= 6 and np.size(step.total) <= 3
        added = " + ".join(factor(branch.result) for branch in step.branches) + " = " if few else ""
        lines.append(Line([wanted], [added + inline(step.total)], note=f"the {len(step.branches):,} branches add"))
    return lines
