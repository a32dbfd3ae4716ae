"""The quickest ways to ask NumPy for a matrix product. This file is about speed alone."""

import functools

import numpy as np

from .buffers import empty
from .op import Array


def product(a: Array, b: Array) -> Array:
    """a @ b, for two matrices."""
    if a.size * b.shape[1] > 500_000 and a.flags.forc and b.flags.forc:  # with gaps, older matmuls forgo BLAS
        (rows, inner), (_, columns) = a.shape, b.shape
        if rows < columns and 16 * rows <= inner:
            return (b.T @ a.T).T.copy()  # BLAS makes a tall result up to twice as fast as a wide one
        if rows * columns > 20_000:
            return np.matmul(a, b, empty((rows, columns), np.promote_types(a.dtype, b.dtype)))
    # dot is quicker to start, but makes an extra pass over the result, and takes a lone 0 times NaN for 0.
    return a.dot(b) if a.size > 1 and b.size > 1 else a @ b


@functools.lru_cache
def ones(n: int, dtype: np.dtype) -> Array:
    """A product with these is a sum, and several times as fast as NumPy's own along short or strided runs."""
    return np.ones(n, dtype)
