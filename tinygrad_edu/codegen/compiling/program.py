"""One trace of a step, turned into a function that replays it: the guards, then the arithmetic, then the results."""

import linecache
from typing import Any

import numpy as np

from ...tensor import rebind, set_grad, state_of, wrap
from ...tensor.dtypes import get_default_dtype
from ...tensor.memory import write_log
from ...tensor.modes import mode
from ..lines import Line, outputs, written_blocks
from .assembly import Assembly
from .inputs import Inputs
from .results import Results
from .scouting import CannotReplay
from .surroundings import Surroundings, same
from .tuning import PASSES

MISS = object()  # what a replay returns, having changed nothing, if this program is not for this call
HELPERS = {f.__name__: f for f in [get_default_dtype, write_log.note, rebind, same, set_grad, state_of, wrap]}


class Program:
    """To replay it, call `program.replay(program.run, args, kwargs)`."""

    def __init__(self, inputs: Inputs, after: Surroundings, returned: Any, name: str) -> None:
        _check_untouched(inputs)
        results, recorder = Results(inputs, after, returned), inputs.recorder
        if recorder.refusal is not None:
            raise recorder.refusal
        lines = _tuned(sorted(recorder.lines, key=lambda line: line not in recorder.early), results.lines)

        used = {operand for line in lines for operand in line.operands}
        arrays = {line: held for line, held in inputs.by_line.items() if line in used}
        labels = {line: held.way.label for line, held in arrays.items()} | dict.fromkeys(recorder.tables, "settings")
        arguments = {line: f"array_{held.variable}" for line, held in arrays.items()} | recorder.tables
        assembly = Assembly(lines, labels, after.constants)

        guards = inputs.guards(used, results.pinned)
        rows = ["try:", *(f"    {row}" for row in guards), "except Exception:", "    return miss"]
        rows += [f"note({arguments[block]})" for block in written_blocks(lines) if block in arrays]
        rows += [f"out = program({', '.join(arguments.values())})", "if out is miss: return miss", *results.statements]
        replay = "def replay(program, args, kwargs):\n" + "".join(f"    {row}\n" for row in rows)

        self.source, self.filename = assembly.source, f"<compiled {name}>"
        namespace = {**assembly.functions, **after.constants, **HELPERS, "np": np, "mode": mode, "miss": MISS}
        with np.errstate(all="ignore"):
            exec(compile(self.source, self.filename, "exec"), namespace)
        exec(compile(replay, f"<replay of {name}>", "exec"), namespace)
        # Left in the namespace, the two functions would form a cycle with it, and the buffers would outlive us.
        self.replay = namespace.pop("replay")
        # Sigmoid and softmax overflow on purpose, on the way to a right answer.
        self.run = np.errstate(over="ignore", divide="ignore")(namespace.pop("program"))

    def show_in_tracebacks(self) -> None:
        linecache.cache[self.filename] = len(self.source), None, self.source.splitlines(True), self.filename


def _check_untouched(inputs: Inputs) -> None:
    """Two changes that a survey could miss."""
    before = inputs.before
    if inputs.modes != (mode.recording, get_default_dtype()):
        raise CannotReplay("switches recording or the default dtype", before.line, "Do that outside the step.")
    for (way, *_), value in zip(before.findings, before.values, strict=True):
        if write_log.changed_since(inputs.recorder.started, value):
            raise CannotReplay(f"writes to the NumPy array {way.label}", way.line, "Use only its tensor.")


def _tuned(lines: list[Line], results: list[Line]) -> list[Line]:
    last = Line(outputs, results, {}, None)
    last.is_effect = True
    lines = [*lines, last]
    for tuning_pass in PASSES.values():
        lines = tuning_pass(lines)

    # Copy any result that shares its memory with an input, with another result, or with other numbers.
    taken, own = set(), []
    for line in last.args:
        block = line.block
        is_whole = line.nbytes == block.nbytes and 0 not in line.strides
        if block.function is None or block in taken or not is_whole:
            line = Line(np.copy, (line,), {}, np.copy(line.placeholder()))
            lines.insert(-1, line)
        taken.add(block)
        own.append(line)
    last.set_arguments(own, {})
    return lines
