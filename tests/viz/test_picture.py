import json
import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


def test_the_neuron(neuron, seen):
    picture = seen(tg.draw(neuron["L"], names=neuron))
    assert picture.boxes == {
        "w": "parameter value −0.5 grad −0.7551",
        "x": "input value 2",
        "w·x": "mul value −1 grad −0.3775",
        "b": "parameter value 1.5 grad −0.3775",
        "z": "= w·x + b value 0.5 grad −0.3775",
        "a": "= sigmoid(z) value 0.6225 grad −1.607",
        "log(a)": "log value −0.4741 grad −1",
        "L": "= −log(a) value 0.4741 grad 1",
    }
    assert sorted(sum(picture.arrows, [])) == ["×0.235", "×1", "×1", "×1.607", "×2", "×−1"]


def test_each_role_has_its_own_colour():
    x, w = tg.tensor(2.0), tg.tensor(1.0, requires_grad=True)
    fills = re.findall(r'fillcolor="(#\w+)"', tg.draw(x * w + 3).source)
    assert len(fills) == len(set(fills)) == 5


def test_few_numbers_are_shown_and_many_are_summarised(seen):
    few, many = tg.tensor([[1.0, 2.0], [3.0, 4.5]], requires_grad=True), tg.arange(-3.0, 97.0, requires_grad=True)
    empty = tg.zeros(0, 3, requires_grad=True)
    boxes = seen(tg.draw(few.sum() + many.sum() + empty.sum())).boxes
    assert boxes["few"] == "(2, 2) parameter value 1 2 3 4.5 grad 1 1 1 1"
    assert boxes["many"] == "(100,) parameter value −3 to 96 grad all 1"
    assert boxes["empty"] == "(0, 3) parameter value empty grad empty"


def test_an_operand_used_twice_has_two_arrows(seen):
    x = tg.tensor(3.0, requires_grad=True)
    assert seen(tg.draw(x * x)).arrows == [["×3"], ["×3"]]


def test_gradient_size_shows_in_words_shade_and_arrow(seen):
    small, usual, large = (tg.tensor(1.0, requires_grad=True) for _ in range(3))
    boxes = seen(tg.draw(small * 1e-9 + usual + large * 1e5)).boxes
    assert [boxes[name].split()[-1] for name in ("small", "usual", "large")] == ["vanishing", "1", "exploding"]
    sources = [tg.draw(usual * scale).source for scale in (1e-9, 1.0, 1e5)]
    widths = [float(re.search(r"n0 -> .*penwidth=([\d.]+)", source)[1]) for source in sources]
    assert widths[0] < widths[1] < widths[2]
    assert len({re.search(r'bgcolor="(#\w+)"[^>]*n0-grad"', source)[1] for source in sources}) == 3


LABELS = [
    "x[1:3]",
    "<b>",
    "</font>",
    "\"a\" 'b'",
    "\\N \\ \\n\\",
    "{a|b}",
    "权重",
    "&amp; &",
    "]",
    "$x$",
    "a  b",
    "&#65;",
]


@pytest.mark.parametrize("label", LABELS)
def test_any_label_stays_text(label, seen):
    w, layer = tg.ones(1, requires_grad=True), nn.Tanh()
    assert label in seen(tg.draw(w.exp(), names={label: w})).boxes
    assert seen(tg.draw(layer(w), names={label: layer})).clusters == [f"{label}: Tanh"]


def test_labels_that_are_unprintable_or_endless(seen):
    a, b = tg.ones(1, requires_grad=True), tg.ones(1)
    boxes = seen(tg.draw(a + b, names={"\x00\ud800": a, "long " * 10_000: b})).boxes
    assert "\\x00\\ud800" in boxes and max(map(len, boxes.values())) < 300


def test_a_large_mask_is_counted(seen):
    x, keep = tg.ones(20, requires_grad=True), tg.arange(20) < 3
    assert seen(tg.draw(x[keep].sum())).boxes["keep"].endswith("3 True 17 False")


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM, nn.LSTMCell])
def test_a_recurrent_layer_starts_from_a_zero_state(kind, seen):
    layer, X = kind(2, 3), tg.ones(4, 2)
    assert "zeros" in seen(tg.draw(layer(X)[0].sum())).text


@pytest.mark.parametrize("depth", [1, 2])
def test_arrows_come_down_clear_of_frame_titles(depth):
    network, X = nn.Sequential(nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()), tg.ones(1, 1, 4, 4, requires_grad=True)
    layout = json.loads(tg.draw(network(X).sum(), depth=depth, direction="TB").pipe(format="json"))
    frames = [item for item in layout["objects"] if "lp" in item]
    title_ends = [float(frame["lp"].split(",")[0]) + 36 * float(frame["lwidth"]) for frame in frames]
    entries = [next(layout["objects"][n] for n in frame["nodes"] if "id" in layout["objects"][n]) for frame in frames]
    assert frames and all(float(box["pos"].split(",")[0]) > end for box, end in zip(entries, title_ends, strict=True))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_dtypes_and_masks(dtype, seen):
    x, keep = tg.tensor(np.array([1, 2], dtype), requires_grad=True), tg.tensor([True, False])
    boxes = seen(tg.draw(x[keep].sum())).boxes
    assert boxes["x"].endswith("grad 1 0") and boxes["keep"].endswith("True False")
