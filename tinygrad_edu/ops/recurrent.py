"""A whole recurrent sequence as one op, with backpropagation through time written out.

`x` has shape (steps, batch, gates · hidden) and is already multiplied by the input weights.
Each weight gradient is one matrix product over all the steps, which is where the speed comes from.
"""

import numpy as np

from .blas import product
from .buffers import empty
from .elementwise import clone, sigmoid
from .matrices import matmul
from .memo import Memo, MemoOp
from .op import Array, Op
from .shapes import cat, permute, rows


def _room(shape: tuple[int, ...], like: Array) -> Array:
    """An array to be filled in, or a Tensor while the backward pass is being recorded."""
    return empty(shape, like.dtype) if type(like) is np.ndarray else np.empty(shape, like.dtype, like=like)


def _weight_gradient(d: Array, first: Array, states: Array) -> Array:
    """The sum over steps of dᵀ times the state that the step started from."""
    return matmul(d[0].T, first) + matmul(rows(d[1:]).T, rows(states[:-1]))


# h′ = tanh(x + h Wᵀ)


def _rnn(x: Array, h: Array, weight: Array, nonlinearity: str) -> Array:
    out, weight_t = _room(x.shape, x), weight.T
    for x_t, out_t in zip(x, out, strict=True):
        z = product(h, weight_t)
        z += x_t
        h = np.tanh(z, out_t) if nonlinearity == "tanh" else np.maximum(z, 0, out=out_t)
    return out


def _rnn_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, nonlinearity: str) -> list[Array]:
    dh, dx, times = 0, _room(out.shape, grad), product if type(grad) is np.ndarray else matmul
    for t in reversed(range(x.shape[0])):
        y = out[t]
        d = dx[t] = (grad[t] + dh) * (1 - y * y if nonlinearity == "tanh" else y > 0)
        dh = times(d, weight)
    return [dx, dh, _weight_gradient(dx, h, out)]


# In the gated networks each step works on columns, (features, batch), so that every gate is one block of memory.


def _columns_by_step(x: Array, like: Array) -> Array:
    """Room for an array shaped like x, laid out so that it is quick to fill with columns."""
    steps, batch, features = x.shape
    return permute(_room((features, steps, batch), like), dims=(1, 2, 0))


# h′ = (1 − z)·n + z·h, with a reset gate r, an update gate z and a candidate n


def _gru_gates(x: Array, h: Array, weight: Array, bias: Array) -> list[Array]:
    size = h.shape[0]
    from_h = weight @ h + bias
    gates, recalled = sigmoid(x[: 2 * size] + from_h[: 2 * size]), from_h[2 * size :]
    r, z = gates[:size], gates[size:]
    return [r, z, np.tanh(x[2 * size :] + r * recalled), recalled]


def _gru(x: Array, h: Array, weight: Array, bias: Array, memo: Memo) -> Array:
    out, h, bias, kept = _room((len(x), *h.shape), x), h.T, bias[:, None], []
    for t in range(len(x)):
        _, z, n, _ = gates = _gru_gates(x[t].T, h, weight, bias)
        h = n + z * (h - n)
        out[t] = h.T
        kept.append(gates)
    return memo.keep(out, kept)


def _gru_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, bias: Array, memo: Memo) -> list[Array]:
    dx, dfrom_h, kept = _columns_by_step(x, grad), _columns_by_step(x, grad), memo.take(out)
    dh: Array = 0
    for t in reversed(range(x.shape[0])):
        before = clone((out[t - 1] if t else h).T)
        r, z, n, recalled = kept.pop() if kept else _gru_gates(x[t].T, before, weight, bias[:, None])
        dh = clone(grad[t].T) + dh
        dnew = dh * (1 - z)
        dn = dnew * (1 - n * n)
        drecalled = dn * r
        dr, dz = drecalled * recalled * (1 - r), dnew * z * (before - n)
        d = cat(dr, dz, drecalled, dim=0)
        dx[t], dfrom_h[t] = cat(dr, dz, dn, dim=0).T, d.T
        dh = dh * z + weight.T @ d
    return [dx, dh.T, _weight_gradient(dfrom_h, h, out), dfrom_h]


# c′ = f·c + i·g and h′ = o·tanh(c′). The output stacks every h on every c.


def _lstm_gates(x: Array, h: Array, c: Array, weight: Array) -> list[Array]:
    """The four gates, then the old cell, the new one, and its tanh."""
    size, z = h.shape[0], weight @ h + x
    gates = sigmoid(z)
    i, f, g, o = gates[:size], gates[size : 2 * size], np.tanh(z[2 * size : 3 * size]), gates[3 * size :]
    new = f * c + i * g
    return [i, f, g, o, c, new, np.tanh(new)]


def _lstm(x: Array, h: Array, c: Array, weight: Array, memo: Memo) -> Array:
    out, h, c, kept = _room((2, len(x), *h.shape), x), h.T, c.T.copy(), []
    for t in range(len(x)):
        *_, o, _, c, shown = gates = _lstm_gates(x[t].T, h, c, weight)
        h = o * shown
        out[0, t], out[1, t] = h.T, c.T
        kept.append(gates)
    return memo.keep(out, kept)


def _lstm_rules(grad: Array, out: Array, x: Array, h: Array, c: Array, weight: Array, memo: Memo) -> list[Array]:
    dx, kept = _columns_by_step(x, grad), memo.take(out)
    dh = dc = np.zeros(h.shape[::-1], out.dtype)
    for t in reversed(range(x.shape[0])):
        i, f, g, o, cell, _, shown = (
            kept.pop() if kept else _lstm_gates(x[t].T, *(s.T for s in (out[:, t - 1] if t else (h, c))), weight)
        )
        dshown = (clone(grad[0, t].T) + dh) * o
        dc = clone(grad[1, t].T) + dc + dshown * (1 - shown * shown)
        dg, dc = dc * i, dc * f
        d = cat(dg * g * (1 - i), dc * cell * (1 - f), dg * (1 - g * g), dshown * shown * (1 - o), dim=0)
        dx[t], dh = d.T, weight.T @ d
    return [dx, dh.T, dc.T, _weight_gradient(dx, h, out[0])]


rnn = Op("rnn", _rnn, _rnn_rules, "grad, carried back through time")
gru = MemoOp("gru", _gru, _gru_rules, "grad, carried back through time")
lstm = MemoOp("lstm", _lstm, _lstm_rules, "grad, carried back through time")
