"""One trace of a step, turned into a function that replays it.

The function has three parts. Guards test that the surroundings are as they were. The program does
the arithmetic. Last, its results go where the step put them: into `.grad`, `.data`, variables, and
what is returned.
"""

import linecache
from typing import Any

import numpy as np

from ...tensor import Tensor, grad_of, history, node_of, rebind, set_grad, state_of, wrap
from ...tensor.dtypes import get_default_dtype
from ...tensor.memory import write_log
from ...tensor.modes import mode, no_grad
from ..lines import Line, outputs, swap, written_blocks
from .assembly import Assembly
from .recording import Recorder
from .scouting import CannotReplay
from .surroundings import DATA, PLAIN, Constants, Held, Surroundings, Way, same
from .tuning import PASSES

MISS = object()  # what a replay returns, having changed nothing, if this program is not for this call
HELPERS = {f.__name__: f for f in [get_default_dtype, write_log.note, rebind, same, set_grad, state_of, wrap]}


class Program:
    def __init__(self, source: str, guards: str, namespace: dict[str, Any], name: str) -> None:
        self.source, self.filename = source, f"<compiled {name}>"
        with np.errstate(all="ignore"):
            exec(compile(source, self.filename, "exec"), namespace)
        exec(compile(guards, f"<guards of {name}>", "exec"), namespace)
        # Left in the namespace, they would form a cycle with it, and the buffers would outlive us.
        self.replay = namespace.pop("replay")
        # Sigmoid and softmax overflow on purpose, on the way to a right answer.
        self.run = np.errstate(over="ignore", divide="ignore")(namespace.pop("program"))

    def show_in_tracebacks(self) -> None:
        linecache.cache[self.filename] = len(self.source), None, self.source.splitlines(True), self.filename


