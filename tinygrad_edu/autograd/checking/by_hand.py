"""A NumPy function and its hand-derived gradient, dressed as an op so that they are checked like any other."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops import Op
from ...tensor import Tensor
from ...tensor.creation import tensor
from ...tensor.dtypes import float64
from ...tensor.errors import ShapeError
from .sandbox import sandboxed


def by_hand(func: Any, gradient: Any, args: tuple[Any, ...]) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """A function to check, and its arguments: tensors for those that have a gradient."""
    plain = list(map(_plain, args))
    with sandboxed(gradient, ()):
        found = gradient(*map(_plain, plain)) if callable(gradient) else gradient
    several = isinstance(found, tuple) or (isinstance(found, list) and len(args) > 1)
    given = {i: np.array(_plain(g), float) for i, g in enumerate(found if several else [found]) if g is not None}
    for i, g in given.items():
        if i >= len(args) or g.shape != np.shape(plain[i]):
            raise ShapeError(
                f"Gradient {i} has shape {g.shape}, but the inputs have shapes {list(map(np.shape, plain))}. "
                "Return one for each input, in its shape, or None to skip it. Is a transpose or a sum missing?"
            )

    def forward(*arrays: Any) -> Any:
        values = dict(enumerate(plain)) | dict(zip(given, arrays, strict=True))
        out = np.array(func(*map(_plain, values.values())), float)
        if out.size != 1:
            raise TypeError(f"With gradient=, the function must return one number, not shape {out.shape}. Use tg.Op.")
        return out.reshape(())

    op = Op("the function", forward, lambda grad, out, *arrays: [grad * g for g in given.values()])
    tensors = tuple(tensor(x, float64, requires_grad=True) if i in given else x for i, x in enumerate(plain))
    return functools.wraps(func, updated=())(lambda *tensors: op(*(tensors[i] for i in given))), tensors


def _plain(value: Any) -> Any:
    """Numbers as an array of the function's own, with floats as float64. Anything else is left alone."""
    if not (isinstance(value, list | Tensor) or hasattr(value, "__array__")):
        return value
    array = np.array(value._array if isinstance(value, Tensor) else value)
    return array.astype(float, copy=False) if array.dtype.kind == "f" else array
