# %% [markdown]
# # Exercise 8. Build your own engine
#
# After lessons 6 and 9. This is `tinygrad_edu/core.py`, the code behind every lesson, with the bodies of its
# functions taken out. You will put them back in seven stages, and then train a network with what you have
# built. It comes to about 60 lines, and needs only NumPy.
#
# Replace each `todo()` with your code, and run its cell. Most checks make up many small cases, and show you the
# simplest that fails. Each stage builds on those before it, so if you change an earlier cell, run the later
# ones again.

# %%
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from typing import Any

import engine_checks
import numpy as np
from marking import todo

Array = Any  # these four names are only for the type annotations
Rule = Callable[..., Array]
Parents = Sequence["Node | None"]
Shares = list[tuple[int, Array]]

clock = itertools.count(1)  # next(clock) gives 1, then 2, and so on

# %% [markdown]
# ## Stage 1. The rules
#
# An op is a function together with its derivative. This class is complete: read it, and then write the rules
# below it. Leave broadcasting to stage 2. Both inputs of `matmul` are matrices.

# %%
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


# %%
def add_rule(grad, out, a, b):
    """It is the same for both inputs."""
    return todo()


def multiply_rule_for_a(grad, out, a, b):
    return todo()


def multiply_rule_for_b(grad, out, a, b):
    return todo()


def matmul_rule_for_a(grad, out, a, b):
    return todo()


def matmul_rule_for_b(grad, out, a, b):
    return todo()


def tanh_rule(grad, out, x):
    return todo()


add = Op("add", np.add, [add_rule, add_rule])
multiply = Op("multiply", np.multiply, [multiply_rule_for_a, multiply_rule_for_b])
matmul = Op("matmul", np.matmul, [matmul_rule_for_a, matmul_rule_for_b])
tanh = Op("tanh", np.tanh, [tanh_rule])
engine_checks.rules(add, multiply, matmul, tanh)

# %% [markdown]
# ## Stage 2. Nodes, and undoing a broadcast
#
# A node records one call of an op. Write its last method. Deal first with the axes that were added, and then
# with those that were stretched.

# %%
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
        todo()


engine_checks.undo_broadcast(Node)

# %% [markdown]
# ## Stage 3. Recording
#
# Write `_unpack` and `_compute`, and then `_apply`, which uses both. It returns a new tensor. If any input has
# a node and the op has rules, the new tensor gets a `Node` too, with `weakref.ref` of the new tensor as its
# handle. `backward` will not work until stage 6.

# %%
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
        todo()

    def _unpack(self, op: Op, inputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The numbers of each input, and the node of each. A plain number or array has no node."""
        todo()

    def _compute(self, op: Op, values: list[Any], options: dict[str, Any]) -> Any:
        """The op's output, as a tensor that has no node yet."""
        todo()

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


engine_checks.recording(Op, Tensor)

# %% [markdown]
# ## Stage 4. The order
#
# Follow the parents to find every node, each just once, and sort them by their `time`. A parent may be None,
# and a graph may be thousands of nodes deep.

# %%
def history(ends: Iterable[Node]) -> list[Any]:
    """These nodes and all that they came from, oldest first.

    An op can run only after its inputs exist, so in this order each node follows all its parents.
    """
    todo()


engine_checks.order(Op, Tensor, history)

# %% [markdown]
# ## Stage 5. The chain rule
#
# For each input that has a parent, call its rule as `rule(grad, *values, **node.options)`, and undo any
# broadcast. All our ops have a list of rules, in `node.op.rules`, so you may leave out the case of a single
# function.

# %%
def chain_rule(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
    """From the gradient of a node's output to a share for each tracked input: a list of (position, share).

    A share is the part of an input's gradient that comes through this one use of it. In this file,
    `values` and `parents` are the node's own. The subclass may put tensors in place of the values,
    so that the rules' work is recorded too. That is how it finds second derivatives.
    """
    todo()


engine_checks.chain_rule(Op, Tensor, chain_rule)

# %% [markdown]
# ## Stage 6. The backward pass
#
# `walk` takes each node's total, yields it with the node, and then steps back through that node, unless it is a
# leaf. `fill_grads` hands each gradient to `_add_to_grad` of the node's tensor. The check writes random
# programs, and compares your gradients with tinygrad_edu's.

# %%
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
        todo()

    def take(self, node: Any) -> Array:
        """A node's finished total. It is removed, so that its memory can be freed."""
        todo()

    def step(self, node: Any, grad: Array) -> None:
        """Hand each parent its share."""
        todo()

    def add_share(self, node: Any, share: Array) -> None:
        """A tensor that was used several times affects the loss by several paths, and their shares add up."""
        todo()


def fill_grads(gradients: Iterable[tuple[Node, Array]]) -> None:
    """Put each node's gradient into the `.grad` of its tensor, if the program still has that tensor."""
    todo()


engine_checks.backward_pass(Op, Tensor)

# %% [markdown]
# ## Stage 7. A trained network
#
# Your engine is complete. We give you one more op, exercise 3's cross-entropy. Write a network with one hidden
# layer of tanh from your own ops, and its step of gradient descent. A tensor's numbers are in its `_array`. The
# check trains it on lesson 6's three spirals.


# %%
def softmax(Z):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    return E / E.sum(axis=1, keepdims=True)


cross_entropy = Op(
    "cross_entropy",
    lambda Z, labels: -np.log(softmax(Z)[np.arange(len(Z)), labels]).mean(),
    [lambda grad, out, Z, labels: grad * (softmax(Z) - np.eye(Z.shape[1])[labels]) / len(Z), None],
)


def scores(parameters, X):
    """tanh(X @ W1 + b1) @ W2 + b2"""
    W1, b1, W2, b2 = parameters
    hidden = todo()
    return todo()


def train(parameters, X, labels, lr=0.5, steps=1000):
    for _ in range(steps):
        cross_entropy(scores(parameters, X), labels).backward()
        for parameter in parameters:
            parameter._array = todo()


engine_checks.network(Tensor, scores, train)

# %% [markdown]
# Now read `tinygrad_edu/core.py`, and compare it with yours.
