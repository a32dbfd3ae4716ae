"""The decorator. At each call it replays a program, or traces a new one, or runs the step plainly."""

import functools
import gc
import inspect
import math
import threading
import warnings
from collections.abc import Callable
from types import MethodType
from typing import Any

from ...nn import Module
from ...tensor.errors import quote, users_frame
from ...tensor.modes import mode
from .program import MISS, Program
from .recording import StepTrace
from .results import as_a_replay_returns
from .scouting import CannotReplay, Scout
from .survey import Constants, Survey

MOST_PROGRAMS = 8
MOST_FAILURES = 4  # traces in a row that changed the state which they had read
# A trace costs about as much as this many replays save. It takes one from the credit, and they earn it back.
REPLAYS_PER_TRACE, MOST_CREDIT = 50, 24


def compile(model: Any = None, **hints: Any) -> Any:
    """Make a whole training step faster, by tracing it and then replaying it as straight-line NumPy.

    >>> w = tg.tensor(0.0, requires_grad=True)
    >>> @tg.compile
    ... def step(target):
    ...     loss = (w - target) ** 2
    ...     loss.backward()
    ...     with tg.no_grad():
    ...         w.sub_(0.25 * w.grad)
    ...     w.grad = None
    ...     return loss
    >>> [step(tg.tensor(4.0)).item() for _ in range(4)]
    [16.0, 4.0, 1.0, 0.25]

    The results are those of the plain function. Given a Module, as in `torch.compile(model)`, it
    returns that module as it is. PyTorch's options, such as `mode`, are hints that change no result.
    """
    if unknown := hints.keys() - {"backend", "disable", "dynamic", "fullgraph", "mode", "options"}:
        raise TypeError(f"compile has no option {min(unknown)}. Write @tg.compile above the function.")
    if model is None:
        return functools.partial(compile, **hints)
    if not callable(model):
        raise TypeError(f"compile takes a function, not a {type(model).__name__}. Write @tg.compile above the step.")
    return model if isinstance(model, Module) or hints.get("disable") else Compiled(model)


class Compiled:
    """A function that has been through `compile`. `__wrapped__` is the plain one."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        code = getattr(inspect.unwrap(function), "__code__", None)
        self._line = "" if code is None else quote(code, code.co_firstlineno)
        self._name = getattr(function, "__name__", "step")
        self._programs: list[Program] = []  # the latest to be used comes first
        self._scout, self._lock = Scout(), threading.Lock()
        self._tests: list[tuple[str, str]] = []  # those of the latest program
        self._credit: float = MOST_CREDIT
        self._failures = 0
        self._has_warned = False

    @property
    def source(self) -> str:
        """The program that was last built or replayed."""
        if not self._programs:
            raise RuntimeError(
                "There is no program yet. Call the step twice, outside diagnose and detect_anomaly, "
                "and mend whatever it warns of."
            )
        return self._programs[0].source

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        """It is copied and pickled by name, as any function is."""
        return getattr(self, "__qualname__", self._name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # A watcher must see each op, and a program's buffers serve one call at a time.
        if mode.watcher is not None or self._lock.locked():
            return self.__wrapped__(*args, **kwargs)
        with self._lock:
            for program in self._programs:
                result = program.replay(program.run, args, kwargs)
                if result is not MISS:
                    if program is not self._programs[0]:
                        self._programs.remove(program)
                        self._programs.insert(0, program)
                    self._failures = 0
                    if self._credit < MOST_CREDIT:
                        self._credit += 1 / REPLAYS_PER_TRACE
                    return result
            if self._credit < 1:
                return self.__wrapped__(*args, **kwargs)
            was_collecting = gc.isenabled()
            try:
                gc.disable()  # the collector could run anyone's code in the middle of a trace
                return self._trace(args, kwargs)
            finally:
                if was_collecting:
                    gc.enable()

    def _trace(self, args: Any, kwargs: Any) -> Any:
        """Run the step for real, and build a program from that run if it is safe to."""
        survey = functools.partial(Survey, self._scout, Constants(), self.__wrapped__, args, kwargs, self._line)
        try:
            trace = StepTrace(survey())
        except CannotReplay as reason:
            self._give_up(reason)
            return self.__wrapped__(*args, **kwargs)

        try:
            mode.watcher = trace
            result = self._scout.watch(self.__wrapped__, args, kwargs)
        finally:
            mode.watcher = None

        try:
            if trace.refusal is not None:
                raise trace.refusal
            after = survey()  # its reasons name the cause better than the scout's
            if self._scout.refusal is not None:
                raise self._scout.refusal
            untracked = as_a_replay_returns(result, after, copies={})
            if trace.is_following:
                self._build(trace, after, result)
        except CannotReplay as reason:
            self._give_up(reason)
            return result
        return untracked

    def _build(self, trace: StepTrace, after: Survey, result: Any) -> None:
        change = after.first_change(trace.before.tests, trace.free)
        if change is not None:  # it may have happened just once, as when an optimizer sets up its state
            self._failures += 1
            if self._failures == MOST_FAILURES:
                raise CannotReplay(f"changes {change.label}", change.line, "Do that in the loop that calls the step.")
            return

        self._programs = [Program(trace, after, result, self._name), *self._programs[: MOST_PROGRAMS - 1]]
        self._failures = 0
        self._credit -= 1
        if self._credit < 1:
            change = after.first_change(self._tests, trace.free)
            label, line = ("an argument", self._line) if change is None else (change.label, change.line)
            remedy = "Pass whatever changes as untracked tensors, of just a few shapes."
            self._warn(f"needs a new trace too often, since {label} keeps changing", line, remedy)
        self._tests = after.tests

    def _give_up(self, reason: CannotReplay) -> None:
        self._credit = -math.inf
        self._warn(*reason.args)

    def _warn(self, what: str, line: str, remedy: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            message = f"{self._name} {what}, so it runs at ordinary speed.\n{line}\n{remedy}"
            warnings.warn(message, stacklevel=users_frame()[1])
