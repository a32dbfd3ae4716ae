"""The names of the variables inside a module's `forward`, so that a picture can say q and not t6.

A function's variables can be read from its frame, even after it has returned, but only code that
runs inside it can get hold of that frame. So the first op that it records does, and once it has
returned the names are copied to the nodes. Neither the frame nor any tensor is kept.
"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .. import core

# For the frame of each `run_and_name` that is still waiting, a list to put its function's frame in.
waiting: dict[FrameType, list[FrameType]] = {}


def has_variables(function: Any) -> bool:
    """Did the learner write this function, and give it variables beyond its arguments?"""
    code = getattr(function, "__code__", None)
    if code is None or str(function.__module__).startswith("tinygrad_edu."):
        return False
    return code.co_nlocals + len(code.co_cellvars) > code.co_argcount


def run_and_name(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call a function, and give each node that it made the name of the variable that held it at the end."""
    started = next(core.clock)
    found = waiting[sys._getframe()] = []
    try:
        return function(*args, **kwargs)
    finally:
        if found:
            for name, value in found.pop().f_locals.items():
                if not issubclass(type(value), core.Tensor):
                    continue
                if value._node is not None and value._node.time > started:
                    value._node.variable_name = name
                elif value._recipe is not None:  # it is untracked, as a mask is
                    value._recipe.variable_name = name
        else:  # it recorded nothing
            waiting.pop(sys._getframe(), None)


def find_frames() -> None:
    """Climb the stack, and hand each waiting `run_and_name` the frame of the function that it called."""
    frame: Any = sys._getframe(1)
    while waiting and frame is not None:
        caller = frame.f_back
        if caller in waiting:
            waiting.pop(caller).append(frame)
        frame = caller
