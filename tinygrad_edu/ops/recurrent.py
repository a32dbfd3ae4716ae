"""A whole recurrent sequence as one op, with backpropagation through time written out.

`x` has shape (steps, batch, gates · hidden) and is already multiplied by the input weights.
Only what depends on the previous step is left in the loops: all else is done for every step
at once, which is where the speed comes from.
"""

import numpy as np

from .elementwise import relu, sigmoid
from .matrices import matmul
from .op import Array, Op
from .shapes import cat, rows, stack


def _before(first: Array, states: Array) -> Array:
    """The state that each step started from."""
    return cat(first[None], states[:-1], dim=0)


def _split(x: Array, n: int) -> list[Array]:
    size = x.shape[-1] // n
    return [x[..., i * size : (i + 1) * size] for i in range(n)]


def _in_order(newest_first: list[Array]) -> Array:
    return stack(*reversed(newest_first), dim=0)


# h′ = tanh(x + h Wᵀ)


def _rnn(x: Array, h: Array, weight: Array, nonlinearity: str) -> Array:
    activation = np.tanh if nonlinearity == "tanh" else relu
    out, weight_t = np.empty(x.shape, x.dtype), weight.T.copy()
    for t in range(len(x)):
        h = out[t] = activation(x[t] + h @ weight_t)
    return out


def _rnn_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, nonlinearity: str) -> list[Array]:
    slope = 1 - out * out if nonlinearity == "tanh" else out > 0
    dh, dxs = 0, []
    for t in reversed(range(x.shape[0])):
        dxs.append((grad[t] + dh) * slope[t])
        dh = dxs[-1] @ weight
    dx = _in_order(dxs)
    return [dx, dh, rows(dx).mT @ rows(_before(h, out))]


# h′ = (1 − z)·n + z·h, with a reset gate r, an update gate z and a candidate n


def _gru_gates(x: Array, from_h: Array) -> list[Array]:
    gates = 2 * x.shape[-1] // 3
    r, z = _split(sigmoid(x[..., :gates] + from_h[..., :gates]), 2)
    recalled = from_h[..., gates:]
    return [r, z, np.tanh(x[..., gates:] + r * recalled), recalled]


def _gru(x: Array, h: Array, weight: Array, bias: Array) -> Array:
    out, weight_t = np.empty((len(x), *h.shape), x.dtype), weight.T.copy()
    for t in range(len(x)):
        _, z, n, _ = _gru_gates(x[t], h @ weight_t + bias)
        h = out[t] = n + z * (h - n)
    return out


def _gru_rules(grad: Array, out: Array, x: Array, h: Array, weight: Array, bias: Array) -> list[Array]:
    before = _before(h, out)
    from_h = matmul(before, weight.mT) + bias
    dh, dxs, dfroms = 0, [], []
    for t in reversed(range(x.shape[0])):
        r, z, n, recalled = _gru_gates(x[t], from_h[t])
        dh = grad[t] + dh
        dnew = dh * (1 - z)
        dn = dnew * (1 - n * n)
        dz = dnew * z * (before[t] - n)
        drecalled = dn * r
        dr = drecalled * recalled * (1 - r)
        dxs.append(cat(dr, dz, dn, dim=1))
        dfroms.append(cat(dr, dz, drecalled, dim=1))
        dh = dh * z + dfroms[-1] @ weight
    dfrom = _in_order(dfroms)
    return [_in_order(dxs), dh, rows(dfrom).mT @ rows(before), dfrom]


# c′ = f·c + i·g and h′ = o·tanh(c′). The output stacks every h on every c.


def _lstm_gates(z: Array) -> list[Array]:
    i, f, _, o = _split(sigmoid(z), 4)
    return [i, f, np.tanh(_split(z, 4)[2]), o]


def _lstm(x: Array, h: Array, c: Array, weight: Array) -> Array:
    out, weight_t = np.empty((2, len(x), *h.shape), x.dtype), weight.T.copy()
    for t in range(len(x)):
        i, f, g, o = _lstm_gates(x[t] + h @ weight_t)
        c = out[1, t] = f * c + i * g
        h = out[0, t] = o * np.tanh(c)
    return out


def _lstm_rules(grad: Array, out: Array, x: Array, h: Array, c: Array, weight: Array) -> list[Array]:
    h_before, c_before = _before(h, out[0]), _before(c, out[1])
    from_h, shown = matmul(h_before, weight.mT), np.tanh(out[1])
    dh, dc, dxs = 0, 0, []
    for t in reversed(range(x.shape[0])):
        i, f, g, o = _lstm_gates(x[t] + from_h[t])
        dshown = (grad[0, t] + dh) * o
        dc = grad[1, t] + dc + dshown * (1 - shown[t] * shown[t])
        dg, dc = dc * i, dc * f
        gates = dg * g * (1 - i), dc * c_before[t] * (1 - f), dg * (1 - g * g), dshown * shown[t] * (1 - o)
        dxs.append(cat(*gates, dim=1))
        dh = dxs[-1] @ weight
    dx = _in_order(dxs)
    return [dx, dh, dc, rows(dx).mT @ rows(h_before)]


rnn = Op("rnn", _rnn, _rnn_rules, "grad, carried back through time")
gru = Op("gru", _gru, _gru_rules, "grad, carried back through time")
lstm = Op("lstm", _lstm, _lstm_rules, "grad, carried back through time")
