"""Time a training step on every installed peer, and write a table and a chart."""

import argparse
import importlib.metadata
import importlib.util
import os
import platform
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from matplotlib.figure import Figure
from peers import PEERS
from problems import COURSE, GPTS, PROBLEMS
from threadpoolctl import threadpool_info
from timing import in_own_process
from tqdm import tqdm

OURS = {"ordinary": "tinygrad_edu", "compiled": "compiled"}
GROUPS = {
    "the nine course models": list(COURSE),
    "those and the two GPTs": [*COURSE, *GPTS],
    "the eight without scalars or nn.RNN": [name for name in COURSE | GPTS if not name.startswith(("scalar", "rnn"))],
}


def measure(args):
    """For each problem and peer, every time taken. The peers take turns, so a slow spell falls on all."""
    samples = defaultdict(list)
    turns = [(name, peer) for _ in range(args.rounds) for name in args.problems for peer in args.peers]
    with tempfile.TemporaryDirectory() as folder:
        for name, peer in tqdm(turns, leave=False):
            job = peer, name, args.scale, args.seconds, Path(folder, f"{name}.npz"), args.optimizer
            samples[name, peer] += in_own_process(Path(__file__).with_name("one.py"), *job, threads=args.threads)
    return {key: np.percentile(found, [50, 25, 75]) for key, found in samples.items() if found}


def speedups(results, ours, other):
    """For each problem that both took part in, how many times as fast as the other peer ours is."""
    names = [name for name, peer in results if peer == other and (name, OURS[ours]) in results]
    return {name: results[name, other][0] / results[name, OURS[ours]][0] for name in names}


def markdown(header, rows):
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def report(args, results):
    def ratios(name):
        found = [speedups(results, ours, "PyTorch").get(name) for ours in OURS]
        return ["" if ratio is None else f"**{ratio:.2f}**" for ratio in found]

    def time(name, peer):
        median, low, high = results.get((name, peer), [None] * 3)
        return "" if median is None else f"{median:,.0f} ±{(high - low) / 2 / median:.0%}"

    header = ["Step", *(f"{ours}, × PyTorch" for ours in OURS), *args.peers]
    rows = [[PROBLEMS[name].title, *ratios(name), *(time(name, peer) for peer in args.peers)] for name in args.problems]
    parts = [markdown(header, rows), f"Median µs per step, ± half the interquartile range. {setting(args)}\n"]

    pairs = [("ordinary", "PyTorch"), ("compiled", "PyTorch"), ("compiled", "JAX jit"), ("compiled", "torch.compile")]
    found = {f"{ours}, × {other}": speedups(results, ours, other) for ours, other in pairs if other in args.peers}
    means = [
        [group, *(f"{geometric_mean(map(ratio.get, names)):.2f}" for ratio in found.values())]
        for group, names in GROUPS.items()
        if found and all(ratio.keys() >= set(names) for ratio in found.values())
    ]
    return "\n".join(parts + [markdown(["Geometric mean of", *found], means)] * bool(means))


def setting(args):
    cpu = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu.read_text() if cpu.exists() else "")
    kernels = [f"{pool['internal_api']} kernel {pool.get('architecture')}" for pool in threadpool_info()]
    packages = sorted({PEERS[peer][1] for peer in args.peers} - {"tinygrad_edu"} | {"numpy"})
    facts = [args.optimizer, f"batch scale {args.scale:g}", model[1] if model else platform.processor()]
    facts += [platform.system(), f"{args.threads} threads", *kernels, f"Python {platform.python_version()}"]
    return ", ".join(facts + [f"{package} {importlib.metadata.version(package)}" for package in packages]) + "."


def chart(results):
    found = {ours: speedups(results, ours, "PyTorch") for ours in OURS}
    names = list(found["ordinary"])
    figure = Figure((9, 1.4 + 0.46 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="#444444", linewidth=1)
    for ours, shift, colour in ("ordinary", -0.2, "#56B4E9"), ("compiled", 0.2, "#005A8C"):
        ratios = np.array(list(found[ours].values()))
        places = [names.index(name) + shift for name in found[ours]]
        bars = axes.barh(places, ratios - 1, 0.38, left=1, color=colour, label=ours)
        axes.bar_label(bars, [f"{ratio:.1f}×" if ratio > 2 else f"{ratio:.2f}×" for ratio in ratios], padding=4, size=9)
    axes.set_yticks(range(len(names)), [PROBLEMS[name].title for name in names])
    axes.set_xscale("log")
    axes.set_xticks([0.5, 1, 2, 4, 8, 16, 32], ["½×", "PyTorch", "2×", "4×", "8×", "16×", "32×"])
    every = [ratio for ratios in found.values() for ratio in ratios.values()]
    axes.set(xlim=(min(0.4, min(every) / 1.8), max(every) * 1.7), ylim=(len(names) - 0.4, -0.6))
    axes.set_title("Speed of a training step, as a multiple of PyTorch eager's", loc="left")
    axes.legend(loc="lower right", frameon=False)
    axes.tick_params(which="both", length=0, labelleft=True)
    axes.minorticks_off()
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color="#EEEEEE")
    axes.set_axisbelow(True)
    return figure


def main():
    installed = [peer for peer, (_, package) in PEERS.items() if importlib.util.find_spec(package)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--peers", nargs="+", choices=installed, default=[p for p in installed if p != "torch.compile"])
    parser.add_argument("--optimizer", default="SGD", help="the peers that are written by hand have only SGD")
    parser.add_argument("--scale", type=float, default=1, help="multiply each batch size by this")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.6, help="of timing, for each peer in each round")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--out", type=Path, default=Path("output"))
    args = parser.parse_args()
    args.peers = list(dict.fromkeys([*OURS.values(), *args.peers]))  # first, since the others are checked against it
    args.out.mkdir(parents=True, exist_ok=True)

    results = measure(args)
    print(text := report(args, results))
    (args.out / "speed.md").write_text(text, "utf-8")
    if "PyTorch" in args.peers:
        chart(results).savefig(args.out / "speed.png")
    print(f"Saved in {args.out}")


if __name__ == "__main__":
    main()
