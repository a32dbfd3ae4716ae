"""The two uses of the walk: `backward` fills `.grad`, and `grad` returns gradients."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import ops
from ..ops import Array
from .arrays import to_array
from .errors import ShapeError
from .graph import SMALL, Node
from .methods.base import Base
from .modes import enable_grad, mode, set_grad_enabled
from .passes import Parents, Shares, Step, chain_rule, walk


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Add to the `.grad` of every tensor that `tensors` came from, or only of `inputs`."""
    wanted = None if inputs is None else {_node_of(x, "input") for x in _listed(inputs)}
    found, outer = [], mode.recording
    try:
        mode.recording = create_graph
        for node, grad in _start(tensors, grad_tensors, wanted, retain_graph, create_graph):
            if not create_graph and grad.size <= SMALL:
                node.grad = grad if grad.base is None else grad.copy()  # a view could pin a large array
            if (tensor := node.tensor()) is not None and (wanted is None or node in wanted):
                found.append((tensor, grad))
    finally:
        mode.recording = outer
    for tensor, grad in found:  # only now, so that a pass that fails changes no gradient
        if tensor._grad is None and not create_graph and grad.dtype is tensor._array.dtype:
            tensor._grad = grad
        else:
            _accumulate(tensor, grad, create_graph)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradient of `outputs` with respect to each of `inputs`. No `.grad` changes.

    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> (slope,) = tg.autograd.grad(x**3, x, create_graph=True)
    >>> tg.autograd.grad(slope, x)
    (tensor(12.),)
    """
    inputs = _listed(inputs)
    nodes = [_node_of(x, "input") for x in inputs]
    wanted = set(nodes)
    with set_grad_enabled(create_graph):
        found = {n: g for n, g in _start(outputs, grad_outputs, wanted, retain_graph, create_graph) if n in wanted}
    results = []
    for i, (x, node) in enumerate(zip(inputs, nodes, strict=True)):
        if node in found:
            results.append(_own_copy(x, found[node]))
        elif materialize_grads or allow_unused:
            results.append(x._wrap(np.zeros_like(x._array)) if materialize_grads else None)
        else:
            raise RuntimeError(
                f"The output does not depend on input {i}, of shape {x._array.shape}. "
                "If that is as it should be, pass allow_unused=True to get None, or materialize_grads=True for zeros."
            )
    return tuple(results)


def _start(
    outputs: Any, weights: Any, wanted: set[Node] | None, retain_graph: bool | None, create_graph: bool
) -> Iterator[tuple[Node, Array]]:
    outputs = _listed(outputs)
    weights = [None] * len(outputs) if weights is None else _listed(weights)
    if len(weights) != len(outputs):
        raise ValueError(f"There are {len(outputs)} outputs but {len(weights)} gradients. Give one for each.")
    step = _recorded(outputs[0]._wrap) if create_graph else chain_rule
    if mode.watcher:
        step = mode.watcher.watch(step)
    seeds: dict[Node, Array] = {}
    for output, weight in zip(outputs, weights, strict=True):
        node, seed = _node_of(output, "output"), _seed(output, weight, create_graph)
        seeds[node] = seeds[node] + seed if node in seeds else seed
    return walk(seeds, wanted, step, release=not (create_graph if retain_graph is None else retain_graph), strict=True)


def _seed(output: Any, weight: Any, create_graph: bool) -> Array:
    """The gradient that the walk starts from: 1, unless the caller gave weights."""
    array = output._array
    if weight is None:
        if array.size != 1:
            raise RuntimeError(
                f"backward() starts from one number, a loss, but this tensor has shape {array.shape}. "
                "Reduce it first with .sum() or .mean(), or pass a gradient of that shape."
            )
        seed = np.ones_like(array) if array.ndim else array.dtype.type(1)
    else:
        numbers = weight._array if isinstance(weight, Base) else weight
        if np.shape(numbers) != array.shape:
            raise ShapeError(f"The gradient has shape {np.shape(numbers)}, but must have its output's, {array.shape}.")
        if create_graph and isinstance(weight, Base):
            return weight.to(array.dtype)  # type: ignore[attr-defined]
        seed = to_array(numbers, array.dtype)
    return output._wrap(seed) if create_graph else seed


def _recorded(wrap: Any) -> Step:
    """The same rules, run on Tensors, so that the backward pass becomes a graph of its own."""

    def lift(value: Any, node: Node | None = None) -> Any:
        is_float = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
        return wrap(value, node) if is_float else value

    def step(node: Node, grad: Array, values: list[Any], parents: Parents) -> Shares:
        shares = chain_rule(node, grad, list(map(lift, values, [node, *node.parents])), parents)
        return [(i, lift(ops.dense(share))) for i, share in shares]

    return step


def _accumulate(tensor: Any, grad: Array, create_graph: bool) -> None:
    if tensor._grad is None:
        tensor.grad = _own_copy(tensor, grad).to(tensor.dtype)
    elif create_graph or tensor.grad._node:
        with enable_grad():
            tensor.grad = tensor.grad + _own_copy(tensor, grad)
    else:
        tensor.grad.add_(tensor._wrap(grad))


def _own_copy(tensor: Any, grad: Array) -> Any:
    if not isinstance(grad, Base):
        return tensor._wrap(grad.copy())
    with enable_grad():
        return ops.clone(grad)


def _listed(tensors: Any) -> list[Any]:
    return [tensors] if isinstance(tensors, (Base, np.ndarray)) else list(tensors)


def _node_of(tensor: Any, role: str) -> Node:
    node = tensor._current_node() if isinstance(tensor, Base) else None
    if node is None:
        raise RuntimeError(
            f"This {role} is not tracked, so there is no gradient to find. Make the inputs with requires_grad=True, "
            "and compute from them outside no_grad, with no .detach(), .item() or argmax on the way. "
            "In an update, write w -= lr * w.grad: under no_grad, w = w - ... makes a new, untracked w."
        )
    return node
