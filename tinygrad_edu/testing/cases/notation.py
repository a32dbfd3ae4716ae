"""The notation in which the tables of cases say what a function takes."""

from typing import Any, TypeAlias

from hypothesis import strategies as st

from ...tensor import Tensor
from ..calls import Call, as_call
from ..strategies import REALS, Domain, filled, shapes, tensors

Table: TypeAlias = dict[str, tuple[Any, Any]]  # for each name, a function and a strategy for its arguments

BOTH = [False, True]
ANY = tensors()
NOT_EMPTY = tensors(shapes(min_side=1))
NOT_SCALAR = tensors(shapes(min_dims=1))


def pick(draw: st.DrawFn, choices: Any, known: Any = None) -> Any:
    """One of the choices. They are a list or a strategy, or a function that works those out from what is known."""
    if callable(choices):
        choices = choices(known)
    return draw(st.sampled_from(choices) if isinstance(choices, list) else choices)


@st.composite
def calls(draw: st.DrawFn, leading: Any, /, *more: Any, **options: Any) -> Call:
    """The leading arguments, and then a pick for each of the others. Their choices may depend on the first tensor.

    So `calls(ANY, lambda x: dim(x.ndim), keepdim=BOTH)` draws a tensor, one of its dims, and False or True.
    """
    args = as_call(draw(leading)).args
    later = [pick(draw, choices, args[0]) for choices in more]
    named = {name: pick(draw, choices, args[0]) for name, choices in options.items()}
    return Call(*args, *later, **named)


@st.composite
def shaped(draw: st.DrawFn, *patterns: str, min_side: int = 0, domain: Domain = REALS) -> tuple[Tensor, ...]:
    """A tensor for each pattern, in which a digit is that size, a letter is any size, and * is any batch dims.

    A letter means the same in every pattern, so `shaped("ij", "j2")` may draw the shapes (1, 3) and (3, 2).
    """
    sizes: dict[str, tuple[int, ...]] = {}
    for symbol in dict.fromkeys("".join(patterns)):
        if symbol.isdigit():
            sizes[symbol] = (int(symbol),)
        else:
            sizes[symbol] = draw(shapes(0, 2, min_side) if symbol == "*" else shapes(1, 1, min_side))
    drawn = [tuple(size for symbol in pattern for size in sizes[symbol]) for pattern in patterns]
    return tuple(draw(filled(shape, domain, i)) for i, shape in enumerate(drawn))
