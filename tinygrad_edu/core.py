"""The whole of autograd, in one file that needs only NumPy.

There are three ideas.

1. An `Op` is a function on arrays, declared together with its derivative.
2. A `Tensor` is an array that makes a `Node` for each op that is applied to it. Each node points
   at the nodes that its inputs came from, its parents, and so together they form a graph.
3. A `BackwardPass` goes through that graph from the result to the inputs. At each node it
   applies the chain rule.

Throughout, "the gradient of x" means the derivative of the final result, the loss, with respect to
each element of x. It is an array of the same shape as x.

>>> from tinygrad_edu.core import Op, Tensor
>>> multiply = Op("multiply", np.multiply, [lambda grad, out, a, b: grad * b, lambda grad, out, a, b: grad * a])
>>> x = Tensor(3.0, requires_grad=True)
>>> multiply(x, x).backward()
>>> print(x.grad)
6.0

`tg.Tensor` is a subclass of the Tensor here. It adds PyTorch's methods, and guards against
mistakes, but it records and differentiates with this very code.
"""

import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy array, or anything that behaves like one
Rule: TypeAlias = Callable[..., Array]
Parents: TypeAlias = Sequence["Node | None"]
Shares: TypeAlias = list[tuple[int, Array]]

clock = itertools.count(1)  # next(clock) gives 1, then 2, and so on


# 1. Ops


@dataclass(eq=False, repr=False, slots=True)
class Op:
    """A function on arrays, with its derivative.

    `forward(*inputs, **options)` computes the output. Options are settings, such as an axis.

    `rules` is a list with one `rule(grad, out, *inputs, **options)` for each input. A rule is one
    step of the chain rule. It is given `grad`, the gradient of the output, and returns `grad` times
    the derivative of the output with respect to its own input. For out = x³ the rule is

        lambda grad, out, x: grad * 3 * x**2

    Where the inputs share work, `rules` may be a single function that returns a list of all their
    gradients. For an op with no derivative, such as a comparison, it is None.
    """

    name: str
    forward: Callable[..., Array]
    rules: Sequence[Rule | None] | Rule | None

    # Nothing in this file reads the other fields. They are for pictures, and for tg.Tensor.
    formula: Sequence[str] | str = ""  # each derivative as a reader would write it, with y for the output
    _: KW_ONLY  # the fields below must be passed by name
    integers: bool = False  # integer inputs stay integers, rather than becoming floats
    view: bool = False  # the output may share the memory of the first input

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """If any input is a tensor, let it apply the op. On bare arrays, just compute."""
        for value in inputs:
            if hasattr(value, "_apply"):
                return value._apply(self, inputs, options)
        return self.forward(*inputs, **options)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


# 2. The graph, and the tensor that records it


class Node:
    """The record of one call of an op.

    A tensor that has a node is called tracked. Tracking starts at the leaves, which are the tensors
    made with `requires_grad=True`. A leaf's node has no op and no parents.
    """

    def __init__(
        self, op: Op | None, values: list[Any], options: dict[str, Any], parents: Parents, handle: Callable[[], Any]
    ) -> None:
        self.op = op
        self.values = values  # [output, first input, second input, ...], which the rules will need
        self.options = options
        self.parents = parents  # for each input its node, or None if that input was not tracked
        self.time = next(clock)
        # The tensor points at its node. If the node pointed back, each would keep the other alive.
        # So the handle is a weak reference: calling it gives the tensor, or None once that is gone.
        self.handle = handle

    def tensor(self) -> Any:
        """The tensor that this node stands for, or None if the program no longer has it."""
        tensor = self.handle()
        if tensor is not None and tensor._node is self:
            return tensor
        return None

    def undo_broadcast(self, grad: Array, shape: tuple[int, ...]) -> Array:
        """Sum a gradient down to the shape of its input.

        To add a bias of shape (3,) to a matrix of shape (5, 3), NumPy broadcasts: it uses the bias
        again for each of the 5 rows. What is used 5 times gets the sum of 5 gradients. NumPy may add
        axes at the front, as it does here, or stretch an axis of size 1.
        """
        added = grad.ndim - len(shape)
        if added:
            grad = grad.sum(axis=tuple(range(added)))
        if grad.shape != shape:
            stretched = tuple(axis for axis, size in enumerate(shape) if size != grad.shape[axis])
            grad = grad.sum(axis=stretched, keepdims=True)
        return grad


