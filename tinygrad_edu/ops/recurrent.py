"""A whole recurrent sequence as one op, with backpropagation through time written out.

`x` has shape (steps, batch, gates · hidden) and is already multiplied by the input weights.
Each weight gradient is one matrix product over all the steps, which is where the speed comes from.
"""

import numpy as np

from .elementwise import clone, relu, sigmoid
from .op import Array, Op
from .shapes import cat, permute, rows


def _weight_gradient(d: Array, first: Array, states: Array) -> Array:
    """The sum over steps of dᵀ times the state that the step started from."""
    return d[0].T @ first + rows(d[1:]).T @ rows(states[:-1])


# h′ = tanh(x + h Wᵀ)


def _rnn(x: Array, h: Array, weight: Array, nonlinearity: str) -> Array:
    activation = np.tanh if nonlinearity == "tanh" else relu
    out, weight_t = np.empty(x.shape, x.dtype), weight.T.copy()
    for t in range(len(x)):
        h = out[t] = activation(x[t] + h.dot(weight_t))
    return out


def _rnn_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, nonlinearity: str) -> list[Array]:
    dh, dx = 0, np.empty(out.shape, out.dtype, like=grad)
    for t in reversed(range(x.shape[0])):
        y = out[t]
        d = dx[t] = (grad[t] + dh) * (1 - y * y if nonlinearity == "tanh" else y > 0)
        dh = d @ weight
    return [dx, dh, _weight_gradient(dx, h, out)]


# In the gated networks each step works on columns, (features, batch), so that every gate is one
# block of memory. Backward computes the gates again: a rule sees only inputs and outputs.


def _columns_by_step(x: Array, like: Array) -> Array:
    """Room for an array shaped like x, laid out so that it is quick to fill with columns."""
    steps, batch, features = x.shape
    return permute(np.empty((features, steps, batch), like.dtype, like=like), dims=(1, 2, 0))


# h′ = (1 − z)·n + z·h, with a reset gate r, an update gate z and a candidate n


def _gru_gates(x: Array, h: Array, weight: Array, bias: Array) -> list[Array]:
    size = h.shape[0]
    from_h = weight @ h + bias
    gates, recalled = sigmoid(x[: 2 * size] + from_h[: 2 * size]), from_h[2 * size :]
    r, z = gates[:size], gates[size:]
    return [r, z, np.tanh(x[2 * size :] + r * recalled), recalled]


def _gru(x: Array, h: Array, weight: Array, bias: Array) -> Array:
    out, h, bias = np.empty((len(x), *h.shape), x.dtype), h.T, bias[:, None]
    for t in range(len(x)):
        _, z, n, _ = _gru_gates(x[t].T, h, weight, bias)
        h = n + z * (h - n)
        out[t] = h.T
    return out


def _gru_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, bias: Array) -> list[Array]:
    dx, dfrom_h, bias = _columns_by_step(x, grad), _columns_by_step(x, grad), bias[:, None]
    dh: Array = 0
    for t in reversed(range(x.shape[0])):
        before = clone((out[t - 1] if t else h).T)
        r, z, n, recalled = _gru_gates(x[t].T, before, weight, bias)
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


def _lstm_gates(x: Array, h: Array, weight: Array) -> list[Array]:
    size, z = h.shape[0], weight @ h + x
    gates = sigmoid(z)
    return [gates[:size], gates[size : 2 * size], np.tanh(z[2 * size : 3 * size]), gates[3 * size :]]


def _lstm(x: Array, h: Array, c: Array, weight: Array) -> Array:
    out, h, c = np.empty((2, len(x), *h.shape), x.dtype), h.T, c.T
    for t in range(len(x)):
        i, f, g, o = _lstm_gates(x[t].T, h, weight)
        c = f * c + i * g
        h = o * np.tanh(c)
        out[0, t], out[1, t] = h.T, c.T
    return out


def _lstm_rules(grad: Array, out: Array, x: Array, h: Array, c: Array, weight: Array) -> list[Array]:
    dx, cell = _columns_by_step(x, grad), clone(out[1, -1].T)
    dh = dc = np.zeros(cell.shape, cell.dtype)
    for t in reversed(range(x.shape[0])):
        i, f, g, o = _lstm_gates(x[t].T, (out[0, t - 1] if t else h).T, weight)
        shown, cell = np.tanh(cell), clone((out[1, t - 1] if t else c).T)
        dshown = (clone(grad[0, t].T) + dh) * o
        dc = clone(grad[1, t].T) + dc + dshown * (1 - shown * shown)
        dg, dc = dc * i, dc * f
        d = cat(dg * g * (1 - i), dc * cell * (1 - f), dg * (1 - g * g), dshown * shown * (1 - o), dim=0)
        dx[t], dh = d.T, weight.T @ d
    return [dx, dh.T, dc.T, _weight_gradient(dx, h, out[0])]


rnn = Op("rnn", _rnn, _rnn_rules, "grad, carried back through time")
gru = Op("gru", _gru, _gru_rules, "grad, carried back through time")
lstm = Op("lstm", _lstm, _lstm_rules, "grad, carried back through time")
