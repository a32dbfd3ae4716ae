"""Numbers that leave the graph never take a gradient with them in silence, and logging stays quiet."""

import logging
import math
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure

import tinygrad_edu as tg

pytestmark = pytest.mark.filterwarnings("error")


def leaf(*values):
    return tg.tensor(values, requires_grad=True)


TRACKED = {
    "leaf": lambda: leaf(1.0, 2.0),
    "result": lambda: leaf(0.5, 1.0) * 2,
    "view": lambda: leaf(0.0, 1.0, 2.0)[1:],
    "parameter": lambda: tg.nn.Parameter(tg.tensor([1.0, 2.0])),
    "written to": lambda: tg.zeros(2).add_(leaf(1.0, 2.0)),
}


@pytest.mark.parametrize("make", TRACKED.values(), ids=TRACKED)
def test_numpy_refuses_a_tracked_tensor_only_while_recording(make):
    x = make()
    for to_array in tg.Tensor.numpy, np.asarray, np.array:
        with pytest.raises(RuntimeError, match=r"\.detach\(\)\.numpy\(\)"):
            to_array(x)
        assert to_array(x.detach()).tolist() == [1, 2]
        with tg.no_grad():
            assert to_array(x).tolist() == [1, 2]
    assert x.numpy(force=True).tolist() == [1, 2] and x.requires_grad


CUTS = [
    "w * math.exp(w)",
    "math.sqrt(w * 2)",
    "math.fsum([w])",
    "float(w.exp())",
    "array[0] = w",
    "array[1] = vector[0] * w",
    "array.fill(w)",
]


def run(line, **names):
    """Run a line as the third of a user's file."""
    exec(
        compile(f"\n\n{line}", "homework.py", "exec"), {"math": math, "logging": logging, "array": np.zeros(2), **names}
    )


@pytest.mark.parametrize("line", CUTS)
@pytest.mark.parametrize("trained", [False, True])
def test_a_number_that_could_flow_back_warns_at_the_users_line(line, trained):
    w, vector = tg.tensor(1.0, requires_grad=True), leaf(1.0, 2.0)
    if trained:
        (w * vector).sum().backward()
        w = w * 1  # a leaf that a pass has reached counts as being logged, but what is computed from it does not
    with warnings.catch_warnings(record=True, action="always") as caught:
        run(line, w=w, vector=vector)
    assert {(warning.filename, warning.lineno) for warning in caught} == {("homework.py", 3)}
    assert "no gradient can flow back" in str(caught[0].message)
    with tg.no_grad():
        run(line, w=w, vector=vector)
    run(line, w=w.detach(), vector=vector.detach())


ALWAYS_SILENT = ["loss.item()", "loss.tolist()", "f'{loss:.3f} {loss}'", "'%.3f' % loss", "str(loss)", "round(loss, 2)"]
ALWAYS_SILENT += ["int(loss)", "bool(loss > 1)"]
SILENT_AFTER_BACKWARD = ["float(loss)", "math.exp(loss)", "math.isnan(loss)", "array[0] = loss", "float(errors.sum())"]
SILENT_AFTER_BACKWARD += ["float(loss * 2 + 1)", "logging.warning('%.3f', loss)"]


@pytest.mark.parametrize("line", ALWAYS_SILENT + SILENT_AFTER_BACKWARD)
def test_logging_is_silent(line):
    w = leaf(1.0, 2.0)
    optimizer = tg.optim.SGD([w], lr=0.1)
    for _ in range(2):
        errors = (w - 3) ** 2
        loss = errors.mean()
        if line in ALWAYS_SILENT:
            run(line, loss=loss)
        loss.backward()
        run(line, loss=loss, errors=errors)
        optimizer.step()
        run(line, loss=loss, errors=errors)


def test_plot_takes_a_tracked_tensor_and_other_charts_say_to_detach_it():
    x, axes = leaf(1.0, 2.0), Figure().subplots()
    [line] = axes.plot(x, x * x)
    assert line.get_xydata().tolist() == [[1, 1], [2, 4]]
    for chart in lambda y: axes.imshow(y[None]), lambda y: axes.scatter(y, y), lambda y: axes.bar([0, 1], y):
        with warnings.catch_warnings(action="ignore"), pytest.raises(RuntimeError, match="as in a plot, use .detach"):
            chart(x)
        chart(x.detach())
