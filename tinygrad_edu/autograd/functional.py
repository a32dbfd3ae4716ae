"""Jacobians, Hessians and their products with vectors, all from the backward pass.

`inputs` is a tensor or a tuple of them, and so is what `func` returns. Results are nested likewise.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..tensor import Tensor
from ..tensor.creation import ones_like, zeros, zeros_like
from ..tensor.errors import ShapeError
from ..tensor.functions import stack
from ..tensor.gradients import grad
from ..tensor.modes import enable_grad
from .nesting import tupled

Tensors = tuple[Tensor, ...]


@enable_grad()
def vjp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False) -> tuple[Any, Any]:
    """`func(*inputs)`, and vᵀJ: one backward pass."""
    xs, result = _call(func, inputs, create_graph)
    products = _pull(_tupled(result), xs, _weights(v, _tupled(result)), create_graph)
    return _like(result, _tupled(result), create_graph), _like(inputs, products, create_graph)


@enable_grad()
def jvp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False) -> tuple[Any, Any]:
    """`func(*inputs)`, and Jv. Since uᵀJ is linear in u, differentiating it by u gives Jv."""
    xs, result = _call(func, inputs, create_graph)
    us = tuple(zeros_like(y, requires_grad=True) for y in _tupled(result))
    products = _pull(_pull(_tupled(result), xs, us, True), us, _weights(v, xs), create_graph)
    return _like(result, _tupled(result), create_graph), _like(result, products, create_graph)


@enable_grad()
def jacobian(func: Callable[..., Any], inputs: Any, create_graph: bool = False, *, vectorize: bool = False) -> Any:
    """Each output element's derivative by each input element: one backward pass for each row.

    >>> tg.autograd.functional.jacobian(lambda x: x * x, tg.tensor([1.0, 2.0]))
    tensor([[2., 0.],
            [0., 4.]])
    """
    xs, result = _call(func, inputs, create_graph)
    blocks = []
    for y in _tupled(result):
        rows = [_pull((y[index],), xs, (None,), create_graph) for index in np.ndindex(y.shape)]
        columns = [stack([row[i] for row in rows]) if rows else zeros(0, dtype=x.dtype) for i, x in enumerate(xs)]
        shaped = tuple(column.reshape(y.shape + x.shape) for column, x in zip(columns, xs, strict=True))
        blocks.append(_like(inputs, shaped, create_graph))
    return blocks[0] if isinstance(result, Tensor) else tuple(blocks)


def hessian(func: Callable[..., Any], inputs: Any, create_graph: bool = False, *, vectorize: bool = False) -> Any:
    """The Jacobian of the gradient, for a `func` that returns one number."""

    def gradient(*xs: Tensor) -> Any:
        return _like(inputs, vjp(func, xs, create_graph=True)[1], True)

    return jacobian(gradient, inputs, create_graph)


def _tupled(value: Any) -> Tensors:
    values = tupled(value)
    if not all(isinstance(item, Tensor) for item in values):
        raise TypeError(f"Expected a tensor or a tuple of tensors, but got {value!r:.60}. Use tg.tensor.")
    return values


def _call(func: Callable[..., Any], inputs: Any, create_graph: bool) -> tuple[Tensors, Any]:
    xs = tuple(x.clone() if create_graph and x.requires_grad else x.detach().requires_grad_() for x in _tupled(inputs))
    return xs, func(*xs)


def _weights(v: Any, like: Tensors) -> Tensors:
    if v is not None:
        return _tupled(v)
    if any(x.numel() != 1 for x in like):
        raise ShapeError(f"This needs one number, or a vector v, but got shapes {[tuple(x.shape) for x in like]}.")
    return tuple(map(ones_like, like))


def _pull(ys: Tensors, xs: Tensors, weights: tuple[Any, ...], create_graph: bool) -> Tensors:
    """The gradient of Σ y·weight. It is zero for an input that the outputs do not depend on."""
    pairs = [(y, weight) for y, weight in zip(ys, weights, strict=True) if y.requires_grad]
    if not pairs:
        return tuple(map(zeros_like, xs))
    return grad([y for y, _ in pairs], xs, [weight for _, weight in pairs], True, create_graph, materialize_grads=True)


def _like(model: Any, tensors: Tensors, tracked: bool) -> Any:
    tensors = tensors if tracked else tuple(x.detach() for x in tensors)
    return tensors[0] if isinstance(model, Tensor) else tensors
