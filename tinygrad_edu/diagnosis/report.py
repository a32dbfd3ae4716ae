"""`diagnose`, and its report in words and as a picture."""

import contextlib
import io
import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..tensor.modes import mode
from .causes import judge
from .records import Finding, Run
from .watching import Recorder

PANELS = {"activations": "Activations", "gradient": "Gradient at the output", "update": "Update ÷ weights"}


@dataclass(repr=False)
class Report:
    """What `diagnose` found. `findings` has the root cause first, and is empty for a healthy run."""

    findings: list[Finding] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    def __repr__(self) -> str:
        steps = sum(run.steps for run in self.runs)
        lines = [f"Diagnosis of {steps} backward passes: {'' if self.findings else 'no fault found.'}".strip()]
        for number, found in enumerate(self.findings, 1):
            lines += ["", f"{number}. {found.cause.capitalize()}", textwrap.indent(found.where.strip(), "   ")]
            symptoms = [f"It led to {symptom.cause}: {symptom.evidence}" for symptom in found.symptoms]
            for text in (found.evidence, *symptoms, f"Remedy: {found.remedy}"):
                lines += textwrap.wrap(text, 100, initial_indent="   ", subsequent_indent="   ")
        return "\n".join(lines)

    def save(self, path: Any) -> None:
        """Save the picture, as PNG, SVG or PDF by the path's ending. It has a row for each of the longest runs."""
        from matplotlib import colormaps, figure  # slow to load, and most reports are only read

        runs = sorted(self.runs, key=lambda run: -run.steps)[:3]
        picture = figure.Figure((13, 3 * len(runs) + 0.4), layout="constrained")
        picture.suptitle(", ".join(found.cause for found in self.findings).capitalize() or "No fault found")
        for row, run in enumerate(runs):
            loss, *panels = (picture.add_subplot(len(runs), 4, 4 * row + i + 1, xlabel="step") for i in range(4))
            steps, layers = [sample.step for sample in run.samples], run.samples[0].layers
            loss.plot(steps, [sample.loss for sample in run.samples], color="black")
            loss.set_title("Loss")
            for panel, (measure, title) in zip(panels, PANELS.items(), strict=True):
                for depth, p in enumerate(layers):
                    sizes = [getattr(sample.layers.get(p), measure, math.nan) for sample in run.samples]
                    panel.plot(steps, sizes, color=colormaps["viridis"](depth / len(layers)), label=p.name)
                panel.set(title=title, yscale="log")
            panels[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        picture.savefig(path)

    def _repr_png_(self) -> bytes:
        self.save(file := io.BytesIO())
        return file.getvalue()


@contextlib.contextmanager
def diagnose() -> Iterator[Report]:
    """Watch the training inside this block, and at its end print why the model does not learn."""
    outer, report = mode.watcher, Report()
    mode.watcher = recorder = Recorder(outer)
    try:
        yield report
    finally:
        mode.watcher = outer
        recorder.finish()
        report.runs = [run for run in recorder.runs.values() if run.samples]
        report.findings = judge(report.runs, recorder.found.values())
        print(report)
