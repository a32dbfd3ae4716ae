"""Tokens to numbers, and back."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..ops import Array
from ..tensor import Tensor, array_of
from ..tensor.creation import as_tensor, leaf
from ..tensor.errors import ShapeError
from ..tensor.methods.indexing import positions

UNKNOWN = "<unk>"


class Vocabulary:
    """Numbers the tokens, commonest first. 0 is "<unk>": any token seen fewer than `min_count` times.

    >>> vocabulary = Vocabulary("banana")
    >>> vocabulary.encode("band")
    tensor([3, 1, 2, 0])
    >>> vocabulary.decode([3, 1, 2, 0])
    ['b', 'a', 'n', '<unk>']
    """

    def __init__(self, tokens: Iterable[str], min_count: int = 1) -> None:
        self.counts = Counter(tokens)
        kept = [token for token, count in self.counts.most_common() if count >= min_count and token != UNKNOWN]
        self.tokens = [UNKNOWN, *kept]
        self._ids = {token: i for i, token in enumerate(self.tokens)}

    def encode(self, tokens: Iterable[str]) -> Tensor:
        return leaf(np.fromiter((self[token] for token in tokens), np.int64))

    def decode(self, ids: Any) -> list[str]:
        return [self.tokens[i] for i in sequence(ids, len(self))]

    def __getitem__(self, token: str) -> int:
        if not isinstance(token, str):
            raise TypeError(f"A token is a string, not a {type(token).__name__}. To go from ids to tokens, use decode.")
        return self._ids.get(token, 0)

    def __contains__(self, token: object) -> bool:
        return token in self._ids

    def __len__(self) -> int:
        return len(self.tokens)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self)} tokens)"


def sequence(ids: Any, vocabulary_size: int | None = None) -> Array:
    """The ids of one text, checked, as an array."""
    if isinstance(ids, str) or (isinstance(ids, list | tuple) and ids and isinstance(ids[0], str)):
        raise TypeError("This takes token ids, not text. Pass vocabulary.encode(tokens).")
    array = array_of(as_tensor(ids))
    if array.ndim != 1:
        raise ShapeError(f"A text is one row of token ids, not shape {array.shape}. Pick a row, or flatten it.")
    array = array if array.size else array.astype(np.int64)  # an empty list makes floats
    return positions(array, np.iinfo(np.int64).max if vocabulary_size is None else vocabulary_size, "Token")
