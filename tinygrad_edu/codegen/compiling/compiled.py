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
from .program import MISS, Builder, Program, as_a_replay_returns, awaits_backward, tensors_in
from .recording import Recorder
from .scouting import CannotReplay, Scout
from .surroundings import Constants, Finding, Surroundings, Way, first_change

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
        self._line = "" if code is None else quote(code.co_filename, code.co_firstlineno)
        self._programs: list[Program] = []  # the latest to be used comes first
        self._scout, self._lock = Scout(), threading.Lock()
        self._findings: list[Finding] = []  # those of the latest program
        self._credit: float = MOST_CREDIT
        self._failures = 0
        self._has_warned = False

    @property
    def source(self) -> str:
        """The program that was last built or replayed."""
        if not self._programs:
            raise RuntimeError("There is no program yet. Call the step twice, and mend whatever it warns of.")
        return self._programs[0].source

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # A watcher must see each op, and a program's buffers serve one call at a time.
        if mode.watcher is not None or self._lock.locked():
            return self.__wrapped__(*args, **kwargs)
        with self._lock:
            for program in self._programs:
                try:
                    result = program.replay(program.run, args, kwargs)
                except Exception:
                    program.show_in_tracebacks()
                    raise
                if result is not MISS:
                    if program is not self._programs[0]:
                        self._programs.sort(key=lambda other: other is not program)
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
        constants = Constants()
        try:
            before = Surroundings(self._scout, constants, self.__wrapped__, args, kwargs, self._line)
        except CannotReplay as reason:
            self._give_up(reason)
            return self.__wrapped__(*args, **kwargs)

        # The first call only finds out what the step reads.
        builder = Builder(before, constants) if self._scout.has_watched else None
        recorder = Recorder(None) if builder is None else builder.recorder
        try:
            mode.watcher = recorder
            result = self._scout.watch(self.__wrapped__, args, kwargs)
        finally:
            mode.watcher = None

        try:
            if recorder.refusal is not None:
                raise recorder.refusal
            after = Surroundings(self._scout, constants, self.__wrapped__, args, kwargs, self._line)
            if self._scout.refusal is not None:
                raise self._scout.refusal
            given = {held.tensor for held in after.tensors}
            if any(awaits_backward(tensor) for tensor in tensors_in(result)):
                remedy = "Compile a whole step, with its backward(), or call it under no_grad."
                raise CannotReplay("returns a tensor that is still waiting for backward()", self._line, remedy)
            change = first_change(before.findings, after.findings, recorder.free)
            if builder is None or change is not None:
                self._note_failure(change)
            else:
                self._keep(builder.build(result, after, getattr(self, "__name__", "step")), builder)
        except CannotReplay as reason:
            self._give_up(reason)
            return result
        return as_a_replay_returns(result, given)

    def _note_failure(self, change: Way | None) -> None:
        self._failures += 1
        if self._failures >= MOST_FAILURES and change is not None:
            raise CannotReplay(f"changes {change.label}", change.line, "Do that in the loop that calls the step.")

    def _keep(self, program: Program, builder: Builder) -> None:
        self._programs = [program, *self._programs[: MOST_PROGRAMS - 1]]
        earlier, self._findings = self._findings, builder.findings
        self._failures, self._credit = 0, self._credit - 1
        if self._credit < 1:
            change = first_change(earlier, self._findings, builder.recorder.free)
            what = "its tensors' shapes keep" if change is None else f"{change.label} keeps"
            remedy = "Pass a number that changes as a tensor, and keep to a few shapes."
            self._warn(
                f"would have to be traced too often, since {what} changing",
                change.line if change else self._line,
                remedy,
            )

    def _give_up(self, reason: CannotReplay) -> None:
        self._credit = -math.inf
        self._warn(*reason.args)

    def _warn(self, what: str, line: str, remedy: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            name = getattr(self, "__name__", "The step")
            message = f"{name} {what}, so it runs at ordinary speed.\n{line}\n{remedy}"
            warnings.warn(message, stacklevel=users_frame()[1])
