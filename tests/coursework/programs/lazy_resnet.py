"""A ResNet of lazy layers, as the textbooks write it. The optimizer is built before the first input."""

import torch
from torch import nn
from torch.nn import functional as F


class Residual(nn.Module):
    def __init__(self, channels, halve=False):
        super().__init__()
        stride = 2 if halve else 1
        self.first = nn.LazyConv2d(channels, kernel_size=3, padding=1, stride=stride)
        self.second = nn.LazyConv2d(channels, kernel_size=3, padding=1)
        self.shortcut = nn.LazyConv2d(channels, kernel_size=1, stride=stride) if halve else None
        self.norms = nn.ModuleList([nn.LazyBatchNorm2d(), nn.LazyBatchNorm2d()])

    def forward(self, X):
        Y = self.norms[1](self.second(F.relu(self.norms[0](self.first(X)))))
        Y += self.shortcut(X) if self.shortcut else X
        return F.relu(Y)


torch.manual_seed(13)
stem = nn.LazyConv2d(4, 5, stride=2, padding=2), nn.LazyBatchNorm2d(), nn.ReLU(), nn.MaxPool2d(3, stride=2, padding=1)
net = nn.Sequential(nn.Sequential(*stem))
net.add_module("body", nn.Sequential(Residual(4), Residual(8, halve=True), nn.Dropout2d(0.1)))
net.add_module(
    "head", nn.Sequential(nn.AdaptiveAvgPool2d((1, 1)), nn.Flatten(), nn.LazyBatchNorm1d(), nn.LazyLinear(3))
)
optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0, threshold=0.2)

labels = torch.arange(12) % 3
images = F.pad(torch.randn(12, 1, 20, 20) * (1 + labels).view(-1, 1, 1, 1), (2, 2, 2, 2))
hooks = [part.register_forward_hook(lambda _, inputs, output: print("output", output.shape)) for part in net]
net(images)
for hook in hooks:
    hook.remove()
print(net.body[1], sum(p.numel() for p in net.parameters()))

for _ in range(6):
    loss = F.cross_entropy(net(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    scheduler.step(loss.item())
    print(f"loss {loss:.4f}, rate {optimizer.param_groups[0]['lr']:.4f}")

net.eval()
print(net[0][1].running_var, net[0][1].num_batches_tracked, net(images[:2]).detach())
