"""The whole of autograd, in one file that needs only NumPy.

Autograd means finding derivatives automatically. You compute one number, called the loss, from some
arrays, and it tells you the derivative of the loss with respect to every element of each array. We
call that "the gradient" of the array, and it has the same shape. There are three ideas.

1. An `Op` is a function on arrays, declared together with its derivative.
2. A `Tensor` is an array that knows where it came from. The result of an op carries a `Node`, which
   points at the nodes of the op's inputs, its parents. Together the nodes form a graph.
3. A `BackwardPass` goes through that graph from the loss to the inputs. At each node it applies the
   chain rule.

Here is the derivative of x² at x = 3. docs/engine.md goes through such an example step by step.

>>> import numpy as np
>>> from tinygrad_edu.core import Op, Tensor
>>> def rule_for_a(grad, out, a, b):
...     return grad * b  # the gradient of `out`, times ∂(a·b)/∂a
>>> def rule_for_b(grad, out, a, b):
...     return grad * a
>>> multiply = Op("multiply", np.multiply, [rule_for_a, rule_for_b])
>>> x = Tensor(3.0, requires_grad=True)
>>> multiply(x, x).backward()
>>> print(x.grad)
6.0

The Tensor that the rest of the package uses is a subclass of the one here. It adds many methods, and
guards against mistakes, but it records and differentiates with this very code. A few lines below
are there only for the subclass's sake, and they say so.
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
Parents: TypeAlias = Sequence["Node | None"]  # for each input of an op, its node or None
Shares: TypeAlias = list[tuple[int, Array]]  # what one op sends back to its inputs: see chain_rule

clock = itertools.count(1)  # it numbers the nodes in the order of their making: next(clock) is 1, then 2, ...


# 1. Ops


@dataclass(eq=False, repr=False, slots=True)
class Op:
    """A function on arrays, with its derivative.

    `forward(*inputs, **options)` computes the output. Options are settings, such as an axis.

    `rules` is a list with one `rule(grad, out, *inputs, **options)` for each input. A rule is one
    step of the chain rule. It is given `grad`, the gradient of the output, and works out what that
    means for its own input. For an op that treats each element alone, that is `grad` times the
    derivative. The derivative of exp is its own output, so its rule is

        lambda grad, out, x: grad * out

    There are three rarer forms. An input that is never tracked, such as an index, has None for its
    rule. An op with no derivative, such as a comparison, has None for the whole list. And an op such
    as "join these arrays" may have one function for all its inputs, which returns a list.
    """

    name: str
    forward: Callable[..., Array]
    rules: Sequence[Rule | None] | Rule | None

    # Skip the fields below at a first reading. They are for pictures, and for the subclass.
    formula: Sequence[str] | str = ""  # each derivative as a reader would write it, with y for the output
    _: KW_ONLY  # the fields below must be passed by name
    integers: bool = False  # integer inputs stay integers, rather than becoming floats
    view: bool = False  # the output may share the memory of the first input

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """If any input is a tensor, let it apply the op. On bare arrays, just compute."""
        for value in inputs:
            if hasattr(value, "_apply"):  # a Tensor, or anything else that wants to see ops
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
        self.parents = parents  # None stands for an input that was not tracked
        self.time = next(clock)
        # The node needs its tensor only to fill in `.grad`, and should not stop Python from freeing
        # a tensor that you have dropped. So `handle` is a weak reference: calling it gives the
        # tensor, or None once that is gone.
        self.handle = handle

    def tensor(self) -> Any:
        """The tensor that this node stands for, or None if the program no longer has it."""
        tensor = self.handle()
        if tensor is not None and tensor._node is self:  # in the subclass, `x += y` gives x a newer node
            return tensor
        return None

    def undo_broadcast(self, grad: Array, shape: tuple[int, ...]) -> Array:
        """Sum a gradient down to the shape of its input. `chain_rule`, in part 3, calls this.

        To add a bias of shape (3,) to a matrix of shape (5, 3), NumPy broadcasts: it uses the bias
        again for each of the 5 rows. What is used 5 times gets the sum of 5 gradients. There NumPy
        added an axis at the front. It may also stretch an axis of size 1: a bias of shape (5, 1) is
        used for each of the 3 columns, so its gradient is summed along axis 1.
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
    _node: Any = None  # until it is tracked
    grad: Any = None  # until backward() fills it in

    def __init__(self, data: Any, requires_grad: bool = False) -> None:
        self._array: Array = np.array(data, dtype=float)
        if requires_grad:
            self._node = Node(op=None, values=[], options={}, parents=[], handle=weakref.ref(self))

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
        """Run an op, and record the call if any input is tracked. Every op on a tensor comes through here.

        `self` is just one of the inputs. The two steps are methods so that the subclass can extend them.
        """
        values, parents = self._unpack(op, inputs)
        result = self._compute(op, values, options)
        has_tracked_input = any(parents)  # None counts as false, and a node as true
        if has_tracked_input and op.rules is not None:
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
        """Take this tensor as the loss. It, and every tracked tensor that it came from, gets its gradient."""
        if self._node is None or self._array.size != 1:
            raise RuntimeError("backward() starts from a tracked tensor that holds one number.")
        backward_pass = BackwardPass({self._node: self._seed()})
        fill_grads(backward_pass.walk())

    def _seed(self) -> Array:
        """The gradient that a backward pass starts from. The derivative of the loss with respect to itself is 1."""
        return np.ones(self._array.shape, self._array.dtype)

    def _add_to_grad(self, grad: Array) -> None:
        """Each pass adds to what is there. To start afresh, set `.grad` to None."""
        if self.grad is None:
            self.grad = grad.copy()  # a rule may have handed this same array to another tensor
        else:
            self.grad = self.grad + grad


