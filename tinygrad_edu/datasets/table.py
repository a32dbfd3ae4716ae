"""The form that every data set takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..tensor import Tensor
from ..tensor.creation import as_tensor
from ..tensor.dtypes import get_default_dtype
from ..tensor.generator import Generator
from ..tensor.random import randperm


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Examples `X` and their targets `y`, a row for each. It unpacks as `X, y = table`.

    >>> train, test = tg.datasets.iris().split(standardise=True)
    >>> train
    Table(X: (120, 4), y: (120,), 3 classes)
    >>> X, y = train
    """

    X: Tensor
    y: Tensor
    feature_names: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()  # label i means class_names[i]
    credit: str = ""

    def __post_init__(self) -> None:
        for name in ("X", "y"):  # arrays and pandas objects will do
            object.__setattr__(self, name, as_tensor(getattr(self, name)))
        for name in ("feature_names", "class_names"):  # pandas would look a name up by its label, not its position
            object.__setattr__(self, name, tuple(np.array(getattr(self, name), object)))
        if len(self.X) != len(self.y):
            raise ValueError(f"X has {len(self.X)} rows but y has {len(self.y)}. Give one target for each example.")

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.X, self.y))

    def split(self, test_share: float = 0.2, *, seed: int = 0, standardise: bool = False) -> tuple["Table", "Table"]:
        """Shuffle the rows, and part them into a training table and a test table.

        `standardise` gives each feature mean 0 and standard deviation 1 over the training rows.
        The test rows are shifted and scaled by the same amounts, so nothing is learned from them.
        """
        rows = len(self.X)
        held_out = round(rows * test_share) if 0 < test_share < 1 else 0
        if not 0 < held_out < rows:
            raise ValueError(f"A test share of {test_share} leaves one part of {rows} rows empty. Try 0.2.")
        order = randperm(rows, generator=Generator().manual_seed(seed))
        train, test = order[held_out:], order[:held_out]
        X = self.X
        if standardise:
            if not X.isfinite().all():
                raise ValueError("X has NaN or inf, which standardising would spread to a whole column. Fill them in.")
            seen = X[train].double()
            spread = seen.std(0, correction=0).where(seen.amax(0) > seen.amin(0), 1)  # a constant cannot be scaled
            X = ((X - seen.mean(0)) / spread).to(X.dtype if X.is_floating_point() else get_default_dtype())
        return replace(self, X=X[train], y=self.y[train]), replace(self, X=X[test], y=self.y[test])

    def __repr__(self) -> str:
        classes = f", {len(self.class_names)} classes" if self.class_names else ""
        return f"Table(X: {tuple(self.X.shape)}, y: {tuple(self.y.shape)}{classes})"
