"""Rebuild the pictures of drawing.md: python docs/gallery.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn


def neuron(folder):
    x = tg.tensor(2.0)
    w = tg.tensor(-0.5, requires_grad=True)
    b = tg.tensor(1.5, requires_grad=True)
    z = w * x + b
    a = z.sigmoid()
    loss = -a.log()
    loss.backward()
    tg.draw(loss, folder / "gallery_neuron.svg")


def logistic_regression(folder):
    X = tg.tensor([[1.0, 2.0], [2.0, -1.0], [-1.5, 0.5]])
    y = tg.tensor([1.0, 0.0, 1.0])
    w = tg.tensor([0.5, -0.25], requires_grad=True)
    b = tg.tensor(0.1, requires_grad=True)
    z = X @ w + b
    p = z.sigmoid()
    loss = F.binary_cross_entropy(p, y)
    tg.draw(loss, folder / "gallery_logistic.svg")


def mlp(folder):
    net = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    X, y = tg.randn(16, 64), tg.randint(0, 10, (16,))
    logits = net(X)
    loss = F.cross_entropy(logits, y)
    loss.backward()
    tg.draw(loss, folder / "gallery_mlp.svg")
    tg.draw(loss, folder / "gallery_mlp_collapsed.svg", depth=0)


def rnn(folder):
    W = (0.15 * tg.randn(16, 16)).requires_grad_()
    xs = tg.randn(35, 16)
    h = h0 = tg.zeros(16, requires_grad=True)
    for x in xs:
        h = (W @ h + x).tanh()
    loss = h.sum()
    tg.draw(loss, folder / "gallery_rnn.svg", names={"h0": h0})


def nan_hunt(folder):
    z = tg.tensor([0.5, -120.0, 2.0], requires_grad=True)
    y = tg.tensor([1.0, 0.0, 1.0])
    p = z.sigmoid()
    loss = -(y * p.log()).sum()
    tg.draw(loss, folder / "gallery_nan.svg")


def broadcast_slip(folder):
    X, y = tg.randn(3, 2), tg.tensor([1.0, 0.0, 2.0])
    w = tg.ones(2, 1, requires_grad=True)
    prediction = X @ w
    error = prediction - y
    loss = error.abs().mean()
    tg.draw(loss, folder / "gallery_broadcast.svg")


def main(folder):
    for example in (neuron, logistic_regression, mlp, rnn, nan_hunt, broadcast_slip):
        tg.manual_seed(0)
        with np.errstate(all="ignore"):  # the NaN is made on purpose
            example(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "images")
