import pytest

import tinygrad_edu as tg
from tinygrad_edu.autograd.functional import hessian, jacobian, jvp, vjp

A, X = tg.tensor([[1.0, 2.0], [3.0, 4.0]]), tg.tensor([1.0, -1.0])


def test_a_linear_map():
    assert tg.equal(jacobian(A.mv, X), A)
    assert tg.equal(vjp(A.mv, X, X)[1], X @ A)
    assert tg.equal(jvp(A.mv, X, X)[1], A @ X)


def test_hessians_even_under_no_grad():
    with tg.no_grad():
        assert tg.equal(hessian(lambda x: x @ A @ x, X), A + A.T)
    assert not hessian(tg.sum, X).any()


def test_a_jacobian_can_be_differentiated():
    x = X.clone().requires_grad_()
    jacobian(lambda x: x**3, x, create_graph=True).sum().backward()
    assert x.grad.tolist() == [6, -6]


def test_empty_output():
    assert jacobian(lambda x: x[:0], X).shape == (0, 2)


def test_mistakes():
    with pytest.raises(RuntimeError, match="needs one number"):
        hessian(tg.exp, X)
    with pytest.raises(TypeError, match="Expected a tensor"):
        jacobian(tg.exp, 1.0)
