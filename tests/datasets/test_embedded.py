from collections import Counter

import pytest

import tinygrad_edu as tg
from tinygrad_edu.datasets import breast_cancer, corpus, digits, iris

DIGITS = dict(zip("0123456789", [178, 182, 177, 183, 181, 182, 181, 179, 174, 180], strict=True))


@pytest.mark.parametrize(
    ("load", "features", "counts", "first_row", "first_class", "creator"),
    [
        (iris, 4, {"setosa": 50, "versicolor": 50, "virginica": 50}, [5.1, 3.5, 1.4], "setosa", "Fisher"),
        (breast_cancer, 30, {"benign": 357, "malignant": 212}, [17.99, 10.38, 122.8], "malignant", "Wolberg"),
        (digits, 64, DIGITS, [0, 0, 5], "0", "Alpaydin"),
    ],
)
def test_tables(load, features, counts, first_row, first_class, creator):
    X, y = table = load()
    assert (X.dtype, y.dtype) == (tg.float32, tg.int64)
    assert X.shape[1] == len(table.feature_names) == features
    assert table.class_names == tuple(counts)
    assert Counter(table.class_names[label] for label in y.tolist()) == counts
    assert X[0, :3].tolist() == pytest.approx(first_row) and table.class_names[y[0]] == first_class
    assert creator in table.credit and "CC BY 4.0" in table.credit


def test_the_corpus_is_prose_with_no_paragraph_twice():
    text = corpus()
    assert len(text) > 200_000 and "  " not in text
    assert len(set(text.splitlines())) == len(text.splitlines())
    assert Counter(text.split()).most_common(1)[0][0] == "the"
