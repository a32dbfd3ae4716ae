"""A case for each op in `ops.BUILT_IN`, called directly so that no other rule is involved."""

from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ... import ops
from ...tensor import Tensor
from .. import strategies as some
from ..calls import Call
from ..strategies import AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, REALS, Domain, broadcastable, shapes, tensors
from .notation import ANY, BOTH, NOT_EMPTY, NOT_SCALAR, Table, calls, pick, shaped


def _order(x: Tensor, first: int | None = None) -> Any:
    """The dims of x in any order, or only the first few of those."""
    return st.permutations(range(x.ndim)).map(lambda order: tuple(order[:first]))


def _dims(x: Tensor) -> Any:
    return _order(x, 1) | _order(x, 2) | _order(x)


def _labels(scores: Tensor) -> Any:
    rows, classes = scores.shape
    return some.integers((rows,), 0, classes)


@st.composite
def _indexing(draw: st.DrawFn, op: ops.Op) -> Call:
    x = draw(ANY)
    key = draw(some.indices(x.shape))
    picked = np.zeros(x.shape)[key].shape
    if op is ops.scatter_add:
        return Call(draw(tensors(picked)), *key, shape=tuple(x.shape))
    if op is ops.assign:
        return Call(x, draw(tensors(some.narrowed(draw, picked))), *key)
    return Call(x, *key)


@st.composite
def _sliding(draw: st.DrawFn, op: ops.Op) -> Call:
    """Images, and a window that fits in them."""
    size, stride, dilation, spare, (batch, channels) = map(tuple, draw(some.integers((5, 2), 1, 3)).tolist())
    sides = [gap * (k - 1) + 2 * more - 1 for k, gap, more in zip(size, dilation, spare, strict=True)]
    shape = (batch, channels, *sides)
    if op is ops.max_pool2d:  # MaxPool2d's case has the padding
        return Call(draw(tensors(shape)), window=ops.Window(size, stride, dilation))
    padding = tuple(map(tuple, draw(some.integers((2, 2), 0, 2)).tolist()))
    window = ops.Window(size, stride, dilation, padding)
    if op is ops.unfold:
        return Call(draw(tensors(shape)), window=window)
    if op is ops.fold:
        return Call(draw(tensors(ops.unfold(np.zeros(shape), window=window).shape)), window=window, shape=shape)
    groups = pick(draw, [1, 2])
    x = draw(tensors((batch, groups * channels, *sides)))
    weight = draw(tensors((groups * pick(draw, [1, 2]), channels, *size)))
    return Call(x, weight, draw(tensors((len(weight),)) | st.none()), window=window, groups=groups)


@st.composite
def _normalise(draw: st.DrawFn) -> Call:
    x = draw(tensors(shapes(1, min_side=1)))
    dims = draw(_dims(x))
    groups = tuple(1 if dim in dims else size for dim, size in enumerate(x.shape))
    return Call(x, draw(tensors(groups)), draw(tensors(groups)), dims=dims, eps=pick(draw, [0.1, 1e-5]))


_BELOW, _ABOVE, _TARGETS = Domain(-2, -0.1), Domain(0.1, 2), Domain(0, 1)
_WHOLE_POWERS = calls(ANY, [2, 3, 1, 0]) | calls(tensors(domain=AWAY_FROM_ZERO), [-1, -2])  # these allow any base
_EXTREMES = calls(NOT_EMPTY, dims=_dims, keepdim=BOTH, first=[False])
_FIRST_EXTREMES = calls(tensors(shapes(1, min_side=1)), dims=lambda x: _order(x, 1), keepdim=BOTH, first=[True])
_JOINS = [
    calls(shaped("i*") | shaped("i*", "j*", "k*"), dim=lambda x: [0, -x.ndim]),
    calls(shaped("*i", "*j"), dim=lambda x: [-1, x.ndim - 1]),
    calls(shaped("aib", "ajb"), dim=[1, -2]),
]
_recurrent = partial(shaped, min_side=1, domain=Domain(-2, 2))  # t steps of a batch b, with 1 or 2 hidden units

