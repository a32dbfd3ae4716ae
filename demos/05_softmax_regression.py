# %% [markdown]
# # Lesson 5. Softmax regression
#
# With many classes, each gets a linear score. Softmax turns the scores into probabilities, and the loss is
# minus the log of the probability of the right class. Each step sees one small batch.

# %%
from common import Lesson, accuracy, largest_gap, panels, plot_curves, progress, report_accuracy, show_images

import tinygrad_edu as tg
from tinygrad_edu import nn

lesson = Lesson(5)
lesson.image_options()
lesson.option("--epochs", 40, "passes over the training set")
lesson.option("--batch-size", 32, "pictures in each step")
lesson.option("--lr", 0.5, "the learning rate")
args = lesson.start()
train, test = lesson.images()
pixels, classes = train.X[0].numel(), len(train.class_names)


# %% [markdown]
# ## Softmax and cross-entropy
#
# Softmax takes exp of each score and divides by their sum. Adding the same number to every score changes
# nothing, so we first subtract the largest. The gradient of the scores is as simple as in lesson 3: it is the
# probabilities, less 1 at the label.

# %%


def cross_entropy(scores, labels):
    """The mean of −log softmax(scores) at the labels."""
    scores = scores - scores.amax(1, keepdim=True).detach()  # changes no probability, and exp cannot overflow
    log_probabilities = scores - scores.exp().sum(1, keepdim=True).log()
    return -log_probabilities[range(len(labels)), labels].mean()


example = tg.tensor([[2.0, 1.0, -1.0]], requires_grad=True)
cross_entropy(example, [1]).backward()
print(f"probabilities {example.detach().softmax(1)[0]}\ngradient      {example.grad[0]} when the label is 1")


# %% [markdown]
# ## One model built twice
#
# The model reads handwritten digits of 8 × 8 pixels. We write its training step from primitives and with `nn`,
# and start both from the same weights.

# %%
model = tg.models.SoftmaxRegression(pixels, classes)
optimizer = tg.optim.SGD(model.parameters(), lr=args.lr)
W, b = (parameter.detach().clone().requires_grad_() for parameter in model.parameters())


def step_from_primitives(X, y):
    loss = cross_entropy(X.flatten(1) @ W.T + b, y)
    loss.backward()
    with tg.no_grad():
        for parameter in W, b:
            parameter -= args.lr * parameter.grad
            parameter.grad = None
    return loss.item()


def step_with_nn(X, y):
    loss = nn.functional.cross_entropy(model(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


# %% [markdown]
# ## Training on small batches
#
# The gradient on a few examples is a noisy guess at the gradient on all of them, and far cheaper. An *epoch* is
# one pass over the training set, in a new order each time. Both versions get the same batches.

# %%
batches = tg.utils.data.DataLoader(tg.utils.data.TensorDataset(*train), args.batch_size, shuffle=True)
losses, accuracies = [], []
for _ in progress(args.epochs):
    losses.append(tg.tensor([(step_from_primitives(X, y), step_with_nn(X, y)) for X, y in batches]).mean(0))
    accuracies.append(accuracy(model, test))
gap = largest_gap([W, b], model.parameters())
print(f"The two versions' weights differ by {gap:.1e}")
result = report_accuracy(accuracies)

figure, (left, right) = panels(2, width=4.4)
curves = dict(zip(["from primitives", "with nn and optim"], tg.stack(losses).T, strict=True))
plot_curves(left, curves, title="Two versions, one descent", xlabel="epoch", ylabel="training loss")
plot_curves(right, {"test": accuracies}, title="Pictures it has not seen", xlabel="epoch", ylabel="accuracy")
lesson.show(figure, "training")


# %% [markdown]
# ## What it learned
#
# A class's score is a dot product of the picture with one row of W, so that row can be looked at as a picture
# too. It is a template, and one template for each class is all that a linear model has.

# %%
figure, (top, bottom) = panels(classes, 2, width=1.0, height=1.5)
names, guesses, limit = test.class_names, model.predict(test.X), W.abs().max().item()
show_images(top, W.reshape(classes, *test.X.shape[2:]), names, cmap="RdBu", vmin=-limit, vmax=limit)
wrong = (guesses != test.y).nonzero()[:classes, 0]
show_images(bottom, test.X[wrong, 0], [f"{names[test.y[i]]}\nas {names[guesses[i]]}" for i in wrong])
figure.suptitle("Above, each class's weights: blue counts for it and red against. Below, what it misread.", size=11)
lesson.show(figure, "weights")

# %% [markdown]
# **Try it.** Halve the batch size, and then double it. How does the training loss change? Then do exercise 3.
