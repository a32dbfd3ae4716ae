"""Everything besides the training step: whole processes, loading, op families, and growth with size."""

import importlib
import importlib.util
import json
import statistics
import subprocess
import sys
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
from peers import eager
from problems import problem
from timing import in_own_process, times

OURS = "tinygrad_edu"
PACKAGES = [OURS, *["torch"] * bool(importlib.util.find_spec("torch"))]

DIGITS_FILE = str(Path(importlib.util.find_spec(OURS).origin).with_name("datasets") / "digits.csv")
DIGITS = """
import resource, numpy as np, {package} as T
table = np.loadtxt({path!r}, delimiter=",", skiprows=1, dtype="float32")
data = T.utils.data.TensorDataset(T.tensor(table[:, :-1] / 16), T.tensor(table[:, -1]).long())
net = T.nn.Sequential(T.nn.Linear(64, 32), T.nn.ReLU(), T.nn.Linear(32, 10))
optimizer = T.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(20):
    for X, y in T.utils.data.DataLoader(data, 32, shuffle=True):
        optimizer.zero_grad()
        T.nn.functional.cross_entropy(net(X), y).backward()
        optimizer.step()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
IMPORT = "import numpy, time; start = time.perf_counter(); import {package}; print((time.perf_counter() - start) * 1e3)"


def families(T, n):
    """Functions of an n × n matrix, each timed forward and backward."""
    F, rows, other = T.nn.functional, T.randint(0, n, (n,)), T.randn(n, n)
    return {
        "add and multiply": lambda x: x * other + other[0],
        "exp, log, sigmoid": lambda x: x.sigmoid().log().exp(),
        "power": lambda x: x**2 + x**3,
        "where, clamp": lambda x: T.where(other > 0, x, x.clamp(-1, 1)),
        "gelu": F.gelu,
        "mean, var": lambda x: x.mean(0) + x.var(1),
        "max along a dim": lambda x: x.max(1).values,
        "softmax": lambda x: x.softmax(1),
        "sort": lambda x: x.sort(1).values,
        "matmul": lambda x: x @ other,
        "transpose, cat": lambda x: T.cat([x.T, x]).reshape(-1),
        "embedding": lambda x: F.embedding(rows, x),
        "dropout": F.dropout,
        "layer_norm": lambda x: F.layer_norm(x, (n,)),
        "max_pool2d": lambda x: F.max_pool2d(x.reshape(n // 16, n // 16, 16, 16), 2),
    }


def side_by_side(T):
    def differentiated(function, n):
        x = T.randn(n, n, requires_grad=True)
        weights = T.ones_like(function(x))
        return lambda: T.autograd.grad(function(x), x, weights)

    data = T.utils.data.TensorDataset(T.rand(60_000, 1, 28, 28), T.randint(0, 10, (60_000,)))
    jobs = {"DataLoader epoch, 60,000 × 28 × 28": lambda: sum(1 for _ in T.utils.data.DataLoader(data, 256, True))}
    for name in ("Adam", "RMSprop", "Adagrad", "Adadelta"):
        jobs[f"{name} step, MLP 64-32-10"] = eager.build(problem("mlp-small"), T, name)[0]
    jobs["Adam step, MLP 784-256-10"] = eager.build(problem("mlp-large"), T, "Adam")[0]
    for n in (32, 512):
        jobs |= {f"{name}, {n} × {n}": differentiated(function, n) for name, function in families(T, n).items()}
    return {name: statistics.median(times(job, 0.15)) for name, job in jobs.items()}


def growth(tg):
    """For each job, its size, and its µs and peak bytes at that size and at ten times it."""

    def chain(n):
        return eager.chain(tg.tensor(0.99, requires_grad=True), tg.tensor(0.01, requires_grad=True), n // 3)

    def fill(n):
        x, out = tg.ones(n, 32, 32, requires_grad=True), tg.zeros(n, 32, 32)
        for t in range(n):
            out[t] = x[t].tanh()
        out.sum().backward()

    def count(n):
        counts = tg.zeros(n // 10, 100)
        for i in range(n):
            counts[i // 10, i % 100] += 1

    mlp, rnn, text = tg.models.MLP(64, 32, 10), tg.nn.RNN(28, 32), tg.datasets.corpus() * 10

    def ngrams(n):
        vocabulary = tg.text.Vocabulary(text[:n])
        ids = vocabulary.encode(text[:n])
        tg.text.perplexity(tg.text.NGramModel(ids, len(vocabulary), 3), ids)

    jobs = {
        "MLP, by batch": (1000, lambda n: mlp(tg.ones(n, 64)).sum().backward()),
        "nn.RNN, by steps": (100, lambda n: rnn(tg.ones(n, 32, 28))[0].sum().backward()),
        "a chain, by ops": (20_000, lambda n: chain(n).backward()),
        "`out[t] = f(x[t])`, by steps": (300, fill),
        "`counts[i, j] += 1`, by updates and table size": (3000, count),
        "trigram model and perplexity, by characters": (100_000, ngrams),
        "`draw` to SVG, by ops": (2000, lambda n: tg.draw(chain(n)).pipe(format="svg")),
        "`explain` as text, by ops": (1000, lambda n: str(tg.explain(chain(n)))),
        "`gradcheck`, by elements": (10_000, lambda n: tg.gradcheck(tg.tanh, tg.randn(n, requires_grad=True))),
    }
    found = {}
    for name, (size, job) in jobs.items():
        found[name] = [size]
        for n in (size, 10 * size):
            taken = min(timeit.repeat(lambda job=job, n=n: job(n), "import gc; gc.enable()", number=1, repeat=2)) * 1e6
            tracemalloc.start()
            job(n)
            found[name].append([taken, tracemalloc.get_traced_memory()[1]])
            tracemalloc.stop()
    return found


def process(code):
    """The medians, over five runs, of the seconds that a program takes and of the number that it prints."""
    runs = []
    for _ in range(5):
        start = time.perf_counter()
        printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
        runs.append([time.perf_counter() - start, float(printed)])
    return np.median(runs, axis=0)


def print_table(*rows):
    header, *body = rows
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] + ["--:"] * (len(header) - 1), *body]), sep="\n")


def main():
    columns = []
    for package in PACKAGES:
        seconds, megabytes = process(DIGITS.format(package=package, path=DIGITS_FILE))
        column = {"train the digits MLP, whole process, ms": seconds * 1e3, "its peak memory, MiB": megabytes}
        column["import, beyond NumPy, ms"] = process(IMPORT.format(package=package))[1]
        columns.append(
            column | {f"{name}, µs": t for name, t in in_own_process(__file__, "side_by_side", package).items()}
        )
    rows = [
        [name, *(f"{c[name]:,.0f}" for c in columns), f"{columns[-1][name] / columns[0][name]:.2f}"]
        for name in columns[0]
    ]
    print_table(["", *PACKAGES, "ratio"], *rows)

    rows = []
    for name, (size, (t, peak), (t10, peak10)) in in_own_process(__file__, "growth", OURS).items():
        rows.append([name, f"{size:,}", f"{t / 1e3:,.1f}", f"{t10 / t:.1f}×", f"{peak10 / peak:.1f}×"])
    print_table(["", "size", "ms", "time at 10× the size", "memory at 10×"], *rows)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(globals()[sys.argv[1]](importlib.import_module(sys.argv[2]))))
    else:
        main()
