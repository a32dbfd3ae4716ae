"""An op: a function on arrays, declared together with its derivative."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

# A NumPy array, or a Tensor while the backward pass is itself being recorded.
Array: TypeAlias = Any
Rule: TypeAlias = Callable[..., Array]


@dataclass(eq=False, repr=False, slots=True)
class Op:
    """A differentiable function.

    >>> cube = Op("cube", lambda x: x**3, [lambda grad, out, x: grad * 3 * x**2], "3·x²")
    >>> cube(2.0)
    8.0

    `forward(*inputs, **options)` computes the output from arrays.

    `rules` has one `rule(grad, out, *inputs, **options)` for each input, or None for an input
    with no gradient. A rule is one step of the chain rule: given `grad`, the gradient of the
    output, it returns the gradient of its input. The engine undoes any broadcasting. Where the
    inputs share work, `rules` may be a single function that returns all their gradients.

    Write rules with operators, `np.*` functions and other ops. They then run on Tensors as well
    as on arrays, and that is all it takes to get derivatives of any order.

    `formula` is each rule as a reader would write it, in the rule's own names, with y for the
    output. It is the local derivative, or the whole rule if it mentions `grad`.
    """

    name: str
    forward: Callable[..., Array]
    rules: Sequence[Rule | None] | Rule
    formula: Sequence[str] | str = ""
    _: KW_ONLY
    integers: bool = False  # integer inputs stay integers, rather than becoming floats
    view: bool = False  # the output may share the first input's memory

    def __call__(self, *inputs: Any, **options: Any) -> Array:
        # As NumPy's functions do, let a Tensor take over. So this package needs no Tensor.
        for value in inputs:
            if hasattr(value, "_apply"):
                return value._apply(self, inputs, options)
        return self.forward(*inputs, **options)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"
