"""What `diagnose` promises, whatever it finds."""

import subprocess
import sys
import weakref

import pytest

import tinygrad_edu as tg
from tests.diagnosis import held_out, tuning
from tests.diagnosis.score import diagnosed
from tinygrad_edu.autograd.anomaly import AnomalyError
from tinygrad_edu.diagnosis.watching import MOST_RUNS
from tinygrad_edu.tensor.modes import mode


@pytest.mark.parametrize("program", [held_out.curve, lambda: held_out.tumours(fault="right modes")])
def test_it_changes_no_number_and_no_draw(program):
    results = []

    def run():
        results.append((program().item(), tg.rand(1).item()))

    tg.manual_seed(0)
    run()
    diagnosed(run)
    assert results[0] == results[1]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_the_report_is_printed_after_an_error(error, capsys):
    with pytest.raises(error), tg.diagnose():
        tuning.by_hand("linear", zero=False, steps=5)
        raise error
    assert "1. No zero_grad" in capsys.readouterr().out
    assert mode.watcher is None


def test_it_keeps_a_bounded_summary_and_no_graphs():
    w, nodes = tg.ones(2, requires_grad=True), []

    def step(w):
        loss = (w * 2).sum()
        nodes.append(weakref.ref(loss.grad_fn))
        loss.backward()

    with tg.diagnose() as report:
        for _ in range(2000):
            step(w)
        for _ in range(3 * MOST_RUNS):
            step(tg.ones(2, requires_grad=True))
        assert not any(node() for node in nodes)
    assert (len(report.runs), report.runs[0].steps) == (MOST_RUNS, 2000)
    assert len(report.runs[0].samples) < 120


@pytest.mark.parametrize("enabled", [True, False])
def test_a_script_that_sets_anomaly_detection_is_still_watched(enabled):
    def run():
        tg.autograd.set_detect_anomaly(enabled)
        tuning.by_hand("linear", zero=False, steps=5)

    assert diagnosed(run).findings[0].cause == "no zero_grad"


def test_anomaly_detection_still_raises_around_it():
    with tg.detect_anomaly(), tg.diagnose(), pytest.raises(AnomalyError):
        tg.tensor(-1.0).log()


def test_a_compiled_step_is_watched():
    w = tg.ones(3, requires_grad=True)
    optimizer = tg.optim.SGD([w], 0.01)

    @tg.compile
    def step(x):
        ((x @ w) ** 2).mean().backward()
        optimizer.step()

    assert diagnosed(lambda: [step(tg.randn(4, 3)) for _ in range(8)]).findings[0].cause == "no zero_grad"


@pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")  # as from an old matplotlib
@pytest.mark.parametrize(
    "run",
    [
        lambda: None,
        lambda: tg.ones(2, requires_grad=True).sum().backward(),
        lambda: tuning.train("mlp", weights=tuning.constant(0), biases=tuning.constant(0), step=False, steps=3),
        lambda: tuning.by_hand("linear", lr=1e6, steps=20),
    ],
    ids=["nothing", "no layers", "all zero", "NaN"],
)
def test_any_run_has_a_picture(run):
    assert diagnosed(run)._repr_png_().startswith(b"\x89PNG")


def test_the_command_watches_a_pytorch_script_to_its_error(tmp_path):
    (script := tmp_path / "train.py").write_text(
        "import sys, torch\nnet = torch.nn.Linear(3, 1)\noptimizer = torch.optim.SGD(net.parameters(), 0.1)\n"
        "for _ in range(5):\n    net(torch.ones(3)).sum().backward()\n    optimizer.step()\nraise OSError(sys.argv[1])"
    )
    command = [sys.executable, "-m", "tinygrad_edu", "run", "--diagnose", script, "--own"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "OSError: --own" in done.stderr
    assert "1. No zero_grad" in done.stdout and 'train.py", line 5' in done.stdout
