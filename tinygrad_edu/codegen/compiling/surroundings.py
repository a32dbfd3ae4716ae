"""A survey of all that a step can reach, with a test for each thing found.

A trace freezes every decision that Python made. So a program is right only while each of these
tests still holds, and only if the step itself leaves them all as they were.
"""

from collections import deque
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ...tensor import Tensor, state_of
from .reach import Found, Reach, Way
from .scouting import CannotReplay, Scout

PLAIN = bool, int, float, complex, str, bytes, range, slice, frozenset, type(None), np.generic
# Data may be a new object at each call, as a batch is. Anything else must be the very same object.
DATA = Tensor, list, tuple, deque, dict, np.ndarray
MOST_FINDINGS = 20_000
LARGEST_ARRAY = 2**20  # bytes. A NumPy array is compared with its old self before each replay.


class Constants(dict[str, Any]):
    """The objects that generated code refers to, by name."""

    def __init__(self) -> None:
        self._names: dict[Any, str] = {}

    def name_of(self, thing: Any) -> str:
        key = (type(thing), repr(thing)) if isinstance(thing, (*PLAIN, np.dtype)) else id(thing)
        name = self._names.setdefault(key, f"c{len(self._names)}")
        self.setdefault(name, thing)
        return name


def same(a: Any, b: Any) -> bool:
    return type(a) is type(b) and repr(a) == repr(b)  # to ==, 1 is 1.0 and a NaN is not itself


class Finding(NamedTuple):
    way: Way
    variable: str  # that holds it in generated code
    test: str  # an expression in that variable
    shown: str  # the value, if it is a plain one


class Held(NamedTuple):
    """A tensor, with its array and its node as they were found."""

    way: Way
    variable: str
    tensor: Tensor
    array: Any
    node: Any


class Surroundings:
    """`line` is where the function is defined."""

    def __init__(self, scout: Scout, constants: Constants, function: Any, args: Any, kwargs: Any, line: str) -> None:
        self.scout, self.constants, self.name_of, self.line = scout, constants, constants.name_of, line
        self.reach = Reach(scout, constants.name_of)
        self.findings: list[Finding] = []
        self.values: list[Any] = []  # one for each finding
        self.variables: dict[int, str] = {}  # by id, the first variable to hold each of those
        self.tensors: list[Held] = []

        code = function.__code__ if type(function) is FunctionType else None
        labels = {f"args[{i}]": name for i, name in enumerate(code.co_varnames[: code.co_argcount] if code else ())}
        todo = deque([(Way("args", "args", line), args), (Way("kwargs", "kwargs", line), kwargs)])
        todo += [*self.reach.inside(function, Way("", "", line)), *self.reach.global_variables()]
        while todo:
            way, value = todo.popleft()
            todo += self._visit(way._replace(label=labels.get(way.label, way.label)), value)
            if len(self.findings) + len(todo) > MOST_FINDINGS:
                raise CannotReplay(
                    f"reads {way.label}, which is too large to guard", way.line, "Pass in what it needs."
                )

    def _visit(self, way: Way, value: Any) -> Found:
        """Note a test for this value, and yield what is inside it."""
        x, kind = f"x{len(self.findings)}", type(value)
        is_plain, is_data = issubclass(kind, PLAIN), issubclass(kind, DATA)
        first = self.variables.setdefault(id(value), x)
        is_empty_tuple = kind is tuple and not value  # Python has only one of those
        if is_plain:
            test = f"{x} is {self.name_of(value)} or same({x}, {self.name_of(value)})"
        elif not is_data:
            test = f"{x} is {self.name_of(value)}"
        elif first != x and not is_empty_tuple:
            test = f"{x} is {first}"
        else:
            test = " and ".join([f"type({x}) is {self.name_of(kind)}", *self._tests_of_data(way, x, value)])
        self.findings.append(Finding(way, x, test, repr(value) if is_plain else ""))
        self.values.append(value)
        if first == x and not is_plain:
            yield from self._inside_data(way, x, value) if is_data else self.reach.inside(value, way)

    def _tests_of_data(self, way: Way, x: str, value: Any) -> list[str]:
        if isinstance(value, Tensor):  # its own guard waits until we know what the step does with it
            self.tensors.append(Held(way, x, value, *state_of(value)[:2]))
            return []
        if isinstance(value, np.ndarray):
            if value.nbytes > LARGEST_ARRAY or value.dtype == object:
                raise CannotReplay(f"reads the NumPy array {way.label}", way.line, "Make it a tensor.")
            return [self.layout_test(x, value), f"{x}.tobytes() == {self.name_of(value.tobytes())}"]
        if isinstance(value, dict):
            return [f"[*{x}] == [{', '.join(map(self.name_of, value))}]"]
        return [f"len({x}) == {len(value)}"]

    def layout_test(self, variable: str, array: Any) -> str:
        expected = {"shape": array.shape, "strides": array.strides, "dtype": self.name_of(array.dtype)}
        return " and ".join(f"{variable}.{name} == {value}" for name, value in expected.items())

    def _inside_data(self, way: Way, x: str, value: Any) -> Found:
        if isinstance(value, dict):
            for key, item in value.items():
                shown = repr(key) if isinstance(key, PLAIN) else "..."
                yield Way(f"{x}[{self.name_of(key)}]", f"{way.label}[{shown}]", way.line), item
                if not isinstance(key, PLAIN):
                    yield way.at(self.name_of(key)), key
        elif isinstance(value, list | tuple | deque):
            for i, item in enumerate(value):
                yield Way(f"{x}[{i}]", f"{way.label}[{i}]", way.line), item
        # The user may have given it attributes, or a class, of their own.
        table = getattr(value, "__dict__", {})
        own = {name: table[name] for name in table if name in self.scout.lines_of and not hasattr(type(value), name)}
        yield from self.reach.attributes(f"{x}.__dict__", own, way)


def first_change(before: list[Finding], after: list[Finding], free: set[str]) -> Way | None:
    """Where two surveys part. The places that are `free` may hold any number."""
    for old, new in zip(before, after, strict=False):
        differs = (old.test, old.shown) != (new.test, new.shown) and old.way.place not in free
        if differs or old.way.place != new.way.place:
            return new.way
    extra = before[len(after) :] + after[len(before) :]
    return extra[0].way if extra else None
