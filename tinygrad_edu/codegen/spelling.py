"""Lines as Python expressions."""

import keyword
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from .lines import Line, Method

# How tightly each kind of expression holds together, loosest first.
COMPARISON, OR, XOR, AND, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)
INFIX = {
    np.equal: ("==", COMPARISON),
    np.not_equal: ("!=", COMPARISON),
    np.less: ("<", COMPARISON),
    np.less_equal: ("<=", COMPARISON),
    np.greater: (">", COMPARISON),
    np.greater_equal: (">=", COMPARISON),
    np.bitwise_or: ("|", OR),
    np.bitwise_xor: ("^", XOR),
    np.bitwise_and: ("&", AND),
    np.add: ("+", SUM),
    np.subtract: ("-", SUM),
    np.multiply: ("*", PRODUCT),
    np.divide: ("/", PRODUCT),
    np.floor_divide: ("//", PRODUCT),
    np.remainder: ("%", PRODUCT),
    np.matmul: ("@", PRODUCT),
    np.power: ("**", POWER),
}
PREFIX = {np.negative: "-", np.invert: "~"}

Text = tuple[str, int]  # an expression, and how tightly it holds together


class Names:
    """Safe, distinct identifiers. No label can become code, since only letters, digits and _ get through."""

    def __init__(self, taken: Any = ()) -> None:
        self.taken = {"np", "gradients", *keyword.kwlist, *taken}

    def claim(self, label: str, is_numbered: bool = False) -> str:
        kept = [c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", label)]
        stem = unicodedata.normalize("NFKC", re.sub("_+", "_", "".join(kept)).strip("_"))[:40]
        stem = stem if stem.isidentifier() else f"x{stem}"
        name, number = (f"{stem}1", 1) if is_numbered else (stem, 1)
        while name in self.taken:
            number += 1
            name = f"{stem}{number}" if is_numbered else f"{stem}_{number}"
        self.taken.add(name)
        return name


class Speller:
    """`texts` says how to write each line that is known so far. `name_of` names what has no literal."""

    def __init__(self, name_of: Callable[[Any], str]) -> None:
        self.texts: dict[Line, Text] = {}
        self.name_of = name_of

    def value(self, value: Any, binding: int = COMPARISON) -> str:
        """An argument, in parentheses if it holds together less tightly than `binding`."""
        text, tightness = self.texts[value] if type(value) is Line else self._constant(value)
        return text if tightness >= binding else f"({text})"

    def _constant(self, value: Any) -> Text:
        if type(value) is list:
            return f"[{', '.join(map(self.value, value))}]", ATOM
        if type(value) is tuple:
            return f"({', '.join(map(self.value, value))}{',' if len(value) == 1 else ''})", ATOM
        if type(value) in (int, float):
            text = repr(value) if math.isfinite(value) else str(value).replace("inf", "np.inf").replace("nan", "np.nan")
            return text, SIGN if text.startswith("-") else ATOM
        if value is ...:
            return "...", ATOM
        if type(value) is slice:
            return f"np.s_[{self.key(value)}]", ATOM
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
            return f"np.{np.dtype(value).name}", ATOM
        return repr(value) if type(value) in (bool, str, type(None)) else self.name_of(value), ATOM

    def key(self, key: Any) -> str:
        """What goes between square brackets."""
        if type(key) is tuple and key:
            return ", ".join(map(self.key, key))
        if type(key) is not slice:
            return self.value(key)
        bounds = ["" if bound is None else str(bound) for bound in (key.start, key.stop, key.step)]
        return ":".join(bounds).removesuffix(":")

    def arguments(self, args: Any, kwargs: dict[str, Any]) -> str:
        return ", ".join([*map(self.value, args), *(f"{name}={self.value(x)}" for name, x in kwargs.items())])

    def expression(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Text:
        if function in INFIX and len(args) == 2 and not kwargs:
            sign, binding = INFIX[function]
            # a - b - c means (a - b) - c. Powers and comparisons group in other ways.
            left = self.value(args[0], binding + 1 if binding in (POWER, COMPARISON) else binding)
            right = self.value(args[1], binding + 1)
            return f"{left}**{right}" if binding == POWER else f"{left} {sign} {right}", binding
        if function in PREFIX and len(args) == 1 and not kwargs:
            return PREFIX[function] + self.value(args[0], POWER), SIGN
        if function is operator.getitem:
            return f"{self.value(args[0], ATOM)}[{self.key(args[1])}]", ATOM
        if function == Method("transpose") and tuple(args[1:]) in ((), ((1, 0),)):
            return f"{self.value(args[0], ATOM)}.T", ATOM
        if type(function) is Method:
            return f"{self.value(args[0], ATOM)}.{function.name}({self.arguments(args[1:], kwargs)})", ATOM
        return f"{self.name_of(function)}({self.arguments(args, kwargs)})", ATOM

    def write(self, line: Line) -> str:
        """The statement for a line that changes a value in place."""
        if line.function is operator.setitem:
            target, key, value = line.args
            return f"{self.value(target, ATOM)}[{self.key(key)}] = {self.value(value)}"
        return self.expression(line.function, line.args, line.kwargs)[0]
