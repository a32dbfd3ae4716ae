"""Schedules that change an optimizer's learning rate. Call `step()` once an epoch."""

import math
from collections.abc import Iterable
from typing import Any

from .optimizer import Group, Optimizer


class LRScheduler:
    """Subclass this and define `get_lr`. Schedules work from the current rate, so they can be combined."""

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer, self.last_epoch = optimizer, last_epoch
        self.base_lrs = [group.setdefault("initial_lr", group["lr"]) for group in optimizer.param_groups]
        self.step()

    def get_lr(self) -> list[float]:
        """Each group's rate for the epoch `last_epoch`."""
        return [self._next(group) for group in self.optimizer.param_groups]

    def _next(self, group: Group) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define get_lr.")

    def step(self) -> None:
        self.last_epoch += 1
        self._set(self.get_lr())

    def _set(self, rates: list[float]) -> None:
        self._last_lr = rates
        for group, lr in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = lr

    def get_last_lr(self) -> list[float]:
        return list(self._last_lr)

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)
        self._set(self._last_lr)


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        if step_size < 1:
            raise ValueError(f"step_size is a number of epochs, so it must be 1 or more, not {step_size}.")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _next(self, group: Group) -> Any:
        return group["lr"] * (self.gamma if self.last_epoch and self.last_epoch % self.step_size == 0 else 1)


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each of the epochs in `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = list(map(int, milestones)), gamma
        super().__init__(optimizer, last_epoch)

    def _next(self, group: Group) -> Any:
        return group["lr"] * self.gamma ** self.milestones.count(self.last_epoch)


class CosineAnnealingLR(LRScheduler):
    """Lowers the rate to `eta_min` along half a cosine wave of `T_max` epochs."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        if T_max <= 0:
            raise ValueError(f"T_max is a number of epochs, so it must be positive, not {T_max}.")
        self.T_max, self.eta_min, self._first_epoch = T_max, eta_min, last_epoch + 1
        super().__init__(optimizer, last_epoch)

    def _next(self, group: Group) -> Any:
        before, now = ((1 + math.cos(math.pi * t / self.T_max)) / 2 for t in (self.last_epoch - 1, self.last_epoch))
        if self.last_epoch == 0:
            return group["lr"]
        if before == 0 or self.last_epoch == self._first_epoch:  # there is no rate to scale from
            return self.eta_min + (group["initial_lr"] - self.eta_min) * now
        return self.eta_min + (group["lr"] - self.eta_min) * now / before


_LRScheduler = LRScheduler  # the name that older coursework subclasses
