"""The table of built-in cases, which both `tinygrad-edu check` and the project's own tests run."""

from ..properties import Case
from .layers import LAYERS, LOSSES, MODELS
from .methods import METHODS
from .ops import OPS

GROUPS = {"ops": OPS, "methods": METHODS, "layers": LAYERS, "losses": LOSSES, "models": MODELS}
STAIRCASES = {"sign", "floor", "round", "Tensor.ceil"}

CASES = {
    name: Case(f"tg.testing.CASES[{name!r}].func", func, calls, is_staircase=name in STAIRCASES)
    for table in GROUPS.values()
    for name, (func, calls) in table.items()
}
