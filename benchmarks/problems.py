"""What every peer is asked to do: the same data and starting weights, as float32 arrays in PyTorch's layout."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

LR = 1e-7  # the update is computed in full, but thousands of steps leave the problem as it was


@dataclass(frozen=True)
class Problem:
    title: str
    kind: str
    batch: int = 32
    inputs: int = 28
    hidden: int = 0
    classes: int = 28
    steps: int = 35
    example: tuple[int, ...] = ()  # the shape of one input, for the kinds in peers/networks.py
    dtype: str = "float32"  # of those inputs

    def weights(self):
        """The list of starting weights, or None for the networks that draw their own."""
        rng, d, h, c = np.random.default_rng(0), self.inputs, self.hidden, self.classes
        if self.kind == "scalar":
            return [np.float32(0.99), np.float32(0.01)]
        if self.example:
            return None
        gates = {"RNN": 1, "GRU": 3, "LSTM": 4}.get(self.kind, 0)
        norm = [(h,), (h,)]
        block = [*norm, (3 * h, h), (3 * h,), (h, h), (h,), *norm, (4 * h, h), (4 * h,), (h, 4 * h), (h,)]
        shapes = {
            "logistic": [(1, d), (1,)],
            "softmax": [(c, d), (c,)],
            "mlp": [(h, d), (h,), (c, h), (c,)],
            "loop": [(d, h), (h, h), (h,), (c, h), (c,)],
            "gpt": [(c, h), (self.steps, h), *block, *block, *norm, (c, h), (c,)],
            "lenet": [(6, 1, 5, 5), (6,), (16, 6, 5, 5), (16,), (120, 400), (120,), (84, 120), (84,), (c, 84), (c,)],
        }.get(self.kind, [(gates * h, d), (gates * h, h), (gates * h,), (gates * h,), (c, h), (c,)])
        return [(rng.uniform(-1, 1, shape) / np.sqrt(max(shape))).astype(np.float32) for shape in shapes]

    def batches(self, convert=lambda array: array):
        """Four batches, over and over. `convert` makes each array into the peer's own kind, before any timing."""
        rng = np.random.default_rng(1)
        return itertools.cycle([tuple(map(convert, self._batch(rng))) for _ in range(4)])

    def _batch(self, rng):
        n, d, c = self.batch, self.inputs, self.classes
        if self.kind == "gpt":
            return rng.integers(c, size=(n, self.steps)), rng.integers(c, size=n * self.steps)
        if self.kind in ("loop", "RNN", "GRU", "LSTM"):  # one-hot symbols, and the next symbol for each
            symbols = rng.integers(d, size=(self.steps, n))
            return np.eye(d, dtype=np.float32)[symbols], rng.integers(c, size=self.steps * n)
        shape = self.example or ((1, 28, 28) if self.kind == "lenet" else (d,))
        X, y = rng.normal(size=(n, *shape)).astype(self.dtype), rng.integers(c, size=n)
        return X, y[:, None].astype(np.float32) if self.kind == "logistic" else y


COURSE = {
    "scalar": Problem("600 scalar ops", "scalar", steps=200),
    "logistic": Problem("logistic, 569 × 30", "logistic", batch=569, inputs=30, classes=2),
    "mlp-small": Problem("MLP 64-32-10, batch 32", "mlp", inputs=64, hidden=32, classes=10),
    "softmax": Problem("softmax 784-10, batch 256", "softmax", batch=256, inputs=784, classes=10),
    "mlp-large": Problem("MLP 784-256-10, batch 256", "mlp", batch=256, inputs=784, hidden=256, classes=10),
    "loop-32": Problem("RNN as a loop, 32 hidden", "loop", hidden=32),
    "loop-256": Problem("RNN as a loop, 256 hidden", "loop", hidden=256),
    "rnn-32": Problem("nn.RNN, 32 hidden", "RNN", hidden=32),
    "rnn-256": Problem("nn.RNN, 256 hidden", "RNN", hidden=256),
}
GPTS = {
    "gpt-64": Problem("GPT, width 64, 16 × 32 tokens", "gpt", batch=16, hidden=64, classes=65, steps=32),
    "gpt-128": Problem("GPT, width 128, 16 × 64 tokens", "gpt", batch=16, hidden=128, classes=65, steps=64),
}
FURTHER = {
    "gru-32": Problem("nn.GRU, 32 hidden", "GRU", hidden=32),
    "gru-256": Problem("nn.GRU, 256 hidden", "GRU", hidden=256),
    "lstm-32": Problem("nn.LSTM, 32 hidden", "LSTM", hidden=32),
    "lstm-96": Problem("nn.LSTM, 96 hidden", "LSTM", hidden=96),
    "lstm-256": Problem("nn.LSTM, 256 hidden", "LSTM", hidden=256),
    "lenet": Problem("LeNet, batch 128", "lenet", batch=128, classes=10),
    "cnn-28": Problem("two conv blocks, 48 × 1 × 28 × 28", "blocks", 48, hidden=16, classes=10, example=(1, 28, 28)),
    "cnn-64": Problem("two wide conv blocks, 4 × 3 × 64 × 64", "blocks", 4, hidden=48, classes=10, example=(3, 64, 64)),
    "transformer": Problem("transformer block, width 96, 12 × 48 tokens", "transformer", 12, example=(48, 96)),
    "vgg": Problem("VGG, 4 × 1 × 224 × 224", "vgg", 4, classes=10, example=(1, 224, 224)),
    "alexnet": Problem("AlexNet, 4 × 1 × 224 × 224", "alexnet", 4, classes=10, example=(1, 224, 224)),
}
PROBLEMS = COURSE | GPTS | FURTHER


def problem(name, scale=1.0):
    """A problem with its batch scaled. The scalar one has no batch, so its length is scaled."""
    found = PROBLEMS[name]
    size = "steps" if found.kind == "scalar" else "batch"
    return replace(found, **{size: max(1, round(getattr(found, size) * scale))})
