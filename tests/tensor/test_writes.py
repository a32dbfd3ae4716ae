"""After any write, backward gives the gradient of the forward pass that ran, or it raises."""

import numpy as np
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.tensor.errors import LostValueError

VIEWS = [
    lambda x: x[0, ...],
    lambda x: x[1:],
    lambda x: x[::-1],
    lambda x: x[..., ::2],
    lambda x: x[None],
    lambda x: x.T,
]
KEYS = [(...,), (0, ...), (..., slice(1, None)), ([0, 0, -1],)]
STEPS = st.tuples(
    st.sampled_from(["view", "view", "new", "+=", "*=", "set", "zero", "read"]), *[st.integers(0, 11)] * 3
)


def run(program, x, buffer):
    """The same program runs on arrays and on tensors. It returns a number that depends on everything."""
    held, total = [x * 1, buffer], 0
    for action, i, j, choice in program:
        a, b = held[i % len(held)], held[j % len(held)]
        if not (a.ndim and np.prod(a.shape)):
            continue
        value = b if b.shape == a.shape else b.sum()
        if action == "view":
            held.append(VIEWS[choice % len(VIEWS)](a))
        elif action == "new":
            held.append(np.tanh(a))
        elif action == "+=":
            a += value
        elif action == "*=":
            a *= np.cos(value) if choice % 2 else value
        elif action == "read":
            total = total + (a * value).sum() if choice % 2 else total + a.sum()
        else:
            key = KEYS[choice % len(KEYS)]
            a[key] = 0 if action == "zero" else b * 1 if b.shape == a[key].shape else b.sum()
    return total + sum(
        (a * np.cos(np.arange(np.prod(a.shape, dtype=int)) + i).reshape(a.shape)).sum() for i, a in enumerate(held)
    )


@settings(max_examples=settings().max_examples * 16)
@given(st.lists(STEPS, max_size=8), st.booleans(), st.sampled_from([(3, 3), (12, 10)]))
def test_random_views_and_writes_match_numpy(program, create_graph, shape):
    start, direction = np.random.default_rng(0).uniform(-0.3, 0.3, (2, *shape))
    x = tg.tensor(start, requires_grad=True)
    loss = run(program, x, tg.ones(shape, dtype=tg.float64) / 10)
    # A complex step gives the derivative to full precision.
    expected = run(program, start + 1e-30j * direction, np.ones(shape, complex) / 10)
    assert loss.item() == pytest.approx(expected.real)
    try:
        (grad,) = tg.autograd.grad(loss, x, create_graph=create_graph)
    except LostValueError:
        event("refused")
        assert {"new", "*=", "read"} & {action for action, *_ in program}, "nothing here needed an old value"
    else:
        assert (grad * direction).sum().item() == pytest.approx(expected.imag * 1e30, abs=1e-9)


def leaf(data):
    return tg.tensor(data, requires_grad=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.zero_(),
        lambda x: x.__isub__(1),
        lambda x: x.__setitem__(0, 9),
        lambda x: x[:1].fill_(9),
        lambda x: x.view(1, 2).T.mul_(2),
        lambda x: x.data.normal_(),
        lambda x: x.detach()[0].add_(1),
        lambda x: tg.nn.Parameter(x).data.zero_(),
        lambda x: x.scatter_(0, tg.tensor([0]), 9),
    ],
)
def test_overwriting_a_needed_value_is_refused(write):
    w, x = leaf([1.0, 1.0]), tg.tensor([3.0, 4.0])
    needed, not_needed = (w * x).sum(), (w + x).sum()
    write(x)
    with pytest.raises(RuntimeError, match=r"mul needs a tensor of shape \(2,\) that was changed in place"):
        needed.backward()
    not_needed.backward()
    assert w.grad.tolist() == [1, 1]


def test_a_rule_that_calls_a_method_of_an_overwritten_value_is_refused():
    x = tg.ones(2, 3, 4)
    loss = tg.nn.Linear(4, 1)(x).sum()
    x.zero_()
    with pytest.raises(RuntimeError, match="linear needs"):
        loss.backward()


