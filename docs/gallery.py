"""Rebuild the pictures of the docs: python docs/gallery.py [FOLDER] [--no-lessons]

It draws those of drawing.md. Then it runs each lesson that a page shows a picture from, which takes minutes.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn

ROOT = Path(__file__).resolve().parents[1]


def neuron(folder):
    x = tg.tensor(2.0)
    w = tg.tensor(-0.5, requires_grad=True)
    b = tg.tensor(1.5, requires_grad=True)
    z = w * x + b
    a = z.sigmoid()
    loss = -a.log()
    loss.backward()
    tg.draw(loss, folder / "gallery_neuron.svg")
    tg.draw(loss, folder / "gallery_worksheet.svg", blank="gradients")


def logistic_regression(folder):
    X = tg.tensor([[1.0, 2.0], [2.0, -1.0], [-1.5, 0.5]])
    y = tg.tensor([1.0, 0.0, 1.0])
    w = tg.tensor([0.5, -0.25], requires_grad=True)
    b = tg.tensor(0.1, requires_grad=True)
    z = X @ w + b
    a = z.sigmoid()
    L = -(y * a.log() + (1 - y) * (1 - a).log()).mean()
    tg.draw(L, folder / "gallery_logistic.svg")


def mlp(folder):
    net = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    X, y = tg.randn(16, 64), tg.randint(0, 10, (16,))
    logits = net(X)
    loss = F.cross_entropy(logits, y)
    loss.backward()
    tg.draw(loss, folder / "gallery_mlp.svg")
    tg.draw(loss, folder / "gallery_mlp_collapsed.svg", depth=0)


def lenet(folder):
    net = nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10),
    )  # fmt: skip
    X, y = tg.rand(8, 1, 28, 28), tg.randint(0, 10, (8,))
    logits = net(X)
    loss = F.cross_entropy(logits, y)
    tg.draw(loss, folder / "gallery_lenet.svg")


class Head(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))

    def forward(self, x):
        _, tokens, width = x.shape
        q, k, v = self.query(x), self.key(x), self.value(x)
        scores = q @ k.transpose(1, 2) / width**0.5
        future = tg.ones(tokens, tokens).tril() == 0
        weights = scores.masked_fill(future, -tg.inf).softmax(-1)
        return weights @ v


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm1, self.head, self.norm2 = nn.LayerNorm(width), Head(width), nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        x = x + self.head(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class GPT(nn.Module):
    def __init__(self, vocabulary, tokens, width):
        super().__init__()
        self.token, self.position = nn.Embedding(vocabulary, width), nn.Embedding(tokens, width)
        self.blocks = nn.Sequential(Block(width), Block(width))
        self.norm, self.output = nn.LayerNorm(width), nn.Linear(width, vocabulary)

    def forward(self, ids):
        places = tg.arange(ids.shape[1])
        embedded = self.token(ids) + self.position(places)
        features = self.blocks(embedded)
        return self.output(self.norm(features))


def attention(folder):
    head, x = Head(16), tg.randn(2, 8, 16)
    out = head(x)
    loss = (out**2).mean()
    tg.draw(loss, folder / "gallery_attention.svg")


def two_block_gpt(folder):
    gpt = GPT(vocabulary=65, tokens=8, width=16)
    ids, targets = tg.randint(0, 65, (2, 8)), tg.randint(0, 65, (16,))
    logits = gpt(ids)
    loss = F.cross_entropy(logits.view(16, 65), targets)
    tg.draw(loss, folder / "gallery_gpt.svg")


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


def gallery(folder):
    for example in (neuron, logistic_regression, mlp, lenet, attention, two_block_gpt, rnn, nan_hunt, broadcast_slip):
        tg.manual_seed(0)
        with np.errstate(all="ignore"):  # the NaN is made on purpose
            example(folder)


def lessons(folder):
    pages = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    shown = set(re.findall(r"images/(lesson_\d+_\w+\.\w+)", pages))
    with tempfile.TemporaryDirectory() as output:
        for number in sorted({name.split("_")[1] for name in shown}):
            (lesson,) = ROOT.glob(f"demos/{number}_*.py")
            print(f"Running {lesson.name}", flush=True)
            subprocess.run([sys.executable, lesson, "--out", output], check=True, stdout=subprocess.DEVNULL)
        for name in shown:
            shutil.copy(Path(output, name), folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs" / "images")
    parser.add_argument("--no-lessons", action="store_true")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    gallery(args.folder)
    if not args.no_lessons:
        lessons(args.folder)
