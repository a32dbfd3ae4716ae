import gc
import subprocess
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.tensor import history, releasing, walk


def leaf(data):
    return tg.tensor(data, dtype=tg.float64, requires_grad=True)


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def peak_and_kept_bytes(work):
    tracemalloc.start()
    try:
        result = work()
        kept, peak = tracemalloc.get_traced_memory()
        return peak, kept, result
    finally:
        tracemalloc.stop()


def test_paths_of_unequal_length_add():
    x = leaf(2.0)
    h = x * 3
    (h * h * h + h + x).backward()
    assert (h.grad.item(), x.grad.item()) == (109, 328)


def test_passes_add_up_in_the_same_tensor():
    x = leaf([1.0])
    y = (x * 2 + 1) * x
    y.backward(retain_graph=True)
    grad = x.grad
    y.backward()
    assert x.grad is grad
    assert grad.tolist() == [10]


def test_an_earlier_pass_does_not_leak_through_a_shared_trunk():
    x = leaf(1.0)
    trunk = x * 3
    (trunk * 5).backward(retain_graph=True)
    x.grad = None
    (trunk * 7).backward()
    assert x.grad.item() == 21


def test_gradients_have_their_own_memory():
    a, b, seed = leaf([1.0, 2.0]), leaf([3.0, 4.0]), tg.ones(2)
    total = a + b
    total.backward(seed)
    seed.zero_()
    a.grad.zero_()
    assert b.grad.tolist() == total.grad.tolist() == [1, 1]
    ga, gb = tg.autograd.grad((a + b).sum(), [a, b])
    assert (ga.zero_().tolist(), gb.tolist()) == ([0, 0], [1, 1])


def test_grad_is_assignable():
    x = leaf([1.0, 2.0])
    x.grad = [10, 20]
    x.sum().backward()
    x.grad[:] *= 2
    assert x.grad.tolist() == [22, 42]


def test_grad_touches_no_grad_attribute_and_skips_other_paths():
    explosive = tg.Op("explosive", lambda x: x + 0, [lambda grad, out, x: 1 / 0])
    a, b, unused = leaf(2.0), leaf(3.0), leaf(1.0)
    ga, nothing = tg.autograd.grad(a * explosive(b), [a, unused], allow_unused=True)
    assert (ga.item(), nothing, a.grad) == (3, None, None)
    (a * explosive(b)).backward(inputs=[a])
    assert (a.grad.item(), b.grad) == (3, None)


def test_several_outputs_at_once():
    x = leaf(2.0)
    y = x * x
    tg.autograd.backward([y, y, y * x], [None, tg.tensor(10.0), None])
    assert x.grad.item() == 4 + 40 + 12


def test_derivatives_of_any_order():
    x = leaf(0.0)
    y, found = (x**3 + x).sin(), []
    for _ in range(5):
        (y,) = tg.autograd.grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [1, 0, 5, 0, -59]


def test_backward_with_create_graph_fills_grad_with_a_tracked_tensor():
    x = leaf(2.0)
    for _ in range(2):
        (x**3).backward(create_graph=True)
    assert tg.autograd.grad(x.grad, x)[0].item() == 24


def test_a_failed_pass_changes_no_gradient():
    x, late = leaf([1.0]), tg.ones(1).double()
    y = x * late
    w = leaf([1.0])
    loss = y + w
    late += 1
    with pytest.raises(RuntimeError, match="changed in place"):
        loss.backward()
    assert w.grad is None
    assert tg.is_grad_enabled()


def test_a_view_of_a_leaf_survives_backward():
    w = leaf([[1.0, 2.0]])
    transposed = w.T
    for _ in range(3):
        transposed.sum().backward()
    assert w.grad.tolist() == [[3, 3]]


def test_a_tensor_that_stops_being_tracked_gets_no_gradient():
    w = leaf(1.0)
    y = w * 2
    w.requires_grad = False
    y.backward()
    assert w.grad is None


