"""Which lines a step runs, and so which variables and attributes it can have read."""

import dis
import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from ...tensor.errors import PACKAGE, quote
from ..lines import find

# What these do depends only on their arguments. The rest of the standard library has clocks, files and dice.
PURE = {
    "abc", "builtins", "collections", "contextlib", "dataclasses", "enum", "functools", "itertools", "math", "numbers",
    "operator", "types", "typing",
}  # fmt: skip
IMPURE_PARTS = {"checkpoint", "datasets", "diagnosis", "text", "utils", "viz"}  # of this package
STANDARD_LIBRARY = os.path.dirname(os.__file__), sys.base_prefix, "<frozen"
# With one of these, code can get at an attribute without naming it.
ANY_ATTRIBUTE = {"getattr", "hasattr", "setattr", "vars", "__dict__", "attrgetter", "asdict", "astuple", "replace"}
OUTSIDE = "Do that outside the step, and pass any result in as a tensor. tg.rand and its kin do work inside."


class CannotReplay(Exception):
    """Its arguments are what the step does, the line where it does so, and the remedy."""


def home_of(module: str, path: str | None = None) -> str:
    """Whose module is this: "ours", "pure", "impure" or the "user's"? Its path counts, as a script may be queue.py."""
    top, _, rest = module.partition(".")
    part = rest.partition(".")[0]  # of numpy.random.mtrand, the top is numpy and the part is random
    path = path or getattr(sys.modules.get(module), "__file__", None) or "<frozen>"
    if top == "tinygrad_edu" and path.startswith((PACKAGE, "<frozen")):
        return "impure" if part in IMPURE_PARTS else "ours"
    if top == "numpy":
        return "impure" if part == "random" else "pure"
    if (top in sys.stdlib_module_names or top.startswith("_frozen")) and path.startswith(STANDARD_LIBRARY):
        return "pure" if top.lstrip("_") in PURE else "impure"
    return "user's"


def _home_of_frame(frame: FrameType) -> str:
    return home_of(frame.f_globals.get("__name__", ""), frame.f_code.co_filename)


class Scout:
    """It learns more from each call that it watches, and forgets nothing."""

    def __init__(self) -> None:
        self.names: set[str] = {"__wrapped__"}  # that any code which ran has mentioned, this package's included
        self.lines_of: dict[str, str] = {}  # for each that the user's code has mentioned, the first line to do so
        self.strings: set[str] = set()  # in the user's code, where the `lr` of f(lr=0.1) is one too
        self.reads_any_attribute = False
        self.globals: dict[tuple[int, str], dict[str, Any]] = {}  # for each that was used, the table that holds it
        self.refusal: CannotReplay | None = None
        self.has_watched = False
        self._seen: dict[Any, CodeType] = {}  # a library's functions by id, and the user's lines by (id, number)
        self._away = False  # in an import, a warning or the like

    def may_read(self, attribute: str) -> bool:
        return attribute in self.names or self.reads_any_attribute

    def watch(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Call a function, with Python telling us of each call and line, as it would tell a debugger."""
        debugger = sys.gettrace()
        self._away, self.has_watched = False, True
        try:
            sys.settrace(self._on_call)
            return function(*args, **kwargs)
        finally:
            sys.settrace(debugger)

    def _on_call(self, frame: Any, event: str, arg: Any) -> Any:
        """Python calls this as a function starts. What it returns, if anything, is called at each line there."""
        code = frame.f_code
        if id(code) in self._seen or self._away:
            return None
        module, home = frame.f_globals.get("__name__", ""), _home_of_frame(frame)
        if home == "user's":
            self.names.add(code.co_name)
            return self._on_line
        if home == "impure":
            is_import = "importlib" in module
            if not is_import and _home_of_frame(frame.f_back) == "user's":
                where = quote(frame.f_back.f_code, frame.f_back.f_lineno)
                self.refusal = CannotReplay(f"calls {module}.{code.co_name}", where, OUTSIDE)
            self._away = True
            return self._on_the_way_back
        self._seen[id(code)] = code
        sees_only_arrays = module.startswith(("numpy", "tinygrad_edu.codegen"))
        if not sees_only_arrays:
            self.names.update(code.co_names, code.co_freevars, find(str, code.co_consts))
        return None

    def _on_the_way_back(self, frame: FrameType, event: str, arg: Any) -> Any:
        self._away = event != "return"
        return self._on_the_way_back

    def _on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        code, number = frame.f_code, frame.f_lineno
        if (id(code), number) not in self._seen:
            self._seen[id(code), number] = code
            steps = list(dis.get_instructions(code))
            for step in steps:
                if step.positions is not None and step.positions.lineno == number:
                    self._note(step, frame)
            # Both `try` and `with` have a handler for errors. A replay has neither, but `with` lets errors through.
            kinds = [step.opname for step in steps]
            has_try = kinds.count("PUSH_EXC_INFO") > kinds.count("WITH_EXCEPT_START")
            if has_try or "suppress" in code.co_names:
                remedy = "Put the `try` around the call of the step."
                self.refusal = self.refusal or CannotReplay("may catch an error", quote(code, number), remedy)
        return self._on_line

    def _note(self, step: dis.Instruction, frame: FrameType) -> None:
        if step.opcode in dis.hasconst:
            self.strings.update(find(str, [frame.f_code.co_consts[step.arg or 0]]))
        elif step.opname == "MATCH_CLASS":  # as in `case Point(x, y):`
            self.reads_any_attribute = True
        elif step.opcode in dis.hasname or step.argval in frame.f_code.co_freevars:
            name = step.argval
            self.names.add(name)
            self.reads_any_attribute |= name in ANY_ATTRIBUTE
            self.lines_of.setdefault(name, quote(frame.f_code, frame.f_lineno))
            if step.opname == "IMPORT_NAME":
                self.globals[id(sys.modules), name] = sys.modules
            elif step.opname.endswith(("_GLOBAL", "_NAME")):
                self.globals[id(frame.f_globals), name] = frame.f_globals


def unwatched(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function that reads nothing but its arguments. Watching it would only take time."""
    watcher = sys.gettrace()
    try:
        sys.settrace(None)
        return function(*args)
    finally:
        sys.settrace(watcher)
