"""Gradients that are cheaper to work out once it is known what they are added to. This file is about speed alone.

A rule may return one of these in place of an array. It can be added to anything, and `dense()` gives the numbers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .blas import product
from .buffers import joined
from .op import Array

HELD = 2**22  # products are multiplied out once they hold this many bytes


class Deferred:
    __array_ufunc__ = None  # NumPy then leaves `array + self` to us

    def __add__(self, other: Any) -> "Total":
        return Total() + self + other

    __radd__ = __add__

    def dense(self) -> Array:
        raise NotImplementedError

    def add_to(self, total: Array) -> Array:
        """`total += self`. A total of None is zero."""
        if total is None:
            return self.dense()
        total += self.dense()
        return total


def dense(share: Any) -> Array:
    """The numbers of a gradient, deferred or not."""
    return share.dense() if isinstance(share, Deferred) else share


@dataclass
class Product(Deferred):
    """aᵀ @ values, not yet multiplied out.

    A weight that a loop uses at every step gets one of these from each. Stacked, they make a
    single large product, which is much faster than many small ones and their sum.
    """

    a: Array
    values: Array

    def dense(self) -> Array:
        return product(self.a.T, self.values)


class Total(Deferred):
    """A sum under way. Adding to it changes it, since only the backward pass ever holds one."""

    def __init__(self) -> None:
        self.array: Array = None
        self.products: list[Product] = []
        self.held = 0

    def __add__(self, share: Any) -> "Total":
        if type(share) is Product:
            self.products.append(share)
            self.held += share.a.nbytes + share.values.nbytes
            if self.held > HELD:
                self.dense()
        elif isinstance(share, Deferred):
            self.array = share.add_to(self.array)
        elif self.array is None:
            self.array = np.array(share)  # a rule may return the very array that it was given
        else:
            self.array += share
        return self

    def dense(self) -> Array:
        if products := self.products:
            stacked = Product(joined([p.a for p in products]), joined([p.values for p in products]))
            self.array, self.products, self.held = stacked.add_to(self.array), [], 0
        return self.array
