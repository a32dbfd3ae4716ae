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
from tinygrad_edu.core import Op  # answer:


# %%
def add_rule(grad, out, a, b):
    """It is the same for both inputs."""
    return grad  # answer


def multiply_rule_for_a(grad, out, a, b):
    return grad * b  # answer


def multiply_rule_for_b(grad, out, a, b):
    return grad * a  # answer


def matmul_rule_for_a(grad, out, a, b):
    return grad @ b.T  # answer


def matmul_rule_for_b(grad, out, a, b):
    return a.T @ grad  # answer


def tanh_rule(grad, out, x):
    return grad * (1 - out**2)  # answer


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
from tinygrad_edu.core import Node  # answer: undo_broadcast

engine_checks.undo_broadcast(Node)

# %% [markdown]
# ## Stage 3. Recording
#
# Write `_unpack` and `_compute`, and then `_apply`, which uses both. It returns a new tensor. If any input has
# a node and the op has rules, the new tensor gets a `Node` too, with `weakref.ref` of the new tensor as its
# handle. `backward` will not work until stage 6.

# %%
from tinygrad_edu.core import Tensor  # answer: _apply, _unpack, _compute

engine_checks.recording(Op, Tensor)

# %% [markdown]
# ## Stage 4. The order
#
# Follow the parents to find every node, each just once, and sort them by their `time`. A parent may be None,
# and a graph may be thousands of nodes deep.

# %%
from tinygrad_edu.core import history  # answer: history

engine_checks.order(Op, Tensor, history)

# %% [markdown]
# ## Stage 5. The chain rule
#
# For each input that has a parent, call its rule as `rule(grad, *values, **node.options)`, and undo any
# broadcast. All our ops have a list of rules, in `node.op.rules`, so you may leave out the case of a single
# function.

# %%
from tinygrad_edu.core import chain_rule  # answer: chain_rule

engine_checks.chain_rule(Op, Tensor, chain_rule)

# %% [markdown]
# ## Stage 6. The backward pass
#
# `walk` takes each node's total, yields it with the node, and then steps back through that node, unless it is a
# leaf. `fill_grads` hands each gradient to `_add_to_grad` of the node's tensor. The check writes random
# programs, and compares your gradients with tinygrad_edu's.

# %%
from tinygrad_edu.core import BackwardPass  # answer: walk, take, step, add_share
from tinygrad_edu.core import fill_grads  # answer: fill_grads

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
    hidden = tanh(add(matmul(X, W1), b1))  # answer
    return add(matmul(hidden, W2), b2)  # answer


def train(parameters, X, labels, lr=0.5, steps=1000):
    for _ in range(steps):
        cross_entropy(scores(parameters, X), labels).backward()
        for parameter in parameters:
            parameter._array = parameter._array - lr * parameter.grad  # answer
            parameter.grad = None  # sheet:


engine_checks.network(Tensor, scores, train)

# %% [markdown]
# Now read `tinygrad_edu/core.py`, and compare it with yours.
