"""A small GAN on NumPy data: two models, two optimizers, and a detached batch between them."""

import numpy as np
import torch
from torch import nn

torch.manual_seed(11)
cloud = np.random.RandomState(11).randn(48, 2) @ np.array([[1, 2], [-0.1, 0.5]]) + [1, 2]
loader = torch.utils.data.DataLoader(torch.from_numpy(cloud).float(), batch_size=16, shuffle=True)
forger = nn.Sequential(nn.Linear(2, 8, bias=False), nn.BatchNorm1d(8), nn.LeakyReLU(0.2), nn.Linear(8, 2))
judge = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 1))
for weight in judge.parameters():
    weight.data.normal_(0, 0.3)
train_forger = torch.optim.Adam(forger.parameters(), lr=0.02, betas=(0.5, 0.999))
train_judge = torch.optim.RMSprop(judge.parameters(), lr=0.01)
criterion = nn.BCEWithLogitsLoss(reduction="sum")

for _ in range(4):
    for real in loader:
        label = torch.full((len(real),), 1.0)
        fake = forger(torch.randn(len(real), 2))
        judge.zero_grad()
        on_real = criterion(judge(real).view(-1), label)
        on_real.backward()
        on_fake = criterion(judge(fake.detach()).squeeze(1), label.fill_(0))
        on_fake.backward()
        train_judge.step()

        forger.zero_grad()
        fooling = nn.BCELoss()(judge(fake).sigmoid().flatten(), label.fill_(1))
        fooling.backward()
        train_forger.step()
    print((on_real + on_fake).item(), fooling.item())
print(fake.detach().numpy().mean(axis=0).tolist(), forger[1].running_var)
