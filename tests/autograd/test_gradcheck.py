"""What gradcheck accepts, what it leaves behind, and what its reports say."""

import functools
import pickle
import random
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.autograd import GradcheckError, gradcheck, gradgradcheck


def leaf(values):
    return tg.tensor(values, requires_grad=True)


def failure(*args, **options):
    with pytest.raises(GradcheckError) as caught:
        gradcheck(*args, **options)
    return caught.value.report


def cube(rule):
    return tg.Op("cube", lambda x: x**3, [rule])


HALVED = cube(lambda grad, out, x: grad * 1.5 * x**2)

# Calling it as PyTorch's is called


def test_pytorchs_arguments():
    x = leaf([1.0, 2.0])
    assert tg.gradcheck is gradcheck
    assert gradcheck(tg.exp, (x,), eps=1e-6, atol=1e-4, check_undefined_grad=False, nondet_tol=0.0) == True  # noqa: E712
    assert gradcheck(HALVED, [x], raise_exception=False) == False  # noqa: E712
    assert gradgradcheck(tg.exp, x, (tg.tensor([0.5, -2.0]),)).order == 2
    with pytest.raises(RuntimeError, match="rule of cube"):
        gradgradcheck(HALVED, x, fast_mode=True)


def test_slack_that_is_asked_for_is_given():
    rough = cube(lambda grad, out, x: grad * 3.003 * x**2)
    assert gradcheck(rough, leaf(1.0), rtol=1e-2) and gradcheck(rough, leaf(1.0), atol=1e-2)
    assert failure(rough, leaf(1.0), rtol=1e-4, atol=1e-4).op == "cube"


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"check_forward_ad": True}, TypeError, "check_forward_ad"),
        ({"colour": None}, TypeError, "colour"),
        ({"order": 0}, ValueError, "order"),
        ({"order": 2, "gradient": np.exp}, ValueError, "by hand"),
        ({"eps": 0}, ValueError, "eps"),
        ({"atol": -1}, ValueError, "atol"),
        ({"order": 2, "grad_outputs": tg.ones(3)}, ValueError, "shapes of the outputs"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        gradcheck(tg.exp, leaf([1.0]), **options)


def test_it_works_under_no_grad_and_anomaly_detection():
    with tg.no_grad(), tg.detect_anomaly():
        assert gradcheck(tg.log, leaf([1e-6]))
        assert not tg.is_grad_enabled()


# Modules, and state


def network():
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Tanh(), nn.Linear(3, 1))


def through(trainer, x):
    return lambda *_: trainer.model(x)


class Trainer:
    def __init__(self, model):
        self.model = model

    def loss(self, x):
        return self.model(x).sum()


WAYS = {
    "through an object's method": lambda model, x: ((lambda trainer: lambda x: trainer.loss(x))(Trainer(model)), x),
    "as the function": lambda model, x: (model, x),
    "as an input": lambda model, x: (lambda model, x: model(x).sum(), (model, x)),
    "in a closure": lambda model, x: (lambda *_: model(x), (x, *model.parameters())),
    "as a method": lambda model, x: (functools.partial(lambda f, *_: f(x), model.forward), [x, *model.parameters()]),
    "as an attribute": lambda model, x: (through(types.SimpleNamespace(model=model), x), (x, *model.parameters())),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_model_is_checked_and_left_exactly_as_it_was(way):
    model, x = network(), tg.randn(4, 2, requires_grad=True)
    model(x).sum().backward()

    def state():
        tensors = [x, *model.parameters(), *model.buffers()]
        numbers = [(t.tolist(), t.dtype, t.is_leaf, None if t.grad is None else t.grad.tolist()) for t in tensors]
        return numbers, tg.get_rng_state().tolist(), tg.get_default_dtype()

    before, pending = state(), x.exp().sum()
    assert gradcheck(*WAYS[way](model, x)).checked == 8 + 19
    assert state() == before
    pending.backward()  # a graph from before the check still leads to x
    assert np.allclose(x.grad - tg.tensor(before[0][0][3]), x.detach().exp(), atol=1e-6)


def test_state_is_restored_when_the_function_raises():
    x, norm = leaf([[1.0], [2.0]]), nn.BatchNorm1d(1)
    with pytest.raises(IndexError):
        gradcheck(lambda x: norm(x)[5], x)
    assert (x.dtype, tg.get_default_dtype(), norm.num_batches_tracked.item()) == (tg.float32, tg.float32, 0)


def test_a_layer_that_keeps_its_own_state_starts_afresh_each_time():
    class Running:
        total = 0

        def __call__(self, x):
            self.total = self.total + x
            return self.total**2

    layer = Running()
    assert gradcheck(layer, leaf([1.0, 2.0])) and vars(layer) == {}


def test_every_kind_of_random_generator_is_rewound():
    ours, new, old, plain = tg.Generator(), np.random.default_rng(0), np.random.RandomState(0), random.Random(0)

    def noisy(x):
        draws = new.random(), old.rand(), plain.random(), np.random.rand(), random.random()
        return x * x * (tg.rand(2, generator=ours) + sum(draws))

    def states():
        return pickle.dumps([ours.state(), new, old, plain, np.random.get_state(), random.getstate()])

    before = states()
    assert gradcheck(noisy, leaf([1.0, 2.0]), order=2)
    assert states() == before


def test_a_wrong_parameter_gradient_is_named_by_its_path():
    class Cubed(nn.Linear):
        def forward(self, x):
            return x @ self.weight.T + HALVED(self.bias)

    report = failure(nn.Sequential(nn.Linear(2, 2), Cubed(2, 1)), tg.randn(3, 2))
    assert (report.element, report.op) == ("1.bias[0]", "cube")


def test_a_lazy_layer_must_have_run():
    layer = nn.LazyLinear(2)
    for func in layer, lambda x: layer(x).sum():
        with pytest.raises(ValueError, match="one batch first"):
            gradcheck(func, tg.ones(1, 3))


# Gradients derived by hand

X, Y = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32), np.array([0, 1, 1, 0, 1, 0])


def log_loss(w, b, X, y):
    z = X @ w + b
    return np.mean(np.log1p(np.exp(z)) - y * z)


def log_loss_gradient(w, b, X, y):
    miss = 1 / (1 + np.exp(-(X @ w + b))) - y
    return X.T @ miss / len(y), miss.mean()


def test_a_gradient_by_hand_as_a_function_or_as_its_result():
    args = np.array([0.1, -0.2, 0.3], np.float32), 0.5, X, Y
    assert gradcheck(log_loss, args, gradient=log_loss_gradient).checked == 4
    assert gradcheck(log_loss, args, gradient=(None, log_loss_gradient(*args)[1])).checked == 1
    assert gradcheck(lambda w: w @ w, leaf([1.0, 2.0]), gradient=tg.tensor([2.0, 4.0]))
    report = failure(log_loss, args, gradient=lambda *args: [6 * g for g in log_loss_gradient(*args)])
    assert (report.element, report.op, report.pattern) == ("w[0]", "mean", "constant factor")
    assert "1/m" in str(report) and "rule" not in str(report)


def test_numpy_code_cannot_change_the_inputs():
    def square(w):
        w *= w
        return w.sum()

    w = np.array([1.0, 3.0])
    assert gradcheck(square, w, gradient=lambda w: np.multiply(w, 2, out=w)) and w.tolist() == [1, 3]


def test_a_gradient_by_hand_must_fit():
    assert "shape (2, 1)" in str(failure(np.sum, np.ones(2), gradient=np.ones((2, 1))))
    with pytest.raises(TypeError, match="one number"):
        gradcheck(np.exp, np.ones(2), gradient=np.exp)


# Reports

W = np.array([[1.0, 2.0], [-3.0, 0.5]])


@pytest.mark.parametrize(
    "forward, rule, pattern",
    [
        (np.cos, lambda grad, out, x: grad * np.sin(x), "sign flipped"),
        (np.square, lambda grad, out, x: grad * x, "constant factor"),
        (np.exp, lambda grad, out, x: out, "upstream gradient ignored"),
        (np.exp, lambda grad, out, x: (grad * out).T, "transposed"),
        (lambda x: x @ W, lambda grad, out, x: grad @ W, "transposed"),
        (np.exp, lambda grad, out, x: 0 * grad, "zero"),
        (np.exp, lambda grad, out, x: grad * x, None),
    ],
)
def test_the_op_and_the_pattern_are_named_from_deep_in_a_graph(forward, rule, pattern):
    mine = tg.Op("mine", forward, [rule])
    report = failure(lambda x: (mine(x.tanh() @ x) * x).softmax(1)[0, 1] + x.sum(), leaf([[0.3, -0.8], [1.1, 0.5]]))
    assert (report.op, report.pattern) == ("mine", pattern)


@pytest.mark.parametrize("x", [0.7, 2.0, -1.0, [2.0, 2.0]])
def test_a_coincidence_is_not_called_a_pattern(x):
    assert failure(HALVED, leaf(x)).pattern == "constant factor"
    assert failure(cube(lambda grad, out, x: grad * 3 * x), leaf(x)).pattern is None


def test_by_hand_one_number_shows_a_factor_only_if_it_is_round():
    assert failure(np.square, 0.7, gradient=0.7).pattern == "constant factor"
    assert failure(np.square, 0.7, gradient=0.3).pattern is None


def test_the_report_in_a_terminal():
    ratio = tg.Op("ratio", np.divide, [lambda grad, out, a, b: grad / b, lambda grad, out, a, b: grad * out / b])
    report = failure(lambda top, bottom: ratio(top, bottom), (leaf([1.0, 3.0]), leaf([2.0, 4.0])))
    assert [line.partition(" ±")[0] for line in str(report).splitlines()] == [
        "Gradient check failed: the gradient of bottom is wrong.",
        "    failed              bottom",
        "    passed              top",
        "    input               bottom[0] = 2",
        "    output              out[0]",
        "    gradient given      0.25",
        "    finite differences  -0.25",
        "    error               0.5 (200%)",
        "The rule of ratio for b is wrong. Its sign is flipped.",
    ]
    assert (report.autograd, report.measured, report.error) == pytest.approx((0.25, -0.25, 2))
    assert str(pickle.loads(pickle.dumps(GradcheckError(report)))) == str(report)


