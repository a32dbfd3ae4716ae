"""How a Module finds its parameters, buffers and submodules: by looking at its attributes."""

import itertools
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
        """Its own parameters and submodules, with those kept in plain lists, tuples and dicts."""
        members, packed = [], []
        for name, value in vars(self).items():
            if isinstance(value, Holder | Parameter):
                members.append((name, value))
            elif isinstance(value, list | tuple | dict):
                packed += _unpack(name, value)
        if packed:  # such a list is often just a second name for layers that are already known
            known = {id(item) for _, member in members for item in _reachable(member)}
            # Nor is a module that holds this one its child.
            members += [(name, item) for name, item in packed if id(item) not in known and not _holds(item, self)]
        return members

    def _walk(self, prefix: str = "", above: tuple["Holder", ...] = ()) -> Iterator[tuple[str, Any]]:
        """This module and everything under it, with paths. What is shared comes once for each path."""
        members = self._members()
        yield prefix, self
        dot = prefix + "." if prefix else ""
        yield from ((dot + name, item) for name, item in members if isinstance(item, Parameter))
        buffers = ((name, getattr(self, name, None)) for name in self._buffer_names)
        yield from ((dot + name, item) for name, item in buffers if item is not None)
        for name, item in members:
            if isinstance(item, Holder) and item is not self and item not in above:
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


class _Registry(dict[str, Any]):
    """PyTorch's `_modules` and `_parameters`, which textbooks read and assign to."""

    def __init__(self, module: Holder, kind: type) -> None:
        super().__init__((name, item) for name, item in module._members() if isinstance(item, kind))
        self.module = module

    def __setitem__(self, name: str, item: Any) -> None:
        setattr(self.module, name, item)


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


def _unpack(path: str, value: Any) -> list[tuple[str, Any]]:
    """The layers and parameters in nested lists, tuples and dicts."""
    if isinstance(value, Holder | Parameter):
        return [(path, value)]
    if not isinstance(value, list | tuple | dict):
        return []
    # A corpus or a log of losses is not worth searching to its end, so its first items decide.
    kinds = set(map(type, itertools.islice(value.values() if isinstance(value, dict) else value, 100)))
    found: list[tuple[str, Any]] = []
    if any(issubclass(kind, Holder | Parameter | list | tuple | dict) for kind in kinds):
        for n, (key, item) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
            found += _unpack(f"{path}.{key}", item)
            if n > 100 and not found:
                break
    return found


def _reachable(member: Any) -> list[Any]:
    """A member, and all that it holds by attribute."""
    inside = vars(member).values() if isinstance(member, Holder) else ()
    return [member, *(found for item in inside if isinstance(item, Holder | Parameter) for found in _reachable(item))]


def _holds(item: Any, module: Holder) -> bool:
    return any(found is module for found in _reachable(item))
