# %% [markdown]
# # Lesson 13. Why it does not learn
#
# The commonest mistakes raise no error. The loss just fails to fall, and one failure looks much like another.
# Here we break a healthy run in several ways, and let `tg.diagnose` watch each one and name the cause.

# %%
from common import Lesson, accuracy, panels

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

lesson = Lesson(13)
lesson.option("--steps", 200, "of training, in each run")
args = lesson.start()

# %% [markdown]
# ## A healthy run
#
# This is lesson 6's classifier and its loop. Each argument of `train` is a way to spoil it.

# %%
X, y = tg.datasets.digits()
training, test = tg.datasets.Table(X / 16, y).split()
losses, results, reports = {}, {}, {}


def network(activation=nn.ReLU, hidden_layers=1):
    tg.manual_seed(args.seed)
    return tg.models.MLP(64, *[32] * hidden_layers, 10, activation=activation)


def train(name, model, lr=0.3, zero_grad=True, brightness=1):
    print(f"\n== {name} ==")
    optimizer = tg.optim.SGD(model.parameters(), lr=lr)
    losses[name] = []
    with tg.diagnose() as reports[name]:
        for _ in range(args.steps):
            rows = tg.randint(len(training.y), (32,))
            loss = F.cross_entropy(model(training.X[rows] * brightness), training.y[rows])
            if zero_grad:
                optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses[name].append(loss.item())
    results[name] = accuracy(model, tg.datasets.Table(test.X * brightness, test.y))
    print(f"Test accuracy: {results[name]:.2f}")


train("healthy", network())
if lesson.is_script:  # a notebook shows each report's picture by itself
    reports["healthy"].save(lesson.path("healthy"))

# %% [markdown]
# Learn what health looks like. The loss starts at log 10 = 2.3, which is a blind guess among ten digits, and
# falls. The layers' activations and gradients are of like sizes, and each update moves the weights by a small
# share of their size.


# %% [markdown]
# ## A forgotten zero_grad
#
# `backward()` adds to `.grad`. Without `zero_grad`, each step follows the sum of all the gradients so far.

# %%
train("no zero_grad", network(), zero_grad=False)

# %% [markdown]
# ## Too high a learning rate
#
# One huge step can push a ReLU's input below 0 for every example. That unit then has no gradient, and so never
# recovers. The dead units are only a symptom, and the report tells it from the cause by what came first.

# %%
train("rate too high", network(), lr=20)

# %% [markdown]
# ## Inputs that were not scaled
#
# Most picture files have pixels from 0 to 255. A weight's gradient is proportional to its input, so the same
# rate now takes far longer steps. A lower rate would hide that, but the cause is in the data.

# %%
train("pixels up to 255", network(), brightness=255)

# %% [markdown]
# ## Weights that start out equal
#
# Zeros were a fine start for logistic regression. But two hidden units with the same weights get the same
# gradient, so they stay the same for ever, and the layer acts as a single unit.

# %%
model = network(nn.Tanh)
for parameter in model.parameters():
    nn.init.constant_(parameter, 0.01)
train("equal weights", model)

# %% [markdown]
# ## Too many sigmoids
#
# The sigmoid's slope is at most ¼, and the gradient is multiplied by it at each layer. Compare this picture
# with the healthy one: each layer's gradient lies below the next one's, and the first layers hardly move.

# %%
train("eight sigmoid layers", network(nn.Sigmoid, hidden_layers=8))
if lesson.is_script:
    reports["eight sigmoid layers"].save(lesson.path("vanishing"))

# %% [markdown]
# ## The loss alone would not have told you
#
# Several of these runs end in the same place, near the loss of a blind guess, for quite different reasons.

# %%
figure, grid = panels(3, 2, width=3.0, height=2.2, sharex=True, sharey=True)
for axes, name in zip(grid.flat, losses, strict=True):
    axes.plot(losses[name], linewidth=1)
    axes.axhline(tg.tensor(10.0).log(), color="grey", linestyle=":", linewidth=1)
    axes.set(title=f"{name}: {results[name]:.0%} right", yscale="log", ylim=(0.05, 100))
figure.supxlabel("step", size=10)
figure.supylabel("loss", size=10)
lesson.show(figure, "losses")

# %% [markdown]
# **Try it.** Mend the deep network by changing its activation, and see whether that is enough. Then do exercise
# 7. To watch a script of your own, run `tinygrad-edu run --diagnose script.py`.
