"""The arguments of one example, and how to write them as code."""

import math
from typing import Any

import numpy as np

from ..tensor import Tensor, array_of


class Call:
    """Arguments by position and by name. A strategy returns one when they depend on each other."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args, self.kwargs = args, kwargs

    def __repr__(self) -> str:
        return ", ".join([*map(source, self.args), *(f"{key}={source(x)}" for key, x in self.kwargs.items())])


def as_call(drawn: Any) -> Call:
    """A strategy may give a Call, a tuple of arguments, or a single one."""
    if isinstance(drawn, Call):
        return drawn
    return Call(*drawn) if type(drawn) is tuple else Call(drawn)


def source(value: Any) -> str:
    """Code that makes the value, given `tg` and `np`."""
    if isinstance(value, Tensor):
        array, tracked = array_of(value), ", requires_grad=True" * value.requires_grad
        start = f"tg.tensor({source(array.tolist())}" if array.size else f"tg.zeros({array.shape}"
        return f"{start}, dtype=tg.{array.dtype}{tracked})"
    if isinstance(value, np.ndarray):
        return f"np.array({source(value.tolist())})" if value.size else f"np.zeros({value.shape}, '{value.dtype}')"
    if isinstance(value, type) and value.__module__.startswith("tinygrad_edu."):
        return f"tg.{value.__module__.split('.')[1]}.{value.__name__}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(source, value))
        if hasattr(value, "_fields"):
            return f"{source(type(value))}({items})" if "tinygrad_edu" in value.__module__ else repr(value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)
