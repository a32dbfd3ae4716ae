"""The table of built-in cases, which both `tinygrad-edu check` and the project's own tests run."""

from typing import Any

from hypothesis import strategies as st

from ..properties import Case
from .layers import LAYERS, LOSSES, MODELS
from .methods import METHODS
from .ops import OPS

GROUPS = {"ops": OPS, "methods": METHODS, "layers": LAYERS, "losses": LOSSES, "models": MODELS}
STAIRCASES = {"sign", "floor", "round", "Tensor.ceil"}


def _case(name: str, func: Any, calls: Any) -> Case:
    """In the tables, the calls are a strategy or a function of `draw`."""
    strategy = calls if isinstance(calls, st.SearchStrategy) else st.deferred(lambda: st.composite(calls)())
    return Case(f"tg.testing.CASES[{name!r}].func", func, strategy, is_staircase=name in STAIRCASES)


CASES = {name: _case(name, *entry) for table in GROUPS.values() for name, entry in table.items()}
