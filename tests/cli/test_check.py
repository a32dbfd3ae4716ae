import re
import subprocess
import sys
import textwrap

import pytest

from tinygrad_edu import ops
from tinygrad_edu.cli import check, main

HEAD = "import numpy as np\nimport tinygrad_edu as tg\nfrom tinygrad_edu import testing\n"


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*args):
        status = main(["check", "--examples", "4", *map(str, args)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def results(printed):
    return dict(re.findall(r"^(\S+) .* (ok|FAILED)$", printed, re.M))


def test_the_table_and_its_seed(run):
    status, printed = run("tanh", "Linear")
    assert status == 0 and re.search(r"^tanh +4 +\d\.\de-\d\d +1-2  ok$", printed, re.M)
    assert run("tanh", "Linear", "--seed", re.search(r"2 of 2 passed, with --seed (\d+)", printed)[1]) == (0, printed)


def test_groups_and_the_default(run, monkeypatch):
    monkeypatch.setattr(check, "GROUPS", {"ops": {"exp": None, "log": None}, "losses": {"MSELoss": None}})
    assert list(results(run("ops")[1])) == ["exp", "log"]
    assert list(results(run()[1])) == ["exp", "log", "MSELoss"]


def test_a_wrong_rule_fails_the_run_but_does_not_stop_it(run, monkeypatch):
    monkeypatch.setattr(ops.cos, "rules", ops.sin.rules)
    status, printed = run("cos", "exp", "--seed", 0)
    assert (status, results(printed)) == (1, {"cos": "FAILED", "exp": "ok"})
    assert "The rule of cos is wrong" in printed and "1 of 2 passed" in printed


def test_a_users_file(run, tmp_path):
    (tmp_path / "neighbour_of_my_ops.py").write_text("TWO = 2")
    code = """
        from neighbour_of_my_ops import TWO
        from tinygrad_edu.autograd import Function
        from tinygrad_edu.ops import exp

        root = alias = tg.Op("√", np.sqrt, [lambda grad, out, x: grad / (TWO * out)])
        wrong = tg.Op("square", np.square, [lambda grad, out, x: grad * x])
        arcsin = tg.Op("arcsin", np.arcsin, [lambda grad, out, x: grad / np.sqrt(1 - x * x)])
        test_arcsin = testing.gradient_test(arcsin, testing.tensors(domain=testing.Domain(-0.9, 0.9)))
        test_crash = testing.gradient_test(lambda x: x.no_such_method(), testing.tensors())

        class Once(Function):
            @staticmethod
            def forward(ctx, a, b):
                ctx.save_for_backward(a, b)
                return a * b

            @staticmethod
            def backward(ctx, grad):
                a, b = ctx.saved_tensors
                return grad * b.detach(), grad * a.detach()

        if __name__ == "__main__":
            raise SystemExit("not to be run")
    """
    path = tmp_path / "my ops.py"
    path.write_text(HEAD + textwrap.dedent(code), "utf-8-sig", newline="\r\n")
    status, printed = run(path, "--seed", 0)
    expected = {"test_arcsin": "ok", "test_crash": "FAILED", "root": "ok", "wrong": "FAILED", "Once": "ok"}
    assert (status, results(printed)) == (1, expected)
    assert all(words in printed for words in ["check_call(wrong, ", "cannot be differentiated again", "no_such_method"])
    assert results(run(path, "--seed", 0, "--order", 2)[1])["Once"] == "FAILED"


@pytest.mark.parametrize(
    "code, words", [(None, "no file"), ("x = 1", "nothing to check"), ("1 / 0", "ZeroDivision"), ("def", "SyntaxError")]
)
def test_a_file_that_cannot_be_checked(run, tmp_path, code, words):
    if code:
        (tmp_path / "mine.py").write_text(code)
    status, printed = run(tmp_path / "mine.py")
    assert status == 2 and words in printed


def test_unknown_names_and_bad_counts(run):
    assert run("tahn") == (2, "There is no case called tahn. Did you mean tanh or atan?\n")
    assert "The groups are ops, " in run("qqq")[1]
    with pytest.raises(SystemExit):
        run("--examples", 0)


def test_it_needs_no_pytest(tmp_path):
    code = "import sys; sys.modules['pytest'] = None; from tinygrad_edu.cli import main; sys.exit(main(sys.argv[1:]))"
    done = subprocess.run([sys.executable, "-c", code, "check", "exp"], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, results(done.stdout)) == (0, {"exp": "ok"})


def test_guessed_inputs_reach_past_six_and_a_test_keeps_its_own_count(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    relu6 = "relu6 = tg.Op('relu6', lambda x: np.clip(x, 0, 6), [lambda grad, out, x: grad * (x > 0)])\n"
    (tmp_path / "mine.py").write_text(HEAD + relu6 + "test_sin = testing.gradient_test(tg.sin, examples=3)")
    assert (main(["check", "mine"]), main(["check", "mine.py", "--seed", "0"])) == (2, 1)
    printed = capsys.readouterr()
    assert "Did you mean mine.py?" in printed.err
    assert results(printed.out) == {"test_sin": "ok", "relu6": "FAILED"}
    assert re.search(r"test_sin +3 ", printed.out)


def test_a_reader_that_stops_early_gets_no_traceback():
    command = [sys.executable, "-u", "-m", "tinygrad_edu", "check", "exp", "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
