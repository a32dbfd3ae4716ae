"""Calling a function many times from the same state, and leaving that state as it was.

The graph shows which parameters a function uses, but not its buffers, counters or random generators.
Those must be known before the first call changes them, so we follow the function's references.
"""

import functools
import inspect
import pickle
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ...ops import Array, Op
from ...tensor import Tensor, array_of, rebind
from ...tensor.dtypes import float64
from ...tensor.generator import Generator, default_generator
from ...tensor.modes import enable_grad, mode
from ..function import Function

DATA_SET = 100_000  # a tensor this large, met in a closure, is not state and is too dear to copy
Named = list[tuple[str, Any]]  # things, each with the code that leads to it, such as "model.weight"


class Sandbox:
    """The tensors, layers and random generators that a call can reach."""

    def __init__(self, roots: Named) -> None:
        self.reachable = search(roots, _references)
        self.tensors: dict[Tensor, tuple[dict[str, Any], Array]] = {}
        self.layers: list[tuple[Any, dict[str, Any]]] = []
        self.streams: list[tuple[Callable[[], Any], Callable[[Any], Any], bytes]] = []
        for item in [default_generator, np.random, random, *(item for _, item in self.reachable)]:
            if isinstance(item, Tensor):
                is_argument = any(item is root for _, root in roots)
                if is_argument or not (item.requires_grad or item.numel() > DATA_SET):
                    self.hold(item)
            elif stream := _stream(item):
                self.streams.append((*stream, pickle.dumps(stream[0]())))
            elif callable(item) and hasattr(item, "__dict__") and not isinstance(item, FunctionType | type):
                self.layers.append((item, vars(item).copy()))
        self.calls = 0

    def hold(self, tensor: Tensor) -> Array:
        """From now on the tensor stands for a float64 copy of its numbers.

        It stays the same object, so it makes no difference how the function gets hold of it.
        """
        if tensor not in self.tensors:
            numbers = np.array(array_of(tensor), float if tensor.is_floating_point() else None)
            self.tensors[tensor] = vars(tensor).copy(), numbers
        return self.tensors[tensor][1]

    def rewind(self) -> None:
        """Undo what the last call did. Each dropout mask then comes out the same."""
        if self.calls <= 1:  # reading a generator's state is slow, so go by what the first call drew from
            self.drawn_from = self._moved() if self.calls else []
        self.calls += 1
        self._restore(self.drawn_from)
        for tensor, (attributes, numbers) in self.tensors.items():
            tensor.__dict__ = {name: value for name, value in attributes.items() if not name.startswith("_")}
            rebind(tensor, numbers.copy("K"))

    def close(self) -> None:
        self._restore(self._moved())
        for tensor, (attributes, _) in self.tensors.items():
            tensor.__dict__ = attributes

    def _moved(self) -> list[Any]:
        return [(get, put, state) for get, put, state in self.streams if pickle.dumps(get()) != state]

    def _restore(self, streams: list[Any]) -> None:
        for _, put, state in streams:
            put(pickle.loads(state))
        for layer, attributes in self.layers:
            vars(layer).clear()
            vars(layer).update(attributes)


@contextmanager
def sandboxed(func: Any, args: tuple[Any, ...] = ()) -> Iterator[Sandbox]:
    """Inside, ops are recorded in float64, and a step out of a function's domain is no cause for alarm."""
    sandbox, dtype, watcher = Sandbox([*arguments(func, args), ("", func)]), mode.dtype, mode.watcher
    mode.dtype, mode.watcher = float64, None
    try:
        with enable_grad(), np.errstate(all="ignore"):
            yield sandbox
    finally:
        sandbox.close()
        mode.dtype, mode.watcher = dtype, watcher


def _stream(item: Any) -> tuple[Callable[[], Any], Callable[[Any], Any]] | None:
    """How to read and to set the state of a random generator."""
    if isinstance(item, Generator):
        return item.state, item.restore
    if item is np.random or isinstance(item, np.random.RandomState):
        return item.get_state, item.set_state
    if item is random or type(item) is random.Random:
        return item.getstate, item.setstate
    if isinstance(item, np.random.Generator):
        return lambda: item.bit_generator.state, functools.partial(setattr, item.bit_generator, "state")
    return None


# What a call can reach, and what to call it


def parameters_of(func: Any) -> list[inspect.Parameter]:
    """The positional parameters of a function, Module, Op or `Function.apply`, as its author wrote them."""
    skip, owner = 0, getattr(func, "__self__", None)
    if isinstance(func, Op):
        rules = [func.rules] if callable(func.rules) else func.rules
        func, skip = next(filter(None, rules or []), None), 2  # grad and out
    elif isinstance(owner, type) and issubclass(owner, Function):
        func, skip = owner.forward, not owner.setup_context  # ctx
    try:
        found = list(inspect.signature(getattr(func, "forward", func)).parameters.values())[skip:]
    except (TypeError, ValueError):  # it is written in C
        return []
    return [p for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def arguments(func: Any, args: tuple[Any, ...]) -> Named:
    names = {i: p.name for i, p in enumerate(parameters_of(func)) if p.name != "self"}
    return [(names.get(i, f"input{i}"), x) for i, x in enumerate(args)]


def short_names(paths: list[str]) -> list[str]:
    """What is in a dict goes by its key, as W1 for params['W1'], unless something else does too."""
    keys = [re.sub(r".*\['([^']+)'\]$", r"\1", path) for path in paths]
    uses = Counter(keys)
    names = [key if uses[key] == 1 else path for key, path in zip(keys, paths, strict=True)]
    uses = Counter(names)  # two closures may each have a w
    return [name if uses[name] == 1 else f"{name}#{i}" for i, name in enumerate(names)]


def entries(group: Any) -> list[tuple[Any, Any]]:
    """The keys and values of a dict, list or tuple."""
    return list(group.items() if isinstance(group, dict) else enumerate(group))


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
    if isinstance(item, functools.partial):
        return [(path, item.func), *arguments(item.func, item.args), *item.keywords.items()]
    if hasattr(item, "named_parameters"):
        return [(f"{path}.{key}", x) for key, x in item.named_parameters()]
    return []


def _references(path: str, item: Any) -> Named:
    """Its contents, and whatever else calling it may use."""
    if isinstance(item, list | tuple | dict) and len(item) > 1000:  # data, and not state
        return []
    if isinstance(item, MethodType):
        return [(path, item.__func__), (path, item.__self__), *_attributes(path, item.__self__)]
    if isinstance(item, FunctionType):
        cells = zip(item.__code__.co_freevars, item.__closure__ or (), strict=True)
        used = [(name, cell.cell_contents) for name, cell in cells if cell != CellType()]
        is_library = str(item.__module__).startswith(("tinygrad_edu.", "numpy"))
        names = [] if is_library else _names(item.__code__)
        used += [(name, item.__globals__.get(name)) for name in names]
        attributes = [(f"{path}.{name}", getattr(x, "__dict__", {}).get(name)) for path, x in used for name in names]
        return [*used, *attributes, ("defaults", item.__defaults__)]
    if callable(item):
        return [*contents(path, item), (path, getattr(item, "forward", None)), *_attributes(path, item)]
    return contents(path, item)


def _attributes(path: str, item: Any) -> Named:
    return [(f"{path}.{name}", x) for name, x in getattr(item, "__dict__", {}).items()]


def _names(code: CodeType) -> list[str]:
    inner = [name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const)]
    return [*code.co_names, *inner]
