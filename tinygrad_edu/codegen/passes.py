"""Tidying a program. Each pass takes a list of lines, and returns one that gives the same results."""

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from .lines import Line, Method, is_call, is_number, is_transpose, swap, written_blocks
from .symbols import Symbol, SymbolTrace

NEUTRAL = {np.add: 0, np.subtract: 0, np.multiply: 1, np.divide: 1, np.power: 1}

# Given a line, and a trace to put new lines on, a rule returns the line to use instead, or None.
Rule = Callable[[Line, SymbolTrace], Line | None]


def rewrite(lines: list[Line], rule: Rule, keep_layout: bool = True) -> list[Line]:
    """Apply a rule to each line that only computes, and whose result is never written to."""
    trace, written = SymbolTrace(), written_blocks(lines)
    inputs_change = any(block.function is None for block in written)  # any of them may, since they can overlap

    def can_stand_for(new: Line, old: Line) -> bool:
        may_change = new.block in written or (inputs_change and new.block.function is None and not old.is_view)
        is_alike = (new.shape, new.dtype) == (old.shape, old.dtype) and (not keep_layout or _steps(new) == _steps(old))
        return is_alike and not may_change

    replaced: dict[Line, Line] = {}
    for line in lines:
        _redirect(line, replaced)
        start = len(trace.lines)
        new = rule(line, trace) if line.is_pure and line.block not in written else None
        if new is not None and can_stand_for(new, line):
            for added in trace.lines[start:]:
                added.is_backward = line.is_backward
            _replace(line, new, replaced)
        else:
            trace.lines[start:] = [line]
    return trace.lines


def run_on(trace: SymbolTrace, formula: Callable[..., Any], *args: Any, **kwargs: Any) -> Line:
    """Add the lines of a formula to a trace. It is called with a symbol for each line among the arguments."""
    with np.errstate(all="ignore"):
        return formula(*swap(Line, lambda line: Symbol(trace, line, line.placeholder()), args), **kwargs).line


def _steps(line: Line) -> list[int]:
    return [stride for size, stride in zip(line.shape, line.strides, strict=True) if size > 1]


def _replace(old: Line, new: Line, replaced: dict[Line, Line]) -> None:
    replaced[old] = new
    new.name, new.note, new.about = new.name or old.name, new.note or old.note, new.about or old.about


def _redirect(line: Line, replaced: dict[Line, Line]) -> None:
    if not replaced.keys().isdisjoint(line.operands):
        line.set_arguments(*swap(Line, lambda old: replaced.get(old, old), (line.args, line.kwargs)))
        line.writes = replaced.get(line.writes, line.writes)  # type: ignore[arg-type]


def compute_once(lines: list[Line]) -> list[Line]:
    """Of two lines that make the same call, with no write to its operands in between, the first serves for both."""
    written = written_blocks(lines)
    writes_so_far: Counter[Any] = Counter()
    first: dict[Any, Line] = {}
    replaced: dict[Line, Line] = {}

    def memory(line: Line) -> Any:
        return "the inputs, which may overlap" if line.block.function is None else line.block

    kept = []
    for line in lines:
        _redirect(line, replaced)
        if line.writes is not None:
            writes_so_far[memory(line.writes)] += 1
        elif line.is_pure and line not in written:
            versions = [writes_so_far[memory(operand)] for operand in line.operands]
            call = _key((line.function, line.args, *line.kwargs.items(), *versions))
            if first.setdefault(call, line) is not line:
                _replace(line, first[call], replaced)
                continue
        kept.append(line)
    return kept


def _key(value: Any) -> Any:
    """Something hashable that is equal only for equal arguments. To Python, 1, 1.0 and True are all equal."""
    if type(value) in (list, tuple):
        return tuple([item if type(item) is Line else _key(item) for item in value])
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, value.tobytes()
    if isinstance(value, (int, float, slice, np.generic, np.dtype)):
        return type(value), repr(value)
    return value if value.__hash__ else id(value)


def drop_unneeded(lines: list[Line]) -> list[Line]:
    """Go from the end, and keep a line only if it has an effect, or a line that is kept needs it."""
    needed: set[Line] = set()
    kept = []
    for line in reversed(lines):
        block = None if line.writes is None else line.writes.block
        changes_something = block is not None and (block.function is None or block in needed)
        if line.is_effect or changes_something or line in needed:
            kept.append(line)
            needed.update(line.operands)
            needed.update(operand.block for operand in line.operands)
    return kept[::-1]


def skip_idle_work(line: Line, trace: SymbolTrace) -> Line | None:
    """A rule: x · 1, x + 0, x¹, a reshape to the same shape and their kin are all just x."""
    first, second = line.pair
    if is_call(line, *NEUTRAL) and is_number(second, NEUTRAL[line.function]):
        same = first
    elif is_call(line, np.add, np.multiply) and is_number(first, NEUTRAL[line.function]):
        same = second
    elif is_transpose(line) and is_transpose(first):
        same = first.args[0]
    elif is_call(line, operator.getitem) and second is ... and line.shape:
        same = first
    elif is_call(line, Method("reshape"), Method("astype"), np.broadcast_to):
        same = first  # `rewrite` takes it only if the shape and the dtype are the same
    else:
        return None
    return same if type(same) is Line else None


def broadcast_late(line: Line, trace: SymbolTrace) -> Line | None:
    """A rule: work on a value before it is broadcast. The gradient of a sum is one number, many times over."""
    is_elementwise = line.function is np.where or (type(line.function) is np.ufunc and line.function is not np.matmul)
    if not is_elementwise or not any(is_call(x, np.broadcast_to) for x in line.args):
        return None
    operands = [x.args[0] if is_call(x, np.broadcast_to) else x for x in line.args]
    result = run_on(trace, line.function, *operands)
    return result if result.shape == line.shape else run_on(trace, np.broadcast_to, result, line.shape)
