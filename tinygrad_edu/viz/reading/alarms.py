"""What deserves a warning: the first NaN, the first harmful infinity, a doubtful broadcast, an extreme gradient."""

import math

import numpy as np

from ... import ops
from ...autograd.anomaly import worst
from ..numbers import inline
from .boxes import Box
from .brackets import enclosed
from .formulas import heading

VANISHING, EXPLODING = 1e-7, 1e3
BROADCASTING = {ops.add, ops.sub, ops.mul, ops.div, ops.power, ops.remainder, ops.maximum, ops.minimum}


def raise_alarms(boxes: list[Box]) -> list[str]:
    """Mark the boxes at fault, and pin them. Returns a sentence on the cause of each first NaN or infinity."""
    _judge_gradients(boxes)
    _mark_broadcasts(boxes)
    return _mark_values(boxes) or _mark_gradients(boxes)  # a bad value spoils gradients as a matter of course


def _judge_gradients(boxes: list[Box]) -> None:
    """A sum over a broadcast may rightly cancel, as for a bias before a normalisation. That is not vanishing."""
    summed: set[Box] = set()
    for box in reversed(boxes):
        if box.size and box.size >= VANISHING:
            summed.update(source for _, source in box.sources() if math.prod(source.shape) < math.prod(box.shape))
            box.verdict = "exploding" if EXPLODING <= box.size < math.inf else ""
        elif box.size and box.size < VANISHING and box not in summed:
            box.verdict = "vanishing"


def _mark_values(boxes: list[Box]) -> list[str]:
    """An infinity does harm only if it leads to a NaN or to the loss. That of a mask ends at the softmax."""
    faults = {box: worst(box.value) for box in boxes if box.kind != "constant"}
    harmful = {box for box, fault in faults.items() if fault == "NaN" or (fault and box.output and box.is_scalar)}
    first = {}  # going backwards, the last to be put here is the earliest
    for box in reversed(boxes):
        if box in harmful:
            harmful.update(source for _, source in box.sources() if faults.get(source))
            first[faults[box]] = box
    causes = []
    for fault, box in sorted(first.items(), reverse=True):  # an infinity, and then the NaN that it leads to
        words = f"first {fault}" + (" still known" if any(source.lost for _, source in box.sources()) else "")
        box.alarms.append(words)
        box.pinned = True
        how = f"is made by {_call(box, box.value, fault)}" if box.op else f"came in with {box.name}"
        causes.append(f"The {words} {how}.")
    return causes


def _mark_gradients(boxes: list[Box]) -> list[str]:
    first = {fault: box for box in boxes if (fault := worst(box.size))}  # the backward pass meets the last box first
    causes = []
    for fault, box in sorted(first.items(), reverse=True):
        box.alarms.append(f"first {fault} gradient")
        senders = [user for user in boxes for i, size in user.sent.items() if user.operands[i] is box and worst(size)]
        for culprit in [box, *senders[-1:]]:
            culprit.pinned = True
        how = f"the derivative of {_call(senders[-1], box.grad, fault)}" if senders else "adding its branches"
        causes.append(f"The first {fault} gradient is that of {box.name}. It comes from {how}.")
    return causes


def _call(box: Box, spoilt: ops.Array, fault: str) -> str:
    """An op, with its operands' numbers at the first element of `spoilt` that has the fault."""
    operands = []
    for source in dict.fromkeys(source for _, source in box.sources() if source.kind != "constant" and not source.lost):
        if box.shape and source.shape == box.shape == np.shape(spoilt):
            place = np.argwhere(np.isnan(spoilt) if fault == "NaN" else np.isinf(spoilt))[0].tolist()
            operands.append(f"{enclosed(source.name)}{place} is {inline(source.value[tuple(place)])}")
        else:
            operands.append(f"{source.name} is {inline(source.value)}")
    return f"{heading(box)}, where {' and '.join(operands[:3])}" if operands else heading(box)


def _mark_broadcasts(boxes: list[Box]) -> None:
    totalled = [box.operands[0] for box in boxes if box.op in (ops.sum, ops.mean) and box.is_scalar]
    squared = {box.operands[0] for box in totalled if box.op is ops.power and box.operands[1].name == "2"}
    slips = [box for box in boxes if box.op in BROADCASTING and _is_slip(box, box in squared)]
    for box in slips:
        box.alarms.append(f"broadcast stretched both\n{box.operands[0].shape} and {box.operands[1].shape}")
        box.pinned |= box is slips[0]


def _is_slip(box: Box, is_squared_and_totalled: bool) -> bool:
    """A column has met a row of the same length, as in (n, 1) − (n,), and nothing shows that this was meant."""
    a, b = box.operands
    same_length = [size for size in a.shape if size != 1] == [size for size in b.shape if size != 1]
    stretched = math.prod(box.shape) > math.prod(a.shape)
    scaled_by_weights = box.op is ops.mul and "parameter" in (a.kind, b.kind)  # as in layer normalisation
    # Making a column is how one asks for every pair. In a squared error, it is a slip unless a row was made too.
    is_squared_error = box.op is ops.sub and "input" in (a.kind, b.kind) and is_squared_and_totalled
    turned = _was_turned(a), _was_turned(b)
    wants_pairs = all(turned) if is_squared_error else any(turned)
    return same_length and stretched and not scaled_by_weights and not wants_pairs


def _was_turned(box: Box) -> bool:
    """Did the learner make a row or a column of it, as with x[:, None] or x.T?"""
    made = box.recipe or box
    given_an_axis = made.op in (ops.index, ops.reshape) and len(box.shape) > len(made.operands[0].shape)
    return given_an_axis or made.op is ops.permute
