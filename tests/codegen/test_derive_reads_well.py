"""What a derived program looks like, and what `derive` refuses."""

import ast
import inspect
import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F


def parameter(*shape):
    return tg.randn(shape, dtype=tg.float64, requires_grad=True)


def run(derivation, **fresh):
    namespace = {}
    exec(str(derivation), namespace)
    return namespace["gradients"](**derivation.arguments | fresh)


def statements(source):
    """Those of the last function, without their comments."""
    return [ast.unparse(statement) for statement in ast.parse(str(source)).body[-1].body]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


# Four models, each as a learner writes it and as a careful lecturer would differentiate it.


def logistic():
    w, b, X, Y = parameter(3, 1), parameter(), tg.randn(3, 5), (tg.rand(1, 5) > 0.5).float()
    Z = w.T @ X + b
    A = Z.sigmoid()
    loss = -(Y * A.log() + (1 - Y) * (1 - A).log()).mean()
    return tg.derive(loss)


def logistic_by_hand(w, b, X, Y):
    Z = w.T @ X + b
    A = sigmoid(Z)
    loss = -np.mean(Y * np.log(A) + (1 - Y) * np.log(1 - A))
    dA = ((1 - Y) / (1 - A) - Y / A) / 5
    dZ = dA * A * (1 - A)
    dw = X @ dZ.T
    db = dZ.sum()
    return loss, {"w": dw, "b": db}


def softmax():
    W, b, X, y = parameter(4, 3), parameter(3), tg.randn(5, 4), tg.randint(3, (5,))
    Z = X @ W + b
    return tg.derive(F.cross_entropy(Z, y))


def softmax_by_hand(W, b, X, y):
    Z = X @ W + b
    P = np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)
    loss = -np.log(P[np.arange(5), y]).mean()
    dZ = (P - np.eye(3)[y]) / 5
    dW = X.T @ dZ
    db = dZ.sum(axis=0)
    return loss, {"W": dW, "b": db}


def two_layers():
    W1, b1, W2, b2 = parameter(4, 3), parameter(4, 1), parameter(1, 4), parameter(1, 1)
    X, Y = tg.randn(3, 5), tg.rand(1, 5)
    Z1 = W1 @ X + b1
    A1 = Z1.tanh()
    Z2 = W2 @ A1 + b2
    loss = ((Z2 - Y) ** 2).mean()
    loss.backward()
    return tg.derive(loss)


def two_layers_by_hand(W1, b1, W2, b2, X, Y):
    Z1 = W1 @ X + b1
    A1 = np.tanh(Z1)
    Z2 = W2 @ A1 + b2
    loss = ((Z2 - Y) ** 2).mean()
    dZ2 = 2 * (Z2 - Y) / 5
    dW2 = dZ2 @ A1.T
    db2 = dZ2.sum(axis=1, keepdims=True)
    dA1 = W2.T @ dZ2
    dZ1 = dA1 * (1 - A1**2)
    dW1 = dZ1 @ X.T
    db1 = dZ1.sum(axis=1, keepdims=True)
    return loss, {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}


def rnn():
    Wx, Wh, b, Wo = parameter(2, 3), parameter(3, 3), parameter(3), parameter(3, 2)
    X, Y, h0 = tg.randn(3, 4, 2), tg.randn(4, 2), tg.randn(4, 3)
    h = h0
    for x in X:
        h = (x @ Wx + h @ Wh + b).tanh()
    loss = ((h @ Wo - Y) ** 2).sum() / 2
    return tg.derive(loss)


def rnn_by_hand(Wx, Wh, b, Wo, X, h0, Y):
    h1 = np.tanh(X[0] @ Wx + h0 @ Wh + b)
    h2 = np.tanh(X[1] @ Wx + h1 @ Wh + b)
    h3 = np.tanh(X[2] @ Wx + h2 @ Wh + b)
    error = h3 @ Wo - Y
    loss = (error**2).sum() / 2
    dWo = h3.T @ error
    dz3 = error @ Wo.T * (1 - h3**2)
    dz2 = dz3 @ Wh.T * (1 - h2**2)
    dz1 = dz2 @ Wh.T * (1 - h1**2)
    dWx = X[0].T @ dz1 + X[1].T @ dz2 + X[2].T @ dz3
    dWh = h0.T @ dz1 + h1.T @ dz2 + h2.T @ dz3
    db = (dz1 + dz2 + dz3).sum(axis=0)
    return loss, {"Wx": dWx, "Wh": dWh, "b": db, "Wo": dWo}


