"""All that a step can reach through the names that it mentions, with a test for each thing found.

A trace freezes every decision that Python made. So a program is right only while each of these
tests still holds, and only if the step itself leaves them all as they were.
"""

import builtins
import functools
import inspect
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import BuiltinFunctionType, CellType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...core import Op
from ...nn import Module, Parameter
from ...tensor import Tensor, state_of
from ...tensor.generator import Generator
from .scouting import CannotReplay, Scout, home_of

PLAIN = (bool, int, float, complex, str, bytes, range, slice, frozenset, type(None), np.generic)
DATA = (Tensor, list, tuple, deque, dict, np.ndarray)
UNCHANGING = (
    Generator,
    Op,
    np.dtype,
    np.ufunc,
    np.finfo,
    MemberDescriptorType,
    type(...),
)  # a program calls a Generator afresh each time
PARTS: dict[type, tuple[str, ...]] = {
    MethodType: ("__self__", "__func__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    CellType: ("cell_contents",),
}
IMPURE_FUNCTIONS = {
    "print", "input", "open", "exec", "eval", "globals", "id", "breakpoint", "__import__",
    "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "save", "savez", "savetxt",
}  # fmt: skip
MOST_FINDINGS, LARGEST_ARRAY = 20_000, 2**20  # bytes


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


class Way(NamedTuple):
    """How something was reached."""

    place: str  # as an expression in generated code
    label: str  # as the user would write it
    line: str  # the user's line that mentions it


class Finding(NamedTuple):
    way: Way
    variable: str
    test: str  # an expression in the variable
    shown: str  # the value, if it is a plain one


@dataclass
class Held:
    """A tensor as it was found."""

    way: Way
    variable: str
    tensor: Tensor
    array: Any
    node: Any


class Surroundings:
    def __init__(self, scout: Scout, constants: Constants, function: Any, args: Any, kwargs: Any, line: str) -> None:
        self.scout, self.name_of = scout, constants.name_of
        self.findings: list[Finding] = []
        self.values: list[Any] = []  # one for each finding
        self.tensors: list[Held] = []
        self.numpy_arrays: list[tuple[Way, Any]] = []
        self.variables: dict[int, tuple[str, Any]] = {}  # by id, for each container, tensor and array

        code = getattr(function, "__code__", None)
        parameters = code.co_varnames[: code.co_argcount] if type(function) is FunctionType and code else ()
        self.labels = {f"args[{i}]": name for i, name in enumerate(parameters)}

        todo = deque([(Way("args", "args", line), args), (Way("kwargs", "kwargs", line), kwargs)])
        todo += self._inside(function, Way("", "", line))
        for (_, name), table in scout.globals.items():
            way = Way(f"{self.name_of(table)}.get({name!r}, {self.name_of(vars(builtins).get(name))})", name, line)
            if name in table:
                way = way._replace(place=f"{self.name_of(table)}[{name!r}]")
            todo.append((way._replace(line=scout.lines_of[name]), table.get(name, vars(builtins).get(name))))
        while todo:
            way, value = todo.popleft()
            todo += self._visit(way._replace(label=self.labels.get(way.label, way.label)), value)
            if len(self.findings) + len(todo) > MOST_FINDINGS:
                raise CannotReplay(
                    f"reads {way.label}, which is too large to watch", way.line, "Pass in what it needs."
                )

    def _visit(self, way: Way, value: Any) -> Iterator[tuple[Way, Any]]:
        """Note a test for this value, and yield what is inside it."""
        x, kind = f"x{len(self.findings)}", type(value)

        def expect(test: str) -> None:
            self.findings.append(Finding(way, x, test, repr(value) if issubclass(kind, PLAIN) else ""))
            self.values.append(value)

        is_data = issubclass(kind, DATA)
        if issubclass(kind, PLAIN):
            expect(f"{x} is {self.name_of(value)} or same({x}, {self.name_of(value)})")
            return
        if is_data and id(value) in self.variables and value is not EMPTY:
            expect(f"{x} is {self.variables[id(value)][0]}")
            return
        is_new = id(value) not in self.variables
        self.variables.setdefault(id(value), (x, value))

        # Data may be a new object at each call, as a batch is. Anything else must be the very same object.
        is_kind = f"type({x}) is {self.name_of(kind)}"
        if not is_data:
            expect(f"{x} is {self.name_of(value)}")
            if is_new:
                yield from self._inside(value, way)
            return
        if issubclass(kind, Tensor):
            expect(is_kind)
            self.hold(way, x, value)
        elif issubclass(kind, np.ndarray):
            if value.nbytes > LARGEST_ARRAY or value.dtype == object:
                raise CannotReplay(f"reads the NumPy array {way.label}", way.line, "Make it a tensor.")
            self.numpy_arrays.append((way, value))
            expect(f"{is_kind} and {self.layout(x, value)} and {x}.tobytes() == {self.name_of(value.tobytes())}")
        elif issubclass(kind, dict):
            keys = ", ".join(map(self.name_of, value))
            expect(f"{is_kind} and [*{x}] == [{keys}]" if value else f"{is_kind} and not {x}")
            for key, item in value.items():
                is_plain = isinstance(key, PLAIN)
                yield (
                    Way(f"{x}[{self.name_of(key)}]", f"{way.label}[{repr(key) if is_plain else '...'}]", way.line),
                    item,
                )
                if not is_plain:
                    yield way._replace(place=self.name_of(key)), key
        else:
            expect(f"{is_kind} and len({x}) == {len(value)}")
            yield from ((Way(f"{x}[{i}]", f"{way.label}[{i}]", way.line), item) for i, item in enumerate(value))
        own = {name: item for name, item in getattr(value, "__dict__", {}).items() if name in self.scout.lines_of}
        yield from self._attributes(f"{x}.__dict__", {k: v for k, v in own.items() if not hasattr(kind, k)}, way)

    def hold(self, way: Way, variable: str, tensor: Tensor) -> None:
        array, node, _ = state_of(tensor)
        self.tensors.append(Held(way, variable, tensor, array, node))

    def layout(self, variable: str, array: Any) -> str:
        expected = {"shape": array.shape, "strides": array.strides, "dtype": self.name_of(array.dtype)}
        return " and ".join(f"{variable}.{name} == {value}" for name, value in expected.items())

    def _inside(self, value: Any, way: Way) -> Iterator[tuple[Way, Any]]:
        """What the step can reach through an object that is not data."""
        kind, me = type(value), self.name_of(value)
        owner = getattr(value, "__self__", None) if kind is BuiltinFunctionType else None
        if isinstance(value, UNCHANGING):
            return
        if kind in PARTS:
            yield from ((way._replace(place=f"{me}.{part}"), getattr(value, part)) for part in PARTS[kind])
        elif owner is not None and not inspect.ismodule(owner):  # such as losses.append
            yield way._replace(place=self.name_of(owner)), owner
        elif kind is FunctionType:
            yield from self._inside_function(value, way)
        elif inspect.ismodule(value) or inspect.isclass(value) or _is_native_function(value):
            if self._is_users(value, way):
                for scope in getattr(value, "__mro__", [value]):
                    if scope is value or self._is_users(scope, way):
                        yield from self._namespace(scope, way)
        else:
            yield from self._inside_instance(value, way)

    def _inside_function(self, function: Any, way: Way) -> Iterator[tuple[Way, Any]]:
        me = self.name_of(function)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if name in self.scout.names and name != "__class__":
                line = self.scout.lines_of.get(name, way.line)
                yield Way(f"{self.name_of(cell)}.cell_contents", name, line), _contents(cell)
        if home_of(function.__globals__.get("__name__", ""), function.__code__.co_filename) == "user's":
            for part in "__defaults__", "__kwdefaults__":
                if getattr(function, part):
                    yield way._replace(place=f"{me}.{part}"), getattr(function, part)
            yield from self._attributes(f"{me}.__dict__", vars(function), way)

    def _is_users(self, thing: Any, way: Way) -> bool:
        """Is this module, class or built-in function the user's? A library's needs no watching, or is refused."""
        module = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or "builtins"
        home = home_of(module)
        is_built_in = home == "user's" and _is_native_function(thing)
        if home == "pure" and getattr(thing, "__name__", "") in IMPURE_FUNCTIONS or home == "impure" or is_built_in:
            raise CannotReplay(f"uses {way.label}", way.line, OUTSIDE)
        if thing is np:
            for name in sorted((IMPURE_FUNCTIONS | {"random"}) & vars(np).keys() & self.scout.lines_of.keys()):
                raise CannotReplay(f"uses {way.label}.{name}", self.scout.lines_of[name], OUTSIDE)
        return home == "user's"

    def _inside_instance(self, value: Any, way: Way) -> Iterator[tuple[Way, Any]]:
        kind, me = type(value), self.name_of(value)
        bases = [base for base in kind.__mro__ if base not in (object, SimpleNamespace)]
        slots = [name for base in bases for name, part in vars(base).items() if inspect.ismemberdescriptor(part)]
        is_written_in_c = any(type(vars(base).get("__new__")) is BuiltinFunctionType for base in bases)
        if is_written_in_c or not (hasattr(value, "__dict__") or hasattr(kind, "__slots__")):
            raise CannotReplay(f"uses {way.label}, a {kind.__name__}, which has a state of its own", way.line, OUTSIDE)
        if hasattr(value, "__dict__"):
            yield from self._namespace(value, way)
        for name in slots:
            if name in self.scout.names or self.scout.may_read_anything:
                yield self._to(name, f"getattr({me}, {name!r}, None)", way), getattr(value, name, None)
        if home_of(kind.__module__) == "user's":
            yield way._replace(place=self.name_of(kind)), kind

    def _namespace(self, owner: Any, way: Way) -> Iterator[tuple[Way, Any]]:
        table = vars(owner)
        place = self.name_of(table) if type(table) is dict else f"{self.name_of(owner)}.__dict__"
        yield way._replace(place=f"len({place})"), len(table)  # a new attribute could hide one of a base class
        yield from self._attributes(place, table, way, isinstance(owner, Module))

    def _attributes(self, place: str, table: Mapping[str, Any], way: Way, is_model: bool = False) -> Any:
        read_all = self.scout.may_read_anything
        for name, item in list(table.items()):
            is_machinery = name.startswith(("__", "_abc_")) and type(item) is not FunctionType
            is_mentioned = name in self.scout.names or read_all
            if (is_mentioned and not is_machinery) or (is_model and _is_member(item)):
                yield self._to(name, f"{place}[{name!r}]", way), item

    def _to(self, name: str, place: str, way: Way) -> Way:
        return Way(place, f"{way.label}.{name}".lstrip("."), self.scout.lines_of.get(name, way.line))


EMPTY = ()
OUTSIDE = "Do that outside the step, and pass the result in as a tensor. For random numbers, tg.rand and its kin work."


def _is_native_function(value: Any) -> bool:
    return inspect.isroutine(value) and home_of(type(value).__module__) in ("pure", "impure")


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # nothing has been assigned yet
        return None


def _is_member(item: Any) -> bool:
    """A model finds these without naming them, as in `parameters()`."""
    if isinstance(item, list | tuple | dict):
        inner = item.values() if isinstance(item, dict) else item
        return any(isinstance(x, Module | Parameter) or (not isinstance(x, Tensor) and _is_member(x)) for x in inner)
    return isinstance(item, Module | Tensor)


def first_change(before: list[Finding], after: list[Finding], free: set[str]) -> Way | None:
    """Where two surveys part. Places that are `free` may hold any number."""
    for old, new in zip(before, after, strict=False):
        if old.way.place != new.way.place or (old[2:] != new[2:] and old.way.place not in free):
            return new.way
    longer = max(before, after, key=len)
    return None if len(before) == len(after) else longer[min(len(before), len(after))].way
