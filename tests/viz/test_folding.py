import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import nn


@pytest.mark.parametrize(
    ("depth", "merged"),
    [(0, {"net: Sequential"}), (1, {"net.0: Linear", "net.1: Sequential"}), (2, {"net.1.0: ReLU", "net.1.1: Linear"})],
)
def test_depth_collapses_modules(depth, merged, seen):
    net, X = nn.Sequential(nn.Linear(4, 8), nn.Sequential(nn.ReLU(), nn.Linear(8, 2))), tg.ones(5, 4)
    boxes = seen(tg.draw(net(X).sum(), depth=depth)).boxes
    assert {name for name in boxes if ": " in name} == merged and "X" in boxes
    assert depth or "58 parameters" in boxes["net: Sequential"]


def test_each_call_of_a_module_is_a_cluster(seen):
    layer = nn.Linear(2, 2)
    picture = seen(tg.draw(layer(layer(tg.ones(2)))))
    assert picture.clusters == ["layer: Linear"] * 2 and picture.count == 5


def unrolled(steps):
    W, h = (0.1 * tg.randn(8, 8)).requires_grad_(), tg.zeros(8)
    for x in tg.randn(steps, 8):
        h = (W @ h + x).tanh()
    return h


@pytest.mark.parametrize("steps", [35, 400])
def test_an_rnn_folds_with_its_count(steps, seen):
    picture = seen(tg.draw(unrolled(steps).sum()))
    assert picture.clusters == [f"1 of {steps} repeats"] and picture.count == 5
    assert f"repeat {steps} the last gives" in picture.boxes[f"× {steps - 1} more"]


def test_a_loops_chart_follows_what_is_carried(seen):
    Wh, Wo = (4 * tg.eye(3)).requires_grad_(), tg.ones(3, 1, requires_grad=True)
    h, outs, total = tg.zeros(3), [], 0
    for x in tg.zeros(20, 3):
        h = tg.tanh(x + h @ Wh)
        outs.append(h @ Wo)
        total = total + outs[-1]
    first = sum(4**n for n in range(20))
    for loss in (tg.stack(outs).sum(), total):
        (fold,) = (words for name, words in seen(tg.draw(loss)).boxes.items() if name.startswith("×"))
        assert f"gradient of h, log scale {first / 1e11:.1f}e11 repeat 1 " in fold


def test_a_gru_by_hand_shows_its_first_step_by_name(seen):
    Wz, Uz, Wr, Ur, Wc, Uc = (tg.randn(8, 8, requires_grad=True) for _ in range(6))
    X, h = tg.randn(20, 4, 8), tg.zeros(4, 8)
    for x in X:
        z, r = tg.sigmoid(x @ Wz + h @ Uz), tg.sigmoid(x @ Wr + h @ Ur)
        c = tg.tanh(x @ Wc + (r * h) @ Uc)
        h = z * h + (1 - z) * c
    assert {"z₁", "r₁", "c₁", "h₁", "× 19 more"} <= set(seen(tg.draw(h.sum())).boxes)


def test_every_op_or_a_higher_limit_folds_nothing(seen):
    assert seen(tg.draw(unrolled(35), every_op=True)).count == seen(tg.draw(unrolled(35), limit=200)).count == 142


def test_a_small_network_of_single_numbers_is_drawn_whole(seen):
    def neuron(xs):
        w = [tg.tensor(0.5, requires_grad=True) for _ in range(len(xs) + 1)]
        return sum((w * x for w, x in zip(w[1:], xs, strict=True)), w[0]).tanh()

    loss = (neuron([neuron([1.0, -2.0]) for _ in range(3)]) - 1) ** 2
    assert seen(tg.draw(loss, limit=30)).count == 24 + 13 + 8
    assert [words.count("tanh") for words in seen(tg.draw(loss)).boxes.values() if "=" in words] == [1] * 4


def test_constants_do_not_count(seen):
    assert seen(tg.draw(((tg.ones(2, requires_grad=True) + 1) * 2 - 3) / 4, limit=5)).count == 9


def test_a_model_of_many_ops_closes_its_layers(seen):
    net = nn.Sequential(nn.BatchNorm1d(3), nn.ReLU(), nn.Tanh(), nn.Sigmoid(), nn.Linear(3, 2), nn.Softplus())
    assert "net.0: BatchNorm1d" in seen(tg.draw(net(tg.randn(4, 3, requires_grad=True)).sum())).boxes


def test_the_calls_of_a_cell_fold(seen):
    cell, state = nn.LSTMCell(2, 3), None
    for x in tg.randn(20, 1, 2):
        state = cell(x, state)
    picture = seen(tg.draw(state[0].sum()))
    assert "84 parameters" in picture.boxes["cell: LSTMCell"] and "× 19 more" in picture.boxes


def test_modules_close_when_nothing_repeats(seen):
    net = nn.Sequential(*(nn.Linear(n, n + 1) for n in range(1, 13)))
    picture = seen(tg.draw(net(tg.ones(1))))
    assert {f"net.{n}: Linear" for n in range(12)} <= set(picture.boxes)


def test_a_tensor_in_names_is_never_folded(seen):
    states = [tg.tensor(1.0, requires_grad=True)]
    for _ in range(100):
        states.append(states[-1].sin())
    boxes = seen(tg.draw(states[-1], names={"middle": states[41]})).boxes
    assert {"middle", "× 39 more", "× 58 more"} <= set(boxes)


def test_a_hundred_thousand_ops(seen):
    h = tg.tensor(1.0, requires_grad=True)
    for _ in range(50_000):
        h = h.sin().exp()
    picture = seen(tg.draw(h))
    assert picture.count == 3 and "× 49,999 more" in picture.boxes


def test_what_does_not_repeat_is_cut_and_counted(seen):
    h = tg.ones(1, requires_grad=True)
    for n in range(2, 202):
        h = tg.cat([h, tg.ones(1)])
        assert len(h) == n
    picture = seen(tg.draw(h))
    (cut,) = (int(name.split()[0]) for name in picture.boxes if name.endswith("ops cut"))
    drawn = sum(words.count("cat") for words in picture.boxes.values() if words.startswith("("))
    assert picture.count <= 30 and cut + drawn == 200 and "every_op=True" in picture.text


def test_a_crowd_of_leaves_is_cut(seen):
    picture = seen(tg.draw(tg.stack([tg.ones((), requires_grad=True) for _ in range(500)]).sum()))
    assert picture.count == 8 and "494 leaves cut" in picture.boxes


@given(st.integers(), st.sampled_from([None, 0, 1, 3]), st.sampled_from([10, 30]))
def test_any_model_fits_its_limit(seed, depth, limit):
    rng = random.Random(seed)

    def model(levels):
        if levels:
            return nn.Sequential(*(model(rng.randrange(levels)) for _ in range(rng.randint(1, 4))))
        return rng.choice([nn.Linear(3, 3), nn.Tanh(), nn.LayerNorm(3), nn.Dropout(), nn.GRUCell(3, 3)])

    net, h = model(3), tg.randn(2, 3, requires_grad=True)
    for _ in range(rng.choice([1, 2, 6])):
        h = net(h) + h
    svg = tg.draw(h.sum(), depth=depth, limit=limit).pipe(format="svg", encoding="utf-8")
    small = svg.count('stroke-width="1.2" stroke-dasharray') + len(re.findall(r'id="n\d+_tag\d+"', svg))
    assert 2 <= svg.count('class="node"') - small <= limit
