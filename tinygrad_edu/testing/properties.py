"""Turning a function, and strategies for its arguments, into a property test."""

import contextlib
import functools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import hypothesis
import numpy as np
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from ..autograd.checking import GradcheckError, NothingToCheck, Report
from ..autograd.checking.api import check, tracked_in
from ..autograd.checking.differences import Settings
from ..autograd.checking.sandbox import Sandbox, sandboxed
from ..autograd.checking.subject import floats_in, joined
from ..tensor.modes import no_grad
from .calls import Call, as_call
from .guessing import Guess
from .hygiene import memory_fault


@dataclass
class Outcome:
    """How a property test went."""

    examples: int = 0  # that passed
    checked: int = 0  # those among them that confirmed a slope. Zero slopes do not count, as a rule of zeros gives them
    error: float = 0  # the worst relative error
    notes: list[str] = field(default_factory=list)


@dataclass
class Case:
    """A function, and a strategy for its arguments, or None to guess them. `code` names the function in a report."""

    code: str
    func: Callable[..., Any]
    calls: Any
    order: int = 2
    examples: int | None = None
    reference: Callable[..., Any] | None = None
    is_staircase: bool = False  # it has no slope but zero to confirm
    corners: Sequence[Call] = ()  # examples that are always tried
    notes: Sequence[str] = ()

    def run(self, examples: int | None = None, seed: int | None = None, shrink: bool = True) -> Outcome:
        """Check many examples. Raises GradcheckError for the simplest that fails."""
        __tracebackhide__ = True
        if self.calls is None:
            guess = Guess(self.func)
            guessed = replace(self, calls=guess.calls, corners=guess.corners, notes=guess.notes)
            return guessed.run(examples, seed, shrink)
        outcome = Outcome(notes=list(self.notes))
        failure = self._search(outcome, examples or self.examples or hypothesis.settings().max_examples, seed, shrink)
        if failure:
            # Shrinking cannot move a bad value to a smaller tensor, so look among smaller ones afresh.
            while shrink and _size(failure) and (smaller := self._search(outcome, 100, seed, shrink, _size(failure))):
                failure = smaller
            self._fail(failure)
        first_order = replace(self, order=1)
        for call in self.corners:
            report = first_order.judge(call)
            if report.verdict == "failed" and not np.isinf(report.autograd or 0):  # a cube root is vertical at 0
                first_order._fail(call)
            outcome.checked += report.checked > report.zeros
        if not outcome.checked:
            advice = "Are the inputs tracked, and where the function is not flat? Does it repeat its results?"
            raise GradcheckError(Report("inconclusive", "no slope but zero was confirmed.", [advice, *self.notes]))
        return outcome

    def _search(self, outcome: Outcome, examples: int, seed: int | None, shrink: bool, limit: float = np.inf) -> Any:
        """The simplest failing example that is smaller than `limit`, or None. Those that pass go into the outcome."""

        def fails(call: Call) -> bool:
            if _size(call) >= limit:
                return False
            try:
                report = self.judge(call, explain=False)
            except Exception:
                return True
            hypothesis.assume(report.verdict != "inconclusive")  # an example that is all kinks does not count
            outcome.examples += 1
            outcome.checked += report.checked > (0 if self.is_staircase else report.zeros)
            outcome.error = max(outcome.error, report.error)
            return not report

        phases = [Phase.generate, Phase.shrink] if shrink else [Phase.generate]
        settings = hypothesis.settings(max_examples=examples, phases=phases, database=None, deadline=None)
        with contextlib.suppress(NoSuchExample, Unsatisfiable):
            rng = None if seed is None else random.Random(seed)
            return hypothesis.find(self.calls.map(as_call), fails, settings=settings, random=rng)

    def _fail(self, call: Call) -> NoReturn:
        __tracebackhide__ = True
        arguments = [self.code, repr(call)]
        if self.order != 2:
            arguments.append(f"order={self.order}")
        if self.reference:
            arguments.append(f"reference={_code(self.reference, 'reference')}")
        paste = f"To see it again:\n    tg.testing.check_call({', '.join(arguments)})"
        try:
            report = self.judge(call)
        except Exception as error:
            error.add_note(paste)
            raise
        report.notes += [*self.notes, paste]
        raise GradcheckError(report)

    def judge(self, call: Call, explain: bool = True) -> Report:
        """Put one example through every check."""
        func = functools.partial(self.func, **call.kwargs) if call.kwargs else self.func
        inputs = [x for _, x in tracked_in(func, call.args)]
        with sandboxed(func, call.args) as sandbox:
            try:
                report = check(func, call.args, sandbox, Settings(fast=True), self.order, explain=explain)
            except NothingToCheck:
                report = Report(headline="there is no gradient to compare.")
            fault = self._wrong_value(call, sandbox)
            if report and not fault:
                # At a kink, a change in the order of rounding may rightly change the gradient.
                fault = memory_fault(func, call.args, inputs, sandbox, not report.kinks, self.order > 1)
        return Report("failed", fault) if fault else report

    @no_grad()
    def _wrong_value(self, call: Call, sandbox: Sandbox) -> str | None:
        """A gradient can be right for a function that is not the one that was wanted."""
        if self.reference is None:
            return None
        results = []
        for func in self.func, self.reference:
            sandbox.rewind()
            results.append(floats_in(func(*call.args, **call.kwargs)))
        found, expected = ([tuple(y.shape) for y in outputs] for outputs in results)
        if found == expected:
            found, expected = map(joined, results)
            if np.allclose(found, expected, rtol=1e-6, atol=1e-9, equal_nan=True):
                return None
        return f"the output is {found}, but the reference's is {expected}."


def _size(call: Call) -> int:
    """How much larger its tensors are than single numbers."""
    return sum(x.ndim + max(x.numel() - 1, 0) for _, x in tracked_in(call.kwargs, call.args))


def gradient_test(
    func: Callable[..., Any],
    /,
    *args: Any,
    order: int = 2,
    examples: int | None = None,
    seed: int | None = None,
    reference: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> Callable[[], None]:
    """A test of `func`'s derivatives up to `order`. Give it a name that starts with test_, for pytest to find.

    The other arguments are `func`'s, as strategies or as plain values. A lone strategy may return
    them all, as a tuple or a Call. With none, they are guessed. `reference` is a function of the
    same arguments, whose values `func` must give.
    """
    if not args and not kwargs:
        calls = None
    elif len(args) == 1 and not kwargs:
        calls = _strategy(args[0])
    else:
        calls = st.builds(Call, *map(_strategy, args), **{key: _strategy(x) for key, x in kwargs.items()})
    case = Case(_code(func), func, calls, order, examples, reference)

    def test() -> None:
        __tracebackhide__ = True
        case.run(seed=seed)

    test.case = case  # type: ignore[attr-defined]
    return test


def check_call(func: Callable[..., Any], /, *args: Any, order: int = 2, reference: Any = None, **kwargs: Any) -> Report:
    """Put one example through all that a property test checks."""
    report = Case(_code(func), func, None, order, reference=reference).judge(Call(*args, **kwargs))
    if not report:
        raise GradcheckError(report)
    return report


def _strategy(value: Any) -> st.SearchStrategy[Any]:
    return value if isinstance(value, st.SearchStrategy) else st.just(value)


def _code(func: Any, nameless: str = "func") -> str:
    if isinstance(owner := getattr(func, "__self__", None), type):
        return f"{owner.__name__}.{func.__name__}"
    name = str(getattr(func, "__name__", getattr(func, "name", "")))
    return name if name.isidentifier() else nameless
