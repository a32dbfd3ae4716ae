"""Models and mistakes that the checker was not built around. Running this prints its score on them.

The set was written, and its answers model-labelled, after the checker was finished. To keep the score
meaningful, do not change the checker to suit it: write a new set instead.
"""

import numpy as np

import tinygrad_edu as tg

rng = np.random.default_rng(11)


def normal(*shapes):
    return [rng.normal(size=shape) * 0.7 for shape in shapes]


def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def logistic(w, b, X, y):
    p = sigmoid(np.dot(X, w) + b)
    return -(y @ np.log(p) + (1 - y) @ np.log(1 - p)) / len(y) + 0.3 / (2 * len(y)) * np.dot(w, w)


def logistic_gradients(slip, w, b, X, y):
    z = X @ w + b
    miss = {"y − p": y - sigmoid(z), "z − y": z - y}.get(slip, sigmoid(z) - y)
    decay = {"decay not over m": 0.3, "no decay": 0}.get(slip, 0.3 / len(y))
    return X.T @ miss / len(y) + decay * w, miss.sum() / (1 if slip == "bias not over m" else len(y))


def batch_norm(x, gamma, beta):
    centred = x - x.mean(axis=0)
    return gamma * centred / np.sqrt((centred**2).mean(axis=0) + 1e-5) + beta


def batch_norm_backward(slip, dout, x, gamma, beta):
    std = np.sqrt(x.var(0) + 1e-5)
    unit = (x - x.mean(0)) / std
    dunit = dout if slip == "no gamma" else dout * gamma
    dx = (dunit - (0 if slip == "variance held" else unit * (dunit * unit).mean(0))) / std
    dx = dx if slip == "mean held" else dx - dx.mean(0)
    return dx, (dout * (x if slip == "x for unit" else unit)).sum(0), dout.sum(0)


def attention(Q, K, V):
    scores = Q @ K.T / np.sqrt(Q.shape[1])
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ V


def attention_backward(slip, dout, Q, K, V):
    P = np.exp(Q @ K.T / np.sqrt(3))
    P /= P.sum(1, keepdims=True)
    dP = dout @ V.T
    dS = {"diagonal only": dP * P * (1 - P), "no softmax": dP}.get(slip, P * (dP - (dP * P).sum(1, keepdims=True)))
    dS = dS if slip == "no scale" else dS / np.sqrt(3)
    return dS @ K, (dS if slip == "dS not transposed" else dS.T) @ Q, (P if slip == "P not transposed" else P.T) @ dout


def autoencoder(W, c, X):
    code = sigmoid(X @ W + c)
    return 0.5 * np.sum(np.square(code @ W.T - X))


def autoencoder_gradients(slip, W, c, X):
    code = sigmoid(X @ W + c)
    miss = (code @ W.T - X) * {"twice": 2, "averaged": 1 / len(X)}.get(slip, 1)
    dz = miss @ W * (1 - code if slip == "half a slope" else code * (1 - code))
    return X.T @ dz + (0 if slip == "decoder forgotten" else miss.T @ code), dz.sum(0)


def lstm_cell(a, c):
    i, f, o, g = sigmoid(a[:, :2]), sigmoid(a[:, 2:4]), sigmoid(a[:, 4:6]), np.tanh(a[:, 6:])
    return o * np.tanh(f * c + i * g)


def lstm_cell_backward(slip, dh, a, c):
    i, f, o, g = sigmoid(a[:, :2]), sigmoid(a[:, 2:4]), sigmoid(a[:, 4:6]), np.tanh(a[:, 6:])
    new = f * c + i * g
    dnew = dh * o * (1 - (new if slip == "cell for its tanh" else np.tanh(new)) ** 2)
    df = dnew * (new if slip == "new cell for old" else c) * f * (1 - f)
    dg = dnew * i * (g * (1 - g) if slip == "g as a gate" else 1 - g * g)
    da = np.hstack([dnew * g * i * (1 - i), df, dh * np.tanh(new) * o * (1 - o), dg])
    return da, dnew * (1 if slip == "no forget gate" else f)


def deep(layers, x):
    for W, b in layers:
        z = W @ x + b
        x = np.where(z > 0, z, 0.1 * z)
    return np.sum(x**2)


def deep_gradients(slip, layers, x):
    xs, found = [x], []
    for W, b in layers:
        z = W @ xs[-1] + b
        xs.append(np.maximum(z, 0.1 * z))
    dx = 2 * xs[-1]
    for k in reversed(range(len(layers))):
        dz = dx * np.where(xs[k + 1] > 0, 1, {"no leak": 0, "no slope": 1}.get(slip, 0.1))
        found.insert(0, (np.outer(dz, xs[k]), dx if slip == "bias before the slope" else dz))
        dx = layers[k][0].T @ dz
    return found


def factorisation(U, V, users, items, ratings):
    return np.mean((np.sum(U[users] * V[items], axis=1) - ratings) ** 2)


