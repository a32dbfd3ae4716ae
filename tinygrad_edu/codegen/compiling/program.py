"""One trace of a step, turned into a function that replays it: the guards, then the arithmetic, then the results."""

import linecache
import weakref
from typing import Any

import numpy as np

from ...tensor import rebind, set_grad, state_of, wrap
from ...tensor.dtypes import get_default_dtype
from ...tensor.memory import write_log
from ...tensor.modes import mode
from ..lines import ending, written_blocks
from .assembly import Assembly
from .inputs import guards
from .recording import StepTrace
from .results import Results
from .scouting import CannotReplay
from .survey import Survey
from .tuning import PASSES

MISS = object()  # what a replay returns, having changed nothing, if this program is not for this call
HELPERS = {f.__name__: f for f in [get_default_dtype, write_log.note, rebind, set_grad, state_of, wrap]}

_listed: dict[str, Any] = {}  # for each file that we have put in linecache, a weak reference to its program


class Program:
    """To replay it, call `program.replay(program.run, args, kwargs)`."""

    def __init__(self, trace: StepTrace, after: Survey, returned: Any, name: str) -> None:
        for found in trace.before.findings:  # a survey would miss a write that left the same numbers this time
            if write_log.changed_since(trace.started, found.value):
                raise CannotReplay(f"writes to the NumPy array {found.label}", found.line, "Use only its tensor.")
        results = Results(trace, after, returned)
        early = [line for line in trace.lines if line in trace.early]  # so that a miss comes before any change
        late = [line for line in trace.lines if line not in trace.early]
        lines = [*early, *late, ending(*results.lines)]
        for tuning_pass in PASSES.values():
            lines = tuning_pass(lines)

        used = {operand for line in lines for operand in line.operands}
        arguments = {line: text for line, text in trace.arguments.items() if line in used}
        assembly = Assembly(lines, list(arguments), after.constants)

        tests = guards(trace.before, trace.inputs, trace.free, set(arguments.values()), results.rebound)
        rows = ["try:", *(f"    {row}" for row in tests), "except Exception:", "    return miss"]
        rows += [f"note({arguments[block]})" for block in written_blocks(lines) if block in arguments]
        rows += [f"out = program({', '.join(arguments.values())})", "if out is miss: return miss", *results.statements]
        replay = "def replay(program, args, kwargs):\n" + "".join(f"    {row}\n" for row in rows)

        self.source, filename = assembly.source, f"<compiled {name} at {id(self):#x}>"
        _show_in_tracebacks(self, filename)
        namespace = {**assembly.functions, **after.constants, **HELPERS, "np": np, "mode": mode, "miss": MISS}
        with np.errstate(all="ignore"):
            exec(compile(self.source, filename, "exec"), namespace)
        exec(compile(replay, f"<replay of {name}>", "exec"), namespace)
        # Left in the namespace, the two functions would form a cycle with it, and the buffers would outlive us.
        self.replay = namespace.pop("replay")
        # Sigmoid and softmax overflow on purpose, on the way to a right answer.
        self.run = np.errstate(over="ignore", divide="ignore")(namespace.pop("program"))


def _show_in_tracebacks(program: Program, filename: str) -> None:
    """Put its lines where tracebacks look for them, and take out those of programs that are gone.

    A finalizer must not do that: it can run at any moment, even while a debugger loops over this cache.
    """
    for old, reference in list(_listed.items()):
        if reference() is None:
            _listed.pop(old, None)
            linecache.cache.pop(old, None)
    _listed[filename] = weakref.ref(program)
    linecache.cache[filename] = len(program.source), None, program.source.splitlines(True), filename
