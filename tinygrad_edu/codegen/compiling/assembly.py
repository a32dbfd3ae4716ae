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
from .surroundings import Constants
from .tuning import choose

TAKE_OUT = {Method("sum"), Method("max"), Method("min"), np.concatenate, np.stack, np.maximum, np.minimum}
COPIES = {Method("copy"), Method("astype"), np.copy}
OURS = re.compile(r"\W*_*(v|c|memory)\d+[\W_]*")  # the names of values, constants and buffers
LARGE = 2**14  # bytes. A temporary array of this size is freed as soon as it is dead.


class Assembly:
    """`source` defines `program`, which takes the `inputs` and returns what the last line names."""

    def __init__(self, lines: list[Line], inputs: dict[Line, str], constants: Constants) -> None:
        self.constants, self.functions = constants, dict[str, Any]()
        self.speller = Speller(self._name_of)
        self.names = Names(["program", "miss", "mode"])
        self.setup: list[str] = []
        self.body: list[str] = []
        self.written = written_blocks(lines)
        self.results = {line.block for line in lines[-1].operands}  # the caller keeps these, so they must be new
        self.unchanging: set[Line] = set()  # the numbers are the same at every call
        self.fixed: set[Line] = set()  # the memory is
        self.spare: dict[int, list[str]] = defaultdict(list)  # buffers by size
        self.buffers: dict[Line, str] = {}
        self.views: dict[Any, str] = {}

        parameters = [self.names.claim(f"{label}_in" if OURS.fullmatch(label) else label) for label in inputs.values()]
        self.speller.texts |= {line: (name, ATOM) for line, name in zip(inputs, parameters, strict=True)}
        last_use = {x: line for line in lines for operand in line.operands for x in (operand, operand.block)}
        dying = defaultdict(list)
        for value, line in last_use.items():
            dying[line].append(value)
        for number, line in enumerate(lines[:-1]):
            self._add(line, f"v{number}", dying[line])
        self.body.append(f"return {self.speller.value(lines[-1].args)}")
        header = f"\n\ndef program({', '.join(parameters)}):"
        self.source = "\n".join([*self.setup, header, *(f"    {row}" for row in self.body)]).lstrip() + "\n"

    def _name_of(self, thing: Any) -> str:
        name = getattr(thing, "__name__", "").strip("<>") if callable(thing) else ""
        if not name or name in self.names.taken or self.functions.setdefault(name, thing) is not thing:
            return self.constants.name_of(thing)
        return name

    def _add(self, line: Line, name: str, dying: list[Line]) -> None:
        is_constant = self.unchanging.issuperset(line.operands) and line.block not in self.written
        is_fixed_view = line.is_view and self.fixed.issuperset(line.operands)
        if line.is_pure and line.block not in self.results and (is_constant or is_fixed_view):
            self.fixed.add(line)
            self.unchanging.update([line] if is_constant else [])
            self.setup.append(f"{name} = {self.speller.expression(line.function, line.args, line.kwargs)[0]}")
        elif line.writes is not None:
            self.body.append(self._call(line, self.speller.value(line.writes)) or self.speller.write(line))
        elif line.is_condition:
            self.body.append(f"if not {self._expression(line)}: return miss")
        elif line.shape and line.nbytes and line not in self.results and _takes_out(line):
            if type(line.function) is np.ufunc and line.function is not np.matmul:  # it may overwrite an operand
                self._release(
                    [x for x in dying if x in line.operands and (x.shape, x.strides) == (line.shape, line.strides)]
                )
            name = self._buffer(line, name)
            self.body.append(self._call(line, name) or "")
        else:
            needs_memory = line in self.written and not line.shape  # a NumPy scalar cannot be written to
            self.body.append(f"{name} = " + ("np.array({})" if needs_memory else "{}").format(self._expression(line)))
        self.speller.texts[line] = name, ATOM
        self._release(dying)
        if large := [x for x in dying if x.function and x not in self.fixed and x.nbytes > LARGE]:
            self.body.append(f"del {', '.join(map(self.speller.value, large))}")

    def _buffer(self, line: Line, name: str) -> str:
        """The name of an array with this line's layout, in memory that is not in use."""
        if not self.spare[line.nbytes]:
            self.spare[line.nbytes].append(f"memory{name[1:]}")
            self.setup.append(f"memory{name[1:]} = np.empty({line.nbytes}, np.uint8)")
        memory = self.buffers[line] = self.spare[line.nbytes].pop()
        view = f"np.ndarray({line.shape}, {self.speller.value(line.dtype)}, {memory}, 0, {line.strides})"
        if self.views.setdefault(view, name) is name:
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

    def _call(self, line: Line, out: str) -> str | None:
        """The statement that puts a line's result into `out`, if its function can do that."""
        function = line.function
        if not _takes_out(line):
            return None
        if function in COPIES:
            return f"{out}[...] = {self.speller.value(line.args[0])}"
        options = {name: value for name, value in line.kwargs.items() if name != "out"}
        last = f"out={out}" if function in TAKE_OUT or options else out
        if type(function) is Method:
            arguments = ", ".join(filter(None, [self.speller.arguments(line.args[1:], options), last]))
            return f"{self.speller.value(line.args[0], ATOM)}.{function.name}({arguments})"
        return f"{self._name_of(function)}({self.speller.arguments(self._operands(line), options)}, {last})"

    def _operands(self, line: Line) -> list[Any]:
        """NumPy turns a Python number into an array at every call, unless we have done so already."""
        dtypes = {x.dtype for x in line.operands}
        is_arithmetic = line.function in (*INFIX, np.maximum, np.minimum) and line.function is not np.power
        if not is_arithmetic or len(dtypes) != 1 or not line.operands[0].shape or line.operands[0].dtype.kind != "f":
            return list(line.args)
        return [_array(x, *dtypes) if type(x) in (int, float) else x for x in line.args]


def _array(number: float, dtype: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.array(number, dtype)


def _takes_out(line: Line) -> bool:
    is_ufunc = type(line.function) is np.ufunc and line.function.nout == 1
    is_copy = line.function in COPIES and not line.is_view
    return is_ufunc or is_copy or line.function in TAKE_OUT or line.function == Method("dot")
