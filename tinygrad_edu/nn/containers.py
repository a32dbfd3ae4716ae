"""Modules that hold other modules, or parameters, by position or by name."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from ..tensor import Tensor
from .module import Module
from .parameter import Parameter


class _Container(Module):
    """Items are attributes, so that they are found, and named, as any others are."""

    _kind: type = Module

    def _items(self) -> dict[str, Any]:
        return {name: item for name, item in vars(self).items() if isinstance(item, self._kind)}

    def _checked(self, item: Any) -> Any:
        if self._kind is Parameter and isinstance(item, Tensor) and not isinstance(item, Parameter):
            item = Parameter(item)
        if not isinstance(item, self._kind):
            raise TypeError(
                f"{type(self).__name__} holds {self._kind.__name__}s, but got {item!r:.60}. "
                "Write nn.ReLU() rather than nn.ReLU, and unpack a list of layers with *."
            )
        return item

    def _put(self, name: str, item: Any) -> None:
        if hasattr(type(self), name):
            raise KeyError(f"'{name}' already means something else on a {type(self).__name__}. Choose another name.")
        setattr(self, name, self._checked(item))

    def __len__(self) -> int:
        return len(self._items())

    def _child_lines(self) -> list[str]:
        if self._kind is Module:
            return super()._child_lines()
        sizes = {name: f"{p.dtype} of size {'x'.join(map(str, p.shape))}" for name, p in self._items().items()}
        return [f"({name}): Parameter containing: [{size}]" for name, size in sizes.items()]


class _List(_Container):
    def __iter__(self) -> Iterator[Any]:
        return iter(self._items().values())

    def __getitem__(self, index: Any) -> Any:
        return type(self)(list(self)[index]) if isinstance(index, slice) else list(self)[index]

    def __setitem__(self, index: int, item: Any) -> None:
        self._put(list(self._items())[index], item)

    def __delitem__(self, index: Any) -> None:
        items = list(self)
        del items[index]
        self._renumber(items)

    def insert(self, index: int, item: Any, /) -> Self:
        items = list(self)
        return self._renumber([*items[:index], self._checked(item), *items[index:]])

    def append(self, item: Any, /) -> Self:
        return self.extend([item])

    def extend(self, items: Iterable[Any], /) -> Self:
        free = (name for name in map(str, itertools.count(len(self))) if name not in vars(self))
        for item in list(items):
            self._put(next(free), item)
        return self

    __iadd__ = extend

    def _renumber(self, items: list[Any]) -> Self:
        for name in self._items():
            delattr(self, name)
        return self.extend(items)


class _Dict(_Container):
    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __getitem__(self, key: str) -> Any:
        return self._items()[key]

    def __setitem__(self, key: str, item: Any) -> None:
        self._put(key, item)

    def __delitem__(self, key: str) -> None:
        delattr(self, key)

    def keys(self) -> Iterable[str]:
        return self._items().keys()

    def values(self) -> Iterable[Any]:
        return self._items().values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._items().items()

    def update(self, items: Any, /) -> None:
        if self._kind is Parameter and type(items) is dict:
            items = sorted(items.items())  # PyTorch sorts these, which decides the order of parameters()
        for key, item in dict(items).items():
            self[key] = item


class Sequential(_List):
    """Layers applied one after another. Pass them one by one, or as a dict that names them."""

    def __init__(self, *layers: Any) -> None:
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            for name, layer in layers[0].items():
                self._put(name, layer)
        else:
            self.extend(layers)

    def __getitem__(self, index: Any) -> Any:
        return Sequential(dict(list(self._items().items())[index])) if isinstance(index, slice) else list(self)[index]

    def forward(self, input: Any) -> Any:
        for layer in vars(self).values():
            if isinstance(layer, Module):
                input = layer(input)
        return input


class ModuleList(_List):
    """A list of layers. A plain list is found too; this one also works in PyTorch."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        self.extend(modules or ())

    def _child_lines(self) -> list[str]:
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            n = len(list(run))
            lines.append(f"({start}): {text}" if n == 1 else f"({start}-{start + n - 1}): {n} x {text}")
            start += n
        return lines


class ModuleDict(_Dict):
    """Layers by name."""

    def __init__(self, modules: Any = None) -> None:
        self.update(modules or {})


class ParameterList(_List):
    """A list of parameters."""

    _kind = Parameter

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        self.extend(values or ())


class ParameterDict(_Dict):
    """Parameters by name."""

    _kind = Parameter

    def __init__(self, parameters: Any = None) -> None:
        self.update(parameters or {})
