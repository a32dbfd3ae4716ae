"""core.py is small, stands alone, and is the code that runs."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tinygrad_edu import core

SOURCE = Path(core.__file__)

MLP = """
import sys
import numpy as np
from core import Op, Tensor

add = Op("add", np.add, [lambda grad, out, a, b: grad, lambda grad, out, a, b: grad])
matmul = Op("matmul", np.matmul, [lambda grad, out, a, b: grad @ b.T, lambda grad, out, a, b: a.T @ grad])
tanh = Op("tanh", np.tanh, [lambda grad, out, x: grad * (1 - out * out)])
mean_square = Op("mean_square", lambda x: np.mean(x * x), [lambda grad, out, x: grad * 2 * x / x.size])

X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])
random = np.random.RandomState(0)
W1, b1, W2, b2 = parameters = [Tensor(random.randn(*shape), True) for shape in [(2, 8), (1, 8), (8, 1), (1,)]]
for _ in range(500):
    prediction = add(matmul(tanh(add(matmul(X, W1), b1)), W2), b2)
    mean_square(add(prediction, -y)).backward()
    for p in parameters:
        p._array -= 0.1 * p.grad
        p.grad = None
assert "tinygrad_edu" not in sys.modules
print(*abs(prediction._array.round(2)).ravel())
"""


def test_alone_in_a_folder_it_trains_an_mlp(tmp_path):
    shutil.copy(SOURCE, tmp_path)
    done = subprocess.run([sys.executable, "-c", MLP], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0.0 1.0 1.0 0.0\n", "")


def test_it_imports_only_numpy_and_the_standard_library():
    imported = re.findall(r"^\s*(?:from|import) ([\w.]+)", SOURCE.read_text("utf-8"), re.M)
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy"}


def test_it_is_as_small_as_the_readme_says():
    text = SOURCE.read_text("utf-8")
    prose = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            prose.update(range(node.lineno, node.end_lineno + 1))
    code = [line for n, line in enumerate(text.splitlines(), 1) if n not in prose and line.strip()[:1] not in ("", "#")]
    claim = re.search(r"under (\d+) lines of code", (Path(__file__).parents[1] / "README.md").read_text("utf-8"))
    assert len(code) < int(claim[1]) <= 150


def core_functions_run_by(work):
    called, outer = set(), sys.getprofile()
    sys.setprofile(lambda frame, *_: frame.f_code.co_filename == core.__file__ and called.add(frame.f_code.co_name))
    try:
        work()
    finally:
        sys.setprofile(outer)
    return called


def loss_and_weight():
    w = tg.ones(2, requires_grad=True)
    return (w * tg.ones(3, 2) + w).sum(), w


def test_backward_runs_the_core():
    called = core_functions_run_by(lambda: loss_and_weight()[0].backward())
    assert {"_apply", "_seed", "history", "walk", "chain_rule", "undo_broadcast", "add_share", "fill_grads"} <= called


def with_anomaly_detection(loss, w):
    with tg.detect_anomaly():
        loss.backward()


@pytest.mark.parametrize(
    "use", [tg.autograd.grad, lambda loss, w: tg.draw(loss), lambda loss, w: tg.explain(loss), with_anomaly_detection]
)
def test_there_is_one_walk(use):
    assert {"walk", "chain_rule", "add_share"} <= core_functions_run_by(lambda: use(*loss_and_weight()))


def test_the_core_refuses_to_start_from_several_numbers():
    with pytest.raises(RuntimeError, match="one number"):
        core.Tensor([1.0, 2.0], requires_grad=True).backward()
