"""Einstein's summation convention, composed from indexing, sums, transposes and matrix products."""

import math
import re
from collections.abc import Sequence
from typing import Any

from .creation import arange, as_tensor
from .errors import ShapeError
from .public import Tensor

TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
UNNAMED = "0123456789"  # labels for the dims that "..." stands for


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply tensors whose dims are named by letters, and sum over each letter that is not after the arrow.

    >>> tg.einsum("ij,j->i", tg.tensor([[1, 2], [3, 4]]), tg.tensor([1, 10]))
    tensor([21, 43])
    """
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    tensors = [as_tensor(operand) for operand in operands]
    terms, output = _parse(equation.replace(" ", ""), tensors)
    sizes = _sizes(terms, tensors)

    result, labels = _prepare(tensors[0], terms[0], sizes)
    for i in range(1, len(tensors)):
        other, other_labels = _prepare(tensors[i], terms[i], sizes)
        needed = output + "".join(terms[i + 1 :])
        batch = [label for label in labels if label in other_labels and label in needed]
        inner = [label for label in labels if label in other_labels and label not in needed]
        rows = [label for label in labels if label not in other_labels and label in needed]
        columns = [label for label in other_labels if label not in labels and label in needed]
        product = _group(result, labels, [*batch, rows, inner]) @ _group(other, other_labels, [*batch, inner, columns])
        labels = "".join(batch + rows + columns)
        result = _reshape(product, [sizes[label] for label in labels])
    return _group(result, labels, output)


def _parse(equation: str, tensors: list[Tensor]) -> tuple[list[str], str]:
    """A label for each dim of each input, and of the output."""
    inputs, arrow, output = equation.partition("->")
    if not re.fullmatch(rf"{TERM}(,{TERM})*(->{TERM})?", equation) or inputs.count(",") + 1 != len(tensors):
        raise ValueError(f"{equation!r} is no equation for {len(tensors)} tensors. For two, one is 'ij,jk->ik'.")
    if not arrow:  # the output is then the letters that occur once
        output = "..." + "".join(sorted(label for label in inputs if label.isalpha() and inputs.count(label) == 1))
    terms = []
    for term, x in zip(inputs.split(","), tensors, strict=True):
        unnamed = x.ndim - len(term.replace("...", ""))
        terms.append(term.replace("...", UNNAMED[len(UNNAMED) - unnamed :]))  # from the right, as in broadcasting
        if len(terms[-1]) != x.ndim:
            raise ShapeError(f"{term!r} does not fit shape {tuple(x.shape)}. Give one letter for each dim.")
    known = set("".join(terms))
    output = output.replace("...", "".join(label for label in UNNAMED if label in known))
    if len(known.intersection(output)) != len(output):
        raise ValueError(f"In {equation!r}, each letter after the arrow must be there once, and before it too.")
    return terms, output


def _sizes(terms: list[str], tensors: list[Tensor]) -> dict[str, int]:
    """The size of each label. A dim of size 1 is broadcast."""
    sizes: dict[str, int] = {}
    for term, x in zip(terms, tensors, strict=True):
        for label, size in zip(term, x.shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            if size not in (1, sizes[label]) or size != x.shape[term.index(label)]:
                name = label if label.isalpha() else "..."
                raise ShapeError(f"The dims named {name!r} differ in size, in shapes {[(*x.shape,) for x in tensors]}.")
    return sizes


def _prepare(x: Tensor, term: str, sizes: dict[str, int]) -> tuple[Tensor, str]:
    """Broadcast x. Where a letter is repeated, keep the elements at which its dims agree: "ii" becomes "i"."""
    shape, labels = tuple(sizes[label] for label in term), "".join(dict.fromkeys(term))
    x = x if x.shape == shape else x.expand(shape)
    if labels == term:
        return x, term
    grids = {label: arange(sizes[label]).reshape(-1, *[1] * i) for i, label in enumerate(reversed(labels))}
    return x[tuple(grids[label] for label in term)], labels


def _group(x: Tensor, labels: str, groups: Sequence[Sequence[str]]) -> Tensor:
    """Make one dim of each group of labels, and sum over the labels that are in none."""
    kept = [labels.index(label) for group in groups for label in group]
    summed = [dim for dim in range(x.ndim) if dim not in kept]
    shape = [math.prod(x.shape[labels.index(label)] for label in group) for group in groups]
    x = x.sum(summed, keepdim=True) if summed else x
    return _reshape(x if kept == sorted(kept) else x.permute(kept + summed), shape)


def _reshape(x: Tensor, shape: list[int]) -> Tensor:
    """A step that changes nothing would only clutter a picture of the graph."""
    return x if list(x.shape) == shape else x.reshape(shape)
