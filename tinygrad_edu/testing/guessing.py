"""Choosing inputs for a function whose author named none, by trying it on the usual kinds."""

import contextlib
import itertools
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..autograd import Function, grad
from ..autograd.checking.report import listed
from ..autograd.checking.sandbox import arguments, parameters_of, sandboxed
from ..autograd.checking.subject import floats_in, joined
from ..ops import Op
from ..tensor.creation import ones_like, tensor
from .calls import Call
from .strategies import AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, Domain, Shape, broadcastable, filled

Shapes = tuple[Shape, ...]  # one for each argument

DOMAINS = Domain(-12, 12, gap=0.1), AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, Domain(1.1, 4)
PARTNERS = (3,), (3, 2), (2, 3), (2,), (4,), (1, 2), (4, 1), (4, 2)  # what may go with a matrix of shape (4, 3)
CORNERS = [0.0], [0.0, 1, -2], [0.001, -0.01, 0.05], [-0.001, 0.01, -0.05]  # what chance seldom draws


class CannotGuess(TypeError):
    """The function has not been checked."""


class Guess:
    """`calls` draws ordinary inputs, `corners` has zeros, tiny values and ties, and `notes` says what was tried."""

    def __init__(self, func: Any) -> None:
        self.func = func
        self.calls: Any = st.nothing()
        self.corners: list[Call] = []
        self.notes: list[str] = []
        parameters, owner = parameters_of(func), getattr(func, "__self__", None)
        self.function = owner if isinstance(owner, type) and issubclass(owner, Function) else None
        required = sum(p.default is p.empty for p in parameters) or 1
        self.constants: set[int] = set()  # the positions of the arguments that it gives no gradient for
        if isinstance(func, Op) and isinstance(func.rules, list | tuple):
            required, self.constants = len(func.rules), {i for i, rule in enumerate(func.rules) if rule is None}
        n = required
        self._add(n, is_optional=False)
        # An argument with a default may be a tensor too, as a bias is.
        while n < len(parameters) and (self.function or parameters[n].default is None) and self._add(n + 1, True):
            n += 1
        names = [name for name, _ in arguments(func, (None,) * max(n, len(parameters)))]
        if left_out := [name for i, name in enumerate(names) if i >= n or i in self.constants]:
            self.notes.append(f"No gradient was checked for {listed(left_out)}.")

    def _add(self, n: int, is_optional: bool) -> bool:
        """Add calls with n arguments, if some suit the function."""
        domain, usable, raising = self._search(n)
        if usable and self.function:
            self.constants = self._given_none(domain, usable[0])
        if is_optional and (not usable or n - 1 in self.constants):
            return False
        if not (usable or raising):
            raise CannotGuess(
                "None of the usual inputs suits this function. Say what it takes, as in "
                "test_f = gradient_test(f, tensors((2, 3), POSITIVE), tensors((3,)))."
            )
        trials, tracked = usable or raising, [i not in self.constants for i in range(n)]
        odd = [((),) * n, ((0,),) * n, ((2, 1, 3), *[(2, 1)] * (n - 1)), ((), *[(2,)] * (n - 1))]
        if all(tracked) and all(self._try(domain, trial) == "elementwise" for trial in odd):
            self.calls |= broadcastable(*[domain] * n)
            shapes = "any shapes that broadcast"
        else:
            for trial in trials:
                self.calls |= st.tuples(*(filled(shape, domain, i, tracked[i]) for i, shape in enumerate(trial)))
            shapes = f"shapes {_shown(trials)}"
            raising += [trial for trial in odd[:1] if self._try(domain, trial) == "raises"]
        self.notes.append(f"Tried from {domain.low} to {domain.high}, on {shapes}.")
        if usable and raising:
            self.notes.append(f"Its backward raises on {_shown(raising[:3])}, which its forward takes.")
        ordinary = self._arguments(domain, trials[0], [domain.values] * n)
        corners = [self._arguments(domain, trials[0], [[0.5]] * n)]  # all tied
        for i, values in itertools.product(range(n), CORNERS):
            corners.append([*ordinary[:i], self._arguments(domain, trials[0], [values] * n)[i], *ordinary[i + 1 :]])
        self.corners += [Call(*args) for args in corners if self._finite_outputs(args)]
        return True

    def _search(self, n: int) -> tuple[Domain, list[Shapes], list[Shapes]]:
        """The widest domain that suits the function, the shapes that do, and those on which only its backward raises.

        Sizes differ within a shape, so that a rule that is given shapes it was not written for will raise, and not
        return wrong numbers. Squares are a last resort.
        """
        alike = [(shape,) * n for shape in [(4, 3), (3, 2), (2, 3, 4), (3,), (2,)]]
        mixed = [((4, 3), *rest) for rest in itertools.islice(itertools.product(PARTNERS, repeat=n - 1), 1000)]
        square = [(shape,) * n for shape in [(3, 3), (2, 2), (2, 2, 2)]]
        scalars = [((4, 3), *[()] * (n - 1)), ((),) * n, ((1,),) * n]
        for domain in DOMAINS:
            outcomes = {trial: self._try(domain, trial) for trial in alike}
            if outcomes[alike[0]] in ("refused", "raises"):
                outcomes |= {trial: self._try(domain, trial) for trial in mixed}
            for trials in square, scalars:
                if set(outcomes.values()) <= {"refused", "raises"}:
                    outcomes |= {trial: self._try(domain, trial) for trial in trials}
            raising = [trial for trial, outcome in outcomes.items() if outcome == "raises"]
            usable = [trial for trial, outcome in outcomes.items() if outcome not in ("refused", "raises")]
            if usable or raising:
                break
        return domain, usable[:5], raising[:5]

    def _try(self, domain: Domain, trial: Shapes) -> str:
        """Is it "refused", or accepted with a backward that "raises", or "elementwise", or just "usable"?"""
        ordered = np.sort(domain.values)
        for start in [*range(0, 256, 32), 255]:
            args = self._arguments(domain, trial, [np.roll(ordered, -start * (i + 1)) for i in range(len(trial))])
            if not (outputs := self._finite_outputs(args)):
                return "refused"
        try:
            self._backward(self.func, args)
        except Exception:
            return "raises"
        with contextlib.suppress(ValueError):
            if outputs[0].shape == np.broadcast_shapes(*trial):
                return "elementwise"
        return "usable"

    def _arguments(self, domain: Domain, trial: Shapes, values: list[Any]) -> list[Any]:
        arrays = [np.resize(np.roll(x, -i), shape) for i, (x, shape) in enumerate(zip(values, trial, strict=True))]
        inside = [np.clip(x, domain.low, domain.high, dtype=float) for x in arrays]
        return [tensor(x, requires_grad=i not in self.constants) for i, x in enumerate(inside)]

    def _finite_outputs(self, args: list[Any]) -> list[Any]:
        with sandboxed(self.func) as sandbox, contextlib.suppress(Exception):  # any refusal means: try other inputs
            sandbox.rewind()
            outputs = floats_in(self.func(*(x.clone() for x in args)))
            if np.isfinite(joined(outputs)).all():
                return outputs
        return []

    def _backward(self, func: Any, args: list[Any]) -> None:
        with sandboxed(func) as sandbox:
            sandbox.rewind()
            outputs = [y for y in floats_in(func(*(x.clone() for x in args))) if y.requires_grad]
            if outputs:
                grad(outputs, [x for x in args if x.requires_grad], list(map(ones_like, outputs)), allow_unused=True)

    def _given_none(self, domain: Domain, trial: Shapes) -> set[int]:
        """The arguments for which a Function returns None, as it does for a setting or for labels."""
        function: Any = self.function
        found: set[int] = set()

        def backward(*args: Any) -> Any:
            shares = function.backward(*args)
            if isinstance(shares, tuple | list):
                found.update(i for i, share in enumerate(shares) if share is None and i > 0)
            return shares

        watched: Any = type(function.__name__, (function,), {"backward": staticmethod(backward)})
        self._backward(watched.apply, self._arguments(domain, trial, [domain.values] * len(trial)))
        return found


def _shown(trials: list[Shapes]) -> str:
    return "; ".join(" with ".join(map(str, trial)) for trial in trials)
