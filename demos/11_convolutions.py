# %% [markdown]
# # Lesson 11. A convolutional network with a residual block
#
# A convolution slides one small filter over the whole picture, so it needs few weights and finds a pattern
# wherever it is. A residual block adds its input to its output, which gives the gradient a direct way back.
# With `--lenet`, the network is LeNet (LeCun and others, 1998), which has no such block.

# %%
from common import Lesson, accuracy, panels, plot_curves, progress, report_accuracy, show_images

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

lesson = Lesson(11)
lesson.image_options()
lesson.add_argument("--lenet", action="store_true", help="train LeNet: best with --fashion-mnist and --lr 0.9")
lesson.option("--epochs", 8, "passes over the training set")
lesson.option("--batch-size", 32, "pictures in each step")
lesson.option("--lr", 0.1, "the learning rate")
args = lesson.start()
train, test = lesson.images()
if args.lenet:  # it is built for 28 × 28 pixels, so the 8 × 8 digits are enlarged
    pixels = tg.arange(28) * train.X.shape[-1] // 28
    train, test = (tg.datasets.Table(X[:, :, pixels[:, None], pixels], y) for X, y in (train, test))


# %% [markdown]
# ## A convolution is a small dot product, repeated at every place
#
# We draw a square and a disc, and slide a 3 × 3 filter over them. This filter takes what is on its right from
# what is on its left, so it gives 0 on plain ground and answers only to upright edges.

# %%
down, across = tg.meshgrid(tg.arange(32), tg.arange(32), indexing="ij")
square = ((down - 9).abs() <= 5) & ((across - 9).abs() <= 5)
disc = (down - 21) ** 2 + (across - 21) ** 2 < 50
picture = (square | disc).float()[None, None]  # a batch of one picture, with one channel
edge_filter = tg.tensor([[1.0, 0.0, -1.0]] * 3)
edges = F.conv2d(picture, edge_filter[None, None])[0, 0]
places = range(len(edges))
by_hand = tg.tensor(
    [[(picture[0, 0, i : i + 3, j : j + 3] * edge_filter).sum().item() for j in places] for i in places]
)
print(f"Two loops and conv2d differ by at most {(by_hand - edges).abs().max():.1e}")

# %% [markdown]
# ## A filter can be learned
#
# Nobody chooses a network's filters. To see that descent can find one, we start from random numbers, and train
# them to give the same output as the edge filter on pictures of noise.

# %%
first_guess = tg.randn(3, 3) / 2
learned = first_guess.clone().requires_grad_()
optimizer = tg.optim.SGD([learned], lr=0.2)
for _ in range(30):
    noise = tg.randn(1, 1, 16, 16)
    optimizer.zero_grad()
    F.mse_loss(F.conv2d(noise, learned[None, None]), F.conv2d(noise, edge_filter[None, None])).backward()
    optimizer.step()
print(f"After 30 steps, the learned filter is within {(learned - edge_filter).abs().max():.0e} of the edge filter")

filters = {"upright edges": edge_filter, "level edges": edge_filter.T, "random": first_guess, "then learned": learned}
outputs = [F.conv2d(picture, weights[None, None])[0, 0] for weights in filters.values()]
figure, (top, bottom) = panels(5, 2, width=1.7, height=1.8)
show_images(top[:1], [], [])
show_images(top[1:], filters.values(), filters, cmap="RdBu", vmin=-1.5, vmax=1.5)
show_images(bottom[:1], picture[0], ["the picture"])
show_images(bottom[1:], outputs, ["its output"] * 4, cmap="RdBu", vmin=-3, vmax=3)
figure.suptitle("Four filters, and what each finds. Blue is positive and red is negative.", size=11)
lesson.show(figure, "filters")


# %% [markdown]
# ## A residual block learns only what to add to its input
#
# The derivative of x + f(x) is 1 + f′(x). However small f′ is, the 1 carries the gradient through. In the
# graph, it is the arrow that goes round both convolutions.

# %%


class Residual(nn.Module):
    def __init__(self, channels, shortcut=True):
        super().__init__()
        self.shortcut = shortcut
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x):
        change = self.second(self.first(x).relu())
        return (x + change if self.shortcut else change).relu()


block, x = Residual(8), tg.randn(1, 8, 6, 6, requires_grad=True)
total = block(x).sum()
total.backward()
tg.draw(total, lesson.path("block"), depth=1)


# %% [markdown]
# We stack twelve untrained blocks, and measure how much of the gradient reaches each.

# %%
reaching = {}
for name, shortcut in ("with shortcuts", True), ("without", False):
    signals = [tg.randn(4, 8, 6, 6, requires_grad=True)]
    for _ in range(12):
        signals.append(Residual(8, shortcut)(signals[-1]))
    signals[-1].mean().backward()
    reaching[name] = [(x.grad.norm() / signals[-1].grad.norm()).item() for x in reversed(signals[:-1])]
    print(f"Share of the gradient that crosses 12 blocks, {name}: {reaching[name][-1]:.1e}")


# %% [markdown]
# ## Training
#
# Pooling halves the picture's width and height, and batch normalisation keeps each channel's values at a steady
# scale. A last linear layer turns what the filters found into a score for each class.

# %%
if args.lenet:
    model = nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2), nn.Sigmoid(), nn.AvgPool2d(2),
        nn.Conv2d(6, 16, 5), nn.Sigmoid(), nn.AvgPool2d(2),
        nn.Flatten(), nn.Linear(400, 120), nn.Sigmoid(), nn.Linear(120, 84), nn.Sigmoid(), nn.Linear(84, 10),
    )  # fmt: skip
    for layer in model:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
else:
    model = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        Residual(16),
        nn.Flatten(), nn.Linear(16 * (train.X.shape[-1] // 2) ** 2, 10),
    )  # fmt: skip
print(f"{sum(p.numel() for p in model.parameters()):,} parameters")

batches = tg.utils.data.DataLoader(tg.utils.data.TensorDataset(*train), args.batch_size, shuffle=True)
optimizer = tg.optim.SGD(model.parameters(), lr=args.lr)


@tg.compile
def step(X, y):
    optimizer.zero_grad()
    F.cross_entropy(model(X), y).backward()
    optimizer.step()


accuracies = []
for _ in progress(args.epochs):
    model.train()
    for X, y in batches:
        step(X, y)
    model.eval()  # batch normalisation now uses the averages that it kept, not each batch's own
    accuracies.append(accuracy(model, test))
result = report_accuracy(accuracies)

figure, (left, right) = panels(2, width=4.4)
plot_curves(left, reaching, title="Shortcuts keep the gradient", yscale="log")
left.set(xlabel="blocks crossed", ylabel="share of the gradient left")
plot_curves(right, {"test": accuracies}, title="Pictures it has not seen", xlabel="epoch", ylabel="accuracy")
lesson.show(figure, "training")

# %% [markdown]
# **Try it.** Write a filter that blurs the picture, and one that finds only diagonal edges.
