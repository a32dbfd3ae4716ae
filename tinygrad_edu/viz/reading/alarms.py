"""What deserves a warning: the first NaN, the first infinity, and a broadcast that looks like a slip."""

import math

from ... import ops
from ..numbers import peak
from .boxes import Box

BROADCASTING = {ops.add, ops.sub, ops.mul, ops.div, ops.power, ops.remainder, ops.maximum, ops.minimum, ops.where}


def raise_alarms(boxes: list[Box]) -> None:
    slips = [box for box in boxes if box.op in BROADCASTING and _stretches_all(box)]
    for box in slips:
        shapes = " and ".join(str(source.shape) for _, source in box.sources() if source.shape)
        box.alarm = f"broadcast stretched both\n{shapes}"

    faults = {box: fault for box in boxes if not box.lost and (fault := _fault(peak(box.value)))}
    # An infinity that was put in as a constant, as a mask is, may be passed along.
    made = {
        box: fault
        for box, fault in faults.items()
        if box.kind != "constant" and (fault == "NaN" or not any(source in faults for _, source in box.sources()))
    }
    marked = _mark_first(made, "first {}")
    if not marked:  # a bad value spoils gradients as a matter of course
        spoilt = {box: fault for box in reversed(boxes) if (fault := _fault(box.size or 0))}
        marked = _mark_first(spoilt, "first {} gradient")
        # The cause is the derivative of an op that used this box.
        marked += [box for box in boxes if any(source in marked for _, source in box.sources())][-2:]
    for box in marked + slips[:1]:
        box.pinned = True


def _fault(size: float) -> str:
    return "NaN" if math.isnan(size) else "inf" if math.isinf(size) else ""


def _mark_first(faults: dict[Box, str], words: str) -> list[Box]:
    first = {fault: box for box, fault in reversed(faults.items())}
    for fault, box in first.items():
        certain = not any(source.lost for _, source in box.sources())
        box.alarm = f"{words.format(fault)}{'' if certain else ' still known'}\n{box.alarm}".strip()
    return list(first.values())


def _stretches_all(box: Box) -> bool:
    size = math.prod(box.shape)
    return size > 1 and all(math.prod(source.shape) < size for _, source in box.sources())
