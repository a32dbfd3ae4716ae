"""The mistakes that show in an op or two, as they happen. Each function returns a finding, or None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..autograd.anomaly import advice, worst
from ..ops import Op
from ..tensor import array_of, node_of
from ..tensor.errors import users_line
from .measuring import unit_axis, weight_of
from .records import Finding


def broadcast(op: Op, inputs: Sequence[Any], result: Any) -> Finding | None:
    """A column met a row. It counts only if the square is then summed up whole, as in a loss or an accuracy."""
    if op not in (ops.sub, ops.mul, ops.equal, ops.not_equal) or result.ndim != 2:
        return None
    a, b = map(array_of, inputs)
    n = len(result)
    is_square = n > 1 and {getattr(a, "shape", ()), getattr(b, "shape", ())} == {(n, 1), (n,)}
    if not is_square or np.may_share_memory(a, b):  # x[:, None] - x is meant
        return None
    evidence = f"Shapes {a.shape} and {b.shape} made {(n, n)}, so every prediction was compared with every target."
    return Finding("broadcast", users_line(), evidence, "Give both one shape, with .squeeze(1) or .reshape(-1, 1).")


def softmax_over_the_batch(node: Any) -> Finding | None:
    """A layer's output was normalised down its columns, by softmax or by a sum of exponentials."""
    if node.op not in (ops.softmax, ops.log_softmax, ops.sum) or node.options["dims"] != (0,):
        return None
    source = node.parents[0]
    if node.op is ops.sum and source.op is not ops.exp:
        return None
    while source.op in (ops.exp, ops.add, ops.sub, ops.div, ops.relu):
        source = next(filter(None, source.parents))
    shape = node.values[1].shape
    if len(shape) != 2 or shape[1] == 1 or not weight_of(source) or unit_axis(source) != -1:
        return None
    evidence = f"It ran along dim 0 of shape {shape}, so the {shape[0]} examples compete, and not the classes."
    return Finding("softmax over the batch", users_line(), evidence, "Use dim=1, or dim=-1.")


def not_finite(op: Op, inputs: Sequence[Any], made: str, step: int) -> Finding | None:
    """This op's result is a NaN or an infinity. It counts only if a loss is then spoilt."""
    given = set(map(worst, inputs))
    if made == "inf" and "inf" in given:  # a mask, passed along
        return None
    evidence = f"{op.name} {'was given' if 'NaN' in given else 'made'} {made} at step {step}."
    return Finding("not finite", users_line(), evidence, advice(op, inputs).replace("\n", " "), step)


def is_score(op: Op, inputs: Sequence[Any], result: Any) -> bool:
    """Does this op compare predictions with targets: for an accuracy, or for a loss that nothing can learn from?"""
    are_paired = op in (ops.equal, ops.sub) and all(getattr(x, "shape", None) == result.shape for x in inputs)
    return (are_paired or "entropy" in op.name or op is ops.mean_bce_with_logits) and not node_of(result)
