"""From the graph of one backward pass to a few numbers for each layer."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import ops
from ..ops import Array
from ..tensor import Node
from .records import Layer, Parameter, norm, typical

RECURRENT = {ops.rnn, ops.gru, ops.lstm}
WEIGHTED = {ops.linear, ops.matmul, ops.conv2d, ops.mul, *RECURRENT}


def weight_of(node: Any) -> Any:
    """If this op applies a layer's weight, that weight's leaf."""
    is_scaling = node.op is ops.mul and all(node.parents)  # a gain, unlike the w·x of a straight line
    if node.op not in WEIGHTED or is_scaling:
        return None
    candidates = node.parents[2:] if node.op in RECURRENT else node.parents[1::-1]
    for parent in filter(None, candidates):
        source = parent.parents[0] if parent.is_view else parent  # as in x @ W.T
        if source and source.op is None and source.tensor() is not None:
            return source
    return None


def unit_axis(node: Any) -> int:
    """The axis of a layer's output that counts its units. W @ x has its examples in columns."""
    if node.op is ops.matmul and weight_of(node) is node.parents[0]:
        return -min(2, node.values[0].ndim)
    return 1 if node.op is ops.conv2d else -1


@np.errstate(all="ignore")
def measure(nodes: list[Node], parameters: Mapping[Any, Parameter]) -> dict[Parameter, Layer]:
    """A Layer for each weight, lacking only its gradient. One that is used at each step of time has its last output."""
    layers: dict[Parameter, Layer] = {}
    latest: dict[Any, Any] = {}  # for each node, the nearest layer that it came from
    for node in nodes:
        if weight := weight_of(node):
            latest[node] = node
            layer = layers.setdefault(parameters[weight], Layer(parameters[weight].change))
            for value, parent in zip(node.values[1:3], node.parents, strict=False):
                if parent is None and type(value) is np.ndarray:
                    layer.inputs = typical(value)
        elif sources := [latest[parent] for parent in node.parents if parent in latest]:
            latest[node] = max(sources, key=lambda source: source.time)
        is_output = latest.get(node) is node or node.op in (ops.relu, ops.tanh, ops.sigmoid)
        if is_output and node in latest and type(out := node.intact_values()[0]) is np.ndarray and out.ndim:
            source = latest[node]
            units = np.moveaxis(out, unit_axis(source), -1) if out.ndim == source.values[0].ndim else out
            kind = node.options.get("nonlinearity") or str(node.op and node.op.name)
            _describe(layers[parameters[weight_of(source)]], units.reshape(-1, units.shape[-1]), kind)
    return layers


def _describe(layer: Layer, out: Array, kind: str) -> None:
    """`out` has a row for each example and a column for each unit."""
    layer.activations = typical(out)
    if kind == "relu":
        layer.dead = np.mean(out.max(axis=0) <= 0)
    elif kind in ("tanh", "sigmoid"):
        layer.saturated = np.mean(abs(out if kind == "tanh" else 2 * out - 1) > 0.98)
    elif out.shape[1] > 1:
        layer.identical = float(norm(out - out[:, :1]) <= 1e-4 * norm(out))


def chance(nodes: list[Any]) -> float:
    """The loss of guessing, for the usual mean losses: each class as likely as the next, or the targets' mean."""
    for node in reversed(nodes):
        inputs = node.intact_values()[1:]
        if weight_of(node) or (node.op is ops.sum and node is nodes[-1]):
            break
        if node.op in (ops.mean_cross_entropy, ops.cross_entropy, ops.log_softmax, ops.softmax):
            return math.log(inputs[0].shape[node.options.get("dims", [1])[0]] or 1)
        if node.op in (ops.mean_bce_with_logits, ops.bce_with_logits, ops.bce):
            return math.log(2)
        if node.op is ops.power and (error := node.parents[0]) and error.op is ops.sub and None in error.parents:
            targets = error.intact_values()[1 + error.parents.index(None)]
            if type(targets) is np.ndarray and targets.size > 1:
                return float(targets.var()) or math.inf
    return math.inf
