"""Turning a function, and strategies for its arguments, into a property test."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis import strategies as st

from ..autograd.checking import GradcheckError, NothingToCheck, Report
from ..autograd.checking.api import check, tracked_in
from ..autograd.checking.differences import Settings
from ..autograd.checking.sandbox import sandboxed
from .calls import Call
from .guessing import guess_inputs
from .hygiene import memory_fault


@dataclass
class Outcome:
    """How a property test went."""

    examples: int = 0  # that passed
    checked: int = 0  # those among them that had a gradient to compare, which an empty tensor has not
    error: float = 0  # the worst relative error


@dataclass
class Case:
    """A function, and a strategy for its arguments. `code` names the function in a failure's report."""

    code: str
    func: Callable[..., Any]
    calls: st.SearchStrategy[Any]
    order: int = 2
    examples: int | None = None

    def run(self, examples: int | None = None, seed: int | None = None, shrink: bool = True) -> Outcome:
        """Check many examples. Raises GradcheckError for the simplest that fails."""
        __tracebackhide__ = True
        outcome, failure = self._search(examples or self.examples or hypothesis.settings().max_examples, seed, shrink)
        if failure:
            # Shrinking cannot move a bad value to a smaller tensor, so look among smaller ones afresh.
            while shrink and (size := _size(failure[0])) and (smaller := self._search(100, seed, True, size)[1]):
                failure = smaller
            raise self._explained(*failure) from None
        if not outcome.checked:
            headline = "no example had a slope to confirm. Are the inputs tracked, and is the function repeatable?"
            raise GradcheckError(Report("inconclusive", headline))
        return outcome

    def _search(
        self, examples: int, seed: int | None, shrink: bool, limit: float = math.inf
    ) -> tuple[Outcome, tuple[Call, Exception] | None]:
        outcome = Outcome()
        tried: list[Call] = []

        def test(drawn: Any) -> None:
            call = drawn if isinstance(drawn, Call) else Call(*drawn) if type(drawn) is tuple else Call(drawn)
            if limit < math.inf and _size(call) >= limit:
                return
            tried[:] = [call]
            report = _judge(self.func, call, self.order, explain=False)
            if report.verdict == "failed":
                raise GradcheckError(report)
            tried.clear()
            hypothesis.assume(report)  # an example that is all kinks does not count
            outcome.examples += 1
            outcome.checked += report.checked > 0
            outcome.error = max(outcome.error, report.error)

        settings = hypothesis.settings(
            max_examples=examples,
            phases=[Phase.generate, *[Phase.shrink] * shrink],
            suppress_health_check=list(HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
            report_multiple_bugs=False,
            database=None,
            deadline=None,
        )
        search = settings(hypothesis.given(self.calls)(test))
        try:
            (search if seed is None else hypothesis.seed(seed)(search))()
        except hypothesis.errors.Unsatisfiable:
            pass
        except Exception as error:
            if not tried:  # the strategy is at fault
                raise
            return outcome, (tried[0], error)  # hypothesis ends by replaying the simplest failure
        return outcome, None

    def _explained(self, call: Call, error: Exception) -> Exception:
        arguments = [self.code, repr(call), f"order={self.order}" * (self.order != 2)]
        paste = f"To see it again:\n    tg.testing.check_call({', '.join(filter(None, arguments))})"
        if not isinstance(error, GradcheckError):
            error.add_note(paste)
            return error
        report = _judge(self.func, call, self.order, explain=True)
        report.notes.append(paste)
        return GradcheckError(report)


def _size(call: Call) -> int:
    """How much larger its tensors are than single numbers."""
    return sum(x.ndim + max(x.numel() - 1, 0) for x in tracked_in(call.kwargs, call.args))


def gradient_test(
    func: Callable[..., Any],
    /,
    *args: Any,
    order: int = 2,
    examples: int | None = None,
    seed: int | None = None,
    **kwargs: Any,
) -> Callable[[], None]:
    """A test of `func`'s derivatives up to `order`. Give it a name that starts with test_, for pytest to find.

    The other arguments are `func`'s, as strategies or as plain values. A lone strategy may return
    them all, as a tuple or a Call. With none, they are guessed.
    """
    if not args and not kwargs:
        calls = st.deferred(lambda: guess_inputs(func))
    elif len(args) == 1 and not kwargs:
        calls = _strategy(args[0])
    else:
        calls = st.builds(Call, *map(_strategy, args), **{key: _strategy(x) for key, x in kwargs.items()})
    case = Case(_code(func), func, calls, order, examples)

    def test() -> None:
        __tracebackhide__ = True
        case.run(seed=seed)

    test.case = case  # type: ignore[attr-defined]
    return test


def check_call(func: Callable[..., Any], /, *args: Any, order: int = 2, **kwargs: Any) -> Report:
    """Put one example through all that a property test checks."""
    report = _judge(func, Call(*args, **kwargs), order, explain=True)
    if not report:
        raise GradcheckError(report)
    return report


def _judge(func: Callable[..., Any], call: Call, order: int, explain: bool) -> Report:
    func = functools.partial(func, **call.kwargs) if call.kwargs else func
    inputs = list(tracked_in(func, call.args))
    with sandboxed(func, call.args) as sandbox:
        try:
            report = check(func, call.args, sandbox, Settings(fast=True, explain=explain), order)
        except NothingToCheck:
            report = Report(headline="there is no gradient to compare.")
        # At a kink, a change in the order of rounding may rightly change the gradient.
        fault = memory_fault(func, call.args, inputs, sandbox, not report.kinks, order > 1) if report else None
    return Report("failed", fault) if fault else report


def _strategy(value: Any) -> st.SearchStrategy[Any]:
    return value if isinstance(value, st.SearchStrategy) else st.just(value)


def _code(func: Any) -> str:
    if isinstance(owner := getattr(func, "__self__", None), type):
        return f"{owner.__name__}.{func.__name__}"
    name = str(getattr(func, "__name__", getattr(func, "name", "")))
    return name if name.isidentifier() else "func"
