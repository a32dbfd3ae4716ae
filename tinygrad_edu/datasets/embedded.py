"""The data that needs no download. The tables are scikit-learn's copies, with a header row added."""

import csv
from importlib.resources import files

import numpy as np

from ..tensor.creation import tensor
from .table import Table


def iris() -> Table:
    """150 flowers of three species, with four lengths in centimetres for each."""
    return _read("iris", "R. A. Fisher (1936), from E. Anderson's measurements", "10.24432/C56C76")


def breast_cancer() -> Table:
    """569 tumours, benign (0) or malignant (1), with 30 measurements of cell nuclei for each."""
    return _read("breast_cancer", "W. Wolberg, O. Mangasarian, W. N. Street", "10.24432/C5DW2B")


def digits() -> Table:
    """1,797 handwritten digits. Each is 8 × 8 pixels from 0 to 16, in one row of 64."""
    return _read("digits", "E. Alpaydin, C. Kaynak (1998)", "10.24432/C50P49")


def corpus() -> str:
    """Real English, a paragraph to a line: the prose of the Python language reference, from the standard library."""
    try:
        from pydoc_data.topics import topics
    except ImportError as error:  # Pyodide leaves it out, to keep its download small
        raise ImportError(
            "The corpus comes from pydoc_data, which this Python does not have. "
            "In a browser, run `%pip install pydoc_data` first. Or use a text of your own."
        ) from error
    blocks = (block.strip() for name in sorted(topics) for block in topics[name].split("\n\n"))
    prose = (" ".join(block.split()) for block in blocks if block.endswith((".", ":")) and ">>>" not in block)
    # Some passages are filed under two topics, and a repeat could land on both sides of a split.
    return "\n".join(dict.fromkeys(prose))


def _read(name: str, creators: str, doi: str) -> Table:
    header, *rows = csv.reader(files(__package__).joinpath(f"{name}.csv").read_text("utf-8").splitlines())
    features = np.array([row[:-1] for row in rows], np.float32)
    classes, labels = np.unique([row[-1] for row in rows], return_inverse=True)
    credit = f"{creators}. UCI Machine Learning Repository, doi:{doi}, CC BY 4.0."
    return Table(tensor(features), tensor(labels, np.int64), tuple(header[:-1]), tuple(classes.tolist()), credit)
