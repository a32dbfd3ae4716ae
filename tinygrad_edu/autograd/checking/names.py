"""What to call inputs, outputs and their elements in a report."""

import inspect
from typing import Any

import numpy as np

from ...ops import Op
from ..function import Function


def parameters_of(func: Any) -> list[inspect.Parameter]:
    """The positional parameters of a function, Module, Op or `Function.apply`, as its author wrote them."""
    skip, owner = 0, getattr(func, "__self__", None)
    if isinstance(func, Op):
        rules = [func.rules] if callable(func.rules) else func.rules or []
        func, skip = next(filter(None, rules), None), 2  # grad and out
    elif isinstance(owner, type) and issubclass(owner, Function):
        func, skip = owner.forward, not owner.setup_context  # ctx
    try:
        found = list(inspect.signature(getattr(func, "forward", func)).parameters.values())[skip:]
    except (TypeError, ValueError):  # it is written in C
        return []
    return [p for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def input_name(func: Any, position: int) -> str:
    names = [p.name for p in parameters_of(func)]
    return names[position] if position < len(names) and names[position] != "self" else f"input{position}"


def element_name(name: str, shape: tuple[int, ...], at: int) -> str:
    return f"{name}[{', '.join(map(str, np.unravel_index(at, shape)))}]" if shape else name


def output_name(shapes: list[tuple[int, ...]], at: int) -> str:
    ends = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)])
    which = int(np.searchsorted(ends, at, "right")) - 1
    return element_name(f"out[{which}]" if len(shapes) > 1 else "out", shapes[which], at - ends[which])
