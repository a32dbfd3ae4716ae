"""A way for a rule to reuse work from the forward pass, with no harm to higher derivatives."""

from typing import Any

from .op import Array, Op


class Memo:
    """What one call of an op worked out on the way to its output.

    A rule must be able to do without it. To a second derivative the work would be a constant, so
    it is handed over only for the very array that it led to, and never for a Tensor. It must share
    no memory with an input or the output, since nothing would notice a write to those.
    """

    out: Array = None
    work: Any = None

    def keep(self, out: Array, work: Any) -> Array:
        self.out, self.work = out, work
        return out

    def take(self, out: Array) -> Any:
        """The work, or None. It is given once, so it may be changed in place, and backward frees it."""
        work = self.work if out is self.out else None
        self.out = self.work = None
        return work


class MemoOp(Op):
    """An op whose forward function and rules get a `memo` among their options."""

    def __call__(self, *inputs: Any, **options: Any) -> Array:
        options.setdefault("memo", Memo())
        return Op.__call__(self, *inputs, **options)
