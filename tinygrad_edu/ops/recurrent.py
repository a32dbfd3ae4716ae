"""A whole recurrent sequence as one op, with backpropagation through time written out.

`x` has shape (steps, batch, gates · hidden) and is already multiplied by the input weights.
Each weight gradient is one matrix product over all the steps, which is where the speed comes from.
"""

import numpy as np

from .blas import product
from .buffers import empty
from .elementwise import sigmoid
from .matrices import matmul
from .memo import Memo, MemoOp
from .op import Array, Op
from .shapes import cat, rows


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
    times = product if type(grad) is np.ndarray else matmul  # the same, less the search for a Tensor
    dh, dx = 0, _room(out.shape, grad)
    for t in reversed(range(x.shape[0])):
        y = out[t]
        d = dx[t] = (grad[t] + dh) * (1 - y * y if nonlinearity == "tanh" else y > 0)
        dh = times(d, weight)
    return [dx, dh, _weight_gradient(dx, h, out)]


# h′ = (1 − z)·n + z·h, with a reset gate r, an update gate z and a candidate n


def _gru_gates(x: Array, h: Array, weight: Array, bias: Array) -> list[Array]:
    size = h.shape[1]
    from_h = matmul(h, weight.T) + bias
    gates, recalled = sigmoid(x[:, : 2 * size] + from_h[:, : 2 * size]), from_h[:, 2 * size :]
    r, z = gates[:, :size], gates[:, size:]
    return [r, z, np.tanh(x[:, 2 * size :] + r * recalled), recalled]


def _gru(x: Array, h: Array, weight: Array, bias: Array, memo: Memo) -> Array:
    out, kept = _room((len(x), *h.shape), x), []
    for t in range(len(x)):
        _, z, n, _ = gates = _gru_gates(x[t], h, weight, bias)
        h = out[t] = n + z * (h - n)
        if memo.wanted:
            kept.append(gates)
    memo.keep(kept, out, x, bias)
    return out


def _gru_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, bias: Array, memo: Memo) -> list[Array]:
    dx, dfrom_h, kept = _room(x.shape, grad), _room(x.shape, grad), memo.take(out, x, bias)
    dh: Array = 0
    for t in reversed(range(x.shape[0])):
        before = out[t - 1] if t else h
        r, z, n, recalled = kept.pop() if kept else _gru_gates(x[t], before, weight, bias)
        dh = grad[t] + dh
        dnew = dh * (1 - z)
        dn = dnew * (1 - n * n)
        drecalled = dn * r
        dr, dz = drecalled * recalled * (1 - r), dnew * z * (before - n)
        d = dx[t] = dfrom_h[t] = cat(dr, dz, drecalled, dim=1)
        dx[t, :, -h.shape[1] :] = dn  # x reaches n without passing the reset gate
        dh = dh * z + d @ weight
    return [dx, dh, _weight_gradient(dfrom_h, h, out), dfrom_h]


# c′ = f·c + i·g and h′ = o·tanh(c′). The output stacks every h on every c.


def _lstm_gates(x: Array, h: Array, c: Array, weight: Array) -> list[Array]:
    """The four gates, then the new cell and its tanh."""
    size, z = h.shape[1], matmul(h, weight.T) + x
    gates = sigmoid(z)
    i, f, g, o = gates[:, :size], gates[:, size : 2 * size], np.tanh(z[:, 2 * size : 3 * size]), gates[:, 3 * size :]
    new = f * c + i * g
    return [i, f, g, o, new, np.tanh(new)]


def _lstm(x: Array, h: Array, c: Array, weight: Array, memo: Memo) -> Array:
    out, kept = _room((2, len(x), *h.shape), x), []
    for t in range(len(x)):
        *_, o, c, shown = gates = _lstm_gates(x[t], h, c, weight)
        h = o * shown
        out[0, t], out[1, t] = h, c
        if memo.wanted:
            kept.append(gates)
    memo.keep(kept, out, x)
    return out


def _lstm_rules(grad: Array, out: Array, x: Array, h: Array, c: Array, weight: Array, memo: Memo) -> list[Array]:
    dx, kept = _room(x.shape, grad), memo.take(out, x)
    dh = dc = np.zeros(h.shape, out.dtype)
    for t in reversed(range(x.shape[0])):
        state, cell = (out[0, t - 1], out[1, t - 1]) if t else (h, c)
        i, f, g, o, _, shown = kept.pop() if kept else _lstm_gates(x[t], state, cell, weight)
        dshown = (grad[0, t] + dh) * o
        dc = grad[1, t] + dc + dshown * (1 - shown * shown)
        dg, dc = dc * i, dc * f
        d = dx[t] = cat(dg * g * (1 - i), dc * cell * (1 - f), dg * (1 - g * g), dshown * shown * (1 - o), dim=1)
        dh = d @ weight
    return [dx, dh, dc, _weight_gradient(dx, h, out[0])]


rnn = Op("rnn", _rnn, _rnn_rules, "grad, carried back through time")
gru = MemoOp("gru", _gru, _gru_rules, "grad, carried back through time")
lstm = MemoOp("lstm", _lstm, _lstm_rules, "grad, carried back through time")
