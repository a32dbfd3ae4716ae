import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.datasets import Table


def numbered(rows=10):
    return Table(tg.arange(rows).float()[:, None], tg.arange(rows), ("x",), credit="someone")


def test_a_split_keeps_each_row_once_with_its_label():
    train, test = numbered().split(0.3)
    assert (len(train.X), len(test.X)) == (7, 3)
    assert sorted(train.y.tolist() + test.y.tolist()) == list(range(10))
    for X, y in train, test:
        assert X[:, 0].tolist() == y.tolist()
    assert (test.feature_names, test.credit) == (("x",), "someone")


def test_a_split_depends_on_its_seed_alone():
    before = tg.get_rng_state()
    first, again, other = (numbered(50).split(seed=seed)[1].y.tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert tg.equal(before, tg.get_rng_state())


def test_standardising_uses_the_training_rows_alone():
    table = tg.datasets.breast_cancer()
    raw = [part.X.numpy().astype(float) for part in table.split()]
    for part, rows in zip(table.split(standardise=True), raw, strict=True):
        assert part.X.dtype == tg.float32
        np.testing.assert_allclose(part.X.numpy(), (rows - raw[0].mean(0)) / raw[0].std(0), atol=1e-5)


@pytest.mark.parametrize("value", [0.1, 7])
def test_a_constant_feature_becomes_zero(value):
    for X, _ in Table(tg.tensor(np.full((30, 1), value)), tg.arange(30)).split(standardise=True):
        assert X.is_floating_point() and X.abs().max() < 1e-12


@pytest.mark.parametrize("share", [0, 1, 20, -0.2, 0.01, 0.99, float("nan")])
def test_a_split_with_an_empty_part_is_refused(share):
    with pytest.raises(ValueError, match="empty"):
        numbered().split(share)


def test_rows_and_targets_must_pair_up():
    with pytest.raises(ValueError, match="3 rows but y has 2"):
        Table(tg.zeros(3, 1), tg.zeros(2))


def test_repr_shows_shapes():
    assert repr(numbered()) == "Table(X: (10, 1), y: (10,))"


def test_arrays_will_do_but_a_gap_is_not_standardised():
    X = np.arange(10.0)[:, None]
    assert Table(X, np.arange(10)).split(standardise=True)[0].X.mean().item() == pytest.approx(0)
    X[3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        Table(X, np.arange(10)).split(standardise=True)


def test_names_from_pandas_or_numpy_are_read_by_position():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"height": [1.0, 2.0], "kind": ["cat", "dog"]}, index=[1, 0])
    kinds = frame["kind"]
    for names in kinds, kinds.unique(), kinds.astype("category").cat.categories, np.array(["cat", "dog"]):
        table = Table(frame[["height"]], [0, 1], frame.columns[:1], names)
        assert repr(table) == "Table(X: (2, 1), y: (2,), 2 classes)"
        assert (table.feature_names, table.class_names) == (("height",), ("cat", "dog"))
