"""A convolutional network with a residual block tells stripes from bars, and is saved and restored."""

import io

import torch
from torch import nn
from torch.utils import data


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.LazyConv2d(channels, kernel_size=3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, X):
        Y = self.norm(self.conv(X))
        Y += X
        return nn.functional.relu(Y)


def build():
    stem = nn.Sequential(nn.Conv2d(1, 4, 3, stride=1), nn.ReLU(inplace=True), nn.MaxPool2d(2))
    return nn.Sequential(
        stem, Residual(4), nn.AdaptiveAvgPool2d((1, 1)), nn.Flatten(), nn.Dropout(0.1), nn.LazyLinear(2)
    )


def initialise(layer):
    if type(layer) in (nn.Linear, nn.Conv2d):
        nn.init.xavier_uniform_(layer.weight)


torch.manual_seed(8)
labels = torch.randint(2, (40,))
images = torch.randn(40, 1, 8, 8) * 0.3
images[labels == 0, :, ::2] += 1
images[labels == 1, :, :, ::2] += 1
train, test = data.random_split(data.TensorDataset(images, labels), [0.8, 0.2])

net, X = build(), images[:2]
for layer in net:
    X = layer(X)
    print(type(layer).__name__, "puts out", X.shape)
net.apply(initialise)
optimizer = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9, weight_decay=1e-3)
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=3)
for _ in range(3):
    for X, y in data.DataLoader(train, batch_size=10, shuffle=True, drop_last=True):
        optimizer.zero_grad()
        loss = nn.CrossEntropyLoss()(net(X.to("cpu")), y)
        loss.backward()
        optimizer.step()
        print(f"{loss:.5f}")
    scheduler.step()

torch.save(net.state_dict(), file := io.BytesIO())
file.seek(0)
restored = build().eval()
print(restored.load_state_dict(torch.load(file, weights_only=True)))
X, y = next(iter(data.DataLoader(test, len(test))))
print(restored(X).detach(), (restored(X).argmax(1) == y).type(torch.float).mean().item())
