"""What goes on around the gradients: threads, memory that is used again, copies, layouts and Ctrl-C."""

import copy
import gc
import pickle
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.tensor.memory import WriteLog


def with_function(rule, x, y):
    class Product(tg.autograd.Function):
        forward = staticmethod(lambda ctx, a, b: a * b)
        backward = staticmethod(lambda ctx, grad: (rule(grad), None))

    return Product.apply(x, y)


def with_op(rule, x, y):
    return tg.Op("product", np.multiply, [lambda grad, out, a, b: rule(grad), None])(x, y)


@pytest.mark.parametrize("product", [with_function, with_op])
@pytest.mark.parametrize(
    ("shape", "other", "returned"),
    [((3,), (3,), (3, 3)), ((3, 1), (3, 1), (3, 3)), ((), (), (2,)), ((3,), (2, 3), (4, 3)), ((2, 3), (2, 3), (3, 2))],
)
def test_a_gradient_that_no_broadcast_explains_is_refused(product, shape, other, returned):
    x = tg.ones(shape, requires_grad=True)
    with pytest.raises(RuntimeError, match="gradient of shape"):
        product(lambda grad: np.ones(returned, np.float32), x, tg.ones(other)).sum().backward()
    assert x.grad is None


@pytest.mark.parametrize("product", [with_function, with_op])
@pytest.mark.parametrize(("shape", "expected"), [((3,), [2, 2, 2]), ((2, 1), [[3], [3]]), ((), 6)])
def test_a_gradient_that_a_broadcast_explains_is_summed(product, shape, expected):
    x = tg.ones(shape, requires_grad=True)
    product(lambda grad: grad, x, tg.ones(2, 3)).sum().backward()
    assert x.grad.tolist() == expected


@pytest.mark.parametrize("retain_graph", [False, True])
def test_four_threads_that_add_to_one_gradient_lose_nothing(retain_graph):
    start = threading.Barrier(4)

    def give_way(frame, event, argument):
        if event == "call":
            time.sleep(0)  # lets another thread run, so that a race shows even on one core

    def work(w, factor):
        loss = (w * factor).sum()
        start.wait()
        loss.backward(retain_graph=retain_graph)

    with ThreadPoolExecutor(4, initializer=sys.setprofile, initargs=[give_way]) as pool:
        for _ in range(20):
            w = tg.zeros(100, 100, requires_grad=True)
            list(pool.map(work, [w] * 4, [1, 2, 3, 4]))
            assert w.grad.unique().tolist() == [10]


def test_a_write_to_a_dead_array_is_not_held_against_the_heir_to_its_id():
    log, dead = WriteLog(), [np.zeros(3) for _ in range(50)]
    for i in range(50):
        log.note(dead[i])
    assert log.changed_since(0, dead[0])
    ids = set(map(id, dead))
    dead.clear()
    heirs = [array for array in [np.zeros(3) for _ in range(500)] if id(array) in ids]
    assert heirs and not any(log.changed_since(0, array) for array in heirs)


def test_scratch_tensors_between_forward_and_backward_raise_no_alarm():
    layer = nn.LSTM(2, 3)
    for _ in range(20):
        out, _ = layer(tg.ones(2, 1, 2))
        for _ in range(5):
            tg.zeros(2).add_(1)
        out[-1] = 0  # the graph now keeps a copy, which may get the id of a scratch array
        layer.zero_grad()
        out.sum().backward()
    [expected] = tg.autograd.grad(layer(tg.ones(1, 1, 2))[0].sum(), layer.bias_ih_l0)
    assert tg.allclose(layer.bias_ih_l0.grad, expected)


@pytest.mark.parametrize(
    ("arguments", "copied"),
    [
        ((tg.float32, False, True), True),
        ((tg.float32, True), False),
        ((tg.float32, True, False), False),
        (("cpu", tg.float32, False, True), True),
        ((tg.zeros(1), False, True), True),
    ],
)
def test_the_flags_of_to_are_non_blocking_and_then_copy(arguments, copied):
    x = tg.zeros(1)
    x.to(*arguments).add_(1)
    assert x.item() == (0 if copied else 1)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_parameter_starts_with_no_gradient(duplicate):
    w = nn.Parameter(tg.tensor([3.0]))
    (w * w).backward()
    twin = duplicate(w)
    assert (type(twin), twin.tolist(), twin.grad) == (nn.Parameter, [3], None)
    twin.backward()
    assert (twin.grad.item(), w.grad.item()) == (1, 6)


@pytest.mark.parametrize("join", ["cat", "stack"])
@pytest.mark.parametrize("dim", [0, 1, 2])
@pytest.mark.parametrize("all_transposed", [False, True])
def test_dropout_after_joining_transposed_parts_is_pytorchs(join, dim, all_transposed, torch):
    def dropped(T):
        T.manual_seed(1)
        turned = T.arange(24.0).reshape(2, 4, 3).transpose(1, 2)
        first = turned if all_transposed else T.ones(2, 3, 4)
        return T.nn.functional.dropout(getattr(T, join)([first, turned], dim), 0.5).tolist()

    assert dropped(tg) == dropped(torch)


def lost_interrupts(work):
    """Interrupt `work` at the start of each function that it runs, in turn. Name those where it carried on.

    Python only prints an exception that is raised in a finalizer, so Ctrl-C is lost if it lands in one.
    """
    tried, lost = set(), []
    while True:
        target = []

        def trace(frame, event, _, target=target):
            if event == "line" and frame.f_code not in tried:
                target.append(frame.f_code)
                tried.add(frame.f_code)
                raise KeyboardInterrupt  # this also ends the tracing
            return None if frame.f_code in tried else trace

        earlier = sys.gettrace()
        with tg.enable_grad():
            try:
                sys.settrace(trace)
                work()
            except KeyboardInterrupt:
                continue
            finally:
                sys.settrace(earlier)
        if not target:
            return lost
        lost.append(target[0].co_qualname)


def test_no_interrupt_is_lost_while_a_cnn_trains(request):
    layers = nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8 * 13 * 13, 3)
    model = nn.Sequential(*layers)
    optimizer = tg.optim.Adam(model.parameters())
    examples = tg.utils.data.TensorDataset(tg.randn(16, 1, 28, 28), tg.randint(3, (16,)))

    def epoch():
        for X, y in tg.utils.data.DataLoader(examples, 8, shuffle=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(X), y).backward()
            optimizer.step()

    others = gc.callbacks.copy()  # hypothesis times the garbage collector with one
    request.addfinalizer(lambda: gc.callbacks.extend(others))
    gc.callbacks.clear()
    epoch()
    assert lost_interrupts(epoch) == []


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_that_is_lost_would_be_noticed():
    assert "finalize.__call__" in lost_interrupts(lambda: weakref.finalize(np.zeros(1), int))
