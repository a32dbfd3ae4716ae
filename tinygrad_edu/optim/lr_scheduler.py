"""Schedules that change an optimizer's learning rate. Call `step()` once an epoch."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

from ..tensor import Tensor
from ..tensor.modes import report_escape
from .optimizer import Optimizer


class LRScheduler:
    """Subclass this and define `get_lr`. Most schedules work from the current rate, so they can be combined."""

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        if last_epoch != -1 and any("initial_lr" not in group for group in optimizer.param_groups):
            raise KeyError(
                f"last_epoch={last_epoch} resumes a run, but this optimizer is new: it has no initial_lr. "
                f"Load its state first, or leave last_epoch out and call step() {last_epoch + 1} times."
            )
        self.optimizer, self.last_epoch, self._first_epoch = optimizer, last_epoch, last_epoch + 1
        self.base_lrs: list[Any] = [group.setdefault("initial_lr", group["lr"]) for group in optimizer.param_groups]
        self.step()

    def get_lr(self) -> list[float]:
        """Each group's rate for the epoch `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr.")

    def step(self) -> None:
        added = self.optimizer.param_groups[len(self.base_lrs) :]
        self.base_lrs = [*self.base_lrs, *(group.setdefault("initial_lr", group["lr"]) for group in added)]
        self.last_epoch += 1
        for group, lr in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = lr
        self._last_lr = self._current()

    def get_last_lr(self) -> list[float]:
        return list(self._last_lr)

    def state_dict(self) -> dict[str, Any]:
        """Its own state, and the optimizer's rates, which the user or another schedule may have changed."""
        report_escape("reads a schedule's state")
        return {name: value for name, value in vars(self).items() if name != "optimizer"} | {"_rates": self._current()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take up a saved state. The saved rates are set too, unless the optimizer's were just loaded or changed."""
        report_escape("loads a schedule's state")
        state = dict(state_dict)
        rates = state.pop("_rates", state.get("_last_lr", []))
        last_set = getattr(self, "_last_lr", [])  # a subclass with its own step() may not keep this
        if self._current()[: len(last_set)] == last_set:
            for group, lr in zip(self.optimizer.param_groups, rates, strict=False):
                group["lr"] = lr
        vars(self).update(state)

    def _current(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def _for_each_group(self, name: str, setting: Any) -> list[Any]:
        """A setting is one value for all the groups, or a list with a value for each."""
        groups = len(self.optimizer.param_groups)
        values = list(setting) if isinstance(setting, list | tuple) else [setting] * groups
        if len(values) != groups:
            raise ValueError(f"The optimizer has {groups} groups, but {name} has {len(values)}. Give one for each.")
        return values


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        if step_size < 1:
            raise ValueError(f"step_size is a number of epochs, so it must be 1 or more, not {step_size}.")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        is_due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return [lr * self.gamma if is_due else lr for lr in self._current()]


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each of the epochs in `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = list(map(int, milestones)), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr * self.gamma ** self.milestones.count(self.last_epoch) for lr in self._current()]


class ExponentialLR(LRScheduler):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr if self.last_epoch == self._first_epoch else lr * self.gamma for lr in self._current()]


class CosineAnnealingLR(LRScheduler):
    """Lowers the rate to `eta_min` along half a cosine wave of `T_max` epochs."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        if T_max <= 0:
            raise ValueError(f"T_max is a number of epochs, so it must be positive, not {T_max}.")
        self.T_max, self.eta_min = T_max, eta_min
        for group in optimizer.param_groups:  # the wave can be joined at any epoch, even by a new optimizer
            group.setdefault("initial_lr", group["lr"])
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        # The height of the wave, from 1 down to 0.
        before, now = ((1 + math.cos(math.pi * t / self.T_max)) / 2 for t in (self.last_epoch - 1, self.last_epoch))
        lowest, rates = self.eta_min, self._current()
        if self.last_epoch == 0:
            return rates
        if self.last_epoch == self._first_epoch:
            return [lowest + (base - lowest) * now for base in self.base_lrs]
        if before == 0:  # at the bottom there is nothing to scale, so the rise is added
            return [lr + (base - lowest) * now for lr, base in zip(rates, self.base_lrs, strict=True)]
        return [lowest + (lr - lowest) * now / before for lr in rates]


class LambdaLR(LRScheduler):
    """Sets the rate to the starting rate times `lr_lambda(epoch)`."""

    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        self.lr_lambdas = lr_lambda
        super().__init__(optimizer, last_epoch)

    def _functions(self) -> list[Any]:
        return self._for_each_group("lr_lambda", self.lr_lambdas)

    def get_lr(self) -> list[float]:
        return [base * factor(self.last_epoch) for base, factor in zip(self.base_lrs, self._functions(), strict=True)]

    def state_dict(self) -> dict[str, Any]:
        """A function is code, and is not saved. Of an object that is called like one, the attributes are."""
        attributes = [None if inspect.isroutine(f) else dict(vars(f)) for f in self._functions()]
        return super().state_dict() | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, attributes in zip(self._functions(), state_dict["lr_lambdas"], strict=False):
            if attributes:
                vars(function).update(attributes)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a loss has not improved for over `patience` epochs. Call `step(loss)`."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: Any = 0,
        eps: float = 1e-8,
    ) -> None:
        if mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError(
                f"mode is 'min' or 'max' and threshold_mode 'rel' or 'abs', not {mode} and {threshold_mode}."
            )
        if not 0 <= factor < 1:
            raise ValueError(f"factor must lower the rate, so it is from 0 to below 1, not {factor}.")
        self.optimizer, self.mode, self.factor, self.patience = optimizer, mode, factor, patience
        self.threshold, self.threshold_mode, self.cooldown = threshold, threshold_mode, cooldown
        self.min_lrs, self.eps = min_lr, eps
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = self._current()

    def step(self, metrics: Any) -> None:  # type: ignore[override]
        score = metrics.item() if isinstance(metrics, Tensor) else float(metrics)
        self.last_epoch += 1
        self.num_bad_epochs += 1
        if self._improves(score):
            self.best, self.num_bad_epochs = score, 0
        if self.cooldown_counter > 0:  # the last change is given time to work
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            floors = self._for_each_group("min_lr", self.min_lrs)
            for group, floor in zip(self.optimizer.param_groups, floors, strict=True):
                lower = max(group["lr"] * self.factor, floor)
                if group["lr"] - lower > self.eps:
                    group["lr"] = lower
        self._last_lr = self._current()

    def _improves(self, score: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        to_beat = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return score < to_beat if self.mode == "min" else score > to_beat


_LRScheduler = LRScheduler  # the name that older coursework subclasses
