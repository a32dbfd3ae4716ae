"""Plain NumPy with the gradients derived by hand: no graph, and no checks."""

import numpy as np
from problems import LR


def logistic(X, y, w, b):
    z = X @ w.T + b
    dz = (1 / (1 + np.exp(-z)) - y) / len(y)
    return (np.logaddexp(0, z) - y * z).mean(), [dz.T @ X, dz.sum(0)]


def head(X, y, w, b):
    """Softmax regression's loss, the gradient of its scores, and those of its weights."""
    z, labels = X @ w.T + b, (np.arange(len(y)), y)
    p = np.exp(z - z.max(1, keepdims=True))
    p /= p.sum(1, keepdims=True)
    loss = -np.log(p[labels]).mean()
    p[labels] -= 1
    p /= len(y)
    return loss, p, [p.T @ X, p.sum(0)]


def softmax(X, y, w, b):
    loss, _, grads = head(X, y, w, b)
    return loss, grads


def mlp(X, y, w, b, w_out, b_out):
    h = np.maximum(X @ w.T + b, 0)
    loss, dz, grads = head(h, y, w_out, b_out)
    dh = dz @ w_out * (h > 0)
    return loss, [dh.T @ X, dh.sum(0), *grads]


def loop(X, y, w_x, w_h, b, w_out, b_out):
    (steps, batch, _), size = X.shape, len(b)
    X = X.reshape(steps * batch, -1)
    h = (X @ w_x + b).reshape(steps, batch, size)
    for t in range(steps):
        np.tanh(h[t] + h[t - 1] @ w_h if t else h[t], out=h[t])
    rows = h.reshape(-1, size)
    loss, dz, grads = head(rows, y, w_out, b_out)
    d = (dz @ w_out).reshape(h.shape)
    for t in reversed(range(steps)):
        d[t] *= 1 - h[t] * h[t]
        if t:
            d[t - 1] += d[t] @ w_h.T
    d = d.reshape(-1, size)
    return loss, [X.T @ d, rows[:-batch].T @ d[batch:], d.sum(0), *grads]


def rnn(X, y, w_x, w_h, b_x, b_h, w_out, b_out):
    loss, (dw_x, dw_h, db, *grads) = loop(X, y, w_x.T, w_h.T, b_x + b_h, w_out, b_out)
    return loss, [dw_x.T, dw_h.T, db, db, *grads]


def build(problem, numpy):
    differentiate = {"logistic": logistic, "softmax": softmax, "mlp": mlp, "loop": loop, "RNN": rnn}.get(problem.kind)
    params, batches, grads = problem.weights(), problem.batches(), []

    def step():
        loss, grads[:] = differentiate(*next(batches), *params)
        for p, g in zip(params, grads, strict=True):
            p -= LR * g
        return loss

    return differentiate and (step, lambda: grads)