class Tensor:
    """An array that remembers how it was computed."""

    _node_type: Any = Node  # a subclass may record a richer kind of node
    _node: Any = None
    grad: Any = None

    def __init__(self, data: Any, requires_grad: bool = False) -> None:
        self._array: Array = np.array(data, dtype=float)
        if requires_grad:
            self._node = Node(None, [], {}, [], weakref.ref(self))

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
        """Run an op, and record the call if any input is tracked. Every op on a tensor comes through here.

        `self` is one of the inputs, and it plays no other part.
        """
        values, parents = self._unpack(op, inputs)
        result = self._compute(op, values, options)
        if any(parents) and op.rules is not None:
            result._node = self._node_type(op, [result._array, *values], options, parents, weakref.ref(result))
        return result

    def _unpack(self, op: Op, inputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The numbers of each input, and the node of each. A plain number or array has no node."""
        values = [x._array if isinstance(x, Tensor) else x for x in inputs]
        parents = [x._node if isinstance(x, Tensor) else None for x in inputs]
        return values, parents

    def _compute(self, op: Op, values: list[Any], options: dict[str, Any]) -> Any:
        """The op's output, as a tensor that has no node yet."""
        return Tensor(op.forward(*values, **options))

    def backward(self) -> None:
        """Add the gradient of this tensor, the loss, to the `.grad` of every tracked tensor that it came from."""
        if self._node is None or self._array.size != 1:
            raise RuntimeError("backward() starts from a tracked tensor that holds one number.")
        fill_grads(BackwardPass({self._node: self._seed()}).walk())

    def _seed(self) -> Array:
        """The gradient that a backward pass starts from. The derivative of the loss with respect to itself is 1."""
        return np.ones(self._array.shape, self._array.dtype)

    def _add_to_grad(self, grad: Array) -> None:
        """Each pass adds to what is there. That is why a training loop resets `.grad` at every step."""
        self.grad = grad.copy() if self.grad is None else self.grad + grad


# 3. The backward pass


def history(ends: Iterable[Node]) -> list[Any]:
    """These nodes and all that they came from, oldest first.

    An op can run only after its inputs exist, so in this order each node follows all its parents.
    """
    nodes = list(ends)
    seen = set(nodes)
    for node in nodes:  # the list grows as we go, so there is no recursion, and no limit on depth
        for parent in node.parents:
            if parent is not None and parent not in seen:
                seen.add(parent)
                nodes.append(parent)
    return sorted(nodes, key=attrgetter("time"))


def chain_rule(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
    """From the gradient of a node's output to a share for each tracked input: a list of (position, share).

    A share is the part of an input's gradient that comes through this one use of it. `values` and
    `parents` are usually the node's own. A caller may pass others, to leave an input out, say.
    """
    rules = node.op.rules
    has_single_rule = callable(rules)
    if has_single_rule:
        all_shares = rules(grad, *values, **node.options)
        if not isinstance(all_shares, (list, tuple)):  # with one input, the list may be left out
            all_shares = [all_shares]

    shares = []
    for position, parent in enumerate(parents):
        if parent is None:
            continue
        share = all_shares[position] if has_single_rule else rules[position](grad, *values, **node.options)
        shape = values[position + 1].shape  # the + 1 steps over the output
        if share.shape != shape:
            share = node.undo_broadcast(share, shape)
        shares.append((position, share))
    return shares


class BackwardPass:
    """One journey back through a graph. `seeds` maps the node that it starts from to that node's gradient."""

    def __init__(self, seeds: dict[Any, Array]) -> None:
        self.totals = dict(seeds)  # for each node, the sum of the shares that have reached it so far
        self.nodes = history(seeds)

    def walk(self) -> Iterator[tuple[Any, Array]]:
        """Yield each node with its gradient, newest first.

        Every op that used a node is newer than that node, and so has had its turn already. That
        makes the node's total complete: it is the gradient.
        """
        for node in reversed(self.nodes):
            if node in self.totals:
                grad = self.take(node)
                yield node, grad
                if node.op is not None:  # at a leaf, the gradient goes no further
                    self.step(node, grad)

    def take(self, node: Any) -> Array:
        """A node's finished total. It is removed, so that its memory can be freed."""
        return self.totals.pop(node)

    def step(self, node: Any, grad: Array) -> None:
        """Hand each parent its share."""
        for position, share in chain_rule(node, grad, node.values, node.parents):
            self.add(node.parents[position], share)

    def add(self, node: Any, share: Array) -> None:
        """A tensor that was used several times affects the loss by several paths, and their shares add up."""
        if node in self.totals:
            self.totals[node] = self.totals[node] + share
        else:
            self.totals[node] = share


def fill_grads(gradients: Iterable[tuple[Node, Array]]) -> None:
    """Put each node's gradient into the `.grad` of its tensor, if the program still has that tensor."""
    found = []
    for node, grad in gradients:
        tensor = node.tensor()
        if tensor is not None:
            found.append((tensor, grad))
    for tensor, grad in found:  # only now, so that a pass that fails halfway changes nothing
        tensor._add_to_grad(grad)
