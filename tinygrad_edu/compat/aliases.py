"""Code that was written for PyTorch, run on this engine: `import torch` gives this package."""

import importlib
import importlib.abc
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ..nn import Module
from ..tensor import Tensor
from ..tensor.printing import style

PACKAGE = "tinygrad_edu"
VERSION = "2.13.0+tinygrad.edu"  # the release of PyTorch that we follow, as in the metadata in on_path/
IN_COMPAT = "accelerator", "backends", "cuda", "distributed", "functional", "random"
# Their name for a module, and ours. Submodules follow their parent, so a name comes before its parent's.
OURS = {
    **{f"torch.{name}": f"{PACKAGE}.compat.{name}" for name in IN_COMPAT},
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
    vars(package)["__version__"] = VERSION  # programs compare it, to choose among PyTorch's spellings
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
        if _translate(name, OURS) is None:
            return None
        if name not in OURS and (PathFinder.find_spec(name, path) is None or _would_replace_a_function(name)):
            raise ModuleNotFoundError(_lacking(name), name=name)
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(str(_translate(module.__name__, OURS)))


def _would_replace_a_function(name: str) -> bool:
    """Importing a.b sets the attribute b of a. So `import torch.tensor` would put our package in tensor()'s place."""
    parent, _, child = name.rpartition(".")
    return callable(vars(sys.modules[parent]).get(child))


def _lacking(name: str) -> str:
    return f"This is {PACKAGE}, which has no {name}. If PyTorch has, it is outside the part that we cover."


def _missing_name(error: BaseException) -> str | None:
    """PyTorch's name for what was not found, if it was sought in a module, a tensor or a layer of ours."""
    if isinstance(error, ModuleNotFoundError) and _translate(str(error.name), OURS):
        return error.name
    if isinstance(error, ImportError) and (found := re.match(r"cannot import name '(\w+)'", str(error))):
        return _translate(f"{error.name}.{found[1]}", THEIRS)
    if isinstance(error, AttributeError):
        if isinstance(error.obj, ModuleType):
            return _translate(f"{error.obj.__name__}.{error.name}", THEIRS)
        for kind in Tensor, Module:
            if isinstance(error.obj, kind) or error.obj is kind:
                return f"{kind.__name__}.{error.name}"
    return None


def _explain(error: BaseException) -> None:
    if "PyTorch" not in str(error) and (name := _missing_name(error)):
        error.add_note(_lacking(name))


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
