"""What is remembered of a run: a few numbers for each layer, one copy of the weights, and no graphs."""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from ..ops import Array


@dataclass
class Finding:
    """One cause, with the layer or line, the evidence in numbers, and the remedy."""

    cause: str
    where: str
    evidence: str
    remedy: str
    step: int = 0  # when it first showed, counted in backward passes
    symptoms: list["Finding"] = field(default_factory=list)  # what it led to


def norm(array: Array) -> float:
    return math.sqrt(np.square(array, dtype=float).sum())


def typical(array: Array) -> float:
    """The size of a typical element: the root of the mean square."""
    return norm(array) / math.sqrt(array.size or 1)


@dataclass(eq=False)
class Parameter:
    """A leaf of the graph. Updates are found by comparing its numbers, so it does not matter what made them."""

    name: str
    tensor: Any  # a weak reference
    weights: Array  # a copy, from the last backward pass
    passes: int = 0  # those that have reached this tensor
    optimised: int = 0  # the steps of an optimizer that holds it
    updates: int = 0
    change: float = 0  # the largest update since the last sample, as a share of the weights
    is_stale: bool = False  # its .grad holds a gradient that an update has already used
    stale_updates: int = 0

    def compare(self, weights: Array) -> bool:
        """Has there been an update since the last look?"""
        if weights.shape != self.weights.shape or weights.tobytes() == self.weights.tobytes():
            return False
        # Weights that start at zero make any update look huge, so they count as no less than a usual start.
        usual = 0.5 / math.sqrt(max(weights.shape, default=1))
        self.change = max(self.change, typical(weights - self.weights) / max(typical(self.weights), usual))
        self.weights = weights.copy()
        self.updates += 1
        self.stale_updates += self.is_stale
        return True


@dataclass
class Layer:
    """One weight's layer, at one step."""

    update: float  # see Parameter.change
    gradient: float = 0  # the norm of the gradient at its output, at the earliest step of time
    inputs: float = 0  # their typical size, if they are data
    activations: float = 0  # their typical size
    # These are shares, from 0 to 1.
    dead: float = 0
    saturated: float = 0
    identical: float = 0


@dataclass
class Sample:
    step: int
    loss: float  # the mean since the sample before
    layers: dict[Parameter, Layer]  # from the input to the output


@dataclass
class Run:
    """The backward passes that one line has made through one model. A GAN has two runs or three."""

    line: str
    chance: float  # the loss of a model that ignores its input, where we can tell
    parameters: list[Parameter] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    steps: int = 0
    losses: list[float] = field(default_factory=list)  # since the last sample

    @property
    def first_loss(self) -> float:
        return self.samples[0].loss

    @property
    def last_loss(self) -> float:
        return median(sample.loss for sample in self.samples[-3:])

    @property
    def is_stuck(self) -> bool:
        """Has it had time to learn, and yet ended not far below where it began, or than chance?"""
        has_trained = self.steps >= 10 and any(p.updates for p in self.parameters)
        has_learnt = self.last_loss < 0.7 * min(self.first_loss, self.chance)
        return not math.isfinite(self.samples[-1].loss) or (has_trained and not has_learnt)
