import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

GLOBAL = tg.tensor(2.0, requires_grad=True)


def test_locals_globals_and_the_insides_of_lists_and_dicts(seen):
    local, raw, layers = tg.tensor(1.0), np.ones(2), [tg.tensor(1.0, requires_grad=True)]
    params = {"W": tg.tensor(1.0, requires_grad=True), (1, 2): None}
    loss = (GLOBAL * local * layers[0] * params["W"] * raw).sum()
    assert {"GLOBAL", "local", "raw", "layers[0]", "params['W']", "loss"} <= set(seen(tg.draw(loss)).boxes)


def test_a_helper_function_sees_its_callers_names(seen):
    def show(result):
        return tg.draw(result)

    weight = tg.tensor(1.0, requires_grad=True)
    assert set(seen(show(weight.exp())).boxes) == {"weight", "result"}


def test_two_variables_of_one_name_are_told_apart(seen):
    def show(y):
        return tg.draw(y)

    y = tg.tensor(1.0, requires_grad=True)
    assert seen(show(y.exp())).boxes["y"].startswith("= exp(y_2)")


def test_parameters_go_by_their_paths_and_not_by_loop_variables(seen):
    first = nn.Linear(2, 2)
    net = nn.Sequential(first, nn.Sequential(nn.Linear(2, 1, bias=False)))
    for p in net.parameters():
        assert p.requires_grad
    picture = seen(tg.draw(net(tg.ones(2))))
    assert {"net.0.weight", "net.0.bias", "net.1.0.weight"} <= set(picture.boxes)
    assert picture.clusters == ["net.0: Linear", "net.1.0: Linear", "net.1: Sequential", "net: Sequential"]


def test_a_model_with_no_variable_goes_by_its_class(seen):
    _hidden = nn.Linear(2, 1)
    assert "Linear.weight" in seen(tg.draw(_hidden(tg.ones(2)))).boxes
    assert seen(tg.draw(nn.Linear(2, 1)(tg.ones(2)))).clusters == ["Linear"]


def test_names_override(seen):
    net, x = nn.Linear(2, 1), tg.ones(2)
    y = net(x)
    picture = seen(tg.draw(y, names={"ŷ": y, "W": net.weight, "f": net, "features": x, "unused": tg.ones(1)}))
    assert set(picture.boxes) == {"ŷ", "W", "f.bias", "features"}


def test_inputs_that_were_converted_viewed_or_detached(seen):
    w, counts, X = tg.ones(2, requires_grad=True), tg.tensor([1, 2]), tg.ones(3, 2)
    loss = (w * counts * X[1] * w.detach() * X[1:]).sum() + (w @ X.T).sum()
    assert {"counts", "X[1]", "w.detach()", "X[1:]", "Xᵀ"} <= set(seen(tg.draw(loss)).boxes)


def test_a_buffer_refilled_between_two_uses_is_two_inputs():
    w, buffer = tg.ones(1, requires_grad=True), np.array([7.0], np.float32)
    first = w * buffer
    buffer[0] = 9
    assert [step.local.item() for step in tg.explain(first + w * buffer) if step.op == "mul"] == [9, 7]
    assert tg.draw(first + w * buffer).source.count("<b>buffer</b>") == 2
    assert tg.draw(w * buffer + w * buffer).source.count("<b>buffer</b>") == 1


def test_made_up_names_never_clash():
    t1 = tg.tensor(1.0, requires_grad=True)
    outputs = {step.output for step in tg.explain(t1.exp() + t1.exp() * tg.tensor(-2.0))}
    assert outputs == {"exp(t1)", "t2", "t3", "t4"}


def test_only_tensors_and_arrays_lend_their_names(seen):
    w, nothing, two = tg.tensor(1.0, requires_grad=True), None, 2
    y = w * two
    node = y.grad_fn
    assert set(seen(tg.draw(y, nothing)).boxes) == {"w", "2", "y"} and node


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda X, y: 1 - y, "1 − y"),
        (lambda X, y: X.T, "Xᵀ"),
        (lambda X, y: y.float() / 255, "y/255"),
        (lambda X, y: (X[1] > 0).float(), "X[1] > 0"),
        (lambda X, y: nn.functional.one_hot(y, 3), "one_hot(y)"),
    ],
)
def test_a_short_untracked_expression_appears_as_written(make, name, seen):
    X, y, w = tg.randn(3, 3), tg.tensor([0, 1, 1]), tg.ones(3, requires_grad=True)
    loss = (w * make(X, y)).sum()
    assert tg.explain(loss)[-1].formula == name and name in seen(tg.draw(loss)).boxes


def test_an_expression_is_dropped_once_it_is_no_longer_true():
    y, w = tg.tensor([0.0, 1.0]), tg.ones(2, requires_grad=True)
    loss = (w * (1 - y)).sum()
    y += 1
    assert tg.explain(loss)[-1].formula == "input1"


@pytest.mark.parametrize(
    ("label", "heading"), [("a + b", "y = w·(a + b)"), ("a/b", "y = w·(a/b)"), ("f(a, b)", "y = w·f(a, b)")]
)
def test_a_label_that_is_a_formula_keeps_its_meaning_inside_another(label, heading):
    w, x = tg.tensor(1.0, requires_grad=True), tg.tensor(2.0)
    y = w * x
    assert str(tg.explain(y, names={label: x})[0]).startswith(f"{heading}\n")
