# %% [markdown]
# # Lesson 8. A recurrent network that writes, one character at a time
#
# An RNN carries a state from step to step: h′ = tanh(W_ih·x + W_hh·h + b). Unrolled over a text it is a deep
# network that uses the same weights at each step, and `backward()` goes back through time.

# %%
import copy

import sequences
from common import Lesson, largest_gap, panels, plot_curves, progress

import tinygrad_edu as tg
from tinygrad_edu import nn, text

lesson = Lesson(8)
sequences.add_options(lesson, hidden=128, epochs=8, lr=0.005)
sequences.add_windows_option(lesson)
lesson.add_argument("--prefix", help="the start of what it writes (default: the start of the text)")
lesson.option("--length", 300, "characters to write")
lesson.add_argument("--temperature", type=float, default=0.7, help="0 takes the likeliest character (default: 0.7)")
args = lesson.start()
if args.prefix == "" or not args.temperature >= 0:
    lesson.error("--prefix needs a character or more, and --temperature must be 0 or more")
data = sequences.Corpus(lesson)
model = tg.models.RNNLanguageModel(len(data.vocabulary), args.hidden)


# %% [markdown]
# ## Backpropagation through time
#
# Start with one number for a state, and no input. The one weight `w` is used at all three steps, so three
# arrows leave it, and three shares of the gradient come back.

# %%
w = tg.tensor(0.5, requires_grad=True)
h0 = tg.tensor(1.0, requires_grad=True)
h1 = tg.tanh(w * h0)
h2 = tg.tanh(w * h1)
h3 = tg.tanh(w * h2)
h3.backward()
through_time = sum(after.grad * (1 - after**2) * before for before, after in [(h0, h1), (h1, h2), (h2, h3)])
print(f"Every step used w, so its gradient is a sum over the steps: {through_time:.4f}. Autograd gives {w.grad:.4f}")
tg.draw(h3, lesson.path("unrolled"))


# %% [markdown]
# ## A whole batch, from primitives
#
# At each step the network reads a character, updates its state, and scores every character that might come
# next. The loss is lesson 5's cross-entropy, averaged over the steps.

# %%
W_ih, W_hh, b_ih, b_hh, W_out, b_out = weights = [p.detach().clone().requires_grad_() for p in model.parameters()]
X, Y = (part[:8] for part in next(data.batches()))
h, total = tg.zeros(len(X), args.hidden), 0
columns, recurrent, bias = W_ih.T, W_hh.T, b_ih + b_hh
for x, y in zip(X.T, Y.T, strict=True):
    h = tg.tanh(columns[x] + h @ recurrent + bias)  # W_ih times a one-hot vector is one column of W_ih
    scores = h @ W_out.T + b_out
    total = total + (scores.logsumexp(1) - scores[range(len(y)), y]).mean()
loss = total / args.steps
loss.backward()


# %% [markdown]
# `nn.RNN` runs that loop for us, and gives the same loss and gradients.

# %%
scores, _ = model(X)
nn_loss = nn.functional.cross_entropy(scores.flatten(0, 1), Y.flatten())
nn_loss.backward()
gap = largest_gap([p.grad for p in weights], [p.grad for p in model.parameters()])
print(f"From primitives and with nn, the losses are {loss:.6f} and {nn_loss:.6f}")
print(f"The gradients differ by {gap:.1e}")


# %% [markdown]
# ## Training, with truncation and clipping
#
# A graph over the whole text would be too large. So each batch carries on from the last one's state, but its
# gradient stops there, which is *truncation*. And one steep step could undo all the learning, so a long
# gradient is shortened, which is *clipping*.

# %%
untrained = copy.deepcopy(model)
optimizer = sequences.OPTIMIZERS[args.optimizer](model.parameters(), lr=args.lr)


@tg.compile
def step(X, Y, state):
    scores, state = model(X, state)
    loss = nn.functional.cross_entropy(scores.flatten(0, 1), Y.flatten())
    optimizer.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), args.clip)  # clipping
    optimizer.step()
    return loss, norm, state.detach()  # truncation


perplexities, norms = {"training": [], "held out": []}, []
for _ in progress(args.epochs):
    state, losses = None, []
    for X, Y in data.batches():
        loss, norm, state = step(X, Y, state if data.consecutive else None)
        losses.append(loss.item())
        norms.append(norm.item())
    perplexities["training"].append(tg.tensor(losses).mean().exp().item())
    perplexities["held out"].append(data.perplexity(model))
clipped = sum(norm > args.clip for norm in norms)
print(f"{clipped} of {len(norms)} gradients were clipped; the longest was {max(norms):.2f}")
result, baseline = perplexities["held out"][-1], data.best_ngram()
sequences.compare("The RNN", result, baseline)
best, epoch = min((value, epoch) for epoch, value in enumerate(perplexities["held out"], 1))
if result > 1.05 * best:
    print(f"It was {best:.2f} after epoch {epoch}. If training perplexity fell since, the model is learning by heart.")

figure, (left, right) = panels(2, width=4.4)
baseline.plot(left)
plot_curves(left, perplexities, title="Learning the text", xlabel="epoch", ylabel="perplexity")
right.plot(norms, linewidth=0.7)
right.axhline(args.clip, color="grey", linestyle=":", label="clipped above here")
right.set(title="Clipping", xlabel="step", ylabel="length of the gradient", ylim=0)
right.legend()
lesson.show(figure, "training")

# %% [markdown]
# ## Why counting wins here
#
# On the default text, the RNN loses to lesson 7's n-gram model. That text is short and repeats its technical
# terms, so most of the task is to finish a word that has been seen before. A table of counts stores each word
# at first sight, while the network must press them all into a few weights by many small steps.
#
# A network wins where exact contexts seldom repeat, because it shares what it learns between similar ones. It
# also wins where the clue lies further back than any n can reach, as lesson 10 shows. Always run the simple
# baseline: a falling loss does not tell you that a model is good.


# %% [markdown]
# ## What it writes
#
# To write, the network draws a character from its own probabilities, and reads that as its next input. A lower
# temperature favours the likelier characters.

# %%
prefix = text.characters(args.prefix or data.text[:1])
written = "".join(lesson.attempt(text.generate, model, data.vocabulary, prefix, args.length, args.temperature))
print(written)


# %% [markdown]
# ## The gradient vanishes on its way back
#
# Each step back multiplies the gradient by W_hh and by the slope of tanh, so it shrinks, or grows,
# exponentially. What lies far back then has almost no say in the update.

# %%
X, Y = next(text.random_batches(data.train, 32, min(41, len(data.train) - 1)))
reach = {
    "before training": sequences.gradient_by_distance(untrained, X, Y[:, -1]),
    "after training": sequences.gradient_by_distance(model, X, Y[:, -1]),
}
for name, shares in reach.items():
    print(f"Share of the gradient left after {len(shares)} steps, {name}: {shares[-1]:.1e}")

figure, axes = panels(width=5.5)
plot_curves(axes, reach, title="The gradient vanishes", xlabel="steps back", ylabel="share left", yscale="log")
lesson.show(figure, "reach")

# %% [markdown]
# **Try it.** Write at temperature 0, and at 2. Why does the first repeat itself? Then do exercise 5.