# 3. The backward pass


def history(ends: Iterable[Node]) -> list[Any]:
    """These nodes and all that they came from, oldest first.

    An op can run only after its inputs exist, so in this order each node follows all its parents.
    """
    nodes = list(ends)
    seen = set(nodes)
    for node in nodes:  # this loop also visits the nodes that it appends
        for parent in node.parents:
            if parent is not None and parent not in seen:
                seen.add(parent)
                nodes.append(parent)
    return sorted(nodes, key=attrgetter("time"))


def chain_rule(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
    """From the gradient of a node's output to a share for each tracked input: a list of (position, share).

    A share is the part of an input's gradient that comes through this one use of it. In this file,
    `values` and `parents` are the node's own. The subclass may put tensors in place of the values,
    so that the rules' work is recorded too. That is how it finds second derivatives.
    """
    rules = node.op.rules
    one_rule_for_all = callable(rules)  # the rare form
    if one_rule_for_all:
        all_shares = rules(grad, *values, **node.options)
        if not isinstance(all_shares, (list, tuple)):  # with one input, the list may be left out
            all_shares = [all_shares]

    shares = []
    for position, parent in enumerate(parents):
        if parent is None:
            continue
        share = all_shares[position] if one_rule_for_all else rules[position](grad, *values, **node.options)
        shape = values[position + 1].shape  # the + 1 steps over the output
        if share.shape != shape:
            share = node.undo_broadcast(share, shape)
        shares.append((position, share))
    return shares


class BackwardPass:
    """One journey back through a graph. `seeds` is usually {the loss's node: 1}, but there may be several."""

    def __init__(self, seeds: dict[Any, Array]) -> None:
        self.totals = dict(seeds)  # for each node, the sum of the shares that have reached it so far
        self.nodes = history(seeds.keys())

    def walk(self) -> Iterator[tuple[Any, Array]]:
        """Yield each node with its gradient, newest first.

        Every node that was computed from this one is newer, and so has had its turn already. That
        makes this node's total complete: it is the gradient. The walk pauses at each `yield`, so
        whoever loops over it can use that gradient, or draw it, before it goes on.
        """
        for node in reversed(self.nodes):
            if node in self.totals:  # always, unless a subclass has left some paths out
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
            self.add_share(node.parents[position], share)

    def add_share(self, node: Any, share: Array) -> None:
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
