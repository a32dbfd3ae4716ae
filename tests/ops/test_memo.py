"""Work that is kept from the forward pass changes no gradient."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, ops
from tinygrad_edu.nn import functional as F

LABELS = tg.tensor([0, 2, 1, 1])


def through(layer):
    return lambda x: layer(x[:, None])[0].sin().sum()


@pytest.fixture(params=["mean", "each", "GRU", "LSTM"])
def loss_of(request):
    return {
        "mean": lambda x: F.cross_entropy(x, LABELS),
        "each": lambda x: F.cross_entropy(x, LABELS, reduction="none").sin().sum(),
        "GRU": through(nn.GRU(3, 2)),
        "LSTM": through(nn.LSTM(3, 2)),
    }[request.param]


def test_a_second_pass_does_without_the_memo_and_agrees_to_the_bit(loss_of):
    x = tg.randn(4, 3, requires_grad=True)
    loss = loss_of(x)
    first, second = (tg.autograd.grad(loss, x, retain_graph=True)[0] for _ in range(2))
    assert first.any() and tg.equal(first, second)


def test_drawing_first_changes_nothing(loss_of):
    x = tg.randn(4, 3, requires_grad=True)
    tg.draw(loss := loss_of(x))
    assert tg.equal(tg.autograd.grad(loss, x)[0], tg.autograd.grad(loss_of(x), x)[0])


def test_the_work_is_given_once_and_only_for_its_own_output():
    memo, out = ops.Memo(), np.ones(2)
    memo.keep("work", out)
    assert [memo.take(out), memo.take(out)] == ["work", None]
    memo.keep("work", out)
    assert memo.take(out.copy()) is None


def test_backward_frees_the_work():
    loss = F.cross_entropy(tg.randn(4, 3, requires_grad=True), LABELS)
    memo = loss.grad_fn.options["memo"]
    assert memo.work.shape == (4, 3)
    loss.backward()
    assert memo.work is None


def test_overwritten_scores_are_refused_with_or_without_the_memo():
    x = tg.randn(4, 3, requires_grad=True)
    loss = F.cross_entropy(x, LABELS)
    x.data.zero_()
    for _ in range(2):
        with pytest.raises(RuntimeError, match="cross_entropy"):
            loss.backward()


@pytest.mark.parametrize("kind, outputs", [(nn.GRU, 3 + 1), (nn.LSTM, 4 + 2)])
def test_no_gates_are_kept_under_no_grad(kind, outputs):
    layer, x = kind(2, 50), tg.ones(200, 20, 2)
    tracemalloc.start()
    with tg.no_grad():
        size = layer(x)[0].numpy().nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (outputs + 1) * size  # the projected inputs and the states, with one to spare


@pytest.mark.parametrize("which", [0, 1])
def test_an_overwritten_first_state_is_refused(which):
    state = tg.ones(1, 1, 2), tg.ones(1, 1, 2)
    loss = nn.LSTM(3, 2)(tg.randn(4, 1, 3), state)[0].sum()
    state[which].zero_()
    with pytest.raises(RuntimeError, match="lstm"):
        loss.backward()
