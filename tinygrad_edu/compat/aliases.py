"""Code that was written for PyTorch, run on this engine: `import torch` gives this package."""

import importlib
import importlib.abc
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ..nn import Module
from ..tensor import Tensor
from ..tensor.printing import style

PACKAGE = "tinygrad_edu"
# Their name for a module, and ours. Submodules follow their parent, so a name comes before its parent's.
OURS = {
    **{f"torch.{x}": f"{PACKAGE}.compat.{x}" for x in ("accelerator", "backends", "cuda", "functional", "random")},
    "torchvision": f"{PACKAGE}.compat.torchvision",
    "safetensors.torch": f"{PACKAGE}.compat.safetensors",
    "torch": PACKAGE,
}
THEIRS = {ours: theirs for theirs, ours in OURS.items()}


def as_torch() -> None:
    """From now on, `torch`, `torchvision` and their submodules are this package's, in every module that imports them.

    Call it in a notebook's first cell. For a script, use `tinygrad-edu run script.py`.
    """
    package = sys.modules[PACKAGE]
    if sys.modules.get("torch") is package:
        return
    if sys.modules.get("torch") is not None:
        raise RuntimeError(
            "PyTorch is already imported, and its tensors do not mix with ours. "
            "Restart Python (in a notebook, the kernel), and call as_torch() before anything imports torch."
        )
    sys.modules["torch"] = package
    sys.meta_path.insert(0, _Aliases())
    # Worker processes look for `torch` along this path, and importlib.metadata for its version.
    sys.path.insert(1, str(Path(__file__).with_name("on_path")))
    style.package = "torch"
    _explain_uncaught_errors()


def _translate(name: str, table: dict[str, str]) -> str | None:
    """A module's name in the other spelling, or None if it is not in the table or inside a package that is."""
    for known, other in table.items():
        if f"{name}.".startswith(f"{known}."):
            return other + name.removeprefix(known)
    return None


class _Aliases(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers `import torch.x` with our module x. Left alone, Python would run x's file a second time."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in OURS:
            return ModuleSpec(name, self)
        is_alias = _translate(name, OURS) is not None
        theirs = name if is_alias else _translate(name, THEIRS)  # `from torch import x` arrives under our own name
        if theirs is None:
            return None
        if PathFinder.find_spec(name, path) is None or (is_alias and _would_replace_a_function(name)):
            raise ModuleNotFoundError(_lacking(theirs), name=theirs)  # Python would discard one that bore our name
        return ModuleSpec(name, self) if is_alias else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(str(_translate(module.__name__, OURS)))


def _would_replace_a_function(name: str) -> bool:
    """Importing a.b sets the attribute b of a. So `import torch.tensor` would put our package in tensor()'s place."""
    parent, _, child = name.rpartition(".")
    return callable(vars(sys.modules[parent]).get(child))


def _lacking(name: str) -> str:
    return f"This is {PACKAGE}, which has no {name}. If PyTorch has, it is outside the part that we cover."


def _explain(error: BaseException) -> None:
    """If the error is about a name that a module, tensor or layer of ours lacks, say whose it is."""
    if "PyTorch" in str(error):
        return
    if isinstance(error, ImportError):
        name = str(error.name)
        if _translate(name, OURS):
            error.add_note(_lacking(name))
        elif module := _translate(name, THEIRS):
            error.add_note(_lacking(f"such name in {module}"))
    if isinstance(error, AttributeError):
        if isinstance(error.obj, ModuleType) and (module := _translate(error.obj.__name__, THEIRS)):
            error.add_note(_lacking(f"{module}.{error.name}"))
        for kind in Tensor, Module:
            if isinstance(error.obj, kind) or error.obj is kind:
                error.add_note(_lacking(f"{kind.__name__}.{error.name}"))


def _explain_uncaught_errors() -> None:
    """This is done as an error is shown, because a `__getattr__` on Tensor would slow every op."""
    show = sys.excepthook

    def in_python(kind: Any, error: BaseException, traceback: Any) -> None:
        _explain(error)
        show(kind, error, traceback)

    def in_notebook(shell: Any, kind: Any, error: BaseException, traceback: Any, tb_offset: Any = None) -> None:
        _explain(error)
        shell.showtraceback((kind, error, traceback), tb_offset=tb_offset)

    sys.excepthook = in_python
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        shell.set_custom_exc((AttributeError, ImportError), in_notebook)
