# %% [markdown]
# # Lesson 10. GRU and LSTM, beside the plain RNN
#
# A plain RNN rewrites its whole state at every step, so the past fades fast. A gate is a learned number from 0
# to 1 that says how much to keep. What is kept passes unchanged, and so does its gradient.

# %%
import sequences
from common import Lesson, largest_gap, panels, plot_curves, progress

import tinygrad_edu as tg
from tinygrad_edu import nn, text

LAYERS = {"RNN": nn.RNN, "GRU": nn.GRU, "LSTM": nn.LSTM}

lesson = Lesson(10)
sequences.add_options(lesson, hidden=64, epochs=4, lr=0.01)
sequences.add_windows_option(lesson)
lesson.add_argument("--layers", nargs="+", choices=LAYERS, default=list(LAYERS), help="which to train (default: all)")
lesson.option("--delay", 40, "steps over which to remember a symbol")
lesson.option("--recall-steps", 300, "of training to remember it")
args = lesson.start()
data = sequences.Corpus(lesson)


# %% [markdown]
# ## One step of each, from primitives
#
# A GRU blends its old state with a new candidate. An LSTM keeps a separate memory, `c`, with one gate for what
# to remember, one for what to write and one for what to show.

# %%
x, h, c = tg.randn(1, 3), tg.randn(1, 2, requires_grad=True), tg.randn(1, 2, requires_grad=True)


def mixtures(cell):
    """What the input and the state each give to the gates. All the gates' weights are kept in one matrix."""
    return x @ cell.weight_ih.T + cell.bias_ih, h @ cell.weight_hh.T + cell.bias_hh


gru = nn.GRUCell(3, 2)
(x_reset, x_keep, x_new), (h_reset, h_keep, h_new) = (part.chunk(3, 1) for part in mixtures(gru))
reset = tg.sigmoid(x_reset + h_reset)  # how much of the state the candidate may look at
keep = tg.sigmoid(x_keep + h_keep)  # how much of the state survives
candidate = tg.tanh(x_new + reset * h_new)
gru_h = keep * h + (1 - keep) * candidate

lstm = nn.LSTMCell(3, 2)
write, remember, news, show = tg.add(*mixtures(lstm)).chunk(4, 1)
lstm_c = remember.sigmoid() * c + write.sigmoid() * news.tanh()  # the memory: only scaled and added to
lstm_h = show.sigmoid() * lstm_c.tanh()  # the part of it that is shown

gap = largest_gap([gru_h, lstm_h, lstm_c], [gru(x, h), *lstm(x, (h, c))])
print(f"These and nn's cells differ by {gap:.1e}")


# %% [markdown]
# The gradient's way back through the memory meets no weights and no tanh, only the gate.

# %%
(through_memory,) = tg.autograd.grad(lstm_c.sum(), c)
print(f"∂c′/∂c is {through_memory[0]}, and the gate is {remember.detach().sigmoid()[0]}")


# %% [markdown]
# ## A task that needs a memory
#
# The network reads a row of random symbols, and must then name the first. An n-gram model could only guess,
# since no row ever repeats.
#
# A gate helps only while it is open. A new gate stands near sigmoid(0) = ½, and so halves the gradient at every
# step, which is no better than a plain RNN. The usual remedy is to start its bias high.

# %%
SYMBOLS = 4


def recaller(layer, gate_bias=None):
    model = tg.models.RNNLanguageModel(SYMBOLS, 16, layer)
    if gate_bias is not None:
        with tg.no_grad():
            model.rnn.bias_hh_l0[16:32] = gate_bias  # the second block of 16 is the gate that keeps the past
            if layer is nn.LSTM:  # a GRU that keeps more also writes less, but an LSTM has a separate gate for that
                model.rnn.bias_hh_l0[:16] = -gate_bias
    return model


def rows(count):
    return tg.randint(SYMBOLS, (count, args.delay + 1))


recallers = {
    "RNN": recaller(nn.RNN),
    "LSTM, gate half shut": recaller(nn.LSTM),
    "LSTM, gate open": recaller(nn.LSTM, gate_bias=4),
    "GRU, gate open": recaller(nn.GRU, gate_bias=4),
}


@tg.compile
def recall_step(model, optimizer, X):
    scores, _ = model(X)
    loss = nn.functional.cross_entropy(scores[:, -1], X[:, 0])
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss


unseen = rows(500)
reach, recall, recalled = {}, {}, {}
for name, model in recallers.items():
    reach[name] = sequences.gradient_by_distance(model, unseen[:32], unseen[:32, 0])
    optimizer = tg.optim.Adam(model.parameters(), lr=0.02)
    recall[name] = [recall_step(model, optimizer, rows(64)).item() for _ in progress(args.recall_steps, name)]
    recalled[name] = (model(unseen)[0][:, -1].argmax(1) == unseen[:, 0]).float().mean().item()
    print(f"{name}: {reach[name][-1]:.0e} of the gradient gets back at first. It recalls {recalled[name]:.0%}.")

figure, (left, right) = panels(2, width=4.4)
plot_curves(left, reach, title="An open gate lets the gradient through", yscale="log")
left.set(xlabel="steps back", ylabel="share left, before training")
plot_curves(right, recall, title=f"Recalling a symbol after {args.delay} steps", xlabel="step", ylabel="loss")
right.get_legend().remove()
lesson.show(figure, "memory")

# %% [markdown]
# ## The same text and settings for each
#
# Now we train the three layers on lesson 8's text, with lesson 8's loop, and compare them with the best n-gram
# model.


# %%
@tg.compile
def step(model, optimizer, X, Y, state):
    scores, state = model(X, state)
    optimizer.zero_grad()
    nn.functional.cross_entropy(scores.flatten(0, 1), Y.flatten()).backward()
    nn.utils.clip_grad_norm_(model.parameters(), args.clip)
    optimizer.step()
    is_pair = isinstance(state, tuple)  # as an LSTM's is
    return tuple(part.detach() for part in state) if is_pair else state.detach()


perplexities, baseline = {}, data.best_ngram()
for name in args.layers:
    tg.manual_seed(args.seed)
    model = tg.models.RNNLanguageModel(len(data.vocabulary), args.hidden, LAYERS[name])
    optimizer = sequences.OPTIMIZERS[args.optimizer](model.parameters(), lr=args.lr)
    perplexities[name] = []
    for _ in progress(args.epochs, name):
        state = None
        for X, Y in data.batches():
            state = step(model, optimizer, X, Y, state if data.consecutive else None)
        perplexities[name].append(data.perplexity(model))
    sequences.compare(name, perplexities[name][-1], baseline)
    written = lesson.attempt(text.generate, model, data.vocabulary, data.text[:1], 70, temperature=0.7)
    print(f"  {''.join(written)!r}")

figure, axes = panels(width=5.5)
baseline.plot(axes)
plot_curves(axes, perplexities, title="Text it has not seen", xlabel="epoch", ylabel="perplexity")
lesson.show(figure, "comparison")

# %% [markdown]
# On the default text the gates help, but counting still wins. The next character depends mostly on the last
# few, so a long memory is worth little here, and these networks are small and briefly trained.
#
# **Try it.** Shorten the delay. How far back can the plain RNN remember?
