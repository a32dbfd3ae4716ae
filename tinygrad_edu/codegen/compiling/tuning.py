"""The passes that make a program faster. Each changes how the numbers are worked out, and not what they are."""

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ..lines import Line, Method, is_call, is_transpose, written_blocks
from ..passes import Rule, broadcast_late, compute_once, drop_unneeded, rewrite, run_on, skip_idle_work
from ..symbols import SymbolTrace

BITS = {np.dtype(np.float32): np.int32, np.dtype(np.float64): np.int64}  # the dtypes that these passes speed up


def stack_products(lines: list[Line]) -> list[Line]:
    """A weight that is used at each step of a loop gets Σ aₜᵀ @ bₜ, which is one product of the stacked rows."""
    uses = Counter(operand for line in lines for operand in line.operands)
    partial = {x for line in lines if is_call(line, np.add) for x in line.operands if uses[x] == 1}
    written = written_blocks(lines)
    era, writes = {}, 0  # a line may move only as far as the next write to an input
    for line in lines:
        if line.writes is not None and line.writes.block.function is None:
            writes += 1
        era[line] = writes

    def can_wait(term: Any, total: Line) -> bool:
        is_free = term in partial and (term.shape, term.dtype, era.get(term)) == (total.shape, total.dtype, era[total])
        return is_free and not any(x.block in written and x.block.function for x in [term, *term.operands])

    def rule(total: Line, trace: SymbolTrace) -> Line | None:
        if total in partial or not is_call(total, np.add) or len(total.operands) < 2:
            return None
        terms, rest = [total.args[1]], total.args[0]
        while is_call(rest, np.add) and len(rest.operands) == 2 and can_wait(rest, total):
            rest, term = rest.args
            terms.append(term)
        terms.append(rest)
        if len(terms) < 3 or not all(can_wait(term, total) for term in terms):
            return None
        if all(is_call(term, np.matmul) and is_transpose(term.args[0]) and len(term.shape) == 2 for term in terms):
            lefts, rights = [term.args[0].args[0] for term in terms], [term.args[1] for term in terms]
            return run_on(trace, lambda a, b: np.concatenate(a).T @ np.concatenate(b), lefts, rights)
        if all(is_call(term, Method("sum")) and term.kwargs == {"axis": (0,)} for term in terms):
            return run_on(trace, lambda a: np.concatenate(a).sum(axis=(0,)), [term.args[0] for term in terms])
        return None

    return rewrite(lines, rule)


def pack_transposes(lines: list[Line]) -> list[Line]:
    """A product is faster if its operands lie row after row. For the W.T of a loop, that is worth one copy."""
    uses = Counter(operand for line in lines for operand in line.operands)
    products = Counter(operand for line in lines if is_call(line, np.matmul) for operand in line.operands)
    last_product = max((i for i, line in enumerate(lines) if is_call(line, np.matmul)), default=0)
    if any(line.writes and line.writes.block.function is None for line in lines[:last_product]):
        return lines  # a copy would miss that write

    def rule(line: Line, trace: SymbolTrace) -> Line | None:
        return run_on(trace, lambda x: x.transpose().copy(), line.args[0]) if line in worth_it else None

    worth_it = {x for x, count in products.items() if count >= 8 and count == uses[x] and is_transpose(x)}
    return rewrite(lines, rule, keep_layout=False) if worth_it else lines


