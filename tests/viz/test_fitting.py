"""With no options, a picture shows what the learner named, in a shape that suits a slide."""

import re

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


def places(graph):
    rows = [line.split() for line in graph.pipe(format="plain", encoding="utf-8").splitlines()]
    return {row[1]: (float(row[2]), float(row[3])) for row in rows if row[0] == "node"}


@pytest.mark.parametrize("label", [0.0, 1.0])
def test_logistic_regression_is_drawn_as_on_a_blackboard(label, seen):
    x, y = tg.tensor(2.0), tg.tensor(label)
    w, b = tg.tensor(-0.5, requires_grad=True), tg.tensor(1.5, requires_grad=True)
    z = w * x + b
    a = z.sigmoid()
    L = -(y * a.log() + (1 - y) * (1 - a).log())
    picture = seen(tg.draw(L))
    assert set(picture.boxes) == {"x", "w", "b", "z", "a", "y", "L"}
    assert picture.boxes["L"].startswith("= −(y·log(a) + (1 − y)·log(1 − a)) value")
    (slope,) = tg.autograd.grad(L, a, retain_graph=True)
    assert [f"×{slope:.4g}".replace("-", "−")] in picture.arrows
    assert {"w·x", "log(a)", "1 − a", "1 − y"} <= set(seen(tg.draw(L, every_op=True)).boxes)


def test_a_loss_over_a_batch_is_one_box(seen):
    a, y = tg.rand(4, requires_grad=True), tg.tensor([0.0, 1.0, 1.0, 0.0])
    L = -(y * a.log() + (1 - y) * (1 - a).log()).mean() / 2
    assert set(seen(tg.draw(L)).boxes) == {"a", "y", "L"}


def test_each_call_of_a_collapsed_module_has_its_weights_inside(seen):
    critic, real, fake = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 1)), tg.randn(5, 3), tg.randn(5, 3)
    picture = seen(tg.draw(critic(real) - critic(fake), depth=0))
    assert (picture.count, len(picture.arrows), picture.text.count("21 parameters")) == (5, 4, 2)


def test_a_long_chain_wraps_into_rows_unless_a_direction_is_given():
    net = nn.Sequential(*(nn.Linear(n, n + 1) for n in range(7, 21)))
    loss = net(tg.ones(7)).sum()

    def extent(**options):
        return [max(along) - min(along) for along in zip(*places(tg.draw(loss, **options)).values(), strict=True)]

    (width, height), across, down = extent(), extent(direction="LR"), extent(direction="TB")
    assert height < width < 0.6 * across[0] and down[1] > 5 * down[0]
    assert "max-width:100%" in tg.draw(loss, direction="LR")._repr_mimebundle_()["image/svg+xml"]


def test_variables_inside_forward_keep_their_names(seen):
    class Head(nn.Module):
        def forward(self, x):
            q, k, v = x * 2, x * 3, x * 4
            hidden = tg.eye(2) == 0
            return (q @ k.T).masked_fill(hidden, 0) @ v

    assert {"q", "k", "v", "hidden"} <= set(seen(tg.draw(Head()(tg.ones(2, 3, requires_grad=True)))).boxes)


@pytest.mark.parametrize(("blank", "hidden"), [("gradients", []), ("values", ["0.6225", "0.4741"])])
def test_a_worksheet_is_the_same_picture_without_its_answers(blank, hidden, neuron):
    answer, sheet = tg.draw(neuron["L"], names=neuron), tg.draw(neuron["L"], names=neuron, blank=blank)
    for number in ["0.7551", "0.3775", "1.607", "0.235", *hidden]:
        assert number in answer.source and number not in sheet.source
    assert "1.5<" in sheet.source and ("0.6225" in sheet.source) == (blank == "gradients")
    assert len(set(re.findall(r"tracked.*penwidth=([\d.]+)", sheet.source))) == 1
    for name, place in places(answer).items():
        assert places(sheet)[name] == pytest.approx(place, abs=0.05)
