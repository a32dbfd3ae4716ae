"""What is shown once backward() has released arrays, or something has overwritten them."""

import gc
import weakref

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn


def release():
    """The latest graph is whole until the next backward pass."""
    tg.ones(1, requires_grad=True).sum().backward()


def test_the_latest_graph_is_whole_after_backward_and_after_a_step():
    net = nn.Sequential(nn.Linear(20, 30), nn.ReLU(), nn.Linear(30, 3))
    X, y = tg.from_numpy(np.ones((200, 20), np.float32)), tg.randint(0, 3, (200,))
    loss = F.cross_entropy(net(X), y)
    before = tg.draw(loss).source, str(tg.explain(loss))
    loss.backward()
    assert (tg.draw(loss).source, str(tg.explain(loss))) == before
    tg.optim.SGD(net.parameters(), lr=1).step()
    assert (tg.draw(loss).source, str(tg.explain(loss))) == before


def test_a_refilled_buffer_is_not_taken_for_the_input(seen):
    w, buffer, picks = tg.ones(200, requires_grad=True), np.ones(200, np.float32), np.arange(200)
    loss, picked = (w * buffer).tanh().sum(), w[picks].tanh().sum()
    (loss + picked).backward()
    buffer[:], picks[:] = 5, 999
    assert seen(tg.draw(loss)).boxes["buffer"] == "(200,) input value all 1"
    release()
    assert seen(tg.draw(loss)).boxes["buffer"] == "(200,) input value released"
    assert tg.explain(loss)[-1].result is None and tg.explain(picked)[-1].result is None


def test_after_a_step_the_new_weights_are_not_shown_as_the_old(seen):
    net = nn.Sequential(nn.Linear(20, 20), nn.Linear(20, 6))
    loss = net(tg.ones(20)).sum()
    loss.backward()
    tg.optim.SGD(net.parameters(), lr=1).step()
    release()
    picture = seen(tg.draw(loss))
    assert "value overwritten grad*" in picture.boxes["net.0.weight"]
    assert "Compute the loss again, then draw it." in picture.text and "earlier backward()" in picture.text
    assert "Compute the loss again, then explain it." in str(tg.explain(loss))
    net.zero_grad(set_to_none=False)
    assert seen(tg.draw(loss)).boxes["net.0.weight"].endswith("grad unknown")


def test_weights_and_their_views_are_drawn_as_they_were_before_the_step():
    net, X = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1)), tg.ones(2)
    loss = net(X).sum() + (X @ net[0].weight.T[:, 1:]).sum()
    before = tg.draw(loss).source
    loss.backward()
    tg.optim.SGD(net.parameters(), lr=1).step()
    assert tg.draw(loss).source == before


def test_an_unknown_gradient_is_dashed_and_noted_even_inside_a_module(seen):
    net, X = nn.Sequential(nn.Linear(20, 20), nn.Linear(20, 20), nn.Linear(20, 20)), tg.ones(20)
    loss = net(X).sum()
    assert "dashed" not in tg.draw(loss, depth=1).source
    loss.backward()
    tg.optim.SGD(net.parameters(), lr=1).step()
    release()
    graph = tg.draw(loss, depth=1)
    assert ["dashed" in line for line in graph.body if "->" in line and "id=" in line] == [False, True, True, False]
    assert "Compute the loss again, then draw it." in seen(graph).text


def test_drawing_and_explaining_leave_no_cycle_to_hold_arrays(tmp_path):
    hidden = tg.ones(200, requires_grad=True).exp()
    loss, array = (hidden * hidden).sum(), weakref.ref(hidden._array)
    gc.disable()
    try:
        (lambda: (tg.draw(loss, tmp_path / "g.html"), str(tg.explain(loss))))()
        loss.backward()
        release()
        del hidden
        locals()  # before Python 3.13, reading a frame's variables leaves a copy of them, which this renews
        assert array() is None
    finally:
        gc.enable()


def test_one_missing_branch_leaves_the_total_unknown():
    x, scale = tg.ones(2, requires_grad=True), tg.ones(2)
    h = x.exp()
    loss = (h * scale + h).sum()
    scale += 1
    known = [(step.op, step.result is not None, step.total is not None) for step in tg.explain(loss)[2:]]
    assert known == [("add", True, False), ("mul", False, False), ("exp", False, False)]


def test_a_users_op_is_not_run_again():
    runs = []
    double = tg.Op("double", lambda x: runs.append(1) or 2 * x, [lambda grad, out, x: 2 * grad])
    x = tg.ones(200, requires_grad=True)
    loss = double(x).sum()
    loss.backward()
    assert tg.explain(loss)[-1].result.tolist() == [2] * 200 and runs == [1]


def test_writes_to_a_buffer(seen):
    w, buffer = tg.ones(60, requires_grad=True), tg.zeros(3, 60)
    for t in range(3):
        buffer[t] = w * t
    loss = (buffer * buffer).sum()
    boxes = seen(tg.draw(loss)).boxes
    assert boxes["w"].endswith("grad all 10") and "with [2]" in boxes["buffer"]
    upstream = [step.upstream[:, 0].tolist() for step in tg.explain(loss) if step.op == "assign"]
    assert upstream[0] == [0, 2, 4] and upstream[-2] == [0, 2, 0]


def test_an_explanation_keeps_its_numbers_through_later_updates():
    w = tg.tensor([3.0], requires_grad=True)
    explanation = tg.explain(w * w)
    before = str(explanation)
    w.data -= 1
    assert str(explanation) == before
