# %% [markdown]
# # Lesson 14. Attention, and a small GPT
#
# An RNN must squeeze all that it has read into one state. With attention, each position looks straight back at
# the earlier ones, and chooses which to read. A GPT is little more than that, stacked with small MLPs.

# %%
import sequences
from common import Lesson, largest_gap, panels, plot_curves, progress

import tinygrad_edu as tg
from tinygrad_edu import nn, text
from tinygrad_edu.nn import functional as F

lesson = Lesson(14)
sequences.add_options(lesson, hidden=64, epochs=5, lr=0.005, batch_size=16)
lesson.option("--blocks", 2, "of attention and MLP")
lesson.option("--heads", 4, "in each block")
lesson.option("--reversal-steps", 400, "of training to reverse digits")
args = lesson.start()
if args.hidden % args.heads:
    lesson.error("--heads must divide --hidden, since the heads share the features")
data = sequences.Corpus(lesson)

# %% [markdown]
# ## One head, from primitives
#
# Each position makes three vectors from its own row of x: a *query*, for what it seeks, a *key*, for what it
# has, and a *value*, for what it will hand over. Every query is compared with every key by a dot product, and
# softmax turns each row of those scores into weights. The output is the weighted mean of the values.
#
# We divide by the square root of the vectors' length, or long vectors would give scores so large that softmax
# had no slope left. A model that predicts the next token must not see it, so the future gets a score of −∞ and
# a weight of 0.

# %%
x = tg.randn(5, 8)  # 5 positions, with 8 features each
Wq, Wk, Wv = ((tg.randn(8, 4) / 8**0.5).requires_grad_() for _ in range(3))
future = tg.ones(5, 5).triu(1).bool()

q, k, v = x @ Wq, x @ Wk, x @ Wv
scores = q @ k.T / 4**0.5
weights = scores.masked_fill(future, -tg.inf).softmax(1)
out = weights @ v

gap = largest_gap([out], [F.scaled_dot_product_attention(q, k, v, is_causal=True)])
print(f"Each row holds one position's weights:\n{weights.detach()}")
print(f"This head and scaled_dot_product_attention differ by {gap:.1e}")
tg.draw(out.sum(), lesson.path("head"))

# %% [markdown]
# ## A GPT, with nn
#
# `nn.MultiheadAttention` runs several heads side by side, so that each can look for something else. A block
# adds their output to x, and then adds an MLP's. These are the shortcuts of lesson 11, and layer normalisation
# keeps what goes into each at a steady scale.
#
# Attention by itself does not know the order of the tokens. So we add a learned vector for each position to the
# learned vector for each token.


# %%
class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

    def forward(self, x, future):
        h = self.before_attention(x)
        read, weights = self.attention(h, h, h, attn_mask=future, average_attn_weights=False)
        x = x + read
        return x + self.mlp(self.before_mlp(x)), weights


class GPT(nn.Module):
    def __init__(self, vocabulary_size, positions, width, heads, blocks):
        super().__init__()
        self.token, self.position = nn.Embedding(vocabulary_size, width), nn.Embedding(positions, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(blocks))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary_size))

    def forward(self, tokens, with_maps=False):
        """Scores for the token after each token, and if asked, each block's attention weights."""
        length = tokens.shape[1]
        future = tg.ones(length, length).triu(1).bool()
        x, maps = self.token(tokens) + self.position(tg.arange(length)), []
        for block in self.blocks:
            x, weights = block(x, future)
            maps.append(weights)
        return (self.output(x), maps) if with_maps else self.output(x)


def show_map(axes, weights, tokens, title):
    axes.imshow(weights.detach(), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(tokens)), tokens)
    axes.set_yticks(range(len(tokens)), tokens)
    axes.tick_params(length=0, labelsize=9)
    axes.set_title(title)


# %% [markdown]
# ## A task that attention finds easy
#
# The model reads eight random digits and an equals sign, and must write the digits backwards. Counting n-grams
# is of no use, since the digits are new each time. One block with one head is enough, and its map shows how it
# works.


