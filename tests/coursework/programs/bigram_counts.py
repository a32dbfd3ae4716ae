"""A bigram language model, first by counting and then by gradient descent."""

import torch
import torch.nn.functional as F
from words import ANIMALS, LETTERS, encode

n = len(LETTERS)
text = encode("." + ".".join(ANIMALS) + ".")
xs, ys = text[:-1], text[1:]
counts = torch.zeros((n, n), dtype=torch.int32)
for i, j in zip(xs, ys, strict=True):
    counts[i, j] += 1
print(counts[0])

P = (counts + 0.1).float()
P /= P.sum(1, keepdim=True)
print(f"{-P[xs, ys].log().mean():.4f}")

g = torch.Generator().manual_seed(2147483647)
for _ in range(5):
    word, i = "", 0
    while not word.endswith("."):
        i = torch.multinomial(P[i], num_samples=1, replacement=True, generator=g).item()
        word += LETTERS[i]
    print(word)

W = torch.randn((n, n), generator=g, requires_grad=True)
for _ in range(8):
    scores = (F.one_hot(xs, num_classes=n).float() @ W).exp()
    probs = scores / scores.sum(1, keepdims=True)
    loss = -probs[torch.arange(len(xs)), ys].log().mean() + 0.01 * (W**2).mean()
    W.grad = None
    loss.backward()
    W.data += -20 * W.grad
    print(loss.item())
