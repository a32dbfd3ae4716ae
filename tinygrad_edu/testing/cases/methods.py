"""Cases for the Tensor methods that are composed from ops, and for compositions drawn at random."""

import math
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from ...nn.functional import pad
from ...nn.utils.rnn import pad_sequence
from ...tensor import Tensor, functions
from ...tensor.einsum import einsum
from ..calls import Call
from ..strategies import (
    AWAY_FROM_ZERO,
    POSITIVE,
    REALS,
    Domain,
    broadcastable,
    dim,
    dims,
    indices,
    integers,
    shapes,
    tensors,
)  # fmt: skip
from .ops import BOTH, Draw, Table, one_of


def _method(*arguments: Callable[[Any], Any], shape: Any = None, domain: Domain = REALS) -> Callable[[Draw], Call]:
    """A tensor, and then arguments whose strategies depend on it."""

    def calls(draw: Draw) -> Call:
        x = draw(tensors(shape, domain))
        return Call(x, *(draw(argument(x)) for argument in arguments))

    return calls


def _any(*choices: Any) -> Callable[[Any], Any]:
    return lambda x: one_of(*choices)


def _dim(x: Tensor) -> Any:
    return dim(x.ndim)


def _dims(x: Tensor) -> Any:
    return dims(x.ndim)


def _mask(x: Tensor) -> Any:
    return integers(x.shape, 0, 2).map(lambda picks: picks == 0)


def _picking(draw: Draw, same_shape: bool = True) -> tuple[Any, ...]:
    x = draw(tensors(FILLED))
    along = draw(dim(x.ndim))
    return x, along, draw(integers(x.shape if same_shape else draw(shapes(1, 1)), 0, x.shape[along]))


def _scatter(draw: Draw) -> tuple[Any, ...]:
    x, along, index = _picking(draw)
    return x, along, index, draw(tensors(x.shape))


def _factors(*patterns: str) -> Callable[[Draw], Any]:
    def calls(draw: Draw) -> Any:
        sizes = dict(zip("bijk", draw(shapes(4, 4)), strict=True))
        return tuple(draw(tensors(tuple(map(sizes.get, pattern)))) for pattern in patterns)

    return calls


FILLED, SIZED, WIDE, MATRICES = shapes(1, min_side=1), shapes(1), shapes(1, min_side=2), shapes(2)
_CALLS: dict[str, Any] = {
    **dict.fromkeys(["square", "ceil", "flatten", "squeeze", "contiguous", "unique"], tensors()),
    "reciprocal": tensors(domain=AWAY_FROM_ZERO),
    "rsqrt": tensors(domain=POSITIVE),
    "tan": tensors(domain=Domain(-1.5, 1.5)),
    **dict.fromkeys(["sum", "prod"], _method(_dims, _any(*BOTH))),
    **dict.fromkeys(["mean", "amax", "amin", "logsumexp"], _method(_dims, _any(*BOTH), shape=shapes(min_side=1))),
    **dict.fromkeys(["max", "min"], _method(_dim, _any(*BOTH), shape=shapes(min_side=1))),
    **dict.fromkeys(["var", "std"], _method(_dims, _any(*BOTH), _any(*BOTH), shape=WIDE)),
    "norm": _method(_any(2, 1, math.inf, -math.inf), _dims, shape=FILLED, domain=AWAY_FROM_ZERO),
    **dict.fromkeys(["cumsum", "softmax", "log_softmax", "flip", "unsqueeze"], _method(_dim)),
    "sort": _method(_dim, _any(*BOTH)),
    "topk": _method(_any(1, 2), _dim, _any(*BOTH), shape=WIDE),
    "transpose": _method(_dim, _dim),
    "repeat": _method(lambda x: shapes(x.ndim or 1, 3, max_side=2)),
    "repeat_interleave": _method(_any(1, 2, 0), _dim, shape=SIZED),
    "roll": _method(_any(1, -1, 2), _dim, shape=SIZED),
    **dict.fromkeys(["split", "chunk"], _method(_any(1, 2), _dim, shape=SIZED)),
    "unbind": _method(_dim, shape=SIZED),
    **dict.fromkeys(["tril", "triu"], _method(_any(0, 1, -1), shape=MATRICES)),
    "masked_fill": _method(_mask, _any(0.0, 2.5)),
    "__getitem__": _method(lambda x: indices(x.shape)),
    "gather": lambda draw: _picking(draw),
    "index_select": lambda draw: _picking(draw, same_shape=False),
    "scatter": _scatter,
    "dot": _factors("i", "i"),
    "outer": _factors("i", "j"),
    "mv": _factors("ij", "j"),
    "mm": _factors("ij", "jk"),
    "bmm": _factors("bij", "bjk"),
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


_PROGRAMS = st.lists(st.tuples(one_of(*STEPS), one_of(0, 1, 2, 3), one_of(0, 1, 2, 3)), min_size=1, max_size=8)

METHODS: Table = {f"Tensor.{name}": (getattr(Tensor, name), calls) for name, calls in _CALLS.items()}
METHODS["composition"] = compose, lambda draw: (*draw(broadcastable()), draw(_PROGRAMS))
METHODS["einsum"] = (lambda a, b: einsum("bij,bjk->ki", a, b)), _factors("bij", "bjk")
METHODS["einsum, of a diagonal"] = (lambda a, b: einsum("iij,...k", a, b)), _factors("iij", "bk")
_EDGES, _MODES = _any((1, 2), (0, 1, 1, 0)), _any("constant", "reflect", "replicate", "circular")
METHODS["pad"] = pad, _method(_EDGES, _MODES, shape=shapes(2, 3, 1))
METHODS["pad_sequence"] = (lambda a, b: pad_sequence([a, b], padding_value=1)), _factors("ij", "kj")