class Builder:
    """Made before the traced call, to note how things stand. Afterwards, `build` finds what has changed."""

    def __init__(self, before: Surroundings, constants: Constants) -> None:
        self.before, self.constants, self.recorder = before, constants, Recorder(before)
        self.findings = list(before.findings)
        self.modes = mode.recording, get_default_dtype()
        self.held = list(before.tensors)
        self.grads: dict[str, Tensor | None] = {held.variable: held.tensor.grad for held in self.held}
        for held in self.held:  # a gradient is an input too, if the step turns out to read it
            if (grad := self.grads[held.variable]) is not None:
                way = Way(f"{held.variable}.grad", f"{held.way.label}.grad", held.way.line)
                before.hold(way, f"{held.variable}g", grad)
        self.inputs: dict[Line, Held] = {}
        self.twins: dict[str, Held] = {}  # for a tensor whose array another has too, that other
        for held in before.tensors:
            if (line := self.recorder.line_of(held.array)) is not None:
                self.twins[held.variable] = self.inputs[line]
            else:
                symbol = self.recorder.input(held.array)
                self.recorder.unfollow(symbol)
                self.inputs[symbol.line] = held
        self.outputs: list[Line] = []
        self.made = dict(before.variables)  # by id, what the replay has a variable for
        self.pinned: set[str] = set()  # the tensors that no other may stand in for

    def build(self, result: Any, after: Surroundings, name: str) -> Program:
        line = self.before.findings[0].way.line
        if self.modes != (mode.recording, get_default_dtype()):
            raise CannotReplay("switches recording or the default dtype", line, "Do that outside the step.")
        for way, array in self.before.numpy_arrays:
            if write_log.changed_since(self.recorder.started, array):
                raise CannotReplay(f"writes to the NumPy array {way.label}", way.line, "Use only its tensor.")
        stores = [*self._replacements(after), *(row for held in self.held for row in self._changes(held))]
        stores.append(f"return {self._rebuilt(result, Way('', '', line))}")
        if self.recorder.refusal is not None:
            raise self.recorder.refusal

        lines = sorted(self.recorder.lines, key=lambda line: line not in self.recorder.early)
        lines.append(Line(outputs, self.outputs, {}, None))
        lines[-1].is_effect = True
        for tuning_pass in PASSES.values():
            lines = tuning_pass(lines)
        lines = _with_results_of_their_own(lines)

        used = {operand for line in lines for operand in line.operands}
        inputs = {line: held for line, held in self.inputs.items() if line in used}
        tables = {line: variable for line, variable in self.recorder.tables.items() if line in used}
        labels = {line: held.way.label for line, held in inputs.items()} | dict.fromkeys(tables, "settings")
        assembly = Assembly(lines, labels, self.constants)

        arguments = [f"{held.variable}a" for held in inputs.values()] + list(tables.values())
        rows = ["try:", *(f"    {row}" for row in self._guards(used)), "except Exception:", "    return miss"]
        rows += [f"note({inputs[block].variable}a)" for block in written_blocks(lines) if block in inputs]
        rows += [f"out = program({', '.join(arguments)})", "if out is miss: return miss", *stores]
        guards = "def replay(program, args, kwargs):\n" + "".join(f"    {row}\n" for row in rows)
        namespace = {**assembly.functions, **self.constants, **HELPERS, "np": np, "mode": mode, "miss": MISS}
        return Program(assembly.source, guards, namespace, name)

    # Where the results go

    def _output(self, array: Any) -> str:
        self.outputs.append(self.recorder.follow(np.asarray(array)).line)
        return f"out[{len(self.outputs) - 1}]"

    def _kept(self, array: Any, way: Way) -> str:
        """An array that outlives the step. It will be a new one at each call, so it must not be anyone else's."""
        output = self._output(array)
        if self.outputs[-1].block.function is None:
            raise CannotReplay(f"makes {way.label} a view of another tensor", way.line, "Keep a .clone() instead.")
        return output

    def _replacements(self, after: Surroundings) -> list[str]:
        """The statements that put new tensors where the step put them, as in `self.state = h.detach()`."""
        rows, replaced = [], set()
        for (way, variable, *_), old, new in zip(self.findings, self.before.values, after.values, strict=True):
            if old is new or not issubclass(type(old), DATA):
                continue
            replaced.add(variable)
            if way.place.partition("[")[0] in replaced:  # it comes with its container
                continue
            if "__dict__" in way.place or "(" in way.place:
                raise CannotReplay(f"changes {way.label}", way.line, "Return the new value instead.")
            rows.append(f"{way.place} = {self._rebuilt(new, way)}")
        return rows

    def _changes(self, old: Held) -> list[str]:
        """The statements that give a tensor the new array or gradient that the step gave it."""
        rows, x = [], old.variable
        array, node, grad = state_of(old.tensor)
        if node is not old.node and (node is not None or old.node.op is None):
            raise CannotReplay(f"changes whether {old.way.label} is tracked", old.way.line, "Do that outside the step.")
        if array is not old.array or node is not old.node:
            self.pinned.add(x)
            numbers = f"{x}a" if array is old.array else self._kept(array, old.way)
            rows.append(f"rebind({x}, {numbers}, {'None' if node is None else f'{x}n'})")
        earlier = self.grads[x]
        is_rebound = any(held.tensor is grad and held.array is not grad_of(old.tensor) for held in self.inputs.values())
        if grad is not earlier or is_rebound:
            rows.append(f"set_grad({x}, {'None' if grad is None else self._output(grad_of(old.tensor))})")
        return rows

    def _rebuilt(self, value: Any, way: Way) -> str:
        """An expression for what the step has put in a place or, if the way has no place, has returned."""
        if isinstance(value, PLAIN):
            return self.constants.name_of(value)
        if id(value) in self.made:
            return self.made[id(value)][0]
        if type(value) is Tensor and not way.place:
            text = f"wrap({self._output(state_of(value)[0])})"
        elif type(value) is Tensor and node_of(value) is None:
            text = f"wrap({self._kept(state_of(value)[0], way)})"
        elif type(value) is dict:
            text = f"dict({self._rebuilt(list(value.items()), way)})"
        elif type(value) in (list, tuple):
            items = "".join(f"{self._rebuilt(item, way)}, " for item in value)
            text = f"[{items}]" if type(value) is list else f"({items})"
        elif way.place:
            raise CannotReplay(f"changes {way.label}", way.line, "Keep only detached tensors there, or return them.")
        else:
            what = f"returns a {type(value).__name__}"
            raise CannotReplay(what, way.line, "Return tensors, alone or in tuples, lists or dicts.")
        variable = f"y{len(self.made)}"
        self.made[id(value)] = variable, value
        return f"({variable} := {text})"

    # Guards

    def _guards(self, used: set[Line]) -> list[str]:
        name_of = self.constants.name_of
        rows = _require(f"mode.recording is {self.modes[0]} and get_default_dtype() is {name_of(self.modes[1])}")
        for way, variable, test, _ in self.findings:
            if way.place not in self.recorder.free:
                rows += [f"{variable} = {way.place}", *_require(test)]
        needed = {held.variable for line, held in self.inputs.items() if line in used}
        for held in self.before.tensors:
            x, twin = held.variable, self.twins.get(held.variable)
            is_gradient = x not in self.grads
            if is_gradient and x not in needed and twin is None:
                continue
            rows += [f"{x} = {held.way.place}"] if is_gradient else []
            tests = [f"{x}a is {twin.variable}a" if twin else self.before.layout(f"{x}a", held.array)]
            if held.node is not None and held.node.op is None:  # a parameter
                tests = [f"({x}a is {name_of(held.array)} or {tests[0]})"] if twin is None else tests
                tests.append(f"{x}n is {name_of(held.node)} and not {x}n.hooks")
            else:
                tests.append(f"{x}n is None" if held.node is None else f"{x}n.op is not None")
            if x in self.pinned and held.node is None:
                tests.append(f"{x} is {name_of(held.tensor)}")
            if not is_gradient:
                tests.append(f"{x}d is {'None' if self.grads[x] is None else 'not None'}")
            rows += [f"{x}a, {x}n, {x}d = state_of({x})", *_require(" and ".join(tests))]
        return rows


def _require(test: str) -> list[str]:
    return [f"if not ({test}): return miss"]


def _with_results_of_their_own(lines: list[Line]) -> list[Line]:
    """Copy any result that shares its memory with an input, with another result, or with other numbers."""
    *lines, last = lines
    taken, results = set(), []
    for line in last.args:
        block = line.block
        is_whole = line.nbytes == block.nbytes and 0 not in line.strides
        if block.function is None or block in taken or not is_whole:
            lines.append(line := Line(np.copy, (line,), {}, np.copy(line.placeholder())))
        taken.add(block)
        results.append(line)
    last.set_arguments(results, {})
    return [*lines, last]


def as_a_replay_returns(result: Any, given: set[Tensor]) -> Any:
    """A replay has no graph, and what it returns owns its memory. A traced call is made to look the same."""
    with no_grad():
        return swap(Tensor, lambda tensor: tensor if tensor in given else tensor.clone(), result)


def tensors_in(result: Any) -> list[Tensor]:
    found: list[Tensor] = []
    swap(Tensor, found.append, result)
    return found


def awaits_backward(tensor: Tensor) -> bool:
    node = node_of(tensor)
    return node is not None and node.op is not None and not any(earlier.spent for earlier in history([node]))
