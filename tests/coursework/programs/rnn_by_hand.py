"""A character RNN from primitives, with a truncated history and gradients clipped by hand."""

import math

import torch
from torch.nn import functional as F
from words import ANIMALS, LETTERS, encode

torch.manual_seed(6)
vocab, hidden, steps = len(LETTERS), 16, 6
rows = encode(".".join(ANIMALS))[:124].reshape(4, -1)
params = [torch.randn(size=shape) * 0.1 for shape in [(vocab, hidden), (hidden, hidden), (hidden, vocab)]]
params += [torch.zeros(hidden), torch.zeros(vocab)]
for param in params:
    param.requires_grad_(True)


def rnn(tokens, H):
    W_xh, W_hh, W_hq, b_h, b_q = params
    outputs = []
    for X in F.one_hot(tokens.T, vocab).type(torch.float32):
        H = torch.tanh(torch.mm(X, W_xh) + torch.mm(H, W_hh) + b_h)
        outputs.append(torch.mm(H, W_hq) + b_q)
    return torch.cat(outputs, dim=0), H


def clip(limit):
    norm = torch.sqrt(sum(torch.sum(p.grad**2) for p in params))
    if norm > limit:
        for p in params:
            p.grad[:] *= limit / norm
    return norm


for _ in range(6):
    state, total = torch.zeros((4, hidden)), 0
    for start in range(0, 30, steps):
        state.detach_()
        scores, state = rnn(rows[:, start : start + steps], state)
        loss = F.cross_entropy(scores, rows[:, start + 1 : start + steps + 1].T.reshape(-1).long())
        loss.backward()
        norm = clip(0.3)
        with torch.no_grad():
            for p in params:
                p -= p.grad
                p.grad.zero_()
            total += loss
    print(f"perplexity {math.exp(total / 5):.3f}, last norm {norm:.4f}")

written, state = encode("be").tolist()[-1:], torch.zeros(1, hidden)
for _ in range(10):
    scores, state = rnn(torch.tensor([written[-1]]).reshape((1, 1)), state)
    written.append(int(scores.argmax(dim=1).reshape(1)))
print("".join(LETTERS[i] for i in written))
