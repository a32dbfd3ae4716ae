"""A symbol stands in for an array. It carries the real numbers, and notes each NumPy call that is made on it."""

import copy
import operator
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ..core import Array, Op, Parents, Shares, chain_rule
from ..tensor.memory import owner
from .lines import Line, Method, find, swap
from .spelling import INFIX, PREFIX

LAYOUT = {"shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides", "flags"}
METHODS = {
    "all", "any", "argmax", "argmin", "astype", "clip", "copy", "cumsum", "dot", "flatten", "max", "mean", "min",
    "prod", "ravel", "reshape", "round", "squeeze", "std", "sum", "swapaxes", "transpose", "var", "view",
}  # fmt: skip
READ_ONLY_THE_LAYOUT = {np.shape, np.ndim, np.size, np.result_type}
SHAPED_BY_THE_NUMBERS = {np.nonzero, np.flatnonzero, np.argwhere, np.unique}

numbers_of, line_of = attrgetter("numbers"), attrgetter("line")


class SymbolTrace:
    """The lines so far."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.escapes = 0  # how often a symbol has had to hand over its numbers

    def input(self, numbers: Any, name: str = "") -> "Symbol":
        line = Line(None, (), {}, numbers)
        line.name = name
        return Symbol(self, line, numbers)

    def call(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        """Make a call on the real numbers, and note it."""
        result = function(*swap(Symbol, numbers_of, args), **swap(Symbol, numbers_of, kwargs))
        return self.note(function, args, kwargs, result)

    def note(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any], result: Any) -> Any:
        line = Line(function, swap(Symbol, line_of, args), swap(Symbol, line_of, kwargs), result)
        self.lines.append(line)
        if type(result) is np.ndarray and args and type(args[0]) is Symbol:
            line.is_view = owner(result) is owner(args[0].numbers)
        symbol = Symbol(self, line, result)
        if isinstance(result, (list, tuple)):  # one symbol for each of the results
            return [self.call(operator.getitem, symbol, i) for i in range(len(result))]
        return symbol

    def write(self, target: "Symbol", function: Any, *args: Any, **kwargs: Any) -> "Symbol":
        """Make a call that changes `target` in place."""
        function(*swap(Symbol, numbers_of, args), **swap(Symbol, numbers_of, kwargs))
        self.note(function, args, kwargs, None).line.writes = target.line
        return target

    def attempt(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, bool]:
        """Call a function on symbols. Returns its result, and whether the lines tell all that it did."""
        escapes = self.escapes
        try:
            result = function(*args, **kwargs)
        except Exception:  # either it needs real arrays, or it will raise on them too
            result = function(*swap(Symbol, numbers_of, args), **kwargs)
            self.escapes += 1
        was_followed = self.escapes == escapes
        self.escapes = escapes
        return result, was_followed

    def apply(self, op: Op, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Run an op's forward function, or one of its rules. If it cannot be followed, it stays a single call."""
        start = len(self.lines)
        result, was_followed = self.attempt(function, args, kwargs)
        if was_followed:
            return result
        del self.lines[start:]
        return self.note(function, args, kwargs, swap(Symbol, numbers_of, result))

    def chain_rule(self, node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
        """The core's chain rule, on a twin of the node whose rules go through `apply`."""
        op = node.op

        def traced(rule: Any) -> Any:
            return lambda *args, **kwargs: self.apply(op, rule, args, kwargs)

        twin = copy.copy(node)
        twin.op = Op(op.name, op.forward, traced(op.rules) if callable(op.rules) else list(map(traced, op.rules)))
        twin.undo_broadcast = node.undo_broadcast
        return chain_rule(twin, grad, values, parents)

    def picked_by_mask(self, picked: "Symbol") -> None:
        """The shape of this value depends on the numbers."""


def _escaping(convert: Any) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: convert(self.escape(), *args, **kwargs)


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """NumPy's mixin turns each operator into a call: `x + y` is `np.add(x, y)`, which comes to `__array_ufunc__`."""

    __slots__ = ("line", "numbers", "trace")

    def __init__(self, trace: SymbolTrace, line: Line, numbers: Any) -> None:
        self.trace, self.line, self.numbers = trace, line, numbers

    def escape(self) -> Any:
        """Hand over the real numbers. The work under way still finishes rightly, but the trace has missed a step."""
        self.trace.escapes += 1
        return self.numbers

    __array__, __bool__, __float__, __index__, __int__ = map(_escaping, [np.array, bool, float, operator.index, int])

    def _apply(self, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
        return self.trace.apply(op, op.forward, inputs, options)

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        picked = self.trace.call(operator.getitem, self, key)
        if any(part.dtype == bool for part in find(Symbol, [key])):
            self.trace.picked_by_mask(picked)
        return picked

    def __setitem__(self, key: Any, value: Any) -> None:
        # Python ends `x[key] += y` with `x[key] = x[key]`, which does nothing if that is a view.
        line = value.line if type(value) is Symbol else None
        is_slice = line is not None and line.is_view and line.function is operator.getitem
        if is_slice and not find(Symbol, [key]) and value.line.args == (self.line, key):
            return
        self.trace.write(self, operator.setitem, self, key, value)

    def __getattr__(self, name: str) -> Any:
        if name in LAYOUT:
            return getattr(self.numbers, name)
        if name == "T":
            return self.transpose()
        if name == "mT":
            return self.T if self.ndim == 2 else self.swapaxes(-1, -2)
        if name in METHODS:
            return lambda *args, **kwargs: self.trace.call(Method(name), self, *args, **kwargs)
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.escape(), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        (target,) = kwargs.pop("out", [None])
        if method == "at" and type(args[0]) is Symbol:
            return self.trace.write(args[0], function, *args)
        if type(target) is Symbol and type(target.numbers) is np.ndarray:  # for a number, `x += y` makes a new x
            return self.trace.write(target, function, *args, **kwargs, out=target)
        if method == "at" or type(target) is np.ndarray:  # it writes to an array that has no symbol
            return _give_up(function, args, kwargs if target is None else kwargs | {"out": target})
        numbers = swap(Symbol, numbers_of, args)
        result = function(*numbers, **swap(Symbol, numbers_of, kwargs))
        # A learning rate stays a Python number, as it does under Python's operators. NumPy's would widen a float32.
        is_plain = (function in INFIX or function in PREFIX) and all(type(x) in (bool, int, float) for x in numbers)
        return self.trace.note(function, args, kwargs, result.item() if is_plain else result)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if function in READ_ONLY_THE_LAYOUT:
            return function(*swap(Symbol, numbers_of, args), **kwargs)
        if function in SHAPED_BY_THE_NUMBERS or "out" in kwargs or (function is np.where and len(args) == 1):
            return _give_up(function, args, kwargs)
        result = function(*swap(Symbol, numbers_of, args), **swap(Symbol, numbers_of, kwargs))
        if function is np.zeros_like and result.flags.c_contiguous:  # it does not depend on this symbol
            return self.trace.note(np.zeros, (result.shape, result.dtype), {}, result)
        if not isinstance(result, (np.ndarray, np.generic, list, tuple)):  # a bool from allclose, or None from copyto
            self.escape()
            return result
        return self.trace.note(function, args, kwargs, result)


def _give_up(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*swap(Symbol, Symbol.escape, args), **swap(Symbol, Symbol.escape, kwargs))
