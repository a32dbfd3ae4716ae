"""Where a step leaves its results: in `.grad`, in `.data`, in variables, and in what it returns."""

from typing import Any

import numpy as np

from ...tensor import Tensor, grad_of, history, node_of, state_of
from ...tensor.modes import no_grad
from ..lines import Line, swap
from .inputs import Inputs
from .reach import Way
from .scouting import CannotReplay
from .surroundings import DATA, PLAIN, Held, Surroundings


class Results:
    """Made after the traced call. The `statements` put `out`, the values of the `lines`, in the same places."""

    def __init__(self, inputs: Inputs, after: Surroundings, returned: Any) -> None:
        self.inputs, self.before = inputs, inputs.before
        self.lines: list[Line] = []
        self.kept: set[Line] = set()  # the blocks of memory that stay in tensors other than those returned
        self.statements: list[str] = []
        self.pinned: set[str] = set()  # the tensors that get a new array. No other may stand in for one of these.
        self.variables = dict(self.before.variables)  # by id, each object that the replay has at hand

        for held in self.before.tensors:
            self._change(held)
        self._replace_data(after)
        self.statements.append(f"return {self._rebuilt(returned, Way('', '', after.line))}")

    def _output(self, array: Any) -> str:
        self.lines.append(self.inputs.recorder.follow(np.asarray(array)).line)
        return f"out[{len(self.lines) - 1}]"

    def _kept(self, array: Any, way: Way) -> str:
        """An array that the step keeps. It will be a new one at each call, so it must not be anyone else's."""
        output = self._output(array)
        block = self.lines[-1].block
        if block.function is None or block in self.kept:
            raise CannotReplay(f"makes {way.label} share another tensor's memory", way.line, "Keep a .clone() instead.")
        self.kept.add(block)
        return output

    def _replace_data(self, after: Surroundings) -> None:
        """Put new tensors where the step put them, as in `self.state = h.detach()`."""
        replaced = set()
        for (way, variable, *_), old, new in zip(after.findings, self.before.values, after.values, strict=True):
            if old is new or not issubclass(type(old), DATA):
                continue
            replaced.add(variable)
            if way.place.partition("[")[0] in replaced:  # it comes with its container
                continue
            if "__dict__" in way.place or "(" in way.place:  # such a place cannot be assigned to
                raise CannotReplay(f"changes {way.label}", way.line, "Return the new value instead.")
            self.statements.append(f"{way.place} = {self._rebuilt(new, way)}")

    def _change(self, old: Held) -> None:
        """Give a tensor the new array, or the new gradient, that the step gave it."""
        x, (array, node, grad) = old.variable, state_of(old.tensor)
        was_detached = node is None and old.node is not None and old.node.op is not None
        if node is not old.node and not was_detached:
            raise CannotReplay(f"changes whether {old.way.label} is tracked", old.way.line, "Do that outside the step.")
        if array is not old.array or was_detached:
            self.pinned.add(x)
            numbers = f"array_{x}" if array is old.array else self._kept(array, old.way)
            self.statements.append(f"rebind({x}, {numbers}, {'None' if was_detached else f'node_{x}'})")

        numbers = grad_of(old.tensor)
        has_new_data = grad is not None and self.inputs.recorder.line_of(numbers) not in self.inputs.by_line
        if grad is not self.inputs.grads[x] or has_new_data:
            self.statements.append(f"set_grad({x}, {'None' if grad is None else self._output(numbers)})")
            self.kept.update([self.lines[-1].block] if isinstance(grad, Tensor) else [])

    def _rebuilt(self, value: Any, way: Way) -> str:
        """An expression for what the step has put in a place or, if the way has no place, has returned."""
        if isinstance(value, PLAIN):
            return self.before.name_of(value)
        if id(value) in self.variables:
            return self.variables[id(value)]
        if type(value) is Tensor and not way.place:
            text = f"wrap({self._output(state_of(value)[0])})"
        elif type(value) is Tensor and node_of(value) is None:
            text = f"wrap({self._kept(state_of(value)[0], way)})"
        elif type(value) is dict:
            pairs = [f"{self._rebuilt(key, way)}: {self._rebuilt(item, way)}" for key, item in value.items()]
            text = f"{{{', '.join(pairs)}}}"
        elif type(value) in (list, tuple):
            items = "".join(f"{self._rebuilt(item, way)}, " for item in value)
            text = f"[{items}]" if type(value) is list else f"({items})"
        elif way.place:
            raise CannotReplay(f"changes {way.label}", way.line, "Keep only detached tensors there, or return them.")
        else:
            remedy = "Return tensors, alone or in plain tuples, lists or dicts."
            raise CannotReplay(f"returns an object of type {type(value).__name__}", way.line, remedy)
        variable = self.variables[id(value)] = f"y{len(self.variables)}"
        return f"({variable} := {text})"


def as_a_replay_returns(returned: Any, after: Surroundings) -> Any:
    """A replay has no graph, and what it returns owns its memory. A traced call is made to look the same."""

    def replacement(tensor: Tensor) -> Tensor:
        node = node_of(tensor)
        is_given = id(tensor) in after.variables
        if node is not None and not is_given and not any(earlier.spent for earlier in history([node])):
            remedy = "Compile a whole step, with its backward(), or call it under no_grad."
            raise CannotReplay("returns a tensor that backward() could still reach", after.line, remedy)
        return tensor if is_given else tensor.clone()

    with no_grad():
        return swap(Tensor, replacement, returned)
