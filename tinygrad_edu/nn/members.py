"""How a Module finds its parameters, buffers and submodules: by looking at its attributes.

A member is a Module or a Parameter that is an attribute, or is anywhere in a list, tuple or dict that is one.
"""

import gc
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..tensor import Tensor
from .parameter import Parameter


class Holder:
    """The half of Module that knows what it holds."""

    _buffer_names: Mapping[str, bool] = {}  # for each, whether it is saved in the state_dict

    if TYPE_CHECKING:  # register_buffer makes attributes that a type checker cannot see

        def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Parameter):
            _require_parameter(name, value)
        object.__setattr__(self, name, value)

    def add_module(self, name: str, module: "Holder | None") -> None:
        if not isinstance(module, Holder | None):
            raise TypeError(f"'{name}' must be a Module, not a {type(module).__name__}. Pass one such as nn.ReLU().")
        setattr(self, name, module)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        _require_parameter(name, param)
        setattr(self, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is saved with the model but not trained, such as a running mean."""
        self._buffer_names = {**self._buffer_names, name: persistent}
        setattr(self, name, tensor)

    def _members(self) -> list[tuple[str, Any]]:
        """Its own parameters and submodules, with their names."""
        direct = [(name, value) for name, value in vars(self).items() if isinstance(value, MEMBERS)]
        boxes = [(name, value) for name, value in vars(self).items() if isinstance(value, BOXES)]
        listed = [found for name, box in boxes for found in members_in(name, box, set())]
        # What attributes alone lead to has a name already, which is the one that PyTorch would save.
        named = _reach(self, set()) if listed else set()
        return direct + [(name, item) for name, item in listed if id(item) not in named]

    def _walk(self, path: str = "", recurse: bool = True, above: tuple[int, ...] = ()) -> list[tuple[str, Any]]:
        """This module and everything under it, with paths. What is shared comes once for each path."""
        if id(self) in above:
            raise RuntimeError(
                f"This {type(self).__name__} holds itself, by way of {path}, so there is no telling which module "
                "owns which. Let a layer keep weakref.ref(owner), or pass the owner to its forward."
            )
        prefix, members = path + "." if path else "", self._members()
        found: list[tuple[str, Any]] = [(path, self)]
        found += [(prefix + name, item) for name, item in members if isinstance(item, Parameter)]
        found += [(prefix + name, getattr(self, name, None)) for name in self._buffer_names]
        for name, item in members:
            if recurse and isinstance(item, Holder):
                found += item._walk(prefix + name, above=(*above, id(self)))
        return found

    def named_parameters(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Parameter]]:
        return _once_each(Parameter, self._walk(prefix, recurse))

    def named_buffers(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Tensor]]:
        tensors = _once_each(Tensor, self._walk(prefix, recurse))
        return ((path, item) for path, item in tensors if not isinstance(item, Parameter))

    def named_modules(self, *, prefix: str = "") -> Iterator[tuple[str, Any]]:
        return _once_each(Holder, self._walk(prefix))

    def named_children(self) -> Iterator[tuple[str, Any]]:
        return _once_each(Holder, self._members())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (item for _, item in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (item for _, item in self.named_buffers(recurse=recurse))

    def modules(self) -> Iterator[Any]:
        return (item for _, item in self.named_modules())

    def children(self) -> Iterator[Any]:
        return (item for _, item in self.named_children())

    @property
    def _modules(self) -> dict[str, Any]:
        return _Registry(self, Holder)

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return _Registry(self, Parameter)


MEMBERS = (Holder, Parameter)
BOXES = (list, tuple, dict)


class _Registry(dict[str, Any]):
    """PyTorch's `_modules` and `_parameters`, which textbooks read and change."""

    def __init__(self, module: Holder, kind: type) -> None:
        super().__init__((name, item) for name, item in module._members() if isinstance(item, kind))
        self.module = module

    def __setitem__(self, name: str, item: Any) -> None:
        setattr(self.module, name, item)

    def __delitem__(self, name: str) -> None:
        delattr(self.module, name)

    def pop(self, name: str, *default: Any) -> Any:
        return vars(self.module).pop(name, *default)

    def update(self, *args: Any, **named: Any) -> None:
        vars(self.module).update(*args, **named)


def _require_parameter(name: str, value: Any) -> None:
    if not isinstance(value, Parameter | None):
        raise TypeError(
            f"'{name}' must be a Parameter: a {type(value).__name__} would never be trained or saved. "
            f"Wrap it in nn.Parameter, or assign it to {name}.data."
        )


def _once_each(kind: type, named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The items of one kind, each with its first name."""
    seen = set()
    for name, item in named:
        if isinstance(item, kind) and id(item) not in seen:
            seen.add(id(item))
            yield name, item


def members_in(path: str, box: Any, opened: set[int]) -> Iterator[tuple[str, Any]]:
    """The layers and parameters in nested lists, tuples and dicts."""
    # Python's garbage collector tracks only what might hold a layer. Asking it spares a look at each word of a corpus.
    items = box.values() if isinstance(box, dict) else box
    is_data = not gc.is_tracked(box) or not any(map(gc.is_tracked, items))
    if is_data or id(box) in opened:
        return
    opened.add(id(box))
    for key, item in box.items() if isinstance(box, dict) else enumerate(box):
        if isinstance(item, MEMBERS):
            yield f"{path}.{key}", item
        elif isinstance(item, BOXES) and gc.is_tracked(item):
            yield from members_in(f"{path}.{key}", item, opened)


def _reach(member: Any, found: set[int]) -> set[int]:
    """Adds the ids of a member, and of all that it leads to by attributes alone."""
    found.add(id(member))
    for item in vars(member).values() if isinstance(member, Holder) else ():
        if isinstance(item, MEMBERS) and id(item) not in found:
            _reach(item, found)
    return found
