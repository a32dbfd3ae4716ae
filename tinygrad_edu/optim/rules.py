"""The update rules. In each, w is the parameter and g is its gradient."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..ops import Array
from ..tensor import Tensor
from .optimizer import Group, Optimizer


def _checked(**settings: Any) -> dict[str, Any]:
    for name, value in settings.items():
        if not np.all(np.asarray(value) >= 0):
            raise ValueError(f"{name} must be 0 or more, not {value}.")
        if name in ("betas", "alpha", "rho") and (np.max(value) >= 1 if name == "betas" else value > 1):
            raise ValueError(f"{name} says how much of an average to keep, so it must be below 1, not {value}.")
    return settings


def _gradient(w: Array, g: Array, group: Group, decay: bool = True) -> Array:
    """The gradient of what is minimised: the loss, or its negative, plus weight_decay·w²/2."""
    if group["maximize"]:
        g = -g
    if decay and group["weight_decay"]:
        g = g + group["weight_decay"] * w
    return g


def _average(average: Array, value: Array, keep: float) -> Array:
    """average ← keep·average + (1 − keep)·value"""
    average *= keep
    average += (1 - keep) * value
    return average


class SGD(Optimizer):
    """w ← w − lr·g. With momentum, g is replaced by a velocity v ← momentum·v + g."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        if nesterov and (not momentum or dampening):
            raise ValueError("nesterov=True needs a momentum, such as 0.9, and no dampening.")
        settings = _checked(lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay, nesterov=nesterov)
        super().__init__(params, settings | {"maximize": maximize})

    def update(self, w: Array, g: Array, p: Tensor, group: Group) -> None:
        g = _gradient(w, g, group)
        if momentum := group["momentum"]:
            dampening = group["dampening"] if self.state[p].get("momentum_buffer") is not None else 0
            v = self._remembered(p, "momentum_buffer")
            v *= momentum
            v += (1 - dampening) * g
            g = g + momentum * v if group["nesterov"] else v
        w -= group["lr"] * g


class Adagrad(Optimizer):
    """s ← s + g², then w ← w − lr·g/√s: steps shrink where gradients have been large."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        *,
        maximize: bool = False,
    ) -> None:
        settings = _checked(lr=lr, lr_decay=lr_decay, weight_decay=weight_decay, eps=eps, maximize=maximize)
        super().__init__(params, settings | _checked(initial_accumulator_value=initial_accumulator_value))

    def update(self, w: Array, g: Array, p: Tensor, group: Group) -> None:
        g = _gradient(w, g, group)
        lr = group["lr"] / (1 + (self._count_step(p) - 1) * group["lr_decay"])
        s = self._remembered(p, "sum", group["initial_accumulator_value"])
        s += g * g
        w -= lr * g / (np.sqrt(s) + group["eps"])


class RMSprop(Optimizer):
    """Adagrad that forgets: s is a running average of g², and w ← w − lr·g/√s."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        settings = _checked(
            lr=lr, alpha=alpha, eps=eps, weight_decay=weight_decay, momentum=momentum, centered=centered
        )
        super().__init__(params, settings | {"maximize": maximize})

    def update(self, w: Array, g: Array, p: Tensor, group: Group) -> None:
        self._count_step(p)
        g = _gradient(w, g, group)
        s = _average(self._remembered(p, "square_avg"), g * g, group["alpha"])
        if group["centered"]:
            s = s - _average(self._remembered(p, "grad_avg"), g, group["alpha"]) ** 2
        step = g / (np.sqrt(s) + group["eps"])
        if group["momentum"]:
            v = self._remembered(p, "momentum_buffer")
            step = v[...] = group["momentum"] * v + step
        w -= group["lr"] * step


class Adadelta(Optimizer):
    """RMSprop with the size of its own recent steps, √u, in place of a learning rate."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, _checked(lr=lr, rho=rho, eps=eps, weight_decay=weight_decay, maximize=maximize))

    def update(self, w: Array, g: Array, p: Tensor, group: Group) -> None:
        self._count_step(p)
        g = _gradient(w, g, group)
        s, u = _average(self._remembered(p, "square_avg"), g * g, group["rho"]), self._remembered(p, "acc_delta")
        step = np.sqrt(u + group["eps"]) / np.sqrt(s + group["eps"]) * g
        _average(u, step * step, group["rho"])
        w -= group["lr"] * step


class Adam(Optimizer):
    """w ← w − lr·m/√v, for running averages m of g and v of g², corrected for starting at 0."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
    ) -> None:
        settings = _checked(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad)
        super().__init__(params, settings | {"maximize": maximize, "decoupled_weight_decay": decoupled_weight_decay})

    def update(self, w: Array, g: Array, p: Tensor, group: Group) -> None:
        if group["decoupled_weight_decay"]:
            w *= 1 - group["lr"] * group["weight_decay"]
        g = _gradient(w, g, group, decay=not group["decoupled_weight_decay"])
        t = self._count_step(p)
        beta1, beta2 = group["betas"]
        m = _average(self._remembered(p, "exp_avg"), g, beta1)
        v = _average(self._remembered(p, "exp_avg_sq"), g * g, beta2)
        if group["amsgrad"]:
            largest = self._remembered(p, "max_exp_avg_sq")
            v = largest[...] = np.maximum(largest, v)
        w -= group["lr"] / (1 - beta1**t) * m / (np.sqrt(v) / (1 - beta2**t) ** 0.5 + group["eps"])


class AdamW(Adam):
    """Adam whose weight decay shrinks w directly, and does not pass through the averages."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize, decoupled_weight_decay=True)
