"""What a step can reach through an object: a function's closure, a class's methods, an instance's attributes.

Only attributes whose names the step has mentioned are followed. Whatever has a state that we cannot
see, such as an iterator, a file or NumPy's random numbers, is refused.
"""

import builtins
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...core import Op
from ...nn import Module
from ...nn.members import BOXES, members_in
from ...tensor import Tensor
from ...tensor.generator import Generator
from .scouting import CannotReplay, Scout, home_of

# Nothing inside these needs a guard. A Generator does change, but a program draws from it afresh.
SEALED = Generator, Op, np.dtype, np.ufunc, np.finfo, CodeType, MemberDescriptorType, type(...)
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
OUTSIDE = "Do that outside the step, and pass any result in as a tensor. tg.rand and its kin do work inside."


class Way(NamedTuple):
    """How something was reached."""

    place: str  # as an expression in generated code
    label: str  # as the user would write it
    line: str  # the user's line that mentions it

    def at(self, place: str) -> "Way":
        return Way(place, self.label, self.line)


Found: TypeAlias = Iterator[tuple[Way, Any]]


class Reach:
    """`name_of` gives the name by which generated code knows an object."""

    def __init__(self, scout: Scout, name_of: Callable[[Any], str]) -> None:
        self.scout, self.name_of = scout, name_of

    def global_variables(self) -> Found:
        for (_, name), table in self.scout.globals.items():
            built_in = vars(builtins).get(name)
            look_up = f"[{name!r}]" if name in table else f".get({name!r}, {self.name_of(built_in)})"
            yield Way(self.name_of(table) + look_up, name, self.scout.lines_of[name]), table.get(name, built_in)

    def inside(self, value: Any, way: Way) -> Found:
        kind = type(value)
        is_bound_method = kind is BuiltinFunctionType and not inspect.ismodule(value.__self__ or builtins)
        if isinstance(value, SEALED):
            return
        if kind in PARTS or is_bound_method:
            for part in PARTS.get(kind, ["__self__"]):
                yield way.at(f"{self.name_of(value)}.{part}"), getattr(value, part)
        elif kind is FunctionType:
            yield from self._inside_function(value, way)
        elif inspect.ismodule(value) or inspect.isclass(value) or _is_native_function(value):
            for scope in getattr(value, "__mro__", [value]):
                if self._is_users(scope, way):
                    yield from self._namespace(scope, way)
        else:
            yield from self._inside_instance(value, way)

    def _inside_function(self, function: Any, way: Way) -> Found:
        code, me = function.__code__, self.name_of(function)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name in self.scout.names and name != "__class__":
                line = self.scout.lines_of.get(name, way.line)
                yield Way(f"{self.name_of(cell)}.cell_contents", name, line), _contents(cell)
        if home_of(function.__globals__.get("__name__", ""), code.co_filename) == "user's":
            for part in "__code__", "__defaults__", "__kwdefaults__":  # a notebook's autoreload replaces the code
                if getattr(function, part):
                    yield way.at(f"{me}.{part}"), getattr(function, part)
            yield from self.attributes(f"{me}.__dict__", vars(function), way)

    def _is_users(self, thing: Any, way: Way) -> bool:
        """Is this module, class or native function the user's? A library's needs no guard, or else is refused."""
        module = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or "builtins"
        home = home_of(module)
        is_impure_function = home == "pure" and getattr(thing, "__name__", "") in IMPURE_BUILTINS | IMPURE_NUMPY
        is_unreadable = home == "user's" and _is_native_function(thing)
        if home == "impure" or is_impure_function or is_unreadable:
            raise CannotReplay(f"uses {way.label}", way.line, OUTSIDE)
        if thing is np and (used := IMPURE_NUMPY & self.scout.lines_of.keys()):
            raise CannotReplay(f"uses {way.label}.{min(used)}", self.scout.lines_of[min(used)], OUTSIDE)
        return home == "user's"

    def _inside_instance(self, value: Any, way: Way) -> Found:
        kind = type(value)
        classes = [vars(base) for base in kind.__mro__ if base not in (object, SimpleNamespace)]
        is_written_in_c = any(type(table.get("__new__")) is BuiltinFunctionType for table in classes)
        if is_written_in_c or not (hasattr(value, "__dict__") or hasattr(kind, "__slots__")):
            raise CannotReplay(f"uses {way.label}, a {kind.__name__}, which has a state of its own", way.line, OUTSIDE)
        if hasattr(value, "__dict__"):
            yield from self._namespace(value, way)
        slots = [name for table in classes for name, part in table.items() if type(part) is MemberDescriptorType]
        for name in filter(self.scout.may_read, slots):
            yield self._to(name, f"getattr({self.name_of(value)}, {name!r}, None)", way), getattr(value, name, None)
        if home_of(kind.__module__) == "user's":
            yield way.at(self.name_of(kind)), kind
        elif isinstance(value, Module):
            yield way.at(f"{self.name_of(kind)}.forward"), kind.forward

    def _namespace(self, owner: Any, way: Way) -> Found:
        table = vars(owner)
        place = self.name_of(table) if type(table) is dict else f"{self.name_of(owner)}.__dict__"
        yield way.at(f"len({place})"), len(table)  # a new attribute could hide one of a base class
        yield from self.attributes(place, table, way, isinstance(owner, Module))

    def attributes(self, place: str, table: Mapping[str, Any], way: Way, is_model: bool = False) -> Found:
        for name, item in list(table.items()):
            is_pythons_own = name.startswith(("__", "_abc_")) and type(item) is not FunctionType
            is_mentioned = self.scout.may_read(name) and not is_pythons_own
            if is_mentioned or (is_model and _is_member(item)):
                yield self._to(name, f"{place}[{name!r}]", way), item

    def _to(self, name: str, place: str, way: Way) -> Way:
        return Way(place, f"{way.label}.{name}".lstrip("."), self.scout.lines_of.get(name, way.line))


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
