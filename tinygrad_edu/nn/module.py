"""The base class of layers and models."""

import itertools
import textwrap
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from ..engine.errors import ShapeError
from ..engine.methods.conversions import target_dtype
from ..engine.modes import mode, no_grad
from ..engine.tensor import Tensor
from .parameter import Parameter, UninitializedParameter


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        return (
            "_IncompatibleKeys(missing_keys={}, unexpected_keys={})".format(*self)
            if any(self)
            else "<All keys matched successfully>"
        )


class Module:
    """A function with parameters. Keep layers and Parameters as attributes, and define `forward`.

    >>> class Scale(tg.nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = tg.nn.Parameter(tg.tensor(2.0))
    ...
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> [name for name, _ in Scale().named_parameters()]
    ['factor']
    """

    training = True
    _buffer_names: Mapping[str, bool] = {}  # for each, whether it is saved in the state_dict

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward method. Define one, and check its spelling.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = mode.call
        mode.call = weakref.ref(self), type(self), outer  # each op notes this, for drawing
        try:
            return self.forward(*args, **kwargs)
        except ShapeError as error:
            error.layer = self if error.layer is None else error.layer
            if outer is None:
                error.args = (f"In {self._path_to(error.layer)}: {error}",)
            raise
        finally:
            mode.call = outer

    def _path_to(self, layer: "Module") -> str:
        path = next((name for name, module in self.named_modules() if module is layer), "")
        kind = f"{type(layer).__name__}({layer.extra_repr()})"
        return f"layer {path} of {type(self).__name__}, {kind}" if path else kind

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Parameter):
            _expect(Parameter, name, value)
        object.__setattr__(self, name, value)

    def add_module(self, name: str, module: "Module | None") -> None:
        setattr(self, name, _expect(Module, name, module))

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        setattr(self, name, _expect(Parameter, name, param))

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is saved with the model but not trained, such as a running mean."""
        self._buffer_names = {**self._buffer_names, name: persistent}
        setattr(self, name, tensor)

    # What a module holds

    def _members(self) -> list[tuple[str, Any]]:
        """Its own parameters and submodules, with those kept in plain lists, tuples and dicts."""
        members, packed = [], []
        for name, value in vars(self).items():
            if isinstance(value, Module | Parameter):
                members.append((name, value))
            elif isinstance(value, list | tuple | dict):
                packed += _unpack(name, value)
        if packed:  # such a list is often just a second name for layers that are already known
            known = {id(item) for _, member in members for item in _reachable(member)}
            # Nor is a module that holds this one its child.
            members += [(name, item) for name, item in packed if id(item) not in known and not _holds(item, self)]
        return members

    def _walk(self, prefix: str = "", above: tuple["Module", ...] = ()) -> Iterator[tuple[str, Any]]:
        """This module and everything under it, with paths. What is shared comes once for each path."""
        members = self._members()
        yield prefix, self
        dot = prefix + "." if prefix else ""
        yield from ((dot + name, item) for name, item in members if isinstance(item, Parameter))
        buffers = ((name, getattr(self, name, None)) for name in self._buffer_names)
        yield from ((dot + name, item) for name, item in buffers if item is not None)
        for name, item in members:
            if isinstance(item, Module) and item is not self and item not in above:
                yield from item._walk(dot + name, (*above, self))

    def _named(self, test: Callable[[Any], bool], prefix: str, recurse: bool = True) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, item in self._walk(prefix):
            if not recurse and isinstance(item, Module) and item is not self:
                return
            if test(item) and id(item) not in seen:
                seen.add(id(item))
                yield path, item

    def named_parameters(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Parameter]]:
        return self._named(lambda item: isinstance(item, Parameter), prefix, recurse)

    def named_buffers(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Tensor]]:
        return self._named(lambda item: not isinstance(item, Module | Parameter), prefix, recurse)

    def named_modules(self, *, prefix: str = "") -> Iterator[tuple[str, "Module"]]:
        return self._named(lambda item: isinstance(item, Module), prefix)

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        first_names: dict[Module, str] = {}
        for name, module in self._modules.items():
            first_names.setdefault(module, name)
        return ((name, module) for module, name in first_names.items())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (item for _, item in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (item for _, item in self.named_buffers(recurse=recurse))

    def modules(self) -> Iterator["Module"]:
        return (item for _, item in self.named_modules())

    def children(self) -> Iterator["Module"]:
        return (item for _, item in self.named_children())

    @property
    def _modules(self) -> dict[str, "Module"]:
        return _Registry(self, Module)

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return _Registry(self, Parameter)

    # Changing all of it

    def apply(self, fn: Callable[["Module"], Any]) -> Self:
        """Call `fn` on every submodule, and then on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch normalisation to their training behaviour."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            parameter._clear_grad(set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def to(self, *where: Any, **options: Any) -> Self:
        """Convert every float parameter and buffer to a dtype, in place."""
        dtype = target_dtype(*where, **options)
        for tensor in (*self.parameters(), *self.buffers()):
            if dtype and tensor.is_floating_point():
                tensor.data = tensor.data.to(dtype)
                tensor.grad = None if tensor.grad is None else tensor.grad.to(dtype)
        return self

    def cpu(self) -> Self:
        return self

    def cuda(self, device: Any = None) -> Self:
        return self.to("cuda")

    def float(self) -> Self:
        return self.to(dtype="float32")

    def double(self) -> Self:
        return self.to(dtype="float64")

    # Saving and loading

    def _state(self) -> dict[str, Tensor]:
        found = dict(self._walk())
        for path, item in list(found.items()):
            if isinstance(item, Module):
                del found[path]
                for name in (name for name, saved in item._buffer_names.items() if not saved):
                    found.pop(f"{path}.{name}".lstrip("."), None)
        return found

    def state_dict(self) -> dict[str, Tensor]:
        """Parameters and buffers by path. They share the model's memory, so deep-copy it for a snapshot."""
        return OrderedDict((path, tensor.detach()) for path, tensor in self._state().items())

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
        """Copy saved values in. If any does not fit, none is copied."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(
                f"A state_dict is a dict, not a {type(state_dict).__name__}. Read a file with tg.load(path)."
            )
        own = self._state()
        inner = [key for key, value in state_dict.items() if isinstance(value, Mapping) and own.keys() & value.keys()]
        if inner:
            raise RuntimeError(f"This is a whole checkpoint. Pass the model's part of it: checkpoint[{inner[0]!r}].")
        keys = IncompatibleKeys(
            [key for key in own if key not in state_dict], [key for key in state_dict if key not in own]
        )
        shared = {key: state_dict[key] for key in own if key in state_dict}
        faults = [
            f"{what} {names}"
            for what, names in zip(("it lacks", "it has extra"), keys, strict=True)
            if names and strict
        ]
        for key, value in shared.items():
            if not hasattr(value, "shape"):
                faults.append(f"its {key} is a {type(value).__name__}, not a tensor")
            elif tuple(value.shape) != own[key].shape and not isinstance(own[key], UninitializedParameter):
                faults.append(f"its {key} has shape {tuple(value.shape)}, not {tuple(own[key].shape)}")
        if faults:
            raise RuntimeError(
                f"This state_dict does not fit {type(self).__name__}: {'; '.join(faults)}. "
                "Build the model with the layers and sizes that it had when it was saved."
            )
        with no_grad():
            for key, value in shared.items():
                if isinstance(tensor := own[key], UninitializedParameter):
                    tensor.materialize(tuple(value.shape))
                tensor.copy_(value)
        return keys

    # Printing

    _shown = ""  # a layer's settings, as a template for str.format

    def extra_repr(self) -> str:
        return self._shown.format_map(vars(self))

    def _child_lines(self) -> list[str]:
        return [f"({name}): {module!r}" for name, module in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_lines()
        body = "\n".join([extra, *children] if extra else children)
        return type(self).__name__ + (f"(\n{textwrap.indent(body, '  ')}\n)" if children else f"({extra})")


class _Registry(dict[str, Any]):
    """PyTorch's `_modules` and `_parameters`, which textbooks read and assign to."""

    def __init__(self, module: Module, kind: type) -> None:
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
        raise TypeError(
            f"'{name}' must be a {kind.__name__}: a {type(value).__name__} would never be trained or saved. {remedy}."
        )
    return value


def _unpack(path: str, value: Any) -> list[tuple[str, Any]]:
    """The layers and parameters in nested lists, tuples and dicts."""
    if isinstance(value, Module | Parameter):
        return [(path, value)]
    if not isinstance(value, list | tuple | dict):
        return []
    # A corpus or a log of losses is not worth searching to its end, so its first items decide.
    kinds = set(map(type, itertools.islice(value.values() if isinstance(value, dict) else value, 100)))
    found: list[tuple[str, Any]] = []
    if any(issubclass(kind, Module | Parameter | list | tuple | dict) for kind in kinds):
        for n, (key, item) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
            found += _unpack(f"{path}.{key}", item)
            if n > 100 and not found:
                break
    return found


def _reachable(member: Any) -> list[Any]:
    """A member, and all that it holds by attribute."""
    inside = vars(member).values() if isinstance(member, Module) else ()
    return [member, *(found for item in inside if isinstance(item, Module | Parameter) for found in _reachable(item))]


def _holds(item: Any, module: Module) -> bool:
    return any(found is module for found in _reachable(item))
