# %% [markdown]
# # Lesson 12. Overfitting, weight decay and dropout
#
# A large network can learn a small training set by heart, mistakes and all. It then does well on what it has
# seen and badly on what it has not. Weight decay, dropout and stopping early each make that harder.

# %%
import copy

from common import Lesson, accuracy, largest_gap, panels, progress

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

lesson = Lesson(12)
lesson.option("--steps", 600, "of gradient descent")
lesson.option("--hidden", 128, "units in the hidden layer")
lesson.option("--weight-decay", 0.01, "how hard the weights are pulled towards 0")
lesson.option("--dropout", 0.5, "the share of units to drop")
args = lesson.start()
if args.dropout >= 1:
    lesson.error("--dropout must be less than 1, or no unit is left")

# %% [markdown]
# ## Three sets of data
#
# We keep only 300 digits to learn from, and give about a quarter of them a wrong label. The *validation* set
# shows us how training is going, and we make our choices by it. That spoils it as a judge, so the *test* set is
# kept for the very end. Both have the right labels.

# %%
X, y = tg.datasets.digits()
rest, test = tg.datasets.Table(X / 16, y).split(0.4)
validation = tg.datasets.Table(rest.X[300:], rest.y[300:])
is_wrong = tg.rand(300) < 0.25
other_labels = (rest.y[:300] + tg.randint(1, 10, (300,))) % 10
train = tg.datasets.Table(rest.X[:300], tg.where(is_wrong, other_labels, rest.y[:300]))
print(f"{len(train.y)} digits to learn from, {is_wrong.sum().item()} of them with a wrong label")

# %% [markdown]
# ## Weight decay, from primitives
#
# To fit a wrong label among right ones, the network must bend sharply, and that takes large weights. So we add
# a penalty to the loss: λ/2 times the sum of the squared weights. Its gradient is λw, which pulls each weight a
# little towards 0 at every step. An optimizer's `weight_decay` adds that same λw.

# %%
penalised, decayed = (tg.tensor([3.0, -2.0], requires_grad=True) for _ in range(2))
(penalised.sum() + args.weight_decay / 2 * (penalised**2).sum()).backward()
tg.optim.SGD([penalised], lr=0.1).step()
decayed.sum().backward()
tg.optim.SGD([decayed], lr=0.1, weight_decay=args.weight_decay).step()
gap = largest_gap([penalised], [decayed])
print(f"A step with the penalty and a step with weight_decay differ by {gap:.1e}")

# %% [markdown]
# ## Dropout, from primitives
#
# Dropout silences a new random choice of units at every step, so no unit can be relied on to remember one
# example. The rest are scaled up, which keeps the mean as it was. A dropped unit passes no gradient. After
# `model.eval()`, nothing is dropped.

# %%
h = tg.ones(8, requires_grad=True)
kept = tg.rand(8) >= args.dropout
dropped = h * kept / (1 - args.dropout)
dropped.sum().backward()
print(f"Eight ones after dropout: {dropped.detach()}\nTheir gradient:           {h.grad}")

# %% [markdown]
# ## One network, trained three ways
#
# Each run starts from the same weights. Every ten steps we measure its accuracy on the labels that it was
# given, and on the validation set. We also keep a copy of the weights that did best there, which is *early
# stopping*.


# %%
def fit(name, weight_decay=0.0, dropout=0.0):
    tg.manual_seed(args.seed)
    model = nn.Sequential(
        nn.Dropout(dropout / 2), nn.Linear(64, args.hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(args.hidden, 10)
    )
    optimizer = tg.optim.Adam(model.parameters(), lr=0.01, weight_decay=weight_decay)
    curves = {"training": [], "validation": []}
    for step in progress(args.steps, name):
        model.train()
        optimizer.zero_grad()
        F.cross_entropy(model(train.X), train.y).backward()
        optimizer.step()
        model.eval()
        if step % 10 == 0:
            curves["training"].append(accuracy(model, train))
            curves["validation"].append(accuracy(model, validation))
            if curves["validation"][-1] == max(curves["validation"]):
                best = copy.deepcopy(model)
    return model, best, curves


models, curves = {}, {}
models["No remedy"], models["Early stopping"], curves["No remedy"] = fit("no remedy")
models["Weight decay"], _, curves["Weight decay"] = fit("weight decay", weight_decay=args.weight_decay)
models["Dropout"], _, curves["Dropout"] = fit("dropout", dropout=args.dropout)

figure, row = panels(3, width=3.1, sharey=True)
for axes, name in zip(row, curves, strict=True):
    for (part, values), dashes in zip(curves[name].items(), ["-", "--"], strict=True):
        axes.plot(range(0, args.steps, 10), values, dashes, label=part)
    axes.axhline(1 - is_wrong.float().mean(), color="grey", linestyle=":", label="share of right labels")
    axes.set(title=name, xlabel="step", ylim=(0.4, 1.02))
row[0].set_ylabel("accuracy")
row[0].legend()
lesson.show(figure, "curves")

# %% [markdown]
# A training accuracy above the dotted line means that the network has learned wrong labels. With no remedy it
# learns the real pattern first and the mistakes afterwards, and the validation accuracy falls as it does so.
#
# ## The test

# %%
results = {name: accuracy(model, test) for name, model in models.items()}
mistakes = tg.datasets.Table(train.X[is_wrong], train.y[is_wrong])
memorised = {name: accuracy(model, mistakes) for name, model in models.items()}
for name in models:
    print(f"{name + ':':16}test accuracy {results[name]:.3f}, and it repeats {memorised[name]:.0%} of the wrong labels")

# %% [markdown]
# **Try it.** Make the weight decay ten times as strong. Both accuracies fall, which is *underfitting*.
