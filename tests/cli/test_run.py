"""`tinygrad-edu run` is judged against Python itself, on the same script."""

import multiprocessing
import subprocess
import sys

import pytest

from tinygrad_edu.cli import main

RUN = ["-m", "tinygrad_edu", "run"]
SCRIPTS = {
    "surroundings": """
import atexit, pickle, sys, __main__, helper
class Own: pass
print(__name__, __file__, __spec__, __package__, __doc__, sys.argv, sys.path[0], input(), type(__builtins__))
atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Own()))), __main__.Own is Own))
sys.exit(3)
""",
    "traceback": "import helper\ntry:\n    helper.fail()\nexcept ZeroDivisionError as error:\n    None.x",
    "syntax error": "print(1)\nx = = 2\n",
    "own hook": "import sys\nsys.excepthook = lambda kind, error, tb: print(kind, tb.tb_lineno)\n1 / 0",
    "message as exit code": "raise SystemExit('no data')",
    "as Windows saves it": "\ufeff# 诗\r\nprint(ascii('诗'))\r\n",
}


def python(folder, *words):
    done = subprocess.run([sys.executable, *words], cwd=folder, input="typed\n", capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_behaves_as_under_python(name, tmp_path):
    (tmp_path / "week 1").mkdir()
    (tmp_path / "week 1/script.py").write_bytes(SCRIPTS[name].encode())
    (tmp_path / "week 1/helper.py").write_text("def fail():\n    return 1 / 0\n")
    words = ["week 1/script.py", "--", "--help", "--version", "-h", "two words", ""]
    assert python(tmp_path, *RUN, *words) == python(tmp_path, *words)


def test_torch_is_ours_in_helpers_too_and_what_we_lack_is_named(tmp_path):
    (tmp_path / "helper.py").write_text("from torch import nn\nlayer = nn.Linear(2, 3)\n")
    (tmp_path / "script.py").write_text("import helper\nw = helper.layer.weight\nprint(type(w), w.shape)\nw.svd()\n")
    code, out, error = python(tmp_path, *RUN, "script.py", "--help")
    assert (code, out) == (1, "<class 'tinygrad_edu.nn.parameter.Parameter'> torch.Size([3, 2])\n")
    assert error.count("File ") == 1 and "tinygrad_edu, which has no Tensor.svd" in error


WORKERS = """
import {first}, multiprocessing, concurrent.futures, torch, torchvision.transforms

def work(x):
    return x * 2, torch.__name__, torchvision.transforms.__name__, str(x.shape)

if __name__ == "__main__":
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context({method!r})) as pool:
        print(*pool.submit(work, torch.ones(1)).result())
"""


@pytest.mark.parametrize("first", ["torch.nn", "torchvision"])
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_worker_processes_inherit_the_names(method, first, tmp_path):
    (tmp_path / "script.py").write_text(WORKERS.format(first=first, method=method))
    printed = "tensor([2.]) tinygrad_edu tinygrad_edu.compat.torchvision.transforms torch.Size([1])\n"
    assert python(tmp_path, *RUN, "script.py") == (0, printed, "")


@pytest.mark.parametrize(("source", "code"), [("pass", 0), ("1 / 0", 1), ("raise KeyboardInterrupt", 130)])
def test_exit_codes_are_the_shells_usual_ones(source, code, tmp_path, monkeypatch, capsys):
    # All that the command changes is put back, as this is the tests' own process.
    monkeypatch.setattr("tinygrad_edu.cli.run.as_torch", lambda: None)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    monkeypatch.setitem(sys.modules, "__main__", None)
    (tmp_path / "script.py").write_text(source)
    assert main(["run", str(tmp_path / "script.py")]) == code
    assert capsys.readouterr().err.count("File ") == bool(code)


@pytest.mark.parametrize(("name", "message"), [("absent.py", "cannot open"), ("lesson.ipynb", "as_torch()")])
def test_what_is_not_a_script_gets_one_line(name, message, tmp_path, capsys):
    (tmp_path / "lesson.ipynb").write_text('{"cells": []}')
    assert main(["run", str(tmp_path / name)]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
