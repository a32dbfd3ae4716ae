"""An MLP over letter embeddings, with batch normalisation by hand and one gradient checked by hand."""

import torch
import torch.nn.functional as F
from words import ANIMALS, LETTERS, encode

windows = [encode("..." + word + ".")[i : i + 4] for word in ANIMALS for i in range(len(word) + 1)]
X, Y = torch.stack(windows)[:, :3], torch.stack(windows)[:, 3]
print(X.shape, X.dtype, Y.shape)

g = torch.Generator().manual_seed(5)
C = torch.randn((len(LETTERS), 4), generator=g)
W1 = torch.randn((12, 20), generator=g) * (5 / 3) / 12**0.5
W2 = torch.randn((20, len(LETTERS)), generator=g) * 0.1
gain, shift = torch.ones((1, 20)), torch.zeros((1, 20))
running_mean = torch.zeros((1, 20))
parameters = [C, W1, W2, gain, shift]
print(sum(p.nelement() for p in parameters))
for p in parameters:
    p.requires_grad = True

for step in range(30):
    batch = torch.randint(0, X.shape[0], (16,), generator=g)
    before = C[X[batch]].view(-1, 12) @ W1
    mean = before.mean(0, keepdim=True)
    h = torch.tanh(gain * (before - mean) / before.std(0, keepdim=True) + shift)
    with torch.no_grad():
        running_mean = 0.9 * running_mean + 0.1 * mean
    logits = h @ W2
    logits.retain_grad()
    loss = F.cross_entropy(logits, Y[batch])
    for p in parameters:
        p.grad = None
    loss.backward()
    for p in parameters:
        p.data += -0.2 * p.grad
    if step % 10 == 0:
        print(f"{step:4d}: {loss.item():.4f} {loss.log10().item():.4f} {(h.abs() > 0.9).float().mean():.3f}")

by_hand = F.softmax(logits, 1).detach()
by_hand[range(16), Y[batch]] -= 1
print(torch.allclose(by_hand / 16, logits.grad, atol=1e-7), running_mean[0, :4])
