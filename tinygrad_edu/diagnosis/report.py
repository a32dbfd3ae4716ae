"""`diagnose`, and its report in words and as a picture."""

import contextlib
import io
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..tensor.modes import mode
from ..viz.printing import printable
from .causes import judge
from .records import Finding, Run
from .watching import Recorder

SHOWN = 4  # runs
PANELS = {"activations": "Activations", "gradient": "Gradient at the output", "update": "Update ÷ weights"}


@dataclass(repr=False)
class Report:
    """What `diagnose` found. `findings` has the root cause first, and is empty for a healthy run."""

    findings: list[Finding] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)  # the longest first

    def __repr__(self) -> str:
        lines = ["Diagnosis" if self.findings else "Diagnosis: no fault found."]
        for run in (run for run in self.runs[:SHOWN] if run.steps > 1):
            lines.append(f"In {run.steps} steps the loss went from {run.first_loss:.3g} to {run.samples[-1].loss:.3g}.")
        for number, found in enumerate(self.findings, 1):
            lines += ["", f"{number}. {found.cause.capitalize()}", textwrap.indent(found.where.strip(), "   ")]
            symptoms = [f"It led to {symptom.cause}: {symptom.evidence}" for symptom in found.symptoms]
            for text in (found.evidence, *symptoms, f"Remedy: {found.remedy}"):
                lines += textwrap.wrap(text, 100, initial_indent="   ", subsequent_indent="   ")
        return "\n".join(lines)

    def save(self, path: Any) -> None:
        """Save the picture, as PNG, SVG or PDF by the path's ending. It has a row for each of the longest runs."""
        from matplotlib import colormaps, figure  # slow to load, and most reports are only read

        runs = self.runs[:SHOWN]
        picture = figure.Figure((13, 3 * len(runs) + 0.4), layout="constrained")
        picture.suptitle(", ".join(found.cause for found in self.findings).capitalize() or "No fault found")
        for row, run in enumerate(runs):
            steps, layers = [sample.step for sample in run.samples], run.samples[0].layers
            scale = "log" if any(sample.loss > 20 * run.first_loss > 0 for sample in run.samples) else "linear"
            loss = picture.add_subplot(len(runs), 4, 4 * row + 1, title="Loss", xlabel="step", yscale=scale)
            loss.plot(steps, [sample.loss for sample in run.samples], color="black")
            for column, (measure, title) in enumerate(PANELS.items() if layers else [], 2):
                panel = picture.add_subplot(len(runs), 4, 4 * row + column, title=title, yscale="log", sharex=loss)
                for depth, p in enumerate(layers):
                    # A log scale has no place for 0, so the line stops there.
                    sizes = [getattr(sample.layers.get(p), measure, 0) or float("nan") for sample in run.samples]
                    panel.plot(steps, sizes, color=colormaps["viridis"](depth / len(layers)), label=p.name)
                panel.set(xlabel="step", ylim=(panel.get_ylim()[0] / 4, panel.get_ylim()[1] * 4))  # for plain ticks
            if layers:
                panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=1 + len(layers) // 12)
        picture.savefig(path)

    def _repr_png_(self) -> bytes:
        self.save(file := io.BytesIO())
        return file.getvalue()


@contextlib.contextmanager
def diagnose() -> Iterator[Report]:
    """Watch the training inside this block, and at its end print why the model does not learn."""
    mode.watcher = recorder = Recorder(mode.watcher)
    try:
        yield (report := Report())
    finally:
        mode.watcher = recorder.replaced
        recorder.finish()
        report.runs = sorted((run for run in recorder.runs.values() if run.samples), key=lambda run: -run.steps)
        report.findings = judge(report.runs, recorder.found)
        print(printable(repr(report)))
        if type(sys.stdout).__module__.startswith("ipykernel") and report.runs:  # a notebook shows the picture too
            sys.modules["IPython.display"].display(report)
