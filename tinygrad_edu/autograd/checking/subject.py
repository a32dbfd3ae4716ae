"""The function under test, seen as a map from float64 arrays to one flat vector."""

import zlib
from collections.abc import Callable
from typing import Any
from weakref import ref

import numpy as np

from ...ops import Array, Op
from ...tensor import Node, Parents, Shares, Tensor, chain_rule, walk
from ...tensor.errors import rule_advice
from ...tensor.gradients import grad
from ...tensor.modes import no_grad
from .sandbox import Sandbox

# Inputs are recorded as results of this op. A function may not write to a leaf, but it may to these.
GIVEN = Op("input", lambda: None, [])


class BrokenRule(Exception):
    """A rule did something worse than return the wrong numbers."""


class Subject:
    """`call()` computes the outputs from the tensors in `inputs`, whose numbers we change between calls."""

    def __init__(self, call: Callable[[], Any], inputs: list[Tensor], sandbox: Sandbox) -> None:
        self.call, self.inputs, self.sandbox = call, inputs, sandbox
        self.point = [sandbox.hold(x) for x in inputs]
        # Random, yet the same inputs always get the same verdict.
        self.rng = np.random.default_rng([zlib.crc32(x.tobytes()) for x in self.point])
        self.nodes = self._prepare()
        self.outputs = floats_in(call())
        self.ends = [y._current_node() for y in self.outputs]
        self.shapes = [y._array.shape for y in self.outputs]
        self.value = _joined(self.outputs)

    def _prepare(self) -> list[Node]:
        self.sandbox.rewind()
        nodes = []
        for x in self.inputs:
            x._node = Node(GIVEN, [x._array], {}, (), ref(x))
            nodes.append(x._node)
        return nodes

    def moved(self, which: int, elements: Array, change: Array) -> Array:
        """The output once some elements of one input have changed. NaN if there is none to compare."""
        self._prepare()
        self.inputs[which]._array.flat[elements] += change
        try:
            value = _joined(floats_in(self.call()))
        except (ValueError, ArithmeticError, AssertionError, RuntimeError):  # it refuses such input
            return self.value * np.nan
        return value if value.shape == self.value.shape else self.value * np.nan

    def backward(self, upstream: Array) -> tuple[list[Array], float]:
        """Each input's gradient, and how far rounding in the forward pass can move upstream · output.

        A value v is stored to within ε·|v|, and its gradient says what that does to the output.
        """
        seeds: dict[Node, Array] = {}
        start = 0
        for end, y in zip(self.ends, self.shapes, strict=True):
            stop = start + int(np.prod(y)) if len(self.ends) > 1 else len(upstream)
            if end is not None:
                dtype = end.values[0].dtype if end.values else float
                seeds[end] = seeds.get(end, 0) + upstream[start:stop].reshape(y).astype(dtype)
            start = stop
        found, noise = dict.fromkeys(self.nodes), _rounding(upstream, self.value)
        with no_grad():
            for node, gradient in walk(seeds, self.nodes, _guarded):
                if node in found:
                    found[node] = gradient
                if node.op and isinstance(node.values[0], np.ndarray | np.generic):
                    noise += _rounding(gradient, node.values[0])
        pairs = zip(found.values(), self.point, strict=True)
        return [np.zeros(x.size) if g is None else np.ravel(g) for g, x in pairs], noise

    def derivative(self, upstream: list[Tensor] | None = None) -> "Subject":
        """The backward pass as a function of the inputs and the upstream gradients, to be checked in turn."""
        upstream = upstream or [Tensor._wrap(weights(self.rng, shape)) for shape in self.shapes]

        def call() -> Any:
            inputs = [Tensor._wrap(x._array, x._node) for x in self.inputs]  # as they are before any write
            pairs = [(y, u) for y, u in zip(floats_in(self.call()), upstream, strict=True) if y.requires_grad]
            outputs, seeds = zip(*pairs, strict=True)
            return grad(outputs, inputs, seeds, create_graph=True, materialize_grads=True)

        try:
            return Subject(call, self.inputs + upstream, self.sandbox)
        except Exception as error:
            raise BrokenRule(f"recording the backward pass raised {type(error).__name__}: {error}") from error


def weights(rng: "np.random.Generator", shape: Any) -> Array:
    """Random numbers of either sign, none so small that it hides what it multiplies."""
    unit = rng.uniform(-0.5, 0.5, shape)
    return np.asarray(unit + np.copysign(0.5, unit))


def floats_in(result: Any) -> list[Tensor]:
    """The outputs that could have a gradient. A bare number is one that has been cut off from the graph."""
    if isinstance(result, Tensor):
        return [result] if result._array.dtype.kind == "f" else []
    if isinstance(result, list | tuple | dict):
        return [y for part in (result.values() if isinstance(result, dict) else result) for y in floats_in(part)]
    return floats_in(Tensor._wrap(np.asarray(result))) if isinstance(result, float | np.ndarray | np.generic) else []


def _joined(outputs: list[Tensor]) -> Array:
    return np.concatenate([y._array for y in outputs] or [[]], axis=None, dtype=float)


def _rounding(gradient: Array, value: Array) -> float:
    terms = abs(gradient * value)
    return float(np.add.reduce(terms, None, where=terms < np.inf)) * float(np.finfo(value.dtype).eps)


def _guarded(node: Node, gradient: Array, values: list[Any], parents: Parents) -> Shares:
    """One step of the chain rule. The arrays that a rule is given are shared, so it must not change them."""
    assert node.op is not None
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
