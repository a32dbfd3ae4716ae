"""The tidying that a person does without thinking: minus signs, and a division by n, go to the outside."""

import math
from typing import Any

import numpy as np

from ..lines import Line, Method, ending, is_call, is_number, is_transpose
from ..passes import broadcast_late, compute_once, drop_unneeded, rewrite, run_on, skip_idle_work
from ..symbols import SymbolTrace


def tidied(lines: list[Line]) -> list[Line]:
    return drop_unneeded(compute_once(rewrite(lines, _tidy, keep_layout=False)))


def _tidy(line: Line, trace: SymbolTrace) -> Line | None:
    """A rule. The forward pass stays as the learner wrote it."""
    if is_call(line, np.subtract) and is_number(line.args[0], 0):
        return run_on(trace, np.negative, line.args[1])
    simpler = skip_idle_work(line, trace)
    if not line.is_backward:
        return simpler or _as_mean(line, trace)
    if simpler is not None:  # a float64 1 times a float32 Y does nothing but widen Y
        only_widens = is_call(line, np.multiply) and simpler.dtype != line.dtype
        return run_on(trace, Method("astype"), simpler, line.dtype) if only_widens else simpler

    draft = SymbolTrace()
    simpler = _cancelled(line, draft) or _without_widening(line, draft)
    simpler = simpler or _outwards(line, draft) or broadcast_late(line, draft)
    if simpler is None:
        return None
    for new in draft.lines:
        new.is_backward = True
    *steps, end = rewrite([*draft.lines, ending(simpler)], _tidy, keep_layout=False)  # they may be tidied in turn
    trace.lines += steps
    return end.args[0]


def _as_mean(line: Line, trace: SymbolTrace) -> Line | None:
    """x.sum() / n and (x / n).sum() are both x.mean()."""
    inner: Any = line.pair[0]
    total, quotient = (line, inner) if is_call(line, Method("sum")) else (inner, line)
    if not (is_call(total, Method("sum")) and is_call(quotient, np.divide)) or inner.name or not inner.operands:
        return None
    terms = inner.operands[0]
    count = math.prod(terms.shape) / max(math.prod(line.shape), 1)
    return run_on(trace, Method("mean"), terms, **total.kwargs) if is_number(quotient.args[1], count) else None


def _cancelled(line: Line, trace: SymbolTrace) -> Line | None:
    a, b = line.pair
    is_seed_times_a_number = is_call(line, np.multiply) and len(line.operands) == 1 and is_number(line.operands[0], 1)
    if is_seed_times_a_number and not line.shape:
        number = b if type(a) is Line else a
        return trace.note(np.positive, (number,), {}, line.dtype.type(number)).line
    if is_call(line, np.divide) and type(b) is int and _may_be_opened(a, np.multiply) and is_number(a.args[0], b):
        return a.args[1] if type(a.args[1]) is Line else None  # 2·x/2
    if is_transpose(line) and _may_be_opened(a, np.matmul) and any(map(is_transpose, a.args)):
        return run_on(trace, lambda left, right: right.T @ left.T, *a.args)
    return None


def _without_widening(line: Line, trace: SymbolTrace) -> Line | None:
    """In Y.astype(np.float64) / a, where a is a float64, NumPy would widen Y by itself."""
    a, b = line.pair
    if not is_call(line, np.multiply, np.divide) or not _may_be_opened(a, Method("astype")) or type(b) is not Line:
        return None
    narrow = a.args[0]
    is_idle = a.dtype == b.dtype and np.can_cast(narrow.dtype, a.dtype)
    return run_on(trace, line.function, narrow, b) if is_idle else None


def _outwards(line: Line, trace: SymbolTrace) -> Line | None:
    """Each formula is what the line is equal to. In it, x and y are a and b without their minus sign or their / n."""
    function, (a, b) = line.function, line.pair
    if function is np.negative and _is_negated(a):
        return a.args[0]
    if function in (np.multiply, np.divide):
        if _is_negated(a):
            return run_on(trace, lambda x, b: -function(x, b), a.args[0], b)
        if _is_negated(b):
            return run_on(trace, lambda a, y: -function(a, y), a, b.args[0])
        if _is_averaged(a) and type(b) is Line:
            return run_on(trace, lambda x, n, b: function(x, b) / n, *a.args, b)
        if _is_averaged(a) and function is np.multiply:
            return run_on(trace, lambda x, n: b * x / n, *a.args)
    if function is np.add and _is_negated(b):
        return run_on(trace, np.subtract, a, b.args[0])
    if function is np.add and _is_negated(a):
        return run_on(trace, np.subtract, b, a.args[0])
    if function in (np.add, np.subtract) and _is_averaged(a) and _is_averaged(b) and a.args[1] == b.args[1]:
        return run_on(trace, lambda x, n, y: function(x, y) / n, *a.args, b.args[0])
    return None


def _may_be_opened(value: Any, function: Any) -> bool:
    """A gradient with a name stays whole. A total that is added to in place may have changed since."""
    if not is_call(value, function) or not value.is_backward or value.name:
        return False
    return not any(operand.block.function is np.zeros for operand in value.operands)


def _is_negated(value: Any) -> bool:
    return _may_be_opened(value, np.negative)


def _is_averaged(value: Any) -> bool:
    return _may_be_opened(value, np.divide) and type(value.args[1]) is int
