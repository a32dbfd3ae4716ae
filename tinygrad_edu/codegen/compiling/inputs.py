"""The tensors that a step finds around it. Their arrays are the program's inputs, and each needs a guard."""

from ...tensor import state_of
from ...tensor.dtypes import get_default_dtype
from ...tensor.modes import mode
from ..lines import Line
from .reach import Way
from .recording import StepTrace
from .surroundings import Held, Surroundings


class Inputs:
    """Made before the traced call. For a tensor x5, generated code has its array in array_x5, and so on."""

    def __init__(self, before: Surroundings) -> None:
        self.before, self.recorder = before, StepTrace(before)
        self.modes = mode.recording, get_default_dtype()
        self.grads = {held.variable: held.tensor.grad for held in before.tensors}
        self.tensors = list(before.tensors)
        for held in before.tensors:  # a gradient is an input too, if the step turns out to read it
            if (grad := self.grads[held.variable]) is not None:
                way = Way(f"{held.variable}.grad", f"{held.way.label}.grad", held.way.line)
                self.tensors.append(Held(way, f"{held.variable}g", grad, *state_of(grad)[:2]))

        self.by_line: dict[Line, Held] = {}
        self.twins: dict[str, Held] = {}  # for a tensor whose array another has too, that other
        for held in self.tensors:
            if (line := self.recorder.line_of(held.array)) is not None:
                self.twins[held.variable] = self.by_line[line]
            else:
                symbol = self.recorder.input(held.array)
                self.recorder.unfollow(symbol)
                self.by_line[symbol.line] = held

    def guards(self, used: set[Line], pinned: set[str]) -> list[str]:
        """Statements that fetch the inputs, and give up at the first thing that is not as it was."""
        recording, dtype = self.modes
        rows = [_require(f"mode.recording is {recording} and get_default_dtype() is {self.before.name_of(dtype)}")]
        for way, variable, test, _ in self.before.findings:
            if way.place not in self.recorder.free:
                rows += [f"{variable} = {way.place}", _require(test)]
        needed = {held.variable for line, held in self.by_line.items() if line in used} | self.twins.keys()
        for held in self.tensors:
            x = held.variable
            if x not in self.grads:  # it is a gradient
                if x not in needed:
                    continue
                rows.append(f"{x} = {held.way.place}")
            rows += [f"array_{x}, node_{x}, grad_{x} = state_of({x})", _require(self._test(held, x in pinned))]
        return rows

    def _test(self, held: Held, is_pinned: bool) -> str:
        x, name_of = held.variable, self.before.name_of
        is_parameter = held.node is not None and held.node.op is None
        layout = self.before.layout_test(f"array_{x}", held.array)
        if x in self.twins:
            tests = [f"array_{x} is array_{self.twins[x].variable}"]
        else:  # a parameter seldom gets a new array, and `is` is quicker
            tests = [f"(array_{x} is {name_of(held.array)} or {layout})" if is_parameter else layout]

        if is_parameter:
            tests.append(f"node_{x} is {name_of(held.node)} and not node_{x}.hooks")
        else:
            tests.append(f"node_{x} is None" if held.node is None else f"node_{x}.op is not None")
        if is_pinned and held.node is None:
            tests.append(f"{x} is {name_of(held.tensor)}")
        if x in self.grads:
            tests.append(f"grad_{x} is {'None' if self.grads[x] is None else 'not None'}")
        return " and ".join(tests)


def _require(test: str) -> str:
    return f"if not ({test}): return miss"
