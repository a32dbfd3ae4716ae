"""What batch norm and layer norm share: each group of values is brought to mean 0 and variance 1.

A group is all the values along `dims`. It is a channel for batch norm, and an example for layer norm.
"""

import math

import numpy as np

from ..core import Array, Op
from .reductions import Dims, count, mean
from .shapes import permute, reshape


def mean_product(a: Array, b: Array, dims: Dims) -> Array:
    """The mean of a·b in each group. As a row times a column, it needs no array for the products."""
    if a.ndim - 1 not in dims or a.dtype == np.float16:  # a group lies scattered in memory, or its sum may overflow
        return mean(a * b, dims=dims, keepdim=True)
    order = (*(dim for dim in range(a.ndim) if dim not in dims), *dims)
    groups = tuple(1 if dim in dims else size for dim, size in enumerate(a.shape))
    row, column = (reshape(permute(x, dims=order), shape=(math.prod(groups), 1, count(a, dims))) for x in (a, b))
    return reshape(row @ column.mT, shape=groups) / count(a, dims)


def _normalise(x: Array, weight: Array, bias: Array, dims: Dims, eps: float) -> Array:
    centred = x - mean(x, dims=dims, keepdim=True)  # first, since E[x²] − E[x]² loses digits when the mean is large
    std = np.sqrt(mean_product(centred, centred, dims) + eps)
    return centred * (weight / std) + bias


def _rules(grad: Array, out: Array, x: Array, weight: Array, bias: Array, dims: Dims, eps: float) -> list[Array]:
    centred = x - mean(x, dims=dims, keepdim=True)
    std = np.sqrt(mean_product(centred, centred, dims) + eps)
    # Moving a whole group, or stretching it, changes no output. So those two parts of the gradient are taken out.
    shift = mean(grad, dims=dims, keepdim=True)
    stretch = mean_product(grad, centred, dims) / std
    dx = (grad - shift - centred * (stretch / std)) * (weight / std)
    return [dx, stretch * count(x, dims), shift * count(x, dims)]


# weight·(x − mean(x))/std(x) + bias, with one weight and one bias for each group
_Z = ", where z = (x − mean(x))/std(x)"
_FORMULAS = ["weight·(grad − mean(grad) − z·mean(grad·z))/std(x)" + _Z, "Σ grad·z" + _Z, "Σ grad"]
normalise = Op("normalise", _normalise, _rules, _FORMULAS)
