"""Time one peer on one problem, and print the result: one.py PEER PROBLEM SCALE SECONDS REFERENCE OPTIMIZER."""

import functools
import importlib
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from peers import PEERS
from problems import problem
from timing import times


def measure(peer, name, scale, seconds, reference, optimizer="SGD"):
    """The first peer to come saves its loss and gradients. Any other is timed only if it equals them."""
    module, package = PEERS[peer]
    build, timed = importlib.import_module(f"peers.{module}").build, problem(name, float(scale))
    if optimizer != "SGD":
        if module not in ("eager", "compiled"):
            return []
        build = functools.partial(build, optimizer=optimizer)
    # In float32, rounding can tip a near tie in pooling, and send a gradient to another pixel.
    checked = replace(timed, dtype="float64") if timed.example else timed
    built = build(checked, importlib.import_module(package))
    if not built:
        return []
    step, gradients = built
    for _ in range(4):  # by the last of these, a compiled step is being replayed
        loss = step()
    results = [np.array(loss.item() if hasattr(loss, "item") else loss), *map(np.array, gradients())]
    if not Path(reference).exists():
        np.savez(reference, *results)
    # A bias before a batch norm has a gradient of 0, of which each peer computes only its own rounding error.
    rounding = 1e-12 * max(np.abs(gradient).max() for gradient in results[1:])
    for got, want in zip(results, np.load(reference).values(), strict=True):
        if got.shape != want.shape or not np.abs(got - want).max() <= 1e-3 * np.abs(want).max() + rounding:
            sys.exit(f"{peer} does not compute the same loss and gradients on {name}, so it is not timed.")
    if checked is not timed:
        step, _ = build(timed, importlib.import_module(package))
        step(), step()
    return times(step, float(seconds))


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
