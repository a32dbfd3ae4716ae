"""hypothesis strategies for tensors, and for what goes with them. All shrink towards the small and simple."""

import functools
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

from ..ops import Array
from ..tensor import Tensor
from ..tensor.creation import tensor

Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Domain:
    """The numbers from `low` to `high`, less those nearer to zero than `gap`."""

    low: float
    high: float
    gap: float = 0

    def __post_init__(self) -> None:
        if not (-math.inf < self.low < self.high < math.inf and self.gap < max(-self.low, self.high)):
            raise ValueError(f"{self} is empty or endless. Give finite bounds, the lower first, and a smaller gap.")

    @functools.cached_property
    def values(self) -> Array:
        """256 of them, simplest first. One byte picks one, so a whole tensor is a single cheap draw."""
        spread = np.geomspace if self.low > 0 and self.high > 1000 * self.low else np.linspace
        grid = spread(self.low, self.high, 4001)
        grid = grid[abs(grid) >= self.gap]
        picks = np.random.default_rng(0).choice(grid, 256)
        for digits in range(3, 18):  # as few as will tell most of them apart
            rounded = [float(f"{x:.{digits}g}") for x in picks]
            if len(set(rounded)) > 160:
                break
        short = [1, 2, 3, -1, -2, 0.5, 0, -3, 4, -0.5, 1.5, -1.5, 0.25, 0.75, -0.25, -4, *rounded]
        table = np.resize([x for x in short if self.low <= x <= self.high and abs(x) >= self.gap], (16, 16))
        # Shrinking drops a byte's high bits. So put each value in the column of a simple one that is like it.
        table[1:, table[0].argsort()] = np.sort(table[1:], None).reshape(16, 15).T
        return table.astype(float).ravel()


REALS = Domain(-4, 4)
POSITIVE = Domain(0.05, 4)
AWAY_FROM_ZERO = Domain(-4, 4, gap=0.1)
PROBABILITIES = Domain(0.01, 0.99)

MOSTLY = st.sampled_from([False, True, True, True])


@functools.cache
def shapes(min_dims: int = 0, max_dims: int = 3, min_side: int = 0, max_side: int = 3) -> st.SearchStrategy[Shape]:
    """Shapes, now and then an empty one unless `min_side` is 1 or more."""
    if not (0 <= min_dims <= max_dims and 0 <= min_side <= max_side):
        raise ValueError("For shapes, each minimum must be 0 or more, and no greater than its maximum.")
    sides = [n for n in range(max(min_side, 1), max_side + 1) for _ in range(4)] + [0] * (min_side == 0)
    return st.lists(st.sampled_from(sides), min_size=min_dims, max_size=max_dims).map(tuple)


@functools.cache
def _bytes(blocks: int) -> st.SearchStrategy[bytes]:
    return st.binary(min_size=16 * blocks, max_size=16 * blocks)  # in blocks, so that values outlive a change of shape


@functools.lru_cache(maxsize=1024)
def tensors(shape: Any = None, domain: Domain = REALS, requires_grad: bool = True) -> st.SearchStrategy[Tensor]:
    """float64 tensors. `shape` is a tuple, a strategy for one, or None for any small shape."""
    if not isinstance(domain, Domain) or not isinstance(shape, tuple | st.SearchStrategy | None):
        raise TypeError("tensors takes a shape and then a Domain, as in tensors((2, 3)) or tensors(domain=POSITIVE).")
    if isinstance(shape, tuple):
        return filled(shape, domain, 0, requires_grad)
    return (shapes() if shape is None else shape).flatmap(lambda shape: filled(shape, domain, 0, requires_grad))


@functools.lru_cache(maxsize=1024)
def filled(shape: Shape, domain: Domain, shift: int, requires_grad: bool = True) -> st.SearchStrategy[Tensor]:
    """hypothesis likes to repeat bytes. Adding each one's place, and a shift for each operand, keeps ties rare."""

    def build(data: bytes) -> Tensor:
        place = np.arange(math.prod(shape))
        picks = np.frombuffer(data, np.uint8)[place % len(data)] + place + shift + place // len(data) * 101
        return tensor(domain.values[picks % 256].reshape(shape), requires_grad=requires_grad)

    return _bytes(min(math.prod(shape) // 16 + 1, 16)).map(build)


def narrowed(draw: st.DrawFn, shape: Shape) -> Shape:
    """A shape that broadcasts to this one."""
    if not draw(MOSTLY):
        return shape
    start = draw(st.integers(0, len(shape)))
    return tuple(n if draw(st.booleans()) else 1 for n in shape[start:])


@st.composite
def broadcastable(draw: st.DrawFn, *domains: Domain) -> tuple[Tensor, ...]:
    """A tensor from each domain, or else two of any values, with shapes that broadcast together."""
    shape = draw(shapes())
    return tuple(draw(filled(narrowed(draw, shape), domain, i)) for i, domain in enumerate(domains or [REALS] * 2))


@st.composite
def matmul_pairs(draw: st.DrawFn, domain: Domain = REALS) -> tuple[Tensor, Tensor]:
    """Tensors for `a @ b`: vectors, matrices, and batches that broadcast."""
    (rows, inner, columns), batch = draw(shapes(3, 3)), draw(shapes(0, 2, max_side=2))
    a = (*narrowed(draw, batch), rows, inner) if draw(MOSTLY) else (inner,)
    b = (*narrowed(draw, batch), inner, columns) if draw(MOSTLY) else (inner,)
    return draw(tensors(a, domain)), draw(filled(b, domain, 1))


@functools.cache
def dim(ndim: int) -> st.SearchStrategy[int]:
    """One dim of a tensor with `ndim` dims, counted from either end."""
    return st.sampled_from([*range(ndim or 1), *range(-(ndim or 1), 0)])


@functools.cache
def dims(ndim: int) -> st.SearchStrategy[Any]:
    """What a reduction takes: None for all, one dim, or a tuple of several in any order."""
    several = st.lists(dim(ndim), min_size=1, max_size=ndim or 1, unique_by=lambda d: d % (ndim or 1))
    return st.none() | dim(ndim) | several.map(tuple)


@functools.lru_cache(maxsize=1024)
def indices(shape: Shape) -> st.SearchStrategy[tuple[Any, ...]]:
    """Indices of every kind: integers, slices, None and Ellipsis, masks, and arrays that name an element twice."""
    basic = basic_indices(shape, allow_newaxis=True).map(lambda key: key if type(key) is tuple else (key,))
    return basic | _advanced(shape) if shape and all(shape) else basic


@st.composite
def _advanced(draw: st.DrawFn, shape: Shape) -> tuple[Any, ...]:
    start = draw(st.integers(0, len(shape) - 1))
    sizes = shape[start : draw(st.integers(start + 1, len(shape)))]
    if draw(MOSTLY):
        picked = draw(shapes(1, 2))
        parts = [draw(integers(picked, -n, n)) for n in sizes]
    else:
        parts = [draw(integers(sizes, 0, 2)) == 0]
    return (*[slice(None)] * start, *parts)


@functools.lru_cache(maxsize=1024)
def integers(shape: Shape, low: int, high: int) -> st.SearchStrategy[Array]:
    """Arrays of a few small integers, from `low` up to but not including `high`."""
    unit = _bytes(math.prod(shape) // 16 + 1).map(lambda data: np.resize(np.frombuffer(data, np.uint8), shape))
    return unit.map(lambda picks: np.asarray((picks.astype(np.int64) - low) % (high - low) + low))
