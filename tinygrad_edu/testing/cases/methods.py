"""Cases for the Tensor methods that are composed from ops, and for compositions drawn at random."""

import math
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from ...nn.functional import pad
from ...nn.utils.rnn import pad_sequence
from ...tensor import Tensor, functions
from ...tensor.einsum import einsum
from ..strategies import AWAY_FROM_ZERO, POSITIVE, Domain, broadcastable, dim, dims, indices, integers, shapes, tensors
from .notation import ANY, BOTH, NOT_EMPTY, NOT_SCALAR, Table, calls, shaped


def _dim(x: Tensor) -> Any:
    return dim(x.ndim)


def _dims(x: Tensor) -> Any:
    return dims(x.ndim)


@st.composite
def _picking(draw: st.DrawFn, index_shapes: Any = None) -> tuple[Any, ...]:
    """A tensor, a dim, and positions along that dim. By default there is one for each element."""
    x = draw(tensors(FILLED))
    along = draw(_dim(x))
    shape = x.shape if index_shapes is None else draw(index_shapes)
    return x, along, draw(integers(shape, 0, x.shape[along]))


FILLED, WIDE = shapes(1, min_side=1), shapes(1, min_side=2)
_CALLS: dict[str, Any] = {
    **dict.fromkeys(["square", "ceil", "flatten", "squeeze", "contiguous", "unique"], ANY),
    "reciprocal": tensors(domain=AWAY_FROM_ZERO),
    "rsqrt": tensors(domain=POSITIVE),
    "tan": tensors(domain=Domain(-1.5, 1.5)),
    **dict.fromkeys(["sum", "prod"], calls(ANY, _dims, BOTH)),
    **dict.fromkeys(["mean", "amax", "amin", "logsumexp"], calls(NOT_EMPTY, _dims, BOTH)),
    **dict.fromkeys(["max", "min"], calls(NOT_EMPTY, _dim, BOTH)),
    **dict.fromkeys(["var", "std"], calls(tensors(WIDE), _dims, BOTH, BOTH)),
    "norm": calls(tensors(FILLED, AWAY_FROM_ZERO), [2, 1, math.inf, -math.inf], _dims),
    **dict.fromkeys(["cumsum", "softmax", "log_softmax", "flip", "unsqueeze"], calls(ANY, _dim)),
    "sort": calls(ANY, _dim, BOTH),
    "topk": calls(tensors(WIDE), [1, 2], _dim, BOTH),
    "transpose": calls(ANY, _dim, _dim),
    "repeat": calls(ANY, lambda x: shapes(x.ndim or 1, 3, max_side=2)),
    "repeat_interleave": calls(NOT_SCALAR, [1, 2, 0], _dim),
    "roll": calls(NOT_SCALAR, [1, -1, 2], _dim),
    **dict.fromkeys(["split", "chunk"], calls(NOT_SCALAR, [1, 2], _dim)),
    "unbind": calls(NOT_SCALAR, _dim),
    **dict.fromkeys(["tril", "triu"], calls(tensors(shapes(2)), [0, 1, -1])),
    "masked_fill": calls(ANY, lambda x: integers(x.shape, 0, 2).map(lambda picks: picks == 0), [0.0, 2.5]),
    "__getitem__": calls(ANY, lambda x: indices(x.shape)),
    "gather": _picking(),
    "index_select": _picking(shapes(1, 1)),
    "scatter": calls(_picking(), lambda x: tensors(x.shape)),
    "dot": shaped("i", "i"),
    "outer": shaped("i", "j"),
    "mv": shaped("ij", "j"),
    "mm": shaped("ij", "jk"),
    "bmm": shaped("bij", "bjk"),
}

# Each step takes two earlier results. All are smooth and none grows fast, so that any chain of them has a slope.
STEPS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b / 2,
    "div": lambda a, b: a / (1 + b * b),
    "pow": lambda a, b: (1 + a.sigmoid()) ** b.tanh(),
    "tanh": lambda a, b: a.tanh(),
    "exp": lambda a, b: a.sin().exp(),
    "log": lambda a, b: (1 + a * a).log(),
    "sqrt": lambda a, b: (1 + a * a + b * b).sqrt(),
    "sum": lambda a, b: a.sum(-1, keepdim=True) / 2,
    "centre": lambda a, b: a - b.sum() / (b.numel() + 1),
    "softmax": lambda a, b: a.softmax(0),
    "log_softmax": lambda a, b: a.log_softmax(-1),
    "cumsum": lambda a, b: a.cumsum(-1) / 2,
    "flip": lambda a, b: a.flip(-1),
    "stack": lambda a, b: functions.stack([a + 0 * b, a * b])[[1, 0, 1]].mean(0),
    "matmul": lambda a, b: (a[..., None, None] * b.flatten() @ b.flatten().cos())[..., 0] / (b.numel() + 1),
    "write": lambda a, b: (a + b).mul_(a.cos()),
}


def compose(a: Tensor, b: Tensor, steps: list[tuple[str, int, int]]) -> list[Tensor]:
    """Run a small program, in which each step names an op and how far back its two operands are."""
    results = [a, b]
    for name, i, j in steps:
        results.append(STEPS[name](results[-1 - i % len(results)], results[-1 - j % len(results)]))
    return results[-2:]


_STEP = st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 3), st.integers(0, 3))
_PADDING_MODES = ["constant", "reflect", "replicate", "circular"]

METHODS: Table = {f"Tensor.{name}": (getattr(Tensor, name), strategy) for name, strategy in _CALLS.items()}
METHODS["composition"] = compose, calls(broadcastable(), st.lists(_STEP, min_size=1, max_size=8))
METHODS["einsum"] = (lambda a, b: einsum("bij,bjk->ki", a, b)), shaped("bij", "bjk")
METHODS["einsum, of a diagonal"] = (lambda a, b: einsum("iij,...k", a, b)), shaped("iij", "bk")
METHODS["pad"] = pad, calls(tensors(shapes(2, 3, 1)), [(1, 2), (0, 1, 1, 0)], _PADDING_MODES)
METHODS["pad_sequence"] = (lambda a, b: pad_sequence([a, b], padding_value=1)), shaped("ij", "kj")
