"""Lesson 4. Vectorisation.

A Python loop pays the interpreter's toll for every number. One call on a whole array pays it once,
and leaves the loop to compiled code. The arithmetic, and so the answer, is the same.
"""

import timeit

import numpy as np
from common import BLUE, ORANGE, Lesson, heading, panels

import tinygrad_edu as tg

lesson = Lesson(4, __doc__)
lesson.option("--size", 1_000_000, "the length of the dot product")
args = lesson.start()
times = {}


def race(title, *functions):
    """What each function returns. Its time is the best of three runs."""
    times[title] = [min(timeit.repeat(function, number=1, repeat=3)) * 1000 for function in functions]
    slow, fast = times[title]
    print(f"The loop takes {slow:.3g} ms and the vectorised form {fast:.3g} ms: {slow / fast:.0f} times as fast.")
    return [function() for function in functions]


heading(f"A dot product of {args.size:,} values")
u, v = tg.rand(2, args.size, dtype=tg.float64).numpy()


def dot_by_loop():
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


dots = race(f"A dot product of {args.size:,} values", dot_by_loop, lambda: u @ v)
print(f"They give {dots[0]:.6f} and {dots[1]:.6f}")


heading("The gradient of logistic regression")
train, _ = tg.datasets.breast_cancer().split(standardise=True)
X, Y = train.X.double().numpy().T, train.y.double().numpy()[None]  # here each example is a column
n, m = X.shape
W, b = tg.normal(0, 0.1, (n, 1), dtype=tg.float64).numpy(), 0.1


def gradient_by_loops():
    dW, db = np.zeros((n, 1)), 0.0
    for i in range(m):
        z = b
        for j in range(n):
            z += W[j, 0] * X[j, i]
        dz = 1 / (1 + np.exp(-z)) - Y[0, i]
        for j in range(n):
            dW[j, 0] += X[j, i] * dz
        db += dz
    return dW / m, db / m


def gradient_by_matrices():
    Z = W.T @ X + b  # (1, n) @ (n, m): every example at once. Broadcasting adds b to each.
    A = 1 / (1 + np.exp(-Z))
    return X @ (A - Y).T / m, (A - Y).mean()


looped, vectorised = race(f"A gradient: {m} examples, {n} features", gradient_by_loops, gradient_by_matrices)
gap = np.abs(np.append(*looped) - np.append(*vectorised)).max()
print(f"The two gradients differ by {gap:.1e}")


heading("Autograd's backward pass is vectorised too")
X, Y = tg.tensor(X), tg.tensor(Y)
W, b = tg.tensor(W, requires_grad=True), tg.tensor(b, tg.float64, requires_grad=True)
Z = W.T @ X + b
J = tg.nn.functional.binary_cross_entropy_with_logits(Z, Y)
J.backward()
print(tg.explain(J))
tg.draw(J, lesson.path("graph"))
autograd_gap = np.abs(np.append(W.grad.numpy(), b.grad.item()) - np.append(*vectorised)).max()
print(f"Autograd and X(A − Y)ᵀ/m differ by {autograd_gap:.1e}")

figure, row = panels(2, width=4.4, height=1.9)
for axes, (title, pair) in zip(row, times.items(), strict=True):
    bars = axes.barh(["loop", "vectorised"], pair, color=[ORANGE, BLUE])
    axes.bar_label(bars, [f"{time:.3g} ms" for time in pair], padding=3)
    axes.set(title=title, xlabel="milliseconds", xlim=(0, max(pair) * 1.3))
    axes.invert_yaxis()
lesson.save(figure, "times")