def factorisation_gradients(slip, U, V, users, items, ratings):
    miss = ((U[users] * V[items]).sum(1) - ratings)[:, None] * (1 if slip == "no 2" else 2) / len(users)
    dU, dV = 0 * U, 0 * V
    for n, (u, i) in enumerate(zip(users, items, strict=True)):
        dU[u] = miss[n] * (U[u] if slip == "own factor" else V[i]) + (0 if slip == "overwritten" else dU[u])
        dV[i] = miss[n] * U[u] + (0 if slip == "overwritten" else dV[i])
    return dU, dV


def convolution(x, k):
    out = np.zeros(len(x) - len(k) + 1)
    for t in range(len(out)):
        out[t] = np.sum(x[t : t + len(k)] * k)
    return out


def convolution_backward(slip, dout, x, k):
    dx, dk = 0 * x, 0 * k
    for t in range(len(dout)):
        old = 0 if slip == "windows overwritten" else dx[t : t + len(k)]
        dx[t : t + len(k)] = old + dout[t] * (k[::-1] if slip == "flipped" else k)
        dk += dout[t] * x[t : t + len(k)]
    return dx, dk


# For each slip, the ops that count as its step, and the names that count as naming it. Some have no name among ours.
SET = [
    (logistic, logistic_gradients, (*normal(3, (), (6, 3)), np.array([1.0, 0, 0, 1, 1, 0])), {
        "y − p": ("neg sub sigmoid", ["sign flipped"]),
        "z − y": ("sigmoid", ["input for output"]),
        "decay not over m": ("mul matmul", ["missing 1/m"]),
        "no decay": ("add mul matmul", ["dropped branch"]),
        "bias not over m": ("add div", ["missing 1/m"]),
    }),
    (batch_norm, batch_norm_backward, normal((5, 3), 3, 3), {
        "no gamma": ("mul", ["missing factor"]),
        "variance held": ("div sqrt", ["dropped branch"]),
        "mean held": ("sub mean", ["dropped branch"]),
        "x for unit": ("mul", ["input for output"]),
    }),
    (attention, attention_backward, normal((4, 3), (4, 3), (4, 2)), {
        "diagonal only": ("softmax", ["wrong slope"]),
        "no softmax": ("softmax", ["slope left out"]),
        "no scale": ("div", ["missing factor"]),
        "dS not transposed": ("matmul", ["missing transpose"]),
        "P not transposed": ("matmul", ["missing transpose"]),
    }),
    (autoencoder, autoencoder_gradients, normal((4, 2), 2, (5, 4)), {
        "twice": ("mul pow", ["factor of 2", "missing factor"]),
        "averaged": ("sum", ["mean for sum", "extra 1/m"]),
        "half a slope": ("sigmoid", ["wrong slope"]),
        "decoder forgotten": ("matmul permute", ["dropped branch", "= for +="]),
    }),
    (lstm_cell, lstm_cell_backward, normal((3, 8), (3, 2)), {
        "cell for its tanh": ("tanh", ["input for output"]),
        "new cell for old": ("mul", ["off by one"]),
        "g as a gate": ("tanh", ["wrong slope"]),
        "no forget gate": ("mul", ["missing factor"]),
    }),
    (deep, deep_gradients, ([normal((4, 3), 4), normal((5, 4), 5), normal((4, 5), 4)], *normal(3)), {
        "no leak": ("where mul", ["dropped branch", "wrong slope"]),
        "no slope": ("where mul", ["slope left out", "missing factor"]),
        "bias before the slope": ("where add", ["slope left out"]),
    }),
    (factorisation, factorisation_gradients, (*normal((3, 2), (4, 2)), [0, 1, 1, 2, 0], [3, 0, 2, 2, 1], *normal(5)), {
        "no 2": ("pow", ["missing factor", "factor of 2"]),
        "own factor": ("mul", []),
        "overwritten": ("index", ["= for +="]),
    }),
    (convolution, convolution_backward, normal(6, 3), {
        "windows overwritten": ("index", ["= for +="]),
        "flipped": ("mul", []),
    }),
]  # fmt: skip


def mark(model, answer, inputs, slip):
    kind = "backward" if answer.__name__.endswith("backward") else "gradient"
    return tg.gradcheck(model, inputs, raise_exception=False, **{kind: lambda *args: answer(slip, *args)})


if __name__ == "__main__":
    rows = []
    for model, answer, inputs, slips in SET:
        for slip, (steps, names) in slips.items():
            report = mark(model, answer, inputs, slip)
            has_step, has_name = report.op in steps.split(), report.mistake in names
            rows.append([not report, has_step, has_name, report.op and not has_step, report.mistake and not has_name])
            print(f"{model.__name__:14} {slip:22} {report.op!s:8} {has_step!s:6} {report.mistake!s:18} {has_name}")
    counts = np.array(rows, bool).sum(0)
    print("Of {}: {} caught, {} right steps, {} named; {} other steps, {} other names.".format(len(rows), *counts))
