"""A case for each op in `ops.BUILT_IN`, called directly so that no other rule is involved."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from hypothesis import strategies as st

from ... import ops
from ..calls import Call
from ..strategies import (
    AWAY_FROM_ZERO,
    MOSTLY,
    POSITIVE,
    PROBABILITIES,
    REALS,
    Domain,
    broadcastable,
    indices,
    integers,
    matmul_pairs,
    narrowed,
    shapes,
    tensors,
)  # fmt: skip

Draw: TypeAlias = st.DrawFn
Table: TypeAlias = dict[str, tuple[Any, Any]]


@functools.lru_cache(maxsize=None, typed=True)  # untyped, 0 and False would be one key
def one_of(*choices: Any) -> st.SearchStrategy[Any]:
    return st.sampled_from(choices)


def _reduction(min_side: int = 0, domain: Domain = REALS, **choices: tuple[Any, ...]) -> Callable[[Draw], Call]:
    def calls(draw: Draw) -> Call:
        x = draw(tensors(shapes(min_side=min_side), domain))
        dims = tuple(draw(st.permutations(range(x.ndim)))[: draw(one_of(1, 2, 3))])
        options = {name: draw(one_of(*values)) for name, values in choices.items()}
        if options.get("first"):  # which is for one dim
            dims, options["first"] = dims[:1], x.ndim > 0
        return Call(x, dims=dims, **options)

    return calls


def _power(draw: Draw) -> Any:
    if draw(MOSTLY):
        return draw(broadcastable(POSITIVE, REALS))
    exponent = draw(one_of(2, 3, 1, 0, -1, -2))  # a whole power allows any base
    return draw(tensors(domain=REALS if exponent >= 0 else AWAY_FROM_ZERO)), exponent


def _clamp(draw: Draw) -> Any:
    bounds = draw(one_of((Domain(-2, -0.1), Domain(0.1, 2)), (Domain(0.1, 2), Domain(-2, -0.1))))
    return draw(broadcastable(REALS, *bounds))


def _where(draw: Draw) -> Any:
    shape = draw(shapes())
    return draw(integers(narrowed(draw, shape), 0, 2)) == 0, *(draw(tensors(narrowed(draw, shape))) for _ in "ab")


def _along(draw: Draw) -> Call:
    x = draw(tensors(shapes(1)))
    return Call(x, dim=draw(one_of(*range(x.ndim))))


def _reshape(draw: Draw) -> Call:
    x = draw(tensors())
    return Call(x, shape=draw(one_of((x.numel(),), (1, *x.shape), tuple(x.shape[::-1]))))


def _permute(draw: Draw) -> Call:
    x = draw(tensors())
    return Call(x, dims=tuple(draw(st.permutations(range(x.ndim)))))


def _expand(draw: Draw) -> Call:
    shape = draw(shapes())
    return Call(draw(tensors(narrowed(draw, shape))), shape=shape)


def _cat(draw: Draw) -> Call:
    rest = draw(shapes(0, 2))
    at = draw(one_of(*range(len(rest) + 1)))
    parts = [draw(tensors((*rest[:at], n, *rest[at:]))) for n in draw(shapes(1))]
    return Call(*parts, dim=at - draw(one_of(0, len(rest) + 1)))


def _stack(draw: Draw) -> Call:
    shape = draw(shapes(0, 2))
    parts = [draw(tensors(shape)) for _ in range(draw(one_of(1, 2, 3)))]
    return Call(*parts, dim=draw(one_of(*range(len(shape) + 1), *range(-len(shape) - 1, 0))))


def _place(draw: Draw) -> tuple[Any, ...]:
    """A shape, an index into it, and the shape of what that picks."""
    shape = draw(shapes())
    key = draw(indices(shape))
    return shape, key, np.zeros(shape)[key].shape


def _index(draw: Draw) -> Any:
    shape, key, _ = _place(draw)
    return draw(tensors(shape)), *key


def _scatter_add(draw: Draw) -> Call:
    shape, key, picked = _place(draw)
    return Call(draw(tensors(picked)), *key, shape=shape)


def _assign(draw: Draw) -> Any:
    shape, key, picked = _place(draw)
    return draw(tensors(shape)), draw(tensors(narrowed(draw, picked))), *key


def _linear(draw: Draw) -> Any:
    *batch, inputs, outputs = draw(shapes(2, 4))
    bias = draw(tensors((outputs,))) if draw(MOSTLY) else None
    return draw(tensors((*batch, inputs))), draw(tensors((outputs, inputs))), bias


def _scores(draw: Draw) -> Any:
    z = draw(tensors(shapes(min_side=1)))
    return z, draw(tensors(z.shape, Domain(0, 1)))


def _cross_entropy(draw: Draw, least: int = 0) -> Any:
    (rows,), classes = draw(shapes(1, 1, least)), draw(one_of(2, 3, 4, 1))
    return draw(tensors((rows, classes))), draw(integers((rows,), 0, classes))


def _window(draw: Draw) -> tuple[ops.Window, tuple[int, ...]]:
    """A window, and the shape of images that it fits in."""
    size, stride, dilation, spare, lead = map(tuple, (draw(integers((5, 2), 0, 2)) + 1).tolist())
    sides = [gap * (k - 1) + 2 * more - 1 for k, gap, more in zip(size, dilation, spare, strict=True)]
    padding = tuple(map(tuple, draw(integers((2, 2), 0, 2)).tolist()))
    return ops.Window(size, stride, dilation, padding), (*lead, *sides)


def _unfold(draw: Draw) -> Call:
    window, shape = _window(draw)
    return Call(draw(tensors(shape)), window=window)


def _fold(draw: Draw) -> Call:
    window, shape = _window(draw)
    return Call(draw(tensors(ops.unfold(np.zeros(shape), window=window).shape)), window=window, shape=shape)


def _max_pool2d(draw: Draw) -> Call:
    window, shape = _window(draw)
    return Call(draw(tensors(shape)), window=window._replace(padding=((0, 0), (0, 0))))  # MaxPool2d's case has padding


def _normalise(draw: Draw) -> Call:
    x = draw(tensors(shapes(1, min_side=1)))
    dims = tuple(draw(st.permutations(range(x.ndim)))[: draw(one_of(1, 2, 3))])
    groups = tuple(1 if dim in dims else size for dim, size in enumerate(x.shape))
    return Call(x, draw(tensors(groups)), draw(tensors(groups)), dims=dims, eps=draw(one_of(0.1, 1e-5)))


def _conv2d(draw: Draw) -> Call:
    (window, (batch, channels, *sides)), groups = _window(draw), draw(one_of(1, 2))
    x = draw(tensors((batch, channels * groups, *sides)))
    weight = draw(tensors((groups * draw(one_of(1, 2)), channels, *window.size)))
    bias = draw(tensors((len(weight),))) if draw(MOSTLY) else None
    return Call(x, weight, bias, window=window, groups=groups)


def _recurrent(gates: int) -> Callable[[Draw], Call]:
    def calls(draw: Draw) -> Call:
        (steps, batch), hidden = draw(shapes(2, 2, 1)), draw(one_of(1, 2))
        state, weight = (batch, hidden), (gates * hidden, hidden)
        rest = {1: [state, weight], 3: [state, weight, weight[:1]], 4: [state, state, weight]}[gates]
        args = [draw(tensors(shape, Domain(-2, 2))) for shape in [(steps, batch, gates * hidden), *rest]]
        return Call(*args, **({"nonlinearity": draw(one_of("tanh", "relu"))} if gates == 1 else {}))

    return calls


BOTH = False, True
_CALLS: dict[str, Any] = {
    **dict.fromkeys(["add", "sub", "mul", "maximum", "minimum"], broadcastable()),
    **dict.fromkeys(["div", "remainder"], broadcastable(REALS, AWAY_FROM_ZERO)),
    "pow": _power,
    **dict.fromkeys(["neg", "exp", "sin", "cos", "atan", "sinh", "cosh", "tanh", "sigmoid", "softplus"], tensors()),
    **dict.fromkeys(["normal_cdf", "relu", "abs", "sign", "floor", "round", "clone"], tensors()),
    **dict.fromkeys(["sqrt", "log", "log2", "log10"], tensors(domain=POSITIVE)),
    **dict.fromkeys(["asin", "acos"], tensors(domain=Domain(-0.95, 0.95))),
    "log1p": tensors(domain=Domain(-0.95, 4)),
    "cast": st.builds(Call, tensors(), dtype=one_of(*["float64"] * 7, "float32")),
    "clamp": _clamp,
    "where": _where,
    **dict.fromkeys(["sum", "prod"], _reduction(keepdim=BOTH)),
    **dict.fromkeys(["mean", "logsumexp"], _reduction(min_side=1, keepdim=BOTH)),
    **dict.fromkeys(["max", "min"], _reduction(min_side=1, keepdim=BOTH, first=BOTH)),
    **dict.fromkeys(["softmax", "log_softmax"], _reduction()),
    "norm": _reduction(domain=AWAY_FROM_ZERO, keepdim=BOTH, p=(2, 1, 3, 1.5)),
    "cumsum": _along,
    "reshape": _reshape,
    "permute": _permute,
    "expand": _expand,
    "cat": _cat,
    "stack": _stack,
    "index": _index,
    "scatter_add": _scatter_add,
    "assign": _assign,
    "matmul": matmul_pairs(),
    "linear": _linear,
    "binary_cross_entropy": broadcastable(PROBABILITIES, Domain(0, 1)),
    "binary_cross_entropy_with_logits": broadcastable(REALS, Domain(0, 1)),
    "mean_bce_with_logits": _scores,
    "cross_entropy": lambda draw: _cross_entropy(draw),
    "mean_cross_entropy": lambda draw: _cross_entropy(draw, least=1),
    "unfold": _unfold,
    "fold": _fold,
    "conv2d": _conv2d,
    "max_pool2d": _max_pool2d,
    "normalise": _normalise,
    "rnn": _recurrent(gates=1),
    "gru": _recurrent(gates=3),
    "lstm": _recurrent(gates=4),
}
OPS: Table = {name: (ops.BUILT_IN[name], calls) for name, calls in _CALLS.items()}
