"""The function under test, seen as a map from float64 arrays to one flat vector."""

import math
import zlib
from collections.abc import Callable
from typing import Any
from weakref import ref

import numpy as np

from ...ops import Array, Op
from ...tensor import Node, Parents, Shares, Tensor, array_of, chain_rule, history, node_of, rebind, walk, wrap
from ...tensor.errors import rule_advice
from ...tensor.gradients import grad
from ...tensor.modes import no_grad
from ..nesting import flattened
from .sandbox import Sandbox

# Inputs are recorded as results of this op. A function may not write to a leaf, but it may to these.
GIVEN = Op("input", lambda: None, [])


class BrokenRule(Exception):
    """A rule did something worse than return the wrong numbers."""


class Subject:
    """`call()` computes the outputs from the tensors in `inputs`, whose numbers we change between calls."""

    def __init__(self, call: Callable[[], Any], inputs: dict[str, Tensor], sandbox: Sandbox) -> None:
        self.call, self.inputs, self.sandbox = call, inputs, sandbox
        self.point = {name: sandbox.hold(x) for name, x in inputs.items()}
        # Random, yet the same inputs always get the same verdict.
        self.rng = np.random.default_rng([zlib.crc32(x.tobytes()) for x in self.point.values()])
        self.began = Node(GIVEN, [], {}, (), lambda: None).time
        self.nodes = self._prepare()
        outputs = floats_in(call())
        self.ends = [node_of(y) for y in outputs]
        self.shapes = [tuple(y.shape) for y in outputs]
        self.value = joined(outputs)
        self.is_defined = np.isfinite(self.value).any() and not np.isnan(self.value).any()  # a mask may leave −∞
        self.graph = history(filter(None, self.ends))

    def _prepare(self) -> dict[Node, str]:
        self.sandbox.rewind()
        nodes = {Node(GIVEN, [array_of(x)], {}, (), ref(x)): name for name, x in self.inputs.items()}
        for node in nodes:
            rebind(node.handle(), node.values[0], node)
        return nodes

    def other_inputs(self) -> list[Tensor]:
        """The tracked tensors that the call used without being given them, such as a model's parameters."""
        used = {*self.ends, *(parent for node in self.graph if node.time > self.began for parent in node.parents)}
        older = [node.tensor() for node in self.graph if node.time < self.began and node in used]
        return [x for x in older if x is not None]

    def moved(self, name: str, elements: Array, change: Array) -> Array:
        """The output once some elements of one input have changed. NaN if there is none to compare."""
        self._prepare()
        array_of(self.inputs[name]).flat[elements] += change
        try:
            value = joined(floats_in(self.call()))
        except (ValueError, ArithmeticError, AssertionError, RuntimeError):  # it refuses such input
            return self.value * np.nan
        return value if value.shape == self.value.shape else self.value * np.nan

    def repeats(self) -> bool:
        self._prepare()
        return np.array_equal(joined(floats_in(self.call())), self.value)

    def backward(self, upstream: Array) -> tuple[dict[str, Array], float]:
        """Each input's gradient, and how far rounding in the forward pass can move upstream · output.

        A value v is stored to within ε·|v|, and its gradient says what that does to the output.
        """
        seeds: dict[Node, Array] = {}
        parts = np.split(upstream, np.cumsum([math.prod(shape) for shape in self.shapes]))
        for end, shape, part in zip(self.ends, self.shapes, parts, strict=False):
            if end is not None:
                dtype = end.values[0].dtype if end.values else float
                seeds[end] = seeds.get(end, 0) + part.reshape(shape).astype(dtype)
        found = {name: np.zeros(x.size) for name, x in self.point.items()}
        noise = _rounding(upstream, self.value)
        with no_grad():
            for node, gradient in walk(seeds, self.nodes, _guarded):
                if node in self.nodes:
                    found[self.nodes[node]] = np.ravel(gradient)
                if node.op and isinstance(node.values[0], np.ndarray | np.generic):
                    noise += _rounding(gradient, node.values[0])
        return found, noise

    def derivative(self, upstream: list[Tensor] | None = None) -> "Subject":
        """The backward pass as a function of the inputs and the upstream gradients, to be checked in turn."""
        upstream = upstream or [wrap(weights(self.rng, shape)) for shape in self.shapes]

        def call() -> Any:
            inputs = [wrap(array_of(x), node_of(x)) for x in self.inputs.values()]  # as they are before any write
            pairs = [(y, u) for y, u in zip(floats_in(self.call()), upstream, strict=True) if y.requires_grad]
            outputs, seeds = zip(*pairs, strict=True)
            return grad(outputs, inputs, seeds, create_graph=True, materialize_grads=True)

        named = {f"upstream{i}": u for i, u in enumerate(upstream, len(self.inputs))}
        try:
            return Subject(call, self.inputs | named, self.sandbox)
        except Exception as error:
            raise BrokenRule(f"recording the backward pass raised {type(error).__name__}: {error}") from error


def weights(rng: "np.random.Generator", shape: Any) -> Array:
    """Random numbers of either sign, none so small that it hides what it multiplies."""
    unit = rng.uniform(-0.5, 0.5, shape)
    return np.asarray(unit + np.copysign(0.5, unit))


def floats_in(result: Any) -> list[Tensor]:
    """The outputs that could have a gradient. A bare number is one that has been cut off from the graph."""
    outputs = [wrap(np.asarray(y)) if isinstance(y, float | np.ndarray | np.generic) else y for y in flattened(result)]
    return [y for y in outputs if isinstance(y, Tensor) and array_of(y).dtype.kind == "f"]


def joined(outputs: list[Tensor]) -> Array:
    return np.concatenate([array_of(y) for y in outputs] or [[]], axis=None, dtype=float)


def _rounding(gradient: Array, value: Array) -> float:
    terms = abs(gradient * value)
    return float(np.add.reduce(terms, None, where=terms < np.inf)) * float(np.finfo(value.dtype).eps)


def _guarded(node: Any, gradient: Array, values: list[Any], parents: Parents) -> Shares:
    """One step of the chain rule. The arrays that a rule is given are shared, so it must not change them."""
    arrays = [x for x in (gradient, *values) if type(x) is np.ndarray]
    before = [x.tobytes() for x in arrays]
    try:
        shares = chain_rule(node, gradient, values, parents)
    except Exception as error:
        told = f"The backward step of {node.op.name} raised {type(error).__name__}: {error}"
        raise BrokenRule(f"{told}. {rule_advice(node.op, error)}") from error
    if before != [x.tobytes() for x in arrays]:
        raise BrokenRule(f"A rule of {node.op.name} writes to an array that others share. Use a * b, not a *= b.")
    return shares
