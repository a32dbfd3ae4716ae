"""How a Module finds its parameters, buffers and submodules: by looking at its attributes.

A member is a Module or a Parameter that is an attribute, or is anywhere in a list, tuple or dict that is one.
"""

from collections.abc import Callable, Iterator, Mapping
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
            _expect(Parameter, name, value)
        object.__setattr__(self, name, value)

    def add_module(self, name: str, module: "Holder | None") -> None:
        setattr(self, name, _expect(Holder, name, module))

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        setattr(self, name, _expect(Parameter, name, param))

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

    def _walk(self, prefix: str = "", above: tuple["Holder", ...] = ()) -> Iterator[tuple[str, Any]]:
        """This module and everything under it, with paths. What is shared comes once for each path."""
        if any(owner is self for owner in above):
            raise RuntimeError(
                f"This {type(self).__name__} holds itself, by way of {prefix}, so there is no telling which module "
                "owns which. Let a layer keep weakref.ref(owner), or pass the owner to its forward."
            )
        members = self._members()
        yield prefix, self
        dot = prefix + "." if prefix else ""
        yield from ((dot + name, item) for name, item in members if isinstance(item, Parameter))
        buffers = ((name, getattr(self, name, None)) for name in self._buffer_names)
        yield from ((dot + name, item) for name, item in buffers if item is not None)
        for name, item in members:
            if isinstance(item, Holder):
                yield from item._walk(dot + name, (*above, self))

    def _named(self, test: Callable[[Any], bool], prefix: str, recurse: bool = True) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, item in self._walk(prefix):
            if not recurse and isinstance(item, Holder) and item is not self:
                return
            if test(item) and id(item) not in seen:
                seen.add(id(item))
                yield path, item

    def named_parameters(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Parameter]]:
        return self._named(lambda item: isinstance(item, Parameter), prefix, recurse)

    def named_buffers(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Tensor]]:
        return self._named(lambda item: not isinstance(item, Holder | Parameter), prefix, recurse)

    def named_modules(self, *, prefix: str = "") -> Iterator[tuple[str, Any]]:
        return self._named(lambda item: isinstance(item, Holder), prefix)

    def named_children(self) -> Iterator[tuple[str, Any]]:
        list(self._walk())  # refuses a module that holds itself, on which train() and apply() would never end
        first_names: dict[Holder, str] = {}
        for name, module in self._modules.items():
            first_names.setdefault(module, name)
        return ((name, module) for module, name in first_names.items())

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


def _expect(kind: type, name: str, value: Any) -> Any:
    if value is not None and not isinstance(value, kind):
        remedy = (
            f"Wrap it in nn.Parameter, or assign it to {name}.data"
            if kind is Parameter
            else "Pass a layer, such as nn.ReLU()"
        )
        wanted = "Parameter" if kind is Parameter else "Module"
        raise TypeError(
            f"'{name}' must be a {wanted}: a {type(value).__name__} would never be trained or saved. {remedy}."
        )
    return value


def members_in(path: str, box: Any, opened: set[int]) -> Iterator[tuple[str, Any]]:
    """The layers and parameters in nested lists, tuples and dicts."""
    keys, items = (box, box.values()) if isinstance(box, dict) else (range(len(box)), box)
    # A corpus has a million items but only one type, so this spares looking at each of them in Python.
    is_data = not any(issubclass(kind, MEMBERS + BOXES) for kind in set(map(type, items)))
    if is_data or id(box) in opened:
        return
    opened.add(id(box))
    for key, item in zip(keys, items, strict=True):
        if isinstance(item, MEMBERS):
            yield f"{path}.{key}", item
        elif isinstance(item, BOXES):
            yield from members_in(f"{path}.{key}", item, opened)


def _reach(member: Any, found: set[int]) -> set[int]:
    """Adds the ids of a member, and of all that it leads to by attributes alone."""
    found.add(id(member))
    for item in vars(member).values() if isinstance(member, Holder) else ():
        if isinstance(item, MEMBERS) and id(item) not in found:
            _reach(item, found)
    return found
