"""Combining elements along dims: sums, statistics, extremes, sorting and softmax."""

import builtins
import math
from collections import namedtuple
from typing import Any, Self

import numpy as np

from ... import ops
from ...ops import Op
from ..errors import ShapeError
from ..printing import style
from .base import Base, numpy_spelling


def _result_type(name: str, fields: str = "values indices") -> Any:
    """A named tuple that prints as PyTorch's do."""

    def show(self: Any) -> str:
        lines = ",\n".join(f"{field}={value!r}" for field, value in self._asdict().items())
        return f"{style.package}.return_types.{name}(\n{lines})"

    return type(name.title(), (namedtuple(name, fields),), {"__repr__": show, "__module__": __name__})


Max, Min, Sort, Topk = map(_result_type, ["max", "min", "sort", "topk"])
Histogram = _result_type("histogram", "hist bin_edges")


class Reductions(Base):
    def _reduce(self, op: Op, dim: Any, keepdim: bool, dtype: Any = None, **options: Any) -> Self:
        x = self if dtype is None else self.to(dtype=dtype)
        result = x._apply(op, (x,), {"dims": self._dims(dim), "keepdim": keepdim, **options})
        return result if dtype is None else result.to(dtype=dtype)

    @numpy_spelling
    def sum(self, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Self:
        return self._reduce(ops.sum, dim, keepdim, dtype)

    @numpy_spelling
    def mean(self, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Self:
        return self._reduce(ops.mean, dim, keepdim, dtype)

    @numpy_spelling
    def prod(self, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Self:
        return self._reduce(ops.prod, dim, keepdim, dtype)

    @numpy_spelling
    def cumsum(self, dim: int, *, dtype: Any = None) -> Any:
        x = self if dtype is None else self.to(dtype)
        result = x._op(ops.cumsum, dim=self._dim(dim)) if self.ndim else x.sum(dim)
        return result if dtype is None else result.to(dtype)

    @numpy_spelling
    def logsumexp(self, dim: Any, keepdim: bool = False) -> Self:
        return self._reduce(ops.logsumexp, dim, keepdim)

    @numpy_spelling
    def softmax(self, dim: int, dtype: Any = None) -> Self:
        return (self if dtype is None else self.to(dtype))._op(ops.softmax, dims=self._dims(dim))

    @numpy_spelling
    def log_softmax(self, dim: int, dtype: Any = None) -> Self:
        return (self if dtype is None else self.to(dtype))._op(ops.log_softmax, dims=self._dims(dim))

    # Spread

    @numpy_spelling
    def var(self, dim: Any = None, unbiased: bool = True, keepdim: bool = False, *, correction: Any = None) -> Any:
        """The variance. It divides by n − 1, or by n with `unbiased=False`."""
        deviations, dim, n = self._deviations(dim, unbiased, correction)
        return deviations.square().sum(dim, keepdim) / n

    @numpy_spelling
    def std(self, dim: Any = None, unbiased: bool = True, keepdim: bool = False, *, correction: Any = None) -> Any:
        deviations, dim, n = self._deviations(dim, unbiased, correction)
        return deviations.norm(2, dim, keepdim) / math.sqrt(n)  # unlike sqrt, norm has a slope at 0

    def _deviations(self, dim: Any, unbiased: bool, correction: Any) -> tuple[Any, Any, float]:
        if isinstance(dim, bool):  # x.var(False)
            dim, unbiased = None, dim
        n = math.prod(self.shape[d] for d in self._dims(dim)) - (unbiased if correction is None else correction)
        return self - self.mean(dim, True), dim, builtins.max(n, 0)

    @numpy_spelling
    def norm(self, p: Any = "fro", dim: Any = None, keepdim: bool = False) -> Any:
        p = 2 if p == "fro" or p is None else p
        if isinstance(p, str):
            raise ValueError(f"norm takes a number or 'fro' for p, not {p!r}.")
        if p == 0:
            return self.abs().sign().sum(dim, keepdim)
        if math.isinf(p):
            return self.abs()._extreme(ops.amax if p > 0 else ops.amin, dim, keepdim)
        return self._reduce(ops.norm, dim, keepdim, p=p)

    # Extremes

    @numpy_spelling
    def max(self, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        """The largest element; along a dim, `(values, indices)`; given a tensor, the larger of each pair."""
        if isinstance(dim, Base) or other is not None:
            return self.maximum(dim if other is None else other)
        values = self._extreme(ops.amax, dim, keepdim, first=dim is not None)
        return values if dim is None else Max(values, self.argmax(dim, keepdim))

    @numpy_spelling
    def min(self, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        if isinstance(dim, Base) or other is not None:
            return self.minimum(dim if other is None else other)
        values = self._extreme(ops.amin, dim, keepdim, first=dim is not None)
        return values if dim is None else Min(values, self.argmin(dim, keepdim))

    @numpy_spelling
    def amax(self, dim: Any = None, keepdim: bool = False) -> Self:
        return self._extreme(ops.amax, dim, keepdim)

    @numpy_spelling
    def amin(self, dim: Any = None, keepdim: bool = False) -> Self:
        return self._extreme(ops.amin, dim, keepdim)

    def _extreme(self, op: Op, dim: Any, keepdim: bool, first: bool = False) -> Self:
        return self._reduce(op, dim, keepdim, first=first and self.ndim > 0)

    @numpy_spelling
    def argmax(self, dim: int | None = None, keepdim: bool = False) -> Any:
        return self._op(ops.argmax, dim=self._axis(dim), keepdim=keepdim)

    @numpy_spelling
    def argmin(self, dim: int | None = None, keepdim: bool = False) -> Any:
        return self._op(ops.argmin, dim=self._axis(dim), keepdim=keepdim)

    def _axis(self, dim: int | None) -> int | None:
        return None if dim is None or not self._dims(dim) else self._dim(dim)

    @numpy_spelling
    def all(self, dim: Any = None, keepdim: bool = False) -> Any:
        return self._reduce(ops.all, dim, keepdim)

    @numpy_spelling
    def any(self, dim: Any = None, keepdim: bool = False) -> Any:
        return self._reduce(ops.any, dim, keepdim)

    # Order. Equal elements keep theirs.

    @numpy_spelling
    def argsort(self, dim: int = -1, descending: bool = False, stable: bool = True) -> Any:
        if not self.ndim:
            return self.argmax(dim)
        return self._op(ops.argsort, dim=self._dim(dim), descending=descending)

    @numpy_spelling
    def sort(self, dim: int = -1, descending: bool = False, stable: bool = True) -> Any:
        return self._ranked(Sort, dim, self.argsort(dim, descending))

    @numpy_spelling
    def topk(self, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
        if not 0 <= k <= (self.size(dim) if self.ndim else 1):
            raise ShapeError(f"topk cannot take {k} elements from dim {dim} of shape {self._array.shape}.")
        order = self.argsort(dim, largest)
        return self._ranked(Topk, dim, order[ops.along(self._dim(dim), slice(k))].clone() if self.ndim else order)

    def _ranked(self, kind: Any, dim: int, order: Any) -> Any:
        return kind(self.gather(dim, order) if self.ndim else self.clone(), order)

    def unique(
        self, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
    ) -> Any:
        """The distinct elements, or slices along `dim`, in order. The inverse says which of them each one is."""
        _, first, inverse, counts = np.unique(self._read(), True, True, True, axis=dim, equal_nan=False)
        values = self.flatten()[first] if dim is None else self.index_select(dim, first)
        extras = [self._wrap(part) for part, wanted in [(inverse, return_inverse), (counts, return_counts)] if wanted]
        return (values, *extras) if extras else values

    def histogram(self, bins: Any = 100, *, range: Any = None, weight: Any = None, density: bool = False) -> Any:
        bins, weight = (x._read() if isinstance(x, Base) else x for x in (bins, weight))
        counts, edges = np.histogram(self._read(), bins, range, density, weight)
        dtype = self._array.dtype if self.dtype.is_floating_point else np.float32
        return Histogram(self._wrap(counts.astype(dtype)), self._wrap(edges.astype(dtype)))
