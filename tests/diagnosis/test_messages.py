"""The messages that must be right whether or not anyone is watching."""

import re
import subprocess
import sys

import pytest

import tinygrad_edu as tg


def test_an_update_that_rebinds_is_not_blamed_on_an_rnn():
    w = tg.ones(3, requires_grad=True)
    with pytest.raises(RuntimeError, match=r"write w -= lr \* w.grad") as error:
        for _ in range(3):
            (w * w).sum().backward()
            w = w - 0.1 * w.grad
    assert "RNN" not in str(error.value)


@pytest.mark.parametrize("scale", [lambda w: w * 0.01, lambda w: 0.01 * w, lambda w: w / 8, lambda w: w.double()])
def test_a_scaled_parameter_is_not_blamed_on_an_rnn(scale):
    w = scale(tg.randn(3, requires_grad=True))
    with pytest.raises(RuntimeError, match=r"\* 0.01\).requires_grad_\(\)") as error:
        for _ in range(2):
            (w * w).sum().backward()
            with tg.no_grad():
                w -= 0.1 * w.grad
    assert "RNN" not in str(error.value)


def test_a_carried_state_is_still_blamed_on_an_rnn():
    w, state = tg.ones(3, requires_grad=True), tg.zeros(3)
    with pytest.raises(RuntimeError, match="state.detach"):
        for _ in range(2):
            state = (state * w + 1).tanh()
            state.sum().backward()


WARNS = """import numpy as np, tinygrad_edu as tg
x = tg.tensor([-1.0, 0.0], requires_grad=True)
for _ in range(3): x.log()
x.sqrt()
x.abs().sqrt().sum().backward()
tg.full((4,), 3e38).sum()
x.log()
np.log(np.array([-1.0]))
with np.errstate(all="ignore"): x.log()
"""


def test_a_nans_warning_is_shown_once_at_each_of_the_users_lines(tmp_path):
    (script := tmp_path / "script.py").write_text(WARNS)
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stderr
    places = re.findall(r"(\w+\.py):(\d+): RuntimeWarning: (.*)", printed)
    assert {(name, int(line)) for name, line, _ in places} == {("script.py", line) for line in range(3, 9)}
    assert len(places) == len(set(places))


def test_a_nans_warning_is_also_recorded_at_the_users_line():
    with pytest.warns(RuntimeWarning, match="invalid value") as caught:
        tg.tensor(-1.0).log()
    assert [warning.filename for warning in caught] == [__file__]


def test_a_notebook_shows_a_shape_error_without_our_frames():
    pytest.importorskip("IPython")
    cell = "import tinygrad_edu as tg\nnet = tg.nn.Sequential(tg.nn.Linear(3, 2))\nnet(tg.ones(5, 4))"
    code = f"from IPython import InteractiveShell as S; S.instance(colors='nocolor').run_cell({cell!r})"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "> 3 net(tg.ones(5, 4))" in printed and "its last dim must be 3" in printed
    assert "module.py" not in printed and len(printed.splitlines()) < 15
