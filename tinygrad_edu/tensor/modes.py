"""Whether ops are recorded, and in what setting. Each thread has its own."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any


class Mode(threading.local):
    recording = True
    # The module call under way: (a weak reference to the module, its class, the enclosing call).
    call: Any = None
    # Set by detect_anomaly, to be shown each op and each step of a backward pass.
    watcher: Any = None


mode = Mode()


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
    return no_grad()(mode) if callable(mode) else no_grad() if mode else enable_grad()


def is_grad_enabled() -> bool:
    return mode.recording
