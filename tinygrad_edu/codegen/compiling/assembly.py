"""From lines to Python source. Whatever is the same at every call is done once, above the function.

That means constants, buffers, and views of buffers. Each result is written into a buffer, and
the buffer is used again as soon as nothing needs what is in it.
"""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from ..lines import Line, Method, written_blocks
from ..spelling import ATOM, INFIX, Names, Speller
from .survey import Constants
from .tuning import choose

TAKE_OUT = {Method("sum"), Method("max"), Method("min"), np.concatenate, np.stack, np.maximum, np.minimum}
COPIES = {Method("copy"), Method("astype"), np.copy}
OURS = re.compile(r"\W*_*(v|c|memory)\d+[\W_]*")  # the names of values, constants and buffers
LARGE = 2**14  # bytes. A temporary array of this size is freed as soon as it is dead.


class Assembly:
    """`source` defines `program`, which takes the `inputs` and returns what the last line names."""

    def __init__(self, lines: list[Line], inputs: list[Line], constants: Constants) -> None:
        self.constants = constants
        self.functions: dict[str, Any] = {}  # those that the source calls by their own names
        self.speller = Speller(self._name_of)
        self.names = Names(["program", "miss", "mode"])
        self.setup: list[str] = []
        self.body: list[str] = []
        self.written = written_blocks(lines)
        self.results = {x.block for x in lines[-1].args if _fills_its_block(x)}  # the caller keeps these blocks
        self.unchanging: set[Line] = set()  # the numbers are the same at every call
        self.fixed: set[Line] = set()  # the memory is
        self.spare: dict[int, list[str]] = defaultdict(list)  # buffers by size
        self.buffers: dict[Line, str] = {}
        self.views: dict[Any, str] = {}

        parameters = [self.names.claim(f"{x.name}_in" if OURS.fullmatch(x.name) else x.name) for x in inputs]
        self.speller.texts |= {line: (name, ATOM) for line, name in zip(inputs, parameters, strict=True)}
        last_use = {x: line for line in lines for operand in line.operands for x in (operand, operand.block)}
        dying = defaultdict(list)  # for each line, the values that no later line needs
        for value, line in last_use.items():
            dying[line].append(value)
        for number, line in enumerate(lines[:-1]):
            self._add(line, f"v{number}", dying[line])
        self.body.append(f"return [{', '.join(map(self._hand_over, lines[-1].args))}]")
        header = f"\n\ndef program({', '.join(parameters)}):"
        self.source = "\n".join([*self.setup, header, *(f"    {row}" for row in self.body)]).lstrip() + "\n"

    def _hand_over(self, result: Line) -> str:
        """A result must have memory of its own. So a block is given to only one, and any other gets a copy."""
        if _fills_its_block(result) and result.block in self.results:
            self.results.remove(result.block)
            return self.speller.value(result)
        return f"np.copy({self.speller.value(result)})"

    def _name_of(self, thing: Any) -> str:
        name = getattr(thing, "__name__", "").strip("<>") if callable(thing) else ""
        if not name or name in self.names.taken or self.functions.setdefault(name, thing) is not thing:
            return self.constants.name_of(thing)
        return name

    def _add(self, line: Line, name: str, dying: list[Line]) -> None:
        self.speller.texts[line] = name, ATOM
        is_constant = self.unchanging.issuperset(line.operands) and line.block not in self.written
        is_fixed_view = line.is_view and self.fixed.issuperset(line.operands)
        if line.is_pure and line.block not in self.results and (is_constant or is_fixed_view):
            self.fixed.add(line)
            if is_constant:
                self.unchanging.add(line)
            self.setup.append(f"{name} = {self.speller.expression(line.function, line.args, line.kwargs)[0]}")
        elif line.writes is not None:
            self.body.append(self._into(line.writes, line) if _takes_out(line) else self.speller.write(line))
        elif line.is_condition:
            self.body.append(f"if not {self._expression(line)}: return miss")
        elif line.shape and line.nbytes and line not in self.results and _takes_out(line):
            if type(line.function) is np.ufunc and line.function is not np.matmul:  # it may overwrite an operand
                alike = [x for x in line.operands if (x.shape, x.strides) == (line.shape, line.strides)]
                self._release([x for x in dying if x in alike])
            self.speller.texts[line] = self._buffer(line, name), ATOM
            self.body.append(self._into(line, line))
        elif line in self.written and not line.shape:  # a NumPy scalar cannot be written to
            self.body.append(f"{name} = np.array({self._expression(line)})")
        else:
            self.body.append(f"{name} = {self._expression(line)}")
        self._release(dying)
        temporaries = [x for x in dying if x.function and x not in self.fixed]
        if large := [x for x in temporaries if x.nbytes > LARGE]:
            self.body.append(f"del {', '.join(map(self.speller.value, large))}")

    def _buffer(self, line: Line, name: str) -> str:
        """The name of an array with this line's layout, in memory that is not in use."""
        if not self.spare[line.nbytes]:
            self.spare[line.nbytes].append(f"memory{name[1:]}")
            self.setup.append(f"memory{name[1:]} = np.empty({line.nbytes}, np.uint8)")
        memory = self.buffers[line] = self.spare[line.nbytes].pop()
        view = f"np.ndarray({line.shape}, {self.speller.value(line.dtype)}, {memory}, 0, {line.strides})"
        if view not in self.views:
            self.views[view] = name
            self.setup.append(f"{name} = {view}")
        self.fixed.add(line)
        return self.views[view]

    def _release(self, dying: list[Line]) -> None:
        for line in dying:
            if line in self.buffers:
                self.spare[line.nbytes].append(self.buffers.pop(line))

    def _expression(self, line: Line) -> str:
        if line.function is choose:
            return "{1} if {0} else {2}".format(*map(self.speller.value, line.args))
        return self.speller.expression(line.function, self._operands(line), line.kwargs)[0]

    def _into(self, out: Line, line: Line) -> str:
        """The statement that puts a line's result into the memory of `out`."""
        if line.function in COPIES:
            return f"{self.speller.value(out)}[...] = {self.speller.value(line.args[0])}"
        kwargs = line.kwargs | {"out": out}
        if line.function in TAKE_OUT or len(kwargs) > 1:
            return self.speller.expression(line.function, self._operands(line), kwargs)[0]
        return self.speller.expression(line.function, [*self._operands(line), out], {})[0]  # by position is quicker

    def _operands(self, line: Line) -> list[Any]:
        """NumPy turns a Python number into an array at every call, unless we have done so already."""
        dtypes = {x.dtype for x in line.operands}
        is_arithmetic = line.function in (*INFIX, np.maximum, np.minimum) and line.function is not np.power
        if not is_arithmetic or len(dtypes) != 1 or not line.operands[0].shape or line.operands[0].dtype.kind != "f":
            return list(line.args)
        return [_array(x, *dtypes) if type(x) in (int, float) else x for x in line.args]


def _fills_its_block(line: Line) -> bool:
    """Is this the whole of some memory that the program made, with no element in it twice?"""
    return line.block.function is not None and line.nbytes == line.block.nbytes and 0 not in line.strides


def _array(number: float, dtype: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.array(number, dtype)


def _takes_out(line: Line) -> bool:
    is_ufunc = type(line.function) is np.ufunc and line.function.nout == 1
    is_copy = line.function in COPIES and not line.is_view
    return is_ufunc or is_copy or line.function in TAKE_OUT or line.function == Method("dot")
