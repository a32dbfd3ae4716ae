# %% [markdown]
# # Lesson 3. Logistic regression
#
# A sigmoid turns z = w·x + b into a probability, a. The loss L is the error on one example, and the cost J is
# the mean loss over all of them. With cross-entropy as the loss, ∂L/∂w is simply x(a − y).

# %%
from common import Lesson, largest_gap, panels, plot_curves, progress, show

import tinygrad_edu as tg
from tinygrad_edu import nn

lesson = Lesson(3)
lesson.option("--steps", 300, "of gradient descent")
lesson.option("--lr", 0.5, "the learning rate")
args = lesson.start()


# %% [markdown]
# ## The loss on one example
#
# Cross-entropy is minus the log of the probability that the model gave to the right answer, y. It is near 0
# when the model is sure and right, and grows without limit when the model is sure and wrong.

# %%
x, y = tg.tensor(2.0), tg.tensor(1.0)
w = tg.tensor(0.5, requires_grad=True)
b = tg.tensor(-1.5, requires_grad=True)
z = w * x + b
a = z.sigmoid()
L = nn.functional.binary_cross_entropy(a, y, reduction="none")  # −y·log(a) − (1 − y)·log(1 − a)
L.backward()
tg.draw(L, lesson.path("neuron"))

# %% [markdown]
# On the way back, ∂L/∂a = (a − y)/(a(1 − a)) and ∂a/∂z = a(1 − a). Their product is a − y: the error itself.

# %%
show(tg.explain(L))
by_autograd, by_formula = w.grad.item(), (x * (a - y)).item()
print(f"∂L/∂w = {by_autograd:.6f}, and x(a − y) = {by_formula:.6f}")


# %% [markdown]
# ## Why not squared error?
#
# Squared error on a sigmoid is flat where the model is badly wrong, so it learns least from its worst mistakes.
# Cross-entropy is convex: it never bends downwards, so it has no plateau on which descent could stall. The bend
# is the second derivative, and autograd finds it by differentiating its own backward pass.

# %%
zs = tg.linspace(-8, 8, 161, requires_grad=True)
losses = {"cross-entropy": -zs.sigmoid().log(), "squared error": (zs.sigmoid() - 1) ** 2}  # when y is 1
figure, row = panels(3, width=3.1)
least_bend = {}
for (name, loss), dashes in zip(losses.items(), ["-", "--"], strict=True):
    (slope,) = tg.autograd.grad(loss.sum(), zs, create_graph=True)  # recorded, to be differentiated again
    (bend,) = tg.autograd.grad(slope.sum(), zs)
    least_bend[name] = bend.min().item()
    print(f"{name}: the least second derivative is {bend.min():+.4f}; the slope when badly wrong is {slope[0]:.4f}")
    for axes, curve in zip(row, [loss, slope, bend], strict=True):
        axes.plot(zs.detach(), curve.detach(), dashes, label=name)
for axes, title in zip(
    row, ["The loss, when y = 1", "Slope: 0 means no learning", "Bend: convex if never below 0"], strict=True
):
    axes.axhline(0, color="grey", linewidth=0.7)
    axes.set(title=title, xlabel="z")
row[0].set_ylim(-0.1, 3)
row[0].legend()
lesson.show(figure, "convexity")


# %% [markdown]
# ## The cost on 455 tumours, from primitives
#
# Each tumour has 30 measurements, and is benign (0) or malignant (1). We keep a fifth of the table aside for a
# test, and scale each measurement so that one learning rate suits them all.

# %%
train, test = tg.datasets.breast_cancer().split(standardise=True)
X, y = train.X, train.y.float()
w = tg.zeros(X.shape[1], requires_grad=True)
b = tg.zeros(1, requires_grad=True)
costs = {"from primitives": [], "with nn and optim": []}
for _ in progress(args.steps, "steps"):
    z = X @ w + b
    # 1 − sigmoid(z) is sigmoid(−z). Written so, it does not round to 0 when the model is sure.
    J = -tg.sigmoid(tg.where(y == 1, z, -z)).log().mean()
    J.backward()
    with tg.no_grad():
        for parameter in w, b:
            parameter -= args.lr * parameter.grad
            parameter.grad = None
    costs["from primitives"].append(J.item())
print(f"The cost fell from {costs['from primitives'][0]:.4f}, which is log 2, to {J:.4f}")

# %% [markdown]
# ## The gradient, by hand and by `derive`
#
# For all the examples at once, x(a − y) becomes one matrix product. `tg.derive` writes out the NumPy program
# that autograd ran for the cost, in our own names. Find our two lines in it.

# %%
z = X @ w + b
J = nn.functional.binary_cross_entropy_with_logits(z, y)
J.backward()

with tg.no_grad():
    dz = (z.sigmoid() - y) / len(X)
    dw, db = X.T @ dz, dz.sum()
hand_gap = largest_gap([dw, db], [w.grad, b.grad])
print(f"By hand and by autograd, the gradients differ by {hand_gap:.1e}")
show(tg.derive(J))


# %% [markdown]
# ## The same, with nn and optim
#
# The loss here takes z, the *logit*, and not the probability. It applies the sigmoid itself, in a way that is
# safe from rounding.

# %%
model = tg.models.LogisticRegression(X.shape[1])
for parameter in model.parameters():
    nn.init.zeros_(parameter)
optimizer = tg.optim.SGD(model.parameters(), lr=args.lr)
for _ in progress(args.steps, "steps"):
    J = nn.functional.binary_cross_entropy_with_logits(model(X), y)
    optimizer.zero_grad()
    J.backward()
    optimizer.step()
    costs["with nn and optim"].append(J.item())
gap = largest_gap([w, b], model.parameters())
result = (model.predict(test.X) == test.y).float().mean().item()
print(f"The two versions' weights differ by {gap:.1e}\nTest accuracy: {result:.3f}")

figure, (left, right) = panels(2, width=4.4)
plot_curves(left, costs, title="Two versions, one descent", xlabel="step", ylabel="cost J", yscale="log")
scores = model(test.X).detach()
for label, marker in enumerate("ox"):
    mine = scores[test.y == label]
    right.plot(mine, mine.sigmoid(), marker, alpha=0.7, label=test.class_names[label])
right.axhline(0.5, color="grey", linewidth=0.7)
right.set(title="Tumours it has not seen", xlabel="z = w·x + b", ylabel="a: the probability of malignant")
right.legend()
lesson.show(figure, "training")

# %% [markdown]
# **Try it.** Set `standardise=False`. What happens to the cost, and can a smaller learning rate mend it?
