"""A whole recurrent sequence as one op, with backpropagation through time written out.

`x` has shape (steps, batch, gates · hidden), and is already multiplied by the input weights. In
the rules, dh is the gradient that the later steps send back to the state.

The GRU and the LSTM return their gates beside their states, stacked along a new first dim, so that
the rules need not work them out again. Like any other output, a gate can have a gradient of its
own. It is zero, except in a second derivative. These two ops work with a column for each example,
and return (kinds of value, steps, hidden, batch). Each gate is then one block of memory, and the
products are faster that way round.
"""

from typing import Any

import numpy as np

from ..core import Array, Op
from .elementwise import relu, sigmoid
from .shapes import cat, rows


def _stacked(steps: list[Array]) -> Array:
    return cat(*steps, dim=0).reshape(len(steps), *steps[0].shape)


def _by_kind(steps: list[tuple[Array, ...]]) -> Array:
    """From the values of each step to an array of shape (kinds of value, steps, hidden, batch)."""
    values = [value for kind in zip(*steps, strict=True) for value in kind]
    return cat(*values, dim=0).reshape(len(steps[0]), len(steps), *values[0].shape)


def _gates(z: Array, count: int) -> Array:
    """The rows of z, cut into equal parts."""
    return z.reshape(count, z.shape[0] // count, z.shape[1])


def _like_x(backwards: list[Array]) -> Array:
    """From the columns of each step, the last step first, to an array of shape (steps, batch, features)."""
    return cat(*backwards[::-1], dim=1).T.reshape(len(backwards), *backwards[0].shape[::-1])


def _weight_gradient(d: Array, first: Array, states: Array) -> Array:
    """The sum over the steps of dᵀ times the state that the step started from, as one product."""
    return rows(d).T @ cat(first, rows(states[:-1]), dim=0)


# h′ = tanh(x + h Wᵀ)


def _rnn(x: Array, h: Array, weight: Array, nonlinearity: str) -> Array:
    activation: Any = np.tanh if nonlinearity == "tanh" else relu
    states = []
    for t in range(x.shape[0]):
        h = activation(x[t] + h @ weight.T)
        states.append(h)
    return _stacked(states)


def _rnn_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, nonlinearity: str) -> list[Array]:
    slopes = 1 - out * out if nonlinearity == "tanh" else out > 0
    dh, dxs = 0, []
    for t in reversed(range(x.shape[0])):
        dxs.append((grad[t] + dh) * slopes[t])
        dh = dxs[-1] @ weight
    dx = _stacked(dxs[::-1])
    return [dx, dh, _weight_gradient(dx, h, out)]


# h′ = (1 − z)·n + z·h, with a reset gate r, an update gate z and a candidate n


def _gru(x: Array, h: Array, weight: Array, bias: Array) -> Array:
    h, steps = h.T, []
    for t in range(x.shape[0]):
        x_r, x_z, x_n = _gates(x[t].T, 3)
        h_r, h_z, h_n = _gates(weight @ h + bias[:, None], 3)
        r = sigmoid(x_r + h_r)
        z = sigmoid(x_z + h_z)
        n = np.tanh(x_n + r * h_n)
        h = n + z * (h - n)
        steps.append((h, r, z, n, h_n))
    return _by_kind(steps)


def _gru_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, bias: Array) -> list[Array]:
    dh: Array = 0
    dxs, dfrom_hs = [], []
    for t in reversed(range(x.shape[0])):
        before = out[0, t - 1] if t else h.T
        _, r, z, n, h_n = out[:, t]
        own_dh, own_dr, own_dz, own_dn, own_dh_n = grad[:, t]
        dh = own_dh + dh
        # These three are the gradients of the gates' inputs, before tanh or sigmoid.
        dn = (own_dn + dh * (1 - z)) * (1 - n * n)
        dz = (own_dz + dh * (before - n)) * z * (1 - z)
        dr = (own_dr + dn * h_n) * r * (1 - r)
        dxs.append(cat(dr, dz, dn, dim=0))
        dfrom_hs.append(cat(dr, dz, own_dh_n + dn * r, dim=0))
        dh = dh * z + weight.T @ dfrom_hs[-1]
    dfrom_h = _like_x(dfrom_hs)
    return [_like_x(dxs), dh.T, _weight_gradient(dfrom_h, h, out[0].mT), dfrom_h]


# c′ = f·c + i·g and h′ = o·tanh(c′), with an input gate i, a forget gate f, a candidate g and an output gate o


def _lstm(x: Array, h: Array, c: Array, weight: Array) -> Array:
    h, c, steps = h.T, c.T, []
    for t in range(x.shape[0]):
        z = _gates(weight @ h + x[t].T, 4)
        i, f, _, o = sigmoid(z)
        g = np.tanh(z[2])
        c = f * c + i * g
        h = o * np.tanh(c)
        steps.append((h, c, i, f, g, o))
    return _by_kind(steps)


def _lstm_rules(grad: Array, out: Array, x: Array, h: Array, c: Array, weight: Array) -> list[Array]:
    dh: Array = 0
    dc: Array = 0
    dxs = []
    for t in reversed(range(x.shape[0])):
        cell_before = out[1, t - 1] if t else c.T
        _, cell, i, f, g, o = out[:, t]
        own_dh, own_dc, own_di, own_df, own_dg, own_do = grad[:, t]
        shown = np.tanh(cell)
        dh = own_dh + dh
        dc = own_dc + dc + dh * o * (1 - shown * shown)
        # These four are the gradients of the gates' inputs, before tanh or sigmoid.
        di = (own_di + dc * g) * i * (1 - i)
        df = (own_df + dc * cell_before) * f * (1 - f)
        dg = (own_dg + dc * i) * (1 - g * g)
        do = (own_do + dh * shown) * o * (1 - o)
        dxs.append(cat(di, df, dg, do, dim=0))
        dh = weight.T @ dxs[-1]
        dc = dc * f
    dx = _like_x(dxs)
    return [dx, dh.T, dc.T, _weight_gradient(dx, h, out[0].mT)]


rnn = Op("rnn", _rnn, _rnn_rules, "grad, carried back through time")
gru = Op("gru", _gru, _gru_rules, "grad, carried back through time")
lstm = Op("lstm", _lstm, _lstm_rules, "grad, carried back through time")
