"""Finding the op, and the line of the user's code, that first made a NaN or an infinity."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import ops
from ..ops import Array, Op
from ..tensor import Node, Parents, Shares, StepFunction, Tensor, array_of, modes, node_of
from ..tensor.errors import users_line
from ..tensor.modes import Gradients, Watcher, mode


class AnomalyError(RuntimeError):
    """An op turned finite numbers into a NaN or an infinity."""


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Inside this block, raise as soon as any op makes a NaN or an infinity, forward or backward."""
    with set_detect_anomaly(True), np.errstate(all="ignore"):  # our error says more than NumPy's warning
        yield


class set_detect_anomaly:
    """Turn anomaly detection on or off from now on or, used in a `with`, until the block ends."""

    def __init__(self, mode: bool) -> None:
        self.outer = others = modes.mode.watcher
        while type(others) is AnomalyWatcher:
            others = others.replaced
        modes.mode.watcher = AnomalyWatcher(others) if mode else others

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        mode.watcher = self.outer


class AnomalyWatcher(Watcher):
    """Looks for NaNs and infinities. The watcher that it replaced, such as `diagnose`'s, goes on being told."""

    in_backward = False

    def __init__(self, replaced: Watcher | None) -> None:
        self.replaced, self.outer = replaced, replaced or Watcher()

    def alarm(self, what: str, line: str, op: Op, inputs: Sequence[Any]) -> None:
        raise AnomalyError(f"{what}, at\n{line}\n{describe(inputs)}\n{remedy(op)}")

    def saw(self, op: Op, inputs: Sequence[Any], result: Tensor) -> None:
        self.outer.saw(op, inputs, result)
        # In backward the op belongs to a rule, and it is that rule's op that will be named.
        if self.in_backward or op.rules is None:
            return
        if node := node_of(result):
            node.line = users_line()
        made = "" if op.view else worst(result)
        # An infinity that was put in on purpose, as a mask is, may be passed along.
        if made == "NaN" or (made and not any(map(worst, inputs))):
            verb = "was given" if "NaN" in map(worst, inputs) else "made"
            self.alarm(f"{op.name} {verb} {made} in the forward pass", users_line(), op, inputs)

    def backward(self, run_pass: Callable[..., Gradients], seeds: dict[Any, Array], step: StepFunction) -> Gradients:
        def watched(node: Node, grad: Array, values: list[Any], parents: Parents) -> Shares:
            outer, self.in_backward = self.in_backward, True
            try:
                shares = step(node, grad, values, parents)
            finally:
                self.in_backward = outer
            for i, share in shares:
                made = worst(share.values if type(share) in (ops.Patch, ops.Hole) else share)
                if made and node.op:
                    what = f"{node.op.name} made {made} in the backward pass, in the gradient of its input {i}"
                    self.alarm(what, node.line or "  a line that ran before detect_anomaly began", node.op, values[1:])
            return shares

        return self.outer.backward(run_pass, seeds, watched)

    def optimising(self, tensors: list[Any]) -> None:
        self.outer.optimising(tensors)


def _numbers(value: Any) -> Array:
    """The numbers of a tensor, an array or a Python number. Anything else, such as a slice, has none."""
    value = array_of(value)
    return np.asarray(value if isinstance(value, (np.ndarray, np.generic, float, int)) else [])


def worst(value: Any) -> str:
    """The worst that a tensor or an array holds: "NaN", "inf", or "" if all is finite."""
    numbers = value if type(value) is np.ndarray else array_of(value)
    if type(numbers) is np.ndarray:  # a sum of squares is the quickest way to see them all
        is_finite = numbers.dtype.kind != "f" or math.isfinite(np.vdot(numbers, numbers))
    else:
        is_finite = not isinstance(numbers, float | np.floating) or math.isfinite(numbers)
    if is_finite:
        return ""
    if np.isnan(numbers).any():
        return "NaN"
    return "inf" if np.isinf(numbers).any() else ""


REMEDIES = {
    "log": "log needs positive numbers: add a small constant, or use log_softmax or a loss that takes logits.",
    "sqrt": "sqrt needs positive numbers, and its slope at 0 is infinite: add a small constant, or use .norm().",
    "div": "If the divisor can be 0, add a small constant to it.",
    "exp": "exp overflows for large numbers: subtract the largest first, or use softmax or logsumexp.",
}


def remedy(op: Op) -> str:
    return REMEDIES.get(op.name, "Check the data for NaN. If the numbers are huge, lower the learning rate.")


def describe(inputs: Sequence[Any]) -> str:
    ranges = []
    for x in map(_numbers, inputs):
        if x.size == 1:
            ranges.append(f"{x.item():.4g}")
        elif x.size:
            ranges.append(f"shape {x.shape}, from {np.fmin.reduce(x, None):.4g} to {np.fmax.reduce(x, None):.4g}")
    return f"Its inputs: {'; '.join(ranges[:4])}."
