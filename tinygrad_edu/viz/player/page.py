"""The .html form: the picture, and the scenes that page.js plays over it, in one file."""

import html
import json
import math
import re
import string
from collections import defaultdict
from importlib import resources
from typing import Any

import numpy as np

from ..drawing.folding import Part, homes
from ..drawing.picture import keys_of
from ..drawing.rendering import Picture
from ..explaining.chains import ending
from ..explaining.explanation import start
from ..explaining.steps import Step, blocks, heading, list_steps, slope
from ..explaining.typeset import Block, Line, Numbers, as_html
from ..numbers import matrix, peak
from ..reading.boxes import Box
from ..reading.gradients import Flows

CORNER = 32  # a heat map has at most this many rows and columns
MOST_STEPS = 6  # in one scene


def page(graph: Picture, parts: list[Part], boxes: list[Box], root: Box | None, flows: Flows) -> str:
    keys = keys_of(parts)
    scenes = _forward(keys) + (_backward(keys, root, list_steps(boxes, root, flows)) if root else [])
    data = {"scenes": scenes, "maps": {key: _heat_maps(part) for part, key in keys.items()}}
    files = resources.files(__package__)
    template, style, script = (files.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    return string.Template(template).substitute(
        title=html.escape(", ".join(box.name for box in boxes if box.output)),
        style=style,
        script=script,
        svg=re.sub(r"<title>.*?</title>", "", graph.as_html()),  # as tooltips, ids would only puzzle
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _scene(phase: str, at: str, text: list[Block], values: Any = (), grads: Any = ()) -> dict[str, Any]:
    """What to say, which part to point at, and the parts whose values and gradients now appear."""
    return {"phase": phase, "at": at, "html": as_html(text), "values": list(values), "grads": list(grads)}


def _value(box: Box) -> Line:
    return Line([box.name], [box.fate if box.lost else Numbers(box.value)])


def _taken(part: Part, keys: dict[Part, str]) -> list[Box]:
    """What a part reads that has a name in the picture, and then its own parameters."""
    shown = {other.boxes[-1] for other in keys if other is not part}
    outside = [source for box in part.boxes for _, source in box.sources() if source in shown]
    found = dict.fromkeys(outside + [leaf for leaf in part.leaves if leaf.kind == "parameter" and leaf.named])
    return [box for box in found if box.kind != "constant"][:MOST_STEPS]


def _gradient(root: Box, box: Box, complete: bool) -> Line:
    known = box.grad is not None and not box.stored
    note = "" if complete else "with its other branches added"
    return Line([slope(root, box)], [Numbers(box.grad) if known else "unknown"], note=note)


def _forward(keys: dict[Part, str]) -> list[dict[str, Any]]:
    leaves = [part for part in keys if not part.boxes[-1].op]
    given = [_value(part.boxes[-1]) for part in leaves if not part.merged and part.boxes[-1].kind != "constant"]
    scenes = [_scene("Start", "", [Block("The inputs and parameters", given)], map(keys.get, leaves))]
    for part, key in keys.items():
        box = part.boxes[-1]
        if box.op:
            title = heading(box) if len(part.boxes) == 1 else f"Through {part.title}"
            scenes.append(_scene("Forward", key, [Block(title, list(map(_value, [*_taken(part, keys), box])))], [key]))
    return scenes


def _backward(keys: dict[Part, str], root: Box, steps: list[Step]) -> list[dict[str, Any]]:
    home = homes(list(keys))
    grouped: dict[Part, list[Step]] = defaultdict(list)
    for step in steps:
        grouped[home[step.box]].append(step)
    scenes = [_scene("Backward", keys[home[root]], [start(root)], grads=[keys[home[root]]]) | {"still": True}]
    for part, own in grouped.items():
        # A gradient appears once its last branch has arrived.
        done = {step.source: home[step.source] for step in own if step.branch == step.branches}
        if len(part.boxes) == 1:
            text = blocks(own, MOST_STEPS)
        else:  # the steps inside would speak of boxes that are not in the picture
            ends = [box for box in [part.boxes[-1], *_taken(part, keys)] if box.reached]
            lines = [_gradient(root, box, box in done or box is part.boxes[-1]) for box in ends]
            text = [Block(f"Back through {part.title}", lines)]
        grads = [keys[other] for box, other in done.items() if box is other.boxes[-1]]
        scenes.append(_scene("Backward", keys[part], text, grads=grads))
    return [
        *scenes,
        _scene("Done", "", ending(steps) or [Block("Every gradient is complete.", [])], grads=keys.values()),
    ]


def _heat_maps(part: Part) -> list[dict[str, Any]]:
    """The part's value and gradient, and those of the first few parameters inside it."""
    maps = []
    for box in [part.boxes[-1], *[leaf for leaf in part.leaves if leaf.kind == "parameter"][:4]]:
        for title, x in (("value", None if box.lost else box.value), ("gradient", box.grad)):
            if x is not None and np.size(x):
                whole = matrix(x).astype(float)
                corner = whole[:CORNER, :CORNER]
                cut = f", top left {len(corner)}×{corner.shape[1]}" if corner.size < whole.size else ""
                # JSON has no NaN or infinity, so those travel as text.
                rows = [[float(f"{v:.4g}") if math.isfinite(v) else str(v) for v in row] for row in corner.tolist()]
                scale = peak(whole[np.isfinite(whole)])
                maps.append({"title": f"{title} of {box.name} {box.shape or ''}{cut}", "rows": rows, "scale": scale})
    return maps
