"""The tidying that a person does without thinking: minus signs, and a division by n, go to the outside."""

import math
from typing import Any

import numpy as np

from ..lines import Line, Method
from ..passes import (
    broadcast_late,
    compute_once,
    drop_unneeded,
    is_call,
    is_number,
    is_transpose,
    rewrite,
    run_on,
    skip_idle_work,
)
from ..symbols import SymbolTrace


def tidied(lines: list[Line]) -> list[Line]:
    return drop_unneeded(compute_once(rewrite(lines, tidy, keep_layout=False)))


def tidy(line: Line, trace: SymbolTrace) -> Line | None:
    """A rule. The forward pass stays as the learner wrote it."""
    simpler = skip_idle_work(line, trace)
    if simpler is None and is_call(line, np.subtract) and is_number(line.args[0], 0):
        return run_on(trace, np.negative, line.args[1])
    if simpler is None and line.is_backward:
        return _cancelled(line, trace) or _outwards(line, trace) or _broadcast_outwards(line, trace)
    return simpler or _as_mean(line, trace)


def _as_mean(line: Line, trace: SymbolTrace) -> Line | None:
    """x.sum() / n and (x / n).sum() are both x.mean()."""
    inner: Any = line.args[0] if line.args else None
    total, quotient = (line, inner) if is_call(line, Method("sum")) else (inner, line)
    if not (is_call(total, Method("sum")) and is_call(quotient, np.divide)) or inner.name:
        return None
    terms = inner.args[0]
    if type(terms) is not Line or not is_number(
        quotient.args[1], math.prod(terms.shape) / max(math.prod(line.shape), 1)
    ):
        return None
    return run_on(trace, Method("mean"), terms, **total.kwargs)


def _cancelled(line: Line, trace: SymbolTrace) -> Line | None:
    a, b = line.pair
    if (
        is_call(line, np.multiply) and len(line.operands) == 1 and is_number(line.operands[0], 1)
    ):  # the seed, times a plain number
        number = b if type(a) is Line else a
        return trace.note(np.positive, (number,), {}, line.dtype.type(number)).line if not line.shape else None
    if is_call(line, np.divide) and type(b) is int and is_call(a, np.multiply) and not a.name:
        return a.args[1] if is_number(a.args[0], b) and type(a.args[1]) is Line else None  # 2·x/2
    if is_transpose(line) and is_call(a, np.matmul) and any(map(is_transpose, a.args)) and not a.name:
        right, left = (_tidied(run_on(trace, Method("transpose"), factor), trace) for factor in a.args)
        return run_on(trace, np.matmul, left, right)
    return None


def _broadcast_outwards(line: Line, trace: SymbolTrace) -> Line | None:
    if broadcast_late(line, trace) is None:
        return None
    # That has made one line, and perhaps a broadcast of it. The first may be simpler in its turn.
    if not is_call(trace.lines[-1], np.broadcast_to):
        return _tidied(trace.lines[-1], trace)
    return run_on(trace, np.broadcast_to, _tidied(trace.lines[-2], trace), line.shape)


def _tidied(line: Line, trace: SymbolTrace) -> Line:
    line.is_backward = True
    simpler = tidy(line, trace)
    return simpler if simpler is not None and (simpler.shape, simpler.dtype) == (line.shape, line.dtype) else line


def _outwards(line: Line, trace: SymbolTrace) -> Line | None:
    def build(function: Any, *args: Any) -> Line:
        return _tidied(run_on(trace, function, *args), trace)

    function, (a, b) = line.function, line.pair
    if function is np.negative and _is_negated(a):
        return a.args[0]
    if function in (np.multiply, np.divide):
        if _is_negated(a):
            return build(np.negative, build(function, a.args[0], b))
        if _is_negated(b):
            return build(np.negative, build(function, a, b.args[0]))
        if _is_averaged(a) and type(b) is Line:
            return build(np.divide, build(function, a.args[0], b), a.args[1])
        if _is_averaged(a) and function is np.multiply:
            return build(np.divide, build(np.multiply, b, a.args[0]), a.args[1])
    if function is np.add:
        if _is_negated(b):
            return build(np.subtract, a, b.args[0])
        if _is_negated(a):
            return build(np.subtract, b, a.args[0])
    if function in (np.add, np.subtract) and _is_averaged(a) and _is_averaged(b) and a.args[1] == b.args[1]:
        return build(np.divide, build(function, a.args[0], b.args[0]), a.args[1])
    return None


def _may_be_opened(value: Any, function: Any) -> bool:
    """A gradient with a name stays whole. A total that is added to in place may have changed since."""
    if not is_call(value, function) or not value.is_backward or value.name:
        return False
    return type(value.args[0]) is Line and value.args[0].block.function is not np.zeros


def _is_negated(value: Any) -> bool:
    return _may_be_opened(value, np.negative)


def _is_averaged(value: Any) -> bool:
    return _may_be_opened(value, np.divide) and type(value.args[1]) is int
