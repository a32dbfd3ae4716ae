"""What a check found, as text for a terminal and as HTML for a notebook."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...tensor.printing import style


@dataclass(eq=False, repr=False)
class Report:
    """The result of `gradcheck`. It is true if the check passed."""

    verdict: str = "passed"  # or "failed", or "inconclusive"
    headline: str = ""  # a pass needs none
    notes: list[str] = field(default_factory=list)
    verdicts: dict[str, str] = field(default_factory=dict)  # for each parameter: "passed", "failed" or "unchecked"
    mistakes: dict[str, str] = field(default_factory=dict)  # for each parameter whose mistake is known, its name
    mistake: str | None = None  # the first of those on the way back
    op: str | None = None  # the op whose rule is wrong, or the step at which a derivation went wrong
    pattern: str | None = None  # how the numbers are wrong, where that is plain
    order: int = 1  # of the last derivative that was checked
    checked: int = 0  # input elements whose gradient was confirmed
    zeros: int = 0  # those among them whose slope is zero
    kinks: int = 0  # elements that were skipped, since the function has no one slope there
    noisy: int = 0  # elements whose gradient agrees, but only within a wide margin
    error: float = 0  # relative: the worst among those confirmed, or that of the wrong one
    element: str | None = None  # the input element whose gradient is wrong
    autograd: float | None = None
    measured: float | None = None
    rows: dict[str, str] = field(default_factory=dict)  # the evidence, as a table

    def named(self, verdict: str) -> list[str]:
        """The parameters that got this verdict."""
        return [name for name in self.verdicts if self.verdicts[name] == verdict]

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __eq__(self, other: object) -> bool:
        return bool(self) is other or self is other  # PyTorch's gradcheck returns a bool

    def __repr__(self) -> str:
        title, unchecked = f"Gradient check {self.verdict}", self.named("unchecked")
        if self and unchecked:
            title += f", but did not check {listed(unchecked)}"
        extent = f"{self.checked:,} element{'s' * (self.checked != 1)}{f' to order {self.order}' * (self.order > 1)}"
        headline = self.headline or f"{extent}, worst relative error {self.error:.1e}."
        verdicts = sorted(self.verdicts.values()) if len(self.verdicts) > 1 else []
        rows = {verdict: ", ".join(self.named(verdict)) for verdict in verdicts} | self.rows
        table = [f"    {label:{max(map(len, rows))}}  {value}" for label, value in rows.items()]
        return "\n".join([f"{title}: {headline}", *table, *self.notes])

    def __str__(self) -> str:
        return "True" if self and style.package == "torch" else repr(self)  # coursework prints the result

    def _repr_html_(self) -> str:
        colour = {"passed": "#2e9e5b", "failed": "#d64541", "inconclusive": "#d99a1c"}[self.verdict]
        first, newline, rest = html.escape(repr(self)).partition("\n")
        box = f"border-left:4px solid {colour};padding:4px 12px;white-space:pre-wrap"
        return f'<pre style="{box}"><b style="color:{colour}">{first}</b>{newline}{rest}</pre>'


class GradcheckError(RuntimeError, AssertionError):
    """A check did not pass. To PyTorch that is a RuntimeError, and to a test an AssertionError."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class NothingToCheck(ValueError):
    """There is no gradient, so a pass would mean nothing."""


def accusation(names: list[str], fault: str = "wrong") -> str:
    return f"the gradients of {listed(names)} are {fault}." if names[1:] else f"the gradient of {names[0]} is {fault}."


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
