"""Calling a function many times from the same state, and leaving that state as it was."""

import functools
import pickle
import random
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...ops import Array
from ...tensor import Tensor
from ...tensor.dtypes import float64, get_default_dtype, set_default_dtype
from ...tensor.generator import Generator, default_generator
from ...tensor.modes import enable_grad, mode

DATA_SET = 100_000  # a tensor this large, met in a closure, is not state and is too dear to copy


class Sandbox:
    """The tensors, layers and random generators that a call can reach."""

    def __init__(self, func: Any, args: tuple[Any, ...]) -> None:
        self.tensors: dict[Tensor, tuple[dict[str, Any], Array]] = {}
        self.layers: list[tuple[Any, dict[str, Any]]] = []
        self.streams: list[tuple[Callable[[], Any], Callable[[Any], Any], bytes]] = []
        for item in [default_generator, np.random, random, *_reachable(func, *args)]:
            if isinstance(item, Tensor):
                if any(item is x for x in args) or not (item.requires_grad or item.numel() > DATA_SET):
                    self.hold(item)
            elif stream := _stream(item):
                self.streams.append((*stream, pickle.dumps(stream[0]())))
            elif callable(item) and hasattr(item, "__dict__") and not isinstance(item, types.FunctionType | type):
                self.layers.append((item, vars(item).copy()))
        self.calls = 0
        self.drawn_from = self.streams[:0]

    def hold(self, tensor: Tensor) -> Array:
        """From now on the tensor stands for a float64 copy of its numbers.

        It stays the same object, so it makes no difference how the function gets hold of it.
        """
        if tensor not in self.tensors:
            numbers = np.array(tensor._array, float if tensor.is_floating_point() else None)
            self.tensors[tensor] = vars(tensor).copy(), numbers
        return self.tensors[tensor][1]

    def rewind(self) -> None:
        """Undo what the last call did. Each dropout mask then comes out the same."""
        if self.calls == 1:
            self.drawn_from = self._moved()
        self.calls += 1
        self._restore(self.drawn_from)
        for tensor, (attributes, numbers) in self.tensors.items():
            tensor.__dict__ = {name: value for name, value in attributes.items() if name[0] != "_"}
            tensor._array, tensor._node = numbers.copy("K"), None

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
def sandboxed(func: Any, args: tuple[Any, ...]) -> Iterator[Sandbox]:
    """Inside, ops are recorded in float64, and a step out of a function's domain is no cause for alarm."""
    sandbox, dtype, watcher = Sandbox(func, args), get_default_dtype(), mode.watcher
    set_default_dtype(float64)
    mode.watcher = None
    try:
        with enable_grad(), np.errstate(all="ignore"):
            yield sandbox
    finally:
        sandbox.close()
        set_default_dtype(dtype)
        mode.watcher = watcher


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


def _reachable(*roots: Any) -> list[Any]:
    found, seen = list(roots), set(map(id, roots))
    for item in found:
        for part in _parts(item):
            if id(part) not in seen and not isinstance(part, int | float | str | types.ModuleType | type | None):
                seen.add(id(part))
                found.append(part)
    return found


def _parts(item: Any) -> list[Any]:
    """What a function refers to, or what a layer or a short container holds."""
    if isinstance(item, list | tuple | dict):
        return [] if len(item) > 1000 else list(item.values() if isinstance(item, dict) else item)
    if isinstance(item, types.MethodType):
        return [item.__func__, item.__self__, *getattr(item.__self__, "__dict__", {}).values()]
    if isinstance(item, functools.partial):
        return [item.func, item.args, item.keywords]
    if isinstance(item, types.FunctionType):
        cells = [cell.cell_contents for cell in item.__closure__ or () if cell != types.CellType()]
        names = [] if str(item.__module__).startswith(("tinygrad_edu.", "numpy")) else _names(item.__code__)
        used = [*cells, *map(item.__globals__.get, names)]
        attributes = [getattr(value, "__dict__", {}).get(name) for value in used if value is not None for name in names]
        return [*used, *attributes, item.__defaults__]
    if callable(item) and not isinstance(item, type):
        code = [getattr(item, name, None) for name in ("forward", "__wrapped__")]
        return [*code, *getattr(item, "__dict__", {}).values()]
    return []


def _names(code: types.CodeType) -> list[str]:
    inner = [name for const in code.co_consts if isinstance(const, types.CodeType) for name in _names(const)]
    return [*code.co_names, *inner]
