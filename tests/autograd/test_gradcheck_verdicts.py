"""Attempts to fool the checker, into passing a wrong rule or into failing a right one."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.autograd.checking import NothingToCheck
from tinygrad_edu.nn import functional as F


def leaf(values, dtype=tg.float64):
    return tg.tensor(values, dtype=dtype, requires_grad=True)


def check(func, *inputs, **options):
    return tg.gradcheck(func, inputs, raise_exception=False, **options)


def op(forward, slope, factor=1.0):
    return tg.Op("mine", forward, [lambda grad, out, x: grad * slope(x) * factor])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


# A function as one opaque op, its derivative, and where to check it.
HARD = {
    "ordinary": (np.tanh, lambda x: 1 / np.cosh(x) ** 2, [0.3, -1.2, 2.0]),
    "tiny values": (lambda x: 1e-8 * np.sin(x), lambda x: 1e-8 * np.cos(x), [0.3, 1.0]),
    "vanishing values": (lambda x: 1e-200 * np.sin(1e4 * x), lambda x: 1e-196 * np.cos(1e4 * x), [0.3]),
    "huge values": (np.exp, np.exp, [300.0, 700.0]),
    "tiny inputs": (np.log, lambda x: 1 / x, [1e-6, 3e-6]),
    "vanishing inputs": (np.sqrt, lambda x: 0.5 / np.sqrt(x), [1e-40]),
    "tiny inputs, ordinary scale": (np.exp, np.exp, [1e-6, -1e-12, 0.0]),
    "tiny inputs and slopes": (lambda x: x**3, lambda x: 3 * x**2, [1e-6, 2e-6]),
    "huge inputs": (lambda x: x**3, lambda x: 3 * x**2, [1e9, -3e9]),
    "huge inputs, tiny slopes": (np.log, lambda x: 1 / x, [1e9, 1e30]),
    "huge inputs, ordinary scale": (np.sin, np.cos, [1e9]),
    "mixed scales": (lambda x: x**2, lambda x: 2 * x, [1e-6, 1.0, 1e9]),
    "large offset": (lambda x: 1e9 + np.sin(x), np.cos, [0.3]),
    "hidden offset": (lambda x: (x * x + 1e7) - 1e7, lambda x: 2 * x, [0.7, 1.9]),
    "fast wiggle": (lambda x: np.sin(1e6 * x), lambda x: 1e6 * np.cos(1e6 * x), [0.5]),
    "narrow bump": (lambda x: x * np.exp(-1e12 * x * x), lambda x: np.ones_like(x), [0.0]),
    "saturated": (np.tanh, lambda x: 1 - np.tanh(x) ** 2, [8.0, -9.0]),
    "saturated at zero": (sigmoid, lambda x: sigmoid(x) * sigmoid(-x), [-18.0]),
    "tiny and steep": (lambda x: 1e-8 * np.exp(x), lambda x: 1e-8 * np.exp(x), [0.3, -9.0]),
    "careless softplus": (lambda x: np.log(1 + np.exp(x)), sigmoid, [-15.0]),
    "near a kink": (abs, np.sign, [1e-9, -1e-14]),
    "near a kink at 1": (lambda x: abs(x - 1), lambda x: np.sign(x - 1), [1 + 1e-7]),
    "near a jump": (lambda x: x % 1, np.ones_like, [3 - 1e-6]),
    "near a pole": (lambda x: 1 / (x - 1), lambda x: -1 / (x - 1) ** 2, [1 + 1e-7]),
    "near the edge": (np.arcsin, lambda x: 1 / np.sqrt(1 - x * x), [1 - 1e-7]),
}


@pytest.mark.parametrize("name", HARD)
def test_a_right_rule_passes_and_one_a_hundredth_of_a_percent_off_fails(name):
    forward, slope, values = HARD[name]
    report = check(op(forward, slope), leaf(values))
    assert (report.verdict, report.checked) == ("passed", len(values)), report
    for factor in 1.0001, 0:
        report = check(op(forward, slope, factor), leaf(values))
        assert (report.verdict, report.op) == ("failed", "mine"), report


@pytest.mark.parametrize(
    "func",
    [
        tg.tanh,
        lambda x: x.sigmoid() - 1,
        lambda x: (1 + x.exp()).log(),
        op(lambda x: 1000 * np.log(1 + np.exp(x)), sigmoid, 1000),
        lambda x: tg.stack([x, 0 * x]).log_softmax(0),
        lambda x: F.binary_cross_entropy_with_logits(x, tg.ones_like(x), reduction="none"),
        F.gelu,
    ],
)
def test_saturation_raises_no_false_alarm(func):
    assert check(func, leaf(np.linspace(-45, 45, 31) + 0.5))


def test_a_rule_that_loses_its_digits_in_saturation_is_neither_condemned_nor_passed():
    def loss(z):
        return 1000 * F.binary_cross_entropy_with_logits(z.sum(), tg.tensor(1.0))

    assert check(loss, leaf([0.5] * 61)).verdict == "inconclusive"
    assert check(op(sigmoid, np.zeros_like), leaf([-50.0])).verdict == "inconclusive"


@pytest.mark.parametrize("size", [5, 3000])
@pytest.mark.parametrize("reduce", [lambda y: y, tg.sum])
def test_one_wrong_element_among_right_ones_is_found(size, reduce):
    factors = np.ones(size)
    factors[3] = 1.0001 if size == 5 else 1.01
    report = check(lambda x: reduce(op(np.sin, np.cos, factors)(x)), leaf(np.linspace(0.1, 1.2, size)))
    assert (report.element, report.op, report.pattern) == ("x[3]", "mine", None)


@pytest.mark.parametrize("x", [1.0, 1e-6, 1e9])
def test_a_rough_step_does_not_excuse_what_a_precise_one_shows(x):
    assert check(op(np.square, lambda x: 2 * x, 1.00001), leaf(x)).op == "mine"


@pytest.mark.parametrize("size", [3, 300])
def test_large_elements_do_not_hide_a_small_wrong_one(size):
    x = np.geomspace(1e-6, 1e6, size)
    assert check(op(np.square, lambda x: 2 * x, np.where(x == x[0], 1.01, 1)), leaf(x)).element == "x[0]"


def test_a_faint_slope_beside_a_strong_one_is_not_taken_for_zero():
    weights = np.array([1e-11, 1.0])
    dot = tg.Op("dot", lambda x: x @ weights, [lambda grad, out, x: grad * np.array([0, 1.0])])
    assert check(dot, leaf([1.0, 1.0])).element == "x[0]"


def test_a_huge_offset_never_lets_a_wrong_rule_pass():
    assert check(op(lambda x: 1e12 + x, np.ones_like, 0), leaf([1.0])).verdict == "failed"
    for offset in 1e12, 1e15, 1e20:
        report = check(op(lambda x: offset + x, np.ones_like, 1.0001), leaf([1.0]))  # noqa: B023
        assert (report.verdict, report.noisy) == ("inconclusive", 1)


@pytest.mark.parametrize("size", [3, 200])
def test_a_softmax_rule_of_zeros_fails(size):
    softmax = tg.Op("softmax", lambda x: np.exp(x) / np.exp(x).sum(), [lambda grad, out, x: 0 * grad])
    for fast_mode in False, True:
        assert check(softmax, tg.randn(size, requires_grad=True), fast_mode=fast_mode).pattern == "zero"


@pytest.mark.parametrize("misuse", [abs, np.square, np.ones_like, lambda grad: grad.max() + 0 * grad])
def test_a_rule_that_is_right_only_for_an_upstream_gradient_of_ones_fails(misuse):
    exp = tg.Op("exp", np.exp, [lambda grad, out, x: misuse(grad) * out])
    assert check(exp, leaf([0.5, 1.0])).op == "exp"


def test_a_straight_through_rule_is_not_the_slope_of_a_staircase():
    assert check(op(np.floor, np.ones_like), leaf([0.5])).verdict == "failed"
    assert check(op(lambda x: np.round(x, 3), np.ones_like), leaf([0.5])).verdict == "failed"


def test_a_gradient_that_cancels_to_zero_passes_with_a_note():
    report = check(lambda x: 1e3 * x.softmax(0).sum(), leaf([0.1, 2.0, -1.0]))
    assert report and "Every slope is zero" in str(report)


def test_float32_inputs_closures_and_buffers_are_no_obstacle():
    weight = tg.randn(3, 3)

    def func(x, factor):
        out = tg.zeros(3)
        out[:] = (x @ weight).tanh() * factor(x)
        return out

    x = leaf([0.1, 0.2, 0.3], tg.float32)
    assert check(func, x, op(np.exp, np.exp)).checked == 3
    assert check(func, x, op(np.exp, np.exp, 1.0001)).op == "mine"


@pytest.mark.parametrize("weight", [0.01, 0.5, 3])
@pytest.mark.parametrize("function, slope", [(np.sin, np.cos), (np.exp, np.exp), (np.square, lambda x: 2 * x)])
def test_float32_inside_an_op_is_not_condemned_but_a_wrong_rule_for_it_is(function, slope, weight):
    def mixed(factor):
        return op(lambda x: np.float32(function(x)) + weight * x * x, lambda x: slope(x) + 2 * weight * x, factor)

    for x in np.random.default_rng(0).normal(size=(4, 8)):
        assert check(mixed(1), leaf(x)).verdict != "failed"
        assert check(mixed(1.05), leaf(x)).verdict == "failed"


def test_a_cast_to_float32_is_not_condemned_but_a_wrong_rule_behind_it_is():
    assert check(lambda x: x.float().exp(), leaf([0.3, 1.1])).verdict != "failed"
    assert check(lambda x: op(np.exp, np.exp, 1.05)(x.float()), leaf([0.3, 1.1])).op == "mine"


@pytest.mark.parametrize("func", [tg.relu, tg.abs, lambda x: x.sign() + x, lambda x: 1e-12 * x.abs()])
def test_a_kink_is_reported_and_the_rest_is_checked(func):
    report = check(lambda x: func(x), leaf([2.0, 0.0, -1.0]))
    assert (report.verdict, report.checked, report.kinks) == ("passed", 2, 1)
    assert "kink" in str(report) and "x[1]" in str(report)


def test_a_kink_does_not_excuse_its_neighbours():
    relu = op(lambda x: np.maximum(x, 0), lambda x: x > 0, 1.0001)
    assert check(relu, leaf([0.0, 1.0])).element == "x[1]"
    x = np.tile([0.0, 0.0, -1.0, 2.0], 100)
    assert check(lambda x: relu(x).sum(), leaf(x)).op == "mine"
    report = check(lambda x: x.relu().sum(), leaf(x))
    assert report and report.kinks >= 200 and report.checked >= 150


@pytest.mark.parametrize("values", [[0.0], [0.0, -1.0], [0.0] * 100])
def test_kinks_alone_are_no_pass(values):
    assert check(tg.relu, leaf(values)).verdict == "inconclusive"


@pytest.mark.parametrize("offset", [0, 1e3, 1e6, 1e9])
def test_ties_are_kinks_however_noisy(offset):
    report = check(lambda x: x.sort().values + offset, leaf([1.0, 1.0, 2.0, 0.5]))
    assert report and report.checked == 2


def test_the_edge_of_the_domain_and_a_change_of_shape_are_skipped():
    assert check(lambda p: F.binary_cross_entropy(p, tg.ones(2)), leaf([1.0, 0.5])).kinks == 1
    assert check(lambda x: x[x > 0], leaf([0.0, 0.5])).kinks == 1


def test_infinite_inputs_and_outputs_that_mask_are_left_out():
    assert check(lambda x: x.log_softmax(0), leaf([0.3, -np.inf, 1.0])).checked == 3


def test_a_nan_gradient_fails_and_its_source_is_named():
    report = check(lambda x: tg.where(x > 0, x.sqrt(), 0), leaf([-1.0, 4.0]))
    assert (report.verdict, report.element, report.op) == ("failed", "x[0]", "sqrt") and "NaN" in report.headline
    assert check(tg.sqrt, leaf([0.0, 1.0])).op == "sqrt"


@pytest.mark.parametrize("values", [[-1.0, 1.0], [0.0]])
def test_inputs_outside_the_domain_fail(values):
    assert "domain" in str(report := check(tg.log, leaf(values))) and not report


@pytest.mark.parametrize(
    "func",
    [lambda x: x * x.detach(), lambda x: x.detach().exp(), lambda x: x.sum().item(), lambda x: x + 1e-4 * x.data],
)
def test_a_cut_graph_fails_and_no_op_is_blamed(func):
    report = check(func, leaf([1.0, 2.0]))
    assert (report.verdict, report.op) == ("failed", None) and "detach" in str(report)


def test_a_smooth_function_built_from_kinks_fails_where_the_chain_rule_does():
    report = check(lambda x: x.relu() - (-x).relu(), leaf(0.0))
    assert (report.verdict, report.op) == ("failed", None) and "relu is at a kink" in str(report)


def test_several_outputs_of_any_kind():
    def func(a, b, unused, wrong=1.0):
        return a * b, {"index": a.argmax(), "constant": tg.ones(2), "same": a}, [None, op(np.exp, np.exp, wrong)(b)]

    inputs = leaf([1.0, 2.0]), leaf([[3.0], [0.5]]), leaf(1.0)
    assert check(func, *inputs, order=2).checked == 5
    report = check(func, *inputs, 1.0001)
    assert (report.element, dict(report.rows)["output"]) == ("b[0, 0]", "out[3][0, 0]")


def test_one_tensor_reached_in_several_ways():
    x = leaf([1.0, 2.0])
    assert check(lambda a, b: a * b.exp() * x, x, x).checked == 2
    assert check(lambda a, b: a * b, x, x[::-1] * 2).checked == 4
    assert check(lambda parts: tg.cat(parts), [x, leaf([3.0])]).checked == 3


def test_a_function_may_write_to_its_input():
    x = leaf([1.0, -2.0])
    assert check(lambda x: x.mul_(3).relu_() ** 2, x, order=2)
    assert x.tolist() == [1, -2] and x.is_leaf


@pytest.mark.parametrize(
    "func, x",
    [
        (tg.exp, tg.ones(2)),
        (tg.exp, tg.ones(0, requires_grad=True)),
        (tg.argmax, leaf([1.0, 2.0])),
        (lambda x: tg.ones(2), leaf([1.0, 2.0])),
    ],
)
def test_nothing_to_check_raises_whatever_was_asked(func, x):
    with pytest.raises(NothingToCheck, match="nothing to check"):
        check(func, x)


def test_a_function_that_cannot_repeat_itself_is_no_pass():
    calls = iter(range(1, 10**6))
    report = check(lambda x: x * next(calls), leaf([1.0]))
    assert report.verdict == "inconclusive" and "different results" in report.headline


def test_a_large_relu_network_is_checked_and_a_slight_fault_in_it_found():
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    x, y = tg.rand(64, 784), tg.randint(0, 10, (64,))
    report = check(lambda model: F.cross_entropy(model(x), y), model)
    assert report and report.checked == 203_530
    small = nn.Sequential(nn.Linear(30, 40), nn.ReLU(), nn.Linear(40, 10))
    assert check(lambda m: op(np.tanh, HARD["ordinary"][1], 1.0001)(m(x[:, :30])), small).op == "mine"


def test_a_step_too_short_to_move_a_saturated_tanh_is_not_trusted():
    def inner(x):
        return np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))

    def slope(x):
        return (1 + inner(x) + x * (1 - inner(x) ** 2) * np.sqrt(2 / np.pi) * (1 + 3 * 0.044715 * x**2)) / 2

    gelu = op(lambda x: x * (1 + inner(x)) / 2, slope)
    assert [x for x in np.arange(-8, -4, 0.05) if check(gelu, leaf(x)).verdict == "failed"] == []


@pytest.mark.parametrize(
    "forward, slope, x",
    [
        (lambda x: (x * x + 1e7) - 1e7, lambda x: 2 * x, 1e-5),
        (lambda x: np.exp(x.astype(np.float32)).astype(float), np.exp, 31.299851672894846),
        (lambda x: 1e7 * np.log(1 + np.exp(x)), lambda x: 1e7 * sigmoid(x), -22.35),
    ],
)
def test_a_step_that_is_lost_inside_an_op_does_not_overrule_a_smooth_curve(forward, slope, x):
    assert check(op(forward, slope), leaf([x])).verdict != "failed"
    assert check(op(forward, slope, 2), leaf([x])).verdict == "failed"
