import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


@pytest.fixture(autouse=True)
def nan_is_expected():
    with np.errstate(all="ignore"):
        yield


def marked(picture, words):
    return [name for name, text in picture.boxes.items() if words in text]


def test_the_first_inf_and_the_first_nan(seen):
    p, y = tg.tensor([0.0, 0.5], requires_grad=True), tg.tensor([0.0, 1.0])
    logs = p.log()
    terms = y * (logs + 1)
    picture = seen(tg.draw(terms.sum()))
    assert marked(picture, "first inf") == ["logs"] and marked(picture, "first NaN") == ["terms"]


def test_a_nan_in_the_data_is_blamed_on_the_data(seen):
    data, w = tg.tensor([1.0] * 30 + [tg.nan]), tg.ones(31, requires_grad=True)
    picture = seen(tg.draw(data @ w))
    assert marked(picture, "first") == ["data"] and "1 is NaN" in picture.boxes["data"]


def test_a_fault_of_the_backward_pass_alone_even_under_detect_anomaly(seen):
    x = tg.tensor(0.0, requires_grad=True)
    square = x * x
    with tg.detect_anomaly():
        picture = seen(tg.draw(square.sqrt()))
    assert marked(picture, "first inf gradient") == ["square"] and marked(picture, "first NaN gradient") == ["x"]


def test_a_mask_of_infinities_is_no_fault(seen):
    scores = tg.randn(3, requires_grad=True)
    assert "first" not in seen(tg.draw(scores.masked_fill(tg.tensor([True, False, False]), -tg.inf).softmax(0)[1])).text


def test_a_nan_is_never_folded_away(seen):
    h = tg.tensor(300.5, requires_grad=True)
    for _ in range(600):
        h = (h - 1).sqrt() ** 2
    picture = seen(tg.draw(h))
    (name,) = marked(picture, "first NaN")
    assert picture.boxes[name].startswith("= sqrt(") and picture.count <= 30


def test_after_backward_the_first_nan_may_be_gone(seen):
    x = tg.randn(200, requires_grad=True)
    loss = (x * tg.rand(200)).log().sum()
    loss.backward()
    x.sum().backward()  # the next pass releases that graph
    assert marked(seen(tg.draw(loss)), "first NaN still known") == ["loss"]


@pytest.mark.parametrize(
    ("a", "b", "slip"),
    [
        ((3, 1), (3,), True),
        ((1, 4), (4, 1), True),
        ((1, 4), (2, 1), False),
        ((3, 4), (4,), False),
        ((1, 1), (3,), False),
    ],
)
def test_a_broadcast_that_stretched_both(a, b, slip, seen):
    error = tg.ones(a, requires_grad=True) - tg.ones(b)
    assert marked(seen(tg.draw(error.sum())), f"stretched both {a} and {b}") == ["error"] * slip


@pytest.mark.parametrize("turn", [lambda y: y.reshape(-1, 1), lambda y: y[:, None], lambda y: y.unsqueeze(1)])
def test_a_squared_error_is_a_slip_even_if_its_column_was_made_on_purpose(turn, seen):
    y, pred = tg.randn(5), tg.randn(5, requires_grad=True).tanh()
    assert "stretched both (5, 1) and (5,)" in seen(tg.draw(((turn(y) - pred) ** 2).mean())).text
    assert "stretched both (5,) and (5, 1)" in seen(tg.draw((y - turn(pred)).square().sum())).text
    kernel = (-((turn(y) - pred) ** 2)).exp().mean()
    nearest = ((turn(y) - pred) ** 2).min(1).values.sum()
    spread = ((turn(pred) - pred) ** 2).mean()
    explicit = ((turn(y) - pred[None]) ** 2).mean()
    assert "stretched" not in seen(tg.draw([kernel, nearest, spread, explicit], every_op=True)).text


RIGHT_CODE = {
    "layer normalisation": lambda x: nn.LayerNorm(4)(x),
    "by hand": lambda x: (x - x.mean(1, keepdim=True)) * (x.std(1, keepdim=True) ** -1 * nn.Parameter(tg.ones(4))),
    "additive attention": lambda x: (x.unsqueeze(1) + x.tanh().unsqueeze(0)).tanh(),
    "distances": lambda x: (squares := (x * x).sum(1, keepdim=True)) + squares.T - 2 * x @ x.T,
    "a causal mask": lambda x: x.masked_fill(tg.ones(4, 4).tril() == 0, -tg.inf).softmax(-1),
    "a mask that is added": lambda x: (x + tg.full((4, 4), -tg.inf).triu(1)).softmax(-1),
    "an encoder": lambda x: nn.TransformerEncoderLayer(4, 2, 8)(x, tg.full((4, 4), -tg.inf).triu(1)),
    "a bias before batch normalisation": lambda x: nn.BatchNorm1d(4)(nn.Linear(4, 4)(x)),
}


@pytest.mark.parametrize("name", RIGHT_CODE)
def test_right_code_raises_no_alarm(name, seen):
    y = RIGHT_CODE[name](tg.randn(4, 4, requires_grad=True))
    boxes = seen(tg.draw((y * tg.randn_like(y)).mean(), every_op=True)).boxes
    assert not re.search("first|stretched|vanishing|exploding", " ".join(boxes.values()))


def test_the_scale_is_shown_only_if_it_says_something(neuron, seen):
    assert "vanishing" not in seen(tg.draw(neuron["L"])).text
    assert "vanishing exploding" in seen(tg.draw(neuron["L"] * 1e-6)).text
