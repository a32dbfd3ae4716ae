"""A way for a rule to reuse work from the forward pass, with no harm to higher derivatives."""

import operator
from typing import Any

from .op import Array, Op


class Memo:
    """What one call of an op worked out on the way to its output. It is about speed alone.

    The work is handed over only for the very arrays that it was kept with. So a rule does without
    it after a write to one of them, and on Tensors, where it would be a constant to the second
    derivative. It must share no memory with the op's inputs or output.
    """

    arrays: tuple[Array, ...] = ()
    work: Any = None

    def __init__(self, wanted: bool = True) -> None:
        self.wanted = wanted  # False if no backward pass can follow

    def keep(self, work: Any, *arrays: Array) -> None:
        self.work, self.arrays = work, arrays

    def take(self, *arrays: Array) -> Any:
        """The work, or None. It is given once, so it may be changed in place, and backward frees it."""
        work = self.work if all(map(operator.is_, arrays, self.arrays)) else None
        self.work, self.arrays = None, ()
        return work


class MemoOp(Op):
    """An op whose forward function and rules get a `memo` among their options."""

    def __call__(self, *inputs: Any, memo: Memo | None = None, **options: Any) -> Array:
        return Op.__call__(self, *inputs, memo=memo or Memo(), **options)
