"""Make each exercise sheet from its solution: python demos/exercises/make_sheets.py

A solution says what to take out, in a comment at the end of a line:

    dW = X.T @ dZ  # answer              becomes  dW = todo()
    X = X / 16  # sheet: X = X           becomes  X = X
    optimizer.zero_grad()  # sheet:      is left out
    from a import B  # answer: f, g      becomes the source of B, with the bodies of f and g taken out
"""

import ast
import importlib
import inspect
import re
from pathlib import Path

HERE = Path(__file__).parent
# What stays of an answer: its indentation, and a `return`, or what it assigns to, or its key in a dict.
ANSWER = re.compile(r'(\s*(?:return |[\w\[\]", .]+ [-+]?= |"\w+": )?).*?(,?)  # answer')
REPLACED = re.compile(r"(\s*).*  # sheet: ?(.*)")
IMPORTED = re.compile(r"from (\S+) import (\w+)  # answer: ?(.*)")


def sheet(solution, blank=True):
    """The text of a sheet. Without `blank`, it has the answers filled in."""
    lines = []
    for line in solution.splitlines():
        if match := IMPORTED.fullmatch(line):
            source = inspect.getsource(getattr(importlib.import_module(match[1]), match[2]))
            lines += ["", "", *without_bodies(source, match[3].split(", ") if blank else []), "", ""]
        elif blank and (match := ANSWER.fullmatch(line)):
            lines.append(f"{match[1]}todo(){match[2]}")
        elif blank and (match := REPLACED.fullmatch(line)):
            lines += [match[1] + match[2]] if match[2] else []
        else:
            lines.append(line)
    text = re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines) + "\n")
    return re.sub(r"# %%\n+", "# %%\n", text)


def without_bodies(source, names):
    """The lines of some source, where each function with one of these names keeps only its docstring."""
    lines = source.splitlines()
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    found = {function.name: function for function in functions}
    for function in sorted((found[name] for name in names if name), key=lambda function: -function.lineno):
        assert ast.get_docstring(function), f"{function.name} needs a docstring, to tell the learner what to write."
        docstring = function.body[0]
        lines[docstring.end_lineno : function.end_lineno] = [" " * docstring.col_offset + "todo()"]
    return lines


if __name__ == "__main__":
    for solution in sorted(HERE.glob("solutions/*.py")):
        (HERE / solution.name).write_text(sheet(solution.read_text("utf-8")), "utf-8", newline="\n")
        print(HERE / solution.name)
