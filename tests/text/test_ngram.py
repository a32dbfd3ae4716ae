import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.text import NGramModel

IDS = [0, 1, 0, 1, 0, 2]  # 0 is followed by 1 twice and by 2 once; 2 by nothing
texts = st.lists(st.integers(0, 3), max_size=12)


@pytest.mark.parametrize(
    ("options", "context", "expected"),
    [
        ({"smoothing": 0}, [0], [0, 2 / 3, 1 / 3]),
        ({}, [2, 2, 0], [1 / 6, 3 / 6, 2 / 6]),
        ({"smoothing": 0}, [2], [1 / 3] * 3),
        ({"n": 1}, [0], [4 / 9, 3 / 9, 2 / 9]),
        ({"n": 3, "smoothing": 0}, [1, 0], [0, 1 / 2, 1 / 2]),
        ({"n": 3}, [0], [1 / 6, 3 / 6, 2 / 6]),
        ({"backoff": True}, [2], [4 / 9, 3 / 9, 2 / 9]),
        ({"backoff": True}, [0], [(0 + 4 / 3) / 6, (2 + 3 / 3) / 6, (1 + 2 / 3) / 6]),
    ],
)
def test_probabilities_worked_by_hand(options, context, expected):
    model = NGramModel(IDS, 3, **options)
    assert model.next_probabilities(context).tolist() == pytest.approx(expected)
    assert model.probability(tg.tensor(1), tg.tensor(context)) == pytest.approx(expected[1])


@given(texts, texts, st.integers(1, 4), st.sampled_from([0, 0.1, 1]), st.booleans())
def test_probabilities_add_up_to_one_and_agree(train, test, n, smoothing, backoff):
    model = NGramModel(train, 4, n, smoothing, backoff)
    assert model.next_probabilities(test).sum().item() == pytest.approx(1)
    assert model.probabilities(test).tolist() == [model.probability(token, test[:i]) for i, token in enumerate(test)]


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="1 or more"):
        NGramModel(IDS, 3, n=0)
    with pytest.raises(IndexError, match="Token 2"):
        NGramModel(IDS, 2)
    with pytest.raises(IndexError, match="Token 3"):
        NGramModel(IDS, 3).probability(3)
