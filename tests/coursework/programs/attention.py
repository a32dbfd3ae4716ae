"""One block of causal self-attention, with a mask kept as a buffer and tied input and output weights."""

import math

import torch
from torch import nn
from torch.nn import functional as F
from words import ANIMALS, LETTERS, encode


class Model(nn.Module):
    def __init__(self, width=8, heads=2, length=6):
        super().__init__()
        self.heads = heads
        self.embed = nn.ModuleDict({"letter": nn.Embedding(len(LETTERS), width), "place": nn.Embedding(length, width)})
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.mlp = nn.Sequential(nn.Linear(width, 16), nn.GELU(), nn.Linear(16, width), nn.Dropout(0.1))
        self.head = nn.Linear(width, len(LETTERS), bias=False)
        self.embed.letter.weight = self.head.weight
        self.register_buffer("mask", torch.tril(torch.ones(length, length)).view(1, 1, length, length))

    def forward(self, tokens):
        x = self.embed.letter(tokens) + self.embed["place"](torch.arange(tokens.size(1), device=tokens.device))
        B, T, C = x.size()
        q, k, v = (part.view(B, T, self.heads, -1).transpose(1, 2) for part in self.qkv(self.norm(x)).split(C, dim=2))
        scores = (q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))).masked_fill(self.mask[:, :, :T, :T] == 0, -math.inf)
        x = x + (F.softmax(scores, dim=-1) @ v).transpose(1, 2).contiguous().view(B, T, C)
        return self.head(x + self.mlp(x))


torch.manual_seed(9)
model, text = Model(), encode(".".join(ANIMALS))
print(sum(p.numel() for p in model.parameters()), list(model.state_dict()))
optimizer = torch.optim.AdamW(model.parameters(), lr=0.02, betas=(0.9, 0.99))
for _ in range(10):
    windows = torch.stack([text[i : i + 7] for i in torch.randint(len(text) - 7, (8,))])
    loss = F.cross_entropy(model(windows[:, :-1]).permute(0, 2, 1), windows[:, 1:])
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    optimizer.step()
    print(loss.item())

model.eval()
written = encode(".").view(1, 1)
with torch.no_grad():
    for _ in range(12):
        logits = model(written[:, -6:])[:, -1, :] / 0.8
        best, _ = torch.topk(logits, 4)
        logits[logits < best[:, [-1]]] = -float("inf")
        written = torch.cat((written, torch.multinomial(logits.softmax(-1), 1)), dim=1)
print(written)