def test_a_step_between_forward_and_backward_is_refused():
    w = leaf([2.0, 3.0])
    loss = (w * w).sum()
    loss.backward(retain_graph=True)
    tg.optim.SGD([w], lr=0.1).step()
    with pytest.raises(RuntimeError, match=r"optimizer.step\(\)"):
        loss.backward()


@pytest.mark.parametrize("wrap", [lambda a: a, tg.from_numpy, tg.as_tensor, lambda a: tg.from_numpy(a)[:].detach()])
def test_refilled_numpy_buffers_do_not_matter(wrap):
    w, numbers, index = leaf([1.0, 1.0]), np.array([1, 2], np.float32), np.array([0, 0])
    written = w * 1
    written[wrap(index)] = 0
    loss = (w * wrap(numbers)).sum() + w[wrap(index)].sum() * 10 + written.sum() * 100
    numbers[:], index[:] = 7, 1
    loss.backward()
    assert w.grad.tolist() == [21, 102]


def test_a_changed_index_tensor_is_refused_and_a_changed_bound_does_not_matter():
    w, index, bound = leaf([1.0, 2.0]), tg.tensor([0]), tg.tensor(1)
    by_index, by_bound = w[index].sum(), w[:bound].sum() + w[bound]
    index += 1
    bound -= 1
    by_bound.backward()
    assert w.grad.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="index needs"):
        by_index.backward()


def test_new_data_leaves_the_old_to_the_graph():
    x = leaf([2.0])
    y, view = x * x, x[:1]
    x.data = tg.tensor([10.0])
    y.backward()
    view.data = [5.0]
    assert (x.tolist(), x.grad.tolist(), view.tolist()) == ([10], [4], [5])


@pytest.mark.parametrize("viewed", [False, True])
def test_ordinary_code_does_not_trip(viewed):
    z, b, loss, out = leaf([0.0, 0.0]), leaf([1.0, 2.0]), tg.tensor(0.0), tg.zeros(2, 2)
    h = z.tanh()
    alias, total = (h[:], loss[None]) if viewed else (h, loss)
    h += b
    for t in range(2):
        out[t] = alias[None] * (t + 1)
        loss += out[t].sum()
    total.backward()
    assert (total.item(), z.grad.tolist(), b.grad.tolist()) == (9, [3, 3], [3, 3])


def test_a_residual_update_in_place():
    x = leaf([2.0])
    h = x * 1
    h += h * h
    h.backward()
    assert x.grad.tolist() == [5]


def test_textbook_updates():
    p = leaf([[1.0, 1.0]])
    p.sum().backward()
    with tg.no_grad():
        p -= 0.5 * p.grad
        p[:] -= p.grad
        p.unsqueeze_(0).squeeze_(0)
    p.data -= 1
    p.data[0, 0] = 7
    p.grad.data.zero_()
    assert (p.tolist(), p.grad.tolist(), p.is_leaf, p.requires_grad) == ([[7, -1.5]], [[0, 0]], True, True)


def test_counting_and_scalars_write_through():
    counts, number = tg.zeros(2, 2, dtype=tg.int32), tg.tensor(1.0)
    counts[0, 1] += 1
    counts[tg.tensor(0), np.int64(1)] += 1
    counts //= 2
    for cell in counts[1]:
        cell += 3
    number.view(1)[0] = 5
    assert (counts.tolist(), number.item()) == ([[0, 1], [3, 3]], 5)


def test_a_view_follows_its_base_through_a_reshape_in_place():
    x, buffer = leaf(3.0), tg.zeros(2)
    first = buffer[0]
    buffer[0] = x * 2
    buffer.unsqueeze_(0)
    first.backward()
    assert x.grad.item() == 2


def test_detach_in_place_cuts_the_history():
    state = leaf([1.0]) * 2
    assert not state.detach_().requires_grad


def test_a_number_can_be_changed_through_a_view():
    x = leaf(3.0)
    number = x * 2
    view = number[None]
    view += x * x
    view[tg.tensor([False])] = 0
    number.backward()
    assert (number.item(), x.grad.item()) == (15, 8)
