"""Softmax and its relatives, arranged so that exp never overflows."""

import numpy as np

from ..core import Array, Op
from .reductions import Dims, align, sum
from .shapes import in_row_order


@np.errstate(over="ignore")
def _shifted(x: Array, dims: Dims) -> Array:
    """x less its largest value, which changes no softmax. `initial` lets a row of −∞ stay as it is."""
    return in_row_order(x) - x.max(axis=dims, keepdims=True, initial=np.finfo(x.dtype).min)


def _normaliser(exps: Array, dims: Dims) -> Array:
    """Their sum. One of them is exp(0), unless a mask hid the whole row: then the 1 keeps that row at 0."""
    return np.maximum(sum(exps, dims=dims, keepdim=True), 1)


def _softmax(x: Array, dims: Dims) -> Array:
    exps = np.exp(_shifted(x, dims))
    return exps / _normaliser(exps, dims)


def _log_softmax(x: Array, dims: Dims) -> Array:
    shifted = _shifted(x, dims)
    return shifted - np.log(_normaliser(np.exp(shifted), dims))


@np.errstate(over="ignore", divide="ignore")
def _logsumexp(x: Array, dims: Dims, keepdim: bool) -> Array:
    top = np.nan_to_num(x.max(axis=dims, keepdims=keepdim, initial=-np.inf))
    return top + np.log(sum(np.exp(x - align(top, x, dims)), dims=dims, keepdim=keepdim))


softmax = Op(
    "softmax",
    _softmax,
    [lambda grad, out, x, dims: out * (grad - sum(grad * out, dims=dims, keepdim=True))],
    "y·(grad − Σ grad·y)",
)
log_softmax = Op(
    "log_softmax",
    _log_softmax,
    [lambda grad, out, x, dims: grad - np.exp(out) * sum(grad, dims=dims, keepdim=True)],
    "grad − softmax(x)·Σ grad",
)
logsumexp = Op(
    "logsumexp",
    _logsumexp,
    [lambda grad, out, x, dims, keepdim: align(grad, x, dims) * softmax(x, dims=dims)],
    "softmax(x)",
)
