import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn


def flat(explanation):
    return re.sub(r"\s+", " ", str(explanation))


def test_the_neuron_reads_like_a_textbook(neuron):
    text = str(tg.explain(neuron["L"], names=neuron))
    assert (
        "a = sigmoid(z)\n"
        "    ∂a/∂z      = a·(1 − a) = 0.235\n"
        "    ∂L/∂z      = ∂L/∂a · ∂a/∂z = −1.607 · 0.235 = −0.3775\n"
    ) in text
    assert (
        "    ∂L/∂w = ∂L/∂a · ∂a/∂z · ∂z/∂w\n"
        "          = (−1/a) · a·(1 − a) · x\n"
        "          = (−1.607) · 0.235 · 2\n"
        "          = −0.7551\n"
    ) in text


def test_a_step_has_its_numbers(neuron):
    steps = tg.explain(neuron["L"], names=neuron)
    assert [step.op for step in steps] == ["neg", "log", "sigmoid", "add", "add", "mul"] and len(steps) == 6
    step, a = steps[2], 1 / (1 + math.exp(-0.5))
    assert (step.output, step.input, step.formula) == ("a", "z", "a·(1 − a)")
    assert [step.upstream, step.local, step.result, step.total] == pytest.approx([-1 / a, a * (1 - a), a - 1, a - 1])
    assert str(step).startswith("a = sigmoid(z)\n")


def test_a_quotient_among_factors_is_bracketed():
    z = tg.tensor(0.5, requires_grad=True)
    assert "= −(1/sigmoid(z))·sigmoid(z)·(1 − sigmoid(z)) =" in flat(tg.explain(-z.sigmoid().log()))


def test_branches_add():
    x = tg.tensor(3.0, requires_grad=True)
    u, v = x.sin(), x * x
    y = u * v
    text = flat(tg.explain(y))
    assert "∂y/∂x += ∂y/∂v · x = 0.1411 · 3" in text and "branch 3 of 3" in text
    assert "∂y/∂x = 0.4234 + 0.4234 + (−8.91) = −8.063 ← the 3 branches add" in text
    assert "∂y/∂x = u·x + u·x + v·cos(x)" in text and "∂v/∂x" not in text  # ∂v/∂x would be 2·x
    v = x.exp()
    y = u - v
    assert "∂y/∂x = ∂y/∂v · ∂v/∂x + ∂y/∂u · ∂u/∂x = (−1) · v + 1 · cos(x)" in flat(tg.explain(y))


def test_a_broadcast_is_summed():
    X, b, column = tg.ones(4, 3), tg.zeros(3, requires_grad=True), tg.ones(4, 1, requires_grad=True)
    explanation = tg.explain(((X + b) * column).sum())
    assert {step.input: step.summed for step in explanation if step.summed} == {"b": (0,), "column": (1,)}
    assert "b was broadcast from shape (3,), so sum over dim 0 = [4, 4, 4]" in flat(explanation)


@pytest.mark.parametrize(
    ("compute", "heading", "formula"),
    [
        (lambda b, a: b / a, "y = b/a", "1/a"),  # the rule's own names are a and b, the other way round
        (lambda b, a: a / (b + 1), "y = a/(b + 1)", "−a/(b + 1)²"),
        (lambda b, a: a - (b - 1), "y = a − (b − 1)", "−1"),
        (lambda b, a: (b + 1).sin(), "y = sin(b + 1)", "cos(b + 1)"),
        (lambda b, a: b * -2, "y = b·(−2)", "−2"),
        (lambda b, a: b**2, "y = b²", "2·b"),
        (lambda b, a: b**3, "y = b³", "3·b²"),
        (lambda b, a: b**1, "y = b^1", "1"),
        (lambda b, a: b**0.5, "y = b^0.5", "0.5·b^(−0.5)"),
        (lambda b, a: b**-1, "y = b^(−1)", "(−1)·b^(−2)"),
        (lambda b, a: b**a, "y = b^a", "a·b^(a − 1)"),
        (lambda b, a: b.mean(1), "y = mean(b, dim=1)", "1/2"),
        (lambda b, a: a @ b, "y = a @ b", "aᵀ @ ∂y/∂y"),
        (lambda b, a: b.T, "y = bᵀ", "∂y/∂y, permuted back"),
        (lambda b, a: b[1:3, ::2], "y = b[1:3, ::2]", "∂y/∂y where b was read, 0 elsewhere"),
        (lambda b, a: b[..., None, 0], "y = b[..., None, 0]", "∂y/∂y where b was read, 0 elsewhere"),
        (lambda b, a: F.linear(a, b), "y = linear(a, b)", "∂y/∂yᵀ @ a"),
        (lambda b, a: tg.cat([b] + [a] * 9), "y = cat(b, a, …, a, dim=0)", "its part of ∂y/∂y"),
    ],
)
def test_formulas_are_in_the_users_names(compute, heading, formula):
    b, a = tg.ones(2, 2, requires_grad=True), tg.ones(2, 2)
    y = compute(b, a)
    step = tg.explain(y, gradient=tg.ones_like(y))[0]
    assert (str(step).split("\n")[0], step.formula) == (heading, formula)


