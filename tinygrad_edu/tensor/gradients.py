"""The two ways to ask for gradients: `backward` fills `.grad`, and `grad` returns them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..core import Array, Parents, Shares, chain_rule, fill_grads
from .arrays import to_array
from .errors import ShapeError
from .graph import Node
from .methods.base import Base
from .modes import Gradients, mode
from .passes import StepFunction
from .spending import SpendingPass, one_thread_at_a_time


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: None = None,
    inputs: Any = None,
) -> None:
    """Add to the `.grad` of every tensor that `tensors` came from, or only of `inputs`."""
    if grad_variables is not None:
        raise TypeError("grad_variables is a retired name. Pass grad_tensors, and pass inputs by name.")
    wanted = None if inputs is None else {_node_of(x, "input") for x in _listed(inputs)}
    gradients = _differentiate(tensors, grad_tensors, wanted, retain_graph, create_graph)
    with one_thread_at_a_time:
        fill_grads(gradients)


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
    found = dict(_differentiate(outputs, grad_outputs, set(nodes), retain_graph, create_graph))
    results = []
    for i, (x, node) in enumerate(zip(inputs, nodes, strict=True)):
        if node in found:
            results.append(x._own_gradient(found[node]))
        elif materialize_grads:
            results.append(x.new_zeros(x.shape))
        elif allow_unused:
            results.append(None)
        else:
            raise RuntimeError(
                f"The output does not depend on input {i}, of shape {x._array.shape}. "
                "If that is as it should be, pass allow_unused=True to get None, or materialize_grads=True for zeros."
            )
    return tuple(results)


def _differentiate(
    outputs: Any, weights: Any, wanted: set[Node] | None, retain_graph: bool | None, create_graph: bool
) -> Gradients:
    outputs = _listed(outputs)
    weights = [None] * len(outputs) if weights is None else _listed(weights)
    if len(weights) != len(outputs):
        raise ValueError(f"There are {len(outputs)} outputs but {len(weights)} gradients. Give one for each.")
    wrap = outputs[0]._wrap
    retained = create_graph if retain_graph is None else retain_graph

    def run_pass(seeds: dict[Node, Array], step: StepFunction) -> Gradients:
        return SpendingPass(seeds, wanted, step, wrap).run(retained)

    was_recording = mode.recording
    try:
        mode.recording = create_graph
        seeds: dict[Node, Array] = {}
        for output, weight in zip(outputs, weights, strict=True):
            node, seed = _node_of(output, "output"), _seed(output, weight, create_graph)
            seeds[node] = seeds[node] + seed if node in seeds else seed
        step = _on_tensors(wrap) if create_graph else chain_rule
        return run_pass(seeds, step) if mode.watcher is None else mode.watcher.backward(run_pass, seeds, step)
    finally:
        mode.recording = was_recording


def _seed(output: Any, weight: Any, create_graph: bool) -> Array:
    """The gradient that the pass starts from: 1, unless the caller gave weights."""
    array = output._array
    if weight is None:
        if array.size != 1:
            raise RuntimeError(
                f"backward() starts from one number, a loss, but this tensor has shape {array.shape}. "
                "Reduce it first with .sum() or .mean(), or pass a gradient of that shape."
            )
        return output._wrap(output._seed()) if create_graph else output._seed()
    if not isinstance(weight, Base):
        weight = output._wrap(to_array(weight, array.dtype))
    if weight.shape != array.shape:
        raise ShapeError(f"The gradient has shape {tuple(weight.shape)}, but must have its output's, {array.shape}.")
    seed = weight.to(array.dtype, copy=not create_graph)
    return seed if create_graph else seed._array


def _on_tensors(wrap: Callable[..., Any]) -> StepFunction:
    """The same rules, run on Tensors, so that the backward pass becomes a graph of its own."""

    def lift(value: Any, node: Any = None) -> Any:
        is_float = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
        return wrap(value, node) if is_float else value

    def step(node: Node, grad: Array, values: list[Any], parents: Parents) -> Shares:
        tensors = list(map(lift, values, [node, *node.parents]))
        return [(i, lift(ops.dense(share))) for i, share in chain_rule(node, grad, tensors, parents)]

    return step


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
