"""The .html form: the picture, the scenes that page.js plays over it and the numbers behind it, in one file."""

import base64
import html
import json
import math
import re
import string
from importlib import resources
from typing import Any

import numpy as np

from ..drawing.parts import Part
from ..drawing.rendering import Picture
from ..reading.boxes import Box
from ..reading.formulas import heading

MOST_NUMBERS = 500_000  # values in one page, with as many gradients
MOST_INSIDE = 4000  # ops to list for one part


def page(graph: Picture, parts: list[Part], scenes: list[dict[str, Any]]) -> str:
    insides = {part: _inside(part) for part in parts}
    listed = dict.fromkeys(box for groups in insides.values() for group in groups.values() for box in group)
    boxes = sorted(listed, key=lambda box: math.prod(box.shape))
    place = {box: n for n, box in enumerate(boxes)}

    tensors, room = [], MOST_NUMBERS
    for n, box in enumerate(boxes):  # the smallest first, so that the large ones share what is left
        count = min(math.prod(box.shape), room // (len(boxes) - n))
        room -= count
        value = box.fate if box.lost else _packed(box.value, count)
        no_grad = "unknown" if box.reached else None
        grad = no_grad if box.grad is None else _packed(box.grad, count)
        title = heading(box) if box.op else box.name
        tensors.append({"title": title, "shape": box.shape, "value": value, "grad": grad})
    panels = {}
    for part, groups in insides.items():
        numbered = {repeat: [place[box] for box in group] for repeat, group in groups.items()}
        panels[part.key] = {"title": part.title, "groups": numbered}
    data = json.dumps({"scenes": scenes, "parts": panels, "tensors": tensors}, ensure_ascii=False)

    read = {file.name: file.read_text("utf-8") for file in resources.files(__package__).iterdir() if file.is_file()}
    return string.Template(read["page.html"]).substitute(
        title=html.escape(", ".join(part.face.name for part in parts if part.face.output)),
        style=read["page.css"],
        script=read["view.js"] + read["tensors.js"] + read["page.js"],
        svg=re.sub(r"<title>.*?</title>", "", graph.as_html()),  # as tooltips, ids would only puzzle
        data=data.replace("<", "\\u003c"),
    )


def _inside(part: Part) -> dict[int, list[Box]]:
    """What a click on a part opens: a list of boxes for each repeat, by its number. Most parts have just one."""
    repeats, leaves = part.repeats or [part.boxes], {leaf for leaf in part.leaves if leaf.kind != "constant"}
    found = {}
    for n in [*range(1, len(repeats), math.ceil(len(part.boxes) / MOST_INSIDE)), len(repeats)]:
        used = []
        for box in repeats[n - 1][-MOST_INSIDE:]:
            used += [*(source for _, source in box.sources() if source in leaves), box]
        found[n] = list(dict.fromkeys(used))
    return found


def _packed(x: Any, count: int) -> dict[str, Any]:
    """The first numbers of an array, as bytes. 64-bit floats hold token ids exactly, which 32-bit ones may not."""
    x = np.asarray(x)
    width = 4 if x.dtype in (np.float32, np.float16, bool) else 8
    numbers = x.flat[:count].astype(f"<f{width}")
    return {"kind": x.dtype.kind, "width": width, "bytes": base64.b64encode(numbers.tobytes()).decode()}
