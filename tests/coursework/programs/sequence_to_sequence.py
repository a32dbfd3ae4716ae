"""A GRU encoder and a GRUCell decoder with attention learn to reverse digits, under a masked loss."""

import torch
from torch import nn

torch.manual_seed(12)
embed, encoder, decoder, out = layers = nn.ModuleList(
    [nn.Embedding(6, 4), nn.GRU(4, 8), nn.GRUCell(12, 8), nn.Linear(8, 6)]
)
for name, param in encoder.named_parameters():
    if "weight" in name:
        nn.init.kaiming_normal_(param)
optimizer = torch.optim.Adagrad(layers.parameters(), lr=0.1)
criterion = nn.CrossEntropyLoss(reduction="none")

for step in range(8):
    source, lengths = torch.randint(1, 6, (5, 4)), torch.randint(2, 5, size=(5,))
    target, valid = source[:, [3, 2, 1, 0]], torch.arange(4)[None, :] < lengths[:, None]
    memory, state = encoder(embed(source.t()))
    memory, state, previous = memory.swapaxes(0, 1), state[-1], source.new_zeros(5)
    scores = torch.zeros(4, 5, 6)
    for t in range(4):
        weights = torch.bmm(memory, state.unsqueeze(2)).softmax(dim=1)
        state = decoder(torch.cat([embed(previous), (weights * memory).sum(axis=1)], -1), state)
        scores[t] = out(state)
        previous = target[:, t] if step % 2 else scores[t].topk(1)[1].squeeze(-1).detach()
    losses = criterion(scores.permute(1, 2, 0), target)
    losses[~valid] = 0
    optimizer.zero_grad()
    (losses.sum() / valid.sum()).backward()
    optimizer.step()
    print(losses.detach().sum(dim=1), previous)
