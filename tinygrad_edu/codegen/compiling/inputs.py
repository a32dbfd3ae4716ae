"""The tensors that a step finds around it. Their arrays are the program's inputs, and each needs a guard."""

from collections import deque
from collections.abc import Iterator

from ...tensor import Tensor, state_of
from .reach import Finding
from .survey import Survey


class Input:
    """A tensor, with its state before the step. For x5, generated code has that in array_x5, node_x5 and grad_x5."""

    def __init__(self, found: Finding, is_gradient: bool = False) -> None:
        self.found, self.is_gradient = found, is_gradient
        self.array, self.node, self.grad = state_of(found.value)
        self.is_parameter = self.node is not None and self.node.op is None


def inputs_in(survey: Survey) -> list[Input]:
    """The tensors, and then their gradients, which are inputs too if the step turns out to use them."""
    tensors = [found for found in survey.first.values() if isinstance(found.value, Tensor)]
    gradients = [
        Input(Finding(x.value.grad, f"{x.variable}.grad", f"{x.label}.grad", x.line, f"{x.variable}g"), True)
        for x in tensors
        if x.value.grad is not None
    ]
    return [*map(Input, tensors), *gradients]


def guards(survey: Survey, inputs: list[Input], free: set[str], used: set[str], rebound: set[str]) -> Iterator[str]:
    """Statements that give up at the first thing that is not as it was.

    The program takes the arrays in the variables that are `used`, and the tensors that are `rebound` get new ones.
    """
    for found, (place, test) in zip(survey.findings, survey.tests, strict=True):
        if place not in free:
            yield f"{found.variable} = {place}"
            yield _require(test)

    distinct = [x.variable for x in survey.first.values() if isinstance(x.value, dict | list | deque)]
    holders: dict[int, Input] = {}  # by id, the first tensor to have each array
    for tensor in inputs:
        x = tensor.found.variable
        holder = holders.setdefault(id(tensor.array), tensor)
        if tensor.is_gradient:  # reading .grad makes a copy, so a replay does that only if it must
            if holder is tensor and f"array_{x}" not in used and x not in rebound:
                continue
            yield f"{x} = {tensor.found.place}"
        yield f"array_{x}, node_{x}, grad_{x} = state_of({x})"
        yield _require(_test(tensor, holder, survey))
        is_counted_already = tensor.is_gradient and holder is not tensor
        if not (tensor.is_parameter or is_counted_already):  # a parameter's node tells it from all others
            distinct.append(x)

    # Were two of these to become one, `a is b` would change, and what is stored in the first would be in the second.
    ids = ", ".join(f"id({x})" for x in distinct)
    yield _require(f"len({{{ids}}}) == {len(distinct)}")


def _test(tensor: Input, holder: Input, survey: Survey) -> str:
    x = tensor.found.variable
    array = survey.layout_test(f"array_{x}", tensor.array)
    node = f"node_{x} is None" if tensor.node is None else f"node_{x}.op is not None"
    if tensor.is_parameter:  # it seldom gets a new array, and `is` is quicker
        array = f"(array_{x} is {survey.name_of(tensor.array)} or {array})"
        node = f"node_{x} is {survey.name_of(tensor.node)} and not node_{x}.hooks"
    if holder is not tensor:
        array = f"array_{x} is array_{holder.found.variable}"
    return f"{array} and {node} and grad_{x} is {'None' if tensor.grad is None else 'not None'}"


def _require(test: str) -> str:
    return f"if not ({test}): return miss"
