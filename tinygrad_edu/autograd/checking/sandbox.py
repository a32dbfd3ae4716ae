"""Calling a function many times from the same state, and leaving that state as it was.

The graph shows which parameters a function uses, but not its buffers, counters or random generators.
Those must be known before the first call changes them, so for them we follow the function's references.
"""

import inspect
import random
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pickle import dumps
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ...ops import Array, Op
from ...tensor import Tensor, array_of, rebind
from ...tensor.dtypes import float64
from ...tensor.generator import Generator, default_generator
from ...tensor.modes import enable_grad, mode
from ..function import FunctionCall
from ..nesting import entries

DATA_SET = 100_000  # a tensor this large, met in a closure, is not state and is too dear to copy
Named = list[tuple[str, Any]]  # things, each with the code that leads to it, such as "model.weight"


class Sandbox:
    """The tensors, layers and random streams that a call can reach, each with the state that it began in."""

    def __init__(self, func: Any, args: tuple[Any, ...]) -> None:
        shared = [("", x) for x in (default_generator, np.random.rand.__self__, random.random.__self__)]  # type: ignore
        self.reachable = search([*arguments(func, args), ("", func), *shared], _references)
        self.tensors: dict[Tensor, tuple[dict[str, Any], Array]] = {}
        self.layers: list[Any] = [(x, vars(x).copy()) for _, x in self.reachable if _keeps_state(x)]
        self.streams = {x: x.__getstate__() for _, x in self.reachable if _is_stream(x)}
        self.drawn_from: list[Any] = []
        self.calls = 0
        for _, x in self.reachable:
            is_buffer = isinstance(x, Tensor) and not x.requires_grad and x.numel() <= DATA_SET
            if is_buffer or (isinstance(x, Tensor) and any(x is arg for arg in args)):
                self.hold(x)

    def hold(self, tensor: Tensor) -> Array:
        """From the next rewind, the tensor stands for a float64 copy of its numbers.

        It stays the same object, so it makes no difference how the function gets hold of it.
        """
        if tensor not in self.tensors:
            numbers = np.array(array_of(tensor), float if tensor.is_floating_point() else None)
            self.tensors[tensor] = vars(tensor).copy(), numbers
        return self.tensors[tensor][1]

    def rewind(self) -> None:
        """Undo what the last call did. Each dropout mask then comes out the same."""
        if self.calls == 1:  # to set a stream's state is slow, so we set only those that the first call drew from
            self.drawn_from = [x for x, state in self.streams.items() if dumps(x.__getstate__()) != dumps(state)]
        self.calls += 1
        self.restore(self.drawn_from)
        for tensor, (attributes, numbers) in self.tensors.items():
            tensor.__dict__ = {name: value for name, value in attributes.items() if not name.startswith("_")}
            rebind(tensor, numbers.copy("K"))

    def restore(self, streams: Any) -> None:
        for stream in streams:
            stream.__setstate__(self.streams[stream])
        for layer, attributes in self.layers:
            for name in vars(layer).keys() - attributes.keys():
                del vars(layer)[name]
            vars(layer).update(attributes)


@contextmanager
def sandboxed(func: Any, args: tuple[Any, ...] = ()) -> Iterator[Sandbox]:
    """Inside, this thread records ops in float64, and a step out of a function's domain is no cause for alarm."""
    sandbox, outer = Sandbox(func, args), (mode.dtype, mode.watcher)
    mode.dtype, mode.watcher = float64, None
    try:
        with enable_grad(), np.errstate(all="ignore"):
            yield sandbox
    finally:
        mode.dtype, mode.watcher = outer
        sandbox.restore(sandbox.streams)
        for tensor, (attributes, _) in sandbox.tensors.items():
            tensor.__dict__ = attributes


def _keeps_state(item: Any) -> bool:
    is_layer = (callable(item) or hasattr(type(item), "forward")) and not inspect.isroutine(item)
    return (is_layer or isinstance(item, Generator)) and hasattr(item, "__dict__")


def _is_stream(item: Any) -> bool:
    return isinstance(item, np.random.BitGenerator | np.random.RandomState) or type(item) is random.Random


# What a call can reach, and what to call it


