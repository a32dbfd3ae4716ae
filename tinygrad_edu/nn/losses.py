"""The losses of nn.functional, as layers.

Settings after `weight` are given by name, since PyTorch keeps those positions for options that it has retired.
"""

from typing import Any

from ..tensor import Tensor
from . import functional as F
from .module import Module


class MSELoss(Module):
    """Squared error."""

    def __init__(self, *misplaced: Any, reduction: str = "mean") -> None:
        super().__init__(*misplaced)
        self.reduction = reduction

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.mse_loss(input, target, reduction=self.reduction)


class L1Loss(Module):
    """Absolute error."""

    def __init__(self, *misplaced: Any, reduction: str = "mean") -> None:
        super().__init__(*misplaced)
        self.reduction = reduction

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.l1_loss(input, target, reduction=self.reduction)


class SmoothL1Loss(Module):
    """Squared error near the target, and absolute error far from it."""

    def __init__(self, *misplaced: Any, reduction: str = "mean", beta: float = 1.0) -> None:
        super().__init__(*misplaced)
        self.reduction, self.beta = reduction, beta

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.smooth_l1_loss(input, target, reduction=self.reduction, beta=self.beta)


class BCELoss(Module):
    """Cross-entropy for two classes, from probabilities."""

    def __init__(self, weight: Tensor | None = None, *misplaced: Any, reduction: str = "mean") -> None:
        super().__init__(*misplaced)
        self.register_buffer("weight", weight)
        self.reduction = reduction

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(Module):
    """Cross-entropy for two classes, from raw scores."""

    def __init__(
        self, weight: Tensor | None = None, *misplaced: Any, reduction: str = "mean", pos_weight: Tensor | None = None
    ) -> None:
        super().__init__(*misplaced)
        self.register_buffer("weight", weight)
        self.register_buffer("pos_weight", pos_weight)
        self.reduction = reduction

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class NLLLoss(Module):
    """Cross-entropy, from log-probabilities."""

    def __init__(
        self, weight: Tensor | None = None, *misplaced: Any, ignore_index: int = -100, reduction: str = "mean"
    ) -> None:
        super().__init__(*misplaced)
        self.register_buffer("weight", weight)
        self.ignore_index, self.reduction = ignore_index, reduction

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.nll_loss(input, target, self.weight, ignore_index=self.ignore_index, reduction=self.reduction)


class CrossEntropyLoss(Module):
    """Cross-entropy, from raw scores."""

    def __init__(
        self,
        weight: Tensor | None = None,
        *misplaced: Any,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(*misplaced)
        self.register_buffer("weight", weight)
        self.ignore_index, self.reduction, self.label_smoothing = ignore_index, reduction, label_smoothing

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return F.cross_entropy(
            input,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )
