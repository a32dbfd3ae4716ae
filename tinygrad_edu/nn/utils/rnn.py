"""Batches of sequences that differ in length."""

from collections.abc import Iterable

from ...tensor import Tensor
from ...tensor.errors import ShapeError
from ...tensor.functions import stack
from ..functional import pad


def pad_sequence(sequences: Iterable[Tensor], batch_first: bool = False, padding_value: float = 0.0) -> Tensor:
    """Pad each sequence to the length of the longest, and stack them as (steps, batch, ...) or (batch, steps, ...)."""
    sequences = list(sequences)
    if not sequences or not all(isinstance(x, Tensor) and x.ndim for x in sequences):
        raise ShapeError("pad_sequence takes one or more tensors of steps. Wrap each list in tensor(...).")
    longest = max(map(len, sequences))
    # pad takes two sizes for each dim, starting from the last. Only the end of the first dim grows.
    padded = [pad(x, (0, 0) * (x.ndim - 1) + (0, longest - len(x)), value=padding_value) for x in sequences]
    return stack(padded, 0 if batch_first else 1)
