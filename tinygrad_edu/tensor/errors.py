"""The errors that callers tell apart, and help with wording them."""

import functools
import linecache
import os
import sys
import traceback
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import Any

import numpy as np

from .. import ops
from ..ops import Op

PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"


class _Mistake(RuntimeError):
    """An error whose message says it all, so that a notebook need not show our frames above it."""

    def _render_traceback_(self) -> list[str]:
        """IPython calls this, if it is there."""
        users = None
        for frame, line in reversed(list(traceback.walk_tb(self.__traceback__))):
            if not frame.f_code.co_filename.startswith(PACKAGE):
                users = TracebackType(users, frame, frame.f_lasti, line)
        return sys.modules["IPython"].get_ipython().InteractiveTB.structured_traceback(type(self), self, users)


class ShapeError(_Mistake, ValueError):
    """Shapes do not fit. PyTorch raises RuntimeError for this and NumPy ValueError, so it is both."""

    layer: Any = None  # inside a model: the innermost module that was running


class LostValueError(_Mistake):
    """A rule needed a value that has been overwritten or released."""


class TrackedError(_Mistake):
    """A conversion would have cut a tensor from the graph."""


def users_frame() -> tuple[FrameType, int]:
    """The nearest caller outside this package, and its `stacklevel` for a warning."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    return frame, level


def users_line() -> str:
    """The nearest line outside this package, as a traceback would show it."""
    frame, _ = users_frame()
    return quote(frame.f_code, frame.f_lineno)


def quote(code: CodeType, number: int) -> str:
    """A line of this code, as a traceback would show it."""
    return _quote(code.co_filename, number, id(code))


@functools.lru_cache(1024)
def _quote(path: str, number: int, version: int) -> str:
    """A watcher asks at every op. `version` tells a file that was edited and run again from the old one."""
    return f'  File "{path}", line {number}\n    {linecache.getline(path, number).strip()}'.rstrip()


def misfit(op: Op, values: list[Any], options: dict[str, Any], error: ValueError) -> Exception:
    """NumPy's complaint about an op's inputs, retold with the shapes and a remedy."""
    is_about_shapes = (op in ops.ALL and not isinstance(op, ops.Effect)) or "broadcast" in str(error)
    if isinstance(error, ShapeError | IndexError) or not is_about_shapes:
        return error
    if "negative integer powers" in str(error):
        return ValueError("An integer cannot be raised to a negative power. Make the base a float: 10.0 for 10.")
    shapes = [np.shape(value) for value in values if hasattr(value, "shape")]
    if op.name == "matmul" and len(shapes) == 2 and all(shapes):
        columns, rows = shapes[0][-1], shapes[1][-2:][0]
        why = f"the first has {columns} columns but the second has {rows} rows. Does one need a transpose (.T)?"
        why = why if columns != rows else "their batch dims do not broadcast. Make them equal, or 1."
    elif op.name == "matmul":
        why = "both sides need at least one dim. To scale by a number, use *."
    elif op.name == "linear" and len(shapes[1]) == 2 and shapes[0][-1:] != shapes[1][1:]:
        return ShapeError(
            f"an input of shape {shapes[0]} does not fit a weight of shape {shapes[1]}: its last dim must be "
            f"{shapes[1][1]}. Set in_features to the size that the layer before puts out, or flatten the input."
        )
    elif op.name == "reshape":
        why = f"its {values[0].size} elements do not fill {options['shape']}. One size may be -1, to be worked out."
    elif "broadcast together" in str(error):
        why = "compared from the right, sizes must be equal or 1. Line them up with reshape or unsqueeze."
    else:
        why = str(error)
    listed = " and ".join(map(str, shapes[:6])) + (" and more" if len(shapes) > 6 else "")
    return ShapeError(f"{op.name} cannot take shape{'s' * (len(shapes) > 1)} {listed}: {why}")


def overwritten(op: Any, lost: LostValueError) -> LostValueError:
    return LostValueError(
        f"The gradient of {op.name} needs {lost} that was changed in place after the forward pass used it. "
        "Did optimizer.step(), or an update such as w -= lr * w.grad, come before backward()? Put it after. "
        "If the write is meant, give the op a .clone() of that tensor."
    )


def already_spent(node: Any) -> RuntimeError:
    """Arithmetic on one tracked tensor is most likely a parameter that is no longer a leaf."""
    tracked = [parent for parent in node.parents if parent]
    is_from_a_leaf = len(tracked) == 1 and tracked[0].op is None
    if is_from_a_leaf and node.op in (ops.sub, ops.add):
        advice = (
            "Was it an update, such as w = w - lr * w.grad? That makes a new w, which remembers every earlier one. "
            "Under `with tg.no_grad():`, write w -= lr * w.grad."
        )
    elif is_from_a_leaf and node.op in (ops.mul, ops.div, ops.cast):
        advice = (
            "Was a parameter made as tg.randn(3, requires_grad=True) * 0.01? That is the result of an op, and not a "
            "leaf. Write (tg.randn(3) * 0.01).requires_grad_(), or else compute it afresh at each step."
        )
    else:
        advice = (
            "In a training loop, something is carried over from the last step: compute it afresh, or detach it, "
            "as in state = state.detach() for an RNN."
        )
    return RuntimeError(
        f"backward() has already run through this graph's {node.op.name}, and released it. {advice} "
        "To go through one graph twice, pass retain_graph=True the first time."
    )


def rule_advice(op: Any, error: Exception) -> str:
    """What the author of a rule that has raised may need to know."""
    if isinstance(error, AttributeError) and error.name == "shape":
        return f"A rule of {op.name} returned {error.obj!r:.60}. It must return an array: grad times the derivative."
    return (
        f"This happened in the gradient of {op.name}. An Op takes a list of rules, one for each input, such as "
        "[lambda grad, out, x: grad * np.cos(x)]. They are given NumPy arrays, so write np.cos(x) for x.cos()."
    )
