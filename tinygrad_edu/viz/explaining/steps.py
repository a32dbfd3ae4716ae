"""The backward pass as steps: one for each arrow that a gradient flows back along."""

from collections import defaultdict
from typing import Any

from ...ops import Array, dense
from ...tensor import history
from ..numbers import grid
from ..printing import Text
from ..reading.boxes import Box
from ..reading.brackets import as_factor
from ..reading.formulas import derivative, heading, is_local
from ..reading.gradients import slopes
from .typeset import Block, Line, as_html, as_text, numbers, plain, slope


class Step:
    """One use of the chain rule: from the gradient of an op's output to that of one of its inputs.

    Its numbers are NumPy's. They are None where they would need a value that is no longer kept.
    """

    def __init__(self, root: Box, box: Box, position: int, raw_slope: Array, shares: list[Any]) -> None:
        self.root, self.box, self.position = root, box, position
        self.source: Box = box.operands[position]
        self.op = box.op.name
        self.upstream = box.grad
        self.total = self.source.grad  # with all its branches added
        self.share = box.shares.get(position)
        self.shares = shares  # of every step that arrives at the same input. The steps themselves would make a cycle.
        self.branch = len(shares) + 1
        self.local: Array = None  # the local derivative in numbers, where the rule is `upstream` times that
        self.summed: tuple[int, ...] = ()  # the dims that were summed, to undo a broadcast
        if raw_slope is None:
            return
        if raw_slope.shape != self.source.shape:
            padded = (None,) * (raw_slope.ndim - len(self.source.shape)) + self.source.shape
            self.summed = tuple(dim for dim, size in enumerate(raw_slope.shape) if size != padded[dim])
        if (raw_slope.size == 1 and box.is_scalar) or is_local(box.op, position):
            self.local = raw_slope

    @property
    def output(self) -> str:
        return Text(self.box.name)

    @property
    def input(self) -> str:
        return Text(self.source.name)

    @property
    def branches(self) -> int:
        return len(self.shares)

    @property
    def formula(self) -> str:
        """The local derivative or, if it mentions the upstream gradient, the whole rule."""
        return Text(plain(derivative(self.box, self.position, slope(self.root, self.box))))

    @property
    def result(self) -> Array:
        """What this step adds to the gradient of the input."""
        return dense(self.share)

    def __repr__(self) -> str:
        return as_text(blocks([self]))

    def _repr_html_(self) -> str:
        return as_html(blocks([self]))


def list_steps(boxes: list[Box], root: Box) -> list[Step]:
    steps = []
    arriving: dict[Box, list[Any]] = defaultdict(list)
    for box in reversed(boxes):
        if box.op and box.reached:
            raw_slopes = slopes(box)
            for i, source in box.sources():
                if source.node:
                    steps.append(Step(root, box, i, raw_slopes.get(i), arriving[source]))
                    arriving[source].append(steps[-1].share)
    return steps


def blocks(steps: list[Step], most: int = 60) -> list[Block]:
    """The steps, under a heading for each op. Of more than `most`, the middle is left out."""
    if len(steps) > most:
        half = most // 2
        gap = Block(f"… {len(steps) - 2 * half:,} steps are left out here. Iterate over explain() for them all. …", [])
        return [*blocks(steps[:half], most), gap, *blocks(steps[-half:], most)]
    found = {step.box: Block(heading(step.box), []) for step in steps}
    for step in steps:
        found[step.box].lines.extend(_derivation(step) + _sum_of_branches(step))
    return list(found.values())


def _derivation(step: Step) -> list[Line]:
    """The rule: in names, in numbers, and worked out."""
    upstream = slope(step.root, step.box)
    formula = derivative(step.box, step.position, upstream)
    lines: list[Line] = []
    if upstream in formula:
        terms = [formula.replace(f"{upstream}ᵀ", f"({upstream})ᵀ")]
    elif formula or step.local is not None:
        lines, terms = _product(step, formula)
    else:
        terms = [f"the rule of {step.op}, given {upstream}"]
    if step.summed:
        terms = [f"Σ {term}" for term in terms]
    if step.share is not None and terms[-1] != numbers(step.result):
        terms.append(numbers(step.result))

    first, *further = [" = ".join(terms)] if step.share is None or step.source.is_scalar else terms
    lines.append(Line(slope(step.root, step.source), first, "+=" if step.branches > 1 else "=", _remarks(step)))
    return lines + [Line("", term) for term in further]


def _product(step: Step, formula: str) -> tuple[list[Line], list[str]]:
    """For a rule that multiplies by a local derivative: a line on that derivative, and the product's terms."""
    local, times = step.local, " · "
    if local is not None and local.size > 1:
        if (local == local.flat[0]).all():
            local = local.flat[0]
        elif not step.box.is_scalar:
            times = " ⊙ "
    said = [formula] if formula else []
    if local is not None and numbers(local) != formula:
        said.append(numbers(local))
    if step.box is step.root and step.box.is_scalar and step.upstream == 1:
        return [], said[:1]  # the first step has nothing to multiply by

    lines = [Line(slope(step.box, step.source), " = ".join(said))] if _is_only_way(step) else []
    factor = lines[0].left if lines else as_factor(said[0])
    terms = [slope(step.root, step.box) + times + factor]
    if local is not None and grid(local) and step.share is not None and step.box.is_scalar:
        terms.append(numbers(step.upstream) + times + as_factor(numbers(local)))
    return lines, terms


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
    total = numbers(step.total)
    if count <= 6 and step.total.size <= 3:
        first, *others = (numbers(dense(share)) for share in step.shares)
        total = f"{' + '.join([first, *map(as_factor, others)])} = {total}"
    return [Line(slope(step.root, step.source), total, note=f"the {count:,} branches add")]
