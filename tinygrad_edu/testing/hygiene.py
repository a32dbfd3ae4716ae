"""What finite differences cannot see: how a function treats memory."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from ..autograd.checking.sandbox import Sandbox
from ..autograd.checking.subject import floats_in
from ..ops import Array
from ..tensor import Tensor, array_of, rebind, wrap
from ..tensor.gradients import backward


def memory_fault(
    func: Callable[..., Any], args: tuple[Any, ...], inputs: list[Tensor], sandbox: Sandbox, compare: bool, record: bool
) -> str | None:
    """Run both passes on scattered memory. With `compare`, an ordinary run must give the same numbers.

    With `record`, that ordinary run gives Tensors to the rules, as a second derivative does.
    The sandbox must already hold the inputs, as it does after a gradient check.
    """

    def run(arrange: Callable[[Array], Array], create_graph: bool) -> tuple[list[Array], str | None]:
        sandbox.rewind()
        for x in inputs:
            rebind(x, arrange(array_of(x)))
            x.requires_grad = True
        given = [array_of(x) for x in inputs]
        before = [array.tobytes() for array in given]
        outputs = [y for y in floats_in(func(*args)) if y.requires_grad]
        upstream = [arrange(np.cos(np.arange(1.0, y.numel() + 1)).reshape(y.shape)) for y in outputs]
        if outputs and inputs:
            backward(outputs, list(map(wrap, upstream)), create_graph=create_graph, inputs=inputs)
        grads, values = [array_of(x.grad) for x in inputs if x.grad is not None], list(map(array_of, outputs))
        pairs = [*combinations(grads, 2), *((g, other) for g in grads for other in given + upstream + values)]
        if before != [array.tobytes() for array in given]:
            return [], "the function changes its input."
        if any(np.may_share_memory(a, b) for a, b in pairs):
            return [], "a gradient shares its memory with another tensor."
        return values + grads, None

    # Dropout draws its mask in the order of memory, so a function that draws numbers gets the gaps alone.
    found, fault = run(_with_gaps if sandbox.drawn_from else lambda array: _with_gaps(array.T).T, False)
    if fault or not compare or all(map(_same, found, run(np.array, record)[0])):
        return fault
    if all(map(_same, found, run(np.array, False)[0])):
        return "the rules give another gradient under create_graph=True."
    return "the result depends on how the input is laid out in memory."


def _with_gaps(array: Array) -> Array:
    """The same numbers, stored row by row in every other place."""
    return np.stack([array, np.zeros_like(array)], axis=-1).copy("C")[..., 0]


def _same(a: Array, b: Array) -> bool:
    slack = 1e-9 if a.dtype == np.float64 else 1e-5
    size = np.max(abs(a), initial=1, where=np.isfinite(a))
    return a.shape == b.shape and bool(((a == b) | (abs(a - b) <= slack * size)).all())
