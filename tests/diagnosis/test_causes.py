"""A few runs for each cause, and a few healthy ones. score.py runs them all."""

import pytest

import tinygrad_edu as tg
from tests.diagnosis import held_out, tuning
from tests.diagnosis.score import diagnosed

QUICK = {cause: run for cause, _, run in reversed(tuning.CASES) if cause}
HEALTHY = {title: run for cause, title, run in tuning.CASES + held_out.CASES if not cause}


@pytest.mark.parametrize("cause", QUICK)
def test_a_planted_cause_is_named_first(cause):
    assert diagnosed(QUICK[cause]).findings[0].cause == cause


@pytest.mark.parametrize(
    "title",
    ["mlp every=4", "mlp prepare", "mlp adam=True warm_up=100", "softmax weights biases", "dropout recorded_eval=True",
     "gan", "slopes", "regression {'noise': 3}", "transfer freeze", "wasserstein", "differential_equation", "ratings"],
)  # fmt: skip
def test_a_healthy_run_gets_no_finding(title):
    assert diagnosed(HEALTHY[title]).findings == []


def test_units_that_died_after_huge_updates_are_the_rates_fault():
    (found,) = diagnosed(lambda: tuning.train("mlp", lr=1, adam=True, scale=1 / 16)).findings
    assert found.cause == "learning rate too high"
    assert "dead units" in [symptom.cause for symptom in found.symptoms]


def test_two_separate_mistakes_are_two_findings():
    report = diagnosed(lambda: tuning.train("dropout", zero=False, to_eval=False))
    assert [found.cause for found in report.findings] == ["no zero_grad", "wrong mode"]


def test_a_nan_is_traced_to_the_line_that_made_it():
    (found,) = diagnosed(lambda: tuning.train("mlp", scale=1, prepare=tuning.standardise, steps=2)).findings
    assert found.where.endswith("return (X - X.mean(0)) / X.std(0)")


def test_a_layer_is_named_by_its_path():
    assert diagnosed(QUICK["dead units"]).findings[0].where == "net.0.weight"


def test_updates_are_followed_through_leaves_that_are_made_anew():
    assert diagnosed(lambda: held_out.curve(lr=1.5)).findings[0].cause == "learning rate too high"


@pytest.mark.parametrize(
    ("loss", "causes"),
    [
        (lambda scores, y: (0.5 * (scores[:, None] - y) ** 2).mean(), ["broadcast"]),
        (lambda scores, y: (1 - y[:, None] * scores).relu().mean(), ["broadcast"]),
        (lambda scores, y: (1 - (scores[:, None] - y)).relu().mean(), []),
        (lambda scores, y: -(scores[:, None] - y).sigmoid().log().mean(), []),
        (lambda scores, y: (-((scores[:, None] - y) ** 2)).exp().mean(), []),
    ],
    ids=["half the squared error", "hinge", "ranking by a margin", "ranking by odds", "kernel"],
)
def test_a_broadcast_is_a_slip_in_an_error_but_not_in_a_loss_over_pairs(loss, causes):
    report = diagnosed(lambda: loss(tg.randn(8, requires_grad=True), tg.randn(8)).backward())
    assert [found.cause for found in report.findings] == causes