@pytest.mark.parametrize("model", [logistic, softmax, two_layers, rnn])
def test_it_is_at_most_half_as_long_again_as_code_written_by_hand(model):
    derivation, by_hand = model(), globals()[f"{model.__name__}_by_hand"]
    (loss, gradients), (expected_loss, expected) = run(derivation), by_hand(**derivation.arguments)
    assert loss == pytest.approx(expected_loss) and gradients.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(gradients[name], expected[name], rtol=1e-5)
    ours, theirs = statements(derivation), statements(inspect.getsource(by_hand))
    assert len(ours) <= 1.5 * len(theirs) and len("".join(ours)) <= 1.5 * len("".join(theirs))


def test_it_uses_the_learners_names_and_says_what_was_broadcast():
    text = two_layers()
    assert {"dA1 = W2.T @ dZ2", "dZ1 = dA1 * (1 - A1 * A1)", "dW1 = dZ1 @ X.T"} <= set(statements(text))
    assert "# (4, 1): b1 was broadcast over the columns" in str(text)
    assert text._repr_markdown_().startswith("````python\nimport numpy as np")


def test_branches_are_sums_and_nothing_is_multiplied_by_one():
    x = parameter()
    y = x**2 + 3 * x
    assert statements(tg.derive(y)) == ["y = x ** 2 + 3 * x", "dx = 3 + 2 * x", "return (y, {'x': dx})"]


def test_short_untracked_expressions_are_kept():
    w, X, y = parameter(3), tg.rand(2, 3, 3), tg.tensor([0, 2, 1])
    loss = ((X[0].T / 255) @ w * (X[1] > 0.5) * F.one_hot(y, 3)).sum()
    derivation = tg.derive(loss)
    assert list(derivation.arguments) == ["w", "X", "y"]
    assert all(part in str(derivation) for part in ["X[0].T / 255", "X[1] > 0.5", "one_hot(y)"])


def test_a_mask_follows_the_parameters_even_if_no_variable_held_what_it_came_from():
    w = tg.tensor([0.5, 3.0], requires_grad=True)
    derivation = tg.derive(tg.where((w - 1).abs() < 1, w * w, w).sum())
    assert run(derivation, w=np.array([3.0, 0.25]))[1]["w"].tolist() == [1, 0.5]


def test_a_mask_is_computed_even_if_it_has_a_name():
    w = tg.tensor([1.0, -1.0], requires_grad=True)
    Z = w * 2
    mask = Z > 0
    derivation = tg.derive((Z * mask).sum())
    assert "mask = Z > 0" in statements(derivation)
    assert run(derivation, w=np.array([-1.0, 1.0]))[1]["w"].tolist() == [0, 2]


def test_an_index_of_one_number_is_never_frozen():
    E, eye, tokens, y = parameter(4, 3), tg.eye(4), tg.tensor([1, 2]), tg.tensor(0)
    derivation = tg.derive(E[tokens[0]][y] + eye[tokens[1]] @ E[:, y])
    gradient = run(derivation, tokens=np.array([3, 0]), y=np.array(2))[1]["E"]
    assert np.argwhere(gradient).tolist() == [[0, 2], [3, 2]]


@pytest.mark.parametrize("classes, ignored", [(3, -1), (120, -100)])
def test_a_label_to_ignore_is_never_taken_for_a_class(classes, ignored):
    Z, y = parameter(2, classes), tg.tensor([0, 1])
    derivation = tg.derive(F.cross_entropy(Z, y, ignore_index=ignored))
    assert run(derivation, y=np.array([0, ignored]))[0] == pytest.approx(F.cross_entropy(Z[:1], y[:1]).item())


