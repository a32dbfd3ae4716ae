"""The backward pass: the chain rule, applied to each node from the newest to the oldest."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeAlias

from .. import ops
from ..ops import Array, Op
from .errors import LostValueError, ShapeError
from .graph import Node, history
from .totals import SPARSE, Totals

Parents: TypeAlias = Sequence[Node | None]
# What one node hands back: (the position of an input, its gradient) for each tracked input.
Shares: TypeAlias = list[tuple[int, Array]]
Step: TypeAlias = Callable[[Node, Array, list[Any], Parents], Shares]


def chain_rule(node: Node, grad: Array, values: list[Any], parents: Parents) -> Shares:
    """One step: from the gradient of a node's output to the gradients of its inputs."""
    op, options, shares = node.op, node.options, []
    assert op is not None
    rules: Any = op.rules
    try:
        together = rules(grad, *values, **options) if callable(rules) else None
        for i, parent in enumerate(parents):
            if parent is not None:
                share = rules[i](grad, *values, **options) if together is None else together[i]
                value = values[i + 1]
                if getattr(share, "dtype", None) is not value.dtype or share.shape != value.shape:
                    share = fit(share, value, op)
                shares.append((i, share))
    except LostValueError as lost:
        raise LostValueError(
            f"The gradient of {op.name} needs {lost} that was changed in place after the forward pass used it. "
            "Did optimizer.step(), or an update such as w -= lr * w.grad, come before backward()? Put it after. "
            "If the write is meant, give the op a .clone() of that tensor."
        ) from None
    return shares


def fit(grad: Array, value: Array, op: Op) -> Array:
    """Give a gradient its input's shape and dtype.

    Broadcasting uses one element in many places, so the gradients of those places add up.
    """
    if type(grad) in SPARSE:
        return grad
    if not hasattr(grad, "shape"):
        raise TypeError(f"A rule of {op.name} returned {grad!r}. It must return an array: grad times the derivative.")
    have, want = grad.shape, value.shape
    if have != want:
        extra = len(have) - len(want)
        stretched = [extra + dim for dim, size in enumerate(want) if extra < 0 or size != have[extra + dim]]
        if extra < 0 or any(want[dim - extra] != 1 for dim in stretched):
            raise ShapeError(
                f"A rule of {op.name} returned a gradient of shape {tuple(have)} for an input of shape "
                f"{tuple(want)}. They must match: is a transpose or a reshape missing?"
            )
        grad = ops.total(grad, dims=(*range(extra), *stretched), keepdim=False)
        if stretched:
            grad = ops.reshape(grad, shape=want)
    return grad if grad.dtype == value.dtype else ops.cast(grad, dtype=value.dtype)


def walk(
    seeds: dict[Node, Array], wanted: Collection[Node] | None = None, step: Step = chain_rule, release: bool = False
) -> Iterator[tuple[Node, Array]]:
    """Yield each node with its gradient, given the gradients of the outputs.

    Everything that used a node is newer than it, so by its turn its gradient is complete.
    With `wanted`, only the paths that lead to those nodes are followed.
    """
    nodes = history(seeds)
    needed = None if wanted is None else _descendants(wanted, nodes)
    totals = Totals(seeds)
    for node in reversed(nodes):
        grad = totals.pop(node, None)
        if grad is None:
            continue
        yield node, grad
        parents = node.parents if needed is None else [p if p in needed else None for p in node.parents]
        if any(parents):
            for i, share in step(node, grad, node.intact_values(), parents):
                parent: Any = parents[i]
                if parent in totals or type(share) in SPARSE:
                    totals.add(parent, share, node)  # where branches meet, their gradients add
                else:
                    totals[parent] = share
            if release:
                node.release()


def _descendants(ancestors: Collection[Node], nodes: list[Node]) -> set[Node]:
    found = set(ancestors)
    for node in nodes:
        if not found.isdisjoint(node.parents):
            found.add(node)
    return found
