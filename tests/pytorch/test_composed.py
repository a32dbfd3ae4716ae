"""einsum and the distributions give PyTorch's values, gradients and seeded draws."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.pytorch.twins import assert_twins


def einsum(T, g):
    sizes, terms, operands = {letter: g.int(0 if letter == "k" else 1) for letter in "ijkB"}, [], []
    unnamed = g.shape(0, 2)
    for _ in range(g.int(1, 3)):
        own = {letter: g.pick(size, size, size, 1) for letter, size in sizes.items()}
        left, right = ("".join(g.pick(*sizes) for _ in range(g.int(0, 2))) for _ in range(2))
        dots = g.pick("", "...")
        middle = unnamed[g.int(0, len(unnamed)) :] if dots else ()
        terms.append(left + dots + right)
        operands.append(g.x((*map(own.get, left), *middle, *map(own.get, right))))
    kept = [letter for letter in g.pick("ijkB", "Bkij", "jiBk") if letter in "".join(terms) and g.flag()]
    kept.insert(g.int(0, len(kept)), g.pick("", "..."))
    equation = ", ".join(terms) + g.pick("", " -> " + "".join(kept))
    return T.einsum(equation, operands) if g.flag() else T.einsum(equation, *operands)


def weights(g):
    shape = (*g.shape(0, 2), g.int(1, 4))
    return {"probs": g.positive(shape)} if g.flag() else {"logits": g.x(shape)}


def categorical(T, g):
    d = T.distributions.Categorical(**weights(g))
    drawn = d.sample(g.shape(0, 2))
    return drawn, d.log_prob(drawn), d.log_prob(T.tensor(0)), d.probs, d.logits, d.entropy(), T.rand(1)


def multinomial(T, g):
    d = T.distributions.multinomial.Multinomial(g.int(1, 20), **weights(g))
    drawn = d.sample(g.shape(0, 2))
    return drawn, d.log_prob(drawn), T.rand(1)


def normal(T, g):
    loc = g.x(g.pick((), (3,), (4, 5)))
    d = T.distributions.Normal(*g.pick((loc, g.positive(g.beside(loc))), (loc, 0.3), (1, g.positive()), (0, 1)))
    drawn = d.sample(g.shape(0, 2))
    return drawn, d.rsample(g.shape(0, 1)), d.log_prob(drawn), T.rand(1)


def trained_normal(T, g):
    loc, scale = g.x((3,)), g.positive(g.pick((), (3,)))
    d = T.distributions.Normal(loc, scale)
    for _ in range(2):
        slopes = T.autograd.grad(d.log_prob(g.const((3,))).sum(), [loc, scale])
        with T.no_grad():
            loc += 1
            scale *= 2
    return slopes, d.sample()


def impossible_class(T, g):
    masked = g.x((3,)).masked_fill(T.tensor([False, True, False]), -T.inf)
    counts = T.tensor([1.0, 0.0, 2.0], dtype=masked.dtype)
    with T.no_grad():
        entropy = T.distributions.Categorical(logits=masked).entropy()
    zero = T.distributions.Categorical(T.tensor([0.0, 1.0])).log_prob(T.tensor(0))
    return entropy, zero, T.distributions.Multinomial(3, logits=masked).log_prob(counts)


@pytest.mark.parametrize("case", [categorical, multinomial, normal, trained_normal, impossible_class])
@given(data=st.data())
def test_distributions(case, torch, data):
    assert_twins(case, torch, data)


@settings(max_examples=6 * settings().max_examples)
@given(data=st.data())
def test_einsum(torch, data):
    assert_twins(einsum, torch, data)


@pytest.mark.parametrize(
    "code",
    ["x.asin()", "x.acos()", "x.atan()", "x.unique()", "x[x.nonzero(as_tuple=True)]", "tg.einsum('i,j->ij', x, x)"]
    + ["Normal(x, 1).log_prob(x * 3)", "Categorical(x).log_prob(tg.tensor(1))", "Multinomial(3, x).log_prob(x * 4)"],
)
def test_they_are_drawn_and_explained_down_to_their_input(code):
    x = tg.tensor([0.25, 0.5], requires_grad=True)
    loss = eval(code, {"tg": tg, "x": x, **vars(tg.distributions)}).sum()
    assert ">x<" in tg.draw(loss).source and "∂loss/∂x" in str(tg.explain(loss))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("einsum('ij,jk', x)", "no equation for 1 tensors"),
        ("einsum('i1', x)", "no equation"),
        ("einsum('ijk', x)", "one letter for each dim"),
        ("einsum('i', x)", "one letter for each dim"),
        ("einsum('ij->k', x)", "after the arrow"),
        ("einsum('ij->ii', x)", "after the arrow"),
        ("einsum('ij,jk', x, x)", "named 'j' differ"),
        ("einsum('ii', x[:1])", "named 'i' differ"),
        ("distributions.Categorical()", "either probs or logits"),
        ("distributions.Categorical(-x)", "pass logits"),
        ("distributions.Categorical(0 * x)", "all zero"),
        ("distributions.Categorical(x).log_prob(tg.tensor(3))", "out of range"),
        ("distributions.Multinomial(2, x).log_prob(x)", "add up to 2"),
        ("distributions.Multinomial(9, x).log_prob(x / 2)", "whole numbers"),
        ("distributions.Normal(x, 0)", "more than 0"),
        ("distributions.Normal(tg.nan, 1)", "must be finite"),
    ],
)
def test_mistakes_are_named(code, message):
    with pytest.raises(Exception, match=message):
        eval(f"tg.{code}", {"tg": tg, "x": tg.ones(2, 3)})
