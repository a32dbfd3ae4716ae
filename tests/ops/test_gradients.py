"""Every gradient against finite differences, and proof that these checks would catch a wrong one."""

from dataclasses import replace

import pytest
from hypothesis import settings

from tinygrad_edu import models, nn, ops
from tinygrad_edu.autograd import GradcheckError
from tinygrad_edu.testing import CASES
from tinygrad_edu.testing.cases import GROUPS


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives(name):
    examples = settings().max_examples // (1 if name in ops.BUILT_IN else 3)  # all else is made of ops
    outcome = CASES[name].run(examples)
    assert outcome.examples == examples and outcome.checked > 0 and outcome.error < 5e-5


def test_every_op_has_a_case():
    assert {name: CASES[name].func for name in GROUPS["ops"]} == ops.BUILT_IN


def test_every_layer_loss_and_model_has_a_case():
    found = {name for place in (nn, models) for name, item in vars(place).items() if isinstance(item, type)}
    classes = {name for name in found if issubclass(getattr(nn, name, None) or getattr(models, name), nn.Module)}
    containers = {"Module", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential", "RNNBase"}
    containers.add("DataParallel")  # it only calls the module that it holds
    assert classes - containers == {*GROUPS["layers"], *GROUPS["losses"], *GROUPS["models"]}


# How many gradients to corrupt, of the ops that have one function for them all.
TOGETHER = {"cat": 2, "stack": 2, "rnn": 3, "gru": 4, "lstm": 4, "normalise": 3}
RULES = [
    (name, i)
    for name, op in ops.BUILT_IN.items()
    for i, rule in enumerate([op.rules] * TOGETHER[name] if callable(op.rules) else op.rules)
    if rule and op.formula != "0"  # no multiple of a staircase's rule differs from it
]


def corrupted(rules, position, factor):
    def scale(share):
        if isinstance(share, ops.Patch | ops.Hole):
            return replace(share, values=share.values * factor)
        return share * factor

    def together(*args, **options):
        return [scale(share) if i == position else share for i, share in enumerate(rules(*args, **options))]

    def one(*args, **options):
        return scale(rules[position](*args, **options))

    return together if callable(rules) else [*rules[:position], one, *rules[position + 1 :]]


@pytest.mark.parametrize("factor", [1.001, -1, 0])
@pytest.mark.parametrize("name, position", RULES)
def test_a_corrupted_rule_is_caught_and_named(name, position, factor, monkeypatch):
    op = ops.BUILT_IN[name]
    monkeypatch.setattr(op, "rules", corrupted(op.rules, position, factor))
    with pytest.raises(GradcheckError) as caught:
        CASES[name].run(25, shrink=False)
    assert (caught.value.report.verdict, caught.value.report.op) == ("failed", name)


@pytest.mark.parametrize("name", ["sign", "floor", "round"])
def test_a_staircase_that_passes_its_gradient_on_is_caught(name, monkeypatch):
    monkeypatch.setattr(ops.BUILT_IN[name], "rules", ops.clone.rules)
    with pytest.raises(GradcheckError, match=f"rule of {name} is wrong"):
        CASES[name].run(25, shrink=False)


@pytest.mark.parametrize("case, name", [("MLP", "linear"), ("GELU", "normal_cdf"), ("composition", "mul")])
def test_a_corrupted_rule_is_named_from_inside_a_larger_graph(case, name, monkeypatch):
    op = ops.BUILT_IN[name]
    monkeypatch.setattr(op, "rules", corrupted(op.rules, 0, 1.001))
    with pytest.raises(GradcheckError) as caught:
        CASES[case].run(25, shrink=False)
    assert caught.value.report.op == name
