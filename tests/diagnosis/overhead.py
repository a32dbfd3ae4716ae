"""How much longer a run takes under `diagnose`: python -m tests.diagnosis.overhead"""

import time
from functools import partial

from tests.diagnosis.held_out import remembering
from tests.diagnosis.score import diagnosed
from tests.diagnosis.tuning import by_hand, mlp, train

RUNS = {
    "Logistic regression by hand, 455 × 30": partial(by_hand, "logistic", steps=1000),
    "Softmax regression 64-10, batch 32": partial(train, "softmax", steps=1000),
    "MLP 64-32-10, batch 32": partial(train, "mlp", steps=1000),
    "MLP 64-512-512-10, batch 128": partial(train, ("digits", lambda: mlp(64, 512, 512, 10)), steps=200, batch=128),
    "RNN as a loop, 24 hidden, 20 steps": partial(remembering, length=20),
    "CNN, batch 32": partial(train, "cnn", steps=300),
    "LSTM, batch 32": partial(train, "lstm", steps=300),
}


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, run in RUNS.items():
        plain, watched = zip(*[(seconds(run), seconds(partial(diagnosed, run))) for _ in range(3)], strict=True)
        print(f"| {name} | {min(watched) / min(plain):.1f}× |")
