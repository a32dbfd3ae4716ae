import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.tensor.methods.numpy_protocol import TRANSLATIONS

A = np.array([[0.3, 1.2], [0.8, 0.6]])
B = np.array([[1.1, 0.4], [0.5, 0.9]])
CALLS = {
    **{f: [lambda x, f=f: f(*[B, x][-f.nin :])] for f in TRANSLATIONS if isinstance(f, np.ufunc)},
    **{f: [lambda x, f=f: f(x / 2)] for f in (np.arcsin, np.arccos)},  # within their domain
    **{
        f: [f, lambda x, f=f: f(x, 0), lambda x, f=f: f(x, axis=-1, keepdims=True)]
        for f in (np.sum, np.mean, np.prod, np.max, np.min, np.amax, np.amin, np.var, np.std)
    },
    **{f: [f, lambda x, f=f: f(x, 1)] for f in (np.cumsum, np.flip, np.tril, np.triu)},
    **{f: [lambda x, f=f: f(x, 1), lambda x, f=f: f(x, 2, 0)] for f in (np.roll, np.repeat)},
    **{f: [lambda x, f=f: f([x, B]), lambda x, f=f: f((B, x), axis=1)] for f in (np.concatenate, np.stack)},
    **{f: [lambda x, f=f: f(B, x), lambda x, f=f: f(x, 2.0)] for f in (np.dot, np.outer)},
    **{f: [f] for f in (np.ravel, np.copy)},
    np.linalg.norm: [np.linalg.norm, lambda x: np.linalg.norm(x, 1, axis=0)],
    np.clip: [lambda x: np.clip(x, 0.5, None), lambda x: np.clip(x, None, 1)],
    np.where: [lambda x: np.where(x > 0.7, x, 0), lambda x: np.where(np.eye(2), B, x)],
    np.reshape: [lambda x: np.reshape(x, -1)],
    np.squeeze: [lambda x: np.squeeze(x[:1])],
    np.expand_dims: [lambda x: np.expand_dims(x, (0, 2))],
    np.transpose: [np.transpose, lambda x: np.transpose(x, (0, 1))],
    np.swapaxes: [lambda x: np.swapaxes(x, 0, 1)],
    np.broadcast_to: [lambda x: np.broadcast_to(x, (3, 2, 2))],
    "operators": [lambda x: B @ x, lambda x: B - x, lambda x: np.float64(2) ** x],
}


@pytest.mark.parametrize("function", [*TRANSLATIONS, "operators"], ids=lambda f: getattr(f, "__name__", f))
def test_numpy_calls_stay_in_the_graph(function):
    for call in CALLS[function]:
        x = tg.tensor(A, requires_grad=True)
        y = call(x)
        np.testing.assert_allclose(y.detach().numpy(), call(A), strict=True)
        (y * y).sum().backward()
        slope = (np.sum(call(A + 1e-7 * B) ** 2) - np.sum(call(A - 1e-7 * B) ** 2)) / 2e-7
        assert (x.grad * B).sum().item() == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        np.arcsinh,
        np.median,
        np.linalg.inv,
        np.linalg.svd,
        np.add.reduce,
        np.asarray,
        lambda x: np.array([x[0, 0], x[0, 1]]),
        lambda x: np.mean([x[0, 0], x[0, 1]]),
        lambda x: tg.Tensor([x[0, 0], x[0, 1]]),
        lambda x: np.einsum("ij->i", x),
        lambda x: np.sum(x, where=B > 1),
        lambda x: np.linalg.norm(x, 2),
        lambda x: np.dot(x, np.ones((2, 2, 2))),
        lambda x: np.concatenate([x, x], axis=None),
        lambda x: np.exp(x, out=np.zeros((2, 2))),
        lambda x: np.zeros((2, 2)).__iadd__(x),
        lambda x: np.zeros(2).__setitem__(..., x[0]),
        lambda x: np.copyto(np.zeros((2, 2)), x),
        lambda x: np.add.at(np.zeros(2), [0, 1], x[0]),
    ],
)
@pytest.mark.filterwarnings("ignore:numpy.dot received")
def test_other_numpy_calls_never_cut_the_graph_silently(call):
    x = tg.tensor(A, requires_grad=True)
    with pytest.raises((TypeError, RuntimeError), match="cut"):
        call(x)
    call(x.detach())
    with tg.no_grad():
        call(x)


def test_calls_with_no_gradient_to_lose_work():
    x = tg.tensor(A, requires_grad=True)
    assert (np.argmax(x), np.shape(x), np.allclose(x, A), np.zeros_like(x).sum()) == (1, (2, 2), True, 0)
    assert (x < B).tolist() == (A < B).tolist()
    assert np.median(x.detach()) == np.median(A)


def test_numpy_cannot_write_to_a_tensor():
    x = tg.zeros(2)
    with pytest.raises(TypeError, match="cannot write"):
        np.add.at(x, [0], 1)
    with pytest.raises(ValueError, match="read-only"):
        np.exp(x, out=x)
    assert x.tolist() == [0, 0]
