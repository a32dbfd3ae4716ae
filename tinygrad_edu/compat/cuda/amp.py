"""Mixed precision is for GPUs, but scripts mention it whatever they run on."""

from typing import Any

from ...tensor import Tensor


class GradScaler:
    """On a GPU this magnifies the loss, so that float16 gradients do not round to 0. Elsewhere PyTorch turns it off."""

    def __init__(self, *, enabled: bool = True) -> None:
        """It is off, whatever `enabled` says."""

    def scale(self, outputs: Tensor) -> Tensor:
        return outputs

    def unscale_(self, optimizer: Any) -> None:
        """The gradients were never scaled."""

    def step(self, optimizer: Any) -> Any:
        return optimizer.step()

    def update(self) -> None:
        """There is no scale to adjust."""


class _BFloat16:
    """A dtype that may be named, as in a table of choices, but not used."""

    def __repr__(self) -> str:
        return "bfloat16"


bfloat16 = _BFloat16()
