"""Gradient clipping."""

from collections.abc import Iterable

from ...tensor import Tensor
from ...tensor.creation import zeros
from ...tensor.functions import stack
from ...tensor.modes import no_grad


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """Shrink all the gradients by one factor, to a joint norm of at most `max_norm`. Returns the norm before."""
    grads = _gradients(parameters, max_norm)
    with no_grad():
        norms = [grad.norm(float(norm_type)) for grad in grads]
        norm: Tensor = stack(norms).norm(float(norm_type)) if norms else zeros(())
        if error_if_nonfinite and not norm.isfinite():
            raise RuntimeError(f"The gradients' norm is {norm}, so they cannot be clipped. Try tg.detect_anomaly().")
        factor = (max_norm / (norm + 1e-6)).clamp(max=1)  # a NaN spreads to every gradient, where it will be noticed
        for grad in grads:
            grad.mul_(factor)
    return norm


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Clamp each element of each gradient to ±`clip_value`."""
    with no_grad():
        for grad in _gradients(parameters, clip_value):
            grad.clamp_(-clip_value, clip_value)


def _gradients(parameters: Tensor | Iterable[Tensor], limit: float) -> list[Tensor]:
    if not limit >= 0:
        raise ValueError(f"A clipping limit of {limit} would reverse or spoil the gradients. Pass a positive one.")
    parameters = [parameters] if isinstance(parameters, Tensor) else parameters
    return [p.grad for p in parameters if p.grad is not None]
