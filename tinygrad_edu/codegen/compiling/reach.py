"""What a step can reach through an object: a list's items, a function's closure, an instance's attributes.

Only attributes whose names the step has mentioned are followed. Whatever has a state that we cannot
see, such as an iterator, a file or NumPy's random numbers, is refused.
"""

import builtins
import functools
import inspect
from collections import deque, namedtuple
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
TupleField = type(vars(namedtuple("Point", "x"))["x"])  # Python gives this type no public name
# Nothing inside these needs a guard. A Generator does change, but a program draws from it afresh.
SEALED = *PLAIN, Generator, Op, np.dtype, np.ufunc, np.finfo, CodeType, MemberDescriptorType, TupleField, type(...)
PARTS: dict[type, list[str]] = {
    MethodType: ["__self__", "__func__"],
    functools.partial: ["func", "args", "keywords"],
    functools.cached_property: ["func"],
    property: ["fget", "fset"],
    staticmethod: ["__func__"],
    classmethod: ["__func__"],
}
IMPURE_BUILTINS = {"print", "input", "open", "exec", "eval", "globals", "id", "breakpoint", "__import__"}
IMPURE_NUMPY = {"random", "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "save", "savez", "savetxt"}
OF_EVERY_TENSOR = set(dir(Tensor([0.0])))


@dataclass
class AttributeNames:
    """An object's attributes. A new one could hide a base class's, and their order is that of a model's layers."""

    names: tuple[str, ...]


@dataclass
class Finding:
    """Something that the step can reach."""

    value: Any
    place: str  # the expression that fetches it in generated code
    label: str  # the same, as the user would write it
    line: str  # the user's line that mentions it
    variable: str = ""  # that holds it in generated code
    held: list[int] | None = None  # its `ids_inside`, when it was found

    def part(self, value: Any, place: str, suffix: str = "", line: str = "") -> "Finding":
        return Finding(value, place, (self.label + suffix).lstrip("."), line or self.line)


class Reach:
    """`name_of` gives the name by which generated code knows an object."""

    def __init__(self, scout: Scout, name_of: Callable[[Any], str]) -> None:
        self.scout, self.name_of = scout, name_of
        self.kinds_of_data: set[type] = set()  # those met so far

    def global_variables(self) -> Iterator[Finding]:
        for (_, name), table in self.scout.globals.items():
            built_in = vars(builtins).get(name)  # such as `sum`, which a new global would hide
            look_up = f"[{name!r}]" if name in table else f".get({name!r}, {self.name_of(built_in)})"
            yield Finding(table.get(name, built_in), self.name_of(table) + look_up, name, self.scout.lines_of[name])

    def inside(self, found: Finding) -> Iterator[Finding]:
        value, kind = found.value, type(found.value)
        is_bound_method = kind is BuiltinFunctionType and _belongs_to_an_object(value)
        if issubclass(kind, DATA):
            yield from self._inside_data(found)
        elif kind in PARTS or is_bound_method:
            for part in PARTS.get(kind, ["__self__"]):
                yield found.part(getattr(value, part), f"{found.variable}.{part}")
        elif kind is FunctionType:
            yield from self._inside_function(found)
        elif inspect.ismodule(value) or inspect.isclass(value) or _is_native_function(value):
            yield from self._inside_class_or_module(found)
        elif not issubclass(kind, (*SEALED, AttributeNames)):
            yield from self._inside_instance(found)

    def _inside_data(self, found: Finding) -> Iterator[Finding]:
        value, x = found.value, found.variable
        if isinstance(value, dict):
            for key, item in value.items():
                yield found.part(item, f"{x}[{self.name_of(key)}]", f"[{key!r}]" if isinstance(key, PLAIN) else "[...]")
                if not isinstance(key, PLAIN):
                    yield found.part(key, self.name_of(key), ".keys()")
        elif isinstance(value, list | tuple | deque):
            for i, item in enumerate(value):
                yield found.part(item, f"{x}[{i}]", f"[{i}]")
        if isinstance(value, deque):
            yield found.part(value.maxlen, f"{x}.maxlen", ".maxlen")

        # The user may have given it attributes, or a class, of their own.
        own = added_attributes(value)
        yield from self._attributes(own, f"{x}.__dict__", found)
        if self.scout.reads_any_attribute and hasattr(value, "__dict__"):  # so it matters which ones it lacks
            yield found.part(AttributeNames(tuple(own)), f"tuple({self.name_of(added_attributes)}({x}))")
        if type(value) not in self.kinds_of_data and _has_readable_class(value):
            self.kinds_of_data.add(type(value))
            yield found.part(type(value), f"type({x})")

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
            yield from self._namespace(function, f"{found.variable}.__dict__", found)

    def _inside_class_or_module(self, found: Finding) -> Iterator[Finding]:
        owner = found.value
        scopes = owner.__mro__ if inspect.isclass(owner) else [owner]  # a class, and all its bases
        homes = [self._home(scope, found) for scope in scopes]
        for scope, home in zip(scopes, homes, strict=True):
            if home == "user's":
                place = f"vars({self.name_of(scope)})" if inspect.isclass(scope) else f"{found.variable}.__dict__"
                yield from self._namespace(scope, place, found)
        if "ours" in homes:  # it has no state, but a learner may add a function to it, or replace one
            for name in ["forward", *self.scout.lines_of]:
                item = getattr(owner, name, None) if inspect.isclass(owner) else vars(owner).get(name)
                if type(item) is FunctionType:
                    yield found.part(item, f"{found.variable}.{name}", f".{name}")

    def _home(self, thing: Any, found: Finding) -> str:
        """The home of a module, a class or a native function. One with a state that we cannot see is refused."""
        module = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or "builtins"
        home = home_of(module)
        is_impure_function = home == "pure" and getattr(thing, "__name__", "") in IMPURE_BUILTINS | IMPURE_NUMPY
        is_unreadable = home == "user's" and _is_native_function(thing)
        if home == "impure" or is_impure_function or is_unreadable:
            raise CannotReplay(f"uses {found.label}", found.line, OUTSIDE)
        if thing is np and (used := IMPURE_NUMPY & self.scout.lines_of.keys()):
            raise CannotReplay(f"uses {found.label}.{min(used)}", self.scout.lines_of[min(used)], OUTSIDE)
        return home

    def _inside_instance(self, found: Finding) -> Iterator[Finding]:
        value, kind = found.value, type(found.value)
        classes = [vars(base) for base in kind.__mro__ if base not in (object, SimpleNamespace)]
        is_written_in_c = any(type(table.get("__new__")) is BuiltinFunctionType for table in classes)
        if is_written_in_c or not (hasattr(value, "__dict__") or hasattr(kind, "__slots__")):
            what = f"uses {found.label}, a {kind.__name__}, which has a state of its own"
            raise CannotReplay(what, found.line, OUTSIDE)
        if hasattr(value, "__dict__"):
            yield from self._namespace(value, f"{found.variable}.__dict__", found)
        slots = [name for table in classes for name, part in table.items() if type(part) is MemberDescriptorType]
        for name in filter(self.scout.may_read, slots):
            place = f"getattr({found.variable}, {name!r}, None)"
            yield found.part(getattr(value, name, None), place, f".{name}", self.scout.lines_of.get(name, ""))
        if _has_readable_class(value):
            yield found.part(kind, f"type({found.variable})")

    def _namespace(self, owner: Any, place: str, found: Finding) -> Iterator[Finding]:
        table = vars(owner)
        yield found.part(AttributeNames(tuple(table)), f"tuple({place})")
        yield from self._attributes(table, place, found)

    def _attributes(self, table: Mapping[str, Any], place: str, found: Finding) -> Iterator[Finding]:
        is_read_whole = isinstance(found.value, SimpleNamespace)  # == and repr do that, in C, where we cannot watch
        for name, item in list(table.items()):
            if type(item) is FunctionType:  # Python may call it without naming it, as it does __call__
                is_used = self.scout.may_read(name) or item.__code__.co_name in self.scout.names
            else:
                is_pythons_own = name.startswith(("__", "_abc_"))
                is_used = self.scout.may_read(name) and not is_pythons_own
            if is_used or is_read_whole or (isinstance(found.value, Module) and _may_hold_members(item)):
                yield found.part(item, f"{place}[{name!r}]", f".{name}", self.scout.lines_of.get(name, ""))


def added_attributes(data: Any) -> dict[str, Any]:
    """What the user has attached to a tensor or a container, as in `w.velocity = v`."""
    built_in = OF_EVERY_TENSOR if isinstance(data, Tensor) else ()
    return {name: item for name, item in getattr(data, "__dict__", {}).items() if name not in built_in}


def ids_inside(data: Any) -> list[int]:
    """Which objects a tensor or a container holds just now."""
    items = list(added_attributes(data).values())
    if isinstance(data, dict):
        items += [*data.keys(), *data.values()]
    elif isinstance(data, list | deque):
        items += data
    return [id(item) for item in items]


def _belongs_to_an_object(function: BuiltinFunctionType) -> bool:
    """As `losses.append` does, and `math.sqrt` does not."""
    return function.__self__ is not None and not inspect.ismodule(function.__self__)


def _has_readable_class(value: Any) -> bool:
    return home_of(type(value).__module__) in ("user's", "ours")


def _is_native_function(value: Any) -> bool:
    """Is it a function that is written in C? To `inspect`, any object with a __get__ is a routine too."""
    is_written_in_python = inspect.isfunction(getattr(type(value), "__get__", None))
    return inspect.isroutine(value) and not is_written_in_python and not _has_readable_class(value)


def _may_hold_members(item: Any) -> bool:
    """A model finds its layers and tensors without naming them, as in `parameters()`. An empty place may get one."""
    if isinstance(item, BOXES):
        return not item or any(members_in("", item, set()))
    return item is None or isinstance(item, Module | Tensor)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # nothing has been assigned yet
        return None
