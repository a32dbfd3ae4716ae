"""Every solution passes, every sheet is its solution with blanks, and a typical slip gets advice that fits it."""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXERCISES = Path(__file__).parents[2] / "demos" / "exercises"
SOLUTIONS = {int(path.name[:2]): path for path in sorted(EXERCISES.glob("solutions/*.py"))}
CHECK = re.compile(r"^(?:engine_)?checks\.(\w+)\(.*", re.MULTILINE)


@pytest.fixture
def sheet(monkeypatch):
    monkeypatch.syspath_prepend(EXERCISES)
    make = importlib.import_module("make_sheets").sheet
    return lambda number, blank: make(SOLUTIONS[number].read_text("utf-8"), blank)


@pytest.fixture
def marks_of(sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marks = importlib.import_module("marking").marks

    def run(source):
        marks.clear()
        (tmp_path / "sheet.py").write_text(source, "utf-8")
        exec(compile(source, tmp_path / "sheet.py", "exec"), {"__name__": "__main__"})
        assert list(marks) == CHECK.findall(source)
        return dict(marks)

    return run


@pytest.mark.parametrize("number", SOLUTIONS)
def test_the_sheet_is_current_and_keeps_no_answer(sheet, number):
    text = (EXERCISES / SOLUTIONS[number].name).read_text("utf-8")
    assert text == sheet(number, blank=True), "Run python demos/exercises/make_sheets.py"
    assert not re.search("# answer|# sheet|import.*core|core import", text)


@pytest.mark.parametrize("number", SOLUTIONS)
def test_the_solution_passes(sheet, marks_of, number):
    assert [mark for mark in marks_of(sheet(number, blank=False)).values() if mark.verdict != "right"] == []


@pytest.mark.parametrize("number", [number for number in SOLUTIONS if number != 7])
def test_a_blank_sheet_points_to_its_blanks(sheet, marks_of, number):
    for mark in marks_of(sheet(number, blank=True)).values():
        assert mark.verdict == "not done" and "todo()" in mark.advice


def test_the_broken_run_is_mended_by_following_the_advice(sheet, marks_of):
    mends = {
        "no zero_grad": ("loss.backward()", "optimizer.zero_grad(); loss.backward()"),
        "identical units": ("constant_(parameter, 0.0)", "normal_(parameter, std=0.1)"),
        "learning rate too high": ("lr=30", "lr=0.3"),
        "wrong mode": ("    with tg.no_grad()", "    model.eval()\n    with tg.no_grad()"),
    }
    source = sheet(7, blank=True)
    while mends:
        (cause,) = re.findall('Mend "(.*)" first', marks_of(source)["mended"].advice)
        source = source.replace(*mends.pop(cause))
    assert marks_of(source)["mended"].verdict == "right"


SLIPS = [
    (1, "chain", '"w": 24', '"w": 4', "∂L/∂w = 4. That is the slope of one step alone"),
    (1, "chain", '"x": 12', '"x": 6', "That is the gradient of z"),
    (1, "chain", '"w": 24', '"w": -24', "its sign"),
    (1, "chain", '"e": 6', '"e": "six"', "plain number"),
    (1, "branches", "11 + 6", "11", "one path alone. u is used by L and v"),
    (1, "branches", '"c": 51', '"c": 50', "∂L/∂u · ∂u/∂c"),
    (2, "by_loops", "dw[j] +=", "dw[j] =", "gradient of w is wrong"),
    (2, "by_matrices", "dz / len(X)", "dz", "gradient of w is wrong.*1/5"),
    (2, "by_matrices", "X.T @ dz /", "X @ dz /", r"ValueError.*gradient_by_matrices.*dw = X @ dz"),
    (2, "by_matrices", "X.T @ dz /", "sum(x * d for x, d in zip(X, dz)) /", "still a loop"),
    (2, "by_matrices", "dz.mean()", "gradient_by_loops(w, b, X, y)[1]", "still a loop"),
    (3, "softmax", "Z - Z.max(axis=1, keepdims=True))", "Z)", "±1000"),
    (3, "softmax", "Z - Z.max(axis=1, keepdims=True))", "Z - Z.max())", "its own largest"),
    (3, "softmax", "E.sum(axis=1, keepdims=True)", "E.sum(axis=1)", "keepdims"),
    (3, "softmax", "E.sum(axis=1, keepdims=True)", "E.sum(axis=0)", "columns add up to 1"),
    (3, "softmax", "E.sum(axis=1, keepdims=True)", "E.sum()", "whole matrix"),
    (3, "softmax", "return E /", "E /", "`return` missing"),
    (3, "cross_entropy", "Z - np.log(np.exp(Z).sum(axis=1, keepdims=True))", "np.log(softmax(Z))", "log of softmax"),
    (3, "cross_entropy", "[np.arange(len(Z)), labels]", "[:, labels]", "whole columns"),
    (3, "cross_entropy_gradient", "one_hot) / len(Z)", "one_hot)", "divide by the number of rows"),
    (4, "forward", "A1 @ W2 + b2  #", "np.tanh(A1 @ W2 + b2)  #", "no tanh"),
    (4, "backward", "dA1 * (1 - A1**2)", "dA1", "W1 and b1 are wrong.*tanh"),
    (4, "backward", "dZ2.sum(axis=0)", "dZ2", "b2 has shape"),
    (4, "backward", '"b1": db1, ', "", "no gradient for b1"),
    (4, "training", "- lr *", "+ lr *", "against the gradient"),
    (5, "states", "hs[t] @", "hs[0] @", "the step before"),
    (5, "through_time", " + from_later", "", "are wrong"),
    (5, "through_time", "np.outer(hs[t], dz)", "np.outer(dz, hs[t])", "gradient of Wh is wrong.*transpose"),
    (6, "softplus", "np.logaddexp(0, x)", "np.log(1 + np.exp(x))", "overflows"),
    (6, "softplus", "np.exp(x - out)", "np.exp(x) / (1 + np.exp(x))", "inf by inf"),
    (6, "hypot", "grad * b / out", "b / out", "rule of hypot for b is wrong.*upstream"),
    (6, "running_total", "np.cumsum(grad[::-1])[::-1]", "np.cumsum(grad)", "rule of running_total is wrong"),
    (8, "rules", "1 - out**2", "1 - x**2", "rule of tanh is wrong"),
    (8, "undo_broadcast", ", keepdims=True)\n        return", ")\n        return", r"should be \(1,\).*simplest"),
    (8, "recording", "[result._array, *values]", "values", "the output, and then each input"),
    (8, "recording", "has_tracked_input and ", "", "nothing should be recorded"),
    (8, "order", 'sorted(nodes, key=attrgetter("time"))', "nodes[::-1]", "should give.*loss = total"),
    (8, "chain_rule", "share = node.undo_broadcast(share, shape)", "pass", "shape of the share.*multiply on shapes"),
    (8, "backward_pass", "self.totals[node] + share", "share", r"grad, where.*is right.*a = add\(y, y\)"),
    (8, "backward_pass", "= self.totals[node] + share", "+= share", "same array to both|grad, where"),
    (8, "network", "parameter.grad = None", "pass", "reset each .grad"),
]


@pytest.mark.parametrize(("number", "part", "right", "wrong", "advice"), SLIPS, ids=[f"{s[0]}-{s[1]}" for s in SLIPS])
def test_a_slip_gets_advice(sheet, marks_of, number, part, right, wrong, advice):
    source = CHECK.sub(lambda call: call[0] if call[1] == part else "", sheet(number, blank=False))
    assert right in source
    mark = marks_of(source.replace(right, wrong))[part]
    assert mark.verdict == "wrong" and re.search(advice, mark.advice, re.DOTALL), mark


def test_grading_a_class(sheet, tmp_path):
    solution = sheet(2, blank=False)
    cells = [{"cell_type": "code", "source": [cell]} for cell in ["%pip list\n", *solution.split("# %%\n")]]
    handed_in = {
        "notebook.ipynb": json.dumps({"cells": cells}),
        "张三, windows.py": "\ufeff" + solution.replace("dw[j] +=", "dw[j] =").replace("\n", "\r\n"),
        "no_checks.py": CHECK.sub("print('right')", sheet(2, blank=True)),
        "typo.py": solution.replace("for j in range(n):", "for j in range(n)"),
        "quits.py": solution.replace("db = dz.mean()", "__import__('os')._exit(0)"),
        "empty.ipynb": "",
    }
    for name, text in handed_in.items():
        (tmp_path / name).write_bytes(text.encode())

    def grade(*args):
        command = [sys.executable, EXERCISES / "grade.py", "2", *args]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout

    assert grade(*handed_in).splitlines() == [
        "file,by_loops,by_matrices,right of 2",
        "notebook.ipynb,right,right,2",
        '"张三, windows.py",wrong,right,1',
        "no_checks.py,not done,not done,0",
        "typo.py,missing,right,1",
        "quits.py,right,did not finish,1",
        "empty.ipynb,unreadable,unreadable,0",
    ]
    (tmp_path / "endless.py").write_text("import time\nwhile True: time.sleep(1)")
    assert grade("endless.py", "--seconds", "0.1").endswith("endless.py,did not finish,did not finish,0\n")
