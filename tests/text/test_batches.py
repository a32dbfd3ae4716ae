import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.text import consecutive_batches, random_batches

sizes, spare = st.integers(1, 5), st.integers(0, 40)


@given(sizes, sizes, spare)
def test_consecutive_rows_carry_on(batch_size, steps, spare):
    batches = list(consecutive_batches(tg.arange(batch_size * steps + 1 + spare), batch_size, steps))
    assert len(batches) == 1 + spare // (batch_size * steps)
    assert all(X.shape == (batch_size, steps) and tg.equal(Y, X + 1) for X, Y in batches)
    rows = tg.cat([X for X, _ in batches], 1)
    assert (rows[:, 1:] == rows[:, :-1] + 1).all()
    assert len(set(rows.flatten().tolist())) == rows.numel()


@given(sizes, sizes, spare, st.none() | sizes)
def test_random_windows_cover_the_text_once(batch_size, steps, spare, stride):
    batches = list(random_batches(list(range(steps + 1 + spare)), batch_size, steps, stride=stride))
    assert all(tg.equal(X, X[:, :1] + tg.arange(steps)) and tg.equal(Y, X + 1) for X, Y in batches)
    assert all(len(X) == batch_size for X, _ in batches[:-1])
    starts = sorted(start for X, _ in batches for start in X[:, 0].tolist())
    assert starts == list(range(starts[0] % (stride or steps), spare + 1, stride or steps))


def test_random_batches_are_shuffled_and_shifted_by_the_seed():
    def starts(seed):
        X, _ = next(random_batches(tg.arange(100), 100, 5, generator=tg.Generator().manual_seed(seed)))
        return X[:, 0].tolist()

    assert starts(0) == starts(0) != sorted(starts(0))
    assert {min(starts(seed)) for seed in range(30)} == set(range(5))


@pytest.mark.parametrize("sampler", [random_batches, consecutive_batches])
def test_impossible_batches_are_refused_at_the_call(sampler):
    with pytest.raises(ValueError, match="needs 5 tokens, but there are 4"):
        sampler([0, 1, 2, 3], 1, 4)
    with pytest.raises(ValueError, match="batch_size must be 1 or more"):
        sampler([0, 1, 2, 3], 0, 2)
