"""Code that was written for PyTorch, run on this engine: `import torch` gives this package."""

import importlib
import importlib.abc
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .nn import Module
from .tensor import Tensor
from .tensor.printing import style

PACKAGE = "tinygrad_edu"


def as_torch() -> None:
    """From now on, `torch` and its submodules are this package's, in every module that imports them.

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
    style.package = "torch"
    _explain_uncaught_errors()


class _Aliases(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers `import torch.x` with our module x. Left alone, Python would run x's file a second time."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        root, _, rest = name.partition(".")
        if root not in ("torch", PACKAGE) or not rest:
            return None
        if PathFinder.find_spec(name, path) is None:
            # `from torch import x` arrives under our own name. Python would discard an error that bore that name.
            raise ModuleNotFoundError(_lacking(f"torch.{rest}"), name=f"torch.{rest}")
        return ModuleSpec(name, self) if root == "torch" else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(PACKAGE + module.__name__.removeprefix("torch"))


def _lacking(name: str) -> str:
    return f"This is {PACKAGE}, which has no {name}. If PyTorch has, it is outside the part that we cover."


def _explain(error: BaseException) -> None:
    """If the error is about an attribute that a module, tensor or layer of ours lacks, say whose it is."""
    if not isinstance(error, AttributeError) or "PyTorch" in str(error):
        return
    if isinstance(error.obj, ModuleType) and error.obj.__name__.startswith(PACKAGE + "."):
        error.add_note(_lacking(f"torch{error.obj.__name__.removeprefix(PACKAGE)}.{error.name}"))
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
        shell.set_custom_exc((AttributeError,), in_notebook)
