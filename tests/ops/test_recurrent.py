"""The fused sequences equal the textbook's equations, composed from primitives, to second order."""

import numpy as np
import pytest

import tinygrad_edu as tg


def rnn_step(from_x, from_h, h, c):
    return (from_x + from_h).tanh(), c


def gru_step(from_x, from_h, h, c):
    (xr, xz, xn), (hr, hz, hn) = from_x.chunk(3, 1), from_h.chunk(3, 1)
    r, z = (xr + hr).sigmoid(), (xz + hz).sigmoid()
    return (1 - z) * (xn + r * hn).tanh() + z * h, c


def lstm_step(from_x, from_h, h, c):
    i, f, g, o = (from_x + from_h).chunk(4, 1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


@pytest.mark.parametrize(("kind", "step"), [(tg.nn.RNN, rnn_step), (tg.nn.GRU, gru_step), (tg.nn.LSTM, lstm_step)])
def test_fused_equals_composed(kind, step):
    layer = kind(3, 4).double()
    x = tg.randn(5, 2, 3, dtype=tg.float64, requires_grad=True)
    inputs = w_ih, w_hh, b_ih, b_hh, _ = [*layer.parameters(), x]
    h, c, states = tg.zeros(2, 4), tg.zeros(2, 4), []
    for row in x:
        h, c = step(row @ w_ih.T + b_ih, h @ w_hh.T + b_hh, h, c)
        states.append(h)

    def derivatives(out):
        first = tg.autograd.grad(out.sin().sum(), inputs, create_graph=True)
        return [out, *first, *tg.autograd.grad(sum(g.sin().sum() for g in first), inputs)]

    for fused, composed in zip(derivatives(layer(x)[0]), derivatives(tg.stack(states)), strict=True):
        np.testing.assert_allclose(fused.detach().numpy(), composed.detach().numpy(), atol=1e-10)
