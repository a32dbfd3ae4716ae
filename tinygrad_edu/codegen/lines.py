"""A traced program is a list of lines. Each line is one NumPy call, and stands for the value that it returned."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


class Line:
    """`function(*args, **kwargs)`, where an argument may be an earlier line. An input has no function."""

    is_view = False  # it shares the memory of its first argument
    is_effect = False  # it must run exactly once, in its place, even if nothing uses its value
    is_condition = False  # the rest of the program is right only if this is true
    writes: "Line | None" = None  # the value that it changes in place
    is_masked = False  # a mask picked its elements, so its shape depends on the numbers
    is_backward = False
    name = ""  # the learner's
    note = ""
    about: "str | Line" = ""  # the op whose output it is, or the line whose gradient it is

    def __init__(self, function: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        self.function = function
        self.set_arguments(args, kwargs)
        self.is_array = isinstance(result, (np.ndarray, np.generic))
        self.shape: tuple[int, ...] = result.shape if self.is_array else ()
        self.strides: tuple[int, ...] = result.strides if self.is_array else ()
        self.dtype: Any = result.dtype if self.is_array else type(result)

    def set_arguments(self, args: Any, kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = tuple(args), kwargs
        self.operands: list[Line] = find(Line, [*args, *kwargs.values()])

    @property
    def pair(self) -> tuple[Any, ...]:
        """The first two arguments, with None for any that is missing."""
        return (*self.args, None, None)[:2]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize if self.is_array else 0

    @property
    def is_packed(self) -> bool:
        """Does it lie in memory row after row, with no gaps?"""
        packed = [math.prod(self.shape[dim + 1 :]) * self.dtype.itemsize for dim in range(len(self.shape))]
        return all(size == 1 or step == want for size, step, want in zip(self.shape, self.strides, packed, strict=True))

    @property
    def block(self) -> "Line":
        """The line that owns this value's memory."""
        line = self
        while line.is_view:
            line = line.args[0]
        return line

    @property
    def is_pure(self) -> bool:
        """Does it only compute a value from its arguments?"""
        return self.function is not None and not self.is_effect and self.writes is None

    def placeholder(self) -> Any:
        """Zeros that are laid out in memory as this value was."""
        if not self.is_array:
            return self.dtype(1)
        reach = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True) if size]
        memory = np.zeros(sum(map(abs, reach)) + self.dtype.itemsize, np.uint8)
        return np.ndarray(self.shape, self.dtype, memory, -sum(min(step, 0) for step in reach), self.strides)


@dataclass(frozen=True)
class Method:
    """`x.name(...)` as a function of x."""

    name: str

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, self.name)(*args, **kwargs)


def ending(*results: Any) -> Line:
    """A program's last line, whose arguments are what the program gives back."""
    line = Line("return", results, {}, None)
    line.is_effect = True
    return line


def is_call(value: Any, *functions: Any) -> bool:
    return type(value) is Line and value.function in functions


def is_number(value: Any, number: float) -> bool:
    if is_call(value, np.positive) and not value.operands:  # the seed
        value = value.args[0]
    return type(value) in (int, float) and value == number


def is_transpose(value: Any) -> bool:
    return is_call(value, Method("transpose")) and value.args[1:] in ((), ((1, 0),))


def find(kind: type, items: Any) -> list[Any]:
    """All that is of this kind among the items, or in the lists and tuples among them."""
    found = []
    for item in items:
        if type(item) is kind:
            found.append(item)
        elif type(item) in (list, tuple):
            found += find(kind, item)
    return found


def swap(kind: Any, replace: Callable[[Any], Any], value: Any) -> Any:
    """The value, with all that is of this kind in it replaced, however deep in lists, tuples and dicts."""
    if isinstance(value, kind):
        return replace(value)
    if type(value) in (list, tuple):
        return type(value)([swap(kind, replace, item) for item in value])
    if type(value) is dict and value:
        return {key: swap(kind, replace, item) for key, item in value.items()}
    return value


def written_blocks(lines: list[Line]) -> set[Line]:
    return {line.writes.block for line in lines if line.writes is not None}
