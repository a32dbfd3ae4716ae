"""Choosing inputs for a function whose author named none, by trying it on the usual kinds."""

import contextlib
import itertools
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..autograd import Function
from ..autograd.checking.report import listed
from ..autograd.checking.sandbox import parameters_of, sandboxed
from ..autograd.checking.subject import BrokenRule, Subject
from ..tensor.creation import tensor
from .calls import Call
from .strategies import AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, Domain, Shape, broadcastable, filled

Shapes = tuple[Shape, ...]  # one for each argument

DOMAINS = Domain(-12, 12, gap=0.1), AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, Domain(1.1, 4)
PARTNERS = (3,), (3, 2), (2, 3), (2,), (4,), (1, 2), (4, 1), (4, 2)  # what may go with a matrix of shape (4, 3)
CORNERS = [0.0], [0.0, 1, -2], [0.001, -0.01, 0.05], [-0.001, 0.01, -0.05]  # what chance seldom draws
WORKS = "usable", "elementwise"  # the outcomes in which both passes ran


class CannotGuess(TypeError):
    """The function has not been checked."""


class Guess:
    """`calls` draws ordinary inputs, `corners` has zeros, tiny values and ties, and `notes` says what was tried."""

    def __init__(self, func: Any) -> None:
        self.func, owner = func, getattr(func, "__self__", None)
        self.function: Any = owner if isinstance(owner, type) and issubclass(owner, Function) else None
        self.calls: Any = st.nothing()
        self.corners: list[Call] = []
        self.notes: list[str] = []
        parameters, rules = parameters_of(func), getattr(func, "rules", None)
        rules = rules if isinstance(rules, list | tuple) else []
        self.constants = {i for i, rule in enumerate(rules) if rule is None}  # the arguments that it gives no gradient
        n = len(rules) or sum(p.default is p.empty for p in parameters) or 1
        if not self._add(n, is_optional=False):
            raise CannotGuess(
                "None of the usual inputs suits this function. Say what it takes, as in "
                "test_f = gradient_test(f, tensors((2, 3), POSITIVE), tensors((3,)))."
            )
        # An argument with a default may be a tensor too, as a bias is.
        for p in [] if rules else parameters[n:]:
            if not ((self.function or p.default is None) and self._add(n + 1, is_optional=True)):
                break
            n += 1
        if left_out := [p.name for i, p in enumerate(parameters) if i >= n or i in self.constants]:
            self.notes.append(f"No gradient was checked for {listed(left_out)}.")

    def _add(self, n: int, is_optional: bool) -> bool:
        """Add calls with n arguments, if some suit the function."""
        domain, usable, raising = self._search(n)
        trials = usable if usable or is_optional else raising
        if usable and self.function:
            self.constants |= self._given_none(self._arguments(domain, usable[0], [domain.values] * n))
        if not trials or (is_optional and n - 1 in self.constants):
            return False
        odd = [((),) * n, ((0,),) * n, ((2, 1, 3), *[(2, 1)] * (n - 1)), ((), *[(2,)] * (n - 1))]
        if not self.constants and all(self._try(domain, trial) == "elementwise" for trial in odd):
            self.calls |= broadcastable(*[domain] * n)
            self.notes.append(f"Tried from {domain.low} to {domain.high}, on any shapes that broadcast.")
        else:
            for trial in trials:
                self.calls |= st.tuples(*(filled(s, domain, i, i not in self.constants) for i, s in enumerate(trial)))
            self.notes.append(f"Tried from {domain.low} to {domain.high}, on shapes {_shown(trials)}.")
            raising += [trial for trial in odd[:1] if self._try(domain, trial) == "raises"]
        if usable and raising:
            self.notes.append(f"Its backward raises on {_shown(raising[:3])}, which its forward takes.")
        corners = [[[0.5]] * n]  # all tied
        corners += [[values if j == i else domain.values for j in range(n)] for i in range(n) for values in CORNERS]
        calls = [self._arguments(domain, min(trials, key=lambda trial: np.prod(trial[0])), x) for x in corners]
        self.corners += [Call(*args) for args in calls if self._outcome(args) != "refused"]
        return True

    def _search(self, n: int) -> tuple[Domain, list[Shapes], list[Shapes]]:
        """The widest domain that suits the function, the shapes that do, and those on which only its backward raises.

        Sizes differ within a shape, so that a rule that is given shapes it was not written for will raise, and not
        return wrong numbers. Squares, stacks and single numbers are a last resort.
        """
        alike = [(shape,) * n for shape in [(4, 3), (3, 2), (3,), (2,)]]
        mixed = [((4, 3), *rest) for rest in itertools.islice(itertools.product(PARTNERS, repeat=n - 1), 1000)]
        squares = [(shape,) * n for shape in [(3, 3), (2, 2)]]
        others = [((4, 3), *[()] * (n - 1)), *((shape,) * n for shape in [(2, 3, 4), (2, 2, 2), (), (1,)])]
        for domain in DOMAINS:
            takes_matrices = self._try(domain, alike[0]) in WORKS
            tiers: list[Any] = [alike] if takes_matrices else [alike + mixed, squares, others]
            outcomes: dict[Shapes, str] = {}
            for trials in tiers:
                outcomes |= {trial: self._try(domain, trial) for trial in trials}
                if usable := [trial for trial in outcomes if outcomes[trial] in WORKS]:
                    break
            raising = [trial for trial in outcomes if outcomes[trial] == "raises"]
            if usable or raising:
                break
        return domain, usable[:5], raising[:5]

    def _try(self, domain: Domain, trial: Shapes) -> str:
        """The outcome on these shapes. It is "refused" if that is so anywhere in the domain."""
        for start in [*range(0, 256, 32), 255]:
            values = [np.roll(np.sort(domain.values), -start * (i + 1)) for i in range(len(trial))]
            if (outcome := self._outcome(self._arguments(domain, trial, values))) == "refused":
                break
        return outcome

    def _outcome(self, args: list[Any], func: Any = None) -> str:
        """Is the call "refused", or accepted with a backward that "raises", or "elementwise", or just "usable"?"""
        inputs = {str(i): x for i, x in enumerate(args) if x.requires_grad}
        with sandboxed(self.func, tuple(args)) as sandbox:
            try:
                subject = Subject(lambda: (func or self.func)(*args), inputs, sandbox)
                if not np.isfinite(subject.value).all():
                    return "refused"
                subject.backward(np.ones_like(subject.value))
            except Exception as error:
                return "raises" if isinstance(error, BrokenRule) else "refused"
        with contextlib.suppress(ValueError):
            if subject.shapes == [np.broadcast_shapes(*(x.shape for x in args))]:
                return "elementwise"
        return "usable"

    def _arguments(self, domain: Domain, trial: Shapes, values: list[Any]) -> list[Any]:
        arrays = [np.resize(np.roll(x, -i), shape) for i, (x, shape) in enumerate(zip(values, trial, strict=True))]
        inside = [np.clip(x, domain.low, domain.high, dtype=float) for x in arrays]
        return [tensor(x, requires_grad=i not in self.constants) for i, x in enumerate(inside)]

    def _given_none(self, args: list[Any]) -> set[int]:
        """The later arguments for which an autograd.Function returns None, as it does for a setting or for labels."""
        found: set[int] = set()

        def backward(*grads: Any) -> Any:
            shares = self.function.backward(*grads)
            found.update(i for i in range(1, len(args)) if shares[i] is None)
            return shares

        watched: Any = type("Watched", (self.function,), {"backward": staticmethod(backward)})
        self._outcome(args, watched.apply)
        return found


def _shown(trials: list[Shapes]) -> str:
    return "; ".join(" with ".join(map(str, trial)) for trial in trials)
