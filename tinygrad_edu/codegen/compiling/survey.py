"""A survey of all that a step can reach, with a test for each thing found.

A trace freezes every decision that Python made. So a program is right only while each of these
tests still holds, and only if the step itself leaves them all as they were.
"""

from collections import deque
from functools import cached_property
from inspect import isfunction
from typing import Any

import numpy as np

from ...optim import Optimizer
from ...tensor import Tensor
from ...tensor.dtypes import get_default_dtype
from ...tensor.modes import mode
from .reach import DATA, PLAIN, AttributeNames, Finding, Reach, ids_inside
from .scouting import CannotReplay, Scout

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


class Survey:
    """`line` is where the function is defined."""

    def __init__(self, scout: Scout, constants: Constants, function: Any, args: Any, kwargs: Any, line: str) -> None:
        self.scout, self.constants, self.name_of, self.line = scout, constants, constants.name_of, line
        self.findings: list[Finding] = []
        self.tests: list[tuple[str, str]] = []  # for each finding, its place and an expression in its variable
        self.first: dict[int, Finding] = {}  # by id, where each value was first found

        reach = Reach(scout, constants.name_of)
        parameters = function.__code__.co_varnames[: function.__code__.co_argcount] if isfunction(function) else ()
        labels = {f"args[{i}]": name for i, name in enumerate(parameters)}  # a warning says X, and not args[0]
        todo = deque([Finding(args, "args", "args", line), Finding(kwargs, "kwargs", "kwargs", line)])
        todo.append(Finding(mode.recording, "mode.recording", "whether ops are recorded", line))
        todo.append(Finding(get_default_dtype(), "get_default_dtype()", "the default dtype", line))
        todo += [Finding(function, self.name_of(function), "", line), *reach.global_variables()]
        while todo:
            found = todo.popleft()
            found.variable = f"x{len(self.findings)}"
            found.label = labels.get(found.label, found.label)
            if issubclass(type(found.value), DATA):
                found.held = ids_inside(found.value)
            if id(found.value) not in self.first:
                self.first[id(found.value)] = found
                todo += reach.inside(found)
            self.findings.append(found)
            self.tests.append((found.place, self._test(found)))
            if len(self.findings) + len(todo) > MOST_FINDINGS:
                what = f"reads {found.label}, which is too large to guard"
                raise CannotReplay(what, found.line, "Pass in what it needs.")

    def _test(self, found: Finding) -> str:
        x, value, kind = found.variable, found.value, type(found.value)
        is_same_type = f"type({x}) is {self.name_of(kind)}"
        if issubclass(kind, PLAIN):  # to ==, 1 is 1.0 and a NaN is not itself
            return f"{x} is {self.name_of(value)} or {is_same_type} and repr({x}) == {repr(value)!r}"
        if kind is AttributeNames:
            return f"{x} == {value.names!r}"
        if not issubclass(kind, DATA):
            return f"{x} is {self.name_of(value)}"
        if self.first[id(value)] is not found:
            return f"{x} is {self.first[id(value)].variable}"
        if isinstance(value, np.ndarray):
            if value.nbytes > LARGEST_ARRAY or value.dtype == object:
                raise CannotReplay(f"reads the NumPy array {found.label}", found.line, "Make it a tensor.")
            has_same_numbers = f"{x}.tobytes() == {self.name_of(value.tobytes())}"
            return f"{is_same_type} and {self.layout_test(x, value)} and {has_same_numbers}"
        if isinstance(value, dict):
            return f"{is_same_type} and [*{x}] == [{', '.join(map(self.name_of, value))}]"
        # The rest of a tensor's guard waits until we know what the step does with it.
        return is_same_type if isinstance(value, Tensor) else f"{is_same_type} and len({x}) == {len(value)}"

    def layout_test(self, variable: str, array: Any) -> str:
        expected = {"shape": array.shape, "strides": array.strides, "dtype": self.name_of(array.dtype)}
        return " and ".join(f"{variable}.{name} == {value}" for name, value in expected.items())

    @cached_property
    def only_optimizers_have_a_state(self) -> bool:
        """Is nothing else that is called `state` in reach, such as an RNN's?"""
        of_optimizers = {id(found.value.state) for found in self.findings if isinstance(found.value, Optimizer)}
        so_named = {id(found.value) for found in self.findings if found.label.rpartition(".")[2] == "state"}
        return so_named <= of_optimizers

    def first_change(self, earlier: list[tuple[str, str]], free: set[str]) -> Finding | None:
        """Where this parts from the tests of an earlier survey. The places that are `free` may hold any number."""
        for found, now, then in zip(self.findings, self.tests, earlier, strict=False):
            is_free = found.place in free and found.place == then[0]
            if now != then and not is_free:
                return found
        return None if len(self.tests) == len(earlier) else self.findings[-1]
