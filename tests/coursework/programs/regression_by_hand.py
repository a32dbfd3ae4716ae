"""Linear regression with parameters made by hand, and every spelling of the update."""

import random

import torch

torch.manual_seed(1)
random.seed(1)

true_w = torch.tensor([2.0, -3.0, 0.5])
features = torch.normal(0, 1, (200, 3))
labels = torch.matmul(features, true_w) + 1.5
labels += torch.normal(0, 0.01, labels.shape)
print("first example:", features[0], labels[0])


def batches(size):
    order = list(range(len(features)))
    random.shuffle(order)
    for start in range(0, len(order), size):
        picked = torch.tensor(order[start : start + size])
        yield features[picked], labels[picked]


def through_data(p, lr):
    p.data -= lr * p.grad.data
    p.grad.data.zero_()


def under_no_grad(p, lr):
    with torch.no_grad():
        p -= lr * p.grad
        p.grad.zero_()


@torch.no_grad()
def through_a_slice(p, lr):
    p[:] -= lr * p.grad
    p.grad = None


for update in (through_data, under_no_grad, through_a_slice):
    w = torch.normal(0, 0.01, size=(3, 1), requires_grad=True)
    b = torch.zeros(1, requires_grad=True)
    for epoch in range(3):
        for X, y in batches(16):
            guess = X @ w + b
            loss = (guess - y.reshape(guess.shape)) ** 2 / 2
            loss.mean().backward()
            for p in (w, b):
                update(p, 0.05)
        print(f"{update.__name__}, epoch {epoch + 1}: loss {float(loss.detach().mean()):.6f}")
    print(w, b, w.shape, w.dtype)
