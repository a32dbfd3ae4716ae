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
from problems import COURSE, FURTHER
from timing import in_own_process
from tqdm import tqdm

OURS, PROBLEMS = "tinygrad_edu", COURSE | FURTHER


def measure(args):
    """For each problem and peer, every time taken. The peers take turns, so a slow spell falls on all."""
    samples = defaultdict(list)
    turns = [(name, peer) for _ in range(args.rounds) for name in args.problems for peer in args.peers]
    with tempfile.TemporaryDirectory() as folder:
        for name, peer in tqdm(turns, leave=False):
            job = Path(__file__).with_name("one.py"), peer, name, args.scale, args.seconds, Path(folder, f"{name}.npz")
            samples[name, peer] += in_own_process(*job, threads=args.threads)
    return {key: np.percentile(found, [50, 25, 75]) for key, found in samples.items() if found}


def table(args, results, speedups):
    def cell(key):
        median, low, high = results.get(key, [None] * 3)
        return "" if median is None else f"{median:,.0f} ±{(high - low) / 2 / median:.0%}"

    rows = [["Step", "× PyTorch", "Target", *args.peers], ["---", *["--:"] * (2 + len(args.peers))]]
    for name in args.problems:
        ratio = f"**{speedups[name]:.2f}**" if speedups else ""
        rows.append([PROBLEMS[name].title, ratio, f"{PROBLEMS[name].target}", *(cell((name, p)) for p in args.peers)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += ["", "Median µs per step, ± half the interquartile range."]
    if COURSE.keys() <= speedups.keys():
        lines[-1] += f" Geometric mean of the first nine: **{geometric_mean(speedups[name] for name in COURSE):.2f}×**."
    cpu = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu.read_text() if cpu.exists() else "")
    packages = sorted({PEERS[peer][1] for peer in args.peers} | {"numpy"})
    lines.append(
        f"{model[1] if model else platform.processor()}, {platform.system()}, {args.threads} threads, batch scale "
        f"{args.scale:g}, Python {platform.python_version()}, "
        + ", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages)
    )
    return "\n".join(lines) + ".\n"


def chart(speedups):
    figure = Figure((8.5, 1.3 + 0.36 * len(speedups)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="#444444", linewidth=1)
    ratios = np.array(list(speedups.values()))
    bars = axes.barh(range(len(ratios)), ratios - 1, 0.62, left=1, color=np.where(ratios >= 1, "#0072B2", "#D55E00"))
    axes.bar_label(bars, [f"{ratio:.2f}×" for ratio in ratios], padding=4, fontweight="bold")
    axes.set_yticks(range(len(ratios)), [PROBLEMS[name].title for name in speedups])
    axes.set_xscale("log")
    axes.set_xticks([0.25, 0.5, 1, 2, 4], ["¼×", "½×", "PyTorch", "2×", "4×"])
    axes.set(xlim=(min(0.33, ratios.min() / 1.3), max(4.2, ratios.max() * 1.3)), ylim=(len(ratios) - 0.4, -0.6))
    axes.set_title("Speed of a training step, as a multiple of PyTorch eager's", loc="left")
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
    parser.add_argument("--peers", nargs="+", choices=installed, default=installed)
    parser.add_argument("--scale", type=float, default=1, help="multiply each batch size by this")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.6, help="of timing, for each peer in each round")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--out", type=Path, default=Path("output"))
    args = parser.parse_args()
    args.peers = list(dict.fromkeys([OURS, *args.peers]))  # first, since the others are checked against it
    args.out.mkdir(parents=True, exist_ok=True)

    results = measure(args)
    compared = args.problems if "PyTorch" in args.peers else []
    speedups = {name: results[name, "PyTorch"][0] / results[name, OURS][0] for name in compared}
    print(text := table(args, results, speedups))
    (args.out / "speed.md").write_text(text, "utf-8")
    if speedups:
        chart(speedups).savefig(args.out / "speed.png")
    print(f"Saved in {args.out}")


if __name__ == "__main__":
    main()
