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

LAYOUT = {"shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides", "flags"}
METHODS = {
    "all", "any", "argmax", "argmin", "astype", "clip", "copy", "cumsum", "dot", "flatten", "max", "mean", "min",
    "prod", "ravel", "reshape", "round", "squeeze", "std", "sum", "swapaxes", "transpose", "var", "view",
}  # fmt: skip
READ_ONLY_THE_LAYOUT = {np.shape, np.ndim, np.size, np.result_type}
# The shape of what the first few return depends on the numbers, and the others write in place.
CANNOT_BE_FOLLOWED = {np.nonzero, np.flatnonzero, np.argwhere, np.unique, np.copyto, np.put, np.put_along_axis}

numbers_of, line_of = attrgetter("numbers"), attrgetter("line")


class Trace:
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
        twin.undo_broadcast = lambda share, shape: self.undo_broadcast(node, share, shape)
        return chain_rule(twin, grad, values, parents)

    def undo_broadcast(self, node: Any, share: Array, shape: tuple[int, ...]) -> Array:
        return node.undo_broadcast(share, shape)

    def picked_by_mask(self, picked: "Symbol") -> None:
        """The shape of this value depends on the numbers."""


def _operator(ufunc: np.ufunc, compute: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    """Python's operator does the work, so that plain numbers stay plain. The line names NumPy's function."""

    def method(self: "Symbol", *other: Any) -> Any:
        args = (*other, self) if is_reflected else (self, *other)
        return self.trace.note(ufunc, args, {}, compute(*swap(Symbol, numbers_of, args)))

    return method


def _operators(ufunc: np.ufunc, compute: Callable[..., Any]) -> tuple[Callable[..., Any], ...]:
    """The methods for `x + y`, `y + x` and `x += y`."""

    def in_place(self: "Symbol", other: Any) -> Any:
        if type(self.numbers) is not np.ndarray:
            return NotImplemented
        return self.trace.write(self, ufunc, self, other, out=self)

    return _operator(ufunc, compute), _operator(ufunc, compute, is_reflected=True), in_place


def _escaping(convert: Any) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: convert(self.escape(), *args, **kwargs)


class Symbol:
    __slots__ = ("line", "numbers", "trace")

    def __init__(self, trace: Trace, line: Line, numbers: Any) -> None:
        self.trace, self.line, self.numbers = trace, line, numbers

    def escape(self) -> Any:
        """Hand over the real numbers. The work under way still finishes rightly, but the trace has missed a step."""
        self.trace.escapes += 1
        return self.numbers

    __array__, __bool__, __float__, __index__, __int__ = map(_escaping, [np.array, bool, float, operator.index, int])

    __add__, __radd__, __iadd__ = _operators(np.add, operator.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract, operator.sub)
    __mul__, __rmul__, __imul__ = _operators(np.multiply, operator.mul)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide, operator.truediv)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide, operator.floordiv)
    __mod__, __rmod__, __imod__ = _operators(np.remainder, operator.mod)
    __pow__, __rpow__, __ipow__ = _operators(np.power, operator.pow)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul, operator.matmul)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and, operator.and_)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or, operator.or_)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor, operator.xor)
    __eq__, __ne__ = _operator(np.equal, operator.eq), _operator(np.not_equal, operator.ne)
    __lt__, __le__ = _operator(np.less, operator.lt), _operator(np.less_equal, operator.le)
    __gt__, __ge__ = _operator(np.greater, operator.gt), _operator(np.greater_equal, operator.ge)
    __neg__, __pos__ = _operator(np.negative, operator.neg), _operator(np.positive, operator.pos)
    __abs__, __invert__ = _operator(np.absolute, abs), _operator(np.invert, operator.invert)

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
        if method == "at":
            target = args[0]
        elif "out" in kwargs:
            target = kwargs["out"] = kwargs["out"][0]
        else:
            return self.trace.call(function, *args, **kwargs)
        if type(target) is Symbol:
            return self.trace.write(target, function, *args, **kwargs)
        return _give_up(function, args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if function in READ_ONLY_THE_LAYOUT:
            return function(*swap(Symbol, numbers_of, args), **kwargs)
        if function in CANNOT_BE_FOLLOWED or "out" in kwargs or (function is np.where and len(args) == 1):
            return _give_up(function, args, kwargs)
        result = function(*swap(Symbol, numbers_of, args), **swap(Symbol, numbers_of, kwargs))
        if function is np.zeros_like and result.flags.c_contiguous:  # it does not depend on this symbol
            return self.trace.note(np.zeros, (result.shape, result.dtype), {}, result)
        if not isinstance(result, (np.ndarray, np.generic, list, tuple)):  # such as the bool from np.allclose
            self.escape()
            return result
        return self.trace.note(function, args, kwargs, result)


def _give_up(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*swap(Symbol, Symbol.escape, args), **swap(Symbol, Symbol.escape, kwargs))
