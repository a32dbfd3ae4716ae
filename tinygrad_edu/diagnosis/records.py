"""What is remembered of a run: a few numbers for each layer, one copy of the weights, and no graphs."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import ops
from ..nn import Dropout, Dropout2d
from ..nn.normalisation import _BatchNorm as BatchNorm
from ..variables import calls


@dataclass
class Finding:
    """One cause, with the layer or line, the evidence in numbers, and the remedy."""

    cause: str
    where: str
    evidence: str
    remedy: str
    step: int = 0  # the backward pass at which it first showed, or 0 for a mistake in the program itself
    symptoms: list["Finding"] = field(default_factory=list)  # what it led to


def norm(array: ops.Array) -> float:
    return math.sqrt(np.square(array, dtype=float).sum())


def typical(array: ops.Array) -> float:
    """The size of a typical element: the root of the mean square."""
    return norm(array) / math.sqrt(array.size or 1)


@dataclass(eq=False)
class Parameter:
    """A leaf of the graph. Updates are found by comparing its numbers, so it does not matter what made them."""

    name: str
    weights: ops.Array  # a copy, from the last backward pass
    is_reached: bool = False
    updates: int = 0
    change: float = 0  # the largest update since the last sample, as a share of the weights
    is_stale: bool = False  # its .grad holds a gradient that an update has already used
    stale_updates: int = 0

    @np.errstate(all="ignore")
    def compare(self, weights: ops.Array) -> bool:
        """Has there been an update since the last look?"""
        if weights.shape != self.weights.shape or weights.tobytes() == self.weights.tobytes():
            return False
        # Weights that start at zero make any update look huge, so they count as no less than a usual start.
        usual = 0.5 / math.sqrt(max(weights.shape, default=1))
        self.change = max(self.change, typical(weights - self.weights) / max(typical(self.weights), usual))
        self.weights = weights.copy()
        self.updates += 1
        self.stale_updates += self.is_stale
        return True


@dataclass
class Layer:
    """One weight's layer, at one step."""

    update: float  # see Parameter.change
    gradient: float = 0  # the norm of the gradient at its output, at the earliest step of time
    flow: float = 1  # that gradient, as a multiple of the last layer's
    inputs: float = 0  # their typical size, if they are data
    activations: float = 0  # their typical size
    dead: float = 0  # a share of its units
    saturated: float = 0  # a share of its outputs
    identical: bool = False
    is_evaluating: bool = False  # its model has dropout or batch norm, and is in eval mode


@dataclass
class Sample:
    step: int
    loss: float  # the mean since the sample before
    layers: dict[Parameter, Layer]  # from the input to the output


@dataclass
class Run:
    """The backward passes that one line has made through one model. A GAN has two runs or three."""

    line: str
    first_loss: float
    baseline: float  # the loss of guessing if we can tell it, or else the first loss
    parameters: list[Parameter] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    steps: int = 0
    losses: list[float] = field(default_factory=list)  # since the last sample
    has_rival: bool = False  # it takes turns with another loss on the same weights, as in a GAN

    @property
    def last_loss(self) -> float:
        """Where the loss settled, or where it was before it became a NaN."""
        return float(np.median([s.loss for s in self.samples if math.isfinite(s.loss)][-3:] or [math.nan]))

    @property
    def is_spoilt(self) -> bool:
        return not math.isfinite(self.samples[-1].loss + sum(self.losses))

    @property
    def is_stuck(self) -> bool:
        """Has it had time to learn, and yet ended not far below the baseline? Rivals' losses are not meant to fall."""
        return (self.steps >= 10 or self.is_spoilt) and not self.has_rival and not self.last_loss < 0.7 * self.baseline


# Measuring the graph of one backward pass

RECURRENT = {ops.rnn, ops.gru, ops.lstm}
WEIGHTED = {ops.linear, ops.matmul, ops.conv2d, ops.mul, *RECURRENT}


def weight_of(node: Any) -> Any:
    """If this op applies a layer's weight, that weight's leaf."""
    if node.op not in WEIGHTED or (node.op is ops.mul and all(node.parents)):  # a gain, unlike a straight line's w·x
        return None
    for parent in filter(None, node.parents[2:] if node.op in RECURRENT else node.parents[1::-1]):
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
def measure(nodes: list[Any], parameters: Any) -> dict[Parameter, Layer]:
    """A Layer for each weight, lacking only its gradient. One that is used at each step of time has its last output."""
    layers: dict[Parameter, Layer] = {}
    latest: dict[Any, Any] = {}  # for each node, the nearest layer that it came from
    outputs = {}  # each layer's own, and its activation's
    for node in nodes:
        if weight := weight_of(node):
            latest[node] = node
            if (p := parameters[weight]) not in layers:
                data = [x for x, parent in zip(node.values[1:3], node.parents, strict=False) if parent is None]
                inputs = max((typical(x) for x in data if type(x) is np.ndarray), default=0)
                layers[p] = Layer(p.change, inputs=inputs, is_evaluating=_is_evaluating(node))
        elif sources := [latest[parent] for parent in node.parents if parent in latest]:
            latest[node] = max(sources, key=lambda source: source.time)
        if weight or (node in latest and node.op in (ops.relu, ops.tanh, ops.sigmoid)):
            outputs[weight or weight_of(latest[node]), node.op] = node
    for (weight, _), node in outputs.items():
        if type(out := node.intact_values()[0]) is np.ndarray and out.size > 1:
            units = np.moveaxis(out, unit_axis(latest[node]), -1) if out.ndim == latest[node].values[0].ndim else out
            _describe(layers[parameters[weight]], units.reshape(-1, units.shape[-1]), node)
    return layers


def _is_evaluating(node: Any) -> bool:
    """Only the whole model's mode counts. One layer that is held in eval mode is taken to be meant."""
    model = node.call and calls(node)[0][0]()
    layers = model.modules() if model is not None and not model.training else []
    return any(isinstance(x, BatchNorm) or (isinstance(x, Dropout | Dropout2d) and x.p > 0) for x in layers)


def _describe(layer: Layer, out: ops.Array, node: Any) -> None:
    """`out` has a row for each example and a column for each unit."""
    layer.activations = typical(out)
    if (kind := node.options.get("nonlinearity", node.op.name)) == "relu":
        layer.dead = np.mean(out.max(axis=0) <= 0)
    elif kind in ("tanh", "sigmoid"):
        layer.saturated = np.mean(abs(out if kind == "tanh" else 2 * out - 1) > 0.98)
    elif out.shape[1] > 1:
        layer.identical = norm(out - out[:, :1]) <= 1e-4 * norm(out)


@np.errstate(all="ignore")
def chance(nodes: list[Any]) -> float:
    """The loss of guessing, for the usual means: each class as likely as the next, or the targets' mean. Else 0."""
    for node in reversed(nodes):
        if weight_of(node) or (node.op is ops.sum and node is nodes[-1]):
            break
        if node.op in (ops.mean_cross_entropy, ops.cross_entropy, ops.log_softmax, ops.softmax):
            return math.log(node.values[1].shape[node.options.get("dims", [1])[0]] or 1)
        if node.op in (ops.mean_bce_with_logits, ops.bce_with_logits, ops.bce):
            return math.log(2)
        error = node.parents[0] if node.op is ops.power else None
        if error and error.op is ops.sub and None in error.parents:  # (prediction − target)²
            targets = error.values[1 + error.parents.index(None)]
            if isinstance(targets, np.ndarray | np.generic):  # one target has no variance, so its own loss must do
                return float(np.var(np.asarray(targets))) or float(np.mean(node.values[0]))
    return 0
