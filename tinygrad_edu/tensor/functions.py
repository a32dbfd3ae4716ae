"""`tg.exp(x)` for `x.exp()`, and the few functions that belong to no one tensor."""

from collections.abc import Callable, Iterable
from typing import Any

from .. import ops
from .creation import as_tensor, tensor
from .errors import ShapeError
from .methods.base import numpy_spelling
from .public import Tensor


def _function(name: str) -> Callable[..., Any]:
    method = getattr(Tensor, name)

    def function(input: Any, *args: Any, out: Tensor | None = None, **kwargs: Any) -> Any:
        result = method(input if isinstance(input, Tensor) else _beside(input, *args), *args, **kwargs)
        if out is not None and out.shape != result.shape and not out.requires_grad:
            out.data = out.new_zeros(result.shape)
        return result if out is None else out.copy_(result)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = method.__doc__ or f"`input.{name}(...)` as a function."
    return function


def _functions(names: str) -> list[Callable[..., Any]]:
    return list(map(_function, names.split()))


@numpy_spelling
def split(tensor: Tensor, split_size_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    return tensor.split(split_size_or_sections, dim)


def _beside(value: Any, *others: Any) -> Tensor:
    """`value` as a tensor. A number takes the dtype of the floats that it is used with."""
    floats = [x.dtype for x in others if isinstance(x, Tensor) and x.dtype.is_floating_point]
    return tensor(value, floats[0]) if floats and isinstance(value, int | float) else as_tensor(value)


def where(condition: Any, input: Any = None, other: Any = None) -> Any:
    """`input` where the condition holds, and `other` elsewhere. Alone, the positions where it holds."""
    if input is None and other is None:
        return as_tensor(condition).nonzero(as_tuple=True)
    return _beside(input, other).where(condition, other)


@numpy_spelling
def cat(tensors: Iterable[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along a dim that they already have."""
    parts = _parts(tensors)
    parts = [part for part in parts if part._array.shape != (0,)] or parts  # tensor([]) may start any collection
    return parts[0]._op(ops.cat, *parts[1:], dim=parts[0]._dim(dim))


@numpy_spelling
def stack(tensors: Iterable[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dim."""
    parts = _parts(tensors)
    return parts[0]._op(ops.stack, *parts[1:], dim=parts[0]._dim(dim, extra=1))


def _parts(tensors: Iterable[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Tensor):
        raise TypeError("Pass the tensors to join as one list, as in cat([a, b]).")
    parts = [part if isinstance(part, Tensor) else as_tensor(part) for part in tensors]
    if not parts:
        raise ShapeError("There is nothing to join: the list of tensors is empty.")
    return parts


def meshgrid(*tensors: Any, indexing: str = "ij") -> tuple[Tensor, ...]:
    """The coordinates of every point of a grid. With "xy", the first one varies across, as in a plot."""
    axes = list(tensors[0] if isinstance(tensors[0], list | tuple) else tensors)
    if indexing not in ("ij", "xy"):
        raise ValueError(f"indexing must be 'ij' or 'xy', not {indexing!r}.")
    shape = [axis.numel() for axis in axes]
    grids = [x.reshape([-1 if d == i else 1 for d in range(len(axes))]).expand(shape) for i, x in enumerate(axes)]
    is_swapped = indexing == "xy" and len(axes) > 1
    return tuple(grid.transpose(0, 1) if is_swapped else grid for grid in grids)


concat = concatenate = cat

add, sub, mul, multiply, div, neg, pow = _functions("add sub mul multiply div neg pow")
square, remainder, reciprocal, sqrt, rsqrt = _functions("square remainder reciprocal sqrt rsqrt")
exp, log, log1p, log2, log10 = _functions("exp log log1p log2 log10")
sin, cos, tan, asin, acos, atan, sinh, cosh, tanh = _functions("sin cos tan asin acos atan sinh cosh tanh")
sigmoid, relu, abs, sign, floor, ceil, round = _functions("sigmoid relu abs sign floor ceil round")
clamp, clip, maximum, minimum = _functions("clamp clip maximum minimum")
masked_fill, tril, triu = _functions("masked_fill tril triu")
matmul, mm, mv, bmm, dot, outer = _functions("matmul mm mv bmm dot outer")
sum, mean, prod, cumsum, var, std, norm = _functions("sum mean prod cumsum var std norm")
max, min, amax, amin, argmax, argmin = _functions("max min amax amin argmax argmin")
logsumexp, softmax, log_softmax = _functions("logsumexp softmax log_softmax")
sort, argsort, topk, unique, histogram = _functions("sort argsort topk unique histogram")
eq, ne, lt, le, gt, ge, all, any = _functions("eq ne lt le gt ge all any")
logical_and, logical_or, logical_not = _functions("logical_and logical_or logical_not")
isclose, allclose, equal = _functions("isclose allclose equal")
isnan, isinf, isfinite, is_floating_point = _functions("isnan isinf isfinite is_floating_point")
reshape, flatten, squeeze, unsqueeze = _functions("reshape flatten squeeze unsqueeze")
permute, transpose, swapaxes, t = _functions("permute transpose swapaxes t")
broadcast_to, repeat_interleave, roll, flip = _functions("broadcast_to repeat_interleave roll flip")
chunk, unbind = _functions("chunk unbind")
gather, scatter, index_select, nonzero = _functions("gather scatter index_select nonzero")
numel, clone, detach, multinomial = _functions("numel clone detach multinomial")
