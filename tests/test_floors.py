"""Imports run downwards only, with no cycles, and importing the package loads little."""

import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import tinygrad_edu as tg

ROOT = Path(tg.__file__).parent
FLOORS = [
    "core",
    "ops",
    "tensor",
    "variables",
    "nn optim autograd viz codegen text datasets utils checkpoint distributions",
    "compat models testing diagnosis",
    "cli __main__",
]
FLOOR = {name: floor for floor, names in enumerate(FLOORS) for name in names.split()}
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imports(name):
    """The package's own modules that this one imports, wherever in the file it does so."""
    package = name if FILES[name].stem == "__init__" else name.rpartition(".")[0]
    found = set()
    for node in ast.walk(ast.parse(FILES[name].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found |= {inner if (inner := f"{source}.{alias.name}") in FILES else source for alias in node.names}
    return found & FILES.keys()


def test_imports_run_downwards():
    def floor(name):
        return FLOOR[name.split(".")[1]] if "." in name else FLOOR["models"]  # the front door opens on these

    assert [(name, used) for name in FILES for used in imports(name) if floor(used) > floor(name)] == []


def test_there_are_no_cycles():
    assert set(graphlib.TopologicalSorter({name: imports(name) for name in FILES}).static_order()) == set(FILES)


def test_importing_loads_no_third_party_package_but_numpy():
    code = "import sys; old = set(sys.modules); import tinygrad_edu; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"numpy", "tinygrad_edu"}


def private_members_used(path):
    """The private members of Tensor that a file names. A class may have members of its own with the same names."""
    private = {name for kind in tg.Tensor.__mro__ for name in [*vars(kind), *getattr(kind, "__annotations__", ())]}
    private = {name for name in private if name.startswith("_") and not name.endswith("__")}
    tree, found = ast.parse(path.read_text("utf-8")), set()
    bases = [ast.unparse(base) for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for base in node.bases]
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and (ast.unparse(node.value) != "self" or "Tensor" in bases):
            found.add(node.attr)
        elif isinstance(node, ast.Constant):  # as in getattr(x, "_array")
            found.add(node.value)
    return sorted(found & private)


def test_only_the_tensor_package_uses_a_tensors_private_members():
    """Other packages go through tensor/inside.py. The core defines the first of these members."""
    outside = [path for name, path in FILES.items() if name.split(".")[1:2] not in (["tensor"], ["core"])]
    uses = {path.relative_to(ROOT).as_posix(): private_members_used(path) for path in outside}
    assert {file: members for file, members in uses.items() if members} == {}
    assert "_array" in private_members_used(ROOT / "tensor/inside.py")