def test_a_recursive_helper_and_a_long_sum():
    z = parameter(37)
    loss = z.prod() + sum((z * k).tanh().sum() * z.exp().sum() for k in range(2, 8))
    np.testing.assert_allclose(run(tg.derive(loss))[1]["z"], tg.autograd.grad(loss, z)[0].numpy())


def test_a_mask_that_picks_another_number_of_elements_is_refused():
    w = tg.tensor([1.0, -2.0, 3.0], requires_grad=True)
    derivation = tg.derive(w[w > 0].mean())
    assert run(derivation, w=np.array([-1.0, 2, 3]))[1]["w"].tolist() == [0, 0.5, 0.5]
    with pytest.raises(AssertionError, match="picks as many"):
        run(derivation, w=np.ones(3))


def test_after_a_step_it_is_still_about_the_pass_that_ran():
    net, X = nn.Sequential(nn.Linear(3, 4), nn.Dropout(), nn.ReLU(), nn.Linear(4, 1)), tg.randn(5, 3)
    loss = net(X).square().mean()
    loss.backward()
    tg.optim.SGD(net.parameters(), lr=1).step()
    value, gradients = run(tg.derive(loss))
    assert value == pytest.approx(loss.item())
    np.testing.assert_allclose(gradients["net_0_weight"], net[0].weight.grad.numpy(), rtol=1e-5)


def _stepwise(x):
    return np.array([math.exp(number) if number < 0 else 1 + number for number in x])


@pytest.mark.parametrize("forward", [lambda x: np.where(x < 0, np.exp(x), 1 + x), _stepwise])
def test_an_op_of_ones_own_even_if_it_branches_on_the_numbers(forward):
    bent = tg.Op("bent", forward, [lambda grad, out, x: grad * np.minimum(out, 1)])
    x = tg.tensor([-1.0, 2.0], requires_grad=True)
    loss, gradients = run(tg.derive(bent(x).sum()), x=np.array([3.0, -2.0]))
    assert loss == pytest.approx(4 + math.exp(-2)) and gradients["x"] == pytest.approx([1, math.exp(-2)])


@pytest.mark.parametrize(
    "label", ["x); raise SystemExit #", "a\nb", "np", "lambda", "1st", "", "权重", "ﬁ", 'a"""b', "dx"]
)
def test_a_label_never_becomes_code(label):
    x, bias, data = parameter(2), parameter(1), tg.randn(2)
    hidden = x * data + bias
    names = {label: bias, label + " ": hidden, label + "  ": data}
    derivation = tg.derive(hidden.exp().sum(), names=names)
    assert all(name.isidentifier() for name in derivation.arguments)
    np.testing.assert_allclose(run(derivation)[1]["x"], (hidden.exp() * data).detach().numpy())


def test_what_it_refuses():
    w = parameter(2)
    with pytest.raises(ValueError, match="takes a tracked tensor"):
        tg.derive(w.sum().detach())
    with pytest.raises(ValueError, match=r"not shape \(2,\)"):
        tg.derive(w * 2)
    with pytest.raises(ValueError, match="too long to read"):
        tg.derive(sum(w.sum() for _ in range(600)))
    hooked = w * 2
    hooked.register_hook(lambda grad: -grad)
    with pytest.raises(ValueError, match="hook"):
        tg.derive(hooked.sum())
    noisy = tg.Op("noisy", lambda x: x + np.random.rand(2) * 1e6, [lambda grad, out, x: grad])
    with pytest.raises(ValueError, match="draw random numbers"):
        tg.derive(noisy(w).sum())


def test_float32_data_beside_float64_weights_is_not_multiplied_by_one():
    X, Y, w = tg.randn(5, 3), tg.rand(5), tg.randn(3, dtype=tg.float64, requires_grad=True)
    a = (X @ w).sigmoid()
    assert "da = -Y / a / 5 " in str(tg.derive(-(Y * a.log()).mean()))
    assert "da = Y.astype(np.float64) " in str(tg.derive((Y * a).sum()))
