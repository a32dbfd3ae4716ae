"""Softmax and its relatives, arranged so that exp never overflows."""

import numpy as np

from .blas import ones
from .buffers import empty
from .op import Array, Op
from .reductions import MANY, Dims, align, largest, span, sum_of, total

LOWEST = {np.dtype(kind): np.finfo(kind).min for kind in (np.float16, np.float32, np.float64)}


def _moderate(x: Array) -> bool:
    """Is every element so near 0 that exp can neither overflow nor vanish?"""
    low, high = span(x)
    return bool(low > -40 and high < 40 and x.itemsize > 2)


@np.errstate(over="ignore")
def _shift(x: Array, dims: Dims) -> Array:
    """x less its largest value, so that exp cannot overflow. A row of −∞ stays as it is."""
    return np.asarray(x - largest(x, dims, keepdims=True, initial=LOWEST[x.dtype]))


def _normaliser(exps: Array, dims: Dims) -> Array:
    """Their sum. One of them is exp(0), unless a mask hid the whole row: then 1 keeps it at 0."""
    return np.maximum(sum_of(exps, dims, True), 1)


def _softmax(x: Array, dims: Dims) -> Array:
    if x.ndim == 2 and dims == (1,) and x.shape[1] <= MANY and _moderate(x):  # the usual case needs no shift
        out = np.exp(x, empty(x.shape, x.dtype))
        out /= out.dot(ones(x.shape[1], x.dtype))[:, None]
        return out
    out = _shift(x, dims)
    np.exp(out, out)  # in place, since fresh memory costs more than the arithmetic
    out /= _normaliser(out, dims)
    return out


def _log_softmax(x: Array, dims: Dims) -> Array:
    out = _shift(x, dims)
    out -= np.log(_normaliser(np.exp(out), dims))
    return out


@np.errstate(over="ignore", divide="ignore")
def _logsumexp(x: Array, dims: Dims, keepdim: bool) -> Array:
    top = np.nan_to_num(largest(x, dims, keepdims=keepdim, initial=-np.inf))
    return top + np.log(sum_of(np.exp(x - align(top, x, dims)), dims, keepdim))


softmax = Op(
    "softmax",
    _softmax,
    [lambda grad, out, x, dims: out * (grad - total(grad * out, dims=dims, keepdim=True))],
    "y·(grad − Σ grad·y)",
)
log_softmax = Op(
    "log_softmax",
    _log_softmax,
    [lambda grad, out, x, dims: grad - np.exp(out) * total(grad, dims=dims, keepdim=True)],
    "grad − softmax(x)·Σ grad",
)
logsumexp = Op(
    "logsumexp",
    _logsumexp,
    [lambda grad, out, x, dims, keepdim: align(grad, x, dims) * softmax(x, dims=dims)],
    "softmax(x)",
)
