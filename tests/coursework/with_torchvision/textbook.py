"""A textbook's helper module. Every chapter imports it, and it imports torchvision whether or not they need that."""

import torch
import torchvision
from torch.utils import data
from torchvision import transforms


def load_clothes(batch_size, resize):
    steps = transforms.Compose([transforms.Resize(resize), transforms.ToTensor()])
    parts = [torchvision.datasets.FashionMNIST("data", train, steps, download=False) for train in (True, False)]
    return [data.DataLoader(part, batch_size, shuffle=part.train) for part in parts]


def accuracy(net, batches):
    with torch.no_grad():
        return torch.cat([net(X).argmax(axis=1) == y for X, y in batches]).float().mean().item()


def sgd(parameters, lr):
    with torch.no_grad():
        for parameter in parameters:
            parameter -= lr * parameter.grad
            parameter.grad.zero_()
