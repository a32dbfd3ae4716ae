"""The heart of batch and layer normalisation. Composed of other ops, it takes seven."""

import numpy as np

from .memo import Memo, MemoOp
from .op import Array
from .reductions import Dims, mean


def _moments(x: Array, dims: Dims) -> tuple[Array, Array, Array]:
    centre = mean(x, dims=dims, keepdim=True)
    centred = x - centre  # first, since E[x²] − E[x]² loses every digit when the mean is large
    return centred, centre, mean(centred * centred, dims=dims, keepdim=True)


def _standardise(x: Array, dims: Dims, eps: float, memo: Memo) -> Array:
    out, centre, variance = _moments(x, dims)
    out /= np.sqrt(variance + eps)
    return memo.keep(out, (centre, variance))


def _standardise_rule(grad: Array, out: Array, x: Array, dims: Dims, eps: float, memo: Memo) -> Array:
    variance = (memo.take(out) or _moments(x, dims))[-1]
    # What would move the mean or the variance is taken out of the gradient.
    share = out * -mean(grad * out, dims=dims, keepdim=True)
    share += grad  # in place, since fresh memory costs more than the arithmetic
    share -= mean(grad, dims=dims, keepdim=True)
    share /= np.sqrt(variance + eps)
    return share


standardise = MemoOp(
    "standardise",
    _standardise,
    [_standardise_rule],
    "(grad − mean(grad) − y·mean(grad·y))/√(mean((x − mean(x))²) + eps)",
)
