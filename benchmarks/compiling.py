"""What compiling costs: the time to build a program, peak memory, and a whole process beside JAX's."""

import gc
import importlib.util
import statistics
import time
import tracemalloc
from dataclasses import replace

from peers import compiled, eager
from problems import PROBLEMS
from timing import times
from wide import DIGITS_FILE, print_table, process

import tinygrad_edu as tg

START = """
import numpy as np
table = np.loadtxt({path!r}, delimiter=",", skiprows=1, dtype="float32")
pixels, labels, rng = table[:, :-1] / 16, table[:, -1].astype(int), np.random.default_rng(0)
"""
OURS = """
import tinygrad_edu as tg
net = tg.nn.Sequential(tg.nn.Linear(64, 32), tg.nn.ReLU(), tg.nn.Linear(32, 10))
optimizer, convert = tg.optim.SGD(net.parameters(), lr=0.1), tg.tensor

@tg.compile
def step(X, y):
    optimizer.zero_grad()
    loss = tg.nn.functional.cross_entropy(net(X), y)
    loss.backward()
    optimizer.step()
    return loss
"""
JAX = """
import jax, jax.numpy as jnp
params = [jnp.asarray(rng.uniform(-1, 1, shape) / 8, "float32") for shape in [(64, 32), (32,), (32, 10), (10,)]]
convert = np.asarray

def objective(params, X, y):
    scores = jax.nn.relu(X @ params[0] + params[1]) @ params[2] + params[3]
    return -jnp.take_along_axis(jax.nn.log_softmax(scores), y[:, None], 1).mean()

@jax.jit
def train(params, X, y):
    loss, grads = jax.value_and_grad(objective)(params, X, y)
    return loss, [p - 0.1 * g for p, g in zip(params, grads)]

def step(X, y):
    global params
    loss, params = train(params, X, y)
    return loss
"""
LOOP = """
for epoch in range(20):
    for rows in np.split(rng.permutation(len(table)), range(32, len(table), 32)):
        loss = step(convert(pixels[rows]), convert(labels[rows]))
print(loss.item())
"""


def build_time(problem):
    """The seconds that the first two calls take, beyond two plain steps, and those of a plain step."""
    plain = statistics.median(times(eager.build(problem, tg)[0], 0.3)) / 1e6
    taken = []
    for _ in range(3):
        step, start = compiled.build(problem, tg)[0], time.perf_counter()
        step(), step()
        taken.append(time.perf_counter() - start - 2 * plain)
    return statistics.median(taken), plain


def peak_memory(peer, problem):
    """The MiB beyond the weights and the data: in the first two calls, and in later ones with what those left."""
    step, peaks = peer.build(problem, tg)[0], []
    tracemalloc.start()
    for _ in range(2):
        step()
        step()
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        gc.collect()
        tracemalloc.reset_peak()
    tracemalloc.stop()
    return peaks


def main():
    names = (
        "logistic",
        "mlp-small",
        "mlp-large",
        "loop-32",
        "loop-256",
        "lstm-96",
        "gpt-64",
        "gpt-128",
        "lenet",
        "cnn-64",
    )
    problems = [PROBLEMS[name] for name in names]
    problems.insert(4, replace(PROBLEMS["loop-32"], title="the same, ten times as long", steps=350))
    rows = []
    for problem in problems:
        seconds, plain = build_time(problem)
        peaks = [f"{peak:.2f}" for peak in [peak_memory(eager, problem)[1], *peak_memory(compiled, problem)]]
        rows.append([problem.title, f"{seconds * 1e3:,.0f}", f"{seconds / plain:.0f}", *peaks])
    print_table(
        ["Step", "build, ms", "build, in ordinary steps", "peak MiB, ordinary", "while building", "replaying"], *rows
    )

    programs = {"tinygrad_edu, compiled": OURS} | ({"JAX jit": JAX} if importlib.util.find_spec("jax") else {})
    runs = {name: process(START.format(path=DIGITS_FILE) + code + LOOP) for name, code in programs.items()}
    print_table(
        ["Training the digits MLP", "whole process, ms"], *([name, f"{t * 1e3:,.0f}"] for name, (t, _) in runs.items())
    )


if __name__ == "__main__":
    main()