def test_freezing_for_a_while_loses_no_gradient():
    w = leaf(1.0)
    y = w * 2
    w.requires_grad_(False).requires_grad_(True)
    y.backward()
    assert w.grad.item() == 2


def test_a_deep_chain_runs_and_is_freed(no_collector):
    x = y = leaf(0.0)
    y = y + 1
    first = weakref.ref(y.grad_fn)
    for _ in range(100_000):
        y = y + 1
    y.backward()
    del y
    assert (x.grad.item(), first()) == (1, None)


@pytest.mark.parametrize("pick", [lambda h: h[h > 0], lambda h: h[:10], lambda h: tg.cat([h[:2] * 2, h]) * 2])
@pytest.mark.parametrize("keep", [lambda scores, loss: loss, lambda scores, loss: scores.mean()])
def test_kept_results_keep_no_activations_but_the_latest(pick, keep):
    w = tg.ones(100_000, requires_grad=True)

    def train(steps):
        kept, w.grad = [], None
        for _ in range(steps):
            scores = pick((w * 2).tanh()).sum(0, keepdim=True)
            loss = scores.sum()
            kept.append(keep(scores, loss))
            loss.backward()
        return kept

    two_steps, many_steps = (peak_and_kept_bytes(lambda n=n: train(n))[1] for n in (2, 10))
    assert many_steps - two_steps < 400_000 / 4  # eight more steps keep less than a quarter of one activation


def test_a_huge_graph_is_released_at_once(monkeypatch):
    monkeypatch.setattr(releasing, "HUGE", 100_000)
    w = tg.ones(100_000, requires_grad=True)
    _, kept, _ = peak_and_kept_bytes(lambda: (loss := (w * 2).tanh().sum(), loss.backward()))
    assert kept < 1.1 * 400_000  # w's gradient


def test_training_leaves_no_cycles(no_collector):
    model = tg.nn.Sequential(tg.nn.Linear(3, 4), tg.nn.Tanh(), tg.nn.Linear(4, 2))
    optimizer, x, y = tg.optim.Adam(model.parameters()), tg.randn(5, 3), tg.tensor([0, 1, 0, 1, 1])
    made = [weakref.ref(model), *map(weakref.ref, model.parameters())]
    for _ in range(3):
        optimizer.zero_grad()
        model.last = model(x)
        model.last[0] += 1
        loss = tg.nn.functional.cross_entropy(model.last, y)
        made += map(weakref.ref, [loss, model.last, *history([loss.grad_fn])])
        loss.backward()
        optimizer.step()
    del model, optimizer, loss
    assert [item for item in made if item() is not None] == []


