# %% [markdown]
# # Lesson 6. The multilayer perceptron
#
# Two linear layers in a row are still one linear layer. Put a bend between them, an activation, and the network
# can draw a boundary of any shape. The chain rule trains it, one layer after another.

# %%
from common import COLOURS, Lesson, accuracy, largest_gap, panels, plot_curves, progress, report_accuracy, show
from matplotlib.colors import ListedColormap

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

lesson = Lesson(6)
lesson.image_options()
lesson.option("--hidden", 256, "units in the hidden layer")
lesson.option("--epochs", 30, "passes over the training set")
lesson.option("--batch-size", 32, "pictures in each step")
lesson.option("--lr", 0.3, "the learning rate")
lesson.option("--spiral-steps", 600, "of training on the spirals")
args = lesson.start()
train, test = lesson.images()


# %% [markdown]
# ## A 3-4-1 network
#
# This network has 3 inputs, 4 hidden units and 1 output, and sees 20 examples at once, one in each row.

# %%
X, y = tg.randn(20, 3), tg.randint(2, (20, 1)).float()
W1, b1, W2, b2 = (tg.randn(shape, requires_grad=True) for shape in [(3, 4), (4,), (4, 1), (1,)])
Z1 = X @ W1 + b1
A1 = Z1.tanh()
Z2 = A1 @ W2 + b2
J = F.binary_cross_entropy_with_logits(Z2, y)
J.backward()
tg.draw(J, lesson.path("graph"))


# %% [markdown]
# ## Its backward pass by hand
#
# We go through the forward lines in reverse. `dZ` is short for ∂J/∂Z, and has the shape of Z. Let the shapes
# guide you: there is usually just one way to multiply the matrices that gives the shape you need.

# %%
with tg.no_grad():
    dZ2 = (Z2.sigmoid() - y) / len(X)  # as in logistic regression
    dW2, db2 = A1.T @ dZ2, dZ2.sum(0)  # a bias was added to every row, so the rows' gradients add up
    dA1 = dZ2 @ W2.T  # back through the weights
    dZ1 = dA1 * (1 - A1**2)  # back through tanh
    dW1, db1 = X.T @ dZ1, dZ1.sum(0)
hand_gap = largest_gap([dW1, db1, dW2, db2], [W1.grad, b1.grad, W2.grad, b2.grad])
print(f"∂J/∂b1 by hand     {db1}\n∂J/∂b1 by autograd {b1.grad}\nAll four gradients agree to {hand_gap:.1e}")

# %% [markdown]
# `tg.derive` writes the backward pass of any graph, from the same rules that autograd uses. Compare it with
# ours, line by line.

# %%
show(tg.derive(J))


# %% [markdown]
# ## Activations, and the boundaries that they draw
#
# No straight line can part three spirals. We train the same small network on them with four activations. Look
# at each one's slope too: the gradient is multiplied by it at every layer, so a small slope slows learning.

# %%


@tg.compile  # it changes no result, and makes the step faster. Lesson 15 shows how.
def step(model, optimizer, X, y):
    loss = F.cross_entropy(model(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss


spirals = tg.datasets.spirals()
side = tg.linspace(-1.1, 1.1, 150)
plane = tg.stack(tg.meshgrid(side, side, indexing="xy"), -1).reshape(-1, 2)
pale = ListedColormap([(colour, 0.25) for colour in COLOURS[:3]])
figure, grid = panels(4, 2, width=2.4, height=2.4, sharey="row")
activations, on_spirals = {"none": nn.Identity, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "ReLU": nn.ReLU}, {}
for (name, activation), (top, bottom) in zip(activations.items(), grid.T, strict=True):
    net = tg.models.MLP(2, 32, 3, activation=activation)
    optimizer = tg.optim.SGD(net.parameters(), lr=0.5, momentum=0.9)
    for _ in progress(args.spiral_steps, name):
        step(net, optimizer, *spirals)
    on_spirals[name] = accuracy(net, spirals)

    z = tg.linspace(-3, 3, 201, requires_grad=True)
    a = activation()(z)
    a.sum().backward()
    print(f"{name:8} steepest slope {z.grad.max():.2f}, accuracy on the spirals {on_spirals[name]:.2f}")
    top.plot(z.detach(), a.detach(), label="value")
    top.plot(z.detach(), z.grad, "--", label="slope")
    top.set(title=name, ylim=(-1.3, 2))
    bottom.pcolormesh(side, side, net(plane).argmax(1).reshape(150, 150), cmap=pale, vmin=0, vmax=2)
    for label, marker in enumerate("o^s"):
        bottom.plot(*spirals.X[spirals.y == label].T, marker, color=COLOURS[label], markersize=2.5)
    bottom.set(title=f"accuracy {on_spirals[name]:.2f}", xticks=[], yticks=[])
grid[0, 0].legend()
lesson.show(figure, "activations")


# %% [markdown]
# ## One classifier built twice
#
# Now we return to the digits of lesson 5, with a hidden layer. From primitives, the whole model is one line.

# %%
tg.manual_seed(args.seed)
model = tg.models.MLP(train.X[0].numel(), args.hidden, len(train.class_names))
optimizer = tg.optim.SGD(model.parameters(), lr=args.lr)
parameters = [parameter.detach().clone().requires_grad_() for parameter in model.parameters()]


def step_from_primitives(X, y):
    W1, b1, W2, b2 = parameters
    scores = (X.flatten(1) @ W1.T + b1).relu() @ W2.T + b2
    (scores.logsumexp(1) - scores[range(len(y)), y]).mean().backward()
    with tg.no_grad():
        for parameter in parameters:
            parameter -= args.lr * parameter.grad
            parameter.grad = None


# Only a few steps are compared: sooner or later, rounding puts some ReLU's input on different sides of 0.
batches = tg.utils.data.DataLoader(tg.utils.data.TensorDataset(*train), args.batch_size, shuffle=True)
for _, (X, y) in zip(range(10), batches, strict=False):
    step_from_primitives(X, y)
    step(model, optimizer, X, y)
gap = largest_gap(parameters, model.parameters())
print(f"After a few steps on the same batches, the two versions' weights differ by {gap:.1e}")


# %% [markdown]
# ## Training
#
# The training loss falls almost to 0, while the test accuracy soon stops rising. Lesson 12 is about that gap.

# %%
losses, accuracies = [], []
for _ in progress(args.epochs):
    losses.append(sum(step(model, optimizer, X, y).item() for X, y in batches) / len(batches))
    accuracies.append(accuracy(model, test))
result = report_accuracy(accuracies)

figure, (left, right) = panels(2, width=4.4)
plot_curves(left, {"training": losses}, title="Pictures it learns from", xlabel="epoch", ylabel="loss")
plot_curves(right, {"test": accuracies}, title="Pictures it has not seen", xlabel="epoch", ylabel="accuracy")
lesson.show(figure, "training")

# %% [markdown]
# **Try it.** How few hidden units can still part the spirals? Then do exercise 4.
