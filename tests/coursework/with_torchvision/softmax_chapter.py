"""Softmax regression from scratch, through the textbook's helper module."""

import textbook
import torch
from torch.distributions.multinomial import Multinomial

torch.manual_seed(14)
print("a die, thrown 60 times:", Multinomial(60, torch.ones(6) / 6).sample())
train, test = textbook.load_clothes(batch_size=50, resize=(16, 16))
print(len(train), train.dataset.classes[:3], train.dataset[0][0].shape)
W, b = torch.normal(0, 0.01, size=(256, 10), requires_grad=True), torch.zeros(10, requires_grad=True)


def net(X):
    exponentials = torch.exp(X.reshape((-1, W.shape[0])) @ W + b)
    return exponentials / exponentials.sum(1, keepdims=True)


for epoch in range(3):
    for X, y in train:
        loss = -torch.log(net(X)[range(len(y)), y]).mean()
        loss.backward()
        textbook.sgd([W, b], lr=0.5)
    print(f"epoch {epoch + 1}, loss {float(loss):f}, accuracy {textbook.accuracy(net, test):.3f}")
