"""`draw` and `explain`: check what was passed, then read the graph, name it and show it."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..ops import Array
from ..tensor import Tensor, array_of
from ..tensor.arrays import to_array
from ..tensor.errors import ShapeError
from ..variables import is_module
from .drawing.fitting import MOST_BOXES_ON_A_SLIDE, fit
from .drawing.folding import reductions, within
from .drawing.picture import picture
from .drawing.rendering import Picture
from .explaining.explanation import Explanation
from .explaining.steps import list_steps
from .player.page import page
from .player.scenes import scenes
from .reading.alarms import raise_alarms
from .reading.boxes import Box, Reader
from .reading.gradients import differentiate, quietly, use_stored
from .reading.naming import make_up_names

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".html")
MOST_BOXES = 500  # Graphviz's time grows much faster than the number of boxes


def draw(
    output: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    names: Mapping[str, Any] | None = None,
    depth: int | None = None,
    limit: int | None = None,
    gradient: Any = None,
    direction: str | None = None,
    every_op: bool = False,
    blank: str | None = None,
    play: bool = False,
) -> Picture:
    """A picture of how `output`, a tensor or a list of them, was computed, with values and gradients.

    >>> w = tg.tensor(3.0, requires_grad=True)
    >>> loss = (w - 1) ** 2
    >>> graph = tg.draw(loss, "loss.svg")

    It returns a `graphviz.Digraph`, which a notebook shows. `path` may end in .svg, .png, .pdf or
    .dot, or in .html for a page that plays both passes. With `play`, a notebook shows that page.

    Tensors are called as the caller calls them, unless `names={"L": loss}` says otherwise. The
    picture shows as much as fits a slide, or else up to `limit` boxes, or `every_op`. Module calls
    below `depth` are one box each. `direction` is "LR" or "TB", for one line to the right or down.
    `blank` makes a worksheet, without its "gradients", or without its "values" too.

    The gradients are those of the first output that is a single number, or with `gradient`, as for
    `backward`, those of the first output.
    """
    outputs = _tracked(list(output) if isinstance(output, list | tuple) else [output], "draw")
    suffix = _suffix(path)
    play = play or suffix == ".html"
    if depth is not None and not (isinstance(depth, int | np.integer) and depth >= 0):
        raise ValueError(f"depth counts the levels of modules to open, from 0, so it cannot be {depth!r}.")
    if limit is not None and not (isinstance(limit, int | np.integer) and 1 <= limit <= MOST_BOXES):
        raise ValueError(f"limit is the most boxes to draw, from 1 to {MOST_BOXES}, so it cannot be {limit!r}.")
    if direction not in (None, "LR", "TB"):
        raise ValueError(f"direction is 'LR', left to right, or 'TB', top to bottom, not {direction!r}.")
    if blank not in (None, "gradients", "values"):
        raise ValueError(f"blank is 'gradients', or 'values' to leave out both values and gradients, not {blank!r}.")
    if blank and play:
        raise ValueError("The player shows the answers, so it cannot be blank. Save a worksheet as .pdf, .svg or .png.")
    if every_op and limit is None:
        limit = MOST_BOXES

    with quietly():
        read = Reader(outputs, sys._getframe(1), names or {})
        make_up_names(read.boxes)
        root = next((end for end in read.ends if gradient is not None or end.is_scalar), None)
        if root:
            differentiate(read.boxes, root, _seed(root, gradient), keep_shares=play)
        steps = list_steps(read.boxes, root) if root and play else []
        use_stored(read.boxes)
        causes = raise_alarms(read.boxes)
        forms = reductions(read.boxes, read.names, depth, limit or MOST_BOXES_ON_A_SLIDE)
        parts, best_direction, rows = fit(forms, root, limit)
        if not within(parts, MOST_BOXES):
            raise ValueError(f"Every output and name gets a box, and that makes over {MOST_BOXES}. Pass fewer.")
        graph = picture(parts, root, direction or best_direction, 1 if direction else rows, blank)
        if play:
            graph.player = page(graph, parts, scenes(parts, root, steps, causes))
    if path is not None:
        Path(path).write_bytes(_content(graph, suffix))
    return graph


def explain(output: Any, *, names: Mapping[str, Any] | None = None, gradient: Any = None) -> Explanation:
    """The backward pass from `output`, step by step. No `.grad` changes.

    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> y = x.log()
    >>> [(step.op, step.formula) for step in tg.explain(y)]
    [('log', '1/x')]

    `names` is as for `draw`. An output of several numbers needs `gradient`, as it does for `backward`.
    """
    with quietly():
        read = Reader(_tracked([output], "explain"), sys._getframe(1), names or {})
        boxes, (root,) = read.boxes, read.ends
        make_up_names(boxes)
        differentiate(boxes, root, _seed(root, gradient), keep_shares=True)
        return Explanation(root, list_steps(boxes, root))


def _tracked(outputs: list[Any], verb: str) -> list[Any]:
    for output in outputs or [outputs]:
        if is_module(output):
            raise TypeError(
                f"A model has no graph until it runs. Pass what it computes: tg.{verb}(model(x).sum()), or the loss."
            )
        if not isinstance(output, Tensor):
            raise TypeError(
                f"{verb} takes a tensor, such as the loss, but this is {output!r:.40}, of type "
                f"{type(output).__name__}. Pass the tensor itself, with no .item() or .numpy()."
            )
        if not output.requires_grad:
            raise ValueError(
                f"This tensor is not tracked, so it has no graph to {verb}. Pass one that was computed, outside "
                "no_grad and any compiled step, and with no .detach(), from a model or from a tensor with "
                "requires_grad=True."
            )
    return outputs


def _suffix(path: Any) -> str:
    if path is None:
        return ""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path names a file, so it cannot be a {type(path).__name__}. Pass several tensors as a list.")
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"The suffix of {str(path)!r} picks the format. Use one of {', '.join(SUFFIXES)}.")
    return suffix


def _seed(root: Box, gradient: Any) -> Array:
    if gradient is None and not root.is_scalar:
        raise ValueError(
            f"A backward pass starts from one number, a loss, but this tensor has shape {root.shape}. "
            "Reduce it first with .sum() or .mean(), or pass a gradient= of that shape."
        )
    given = np.ones(root.shape) if gradient is None else array_of(gradient)
    seed = to_array(given, root.value.dtype)
    if seed.shape != root.shape:
        raise ShapeError(f"gradient has shape {seed.shape}, but {root.name} has {root.shape}. They must match.")
    return seed[()]


def _content(graph: Picture, suffix: str) -> bytes:
    if suffix in (".dot", ".html"):
        return (graph.source if suffix == ".dot" else graph.player).encode()
    if suffix == ".png":  # sharp enough for a slide, and within the size that Cairo can draw
        graph = graph.copy()
        graph.attr(dpi="160", size="60,60")
    return graph.pipe(format=suffix[1:])
