import math

import pytest

import tinygrad_edu as tg
from tinygrad_edu.tensor.errors import ShapeError
from tinygrad_edu.text import NGramModel, Vocabulary, generate, perplexity

AB = Vocabulary("ab")


def always(*weights):
    return lambda ids, state: (tg.tensor(weights).log().expand(*ids.shape, len(weights)), None)


def test_perplexity_worked_by_hand():
    assert perplexity(always(1.0, 1.0, 2.0), [0, 1, 2]) == pytest.approx(math.sqrt(4 * 2))
    assert perplexity(NGramModel([0, 1, 0, 1, 0], 2), [0, 1, 1]) == pytest.approx(math.sqrt(4 / 3 * 4))
    assert perplexity(NGramModel([0, 1, 0], 2, smoothing=0), [0, 0]) == math.inf
    with pytest.raises(ValueError, match="2 or more"):
        perplexity(always(1.0), [0])


def test_perplexity_carries_the_state_through_a_long_text():
    model, ids = tg.models.RNNLanguageModel(4, 3, tg.nn.LSTM).double(), tg.randint(4, (1100,))
    at_once = tg.nn.functional.cross_entropy(model(ids[None, :-1])[0][0], ids[1:]).exp().item()
    assert perplexity(model, ids) == pytest.approx(at_once, rel=1e-12)


def test_dropout_is_off_while_judging_and_back_on_afterwards():
    model, ids = tg.models.RNNLanguageModel(3, 8), tg.randint(3, (30,))
    expected = perplexity(model, ids), generate(model, AB, "a", 30, 0)
    model.output = tg.nn.Sequential(tg.nn.Dropout(0.9), model.output.eval())
    assert (perplexity(model, ids), generate(model, AB, "a", 30, 0)) == expected
    assert [layer.training for layer in model.output] == [True, False]


@pytest.mark.parametrize(("temperature", "share"), [(1, 3 / 4), (0.5, 9 / 10), (100, 1 / 2), (1e-6, 1), (0, 1)])
def test_temperature_sharpens_and_unknown_is_never_drawn(temperature, share):
    written = generate(always(100.0, 3.0, 1.0), AB, "?", 600, temperature)
    assert written[0] == "?" and set(written[1:]) <= {"a", "b"}
    assert written.count("a") / 600 == pytest.approx(share, abs=0.05)


def test_a_network_reads_each_token_once():
    read = []

    def counter(ids, state):
        read.extend(ids[0].tolist())
        state = (state or 0) + ids.shape[1]
        return tg.eye(3)[1 + (state % 3 == 0)].expand(*ids.shape, 3), state

    assert "".join(generate(counter, AB, "bb", 5, temperature=0)) == "bbabaab"
    assert AB.decode(read) == list("bbabaa")


def test_an_ngram_model_writes_from_its_context():
    model = NGramModel(AB.encode("aabaabaab"), 3, n=3, smoothing=0)
    assert "".join(generate(model, AB, "ab", 6)) == "abaabaab"


def test_a_generator_repeats_the_text():
    texts = [generate(always(1.0, 1.0, 1.0), AB, "a", 30, generator=tg.Generator().manual_seed(s)) for s in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


@pytest.mark.parametrize(
    ("model", "prefix", "temperature", "message"),
    [
        (always(1.0, 1.0, 1.0), "", 1, "prefix"),
        (always(1.0, 1.0, 1.0), "a", -1, "temperature"),
        (always(1.0, 1.0), "a", 1, "scores 2 tokens, but the vocabulary has 3"),
        (always(1.0, 1.0, math.nan), "a", 0, "diverged"),
    ],
)
def test_generation_refuses_nonsense(model, prefix, temperature, message):
    with pytest.raises(ValueError, match=message):
        generate(model, AB, prefix, 3, temperature)


def test_a_vocabulary_with_nothing_to_draw_is_named_as_the_cause():
    with pytest.raises(ValueError, match="only <unk>.* min_count"):
        generate(always(1.0), Vocabulary("abc", min_count=2), "a", 3)


class Summing(tg.nn.Module):
    """No state, and a table of 4 positions. It expects "a" where the ids that it is shown add up to an even number."""

    def __init__(self):
        super().__init__()
        self.shown = []

    def forward(self, ids):
        tg.zeros(4)[tg.arange(ids.shape[1])]
        self.shown.append(ids[0].tolist())
        return tg.tensor([[1.0, 3.0, 1.0], [1.0, 1.0, 3.0]]).log()[ids.cumsum(1) % 2]


def with_loss(model):
    return lambda ids, targets=None: (model(ids), None)


def last_only(model):
    return lambda ids, targets=None: (model(ids)[:, -1:], None)


@pytest.mark.parametrize("form", [lambda model: model, with_loss, last_only])
def test_a_model_with_no_state_is_shown_its_context(form):
    model = Summing()
    assert "".join(generate(form(model), AB, "ab", 6, temperature=0, context_length=4)) == "abbbbabb"
    assert model.shown[-1] == AB.encode("bbab").tolist()
    assert perplexity(form(model), AB.encode("abbaa")) == pytest.approx((5 / 3 * 5 / 3 * 5 * 5 / 3) ** (1 / 4))


@pytest.mark.parametrize("context_length", [1, 2, 3, 4])
def test_perplexity_scores_each_token_once_through_a_moving_window(context_length):
    ids, shown = tg.randint(3, (23,)), []
    bigram = tg.nn.Embedding(3, 3)
    expected = tg.nn.functional.cross_entropy(bigram(ids[:-1]), ids[1:]).exp().item()
    found = perplexity(lambda x: shown.append(x.shape[1]) or bigram(x), ids, context_length=context_length)
    assert found == pytest.approx(expected, rel=1e-5)
    assert set(shown[2:]) == {context_length}


def test_a_model_with_a_state_reads_all_of_a_long_prefix():
    model = tg.models.RNNLanguageModel(3, 8)
    assert generate(model, AB, "abbab" * 3, 9, 0, context_length=1) == generate(model, AB, "abbab" * 3, 9, 0)


def test_a_text_that_is_too_long_for_the_model_names_the_option():
    with pytest.raises(IndexError, match="given 5 tokens.* context_length"):
        generate(Summing(), AB, "a", 9)
    with pytest.raises(ValueError, match="context_length must be"):
        generate(Summing(), AB, "a", 9, context_length=0)
    with pytest.raises(ShapeError, match="must be .1, 2, vocabulary"):
        perplexity(lambda ids: tg.zeros(2, 3), [1, 1, 2])


def test_a_string_prefix_is_cut_as_the_vocabulary_is():
    assert generate(always(1.0, 2.0, 1.0), Vocabulary(["the", "cat"]), "the cat", 1, 0) == ["the", "cat", "the"]
