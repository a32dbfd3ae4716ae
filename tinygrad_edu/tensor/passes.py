"""The backward pass: the chain rule, applied to each node from the newest to the oldest."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import ops
from ..ops import Array, Deferred, Op
from .errors import LostValueError, ShapeError, already_released, overwritten, rule_advice
from .graph import Node, history
from .settling import settle

Parents: TypeAlias = Sequence[Node | None]
# What one node hands back: (the position of an input, its gradient) for each tracked input.
Shares: TypeAlias = list[tuple[int, Array]]
Step: TypeAlias = Callable[[Node, Array, list[Any], Parents], Shares]

SCALARS = {np.float32, np.float64}  # two of one such type have the same shape and dtype


def chain_rule(node: Node, grad: Array, values: list[Any], parents: Parents) -> Shares:
    """One step: from the gradient of a node's output to the gradients of its inputs."""
    op: Any = node.op
    rules, arguments, shares = op.rules, (grad, *values), []
    try:
        together = _listed(rules(*arguments, **node.options)) if callable(rules) else None
        for i, parent in enumerate(parents):
            if parent:
                share = rules[i](*arguments, **node.options) if together is None else together[i]
                value = values[i + 1]
                fits = type(share) is type(value) and (
                    type(value) in SCALARS or (share.shape == value.shape and share.dtype is value.dtype)
                )
                shares.append((i, share if fits else fit(share, value, op)))
    except LostValueError as lost:
        raise overwritten(op, lost) from None
    except (AttributeError, IndexError, TypeError, ShapeError) as error:
        error.add_note(rule_advice(op))
        raise
    return shares


def _listed(grads: Any) -> Any:
    return grads if type(grads) in (list, tuple) else [grads]


def fit(grad: Array, value: Array, op: Op) -> Array:
    """Give a gradient its input's shape and dtype.

    Broadcasting uses one element in many places, so the gradients of those places add up.
    """
    if isinstance(grad, Deferred):
        return grad
    if not hasattr(grad, "dtype"):
        raise TypeError(f"A rule of {op.name} returned {grad!r}. It must return an array: grad times the derivative.")
    if grad.shape != value.shape:
        grad = ops.total(grad, dims=_stretched(value.shape, grad.shape, op.name), keepdim=False)
        if grad.ndim != value.ndim:
            grad = ops.reshape(grad, shape=value.shape)
    return grad if grad.dtype is value.dtype else ops.cast(grad, dtype=value.dtype)


@functools.lru_cache
def _stretched(small: tuple[int, ...], large: tuple[int, ...], name: str) -> tuple[int, ...]:
    """The dims of `large` that broadcasting added to `small`, or stretched from size 1."""
    padded = (None,) * (len(large) - len(small)) + tuple(small)
    if len(padded) > len(large) or any(n not in (None, 1, size) for n, size in zip(padded, large, strict=True)):
        raise ShapeError(
            f"A rule of {name} returned a gradient of shape {tuple(large)} for an input of shape {tuple(small)}. "
            "They must match: is a transpose or a reshape missing?"
        )
    return tuple(dim for dim, size in enumerate(large) if padded[dim] != size)


def walk(
    seeds: dict[Node, Array],
    wanted: Collection[Node] | None = None,
    step: Step = chain_rule,
    release: bool = False,
    strict: bool = False,
) -> Iterator[tuple[Node, Array]]:
    """Yield each node with its gradient, given the gradients of the outputs.

    Everything that used a node is newer than it, so by its turn its gradient is complete.
    With `wanted`, only the paths that lead to those nodes are followed. `release` frees each
    node's large arrays on the way, and `strict` refuses a node that an earlier walk released.
    """
    nodes = history(seeds)
    needed = None if wanted is None else _descendants(wanted, nodes)
    totals = dict(seeds)
    lost: dict[int, Any] = {}
    for node in reversed(nodes):
        grad = totals.pop(node, None)
        if grad is None:
            continue
        if isinstance(grad, Deferred):  # some rules put off their work until now
            grad = settle(grad, node)
        yield node, grad
        parents = node.parents if needed is None else _among(needed, node.parents)
        if not parents:  # the gradient goes no further
            continue
        if node.released and strict and not node.reusable:
            raise already_released(node.op)
        for i, share in step(node, grad, node.intact_values(), parents):
            parent: Any = parents[i]
            totals[parent] = totals[parent] + share if parent in totals else share  # where branches meet, they add
        if release:
            node.release(lost)


def _among(needed: set[Node], parents: Parents) -> Parents:
    return () if needed.isdisjoint(parents) else [parent if parent in needed else None for parent in parents]


def _descendants(ancestors: Collection[Node], nodes: list[Node]) -> set[Node]:
    found = set(ancestors)
    for node in nodes:
        if not found.isdisjoint(node.parents):
            found.add(node)
    return found