def test_an_array_may_die_while_the_collector_frees_graphs_that_used_it():
    program = """if True:
        import gc, tinygrad_edu as tg
        for threshold in range(1, 8):
            gc.collect(), gc.disable()
            w = tg.ones(200, requires_grad=True)
            cycle = [(loss := (w * w).sum(), loss.backward()) for _ in range(30)]
            cycle.append(cycle)
            del cycle, loss
            gc.set_threshold(threshold), gc.enable()
            del w
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_slices_and_writes_in_a_loop_allocate_one_buffer_each():
    x, out, whole = tg.ones(50, 200, requires_grad=True), tg.zeros(50, 200), []
    for t in range(50):
        out[t] = x[t] * t
    loss = out.sum()
    for node, grad in walk({loss.grad_fn: np.float32(1)}):
        whole += [grad] if grad.shape == x.shape and node.op else []
    assert len(whole) == 50 and len(set(map(id, whole))) == 2
    assert peak_and_kept_bytes(loss.backward)[0] < 6 * 50 * 200 * 4
    assert (x.grad[:, 0].tolist(), out.grad.min().item()) == (list(range(50)), 1)


@pytest.mark.parametrize("steps", [1, 3, 70])
def test_a_weight_used_at_every_step_gets_every_share(steps):
    w, xs = tg.randn(3, 2, dtype=tg.float64, requires_grad=True), tg.randn(steps, 4, 3, dtype=tg.float64)
    scaled = w * 2
    (sum((x @ scaled).sin().sum() for x in xs) + scaled[0].sum() + scaled.sum()).backward()
    expected = (xs.mT @ (xs @ scaled.detach()).cos()).sum(0) + tg.tensor([[2], [1], [1]])
    assert tg.allclose(scaled.grad, expected)
    assert tg.allclose(w.grad, 2 * expected)


def test_grad_modes_nest_and_decorate():
    x = leaf(1.0)

    def tracked():
        return (x * 2).requires_grad

    @tg.no_grad()
    def steps():
        assert (yield tracked()) == "sent"
        return tracked()

    with tg.no_grad():
        assert (tracked(), tg.enable_grad()(tracked)(), tracked()) == (False, True, False)
    with tg.set_grad_enabled(False):
        assert not tracked()
    assert (tg.no_grad(tracked)(), tg.set_grad_enabled(False)(tracked)(), tracked()) == (False, False, True)
    running = steps()
    assert (next(running), tracked()) == (False, True)
    with pytest.raises(StopIteration, match="False"):
        running.send("sent")


def test_grad_mode_is_per_thread():
    x, seen = leaf(1.0), []
    with tg.no_grad():
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
    assert seen == [True]


def test_a_new_op_has_every_order_and_broadcasts():
    hypot = tg.Op("hypot", np.hypot, [lambda grad, out, a, b: grad * a / out, lambda grad, out, a, b: grad * b / out])
    a, b = leaf([3.0, 3.0]), leaf(4.0)
    (slope,) = tg.autograd.grad(hypot(a, b).sum(), b, create_graph=True)
    assert (slope.item(), tg.autograd.grad(slope, b)[0].item()) == pytest.approx((8 / 5, 18 / 125))
    assert (hypot(3.0, 4.0), repr(hypot)) == (5, "Op('hypot')")


def test_an_op_of_one_input_may_give_its_rule_without_a_list():
    x = leaf([0.0, 0.0])
    tg.Op("sine", np.sin, lambda grad, out, x: grad * np.cos(x))(x).sum().backward()
    assert x.grad.tolist() == [1, 1]


@pytest.mark.parametrize("rules", [[lambda x: x], [], [lambda grad, out, x: x.cos()]])
def test_a_misdeclared_rule_is_named(rules):
    with pytest.raises(Exception, match="(?s)gradient of mine.*one for each input"):
        tg.Op("mine", np.sin, rules)(leaf([1.0])).backward()


def test_weights_outlive_their_update():
    w = leaf([1.0, 2.0])
    loss = w @ w
    loss.backward()
    tg.optim.SGD([w], lr=1).step()
    assert loss.grad_fn.known_values()[1].tolist() == [1, 2]


def test_an_ops_own_error_is_left_as_it_is():
    with pytest.raises(ValueError, match="^invalid literal"):
        tg.Op("mine", lambda x: int("?"), [None])(tg.ones(1))


def test_an_op_that_returns_its_input_does_not_alias_it():
    x = tg.ones(2)
    tg.Op("same", lambda x: x, [lambda grad, out, x: grad])(x).zero_()
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("tokens", [[2, 0, 2], [-1, 2, -3], [[0, 1], [1, 1]], []])
@pytest.mark.parametrize("width", [0, 1, 4])
def test_rows_that_are_looked_up_get_the_gradient_of_each_use(tokens, width):
    tokens = np.array(tokens, np.int64)
    table = tg.zeros(3, width, requires_grad=True)
    weights = np.arange(tokens.size * width, dtype=np.float32).reshape(*tokens.shape, width)
    ((table[tokens] * weights).sum() + table.T.sum()).backward()
    expected = np.ones((3, width))
    for place in np.ndindex(tokens.shape):
        expected[tokens[place]] += weights[place]
    assert table.grad.tolist() == expected.tolist()
