"""A small GPT, as the from-scratch lectures build it: a config, blocks, tied weights, warm-up and sampling."""

import math
from dataclasses import dataclass

import torch
import torch.nn as nn
from torch.nn import functional as F
from words import ANIMALS, LETTERS, encode


@dataclass
class Config:
    context: int = 8
    width: int = 16
    heads: int = 4
    layers: int = 2
    dropout: float = 0.1


class Block(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config, width = config, config.width
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.dropout = nn.Dropout(config.dropout)

    def attend(self, x):
        q, k, v = self.qkv(x).view(*x.shape[:2], 3, self.config.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
        rate = self.config.dropout if self.training else 0.0
        mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=rate, is_causal=True)
        return self.merge(mixed.transpose(1, 2).reshape(x.shape))

    def forward(self, x):
        x = x + self.dropout(self.attend(self.before_attention(x)))
        return x + self.dropout(self.mlp(self.before_mlp(x)))


class GPT(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.letters = nn.Embedding(len(LETTERS), config.width)
        self.places = nn.Parameter(torch.zeros(config.context, config.width))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        for name, parameter in self.named_parameters():
            if parameter.dim() == 2:
                torch.nn.init.normal_(parameter, std=0.05 if "merge" in name else 0.1)

    def forward(self, ids, targets=None):
        x = self.letters(ids) + self.places[: ids.size(1)]
        for block in self.blocks:
            x = block(x)
        logits = torch.einsum("btw,vw->btv", self.norm(x), self.letters.weight)
        return logits, None if targets is None else F.cross_entropy(logits.flatten(0, 1), targets.flatten())

    @torch.no_grad()
    def write(self, ids, count):
        for _ in range(count):
            logits, _ = self(ids[:, -self.config.context :])
            chosen = torch.distributions.Categorical(logits=logits[:, -1]).sample()
            ids = torch.cat([ids, chosen.unsqueeze(1)], dim=1)
        return ids


torch.manual_seed(11)
device = "cuda" if torch.cuda.is_available() else "cpu"
model, text, steps = GPT(Config()).to(device), encode(".".join(ANIMALS)), 12
matrices, others = ([p for p in model.parameters() if (p.dim() > 1) == wanted] for wanted in (True, False))
optimizer = torch.optim.AdamW([{"params": matrices}, {"params": others, "weight_decay": 0.0}], 0.01, weight_decay=0.1)
schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda i: min((i + 1) / 3, math.cos(i / steps)))
precision = {"float32": torch.float32, "bfloat16": torch.bfloat16}["float32" if device == "cpu" else "bfloat16"]
scaler = torch.cuda.amp.GradScaler(enabled=precision != torch.float32)
for step in range(steps):
    windows = text[torch.randint(len(text) - 9, (8, 1)) + torch.arange(9)]
    _, loss = model(windows[:, :-1], windows[:, 1:])
    optimizer.zero_grad(set_to_none=True)
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    size = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(optimizer)
    scaler.update()
    schedule.step()
    print(f"step {step}: loss {loss.item():.4f}, gradient {size:.4f}, rate {schedule.get_last_lr()[0]:.5f}")

for row in model.eval().write(torch.zeros((2, 1), dtype=torch.long, device=device), 14).tolist():
    print("".join(LETTERS[i] for i in row))
