import copy
import pickle

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg


@pytest.mark.parametrize(
    ("data", "dtype", "numbers"),
    [
        (2.0, tg.float32, 2.0),
        ([[1, 2.5]], tg.float32, [[1, 2.5]]),
        ((True, False), tg.bool, [True, False]),
        (range(2), tg.int64, [0, 1]),
        ([], tg.float32, []),
        (np.array([0.1]), tg.float64, [0.1]),
        (np.array([0.1], ">f8"), tg.float64, [0.1]),
        (np.array([70000], np.uint32), tg.int64, [70000]),
        (np.array([1, 0.1], object), tg.float64, [1, 0.1]),
        ([np.ones(1), np.zeros(1)], tg.float64, [[1], [0]]),
        (pd.Series([1, 2], index=[5, 3]), tg.int64, [1, 2]),
        (pd.DataFrame({"a": [1], "b": [0.1], "c": [True]}), tg.float64, [[1, 0.1, 1]]),
    ],
)
def test_tensor_takes(data, dtype, numbers):
    x = tg.tensor(data)
    assert (x.dtype, x.tolist()) == (dtype, numbers)


def test_missing_values_in_a_table_stay_visible():
    table = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1.0, 2.0]})
    with pytest.warns(UserWarning, match=r"missing values.*\['a'\].*fillna"):
        assert tg.tensor(table).isnan().tolist() == [[False, False], [True, False]]


def test_tensor_copies_and_from_numpy_shares():
    array = np.zeros(2)
    copied, shared = tg.tensor(array), tg.from_numpy(array)
    array[0] = 1
    shared[1] = 2
    assert (copied.tolist(), shared.tolist(), array.tolist()) == ([0, 0], [1, 2], [1, 2])
    assert tg.as_tensor(shared) is shared
    assert tg.from_numpy(np.ones(1, np.uint16)).dtype == tg.int64


def test_a_list_of_tracked_tensors_stays_in_the_graph():
    x = tg.tensor(1.0, requires_grad=True)
    tg.tensor([[x * 2, 7], [0.5, x * 3]]).sum().backward()
    assert x.grad.item() == 5


def test_a_copy_of_a_tracked_tensor_says_that_it_leaves_the_graph():
    y = tg.tensor(1.0, requires_grad=True) * 2
    with pytest.warns(UserWarning, match="leaves the graph"):
        assert not tg.tensor(y).requires_grad
    assert tg.tensor(y, requires_grad=True).is_leaf


def test_numpy_view_is_read_only_and_live():
    x = tg.zeros(2)
    view = x.numpy()
    x += 1
    assert view.tolist() == [1, 1]
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 5


def test_tensors_stand_in_for_python_values():
    x, i = tg.tensor(2.5, requires_grad=True), tg.tensor([1])
    (x * 2).backward()
    assert (float(x), int(x), f"{x:.3f}", round(x), "ab"[i], bool(x), len(i)) == (2.5, 2, "2.500", 2, "b", True, 1)
    assert 1 in i
    assert {x: "by identity"}[x] == "by identity"
    assert x not in (None, "text")
    assert x.device == tg.device("cpu")
    assert (repr(x.device), x.size().numel()) == ("device(type='cpu')", 1)
    assert not (tg.cuda.is_available() or tg.accelerator.is_available() or tg.cuda.device_count())


def test_matplotlib_takes_tensors():
    x = tg.linspace(0, 1, 3, requires_grad=True)
    axes = matplotlib.figure.Figure().subplots()
    (line,) = axes.plot(x, x * 2)
    axes.scatter(x.detach(), x.detach(), c=tg.arange(3))
    assert line.get_ydata().tolist() == [0, 1, 2]
    assert axes.imshow(tg.eye(2)).get_array().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_an_independent_leaf(duplicate):
    x = tg.nn.Parameter(tg.tensor([1.0, 2.0]))
    x.note = "kept"
    (x * x).sum().backward()
    twin = duplicate(x)
    (twin * 10).sum().backward()
    twin.data.zero_()
    assert (type(twin), twin.note, twin.grad.tolist()) == (tg.nn.Parameter, "kept", [10, 10])
    assert (x.tolist(), x.grad.tolist()) == ([1, 2], [2, 4])
    assert duplicate(x.dtype) is tg.float32


def test_only_a_deep_copy_of_a_plain_tensor_has_its_gradient_as_in_pytorch():
    x = tg.ones(1, requires_grad=True)
    (x * 3).backward()
    twin = copy.deepcopy(x)
    x.grad.zero_()
    assert (twin.grad.tolist(), pickle.loads(pickle.dumps(x)).grad) == ([3], None)


def test_random_state_can_be_restored():
    tg.randn(1)  # leaves half of a pair of normals waiting
    state = tg.get_rng_state()
    first = tg.randn(3)
    tg.set_rng_state(state)
    assert tg.equal(tg.randn(3), first)


def test_seeded_numbers_are_pytorchs():
    assert tg.manual_seed(42).initial_seed() == 42
    assert tg.randn(3).tolist() == pytest.approx([0.3367, 0.1288, 0.2345], abs=1e-4)
