"""The usual first CNN: MNIST, transforms, a training function and a test function."""

import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torchvision import datasets, transforms, utils


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 4, kernel_size=5), nn.Conv2d(4, 8, kernel_size=5)
        self.drop, self.fc = nn.Dropout2d(0.1), nn.Linear(128, 10)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.conv1(x), 2))
        x = F.relu(F.max_pool2d(self.drop(self.conv2(x)), 2))
        return F.log_softmax(self.fc(torch.flatten(x, 1)), dim=1)


def train(model, loader, optimizer):
    model.train()
    for images, labels in loader:
        optimizer.zero_grad()
        loss = F.nll_loss(model(images), labels)
        loss.backward()
        optimizer.step()
    print(f"last loss: {loss.item():.4f}")


@torch.no_grad()
def test(model, loader):
    model.eval()
    total, right = 0, 0
    for images, labels in loader:
        output = model(images)
        total += F.nll_loss(output, labels, reduction="sum").item()
        right += output.argmax(dim=1).eq(labels).sum().item()
    print(f"test loss: {total / len(loader.dataset):.4f}, right: {right}/{len(loader.dataset)}")


if __name__ == "__main__":
    torch.manual_seed(15)
    plain = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.2,), (0.3,))])
    varied = transforms.Compose([transforms.RandomCrop(28, padding=1), transforms.RandomHorizontalFlip(0.1), plain])
    train_loader = torch.utils.data.DataLoader(datasets.MNIST("data", transform=varied), batch_size=25, shuffle=True)
    test_loader = torch.utils.data.DataLoader(datasets.MNIST("data", train=False, transform=plain), batch_size=64)
    grid = utils.make_grid(next(iter(train_loader))[0], nrow=5, normalize=True)
    print(grid.shape, grid.mean())
    model = Net()
    optimizer = optim.SGD(model.parameters(), lr=0.03, momentum=0.9)
    for _ in range(2):
        train(model, train_loader, optimizer)
        test(model, test_loader)
