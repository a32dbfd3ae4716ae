"""The base class of layers and models."""

import textwrap
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial
from reprlib import recursive_repr
from typing import Any, NamedTuple, Self

import numpy as np

from ..tensor import Tensor
from ..tensor.errors import ShapeError
from ..tensor.inside import clear_grad
from ..tensor.methods.conversions import target_dtype
from ..tensor.methods.tracking import RemovableHandle
from ..tensor.modes import mode, no_grad
from ..tensor.scopes import has_variables, run_and_name
from .members import Holder
from .parameter import Uninitialized

_is_descending = ContextVar("is_descending", default=False)  # True while train() or apply() is inside a child


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class Module(Holder):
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
    _forward_hooks: Mapping[int, Callable[..., Any]] = {}
    _has_variables = False  # in its forward, whose names a picture should use

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._has_variables = has_variables(cls.forward)

    def __init__(self, *misplaced: Any) -> None:
        """There is nothing to set up. Arguments that get this far were probably meant for a call."""
        if misplaced:
            raise _not_settings(self)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward method. Define one, and check its spelling.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = mode.call
        mode.call = weakref.ref(self), type(self), outer  # each op notes this, for drawing
        try:
            output = run_and_name(self.forward, args, kwargs) if self._has_variables else self.forward(*args, **kwargs)
        except ShapeError as error:
            error.layer = self if error.layer is None else error.layer
            if outer is None:
                error.args = (f"In {self._path_to(error.layer)}: {error}",)
            raise
        finally:
            mode.call = outer
        for hook in tuple(self._forward_hooks.values()):  # a copy, since a hook may remove itself
            result = hook(self, args, output)
            output = output if result is None else result
        return output

    def register_forward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, inputs, output)` after each forward pass. If it returns something, that is the output."""
        hooks = vars(self).setdefault("_forward_hooks", {})
        return RemovableHandle(hooks, partial(hook))  # wrapped, or a hook that is a Module would count as a member

    def _path_to(self, layer: Any) -> str:
        path = next((name for name, module in self.named_modules() if module is layer), "")
        kind = f"{type(layer).__name__}({layer.extra_repr()})"
        return f"layer {path} of {type(self).__name__}, {kind}" if path else kind

    # Changing all of it

    def _for_each_child(self, visit: Callable[["Module"], Any]) -> None:
        if not _is_descending.get():
            self._walk()  # once, at the top: it refuses a module that holds itself, on which this would never end
        token = _is_descending.set(True)
        try:
            for child in self.children():
                visit(child)
        finally:
            _is_descending.reset(token)

    def apply(self, fn: Callable[["Module"], Any]) -> Self:
        """Call `fn` on every submodule, and then on this one."""
        self._for_each_child(lambda child: child.apply(fn))
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch normalisation to their training behaviour."""
        if not isinstance(mode, int | np.bool):
            raise ValueError(f"train() only switches the mode, so it takes True or False, not a {type(mode).__name__}.")
        self.training = mode
        self._for_each_child(lambda child: child.train(mode))
        return self

    def eval(self) -> Self:
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            clear_grad(parameter, set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def to(self, *where: Any, **options: Any) -> Self:
        """Convert every float parameter and buffer to a dtype, in place."""
        dtype = target_dtype(*where, **options)
        if dtype and not dtype.is_floating_point:
            raise TypeError(f"Only floats can be trained, so a model cannot be converted to {dtype}.")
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

    def _tensors_to_save(self) -> dict[str, Tensor]:
        tensors, unsaved = {}, set[str]()
        for path, item in self._walk():
            if isinstance(item, Module):
                has_own_way = item is not self and type(item).state_dict is not Module.state_dict
                if has_own_way or hasattr(type(item), "get_extra_state"):
                    raise NotImplementedError(
                        f"{type(item).__name__} defines get_extra_state or state_dict, and what it adds there would "
                        "be lost. Keep that in a buffer, with register_buffer, or save it beside the state_dict."
                    )
                unsaved |= {f"{path}.{name}".lstrip(".") for name, saved in item._buffer_names.items() if not saved}
            elif item is not None and path not in unsaved:
                tensors[path] = item
        return tensors

    def state_dict(self) -> dict[str, Tensor]:
        """Parameters and buffers by path. They share the model's memory, so deep-copy it for a snapshot."""
        return OrderedDict((path, tensor.detach()) for path, tensor in self._tensors_to_save().items())

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
        """Copy saved values in. If any does not fit, none is copied."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"A state_dict is a dict, not a {type(state_dict).__name__}. Read one with tg.load(path).")
        own = self._tensors_to_save()
        missing = [key for key in own if key not in state_dict]
        extra = [key for key in state_dict if key not in own]
        faults = [f"it lacks {missing}"] if missing and strict else []
        faults += [f"it has extra {extra}"] if extra and strict else []
        for key, value in state_dict.items():
            if isinstance(value, Mapping) and own.keys() & value.keys():
                raise RuntimeError(f"This is a whole checkpoint. Pass the model's part of it: checkpoint[{key!r}].")
        shared = {key: state_dict[key] for key in own if key in state_dict}
        for key, value in shared.items():
            if not hasattr(value, "shape"):
                faults.append(f"its {key} is a {type(value).__name__}, not a tensor")
            elif tuple(value.shape) != own[key].shape and not isinstance(own[key], Uninitialized):
                faults.append(f"its {key} has shape {tuple(value.shape)}, not {tuple(own[key].shape)}")
        if faults:
            raise RuntimeError(
                f"This state_dict does not fit {type(self).__name__}: {'; '.join(faults)}. "
                "Build the model with the layers and sizes that it had when it was saved."
            )
        for key, value in shared.items():
            if isinstance(tensor := own[key], Uninitialized):
                if value.shape == (0,):  # it was saved before its first input too
                    continue
                tensor.materialize(tuple(value.shape))
            with no_grad():
                tensor.copy_(value)
        return IncompatibleKeys(missing, extra)

    # Printing

    _shown = ""  # a layer's settings, as a template for str.format

    def extra_repr(self) -> str:
        return self._shown.format_map(vars(self))

    def _child_lines(self) -> list[str]:
        return [f"({name}): {module!r}" for name, module in self._modules.items()]

    @recursive_repr()
    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_lines()
        body = "\n".join([extra, *children] if extra else children)
        return type(self).__name__ + (f"(\n{textwrap.indent(body, '  ')}\n)" if children else f"({extra})")


def fixed(name: str, value: Any, advice: str) -> Any:
    """A setting of PyTorch's of which we support one value. Any other is refused, whenever it is set."""

    def check(layer: Module, given: Any) -> None:
        if given != value:
            raise ValueError(f"{type(layer).__name__} supports only {name}={value!r}, not {given!r}. {advice}")

    return property(lambda layer: value, check)


def refuse_data(layer: Module, setting: Any) -> None:
    """Catch `nn.ReLU(x)`, which was meant to be `nn.ReLU()(x)`."""
    if isinstance(setting, Tensor):
        raise _not_settings(layer)


def _not_settings(layer: Module) -> TypeError:
    name = type(layer).__name__
    return TypeError(
        f"These arguments are not settings of {name}. To apply it, make it first and then call it: {name}(...)(x). "
        "If they are meant as settings, give them by name."
    )
