"""A transformer encoder reads padded words, and says whether each has an "a" in it."""

import math

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from words import ANIMALS, LETTERS, encode

PAD, WIDTH = 0, 12


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        angles = torch.arange(10).unsqueeze(1) * torch.exp(torch.arange(0, WIDTH, 2) * -math.log(100.0) / WIDTH)
        positions = torch.zeros(10, WIDTH)
        positions[:, 0::2], positions[:, 1::2] = torch.sin(angles), torch.cos(angles)
        self.register_buffer("positions", positions)
        self.embedding = nn.Embedding(len(LETTERS), WIDTH, padding_idx=PAD)
        layer = nn.TransformerEncoderLayer(WIDTH, nhead=3, dim_feedforward=24, dropout=0.1, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, num_layers=2, enable_nested_tensor=False)
        self.question = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.pool = nn.MultiheadAttention(WIDTH, 2, batch_first=True)
        self.out = nn.Linear(WIDTH, 2)

    def forward(self, ids):
        padding = ids == PAD
        x = self.encoder(self.embedding(ids) + self.positions[: ids.size(1)], src_key_padding_mask=padding)
        pooled, self.weights = self.pool(self.question.expand(len(ids), -1, -1), x, x, key_padding_mask=padding)
        return self.out(pooled.squeeze(1))


def collate(words):
    ids = pad_sequence([encode(word) for word in words], batch_first=True, padding_value=PAD)
    return ids, torch.tensor([int("a" in word) for word in words])


torch.manual_seed(12)
model, criterion = Classifier(), nn.CrossEntropyLoss()
print(list(model.state_dict())[:8])
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.8)
for epoch in range(3):
    for ids, labels in DataLoader(ANIMALS, batch_size=8, shuffle=True, collate_fn=collate):
        optimizer.zero_grad()
        loss = criterion(model(ids), labels)
        loss.backward()
        optimizer.step()
        print(f"epoch {epoch}: {loss:.5f}")
    scheduler.step()

model.eval()
with torch.no_grad():
    alone, padded = model(collate(["yak"])[0])[0], model(collate(["yak", "walrus"])[0])[0]
print("padding changes nothing:", torch.allclose(alone, padded, atol=1e-5), alone, model.weights[0])
