"""Lesson 10. GRU and LSTM, beside the plain RNN.

A plain RNN rewrites its whole state at every step, so the past fades fast. A gate is a learned
number from 0 to 1 that says how much to keep. What is kept passes unchanged, and so does its gradient.
"""

import sequences
from common import Lesson, heading, largest_gap, panels, plot_curves, progress

import tinygrad_edu as tg
from tinygrad_edu import nn, text

LAYERS = {"RNN": nn.RNN, "GRU": nn.GRU, "LSTM": nn.LSTM}

lesson = Lesson(10, __doc__)
sequences.add_options(lesson, hidden=64, epochs=4, lr=0.01)
lesson.add_argument("--layers", nargs="+", choices=LAYERS, default=list(LAYERS), help="which to train (default: all)")
args = lesson.start()
data = sequences.Corpus(lesson)


heading("One step of each, from primitives")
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

# The gradient's way back through the memory meets no weights and no tanh, only the gate.
(through_memory,) = tg.autograd.grad(lstm_c.sum(), c)
print(f"∂c′/∂c is {through_memory[0]}, and the gate is {remember.detach().sigmoid()[0]}")


heading("The same text and settings for each")
perplexities, reach = {}, {}
for name in args.layers:
    tg.manual_seed(args.seed)
    model = tg.models.RNNLanguageModel(len(data.vocabulary), args.hidden, LAYERS[name])
    optimizer = sequences.OPTIMIZERS[args.optimizer](model.parameters(), lr=args.lr)
    perplexities[name] = []
    for _ in progress(args.epochs, name):  # the loop of lesson 8
        state = None
        for X, Y in data.batches():
            scores, state = model(X, state if data.consecutive else None)
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores.flatten(0, 1), Y.flatten()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), args.clip)
            optimizer.step()
            state = tuple(part.detach() for part in state) if name == "LSTM" else state.detach()
        perplexities[name].append(data.perplexity(model))
    reach[name] = sequences.gradient_by_distance(model, data)
    print(
        f"{name}: held-out perplexity {perplexities[name][-1]:.2f}, {sum(p.numel() for p in model.parameters()):,} "
        f"parameters, {reach[name][-1]:.1e} of the gradient left after {len(reach[name])} steps"
    )
    written = lesson.attempt(text.generate, model, data.vocabulary, data.text[:1], 70, temperature=0.7)
    print(f"  {''.join(written)!r}")
bigram = data.bigram_perplexity()
print(f"The bigram model's perplexity is {bigram:.2f}")

figure, (left, right) = panels(2, width=4.4)
left.axhline(bigram, color="grey", linestyle=":", label="bigram")
plot_curves(left, perplexities, title="Text it has not seen", xlabel="epoch", ylabel="perplexity")
plot_curves(right, reach, title="How far the gradient reaches", xlabel="steps back", ylabel="share left", yscale="log")
lesson.save(figure, "comparison")
