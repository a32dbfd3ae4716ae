"""The losses of nn.functional, as layers."""

from typing import Any

from . import functional as F
from .layers import Wrapper


class _Loss(Wrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) > ("weight" in self.settings):  # PyTorch's further positions are for retired options
            raise self._misused()
        super().__init__(*args, **kwargs)
        for name in self.settings:
            if name.endswith("weight"):
                self.register_buffer(name, getattr(self, name))

    def extra_repr(self) -> str:
        return ""


class MSELoss(_Loss, function=F.mse_loss, reduction="mean"):
    """Squared error."""


class L1Loss(_Loss, function=F.l1_loss, reduction="mean"):
    """Absolute error."""


class SmoothL1Loss(_Loss, function=F.smooth_l1_loss, reduction="mean", beta=1.0):
    """Squared error near the target, and absolute error far from it."""


class BCELoss(_Loss, function=F.binary_cross_entropy, weight=None, reduction="mean"):
    """Cross-entropy for two classes, from probabilities."""


class BCEWithLogitsLoss(
    _Loss, function=F.binary_cross_entropy_with_logits, weight=None, reduction="mean", pos_weight=None
):
    """Cross-entropy for two classes, from raw scores."""


class NLLLoss(_Loss, function=F.nll_loss, weight=None, ignore_index=-100, reduction="mean"):
    """Cross-entropy, from log-probabilities."""


class CrossEntropyLoss(
    _Loss, function=F.cross_entropy, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0.0
):
    """Cross-entropy, from raw scores."""
