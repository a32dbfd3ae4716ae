"""The statements of one function: what gets a line and a name of its own, and what is written in place."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..lines import Line, Method, ending, is_call
from ..spelling import ATOM, INFIX, PREFIX, PRODUCT, SIGN, Names, Speller, Text
from .reading import Helper

WIDTH = 72  # of an expression. An unnamed value gets a line of its own if it would make one longer.
SAY_LITTLE = [np.zeros, np.where, np.broadcast_to, Method("reshape"), Method("transpose")]  # as names for a value
REDUCTIONS = [Method(name) for name in ("sum", "mean", "max", "min", "prod", "all", "any")]


class Body:
    """The statements of one function, each with the line that it comes from. `name_of` adds to `taken`."""

    def __init__(
        self, lines: list[Line], parameters: Sequence[Line], name_of: Callable[[Any], str], taken: Iterable[str]
    ) -> None:
        for line in lines:  # helpers are named first, so that no variable can hide one
            if type(line.function) is Helper:
                name_of(line.function)
        self.names, self.speller = Names(taken), Speller(name_of)
        self.results = lines[-1].args
        self.parameters = {line: self._claim(line) for line in parameters}
        self.speller.texts |= {line: (name, ATOM) for line, name in self.parameters.items()}
        self.own_names = {line: self._claim(line) for line in lines if line.name}
        self.uses = Counter(operand for line in lines for operand in line.operands)
        self.plain_numbers: set[Line] = set()  # those that are written with no array in them, such as 1 / 5
        self.in_place: set[Line] = set()
        self.statements: list[tuple[str, Line]] = []
        self.last_write = {line.writes.block: n for n, line in enumerate(lines) if line.writes}
        for number, line in enumerate(lines[:-1]):
            self._add(line, number)
        for result in lines[-1].operands:
            if result in self.plain_numbers:
                self._make_array(result)

    def _claim(self, line: Line) -> str:
        return self.names.claim(line.name or "x", is_numbered=line.name in ("input", "leaf"))

    def _add(self, line: Line, number: int) -> None:
        if line.writes is not None:
            self.statements.append((self._write(line), line))
            return
        text = self._spell(line)
        while len(text[0]) > WIDTH and (inner := [x for x in line.operands if x in self.in_place]):
            self._assign(max(inner, key=lambda x: len(self.speller.texts[x][0])))
            text = self._spell(line)
        self.speller.texts[line] = text

        if is_call(line, np.add) and line.operands and line.operands[0] in self.in_place:  # a sum takes its term's note
            line.note = line.note or line.operands[0].note

        is_trivial = line.is_view or line in self.plain_numbers
        is_free = is_trivial and len(text[0]) < 20 and self.in_place.isdisjoint(line.operands)
        is_written_later = any(self.last_write.get(x.block, -1) > number for x in [line, *line.operands])
        is_repeated = self.uses[line] > 1 and not is_free
        if line.name or line.is_masked or is_repeated or (is_written_later and not line.is_view):
            self._assign(line)
        elif not is_free:
            self.in_place.add(line)

    def _assign(self, line: Line) -> None:
        """Give a value a statement of its own."""
        if line not in self.own_names:
            self.own_names[line] = self.names.claim(*self._made_up_name(line))
        name = self.own_names[line]
        self.statements.append((f"{name} = {self.speller.value(line)}", line))
        self.speller.texts[line] = name, ATOM
        self.in_place.discard(line)
        if line.is_masked and not line.is_backward:
            reason = "this was derived for a mask that picks as many"
            self.statements.append((f'assert {name}.shape == {line.shape}, "{reason}"', ending()))

    def _made_up_name(self, line: Line) -> tuple[str, bool]:
        """Such as exp_Z or one_minus_Y, or else tanh1 or t1. The flag says whether it needs a number."""
        if line.about in self.own_names:
            return f"d{self.own_names[line.about]}", False
        words = [self.speller.value(x) for x in line.args]
        is_operator = line.function in INFIX or line.function in PREFIX or line.function is operator.getitem
        if line.function is np.subtract and words[0] == "1" and words[1].isidentifier():
            return f"one_minus_{words[1]}", False
        if line.about in ("relu", "linear"):
            return str(line.about), True
        if is_operator or line.function in SAY_LITTLE:
            stem = "grad" if line.is_backward else "t"
            return ("mask" if line.dtype == bool else stem), True
        function = getattr(line.function, "name", None) or line.function.__name__
        if len(line.operands) == 1 and words[0].isidentifier() and len(words[0]) < 8:
            return f"{function}_{words[0]}", False
        return function, True

    def _make_array(self, line: Line) -> None:
        self.speller.texts[line] = f"np.{line.dtype}({self.speller.value(line)})", ATOM
        self.plain_numbers.discard(line)

    def _spell(self, line: Line) -> Text:
        function, args, kwargs = line.function, list(line.args), dict(line.kwargs)
        numbers = [x for x in line.operands if x in self.plain_numbers]
        is_arithmetic = function in (np.add, np.subtract, np.multiply, np.divide, np.negative)
        if function is np.positive and not line.operands:
            self.plain_numbers.add(line)
            return self.speller.value(args[0]), SIGN
        if function is np.broadcast_to and numbers:
            return self.speller.expression(np.full, (line.shape, args[0], line.dtype), {})
        if is_arithmetic and len(numbers) == len(line.operands):
            self.plain_numbers.add(line)
        elif not (is_arithmetic and any(x.dtype == line.dtype and x not in numbers for x in line.operands)):
            for number in dict.fromkeys(numbers):  # nothing else would give it its dtype
                self._make_array(number)

        # Leave out what goes without saying.
        if function is np.negative and is_call(args[0], np.multiply, np.divide):
            product = self.speller.value(args[0])
            if not re.search("^-|//|%", product):  # -(a // b) is not -a // b
                return f"-{product}", PRODUCT
        if function in REDUCTIONS and type(kwargs.get("axis")) is tuple:
            axes = kwargs.pop("axis")
            if len(axes) < len(args[0].shape):
                kwargs = {"axis": axes[0] if len(axes) == 1 else axes, **kwargs}
        if kwargs.get("keepdims") is False:
            del kwargs["keepdims"]
        key = args[1] if function is operator.getitem else None
        if type(key) is tuple and len(key) > 1 and key[-1] is ...:
            args[1] = key[:-1]
        if function == Method("reshape") and type(args[1]) is tuple and args[1]:
            args[1:] = args[1]
        return self.speller.expression(function, args, kwargs)

    def _write(self, line: Line) -> str:
        if line.function in INFIX and line.args[0] is line.writes:
            target, value = map(self.speller.value, line.args)
            if target.isidentifier() or is_call(line.writes, operator.getitem):
                return f"{target} {INFIX[line.function][0]}= {value}"
        return self.speller.write(line)
