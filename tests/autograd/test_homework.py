"""Gradients derived by hand: the forms that they come in, their verdicts, and the mistakes that are found in them."""

import math
import re
import runpy
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.autograd.checking.plain import plain_check

UNSEEN = runpy.run_path(Path(__file__).with_name("unseen_homework.py"))
rng = np.random.default_rng(3)


def normal(*shapes):
    return [rng.normal(size=shape) for shape in shapes]


def mark(func, *inputs, **options):
    return tg.gradcheck(func, inputs, raise_exception=False, **options)


def test_the_plain_check():
    def f(x):
        return np.sin(x).sum()

    x = np.array([[0.3, 1.0], [2.0, -1.0]])
    assert plain_check(f, x, np.cos(x))
    assert not any(plain_check(f, x, wrong) for wrong in (1.0001 * np.cos(x), np.cos(x).T, np.cos(x).ravel(), 0 * x))


# The forms

w, X, y = normal(3, (5, 3), 5)
b = 0.5
dw, db = 2 * X.T @ (X @ w + b - y), 2 * np.sum(X @ w + b - y)
Pair = namedtuple("Pair", "w b")


def squares(w, b):
    return np.sum((X @ w + b - y) ** 2)


FORMS = {
    "tuple": lambda dw: (squares, (w, b), (dw, db), "w", "b"),
    "list": lambda dw: (squares, (w, b), [dw, db], "w", "b"),
    "keys for arguments": lambda dw: (squares, (w, b), {"db": db, "w": dw, "dz": y}, "w", "b"),
    "dict": lambda dw: (lambda p: squares(**p), {"w": w, "b": b}, lambda p: {"dw": dw, "db": db}, "w", "b"),
    "tuple for a dict": lambda dw: (lambda n, p: squares(**p), (1, {"w": w, "b": b}), (dw, db), "w", "b"),
    "list for a list": lambda dw: (lambda p: squares(*p), ([w, b],), [dw, db], "p[0]", "p[1]"),
    "named tuple": lambda dw: (lambda p: squares(p.w, p.b), (Pair(w, b),), Pair(dw, db), "p[0]", "p[1]"),
    "layers": lambda dw: (lambda p: squares(**p[0]), ([{"w": w, "b": b}],), [{"dw": dw, "db": db}], "w", "b"),
    "with the loss": lambda dw: (lambda w, b: (squares(w, b), {"w": dw, "b": db}), (w, b), True, "w", "b"),
    "after the loss": lambda dw: (lambda w, b: (squares(w, b), dw, db), (w, b), True, "w", "b"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_each_parameter_its_verdict(form):
    for given, verdict, mistake in (dw, "passed", None), (-dw, "failed", "sign flipped"), (None, "unchecked", None):
        func, inputs, gradient, first, second = FORMS[form](given)
        report = tg.gradcheck(func, inputs, gradient=gradient, raise_exception=False)
        assert (report.verdicts, report.mistake) == ({first: verdict, second: "passed"}, mistake)
        assert bool(report) == (verdict != "failed")


def test_the_first_line_names_what_was_not_checked():
    assert str(mark(squares, w, b, gradient=(None, db))).startswith("Gradient check passed, but did not check w:")
    for nothing in None, (None, ...), {"gradient of w": dw}:
        report = mark(squares, w, b, gradient=lambda w, b, nothing=nothing: nothing)
        assert (report.verdict, report.named("unchecked")) == ("inconclusive", ["w", "b"])


@pytest.mark.parametrize(
    "shape, words", [((3, 2), "transpose"), ((6,), "keepdims"), ((5, 2, 3), "sum over those axes"), ((), "too many")]
)
def test_a_wrong_shape_is_that_parameters_verdict(shape, words):
    report = mark(lambda W, c: np.sum(W) * c, np.ones((2, 3)), 2.0, gradient=(np.full(shape, 2.0), 6.0))
    assert (report.verdicts, report.mistakes) == ({"W": "failed", "c": "passed"}, {"W": "wrong shape"})
    assert words in str(report)


def test_a_list_of_numbers_may_be_one_gradient_and_other_lists_stay_lists():
    def loss(w, c, order, words):
        return c * sum(w[i] ** 2 for i in order + [0]) * words.index("one")

    report = mark(loss, [1.0, 2.0], 3.0, [1], ["none", "one"], gradient=lambda w, c, *_: [2 * c * x for x in w])
    assert report.verdicts == {"w": "passed", "c": "unchecked"}


def test_a_parameter_with_no_slope_at_this_point_is_pointed_out():
    report = mark(lambda u, v: u * v, 1.0, 0.0, gradient=(0.0, 1.0))
    assert report and "Every slope is zero or negligible for u," in str(report)


def test_a_matrix_is_refused():
    with pytest.raises(TypeError, match="Use np.array"):
        mark(np.sum, np.ones((2, 2)).view(np.matrix), gradient=np.ones((2, 2)))


def test_a_gradient_that_is_not_a_number_fails():
    assert mark(squares, w, b, gradient=(dw * np.nan, db)).verdicts == {"w": "failed", "b": "passed"}


@pytest.mark.parametrize(
    "func, options, words",
    [
        (squares, {"gradient": True}, "loss and then its gradients"),
        (lambda w, b: ({"w": dw}, squares(w, b)), {"gradient": True}, "one number first"),
        (squares, {"gradient": (dw, db, db)}, "3 gradients for w and b"),
        (squares, {"gradient": dw, "backward": np.negative}, "or backward="),
        (squares, {"gradient": (dw, "to do")}, "gradient of b must be numbers"),
        (squares, {"backward": (dw, db)}, "must be a function"),
    ],
)
def test_a_form_that_cannot_be_read_is_refused(func, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mark(func, w, b, **options)


class Scale:
    def forward(self, x, gain):
        self.x, self.gain = x, gain
        return np.tanh(x) * gain

    def backward(self, dout):
        return dout * self.gain / np.cosh(self.x) ** 2, (dout * np.tanh(self.x)).sum(0)


def test_a_layers_backward_gets_its_cache_or_its_inputs_or_keeps_its_own():
    def backward(dout, x, gain):
        return dout * gain, (dout * np.tanh(x)).sum(0)

    def with_cache(x, gain):
        return np.tanh(x) * gain, (x, gain)

    layer = Scale()
    assert mark(layer.forward, X, w, backward=layer.backward).checked == 18 and vars(layer) == {}
    for report in (
        mark(layer.forward, X, w, backward=backward),
        mark(with_cache, X, w, backward=lambda dout, cache: backward(dout, *cache)),
    ):
        assert (report.named("passed"), report.op, report.mistakes) == (["gain"], "tanh", {"x": "slope left out"})
    assert mark(np.exp, w, backward=lambda dout, x: np.exp(x)).mistake == "upstream gradient ignored"


def test_a_layer_that_draws_a_mask_draws_the_same_one_each_time():
    def dropout(x):
        mask = (np.random.rand(*x.shape) < 0.5) * 2.0
        return x * mask, mask

    np.random.seed(0)
    assert mark(dropout, X, backward=lambda dout, mask: dout * mask)
    assert mark(dropout, X, backward=lambda dout, mask: dout).op == "mul"


# The mistakes


def classifier(p, X, labels, mistake=None):
    """The loss and its gradients together, in a style that overwrites what it can."""
    m, rows = X.shape[0], np.arange(len(X))
    hidden = X.dot(p["U"]) + p["a"]
    hidden[hidden < 0] = 0
    scores = hidden.dot(p["V"]) + p["c"]
    scores -= scores.max(axis=1, keepdims=True)
    P = np.exp(scores)
    P /= P.sum(axis=1, keepdims=True)
    loss = -np.log(P[rows, labels]).sum() / m + 0.1 * np.sum(p["V"] ** 2)
    P[rows, labels] -= mistake != "no labels"
    P /= 1 if mistake == "no m" else m
    back = P.dot(p["V"] if mistake == "no transpose" else p["V"].T)
    back = np.maximum(back, 0) if mistake == "relu of the gradient" else back * (mistake == "no mask" or hidden > 0)
    decay = {"no decay": 0, "half the decay": 0.1}.get(mistake, 0.2) * p["V"]
    c = P.mean(0) if mistake == "bias by mean" else P.sum(0)
    return loss, {"U": X.T.dot(back), "a": back.sum(0), "V": hidden.T.dot(P) + decay, "c": c}


def residual(E, W, tokens, mistake=None):
    x = E[tokens]
    gate = 1 / (1 + np.exp(-x @ W))
    out = x + gate
    dout = 2 * out / out.size
    slope = {"of the input": (x @ W) * (1 - x @ W), "of tanh": 1 - gate**2}.get(mistake, gate * (1 - gate))
    if mistake == "sigmoid again":
        slope = np.exp(-gate) / (1 + np.exp(-gate)) ** 2
    dx = dout * slope @ W.T + (0 if mistake == "no skip" else dout)
    dE = np.zeros(E.shape)
    if mistake == "no add.at":
        dE[tokens] += dx
    else:
        np.add.at(dE, tokens, dx)
    return np.mean(out**2), (dE, x.T @ (dout * slope))


def recurrence(A, h, mistake=None):
    states = [h]
    for _ in range(3):
        states.append(np.sin(A @ states[-1]))
    dA, dh = 0 * A, np.ones(3)
    for t in 2, 1, 0:
        dz = dh * np.cos(A @ states[t])
        dA = np.outer(dz, states[t + (mistake == "late")]) + (0 if mistake == "overwritten" else dA)
        dh = A.T @ dz
    return states[-1].sum(), (dA, dh)


INPUTS = {
    classifier: (dict(zip("UaVc", normal((3, 4), 4, (4, 4), 4), strict=True)), X, np.array([0, 3, 1, 1, 2])),
    residual: (*normal((4, 3), (3, 3)), np.array([1, 3, 1, 0, 1])),
    recurrence: normal((3, 3), 3),
}


def marked(model, mistake):
    if model is residual:  # tensors refuse its way to the gradients, which comes before its loss
        return mark(residual_loss, *INPUTS[model], gradient=residual(*INPUTS[model], mistake)[1])
    if model is recurrence:
        return mark(lambda A, h: recurrence(A, h, mistake), *INPUTS[model], gradient=True)
    return mark(lambda p, X, labels: classifier(p, X, labels, mistake), *INPUTS[model], gradient=True)


def residual_loss(E, W, tokens):
    x = E[tokens]
    return np.mean((x + 1 / (1 + np.exp(-x @ W))) ** 2)


@pytest.mark.parametrize("model", INPUTS)
def test_a_right_answer_passes(model):
    report = marked(model, None)
    assert report and (report.op, report.mistakes) == (None, {})


@pytest.mark.parametrize(
    "model, mistake, wrong, op, name",
    [
        (classifier, "no labels", "UaVc", "softmax", "no one-hot"),
        (classifier, "no m", "UaVc", "div", "missing 1/m"),
        (classifier, "no transpose", "Ua", "matmul", "missing transpose"),
        (classifier, "no mask", "Ua", "relu", "slope left out"),
        (classifier, "relu of the gradient", "Ua", "relu", "wrong slope"),
        (classifier, "no decay", "V", "add", "dropped branch"),
        (classifier, "half the decay", "V", "pow", "missing factor"),
        (classifier, "bias by mean", "c", "add", "mean for sum"),
        (residual, "of the input", "EW", "sigmoid", "input for output"),
        (residual, "of tanh", "EW", "sigmoid", "wrong slope"),
        (residual, "sigmoid again", "EW", "sigmoid", "output for input"),
        (residual, "no skip", "E", "add", "dropped branch"),
        (residual, "no add.at", "E", "index", "= for +="),
        (recurrence, "late", "A", "matmul", "off by one"),
        (recurrence, "overwritten", "A", "matmul", "= for +="),
    ],
)
def test_the_step_and_the_mistake_are_named(model, mistake, wrong, op, name):
    report = marked(model, mistake)
    assert (report.named("failed"), report.op, report.mistakes) == (list(wrong), op, dict.fromkeys(wrong, name)), report


def test_two_mistakes_are_told_apart():
    report = mark(squares, w, b, gradient=(dw / 5, -db))
    assert report.mistakes == {"w": "extra 1/m", "b": "sign flipped"}


def two_layers(U, a, v):
    hidden = np.tanh(X @ U + a)
    return np.sum(hidden @ v)


@pytest.mark.parametrize("seed", range(5))
def test_a_mistake_that_is_no_classic_gets_its_step_and_no_name(seed):
    U, a, v = normal((3, 2), 2, 2)
    hidden = np.tanh(X @ U + a)
    dz = v * np.random.default_rng(seed).random(hidden.shape)
    report = mark(two_layers, U, a, v, gradient=(X.T @ dz, dz.sum(0), hidden.sum(0)))
    assert (report.named("failed"), report.op, report.mistakes) == (["U", "a"], "tanh", {})
    assert "at tanh, in: hidden = np.tanh(X @ U + a)" in str(report)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("func", [lambda w: np.sinc(w).sum(), lambda w: w[0] * math.exp(w[1] * w[2])])
def test_a_function_that_tensors_cannot_follow_still_gets_its_verdict(func):
    report = mark(func, w, gradient=w)
    assert (report.verdict, report.op, report.mistake) == ("failed", None, None) and "not be followed" in str(report)


def test_the_manuals_grader_gives_partial_credit(tmp_path):
    page = (Path(__file__).parents[2] / "docs/checking.md").read_text("utf-8")
    forgetful = "import numpy as np\n" + re.search(r"def gradients.*?\n\n", page, re.S)[0]
    submissions = {
        "right": forgetful.replace('d_out, params["W2"])', 'd_out, params["W2"]) * (1 - hidden**2)'),
        "forgetful": forgetful,
        "unfinished": forgetful.replace('"dW1": X.T @ d_hidden, "db1": d_hidden.sum(0), ', ""),
        "broken": "def gradients(",
    }
    (tmp_path / "submissions").mkdir()
    for name, code in submissions.items():
        (tmp_path / f"submissions/{name}.py").write_text(code, "utf-8-sig", newline="\r\n")
    (tmp_path / "test_marks.py").write_text(re.search(r"```py\n(.*?)```", page, re.S)[1])
    done = subprocess.run([sys.executable, "-m", "pytest", "-v"], capture_output=True, text=True, cwd=tmp_path)
    passed = re.findall(r"\[(\S+)\] PASSED", done.stdout)
    assert passed == ["forgetful-W2", "right-W1", "right-b1", "right-W2", "unfinished-W2"]
    assert "7 failed" in done.stdout and "tanh's slope were left out" in done.stdout


@pytest.mark.parametrize("model, answer, inputs, slips", UNSEEN["SET"], ids=lambda x: getattr(x, "__name__", ""))
def test_on_other_models_right_answers_pass_and_every_slip_fails(model, answer, inputs, slips):
    verdicts = {slip: UNSEEN["mark"](model, answer, inputs, slip).verdict for slip in [None, *slips]}
    assert verdicts == {None: "passed"} | dict.fromkeys(slips, "failed")
