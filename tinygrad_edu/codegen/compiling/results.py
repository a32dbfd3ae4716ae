"""Where a step leaves its results: in `.grad`, in `.data`, in variables, and in what it returns."""

import re
from typing import Any

import numpy as np

from ...tensor import Tensor, history, node_of, state_of
from ...tensor.modes import no_grad
from ..lines import Line
from .inputs import Input
from .reach import DATA, PLAIN, Finding, added_attributes, ids_inside
from .recording import StepTrace
from .scouting import CannotReplay
from .survey import Survey


class Results:
    """Made after the traced call. The `statements` put `out`, the values of the `lines`, in the same places."""

    def __init__(self, trace: StepTrace, after: Survey, returned: Any) -> None:
        self.trace = trace
        self.lines: list[Line] = []
        self.statements: list[str] = []
        self.kept: set[Line] = set()  # the blocks of memory that stay in tensors other than those returned
        self.rebound: set[str] = set()  # the variables of the tensors that get new arrays
        # By id, the variable for each object that the replay has at hand.
        self.variables = {key: found.variable for key, found in trace.before.first.items()}

        for tensor in trace.inputs:
            self._change(tensor)
        self._replace_data(after)
        # A new gradient is in no survey. If the step returns it, the caller gets a copy.
        surveyed = trace.before.first.keys() | after.first.keys()
        self.variables = {key: variable for key, variable in self.variables.items() if key in surveyed}
        self.statements.append(f"return {self._rebuilt(returned, Finding(returned, '', '', after.line))}")

    def _output(self, array: Any) -> str:
        self.lines.append(self.trace.follow(np.asarray(array)).line)
        if self.trace.refusal is not None:
            raise self.trace.refusal
        return f"out[{len(self.lines) - 1}]"

    def _kept(self, array: Any, where: Finding) -> str:
        """An array that the step keeps. It will be a new one at each call, so it must not be anyone else's."""
        output = self._output(array)
        block = self.lines[-1].block
        if block.function is None or block in self.kept:
            what = f"makes {where.label} share another tensor's memory"
            raise CannotReplay(what, where.line, "Keep a .clone() instead.")
        self.kept.add(block)
        return output

    def _change(self, old: Input) -> None:
        """Give a tensor the new array, or the new gradient, that the step gave it."""
        found, x = old.found, old.found.variable
        array, node, grad = state_of(found.value)
        was_detached = node is None and old.node is not None and not old.is_parameter
        if node is not old.node and not was_detached:
            raise CannotReplay(f"changes whether {found.label} is tracked", found.line, "Do that outside the step.")
        if array is not old.array or was_detached:
            numbers = f"array_{x}" if array is old.array else self._kept(array, found)
            self.rebound.add(x)
            self.statements.append(f"rebind({x}, {numbers}, {'None' if was_detached else f'node_{x}'})")
        if grad is not old.grad:
            is_bare_array = grad is not None and not isinstance(grad, Tensor)  # as it is until .grad is first read
            gradient = self._output(grad) if is_bare_array else self._rebuilt(grad, found.part(grad, "grad", ".grad"))
            self.statements.append(f"set_grad({x}, {gradient})")

    def _replace_data(self, after: Survey) -> None:
        """Put new tensors where the step put them, as in `self.state = h.detach()`."""
        replaced = set()
        for old, new in zip(self.trace.before.findings, after.findings, strict=True):
            if old.value is new.value or not issubclass(type(old.value), DATA):
                continue
            if ids_inside(old.value) != old.held:
                raise CannotReplay(f"both changes and replaces {old.label}", old.line, "Do only one of the two.")
            replaced.add(new.variable)
            container = re.split(r"[.\[]", new.place)[0]  # the x5 of x5[0], or of x5.__dict__["h"]
            if container in replaced:  # it comes with that
                continue
            if "(" in new.place:  # such a place, as in vars(Net)["h"], cannot be assigned to
                raise CannotReplay(f"changes {new.label}", new.line, "Return the new value instead.")
            self.statements.append(f"{new.place} = {self._rebuilt(new.value, new)}")

    def _rebuilt(self, value: Any, where: Finding) -> str:
        """An expression for what the step has put in a place or, if there is no place, has returned."""
        if isinstance(value, PLAIN):
            return self.trace.before.name_of(value)
        if id(value) in self.variables:
            return self.variables[id(value)]
        if type(value) is Tensor and added_attributes(value):
            raise CannotReplay("gives a new tensor an attribute", where.line, "Keep that in a variable of its own.")
        if type(value) is Tensor and not where.place:
            text = f"wrap({self._output(state_of(value)[0])})"
        elif type(value) is Tensor and node_of(value) is None:
            text = f"wrap({self._kept(state_of(value)[0], where)})"
        elif type(value) is dict:
            pairs = [f"{self._rebuilt(key, where)}: {self._rebuilt(item, where)}" for key, item in value.items()]
            text = f"{{{', '.join(pairs)}}}"
        elif type(value) in (list, tuple):
            items = "".join(f"{self._rebuilt(item, where)}, " for item in value)
            text = f"[{items}]" if type(value) is list else f"({items})"
        elif where.place:
            raise CannotReplay(
                f"changes {where.label}", where.line, "Keep only detached tensors there, or return them."
            )
        else:
            remedy = "Return tensors, alone or in plain tuples, lists or dicts."
            raise CannotReplay(f"returns an object of type {type(value).__name__}", where.line, remedy)
        variable = self.variables[id(value)] = f"y{len(self.variables)}"
        return f"({variable} := {text})"


def as_a_replay_returns(value: Any, after: Survey, copies: dict[int, Any]) -> Any:
    """A replay has no graph, and what it returns owns its memory. A traced call is made to look the same.

    `copies` has those made so far, by id, so that a tensor which is returned twice is still one tensor.
    """
    if id(value) in after.first:  # it was there before the step, or the step has kept it
        return value
    if type(value) in (list, tuple):
        return type(value)(as_a_replay_returns(item, after, copies) for item in value)
    if type(value) is dict:
        return {key: as_a_replay_returns(item, after, copies) for key, item in value.items()}
    if isinstance(value, Tensor) and id(value) not in copies:
        copies[id(value)] = _untracked_copy(value, after.line)
    return copies.get(id(value), value)


def _untracked_copy(tensor: Tensor, line: str) -> Tensor:
    node = node_of(tensor)
    if node is not None and not any(earlier.spent for earlier in history([node])):
        remedy = "Compile a whole step, with its backward(), or call it under no_grad."
        raise CannotReplay("returns a tensor that backward() could still reach", line, remedy)
    with no_grad():
        copy = tensor.clone()
    vars(copy).update(added_attributes(tensor))
    return copy
