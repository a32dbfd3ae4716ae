"""From a recorded graph to a program: run its ops, and then the core's backward pass, on symbols."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import ops
from ...core import Array, Op, Parents, Shares
from ...tensor import Lost, Node, Origin, array_of, history, origin_of, walk
from ...tensor.arrays import Position
from ...tensor.dtypes import promote
from ...tensor.memory import owner
from ...tensor.recipes import nodes_behind
from ...variables import identity
from ..lines import Line, Method, ending, swap
from ..symbols import Symbol, SymbolTrace, line_of, numbers_of

# A reader knows these by name, so each becomes a helper function. So does whatever takes many lines.
KNOWN_BY_NAME = {
    ops.sigmoid, ops.softplus, ops.softmax, ops.log_softmax, ops.logsumexp, ops.one_hot, ops.normal_cdf, ops.norm,
    ops.bce, ops.bce_with_logits, ops.mean_bce_with_logits,
}  # fmt: skip
LONGEST_INLINE, LONGEST_SPELLED_OUT = 12, 40
DIRECTIONS = {(0,): " over the rows", (1,): " over the columns"}
LOOPS = {ops.rnn, ops.gru, ops.lstm}  # their source reads better than their trace


@dataclass(frozen=True)
class Helper:
    """A function that the program calls. With no `lines`, it is to be printed from its source."""

    name: str
    function: Any
    traced_for: str = ""  # the shapes and the options
    parameters: Sequence[Line] = field(default=(), compare=False)
    lines: Sequence[Line] = field(default=(), compare=False)


class GraphTrace(SymbolTrace):
    """`names` are the learner's, by id, as `find_names` gives them."""

    def __init__(self, names: dict[int, str]) -> None:
        super().__init__()
        self.names = names
        self.symbols: dict[Any, Any] = {}  # for each node, and by id for each untracked array
        self.arguments: list[Symbol] = []

    def read(self, loss: Any, root: Node) -> list[Line]:
        """The program. Its last line has the loss, and a list of each parameter with its gradient."""
        value = self.forward(root, array_of(loss))
        if not np.allclose(value.numbers, array_of(loss), rtol=1e-3, equal_nan=True):
            raise ValueError(
                "Running this graph again gives another loss, so it cannot be written as a formula. "
                "Does an op of your own draw random numbers? Draw them outside it, and pass them in."
            )
        start = len(self.lines)
        gradients = self.backward(root, value)
        for line in self.lines[start:]:
            line.is_backward = True
        return [*self.lines, ending(value.line, gradients)]

    # Forward

    def forward(self, end: Node, numbers: Array) -> Symbol:
        if end.op is None:
            return self.leaf(end, numbers)
        for node in history([end]):
            if node.op is not None and node not in self.symbols:
                self.symbols[node] = self.run_op(node)
        return self.symbols[end]

    def run_op(self, node: Any) -> Symbol:
        if isinstance(node.op, ops.Effect):
            raise ValueError(
                f"{node.op.name} is an autograd.Function, which works on tensors, so it cannot be written in NumPy. "
                "Declare it as a tg.Op instead."
            )
        inputs = []
        for position, (parent, value) in enumerate(zip(node.parents, node.known_values()[1:], strict=True)):
            if parent is not None:
                inputs.append(self.symbols[parent] if parent.op else self.leaf(parent, value))
            elif hasattr(value, "shape") or type(value) is Position:
                inputs.append(self.untracked(node, position, np.array(value) if type(value) is Position else value))
            else:
                inputs.append(value)
        if any(x.dtype.kind != "f" for x in inputs if hasattr(x, "dtype")):  # NumPy widens floats by itself
            inputs = promote(node.op, inputs)
        self.symbols[node, "inputs"] = inputs
        output = self.named(self.apply(node.op, node.op.forward, inputs, node.options), id(node))
        output.line.about = output.line.about or node.op.name
        return output

    def leaf(self, node: Node, value: Any) -> Symbol:
        if node not in self.symbols:
            tensor = node.handle()
            dtype = value.dtype if tensor is None else array_of(tensor).dtype  # the op may have had a wider copy
            self.symbols[node] = self.argument(value, dtype, self.names.get(id(node), "leaf"))
        return self.symbols[node]

    def untracked(self, node: Node, position: int, value: Any) -> Any:
        origin = origin_of(node, position, value, self.is_argument)
        # In x[range(n), labels] the first array only counts the rows, whatever the data.
        counts_rows = node.op is ops.index and position == 1 and len(node.parents) > 2 and origin.op is None
        is_nameless = origin.holder is None and type(value) is not Lost
        if counts_rows and is_nameless and np.array_equal(value.ravel(), np.arange(value.size)):
            return np.array(value)
        return self.follow(origin)

    def is_argument(self, holder: Any) -> bool:
        """What the learner has named is an argument, unless it is a part of one, or comes from this graph."""
        array = array_of(holder)
        is_part = owner(array) is not array and id(owner(array)) in self.symbols
        is_computed = any(node in self.symbols and node.op for node in nodes_behind(holder))
        return identity(holder) in self.names and not is_part and not is_computed

    def follow(self, origin: Origin) -> Symbol:
        if origin.node is not None:
            return self.forward(origin.node, origin.value)
        if origin.op is not None:
            inputs = [self.follow(part) if type(part) is Origin else part for part in origin.inputs]
            computed = self.apply(origin.op, origin.op.forward, promote(origin.op, inputs), origin.options)
            is_new = not any(computed is x for x in inputs) and origin.op is not ops.index
            return self.named(computed, identity(origin.holder)) if is_new else computed
        source = origin.value if origin.holder is None else array_of(origin.holder)
        known = self.symbols.get(id(source))
        was_refilled = known is not None and not np.array_equal(known.numbers, _numbers(origin.value), equal_nan=True)
        if known is None or was_refilled:
            self.symbols[id(source)] = self.argument(origin.value, source.dtype, self.names.get(id(source), "input"))
        return self.symbols[id(source)]

    def argument(self, value: Any, dtype: Any, name: str) -> Symbol:
        self.arguments.append(self.input(np.array(_numbers(value), dtype), name))
        return self.arguments[-1]

    def named(self, value: Any, key: int, prefix: str = "") -> Symbol:
        symbol = self.as_symbol(value)
        if key in self.names and not symbol.line.name:
            symbol.line.name = prefix + self.names[key]
        return symbol

    def as_symbol(self, value: Any) -> Any:
        """What is the same for any input comes out of an op, or of a rule, as a bare array."""
        return value if type(value) is Symbol else self.call(np.copy, np.asarray(value))

    def picked_by_mask(self, picked: Symbol) -> None:
        picked.line.is_masked = True

    # Backward

    def backward(self, root: Node, loss: Symbol) -> list[tuple[Line, Line]]:
        seed = self.note(np.positive, (1,), {}, loss.dtype.type(1))
        if loss.shape:
            seed = np.broadcast_to(seed, loss.shape)
        gradients = {}
        for node, grad in walk({root: seed}, step=self.step):
            if node.hooks:
                raise ValueError("A hook may change a gradient, and cannot be written in NumPy. Remove it first.")
            if node.op is None:
                parameter = self.symbols[node]
                grad = self.as_symbol(grad)
                gradients[parameter.line] = grad if grad.dtype == parameter.dtype else grad.astype(parameter.dtype)
            elif node is not root:
                line = self.named(grad, id(node), "d").line
                line.about = line.about or self.symbols[node].line
        return [(x.line, gradients[x.line].line) for x in self.arguments if x.line in gradients]

    def step(self, node: Node, grad: Array, recorded: list[Any], parents: Parents) -> Shares:
        values = [self.symbols[node], *self.symbols[node, "inputs"]]
        shares = self.chain_rule(node, self.as_symbol(grad), values, parents)
        for position, share in shares:
            name = values[position + 1].line.name
            is_summed = type(share) is Symbol and share.line.function == Method("sum") and share.shape != grad.shape
            if name and is_summed and node.op is not ops.expand:
                is_matrix = len(share.line.args[0].shape) == 2
                over = DIRECTIONS.get(share.line.kwargs.get("axis"), "") if is_matrix else ""
                share.line.note = f"{name} was broadcast{over}"
        return shares

    # Helper functions

    def apply(self, op: Op, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        start = len(self.lines)
        result, was_followed = self.attempt(function, args, kwargs)
        length, is_forward = len(self.lines) - start, function is op.forward
        is_short = length <= LONGEST_INLINE and not (is_forward and op in KNOWN_BY_NAME)
        if was_followed and is_short and op not in LOOPS:
            return result

        del self.lines[start:]
        name = op.name if is_forward else f"{op.name}_backward"
        numbers = swap(Symbol, numbers_of, result)
        if not was_followed or length > LONGEST_SPELLED_OUT or op in LOOPS:
            return self.note(Helper(name, function), args, kwargs, numbers)
        symbols = [x for x in args if type(x) is Symbol]
        return self.note(_spelled_out(name, function, args, kwargs), symbols, {}, numbers)


def _spelled_out(name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Helper:
    """Trace a function on its own. Its parameters are the arguments that are symbols."""
    trace = GraphTrace({})
    names = dict(enumerate(inspect.getfullargspec(inspect.unwrap(function)).args))
    given = [trace.input(x.numbers, names.get(i, "x")) if type(x) is Symbol else x for i, x in enumerate(args)]
    result = swap(Symbol, line_of, function(*given, **kwargs))
    shapes = [(x.shape, x.dtype) if type(x) is Symbol else x for x in args]
    parameters = [x.line for x in given if type(x) is Symbol]
    return Helper(name, function, repr((shapes, kwargs)), parameters, [*trace.lines, ending(result)])


def _numbers(value: Any) -> Array:
    if type(value) is Lost:
        raise ValueError(
            f"An input of shape {value.shape} has been released or overwritten. Compute the loss again, then derive it."
        )
    return value
