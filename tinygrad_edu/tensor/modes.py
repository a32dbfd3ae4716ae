"""Whether ops are recorded, and in what setting. Each thread has its own."""

import functools
import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ..core import Array, Op

Gradients: TypeAlias = list[tuple[Any, Array]]  # nodes, each with its gradient


class Watcher:
    """Is shown everything that is done to tensors' numbers. A subclass overrides what it cares about.

    Anomaly detection, diagnosis and the compiler's tracer are all watchers.
    """

    def compute(self, op: Op, values: list[Any], options: dict[str, Any]) -> Array:
        """Run an op."""
        return op.forward(*values, **options)

    def saw(self, op: Op, inputs: Sequence[Any], result: Any) -> None:
        """An op has run, and has been recorded. `inputs` are as the caller gave them, and `result` is a tensor."""

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run something that is not an op: a write, an update, or a copy that the engine makes for itself."""
        return function(*args)

    def backward(self, run_pass: Callable[..., Gradients], seeds: dict[Any, Array], step: Any) -> Gradients:
        """Run a backward pass. `step` is the chain rule. The result is each gradient that someone will get."""
        return run_pass(seeds, step)

    def follow(self, array: Array) -> Array:
        """Something that is being `run` has got hold of a further array, which it will read or change."""
        return array

    def fetch(self, function: Callable[..., Any], table: dict[str, Any], key: str) -> Any:
        """Get a number that may differ at each step, such as a learning rate, from the dict that holds it."""
        return function(table, key)

    def optimising(self, tensors: list[Any]) -> None:
        """An optimizer that holds these tensors is about to take a step."""

    def escaped(self, how: str) -> None:
        """A tensor's numbers have left for Python or NumPy, where they cannot be followed."""

    def holds(self, test: Callable[..., bool], array: Array, *args: Any) -> bool:
        """Test some numbers, to see whether a shortcut may be taken. False is always a safe answer."""
        return test(array, *args)


class Mode(threading.local):
    recording = True
    dtype: Any = None  # the default dtype for this thread alone, in place of the process's
    # The module call under way: (a weak reference to the module, its class, the enclosing call).
    call: Any = None
    watcher: Watcher | None = None


mode = Mode()


def run(function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)`, in view of the watcher."""
    watcher = mode.watcher
    return function(*args) if watcher is None else watcher.run(function, *args)


def report_escape(how: str) -> None:
    if mode.watcher is not None:
        mode.watcher.escaped(how)


class _GradMode:
    """A `with` block, or a decorator, that turns recording on or off."""

    enabled: bool

    def __new__(cls, mode: Any = None) -> Any:
        self = super().__new__(cls)
        return self(mode) if callable(mode) else self  # @no_grad needs no parentheses

    def __init__(self) -> None:
        self.outer: list[bool] = []

    def __enter__(self) -> None:
        self.outer.append(mode.recording)
        mode.recording = self.enabled

    def __exit__(self, *error: object) -> None:
        mode.recording = self.outer.pop()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with set_grad_enabled(self.enabled):
                return function(*args, **kwargs)

        def iterate(*args: Any, **kwargs: Any) -> Any:
            # A generator's body runs in pieces, and the mode holds for those pieces alone.
            send, reply = self(function(*args, **kwargs).send), None
            try:
                while True:
                    reply = yield send(reply)
            except StopIteration as stop:
                return stop.value

        return functools.wraps(function)(iterate if inspect.isgeneratorfunction(function) else call)


class no_grad(_GradMode):
    """Record nothing inside this block: for updating parameters, and for evaluation."""

    enabled = False


class enable_grad(_GradMode):
    """Record inside this block, even within `no_grad`."""

    enabled = True


class set_grad_enabled(_GradMode):
    """Turn recording on or off from now on or, used in a `with`, until the block ends."""

    def __init__(self, mode: bool) -> None:
        self.enabled, self.outer = mode, []
        super().__enter__()

    def __enter__(self) -> None:
        pass

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if self.outer:  # a decorator must not change the mode where it is written
            self.__exit__()
        return super().__call__(function)


def inference_mode(mode: Any = True) -> Any:
    """Another name for `no_grad`."""
    if callable(mode):  # @inference_mode needs no parentheses either
        return no_grad()(mode)
    return no_grad() if mode else enable_grad()


def is_grad_enabled() -> bool:
    return mode.recording
