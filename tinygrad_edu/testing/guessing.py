"""Choosing inputs for a function whose author named none."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..autograd.checking.names import parameters_of
from ..autograd.checking.sandbox import sandboxed
from ..autograd.checking.subject import floats_in
from ..ops import Op
from ..tensor.creation import tensor
from .strategies import AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, Domain, Shape, broadcastable, shapes, tensors


def guess_inputs(func: Callable[..., Any]) -> st.SearchStrategy[Any]:
    """The widest of a few common kinds of input on which the function gives finite numbers."""
    n = _arity(func)
    for domain in Domain(-12, 12, gap=0.1), AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, Domain(1.1, 4):

        def works(*trials: list[Shape], domain: Domain = domain) -> bool:
            return all(_works(func, domain, trial) for trial in trials)

        def alike(shape: Shape, domain: Domain = domain) -> st.SearchStrategy[Any]:
            return st.tuples(*[tensors(shape, domain)] * n)

        if works([()] * n, [(0,)] * n, [(2, 1, 3), *[(2, 1)] * (n - 1)], [(), *[(2,)] * (n - 1)]):
            return broadcastable(*[domain] * n)
        candidates = [(1,), (2,), (3,), (1, 1), (2, 2), (2, 3), (3, 2), (3, 3), (2, 2, 2), (2, 3, 4)]
        if works(*([shape] * n for shape in [(), (0,), *candidates])):
            return shapes().flatmap(alike)
        if fitting := [shape for shape in candidates if works([shape] * n)]:
            return st.sampled_from(fitting).flatmap(alike)
    raise TypeError(
        "None of the usual inputs suits this function. Say what it takes, as in "
        "test_f = gradient_test(f, tensors((2, 3), POSITIVE), tensors((3,)))."
    )


def _arity(func: Any) -> int:
    if isinstance(func, Op) and not callable(func.rules):
        return len(func.rules or [None])
    return sum(p.default is p.empty for p in parameters_of(func)) or 1


def _works(func: Callable[..., Any], domain: Domain, trial: list[Shape]) -> bool:
    ordered = np.sort(domain.values)
    with sandboxed(func, ()) as sandbox:
        for start in [*range(0, 256, 32), 255]:
            args = [tensor(np.resize(np.roll(ordered, -start * i), shape)) for i, shape in enumerate(trial, 1)]
            sandbox.rewind()
            try:
                if not all(np.isfinite(y._array).all() for y in floats_in(func(*args))):
                    return False
            except Exception:  # any refusal means the same: try other inputs
                return False
    return True
