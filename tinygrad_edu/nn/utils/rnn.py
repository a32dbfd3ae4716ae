"""Batches of sequences that differ in length."""

from collections.abc import Iterable

from ...tensor import Tensor
from ...tensor.errors import ShapeError
from ...tensor.functions import stack
from ..functional import pad


def pad_sequence(
    sequences: Iterable[Tensor], batch_first: bool = False, padding_value: float = 0.0, padding_side: str = "right"
) -> Tensor:
    """Pad each sequence to the length of the longest, and stack them as (steps, batch, ...) or (batch, steps, ...)."""
    if padding_side not in ("left", "right"):
        raise ValueError(f"padding_side must be 'left' or 'right', not {padding_side!r}.")
    sequences = list(sequences)
    if not sequences or not all(isinstance(x, Tensor) and x.ndim for x in sequences):
        raise ShapeError(
            "pad_sequence takes one or more tensors with steps along dim 0. Wrap each list in tensor(...)."
        )
    longest, padded = max(map(len, sequences)), []
    for x in sequences:
        edges = (longest - len(x), 0) if padding_side == "left" else (0, longest - len(x))
        padded.append(pad(x, (0, 0) * (x.ndim - 1) + edges, value=padding_value))
    return stack(padded, 0 if batch_first else 1)