# %%
def reversals(count):
    digits = tg.randint(10, (count, 8))
    return tg.cat([digits, tg.full((count, 1), 10), digits.flip(1)], 1)  # token 10 is the equals sign


reverser = GPT(11, 16, width=32, heads=1, blocks=1)
optimizer = tg.optim.Adam(reverser.parameters(), lr=0.005)
for _ in progress(args.reversal_steps, "reversing"):
    rows = reversals(32)
    answers = reverser(rows[:, :-1])[:, 8:]  # only the answer can be predicted, so only it counts
    optimizer.zero_grad()
    F.cross_entropy(answers.flatten(0, 1), rows[:, 9:].flatten()).backward()
    optimizer.step()

rows = reversals(500)
guesses, (reversal_map,) = reverser(rows[:, :-1], with_maps=True)
reversed_rightly = (guesses[:, 8:].argmax(2) == rows[:, 9:]).all(1).float().mean().item()
print(f"It reverses {reversed_rightly:.0%} of 500 new rows without a mistake")

figure, axes = panels(width=4.6, height=4.4)
show_map(
    axes, reversal_map[0, 0], ["0123456789="[i] for i in rows[0, :-1]], "Each step looks at the digit to write next"
)
axes.set(xlabel="the token that is looked at", ylabel="the token that is looking")
lesson.show(figure, "reversal")

# %% [markdown]
# Read the map from the row of the equals sign down: the model has learned to look back at mirrored positions.
# The rows above it had no part in the loss, so they mean nothing.


# %% [markdown]
# ## The same model on text
#
# This is lesson 8's text and its loop, but there is no state to carry. The GPT sees one window of the text at a
# time, and predicts the next character at every position at once.

# %%
model = GPT(len(data.vocabulary), args.steps, args.hidden, args.heads, args.blocks)
optimizer = sequences.OPTIMIZERS[args.optimizer](model.parameters(), lr=args.lr)
schedule = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs)  # shorter steps towards the end


@tg.compile
def step(X, Y):
    loss = F.cross_entropy(model(X).flatten(0, 1), Y.flatten())
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), args.clip)
    optimizer.step()
    return loss


perplexities = {"training": [], "held out": []}
for _ in progress(args.epochs):
    batches = text.random_batches(data.train, args.batch_size, args.steps)
    perplexities["training"].append(tg.tensor([step(X, Y).item() for X, Y in batches]).mean().exp().item())
    perplexities["held out"].append(text.perplexity(model, data.held_out, context_length=args.steps))
    schedule.step()
result, baseline = perplexities["held out"][-1], data.best_ngram()
sequences.compare("The GPT", result, baseline)
print(
    "".join(lesson.attempt(text.generate, model, data.vocabulary, data.text[:1], 200, 0.7, context_length=args.steps))
)

figure, axes = panels(width=5.5)
baseline.plot(axes)
plot_curves(axes, perplexities, title="Learning the text", xlabel="epoch", ylabel="perplexity")
lesson.show(figure, "training")

# %% [markdown]
# On the default text, counting wins again, for the reasons of lesson 8. A GPT has to learn even that nearby
# characters matter most, which an RNN and an n-gram assume. But the n-gram model is as good as it will get, and
# the GPT is not: with `--epochs 20` it draws about level.
#
# ## Where the heads look
#
# These are the first block's maps for a piece of held-out text. The upper right of each is empty, since that is
# the future. Look for a head that watches the character just before, which is how a GPT begins to do what an
# n-gram does.

# %%
piece = data.held_out[: min(16, args.steps)]
_, maps = model(tg.as_tensor(piece)[None], with_maps=True)
labels = [c if c.isascii() and c.isprintable() else "?" for c in data.vocabulary.decode(piece)]  # the font is Latin
figure, grid = panels(args.heads, width=2.6, height=2.8, squeeze=False)
for head, axes in enumerate(grid[0]):
    show_map(axes, maps[0][0, head], labels, f"head {head + 1}")
lesson.show(figure, "maps")

# %% [markdown]
# **Try it.** Take the position vectors out of the reverser. Can it still learn? Then take the mask out of the
# GPT, and explain why its training perplexity falls almost to 1.
