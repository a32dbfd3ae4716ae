"""The source of a function, and of all that it uses, for what is too long or too tangled to trace."""

import ast
import inspect
import sys
from collections.abc import Callable
from typing import Any

from ...core import Op


def definition(thing: Any, name: str, name_of: Callable[[Any, str], str]) -> str:
    """Code that defines `name` as this function or class. `name_of` is asked to name each thing that it uses."""
    alias = "" if getattr(thing, "__name__", name) == name else f" as {name}"
    if inspect.ismodule(thing):
        if thing.__name__.partition(".")[0] not in {"numpy", *sys.stdlib_module_names}:
            raise ValueError(f"An op of your own uses {thing.__name__}, so it cannot be written with NumPy alone.")
        return f"import {thing.__name__}" + alias
    if getattr(thing, "__module__", None) in sys.stdlib_module_names:
        return f"from {thing.__module__} import {thing.__name__}" + alias

    tree = _tree(thing)
    tree.name = name
    scope = dict(vars(sys.modules[thing.__module__])) if inspect.isclass(thing) else _scope(inspect.unwrap(thing))
    _drop_annotations(tree)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    own |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    outer = {node.id: scope[node.id] for node in names if node.id in scope and node.id not in own}
    renamed = {old: name_of(used.forward if isinstance(used, Op) else used, old) for old, used in outer.items()}
    renamed |= {local: f"{local}_" for local in own & set(renamed.values())}  # or it would hide a helper
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = renamed.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = renamed.get(node.arg, node.arg)
    text = ast.unparse(ast.fix_missing_locations(tree))
    return text if inspect.isclass(thing) else text.replace(": object = ", " = ")  # only fields need annotations


def _scope(function: Any) -> dict[str, Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return function.__globals__ | dict(zip(function.__code__.co_freevars, cells, strict=True))


def _tree(thing: Any) -> Any:
    try:
        lines, start = inspect.findsource(inspect.unwrap(thing))
        nodes = list(ast.walk(ast.parse("".join(lines))))
    except (OSError, TypeError, SyntaxError):
        raise ValueError(
            f"An op of your own uses {thing!r:.60}, which cannot be traced and whose source cannot be found. "
            "Write the op with operators and np.* functions, with no `if` on the numbers."
        ) from None
    if thing.__name__ != "<lambda>":
        found = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.lineno > start]
        return min((node for node in found if node.name == thing.__name__), key=lambda node: node.lineno)
    # One line may hold several lambdas. This one is the last that starts before its own code does.
    first = min((line, column) for line, _, column, end in thing.__code__.co_positions() if line and end)
    lambdas = [node for node in nodes if isinstance(node, ast.Lambda) and (node.lineno, node.col_offset) <= first]
    own = max(lambdas, key=lambda node: (node.lineno, node.col_offset))
    return ast.parse(f"def f({ast.unparse(own.args)}): return {ast.unparse(own.body)}").body[0]


def _drop_annotations(tree: ast.AST) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("object", ast.Load())
