"""What the player says at each step: one scene for each part going forward, and one for each going back."""

from collections import defaultdict
from typing import Any

from ..drawing.parts import Part, homes
from ..explaining.chains import ending
from ..explaining.explanation import start
from ..explaining.steps import Step, blocks
from ..explaining.typeset import Block, Line, as_html, numbers, slope
from ..reading.boxes import REMEDY, Box
from ..reading.formulas import heading

MOST_LINES = 12  # of operands or of steps, in one scene
MOST_PARAMETERS = 60  # in the summary


def scenes(parts: list[Part], root: Box | None, steps: list[Step], causes: list[str]) -> list[dict[str, Any]]:
    """`causes` are the sentences on the first NaN and the first infinity."""
    leaves = [part for part in parts if not part.face.op]
    given = [_value(part.face) for part in leaves if not part.merged and part.face.kind != "constant"]
    found = [_scene("Start", "", [Block("The inputs and parameters", given)], leaves)]
    for part in parts:
        if part.face.op:
            title = f"Through {_subject(part)}" if part.merged else _subject(part)
            values = [_value(box) for box in [*_taken(part, parts), part.face]]
            found.append(_scene("Forward", part.key, [Block(title, values)], [part]))
    summary = [Block(cause, []) for cause in causes]
    if root:
        found += _backward(parts, root, steps)
        summary += _summary(root, steps)
    return [*found, _scene("Done", "", summary, [])] if summary else found


def _scene(phase: str, at: str, text: list[Block], shown: list[Part]) -> dict[str, Any]:
    """What to say, which part to point at, and the parts whose values, or going back gradients, now appear."""
    return {"phase": phase, "at": at, "html": as_html(text), "shown": [part.key for part in shown]}


def _backward(parts: list[Part], root: Box, steps: list[Step]) -> list[dict[str, Any]]:
    home = homes(parts)
    grouped: dict[Part, list[Step]] = defaultdict(list)
    for step in steps:
        grouped[home[step.box]].append(step)
    found = [_scene("Backward", home[root].key, [start(root)], [home[root]]) | {"still": True}]
    for part in filter(grouped.__contains__, reversed(parts)):
        # A gradient appears once its last branch has arrived.
        done = [step.source for step in grouped[part] if step.branch == step.branches]
        text = [Block(f"Back through {_subject(part)}", [])] if len(part.boxes) > 1 or part.merged else []
        if part.merged:  # the steps inside are many, and speak of boxes that are not in the picture
            for box in [part.face, *(box for box in _taken(part, parts) if box.reached)]:
                note = "" if box in done or box is part.face else "with its other branches added"
                text[0].lines.append(_gradient(root, box, note))
        else:
            text += blocks(grouped[part], MOST_LINES)
        found.append(_scene("Backward", part.key, text, [home[box] for box in done if box is home[box].face]))
    return found


def _summary(root: Box, steps: list[Step]) -> list[Block]:
    used = dict.fromkeys(step.box for step in reversed(steps))
    parameters = list(dict.fromkeys(each for box in used for _, each in box.sources() if each.kind == "parameter"))
    lines = [_gradient(root, box) for box in parameters[:MOST_PARAMETERS]]
    only = f", the first {len(lines)} of {len(parameters):,}" if len(lines) < len(parameters) else ""
    remedy = [Block(REMEDY.format("draw"), [])] if any(step.total is None for step in steps) else []
    return [*remedy, Block(f"The parameters' gradients{only}", lines), *ending(steps)]


def _subject(part: Part) -> str:
    if part.repeats:
        return f"the other {len(part.repeats) - 1:,} repeats"
    return f"the {part.title}" if part.merged == "cut" else part.title or heading(part.face, part.boxes)


def _taken(part: Part, parts: list[Part]) -> list[Box]:
    """What a part reads that has a name in the picture, and then its own parameters."""
    shown = {other.face for other in parts if other is not part}
    outside = [source for box in part.boxes for _, source in box.sources() if source in shown]
    found = dict.fromkeys(outside + [leaf for leaf in part.leaves if leaf.kind == "parameter" and leaf.named])
    return [box for box in found if box.kind != "constant"][:MOST_LINES]


def _value(box: Box) -> Line:
    return Line(box.name, box.fate if box.lost else numbers(box.value))


def _gradient(root: Box, box: Box, note: str = "") -> Line:
    return Line(slope(root, box), "unknown" if box.grad is None or box.stored else numbers(box.grad), note=note)