def _as_matrix(line: Line) -> tuple[int, int, int] | None:
    """If this reduces the first or the last dims of a packed array: its rows, its columns and the axis."""
    x, axes = line.args[0], line.kwargs.get("axis")
    if type(x) is not Line or type(axes) is not tuple or len(line.args) > 1 or "dtype" in line.kwargs:
        return None
    if x.dtype not in BITS or not x.is_packed or not axes or not math.prod(x.shape):
        return None
    count, size = math.prod(x.shape[axis] for axis in axes), math.prod(x.shape)
    if axes == tuple(range(len(axes))):
        return count, size // count, 0
    return (size // count, count, 1) if axes == tuple(range(len(x.shape)))[-len(axes) :] else None


def sum_by_product(line: Line, trace: SymbolTrace) -> Line | None:
    """A sum is a product with ones, and NumPy's products are several times as fast as its sums."""
    if not is_call(line, Method("sum")) or (found := _as_matrix(line)) is None:
        return None
    rows, columns, axis = found

    def total(x: Any) -> Any:
        ones = trace.call(np.ones, (rows, columns)[axis], line.dtype)
        if not line.shape:
            return x.reshape(-1) @ ones
        return (x.reshape(rows, columns) @ ones if axis else ones @ x.reshape(rows, columns)).reshape(line.shape)

    return run_on(trace, total, line.args[0])


def max_of_short_rows(line: Line, trace: SymbolTrace) -> Line | None:
    """`max` is slow to start on each row. `reduceat` goes through them all as one long list."""
    if not is_call(line, Method("max")) or (found := _as_matrix(line)) is None:
        return None
    rows, columns, axis = found
    if axis == 0 or rows == 1:
        return None

    def largest(x: Any) -> Any:
        starts = trace.call(np.arange, 0, rows * columns, columns)
        top = np.maximum.reduceat(x.reshape(-1), starts).reshape(line.shape)
        return np.maximum(top, line.kwargs["initial"]) if "initial" in line.kwargs else top

    return run_on(trace, largest, line.args[0])


def select_by_bits(line: Line, trace: SymbolTrace) -> Line | None:
    """where(mask, x, 0) makes the processor guess at each element. Multiplying x's bits by 1 or 0 does not."""
    if not is_call(line, np.where) or line.dtype not in BITS or not line.shape:
        return None
    mask, yes, no = line.args
    x, zero = (yes, no) if type(yes) is Line else (no, yes)
    if type(zero) is not int or zero != 0 or type(mask) is not Line or type(x) is not Line:
        return None
    if mask.dtype != bool or x.dtype != line.dtype or not x.shape:
        return None
    keep = mask if x is yes else run_on(trace, np.invert, mask)
    return run_on(trace, lambda x, keep: (x.view(BITS[x.dtype]) * keep).view(x.dtype), x, keep)


def cheaper_call(line: Line, trace: SymbolTrace) -> Line | None:
    """The same numbers, from a function that takes less time to start."""
    a, b = line.pair
    if is_call(line, np.power) and type(b) is int and b == 2:
        return run_on(trace, operator.mul, a, a)
    if is_call(line, np.matmul) and line.dtype in BITS and a.dtype == b.dtype:
        # dot would copy an operand that has gaps, and takes 0 · NaN to be 0 if one is a single number.
        suits = [len(x.shape) <= 2 and math.prod(x.shape) > 1 and (x.is_packed or is_transpose(x)) for x in (a, b)]
        return run_on(trace, Method("dot"), a, b) if all(suits) and math.prod(line.shape) < 20_000 else None
    return None


def choose(condition: Any, yes: Any, no: Any) -> Any:
    return yes if condition else no


def single_numbers(line: Line, trace: SymbolTrace) -> Line | None:
    """Python's own operators are ten times as fast on a single number as NumPy's functions, but not on an array."""
    if line.shape or not line.is_array or not (type(line.function) is np.ufunc or line.function is np.where):
        return None

    def number(x: Any) -> Any:
        if type(x) in (int, float) and line.dtype in BITS:
            return line.dtype.type(x) if line.function in (np.where, np.maximum) else x
        is_array = hasattr(x, "line") and x.line.is_array and not x.shape and type(x.line.function) is not np.ufunc
        return x[()] if is_array and x.line.function is not choose else x

    def formula(*args: Any) -> Any:
        args = tuple(map(number, args))
        are_alike = all(getattr(x, "dtype", None) == line.dtype for x in args[-2:])
        if line.function is np.where and are_alike:
            return trace.call(choose, *args)
        if line.function is np.maximum and are_alike and isinstance(args[1], np.generic) and args[1] == args[1]:
            return trace.call(choose, args[0] < args[1], args[1], args[0])
        return trace.call(line.function, *args)

    return None if line.kwargs else run_on(trace, formula, *line.args)


def _applying(*rules: Rule) -> Callable[[list[Line]], list[Line]]:
    def first_that_applies(line: Line, trace: SymbolTrace) -> Line | None:
        return next(filter(None, (rule(line, trace) for rule in rules)), None)

    return functools.partial(rewrite, rule=first_that_applies)


PASSES: dict[str, Callable[[list[Line]], list[Line]]] = {
    "drop what nothing needs": drop_unneeded,
    "skip idle work": _applying(skip_idle_work, broadcast_late),
    "compute once": compute_once,
    "stack a loop's products": stack_products,
    "pack reused transposes": pack_transposes,
    "use faster forms": _applying(sum_by_product, max_of_short_rows, select_by_bits, single_numbers),
    "use cheaper calls": _applying(skip_idle_work, cheaper_call),
    "tidy up": lambda lines: drop_unneeded(compute_once(lines)),
}
