"""What every peer is asked to do: the same data and starting weights, as float32 arrays in PyTorch's layout."""

from dataclasses import dataclass, replace

import numpy as np

LR = 1e-7  # the update is computed in full, but thousands of steps leave the problem as it was


@dataclass(frozen=True)
class Problem:
    title: str
    kind: str
    target: float  # the speed that we aim for, as a multiple of PyTorch's
    batch: int = 32
    inputs: int = 28
    hidden: int = 0
    classes: int = 28
    steps: int = 35
    example: tuple[int, ...] = ()  # the shape of one input, for the kinds in peers/networks.py
    dtype: str = "float32"  # of those inputs

    def arrays(self):
        """X, y and the list of weights."""
        rng, n, d, h, c = np.random.default_rng(0), self.batch, self.inputs, self.hidden, self.classes
        if self.kind == "scalar":
            return None, None, [np.float32(0.99), np.float32(0.01)]
        if self.example:  # these networks draw their own weights
            return rng.normal(size=(n, *self.example)).astype(self.dtype), rng.integers(c, size=n), None
        gates = {"loop": 1, "RNN": 1, "GRU": 3, "LSTM": 4}.get(self.kind, 0)
        shapes = {
            "logistic": [(1, d), (1,)],
            "softmax": [(c, d), (c,)],
            "mlp": [(h, d), (h,), (c, h), (c,)],
            "loop": [(d, h), (h, h), (h,), (c, h), (c,)],
            "lenet": [(6, 1, 5, 5), (6,), (16, 6, 5, 5), (16,), (120, 400), (120,), (84, 120), (84,), (c, 84), (c,)],
        }.get(self.kind, [(gates * h, d), (gates * h, h), (gates * h,), (gates * h,), (c, h), (c,)])
        weights = [(rng.uniform(-1, 1, shape) / np.sqrt(max(shape))).astype(np.float32) for shape in shapes]
        if gates:  # one-hot symbols, and the next symbol for each
            X, y = np.eye(d)[rng.integers(d, size=(self.steps, n))], rng.integers(c, size=self.steps * n)
        else:
            X, y = rng.normal(size=(n, 1, 28, 28) if self.kind == "lenet" else (n, d)), rng.integers(c, size=n)
        return X.astype(np.float32), y[:, None].astype(np.float32) if self.kind == "logistic" else y, weights


COURSE = {
    "scalar": Problem("600 scalar ops", "scalar", 2.5, steps=200),
    "logistic": Problem("logistic, 569 × 30", "logistic", 4, batch=569, inputs=30, classes=2),
    "mlp-small": Problem("MLP 64-32-10, batch 32", "mlp", 3.5, inputs=64, hidden=32, classes=10),
    "softmax": Problem("softmax 784-10, batch 256", "softmax", 1.8, batch=256, inputs=784, classes=10),
    "mlp-large": Problem("MLP 784-256-10, batch 256", "mlp", 1.1, batch=256, inputs=784, hidden=256, classes=10),
    "loop-32": Problem("RNN as a loop, 32 hidden", "loop", 1.8, hidden=32),
    "loop-256": Problem("RNN as a loop, 256 hidden", "loop", 1.1, hidden=256),
    "rnn-32": Problem("nn.RNN, 32 hidden", "RNN", 2.8, hidden=32),
    "rnn-256": Problem("nn.RNN, 256 hidden", "RNN", 1.2, hidden=256),
}
FURTHER = {
    "gru-32": Problem("nn.GRU, 32 hidden", "GRU", 1.2, hidden=32),
    "gru-256": Problem("nn.GRU, 256 hidden", "GRU", 1.2, hidden=256),
    "lstm-32": Problem("nn.LSTM, 32 hidden", "LSTM", 0.6, hidden=32),
    "lstm-96": Problem("nn.LSTM, 96 hidden", "LSTM", 0.75, hidden=96),
    "lstm-256": Problem("nn.LSTM, 256 hidden", "LSTM", 0.6, hidden=256),
    "lenet": Problem("LeNet, batch 128", "lenet", 0.5, batch=128, classes=10),
    "cnn-28": Problem(
        "two conv blocks, 48 × 1 × 28 × 28", "blocks", 0.9, 48, hidden=16, classes=10, example=(1, 28, 28)
    ),
    "cnn-64": Problem(
        "two wide conv blocks, 4 × 3 × 64 × 64", "blocks", 0.9, 4, hidden=48, classes=10, example=(3, 64, 64)
    ),
    "transformer": Problem("transformer block, width 96, 12 × 48 tokens", "transformer", 1, 12, example=(48, 96)),
    "vgg": Problem("VGG, 4 × 1 × 224 × 224", "vgg", 0.6, 4, classes=10, example=(1, 224, 224)),
    "alexnet": Problem("AlexNet, 4 × 1 × 224 × 224", "alexnet", 0.6, 4, classes=10, example=(1, 224, 224)),
}


def problem(name, scale=1.0):
    """A problem with its batch scaled. The scalar one has no batch, so its length is scaled."""
    found = (COURSE | FURTHER)[name]
    size = "steps" if found.kind == "scalar" else "batch"
    return replace(found, **{size: max(1, round(getattr(found, size) * scale))})