def test_the_report_in_a_notebook_keeps_names_as_text():
    page = failure(tg.Op("<b>&", np.exp, [lambda grad, out, x: grad]), leaf([1.0]))._repr_html_()
    assert "rule of &lt;b&gt;&amp; is wrong" in page and "x[0] = 1" in page


@pytest.mark.parametrize(
    "rule, words",
    [
        (lambda grad, out, x: (grad * 3 * x**2).T, "shape (2, 1)"),
        (lambda grad, out, x: None, "must return an array"),
        (lambda grad, out, x: np.multiply(grad, 3 * x**2, out=grad), "writes to an array"),
    ],
)
def test_a_rule_that_misbehaves_is_a_failure_and_not_a_crash(rule, words):
    report = gradcheck(lambda x: cube(rule)(x + 1), leaf([[1.0, 2.0]]), raise_exception=False)
    assert (report.verdict, report.op) == ("failed", "cube") and words in str(report)


def test_a_functions_wrong_rule_is_named_by_its_argument():
    class Product(tg.autograd.Function):
        @staticmethod
        def forward(ctx, factor, x, weight):
            ctx.save_for_backward(weight)
            return x * weight

        @staticmethod
        def backward(ctx, grad):
            return None, grad * ctx.saved_tensors[0], grad * ctx.saved_tensors[0]

    report = failure(lambda a, b: Product.apply(1, a, b), (leaf([1.0, 2.0]), leaf([3.0, 5.0])))
    assert "The rule of Product for weight is wrong" in str(report)


class Square(tg.autograd.Function):
    @staticmethod
    def forward(ctx, x, how):
        ctx.save_for_backward(x)
        ctx.how = how
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return ctx.how(*ctx.saved_tensors) * grad, None


def test_a_function_class_is_blamed_by_name():
    assert gradcheck(Square.apply, (leaf([1.0, 2.0]), lambda x: 2 * x), order=3).order == 3
    report = failure(Square.apply, (leaf([1.0, 2.0]), lambda x: x))
    assert (report.op, report.element) == ("Square", "x[0]")


@pytest.mark.parametrize(
    "func, name",
    [
        (lambda x: Square.apply(x.exp(), lambda x: 2 * x.detach()), "Square"),
        (lambda x: cube(lambda grad, out, x: grad * 3 * np.asarray(x) ** 2)(x.exp()), "cube"),
    ],
)
def test_a_rule_that_is_right_only_once_fails_at_second_order(func, name):
    assert gradcheck(func, leaf([0.5, 1.0]))
    report = failure(func, leaf([0.5, 1.0]), order=2)
    assert (report.order, report.op) == (2, name) and "cannot be differentiated again" in str(report)


def test_at_second_order_the_op_that_a_rule_calls_is_blamed():
    quartic = tg.Op("quartic", lambda x: x**4, [lambda grad, out, x: grad * 4 * HALVED(x)])
    report = failure(quartic, leaf([0.5, 1.0]), order=2)
    assert (report.order, report.op) == (2, "cube")


def test_a_right_op_that_draws_random_numbers_is_not_blamed():
    class Jitter(tg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(scale := tg.rand_like(x))
            return x * scale

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0]

    assert failure(lambda x: HALVED(Jitter.apply(Jitter.apply(x))), leaf([0.5, 1.0])).op == "cube"


# What is checked


class Cubic(nn.Linear):
    def forward(self, x):
        return x @ HALVED(self.weight).T + self.bias


@pytest.mark.parametrize("wrapped", [lambda model: lambda x: model(x).sum(), lambda model: model.forward])
@pytest.mark.parametrize("tracked", [False, True])
def test_parameters_are_checked_however_the_function_gets_them(wrapped, tracked):
    report = failure(wrapped(Cubic(2, 1)), tg.randn(3, 2, requires_grad=tracked))
    verdicts = {name.removeprefix("model."): verdict for name, verdict in report.verdicts.items()}
    assert verdicts == {"weight": "failed", "bias": "passed"} | ({"x": "passed"} if tracked else {})
    assert report.op == "cube"


def test_a_leaf_that_only_the_graph_leads_to_is_checked():
    weights = iter([leaf([1.0, 2.0])] * 10**4)
    report = failure(lambda x: x * HALVED(next(weights)), leaf(3.0))
    assert (report.verdicts, report.op) == ({"x": "passed", "leaf0": "failed"}, "cube")


def test_other_threads_keep_their_default_dtype():
    seen = set()

    def func(x):
        with ThreadPoolExecutor(1) as pool:
            seen.add((tg.zeros(1).dtype, pool.submit(lambda: tg.zeros(1).dtype).result()))
        return x * x

    assert gradcheck(func, leaf(1.0)) and seen == {(tg.float64, tg.float32)}
