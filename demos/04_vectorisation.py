# %% [markdown]
# # Lesson 4. Vectorisation
#
# A Python loop pays the interpreter's toll for every number. One call on a whole array pays it once, and leaves
# the loop to compiled code. The arithmetic, and so the answer, is the same.

# %%
import timeit

import numpy as np
from common import BLUE, ORANGE, Lesson, panels, show

import tinygrad_edu as tg

lesson = Lesson(4)
lesson.option("--size", 1_000_000, "the length of the dot product")
args = lesson.start()
times = {}


def race(title, *functions):
    """What each function returns. Its time is the best of three runs."""
    times[title] = [min(timeit.repeat(function, number=1, repeat=3)) * 1000 for function in functions]
    slow, fast = times[title]
    print(f"{title}. The loop takes {slow:.3g} ms. Vectorised, it is {slow / fast:.0f} times as fast.")
    return [function() for function in functions]


# %% [markdown]
# ## A dot product
#
# `u @ v` multiplies two arrays element by element and adds the products up, just as this loop does.

# %%
u, v = tg.rand(2, args.size, dtype=tg.float64).numpy()


def dot_by_loop():
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


dots = race(f"A dot product of {args.size:,} values", dot_by_loop, lambda: u @ v)
print(f"They give {dots[0]:.6f} and {dots[1]:.6f}")


# %% [markdown]
# ## The gradient of logistic regression
#
# Lesson 3 found that one example's gradient is x(a − y). The cost's gradient is the mean of that over m
# examples, which takes a loop over the examples and another over the n features. With the examples as the
# columns of X, both loops become one product: dW = X(A − Y)ᵀ/m.

# %%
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

figure, row = panels(2, width=4.4, height=1.9)
for axes, (title, pair) in zip(row, times.items(), strict=True):
    bars = axes.barh(["loop", "vectorised"], pair, color=[ORANGE, BLUE])
    axes.bar_label(bars, [f"{time:.3g} ms" for time in pair], padding=3)
    axes.set(title=title, xlabel="milliseconds", xlim=(0, max(pair) * 1.3))
    axes.invert_yaxis()
lesson.show(figure, "times")


# %% [markdown]
# ## Autograd's backward pass is vectorised too
#
# The graph has one box for each whole array, however many examples there are. Each gradient has the shape of
# its own array. `b` was added to every example, so its gradient is a sum over them.

# %%
X, Y = tg.tensor(X), tg.tensor(Y)
W, b = tg.tensor(W, requires_grad=True), tg.tensor(b, tg.float64, requires_grad=True)
Z = W.T @ X + b
J = tg.nn.functional.binary_cross_entropy_with_logits(Z, Y)
J.backward()
tg.draw(J, lesson.path("graph"))


# %% [markdown]
# `tg.derive` writes this backward pass as NumPy. Put it beside `gradient_by_matrices`: it is the same program.

# %%
show(tg.derive(J))
autograd_gap = np.abs(np.append(W.grad.numpy(), b.grad.item()) - np.append(*vectorised)).max()
print(f"Autograd and X(A − Y)ᵀ/m differ by {autograd_gap:.1e}")


# %% [markdown]
# **Try it.** Exercise 2 asks for both forms of this gradient, with the examples in rows.
