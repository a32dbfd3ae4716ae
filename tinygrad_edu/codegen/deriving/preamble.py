"""The imports and helper functions that a derived program needs."""

import builtins
import inspect
from typing import Any

import numpy as np

from ..spelling import ATOM, Names, Speller
from .algebra import tidied
from .body import Body
from .reading import Helper
from .sources import definition

LARGEST_LITERAL = 1000  # numbers


class Preamble:
    """What goes above `gradients`: imports and helper functions, each written when it is first named."""

    def __init__(self, learners_names: Any) -> None:
        self.names = Names([*dir(builtins), *learners_names])
        self.definitions: dict[str, str] = {}
        self.known: dict[int, tuple[str, Any]] = {id(np): ("np", np)}
        self.bodies: dict[tuple[str, str], str] = {}

    def name_of(self, thing: Any, label: str = "") -> str:
        if id(thing) in self.known:
            return self.known[id(thing)][0]
        if isinstance(thing, np.ndarray | np.generic):
            return _literal(thing)
        if isinstance(thing, tuple) and hasattr(thing, "_fields"):
            return f"{self.name_of(type(thing))}{Speller(self.name_of).value(tuple(thing))}"
        if type(thing) is Helper:
            return self.spelled_out(thing) if thing.lines else self.name_of(thing.function, thing.name)
        if not (callable(thing) or inspect.ismodule(thing)):
            return Speller(_refuse).value(thing, ATOM)
        if name := _numpy_name(thing):
            return name
        name = self.names.claim(label or thing.__name__)
        self.known[id(thing)] = name, thing
        self.definitions[name] = definition(thing, name, self.name_of)
        return name

    def spelled_out(self, helper: Helper) -> str:
        """Two helpers that were traced for different shapes often read the same, and then one will do."""
        body = Body(tidied(list(helper.lines)), helper.parameters, self.name_of, self.definitions)
        statements = [text for text, _ in body.statements] + [f"return {body.speller.value(body.results[0])}"]
        text = f"({', '.join(body.parameters.values())}):\n" + "\n".join(f"    {row}" for row in statements)
        if (helper.name, text) not in self.bodies:
            name = self.bodies[helper.name, text] = self.names.claim(helper.name)
            self.definitions[name] = f"def {name}{text}"
        self.known[id(helper)] = self.bodies[helper.name, text], helper
        return self.bodies[helper.name, text]


def _numpy_name(function: Any) -> str | None:
    """Such as np.exp or np.add.at, or None if it is not NumPy's."""
    name = getattr(function, "__name__", "")
    if isinstance(getattr(function, "__self__", None), np.ufunc):
        return f"np.{function.__self__.__name__}.{name}"
    for prefix, module in ("np", np), ("np.linalg", np.linalg), ("np.lib.stride_tricks", np.lib.stride_tricks):
        if vars(module).get(name) is function:
            return f"{prefix}.{'abs' if function is np.absolute else name}"
    return None


def _refuse(thing: Any) -> str:
    raise ValueError(f"An op of your own uses {thing!r:.60}, which cannot be written as code. Make it an input.")


def _literal(x: Any) -> str:
    dtype = f"np.{x.dtype}"
    if not x.ndim:
        is_lowest = x.dtype.kind == "f" and x == np.finfo(x.dtype).min
        return f"np.finfo({dtype}).min" if is_lowest else f"{dtype}({Speller(_refuse).value(x.item())})"
    if x.dtype == np.int64 and np.array_equal(x.ravel(), np.arange(x.size)):
        return f"np.arange({x.size})" + (f".reshape{x.shape}" if x.ndim > 1 else "")
    for word, number in ("zeros", 0), ("ones", 1):
        if (x == number).all():
            return f"np.{word}({x.shape}, {dtype})"
    if x.size > LARGEST_LITERAL:
        _refuse(f"an array of shape {x.shape}")
    return f"np.array({Speller(_refuse).value(x.tolist())}, {dtype})"
