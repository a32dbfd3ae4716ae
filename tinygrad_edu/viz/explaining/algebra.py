"""The last line of a derivation: a gradient simplified by sympy, in the learner's names.

sympy never sees a name. It gets the symbols s0, s1 and so on, and the names go back in afterwards.
"""

import ast
import contextlib
import math
import re
import sys
import time
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np
import sympy

from ..numbers import inline
from ..reading.boxes import Box
from ..reading.brackets import enclosed
from ..reading.formulas import OPERATORS, derivative, expression, template
from .steps import Step

SECONDS = 0.5  # for one gradient
DEEPEST = 4  # how many unnamed results are opened, one inside another
TO_PYTHON = str.maketrans({"−": "-", "·": "*", "^": "**", "²": "**2", "³": "**3"})
ARITHMETIC: dict[type, Any] = {ast.Add: add, ast.Sub: sub, ast.Mult: mul, ast.Div: truediv}

sympy.factor(sympy.Symbol("s") + 1)  # sympy loads more of itself at first use, and that must not be cut short


class OutOfTime(BaseException):
    """Not an Exception, so that sympy does not catch it."""


def simplified(paths: list[tuple[Step, ...]], formula: str) -> str:
    """The sum over these paths, or "" if nothing shorter than `formula` is found in time."""
    if sys.getprofile() is not None:  # a profiler has the hook that keeps time here
        return ""
    deadline = time.monotonic() + SECONDS

    def keep_time(*_: Any) -> None:
        if time.monotonic() > deadline:
            raise OutOfTime

    try:
        sys.setprofile(keep_time)  # Python calls this at every function call
        return Algebra().gradient(paths, formula)
    except OutOfTime:
        return ""
    finally:
        sys.setprofile(None)


def _length(formula: Any) -> int:
    """How many names and numbers it has, not counting the names of functions."""
    return len(re.findall(r"[\w.]+(?![\w.(])", str(formula).replace("²", " 2")))


class Algebra:
    """Turns formulas into sympy's expressions. Whatever is not plain arithmetic becomes a symbol."""

    def __init__(self) -> None:
        self.symbols: dict[str, Any] = {}  # by the text that each stands for
        self.values: dict[Any, Any] = {}

    def gradient(self, paths: list[tuple[Step, ...]], formula: str) -> str:
        total: Any = sum(math.prod(self.local(step) for step in path) for path in paths)
        # Where the learner wrote a = 1/(1 + exp(−z)), exp(−z) is better said as (1 − a)/a.
        for box in dict.fromkeys(step.box for path in paths for step in path if step.box.named):
            opened = self.opened(box, DEEPEST)
            if box.op in OPERATORS and len(opened.free_symbols) == 1:
                equation = sympy.Poly(sympy.numer(sympy.together(opened - self.operand(box, 0))), *opened.free_symbols)
                if equation.degree() == 1:
                    solved = total.subs(equation.gen, -equation.nth(0) / equation.nth(1))
                    total = min(total, sympy.factor(solved), key=_length)
        # An op may guard its formula, and two tensors may share a name. So believe only what the numbers confirm.
        value = total.xreplace(self.values)
        if not (value.is_real and math.isclose(value, paths[0][-1].total.item(), rel_tol=1e-3, abs_tol=1e-6)):
            return ""
        # sympy orders terms and chooses signs by the symbols' names, so give them the order of the real ones.
        names = sorted(self.symbols)
        total = total.xreplace({self.symbols[name]: sympy.Symbol(f"s{n:03}") for n, name in enumerate(names)})
        text = str(min(sympy.factor(total), total, key=_length))
        if _length(text) >= _length(formula):
            return ""
        text = re.sub(r"\*\*2\b", "²", text).replace("**", "^").replace("*", "·").replace("-", "−")
        return re.sub(r"s(\d+)", lambda found: names[int(found[1])], text)

    def local(self, step: Step) -> Any:
        with contextlib.suppress(SyntaxError, KeyError):
            return self.parsed(*template(step.box, step.position), DEEPEST)
        text = derivative(step.box, step.position) or inline(step.local)
        return self.symbol(text, step.local)

    def operand(self, box: Box, depth: int) -> Any:
        if box.kind == "constant" and float(box.value * 16).is_integer():  # so that ½ · 2 cancels
            return sympy.Rational(float(box.value))
        if depth and not box.named and (box.recipe or box.op):
            return self.opened(box.recipe or box, depth - 1)
        return self.symbol(box.name, box.value)

    def opened(self, box: Box, depth: int) -> Any:
        """A result in terms of its operands."""
        with contextlib.suppress(SyntaxError, KeyError):
            formula = OPERATORS[box.op][0].format("a", "b")
            return self.parsed(formula, dict(zip("ab", box.operands, strict=False)), depth)
        unnamed = {source for _, source in box.sources() if source.op and not source.named}
        unnamed |= {inner for source in unnamed for _, inner in source.sources() if inner.op and not inner.named}
        return self.symbol(box.name if box.named else expression(box, opened=unnamed), box.value)

    def symbol(self, text: str, value: Any) -> Any:
        symbol = self.symbols.setdefault(enclosed(text), sympy.Symbol(f"s{len(self.symbols)}"))
        is_number = isinstance(value, np.ndarray | np.generic | int | float) and np.size(value) == 1
        self.values.setdefault(symbol, sympy.Float(np.asarray(value, float).item()) if is_number else sympy.nan)
        return symbol

    def parsed(self, formula: str, meanings: dict[str, Any], depth: int) -> Any:
        """An op's formula, read as a syntax tree and never run. It raises KeyError if it is not plain arithmetic."""

        def build(tree: ast.expr) -> Any:
            match tree:
                case ast.Constant(int() | float() as number):
                    return sympy.Rational(str(number))
                case ast.Name(name):
                    meaning = meanings[name]
                    return self.operand(meaning, depth) if type(meaning) is Box else sympy.Rational(str(meaning))
                case ast.UnaryOp(ast.USub(), inner):
                    return -build(inner)
                case ast.BinOp(base, ast.Pow(), exponent) if build(exponent) in range(-4, 5):
                    return build(base) ** build(exponent)
                case ast.BinOp(left, sign, right):
                    return ARITHMETIC[type(sign)](build(left), build(right))
            raise KeyError(formula)

        return build(ast.parse(formula.translate(TO_PYTHON), mode="eval").body)
