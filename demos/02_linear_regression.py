# %% [markdown]
# # Lesson 2. Linear regression and gradient descent
#
# The cost of a line is its mean squared error. Algebra gives the best line at once. Gradient descent reaches
# the same line by small steps downhill, and goes on working for models where algebra cannot.

# %%
import numpy as np
from common import BLUE, RED, Lesson, largest_gap, panels

import tinygrad_edu as tg
from tinygrad_edu import nn

lesson = Lesson(2)
lesson.option("--steps", 50, "of gradient descent")
args = lesson.start()

# %% [markdown]
# We have 100 noisy points near a line, and look for the slope `w` and the intercept `b` with the least cost.

# %%
X, y = tg.datasets.line(100, weight=2.0, bias=1.0, noise=0.5)
X = X + 0.8  # off centre, as real features are. That stretches the cost's bowl into a valley.
x = X[:, 0]
START = -3.0, 1.0


def cost(w, b):
    return ((w * x + b - y) ** 2).mean(-1)


# %% [markdown]
# ## The closed form
#
# The cost is flat at its lowest point. Put the inputs in a matrix A, with a column of ones for the bias, and
# that condition reads AᵀA θ = Aᵀy, where θ is (w, b).

# %%
A = np.column_stack([x.numpy(), np.ones(len(x))])
best_w, best_b = np.linalg.solve(A.T @ A, A.T @ y.numpy())
print(f"The closed form gives w = {best_w:.4f}, b = {best_b:.4f}")


# %% [markdown]
# ## Gradient descent, from primitives
#
# The gradient points uphill, so each step subtracts a little of it. How little is the learning rate. We try
# three: a small one crawls, and a large one jumps across the valley and lands higher than it began.

# %%


def descend(lr):
    """Each (w, b) on the way down."""
    w, b = (tg.tensor(value, requires_grad=True) for value in START)
    path = [START]
    for _ in range(args.steps):
        cost(w, b).backward()
        with tg.no_grad():  # the update is no part of the model, so it is not recorded
            for parameter in w, b:
                parameter -= lr * parameter.grad
                parameter.grad = None  # or the next backward would add to it
        path.append((w.item(), b.item()))
    return tg.tensor(path)


rates = {"too small": 0.003, "right": 0.25, "too large": 0.44}
paths = {name: descend(lr) for name, lr in rates.items()}
for name, path in paths.items():
    w, b = path[-1]
    print(
        f"Learning rate {rates[name]:<5} is {name + ':':10} it ends at w = {w:.4f}, b = {b:.4f}, cost {cost(w, b):.4g}"
    )
# A step multiplies the distance from the bottom by 1 − lr · curvature, which must stay above −1.
limit = 2 / np.linalg.eigvalsh(2 * A.T @ A / len(A)).max()
print(f"On this data, any rate above {limit:.2f} overshoots by more each time.")

# %% [markdown]
# Each ring below joins the lines of equal cost, and the star is the best line.

# %%
figure, row = panels(3, width=3.1, sharex=True, sharey=True)
ws, bs = tg.meshgrid(tg.linspace(-4, 7, 60), tg.linspace(-6, 5, 60), indexing="xy")
for axes, (name, path) in zip(row, paths.items(), strict=True):
    axes.contour(ws, bs, cost(ws[..., None], bs[..., None]).sqrt(), 12, colors="silver", linewidths=1)
    axes.plot(*path[:51].T, ".-", color=BLUE, linewidth=1)
    axes.plot(best_w, best_b, "*", color=RED, markersize=11)
    axes.annotate("start", START, (-12, 8), textcoords="offset points")
    axes.set(title=f"Learning rate {rates[name]}: {name}", xlabel="w", xlim=(-4, 7), ylim=(-6, 5))
row[0].set_ylabel("b")
lesson.show(figure, "surface")


# %% [markdown]
# ## The same, with nn and optim
#
# `nn` keeps a model's parameters, and `optim` does the update. The three lines `zero_grad`, `backward` and
# `step` are the loop above, and every later lesson trains with them.

# %%
model = tg.models.LinearRegression(1)
nn.init.constant_(model.linear.weight, START[0])
nn.init.constant_(model.linear.bias, START[1])
optimizer = tg.optim.SGD(model.parameters(), lr=rates["right"])
for _ in range(args.steps):
    loss = nn.functional.mse_loss(model(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
gap = largest_gap(paths["right"][-1], model.parameters())
print(f"With nn, w = {model.linear.weight.item():.4f} and b = {model.linear.bias.item():.4f}: a gap of {gap:.1e}")
tg.draw(loss, lesson.path("graph"))

# %% [markdown]
# The gradients in that graph are close to 0, because descent has reached the bottom.

# %%

figure, (left, right) = panels(2, width=4.4)
ends, (w, b) = tg.stack([x.min(), x.max()]), paths["right"][-1]
left.scatter(x, y, s=10, color="grey")
left.plot(ends, best_w * ends + best_b, linewidth=4, label="closed form")
left.plot(ends, w * ends + b, "--", label="gradient descent")
left.set(title="Two ways to one line", xlabel="x", ylabel="y")
left.legend()
for (name, path), dashes in zip(paths.items(), ["--", "-", ":"], strict=True):
    right.plot(cost(path[:, :1], path[:, 1:]), dashes, label=f"{rates[name]}: {name}")
right.set(title="The cost, by learning rate", xlabel="step", ylabel="cost", yscale="log")
right.legend(loc=(0.5, 0.12))
lesson.show(figure, "fit")


# %% [markdown]
# **Try it.** Remove the line that moves `X` off centre. What shape do the rings take, and which rates work now?
