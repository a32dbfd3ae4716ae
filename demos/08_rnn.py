"""Lesson 8. A recurrent network that writes, one character at a time.

An RNN carries a state from step to step: h′ = tanh(W_ih·x + W_hh·h + b). Unrolled over a text it is
a deep network that uses the same weights at each step, and backward() goes back through time.
"""

import sequences
from common import Lesson, heading, largest_gap, panels, plot_curves, progress

import tinygrad_edu as tg
from tinygrad_edu import nn, text

lesson = Lesson(8, __doc__)
sequences.add_options(lesson, hidden=128, epochs=8, lr=0.005)
lesson.add_argument("--prefix", help="the start of what it writes (default: the start of the text)")
lesson.option("--length", 300, "characters to write")
lesson.add_argument("--temperature", type=float, default=0.7, help="0 takes the likeliest character (default: 0.7)")
args = lesson.start()
if args.prefix == "" or not args.temperature >= 0:
    lesson.error("--prefix needs a character or more, and --temperature must be 0 or more")
data = sequences.Corpus(lesson)
model = tg.models.RNNLanguageModel(len(data.vocabulary), args.hidden)


heading("Backpropagation through time, with one number for a state")
w = tg.tensor(0.5, requires_grad=True)
h0 = tg.tensor(1.0, requires_grad=True)
h1 = tg.tanh(w * h0)
h2 = tg.tanh(w * h1)
h3 = tg.tanh(w * h2)
h3.backward()
tg.draw(h3, lesson.path("unrolled"))
through_time = sum(after.grad * (1 - after**2) * before for before, after in [(h0, h1), (h1, h2), (h2, h3)])
print(f"Every step used w, so its gradient is a sum over the steps: {through_time:.4f}. Autograd gives {w.grad:.4f}")


heading("A whole batch, from primitives")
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


heading("The same, with nn")
scores, _ = model(X)
nn_loss = nn.functional.cross_entropy(scores.flatten(0, 1), Y.flatten())
nn_loss.backward()
gap = largest_gap([p.grad for p in weights], [p.grad for p in model.parameters()])
print(f"The losses are {loss:.6f} and {nn_loss:.6f}, and the gradients differ by {gap:.1e}")


heading("Training, with truncation and clipping")
reach = {"before training": sequences.gradient_by_distance(model, data)}
optimizer = sequences.OPTIMIZERS[args.optimizer](model.parameters(), lr=args.lr)
perplexities, norms = {"training": [], "held out": []}, []
for _ in progress(args.epochs):
    state, losses = None, []
    for X, Y in data.batches():
        scores, state = model(X, state)
        loss = nn.functional.cross_entropy(scores.flatten(0, 1), Y.flatten())
        optimizer.zero_grad()
        loss.backward()
        # Clipping: one steep step could undo all the learning, so a long gradient is shortened.
        norms.append(nn.utils.clip_grad_norm_(model.parameters(), args.clip).item())
        optimizer.step()
        # Truncation: the next batch carries on from this state, but its gradient stops here.
        state = state.detach() if data.consecutive else None
        losses.append(loss.item())
    perplexities["training"].append(tg.tensor(losses).mean().exp().item())
    perplexities["held out"].append(data.perplexity(model))
clipped = sum(norm > args.clip for norm in norms)
print(f"{clipped} of {len(norms)} gradients were clipped; the longest was {max(norms):.2f}")
result, bigram = perplexities["held out"][-1], data.bigram_perplexity()
print(f"Held-out perplexity: {result:.2f}, against {bigram:.2f} for the bigram model")
best, epoch = min((value, epoch) for epoch, value in enumerate(perplexities["held out"], 1))
if result > 1.05 * best:
    print(f"It was {best:.2f} after epoch {epoch}. If training perplexity fell since, the model is learning by heart.")


heading("What it writes")
prefix = text.characters(args.prefix or data.text[:1])
written = "".join(lesson.attempt(text.generate, model, data.vocabulary, prefix, args.length, args.temperature))
print(written)


heading("The gradient vanishes on its way back")
# Each step back multiplies it by W_hh and by the slope of tanh, so it shrinks, or grows, exponentially.
reach["after training"] = sequences.gradient_by_distance(model, data)
for name, shares in reach.items():
    print(f"Share of the gradient left after {len(shares)} steps, {name}: {shares[-1]:.1e}")

figure, (left, middle, right) = panels(3, width=3.3)
left.axhline(bigram, color="grey", linestyle=":", label="bigram, held out")
plot_curves(left, perplexities, title="Learning the text", xlabel="epoch", ylabel="perplexity")
middle.plot(norms, linewidth=0.7)
middle.axhline(args.clip, color="grey", linestyle=":", label="clipped above here")
middle.set(title="Clipping", xlabel="step", ylabel="length of the gradient", ylim=0)
middle.legend()
plot_curves(right, reach, title="The gradient vanishes", xlabel="steps back", ylabel="share left", yscale="log")
lesson.save(figure, "training")
