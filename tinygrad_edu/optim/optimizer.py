"""What all optimizers share: groups of parameters, their settings, and a state for each."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ..ops import Array
from ..tensor import Tensor
from ..tensor.creation import full_like
from ..tensor.inside import clear_grad, grad_of, memory_of, note_write
from ..tensor.modes import Watcher, enable_grad, mode, report_escape

Group = dict[str, Any]  # some parameters, under "params", and their settings
OPTIONAL = ("maximize", "decoupled_weight_decay")  # settings that a saved state may lack
MISFIT = "This state was saved for another optimizer or model"
_NOBODY = Watcher()  # it just does as it is asked


def _as_float(group: Group, name: str) -> float:
    return float(group[name])  # a schedule may have put a tensor there


def _counted(state: dict[str, Any], name: str) -> int:
    state[name] = count = int(state.get(name, 0)) + 1
    return count


class Optimizer:
    """Subclass this and define `update`, or override `step` as you would in PyTorch.

    `params` is tensors, or dicts such as `{"params": ..., "lr": 0.1}` that override `defaults`.
    """

    def __init__(self, params: Iterable[Any], defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor) or not isinstance(params, Iterable):
            raise TypeError("An optimizer takes a list of tensors: pass model.parameters(), or [w, b].")
        self.defaults, self.param_groups = defaults, list[Group]()
        self.state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
        if not (params := list(params)):
            raise ValueError("There are no parameters to optimize. Are the model's weights wrapped in nn.Parameter?")
        for group in params if isinstance(params[0], dict) else [{"params": params}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("A set has no fixed order, so its saved state could not be restored. Pass a list.")
        given = [given] if isinstance(given, Tensor) else given
        params = [p[1] if isinstance(p, tuple) else p for p in given]  # named_parameters() gives pairs
        for p in params:
            if not isinstance(p, Tensor):
                raise TypeError(f"An optimizer updates tensors, not a {type(p).__name__}. Pass model.parameters().")
            if not p.is_leaf:
                raise ValueError(
                    "This tensor is the result of an op, so training would not change what it came from. "
                    "Make it a leaf, as in (tg.randn(3) * 0.01).requires_grad_()."
                )
        if not set(self._parameters()).isdisjoint(params):
            raise ValueError("A parameter is in two groups, so it would be updated twice. Keep it in one.")
        group = {"params": None, **self.defaults, **param_group}
        group["params"] = list(dict.fromkeys(params))  # one that is listed twice is stepped once
        self.param_groups.append(group)

    def _parameters(self) -> list[Tensor]:
        return [p for group in self.param_groups for p in group["params"]]

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients. Otherwise the next backward pass adds to them."""
        for p in self._parameters():
            clear_grad(p, set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient."""
        loss = None if closure is None else enable_grad()(closure)()
        watcher = mode.watcher or _NOBODY
        if watcher is not _NOBODY:
            watcher.optimising(self._parameters())
            if not self.update.__module__.startswith(__package__):
                watcher.escaped(f"calls {type(self).__name__}.update, which works on NumPy arrays")
        idle = True
        for group in self.param_groups:
            settings = {**group, "lr": watcher.fetch(_as_float, group, "lr")} if "lr" in group else group
            for p in group["params"]:
                if (grad := grad_of(p)) is not None:
                    watcher.run(self.update, memory_of(p), grad, p, settings)
                    note_write(p)
                    idle = False
        if idle:
            warnings.warn(
                "step() did nothing, because no parameter has a gradient. The order is zero_grad(), loss.backward(), "
                "step(). If that is so, check that this optimizer was given the parameters that the loss uses.",
                stacklevel=2,
            )
        return loss

    def update(self, w: Array, g: Array, p: Tensor, group: Group) -> None:
        """Change `w`, the array of the parameter `p`, in place. Its gradient `g` must not be changed."""
        raise NotImplementedError(f"{type(self).__name__} must define update or step.")

    def _remembered(self, p: Tensor, name: str, start: float = 0) -> Array:
        """An array of the parameter's shape that lasts from step to step, to be changed in place."""
        state = self.state[p]
        if state.get(name) is None:
            state[name] = full_like(p, start)
        return (mode.watcher or _NOBODY).follow(memory_of(state[name]))

    def _count_step(self, p: Tensor) -> int:
        """1 the first time that this parameter is updated, then 2, and so on."""
        return (mode.watcher or _NOBODY).fetch(_counted, self.state[p], "step")

    def state_dict(self) -> dict[str, Any]:
        """Settings and state, with each parameter named by its position."""
        report_escape("reads an optimizer's state")
        number = {p: i for i, p in enumerate(self._parameters())}
        return {
            "state": {number[p]: state for p, state in self.state.items()},
            "param_groups": [group | {"params": [number[p] for p in group["params"]]} for group in self.param_groups],
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take up saved settings and state. If they do not fit, nothing changes."""
        report_escape("loads an optimizer's state")
        saved = copy.deepcopy(state_dict)
        groups = saved["param_groups"]
        have, want = ([len(group["params"]) for group in side] for side in (groups, self.param_groups))
        if have != want:
            raise ValueError(f"{MISFIT}: its groups hold {have} parameters, not {want}.")
        needed = [name for name in self.defaults if name not in OPTIONAL]
        if missing := [name for name in needed if any(name not in group for group in groups)]:
            raise ValueError(f"{MISFIT}: it lacks the settings {missing}.")
        params = dict(zip((i for group in groups for i in group["params"]), self._parameters(), strict=True))
        for i, state in saved["state"].items():
            for name, value in state.items():
                if isinstance(value, Tensor) and name != "step" and value.is_floating_point():
                    if value.shape != params[i].shape and type(self).step is Optimizer.step:
                        raise ValueError(f"{MISFIT}: its {name} is {tuple(value.shape)}, not {tuple(params[i].shape)}.")
                    state[name] = value.to(params[i].dtype)
        self.state = defaultdict(dict, {params[i]: state for i, state in saved["state"].items()})
        for own, group in zip(self.param_groups, groups, strict=True):
            own.update(group, params=own["params"])

    def __repr__(self) -> str:
        groups = []
        for i, group in enumerate(self.param_groups):
            settings = "".join(f"    {name}: {group[name]}\n" for name in sorted(group.keys() - {"params"}))
            groups.append(f"Parameter Group {i}\n{settings}")
        return f"{type(self).__name__} (\n" + "\n".join(groups) + ")"
