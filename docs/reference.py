"""Write reference.md from the package's own names, docstrings and ops: python docs/reference.py"""

import inspect
from operator import attrgetter
from pathlib import Path

import tinygrad_edu as tg

PAGE = Path(__file__).with_suffix(".md")
SPACES = (
    "autograd autograd.functional nn nn.functional nn.init nn.utils nn.utils.rnn optim optim.lr_scheduler utils.data"
)
SPACES += " distributions models datasets text testing"


def public(space):
    """A module's own names. Of a single file, what it defines; of a package, what it gathers."""
    for name in sorted({*dir(space), *getattr(space, "_LAZY", ())}, key=lambda name: (name.lower(), name)):
        value = getattr(space, name)
        home = getattr(value, "__module__", None) or ""
        ours = home.startswith("tinygrad_edu" if hasattr(space, "__path__") else space.__name__)
        if ours and not name.startswith("_") and not inspect.ismodule(value):
            yield name, value


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return str(
        inspect.Signature([p.replace(annotation=p.empty) for p in listed if p.name not in ("self", "misplaced")])
    )[1:-1]


def described(name, value):
    """One row for a name that has a docstring of its own, or None."""
    is_class = inspect.isclass(value)
    text = vars(value).get("__doc__") if is_class else inspect.isfunction(value) and value.__doc__
    if not text or text.startswith(("`input.", f"{name}(")):
        return None
    if "out" in inspect.signature(value).parameters:  # a method, offered as a function
        arguments = ", ".join(filter(None, ["input", parameters(getattr(tg.Tensor, name))]))
    else:
        arguments = parameters(value)
    summary = " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())
    return row(f"`{name}({arguments})`" if len(arguments) < 130 and "<" not in arguments else f"`{name}(...)`", summary)


def row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def section(title, members):
    rows = {name: described(name, value) for name, value in members}
    lines = [f"\n## {title}\n"]
    if any(rows.values()):
        lines += ["| Name | What it is |", "|---|---|", *filter(None, rows.values()), ""]
    if rest := [f"`{name}`" for name in rows if not rows[name]]:
        lines.append(("Also: " if any(rows.values()) else "") + ", ".join(rest) + ".")
    return "\n".join(lines).rstrip()


def derivatives(op):
    formulas = [op.formula] if isinstance(op.formula, str) else op.formula
    if callable(op.rules):
        return row(op.name, f"each input: {formulas[0]}")
    names = list(inspect.signature(op.rules[-1]).parameters)[2:]
    return row(op.name, "<br>".join(f"{name}: {text}" for name, text in zip(names, formulas, strict=False) if text))


def page():
    functions = dict(public(tg))
    methods = [(name, getattr(tg.Tensor, name)) for name in dir(tg.Tensor) if name[0] != "_" and name not in functions]
    parts = [
        "# Reference\n\nEvery public name. One that PyTorch has means the same here, except as "
        "[listed](pytorch.md).\n`python docs/reference.py` writes this page from the source; `help(name)` says more.",
        section("`tinygrad_edu`", functions.items()),
        section("`Tensor`", methods) + "\n\nEach function above that takes a tensor first is a method too.",
        section("`nn.Module`", [(name, getattr(tg.nn.Module, name)) for name in dir(tg.nn.Module) if name[0] != "_"]),
        *(section(f"`{name}`", public(attrgetter(name)(tg))) for name in SPACES.split()),
        "\n## The ops and their derivatives\n\ny is the output, and [c] is 1 where c holds and 0 elsewhere. A formula "
        "that mentions grad, the upstream gradient, is the\nwhole rule. Any other is the local derivative, which grad "
        "is multiplied by. All else is composed from these ops.\n\n| Op | For each input |\n|---|---|",
        *map(derivatives, sorted(tg.ops.BUILT_IN.values(), key=attrgetter("name"))),
    ]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