_CALLS: dict[str, Any] = {
    **dict.fromkeys(["add", "sub", "mul", "maximum", "minimum"], broadcastable()),
    **dict.fromkeys(["div", "remainder"], broadcastable(REALS, AWAY_FROM_ZERO)),
    "pow": broadcastable(POSITIVE, REALS) | _WHOLE_POWERS,
    **dict.fromkeys(["neg", "exp", "sin", "cos", "atan", "sinh", "cosh", "tanh", "sigmoid", "softplus"], ANY),
    **dict.fromkeys(["normal_cdf", "relu", "abs", "sign", "floor", "round", "clone"], ANY),
    **dict.fromkeys(["sqrt", "log", "log2", "log10"], tensors(domain=POSITIVE)),
    **dict.fromkeys(["asin", "acos"], tensors(domain=Domain(-0.95, 0.95))),
    "log1p": tensors(domain=Domain(-0.95, 4)),
    "cast": calls(ANY, dtype=["float64"] * 7 + ["float32"]),
    "clamp": broadcastable(REALS, _BELOW, _ABOVE) | broadcastable(REALS, _ABOVE, _BELOW),
    "where": broadcastable(REALS, REALS, REALS).map(lambda drawn: (drawn[0] > 0, *drawn[1:])),
    **dict.fromkeys(["sum", "prod"], calls(ANY, dims=_dims, keepdim=BOTH)),
    **dict.fromkeys(["mean", "logsumexp"], calls(NOT_EMPTY, dims=_dims, keepdim=BOTH)),
    **dict.fromkeys(["max", "min"], _EXTREMES | _FIRST_EXTREMES),
    **dict.fromkeys(["softmax", "log_softmax"], calls(ANY, dims=_dims)),
    "norm": calls(tensors(domain=AWAY_FROM_ZERO), dims=_dims, keepdim=BOTH, p=[2, 1, 3, 1.5]),
    "cumsum": calls(NOT_SCALAR, dim=lambda x: list(range(x.ndim))),
    "reshape": calls(ANY, shape=lambda x: [(x.numel(),), (1, *x.shape), tuple(x.shape[::-1])]),
    "permute": calls(ANY, dims=_order),
    "expand": broadcastable().map(lambda pair: Call(pair[0], shape=tuple((pair[0] + pair[1]).shape))),
    "cat": st.one_of(_JOINS),
    "stack": calls(shaped("*") | shaped("*", "*") | shaped("*", "*", "*"), dim=lambda x: some.dim(x.ndim + 1)),
    **{op.name: _indexing(op) for op in (ops.index, ops.scatter_add, ops.assign)},
    "matmul": some.matmul_pairs(),
    "linear": shaped("*i", "oi", "o") | calls(shaped("*i", "oi"), [None]),
    "binary_cross_entropy": broadcastable(PROBABILITIES, _TARGETS),
    "binary_cross_entropy_with_logits": broadcastable(REALS, _TARGETS),
    "mean_bce_with_logits": calls(NOT_EMPTY, lambda z: tensors(z.shape, _TARGETS)),
    "cross_entropy": calls(shaped("r4") | shaped("rc", min_side=1), _labels),
    "mean_cross_entropy": calls(shaped("rc", min_side=1), _labels),
    **{op.name: _sliding(op) for op in (ops.unfold, ops.fold, ops.conv2d, ops.max_pool2d)},
    "normalise": _normalise(),
    "rnn": calls(_recurrent("tbh", "bh", "hh"), nonlinearity=["tanh", "relu"]),
    "gru": _recurrent("tb3", "b1", "31", "3") | _recurrent("tb6", "b2", "62", "6"),
    "lstm": _recurrent("tb4", "b1", "b1", "41") | _recurrent("tb8", "b2", "b2", "82"),
}
OPS: Table = {name: (ops.BUILT_IN[name], strategy) for name, strategy in _CALLS.items()}
