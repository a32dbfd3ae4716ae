"""How an answer is marked. The checks of each exercise are in checks.py and engine_checks.py."""

import builtins
import functools
import html
import traceback
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tinygrad_edu as tg

COLOURS = {"right": "#2e9e5b", "wrong": "#d64541", "not done": "#d99a1c"}
OUR_FILES = {"marking.py", "checks.py", "engine_checks.py"}


class NotDone(NotImplementedError):
    """An answer is still blank."""


class Wrong(AssertionError):
    """An answer is wrong, and the message says how."""


class Mark(NamedTuple):
    title: str
    verdict: str  # "right", "wrong" or "not done"
    advice: str

    def __repr__(self):
        return f"{self.title}: {self.verdict}.\n{self.advice}".strip() + "\n"

    def _repr_html_(self):
        first, _, rest = html.escape(repr(self)).partition("\n")
        colour = COLOURS[self.verdict]
        box = f"border-left:4px solid {colour};padding:4px 12px;white-space:pre-wrap"
        return f'<pre style="{box}"><b style="color:{colour}">{first}</b>\n{rest}</pre>'


marks = {}  # the latest mark for each part, by the name of its check


def todo():
    """Stands where an answer should be."""
    raise NotDone


def part(title):
    """Makes a check show a mark. The check raises Wrong, or else may return a remark."""

    def decorate(check):
        @functools.wraps(check)
        def mark(*answers):
            marks[check.__name__] = Mark(title, *_judge(check, answers))
            getattr(builtins, "display", print)(marks[check.__name__])  # a notebook has `display`

        return mark

    return decorate


def _judge(check, answers):
    try:
        with np.errstate(all="ignore"):  # an overflow is reported as a wrong value
            return "right", check(*answers) or ""
    except NotDone as error:
        return "not done", f"Fill in the blank in {_place(error)}"
    except (Wrong, tg.autograd.GradcheckError) as error:
        return "wrong", "\n".join([str(error), *getattr(error, "__notes__", [])])
    except Exception as error:
        place = _place(error)
        where = f"It was raised in {place}" if place else "Does your function return what is asked for?"
        return "wrong", "\n".join([f"{type(error).__name__}: {error}", where, *getattr(error, "__notes__", [])])


def _place(error):
    """The last line of the learner's own code that ran before an error."""
    libraries = [Path(module.__file__).parent for module in (tg, np, traceback)]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        is_library = "site-packages" in file.parts or any(file.is_relative_to(folder) for folder in libraries)
        if not is_library and file.name not in OUR_FILES:
            return f"{frame.name}, line {frame.lineno}:\n    {frame.line}"
    return ""


def require(condition, advice):
    if not condition:
        raise Wrong(advice)


def is_close(found, expected):
    return np.shape(found) == np.shape(expected) and np.allclose(found, expected, rtol=1e-6, atol=1e-9)


def expect(name, found, expected, mistakes=None):
    """Require these numbers. `mistakes` maps a piece of advice to the numbers that would call for it."""
    require(found is not None, f"There is no value for {name}. Is a `return` missing?")
    if is_close(found, expected):
        return
    if np.shape(found) != np.shape(expected):
        fault = f"The shape of {name} is {np.shape(found)}, but should be {np.shape(expected)}."
    else:
        first = np.argmin(np.isclose(found, expected, rtol=1e-6, atol=1e-9))
        fault = f"You have {np.ravel(found)[first]:.4g} in {name}, where {np.ravel(expected)[first]:.4g} is right."
    advice = [text for text, numbers in (mistakes or {}).items() if is_close(found, numbers)]
    raise Wrong(" ".join([fault, *advice[:1]]))


def picture(name):
    """Where a script saves a picture. A notebook shows it on the page, and saves nothing."""
    if hasattr(builtins, "display"):
        return None
    Path("output").mkdir(exist_ok=True)
    print(f"Picture: output/{name}.png\n")
    return f"output/{name}.png"
