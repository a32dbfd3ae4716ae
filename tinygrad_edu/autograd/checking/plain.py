"""A gradient check, as plainly as it can be written: nudge each input, and see how the output moves.

>>> from tinygrad_edu.autograd.checking.plain import plain_check
>>> plain_check(lambda x: (x**3).sum(), [1.0, 2.0], gradient=[3.0, 12.0])
True

It trusts one step size, so a kink, a huge offset or a tiny input can fool it. `gradcheck` starts
from the same central difference, and looks more closely wherever that does not settle the matter.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def central_difference(f: Callable[[Any], Any], x: Any, direction: Any, step: float) -> Any:
    """The slope of f at x along a direction: rise over run, from one step behind to one step ahead."""
    ahead = f(x + step * direction)
    behind = f(x - step * direction)
    return (ahead - behind) / (2 * step)


def relative_error(a: Any, b: Any) -> float:
    """How far apart two arrays are, beside their size. It is 0 if they are equal, and 1 at most."""
    size = np.linalg.norm(a) + np.linalg.norm(b)
    return float(np.linalg.norm(a - b) / size) if size else 0.0


def plain_check(f: Callable[[Any], Any], x: Any, gradient: Any, step: float = 1e-6) -> bool:
    """Is this the gradient of f at x? f takes an array, and returns one number."""
    x = np.array(x, dtype=float)
    measured = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        direction = np.zeros(x.shape)
        direction[index] = 1  # move this element alone
        measured[index] = central_difference(f, x, direction, step)
    return np.shape(gradient) == x.shape and relative_error(np.array(gradient), measured) < 1e-6
