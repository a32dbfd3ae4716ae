"""What explain prints for single numbers is true when it is read as written."""

import math
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu.viz.explaining import algebra


def leaf(value):
    return tg.tensor(value, dtype=tg.float64, requires_grad=True)


def simplified(explanation):
    return [line.strip() for line in str(explanation).partition("\nSimplified\n")[2].splitlines()]


FUNCTIONS = {name: getattr(math, name) for name in ("sin", "cos", "tanh", "exp", "log")}
FUNCTIONS["sigmoid"] = lambda x: 1 / (1 + math.exp(-x))


def check_every_line(explanation):
    """Evaluate each side of each printed equation, with autograd's whole derivative for every ∂a/∂b."""
    boxes = {box.name: box for step in explanation for box in (step.box, *step.box.operands)}
    tensors = {name: box.node.tensor() for name, box in boxes.items() if box.node}
    values = {name: float(box.value) for name, box in boxes.items() if name.isidentifier()}
    spellings = tensors | {f"({name})": tensor for name, tensor in tensors.items()}
    any_name = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))

    def derivative(found):
        (slope,) = tg.autograd.grad(spellings[found[1]], spellings[found[2]], retain_graph=True)
        return f"({slope.item()})"

    def evaluate(text):
        text = re.sub(f"∂({any_name})/∂({any_name})", derivative, text)
        python = text.translate(str.maketrans({"−": "-", "·": "*", "²": "**2", "³": "**3", "^": "**"}))
        return eval(python, FUNCTIONS | values)

    equations = re.sub(r"\n +=", " =", re.sub(r" +←.*", "", str(explanation)))
    lines = [line for line in equations.splitlines() if line.startswith("    ")]
    assert len(lines) > len(explanation)
    for line in lines:
        sides = [evaluate(side) for side in line.rpartition("+=")[2].split(" = ")]
        # The printed numbers have four digits, and they may cancel.
        slack = 2e-3 * max([1, *(float(number) for number in re.findall(r"\d+\.\d+(?!\d*e)", line))])
        assert sides == pytest.approx([sides[-1]] * len(sides), rel=2e-3, abs=slack), line


def test_a_symbol_has_one_meaning_where_paths_join():
    a, b, c = leaf(5.0), leaf(3.0), leaf(2.0)
    u = b * c
    v = a + u
    J = (_left := 3 * v) + (_right := u * a)
    explanation = tg.explain(J)
    assert "∂J/∂c = ∂J/∂u · ∂u/∂c = (a + 3) · b = 8 · 3 = 24" in " ".join(str(explanation).split())
    check_every_line(explanation)


MOVES = [
    tg.add, tg.sub, tg.mul, lambda a, b: a * 3, lambda a, b: 1 - a, lambda a, b: -a, lambda a, b: a**2,
    lambda a, b: a / 4, lambda a, b: a.sin(), lambda a, b: a.cos(), lambda a, b: a.tanh(), lambda a, b: a.sigmoid(),
]  # fmt: skip


@settings(max_examples=60)
@given(st.data())
def test_every_printed_formula_is_true(data):
    _made = [leaf(0.7), leaf(-1.3)]
    names = {"p": _made[0], "q": _made[1]}
    for n in range(data.draw(st.integers(2, 7))):
        _other = _made[data.draw(st.integers(0, len(_made) - 1))]
        _operands = data.draw(st.permutations([_made[-1], _other]))
        _made.append(data.draw(st.sampled_from(MOVES))(*_operands))
        if data.draw(st.booleans()):
            names[f"v{n}"] = _made[-1]
    check_every_line(tg.explain(_made[-1], names=names))


@pytest.mark.parametrize(
    ("activation", "loss", "expected"),
    [
        (tg.sigmoid, F.binary_cross_entropy, "x·(a − y)"),
        (lambda z: 1 / (1 + (-z).exp()), F.binary_cross_entropy, "x·(a − y)"),
        (tg.sigmoid, lambda a, y: -a.log(), "x·(a − 1)"),
        (tg.tanh, lambda a, y: 0.5 * (a - y) ** 2, "x·(1 − a²)·(a − y)"),
    ],
)
def test_the_derivation_ends_in_its_simplest_form(activation, loss, expected):
    x, y, w, b = tg.tensor(2.0), tg.tensor(1.0), tg.tensor(0.5, requires_grad=True), tg.tensor(-1.5)
    z = w * x + b
    a = activation(z)
    L = loss(a, y)
    assert simplified(tg.explain(L)) == [f"∂L/∂w = {expected}"]


def test_nothing_is_said_if_nothing_is_simpler():
    w = leaf(0.5)
    z = w.sin()
    assert "end to end" in str(tg.explain(z.tanh())) and simplified(tg.explain(z.tanh())) == []


@pytest.mark.parametrize("label", ["__import__('os').abort()", "s001", "a*b - c**2", "E", "\\1"])
def test_a_label_is_never_read_as_mathematics(label, neuron):
    (line, _) = simplified(tg.explain(neuron["L"], names={label: neuron["x"]} | neuron))
    assert label in line and line.replace(label, "x") in ("∂L/∂w = x·(a − 1)", "∂L/∂w = (x)·(a − 1)")


@pytest.mark.parametrize("formula", ["__import__('os').abort()", "2·x", "x^99999999999", "'x'", "((", "1/0"])
def test_the_formula_of_a_users_op_is_neither_run_nor_trusted(formula):
    cube = tg.Op("cube", lambda x: x**3, [lambda grad, out, x: grad * 3 * x**2], formula)
    w = leaf(2.0)
    y = cube(w)
    lines = simplified(tg.explain(y.log() * 2 / 2))
    assert all(formula.replace("x", "w") in line for line in lines) and (formula != "2·x" or lines == [])


def test_simplifying_stops_when_its_time_is_up(neuron, monkeypatch):
    monkeypatch.setattr(algebra, "SECONDS", 0)
    text = str(tg.explain(neuron["L"]))
    assert "end to end" in text and "Simplified" not in text and sys.getprofile() is None


def test_sympy_is_loaded_only_for_single_numbers():
    script = "import sys, tinygrad_edu as tg; str(tg.explain(tg.ones(2, requires_grad=True).exp().sum()))"
    subprocess.run([sys.executable, "-c", script + "; assert 'sympy' not in sys.modules"], check=True)
