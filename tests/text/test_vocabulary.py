import pytest

import tinygrad_edu as tg
from tinygrad_edu.text import Vocabulary


def test_rare_and_unseen_tokens_are_unknown():
    vocabulary = Vocabulary(iter(["to", "be", "or", "be", "to", "be"]), min_count=2)
    assert vocabulary.tokens == ["<unk>", "be", "to"] and repr(vocabulary) == "Vocabulary(3 tokens)"
    assert vocabulary.counts == {"be": 3, "to": 2, "or": 1}
    assert vocabulary.encode(["to", "or", "not", "be"]).tolist() == [2, 0, 0, 1]
    assert "be" in vocabulary and "or" not in vocabulary


def test_a_text_may_already_hold_the_unknown_token():
    assert Vocabulary(["<unk>", "<unk>", "a"]).tokens == ["<unk>", "a"]


@pytest.mark.parametrize("text", ["白日依山尽𠀀", ""])
def test_decode_undoes_encode(text):
    vocabulary = Vocabulary(text)
    ids = vocabulary.encode(text)
    assert ids.dtype == tg.int64
    assert vocabulary.decode(ids) == vocabulary.decode(ids.tolist()) == list(text)


@pytest.mark.parametrize(
    ("ids", "message"),
    [([-1], "out of range"), ([3], "out of range"), ([0.5], "integers"), ([[1]], "one row"), (["a"], "not text")],
)
def test_bad_ids_are_refused(ids, message):
    with pytest.raises((IndexError, TypeError, ValueError), match=message):
        Vocabulary("ab").decode(ids)


def test_an_id_is_not_mistaken_for_an_unknown_token():
    with pytest.raises(TypeError, match="use decode"):
        Vocabulary("ab")[1]
