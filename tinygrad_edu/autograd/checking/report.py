"""What a check found, as text for a terminal and as HTML for a notebook."""

import html
from dataclasses import dataclass, field

from ...tensor.printing import style


@dataclass(eq=False, repr=False)
class Report:
    """The result of `gradcheck`. It is true if the check passed."""

    verdict: str = "passed"  # or "failed", or "inconclusive"
    headline: str = ""
    order: int = 1  # of the last derivative that was checked
    checked: int = 0  # input elements whose gradient was confirmed
    kinks: int = 0  # elements that were skipped, since the function has no one slope there
    noisy: int = 0  # elements whose gradient agrees, but only within a wide margin
    error: float = 0  # relative: the worst among those confirmed, or that of the wrong one
    op: str | None = None  # the op whose rule is wrong
    pattern: str | None = None  # how it is wrong, where that is plain
    element: str | None = None  # the input element whose gradient is wrong
    autograd: float | None = None
    measured: float | None = None
    rows: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __eq__(self, other: object) -> bool:
        return bool(self) is other or self is other  # PyTorch's gradcheck returns a bool

    def __repr__(self) -> str:
        width = max((len(label) for label, _ in self.rows), default=0)
        table = [f"    {label:{width}}  {value}" for label, value in self.rows]
        return "\n".join([f"Gradient check {self.verdict}: {self.headline}", *table, *self.notes])

    def __str__(self) -> str:
        return "True" if self and style.package == "torch" else repr(self)  # coursework prints the result

    def _repr_html_(self) -> str:
        colour = {"passed": "#2e9e5b", "failed": "#d64541"}.get(self.verdict, "#d99a1c")
        cell = '<td style="text-align:left;padding:1px 1em">'
        rows = "".join(
            f"<tr>{cell}{html.escape(a)}</td>{cell}<code>{html.escape(b)}</code></td></tr>" for a, b in self.rows
        )
        notes = "".join(f'<div style="white-space:pre-wrap">{html.escape(note)}</div>' for note in self.notes)
        return (
            f'<div style="border-left:4px solid {colour};padding:4px 12px;line-height:1.5">'
            f'<b style="color:{colour}">Gradient check {self.verdict}:</b> {html.escape(self.headline)}'
            f'<table style="margin:4px 0">{rows}</table>{notes}</div>'
        )


class GradcheckError(RuntimeError, AssertionError):
    """A check did not pass. To PyTorch that is a RuntimeError, and to a test an AssertionError."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class NothingToCheck(ValueError):
    """There is no gradient, so a pass would mean nothing."""