def parameters_of(func: Any) -> list[inspect.Parameter]:
    """The positional parameters of a function, Module, Op or `Function.apply`, as its author wrote them."""
    skip, owner = 0, getattr(func, "__self__", None)
    if isinstance(func, Op):
        if isinstance(call := getattr(func.forward, "__self__", None), FunctionCall):  # its inputs are the tensors
            return [p for place, p in enumerate(parameters_of(call.function.apply)) if place in call.places]
        func, skip = func.rules if callable(func.rules) else next(filter(None, func.rules or []), None), 2  # grad, out
    elif hasattr(owner, "setup_context"):
        func, skip = owner.forward, not owner.setup_context  # type: ignore[union-attr]  # ctx
    try:
        found = list(inspect.signature(getattr(func, "forward", func)).parameters.values())[skip:]
    except (TypeError, ValueError):  # it is written in C
        return []
    return [p for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def arguments(func: Any, args: tuple[Any, ...]) -> Named:
    names = {i: p.name for i, p in enumerate(parameters_of(func)) if p.name != "self"}
    return [(names.get(i, f"input{i}"), x) for i, x in enumerate(args)]


def by_name(things: Named) -> dict[str, Any]:
    """What is in a dict goes by its key, as W1 for params['W1'], unless something else does too."""
    keys = [re.sub(r".*\['([^']+)'\]$", r"\1", path) for path, _ in things]
    named: dict[str, Any] = {}
    for key, (path, thing) in zip(keys, things, strict=True):
        name = key if keys.count(key) == 1 else path
        named[f"{name}#{len(named)}" if name in named else name] = thing  # two closures may each have a w
    return named


def search(roots: Named, parts: Callable[[str, Any], Named]) -> Named:
    """The roots, their parts, the parts of those, and so on. Each is found once, by the shortest way."""
    found, pending = {}, list(roots)
    for path, item in pending:
        if id(item) not in found and not isinstance(item, int | float | str | ModuleType | type | None):
            found[id(item)] = path.lstrip("."), item
            pending += parts(path, item)
    return list(found.values())


def contents(path: str, item: Any) -> Named:
    """What a container or a module holds."""
    if isinstance(item, list | tuple | dict):
        return [(f"{path}[{key!r}]", x) for key, x in entries(item)]
    if isinstance(item, partial):
        return [(path, item.func), *arguments(item.func, item.args), *item.keywords.items()]
    return [(f"{path}.{key}", x) for key, x in getattr(item, "named_parameters", list)()]


def _references(path: str, item: Any) -> Named:
    """Its contents, and whatever else using it may use."""
    if isinstance(item, list | tuple | dict) and len(item) > 1000:  # data, and not state
        return []
    if isinstance(item, Generator):
        item.words(0)  # this draws nothing, but makes the stream if it has not been made yet
    if isinstance(item, np.random.Generator):
        return [(path, item.bit_generator)]
    if isinstance(item, MethodType):
        return [(path, item.__func__), (path, item.__self__), *_attributes(path, item.__self__)]
    if isinstance(item, FunctionType):
        cells = zip(item.__code__.co_freevars, item.__closure__ or (), strict=True)
        used = [(name, cell.cell_contents) for name, cell in cells if cell != CellType()]
        is_library = str(item.__module__).startswith(("tinygrad_edu.", "numpy"))
        names = [] if is_library else _names(item.__code__)
        used += [(name, item.__globals__.get(name)) for name in names]
        attributes = [found for path, x in used for name in names for found in _attribute(path, x, name)]
        return [*used, *attributes, ("defaults", item.__defaults__)]
    if _keeps_state(item):
        return [*contents(path, item), (path, getattr(item, "forward", None)), *_attributes(path, item)]
    return contents(path, item)


def _attribute(path: str, item: Any, name: str) -> Named:
    """`item.name`, found without running a property. A method stands for its object, and so takes its path."""
    method = getattr(type(item), name, None)
    if isinstance(method, FunctionType) and not isinstance(item, Tensor):
        return [(path, MethodType(method, item))]
    return [(f"{path}.{name}", getattr(item, "__dict__", {}).get(name))]


def _attributes(path: str, item: Any) -> Named:
    return [(f"{path}.{name}", x) for name, x in getattr(item, "__dict__", {}).items()]


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that some code names."""
    return [*code.co_names, *(name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part))]
