import numpy as np
import pytest
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import nn, ops, testing
from tinygrad_edu.autograd import GradcheckError
from tinygrad_edu.testing import Call, check_call, gradient_test, tensors
from tinygrad_edu.testing.calls import source

# The one-line form, as users write it.
test_one_line = gradient_test(lambda x: x * x.sigmoid())
test_options = gradient_test(tg.softmax, tensors((2, 3)), dim=testing.dim(2), examples=5)
test_a_module = gradient_test(nn.Sequential(nn.Linear(3, 2), nn.Dropout()), tensors((2, 3)), examples=5)

cube = tg.Op("cube", lambda x: x**3, [lambda grad, out, x: grad * 3 * x])


def leaf(values):
    return tg.tensor(values, dtype=tg.float64, requires_grad=True)


def failure(test):
    with pytest.raises(GradcheckError) as caught:
        test()
    return caught.value.report


def replay(text, **names):
    return lambda: exec(text.splitlines()[-1].strip(), {"tg": tg, "np": np, **names})


def test_a_failure_shrinks_and_can_be_pasted():
    report = failure(gradient_test(cube, tensors()))
    assert str(report).endswith("tg.testing.check_call(cube, tg.tensor(2.0, dtype=tg.float64, requires_grad=True))")
    assert (report.op, report.autograd, report.measured) == ("cube", 6, pytest.approx(12))
    assert failure(replay(str(report), cube=cube)).rows == report.rows


def test_a_fault_that_needs_a_special_value_shrinks_to_that_value():
    leaky = tg.Op("leaky", lambda x: np.maximum(x, 0.1 * x), [lambda grad, out, x: grad * (x > 0)])
    assert "check_call(leaky, tg.tensor(-1.0, " in str(failure(gradient_test(leaky, tensors())))


def test_a_fault_that_needs_a_matrix_shrinks_to_the_smallest_one():
    flip = tg.Op("flip", lambda x: x.T, [lambda grad, out, x: grad.reshape(x.shape)])
    assert "check_call(flip, tg.tensor([[1.0, 2.0], [3.0, -1.0]], " in str(failure(gradient_test(flip, tensors())))


@pytest.mark.parametrize("case, op", [("conv2d", "conv2d"), ("scatter_add", "scatter_add"), ("LazyLinear", "linear")])
def test_a_built_in_failure_can_be_pasted_too(case, op, monkeypatch):
    rule, *rest = ops.BUILT_IN[op].rules
    monkeypatch.setattr(ops.BUILT_IN[op], "rules", [lambda *args, **options: -rule(*args, **options), *rest])
    report = failure(lambda: testing.CASES[case].run(shrink=False))
    again = failure(replay(str(report)))
    assert (again.op, again.autograd) == (op, report.autograd)


def test_values_are_written_as_code():
    values = [tg.zeros(0, 2), tg.tensor([-np.inf, 1]), np.zeros((0, 1), int), (np.array([True]),), slice(1, None), ...]
    assert repr(eval(source(values))) == repr(values)


def test_an_error_in_the_function_is_shrunk_and_raised_as_it_is():
    with pytest.raises(IndexError) as caught:
        gradient_test(lambda x: x[1], tensors(testing.shapes(1, min_side=1)), order=1)()
    assert caught.value.__notes__[-1].endswith(
        "(func, tg.tensor([1.0], dtype=tg.float64, requires_grad=True), order=1)"
    )


@pytest.mark.parametrize(
    "func, inputs",
    [
        (tg.exp, tensors(requires_grad=False)),
        (tg.exp, tensors((0,))),
        (lambda x: (x - x.detach()).abs(), st.nothing()),
        (tg.relu, st.just(leaf([0.0]))),
    ],
)
def test_a_test_that_confirms_nothing_fails(func, inputs):
    assert failure(gradient_test(func, inputs, examples=3)).verdict == "inconclusive"


def test_a_seed_repeats_a_run():
    case = gradient_test(tg.exp, tensors()).case
    assert case.run(8, seed=1) == case.run(8, seed=1) != case.run(8, seed=2)


def test_a_strategy_may_give_all_the_arguments():
    calls = tensors(testing.shapes(1)).map(lambda x: Call(x, other=(2 * x).detach().requires_grad_()))
    assert gradient_test(lambda x, other: x * other, calls).case.run(3).checked
    assert failure(gradient_test(lambda x, other: x * other.detach(), calls)).element == "other[0]"


def changes_its_input(x):
    x *= 2
    return x.copy()


@pytest.mark.parametrize(
    "forward, rule, words",
    [
        (changes_its_input, lambda grad, out, x: 2 * grad, "changes its input"),
        (lambda x: x.ravel("K").reshape(x.shape) + 0, lambda grad, out, x: grad, "laid out"),
        (np.negative, lambda grad, out, x: grad if isinstance(grad, tg.Tensor) else -grad, "create_graph"),
    ],
)
def test_faults_that_finite_differences_cannot_see(forward, rule, words):
    op, x = tg.Op("mine", forward, [rule]), leaf([[1.0, 2.0], [3.0, 4.0]])
    assert words in failure(lambda: check_call(op, x)).headline
    assert x.tolist() == [[1, 2], [3, 4]] and x.grad is None


def test_gradients_that_share_memory_are_caught(monkeypatch):
    assert check_call(ops.add, leaf([1.0]), leaf([2.0])).checked == 2
    lend = property(lambda x: x._grad if x._grad is None or tg.is_tensor(x._grad) else x._wrap(x._grad))
    monkeypatch.setattr(tg.Tensor, "grad", lend.setter(tg.Tensor.grad.fset))
    assert "shares its memory" in failure(lambda: check_call(ops.add, leaf([1.0]), leaf([2.0]))).headline


@pytest.mark.parametrize(
    "func",
    [
        tg.Op("log", np.log, ops.log.rules),
        lambda p: (p / (1 - p)).log(),
        lambda x: (x - 1).sqrt(),
        ops.matmul,
        lambda a, b, scale=2: scale * tg.stack([a, b]),
        nn.Linear(3, 2),
    ],
)
def test_inputs_are_guessed(func):
    assert gradient_test(func).case.run(4).checked


def test_inputs_that_cannot_be_guessed_are_asked_for():
    with pytest.raises(TypeError, match="Say what it takes"):
        gradient_test(lambda x: x.reshape(7, 5))()


@pytest.mark.parametrize("wrong", [lambda x: x + 0, lambda x: x.tanh().sum()])
def test_a_reference_catches_a_right_gradient_of_the_wrong_function(wrong):
    for reference in tg.tanh, np.tanh, lambda x: 1 - 2 / (np.exp(2 * x.astype(float)) + 1):
        assert gradient_test(tg.tanh, reference=reference).case.run(4).checked
    report = failure(gradient_test(wrong, reference=np.tanh))
    assert "the reference's is" in report.headline
    assert failure(replay(str(report), func=wrong, tanh=np.tanh)).headline == report.headline


def test_a_mask_that_is_drawn_in_the_order_of_memory_is_no_fault():
    assert check_call(nn.Dropout(), leaf(np.arange(1.0, 25).reshape(2, 3, 4))).checked == 24
