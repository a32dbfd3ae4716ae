"""What a step can reach through an object: a list's items, a function's closure, an instance's attributes.

Only attributes whose names the step has mentioned are followed. Whatever has a state that we cannot
see, such as an iterator, a file or NumPy's random numbers, is refused.
"""

import builtins
import functools
import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from ...core import Op
from ...nn import Module
from ...nn.members import BOXES, members_in
from ...tensor import Tensor
from ...tensor.generator import Generator
from .scouting import OUTSIDE, CannotReplay, Scout, home_of

PLAIN = bool, int, float, complex, str, bytes, range, slice, frozenset, type(None), np.generic
# Data may be a new object at each call, as a batch is. Anything else must be the very same object.
DATA = Tensor, list, tuple, deque, dict, np.ndarray
# Nothing inside these needs a guard. A Generator does change, but a program draws from it afresh.
SEALED = *PLAIN, Generator, Op, np.dtype, np.ufunc, np.finfo, CodeType, MemberDescriptorType, type(...)
PARTS: dict[type, list[str]] = {
    MethodType: ["__self__", "__func__"],
    functools.partial: ["func", "args", "keywords"],
    functools.cached_property: ["func"],
    property: ["fget"],
    staticmethod: ["__func__"],
    classmethod: ["__func__"],
}
IMPURE_BUILTINS = {"print", "input", "open", "exec", "eval", "globals", "id", "breakpoint", "__import__"}
IMPURE_NUMPY = {"random", "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "save", "savez", "savetxt"}


@dataclass
class Finding:
    """Something that the step can reach."""

    value: Any
    place: str  # the expression that fetches it in generated code
    label: str  # the same, as the user would write it
    line: str  # the user's line that mentions it
    variable: str = ""  # that holds it in generated code

    def part(self, value: Any, place: str, suffix: str = "", line: str = "") -> "Finding":
        return Finding(value, place, (self.label + suffix).lstrip("."), line or self.line)


class Reach:
    """`name_of` gives the name by which generated code knows an object."""

    def __init__(self, scout: Scout, name_of: Callable[[Any], str]) -> None:
        self.scout, self.name_of = scout, name_of

    def global_variables(self) -> Iterator[Finding]:
        for (_, name), table in self.scout.globals.items():
            built_in = vars(builtins).get(name)
            look_up = f"[{name!r}]" if name in table else f".get({name!r}, {self.name_of(built_in)})"
            yield Finding(table.get(name, built_in), self.name_of(table) + look_up, name, self.scout.lines_of[name])

    def inside(self, found: Finding) -> Iterator[Finding]:
        value, kind = found.value, type(found.value)
        is_bound_method = kind is BuiltinFunctionType and not inspect.ismodule(value.__self__ or builtins)
        if issubclass(kind, DATA):
            yield from self._inside_data(found)
        elif kind in PARTS or is_bound_method:
            for part in PARTS.get(kind, ["__self__"]):
                yield found.part(getattr(value, part), f"{found.variable}.{part}")
        elif kind is FunctionType:
            yield from self._inside_function(found)
        elif inspect.ismodule(value) or inspect.isclass(value) or _is_native_function(value):
            for scope in getattr(value, "__mro__", [value]):
                if self._is_users(scope, found):
                    yield from self._namespace(scope, found)
        elif not issubclass(kind, SEALED):
            yield from self._inside_instance(found)

    def _inside_data(self, found: Finding) -> Iterator[Finding]:
        value, x = found.value, found.variable
        if isinstance(value, dict):
            for key, item in value.items():
                yield found.part(item, f"{x}[{self.name_of(key)}]", f"[{key!r}]" if isinstance(key, PLAIN) else "[...]")
                if not isinstance(key, PLAIN):
                    yield found.part(key, self.name_of(key))
        elif isinstance(value, list | tuple | deque):
            for i, item in enumerate(value):
                yield found.part(item, f"{x}[{i}]", f"[{i}]")
        # The user may have given it attributes, or a class, of their own.
        table = getattr(value, "__dict__", {})
        own = {name: table[name] for name in table if name in self.scout.lines_of and not hasattr(type(value), name)}
        yield from self._attributes(own, f"{x}.__dict__", found)

    def _inside_function(self, found: Finding) -> Iterator[Finding]:
        function, code = found.value, found.value.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name in self.scout.names and name != "__class__":
                line = self.scout.lines_of.get(name, found.line)
                yield Finding(_contents(cell), f"{self.name_of(cell)}.cell_contents", name, line)
        if home_of(function.__globals__.get("__name__", ""), code.co_filename) == "user's":
            for part in "__code__", "__defaults__", "__kwdefaults__":  # a notebook's autoreload replaces the code
                if getattr(function, part):
                    yield found.part(getattr(function, part), f"{found.variable}.{part}")
            yield from self._attributes(vars(function), f"{found.variable}.__dict__", found)

    def _is_users(self, thing: Any, found: Finding) -> bool:
        """Is this module, class or native function the user's? A library's needs no guard, or else is refused."""
        module = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or "builtins"
        home = home_of(module)
        is_impure_function = home == "pure" and getattr(thing, "__name__", "") in IMPURE_BUILTINS | IMPURE_NUMPY
        is_unreadable = home == "user's" and _is_native_function(thing)
        if home == "impure" or is_impure_function or is_unreadable:
            raise CannotReplay(f"uses {found.label}", found.line, OUTSIDE)
        if thing is np and (used := IMPURE_NUMPY & self.scout.lines_of.keys()):
            raise CannotReplay(f"uses {found.label}.{min(used)}", self.scout.lines_of[min(used)], OUTSIDE)
        return home == "user's"

    def _inside_instance(self, found: Finding) -> Iterator[Finding]:
        value, kind = found.value, type(found.value)
        classes = [vars(base) for base in kind.__mro__ if base not in (object, SimpleNamespace)]
        is_written_in_c = any(type(table.get("__new__")) is BuiltinFunctionType for table in classes)
        if is_written_in_c or not (hasattr(value, "__dict__") or hasattr(kind, "__slots__")):
            what = f"uses {found.label}, a {kind.__name__}, which has a state of its own"
            raise CannotReplay(what, found.line, OUTSIDE)
        if hasattr(value, "__dict__"):
            yield from self._namespace(value, found)
        slots = [name for table in classes for name, part in table.items() if type(part) is MemberDescriptorType]
        for name in filter(self.scout.may_read, slots):
            place = f"getattr({found.variable}, {name!r}, None)"
            yield found.part(getattr(value, name, None), place, f".{name}", self.scout.lines_of.get(name, ""))
        if home_of(kind.__module__) == "user's":
            yield found.part(kind, self.name_of(kind))
        elif isinstance(value, Module):
            yield found.part(kind.forward, f"{self.name_of(kind)}.forward")

    def _namespace(self, owner: Any, found: Finding) -> Iterator[Finding]:
        table = vars(owner)
        place = self.name_of(table) if type(table) is dict else f"{self.name_of(owner)}.__dict__"
        yield found.part(len(table), f"len({place})")  # a new attribute could hide one of a base class
        yield from self._attributes(table, place, found)

    def _attributes(self, table: Mapping[str, Any], place: str, found: Finding) -> Iterator[Finding]:
        for name, item in list(table.items()):
            is_pythons_own = name.startswith(("__", "_abc_")) and type(item) is not FunctionType
            is_mentioned = self.scout.may_read(name) and not is_pythons_own
            if is_mentioned or (isinstance(found.value, Module) and _is_member(item)):
                yield found.part(item, f"{place}[{name!r}]", f".{name}", self.scout.lines_of.get(name, ""))


def _is_native_function(value: Any) -> bool:
    return inspect.isroutine(value) and home_of(type(value).__module__) in ("pure", "impure")


def _is_member(item: Any) -> bool:
    """A model finds its layers and tensors without naming them, as in `parameters()`."""
    return any(members_in("", item, set())) if isinstance(item, BOXES) else isinstance(item, Module | Tensor)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # nothing has been assigned yet
        return None