def test_ops_with_no_formula():
    class Triple(tg.autograd.Function):
        forward, backward = staticmethod(lambda ctx, x: 3 * x), staticmethod(lambda ctx, grad: 3 * grad)

    x, xs = tg.tensor(1.0, requires_grad=True), tg.ones(2, requires_grad=True)
    y, ys = Triple.apply(x), Triple.apply(xs)
    L = 2 * y + ys.sum()
    text = flat(tg.explain(L))
    assert "∂y/∂x = 3 ∂L/∂x = ∂L/∂y · ∂y/∂x = 2 · 3 = 6" in text
    assert "∂L/∂xs = the rule of Triple, given ∂L/∂ys = [3, 3]" in text


def test_a_long_explanation_prints_its_ends():
    h = tg.tensor(1.0, requires_grad=True)
    for _ in range(500):
        h = h.sin()
    explanation = tg.explain(h)
    assert len(explanation) == 500 and "440 steps are left out" in str(explanation)
    assert len(str(explanation).splitlines()) < 300


def test_text_is_aligned_in_chinese_too():
    w = tg.tensor(1.0, requires_grad=True)
    y = w.exp()
    lines = str(tg.explain(y, names={"权重": w})).splitlines()
    assert lines[1].index("=") == lines[4].index("=") + 2


def test_html_keeps_names_as_text():
    w = tg.ones(2, 2, requires_grad=True)
    page = tg.explain((w * w).sum(), names={"<b>$x$\\(": w})._repr_html_()
    assert "<b>" not in page and "&lt;b&gt;" in page and "$x" not in page and "\\(" not in page
    assert page.count("<span>2</span>") == 4  # the gradient, as a matrix


MOVES = [tg.tanh, tg.sigmoid, lambda x: x.T, lambda x: x[[1, 1]], lambda x: x.softmax(0), lambda x: x.sum(0) * x]
MEETINGS = [tg.add, tg.sub, tg.mul, tg.matmul, tg.maximum, lambda a, b: tg.cat([a, b])[1:3], lambda a, b: a * b[0]]


@given(st.data())
def test_the_numbers_are_backwards(data):
    leaves = [tg.randn(2, 2, dtype=tg.float64, requires_grad=True) for _ in range(2)]
    made = leaves.copy()
    for _ in range(data.draw(st.integers(1, 10))):
        a, b = (made[data.draw(st.integers(0, len(made) - 1))] for _ in range(2))
        made += [data.draw(st.sampled_from(MOVES))(a), data.draw(st.sampled_from(MEETINGS))(a, b)]
    loss = tg.stack(made).sum()
    steps = tg.explain(loss, names={"first": leaves[0], "second": leaves[1]})
    assert str(steps) and steps._repr_html_()
    loss.backward()
    for name, leaf in zip(("first", "second"), leaves, strict=True):
        arrivals = [step for step in steps if step.input == name]
        np.testing.assert_allclose(sum(step.result for step in arrivals), leaf.grad.numpy(), atol=1e-12)
        # Branches may be added in another order than backward's, and so round differently.
        np.testing.assert_allclose(arrivals[-1].total, leaf.grad.numpy(), atol=1e-12)


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.MaxPool2d(2), nn.GELU()),
        lambda: nn.Sequential(nn.Flatten(2), nn.LSTM(16, 3, bidirectional=True)),
        lambda: nn.Sequential(nn.Flatten(2), nn.GRU(16, 3, bias=False)),
    ],
)
def test_real_layers_before_and_after_backward(layer, tmp_path):
    net = layer()
    out = net(tg.randn(5, 2, 4, 4))
    loss = (out[0] ** 2).mean()
    totals = {step.input: step.total for step in tg.explain(loss)}
    loss.backward()
    for name, parameter in net.named_parameters("net"):
        np.testing.assert_allclose(totals[name], parameter.grad.numpy(), atol=1e-6)
    tg.draw(loss, tmp_path / "g.html")
    assert "Backward from loss" in str(tg.explain(loss))


def test_one_rule_for_all_inputs_may_return_its_only_share_bare():
    triple = tg.Op("triple", lambda x: 3 * x, lambda grad, out, x: 3 * grad, "3")
    assert tg.explain(triple(tg.tensor(1.0, requires_grad=True)))[0].local == 3
    assert tg.explain(triple(tg.ones(2, requires_grad=True)).sum())[1].local.tolist() == [3, 3]


def test_control_characters_in_a_name_are_spelled_out(tmp_path):
    w = tg.ones(2, requires_grad=True)
    names = {"\x01\x02\ud800": w}
    assert "∂\\x01\\x02\\ud800" in str(tg.explain(w.sum(), names=names))
    tg.draw(w.sum(), tmp_path / "g.html", names=names)
    assert "ud800" in (tmp_path / "g.html").read_text("utf-8")
