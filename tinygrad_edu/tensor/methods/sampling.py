"""The methods that draw random numbers."""

from typing import Any, Self

from ... import ops
from ..generator import Generator, default_generator
from .base import Base


class Sampling(Base):
    def uniform_(self, a: float = 0, b: float = 1, *, generator: Generator | None = None) -> Self:
        if a > b:
            raise ValueError(f"uniform_ draws from a up to b, but {a} is greater than {b}. Swap them.")
        return self.copy_(self._draw_floats(ops.draw_uniform, generator, low=float(a), high=float(b)))

    def normal_(self, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Self:
        if not std >= 0:
            raise ValueError(f"A standard deviation cannot be {std}. Pass one of 0 or more.")
        return self.copy_(self._draw_floats(ops.draw_normal, generator, mean=float(mean), std=float(std)))

    def _draw_floats(self, op: ops.Op, generator: Generator | None, **options: Any) -> Any:
        if not self.dtype.is_floating_point:
            raise TypeError(f"These random numbers are floats, not {self.dtype}. For integers, use randint.")
        return self._op(op, generator=generator or default_generator, **options)

    def multinomial(self, num_samples: int, replacement: bool = False, *, generator: Generator | None = None) -> Any:
        """Draw positions from each row of weights, which need not add up to 1."""
        generator = generator or default_generator
        return self._op(ops.draw_multinomial, generator=generator, n=num_samples, replacement=replacement)
