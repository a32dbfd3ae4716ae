"""The chain rule from end to end, as a textbook writes it, for graphs of single numbers.

∂a/∂b always stands for the whole derivative: the sum over every path from b to a.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ..numbers import inline, number
from ..reading.boxes import Box
from ..reading.brackets import PRODUCT, QUOTIENT, as_factor
from ..reading.formulas import derivative, is_local
from .steps import Step
from .typeset import Block, Line, slope

MOST_PATHS, LONGEST_PATH, MOST_CHAINS = 4, 12, 8

Path: TypeAlias = tuple[Step, ...]
Link: TypeAlias = list[Path]  # all the paths between two tensors


def ending(steps: list[Step]) -> list[Block]:
    """Each leaf's chain, and then what those simplify to."""
    chains, simpler = Block("The chain rule, end to end", []), Block("Simplified", [])
    for leaf, paths in _paths_to_leaves(steps).items():
        from .algebra import simplified  # only now, as sympy takes longer to load than the whole of this package

        wanted, terms = slope(steps[0].root, leaf), _terms(paths)
        formulas = _written(terms, _formula)
        rows = [_written(terms, _slope)] if all(len(term) > 1 for term in terms) else []
        if all(is_local(step.box.op, step.position) for path in paths for step in path):
            rows.append(formulas)
        rows += [_written(terms, _value), inline(paths[0][-1].total)]
        rows = [row for n, row in enumerate(rows) if row not in rows[n + 1 :]]
        chains.lines.extend(Line("" if n else wanted, row) for n, row in enumerate(rows))
        if text := simplified(paths, formulas):
            simpler.lines.append(Line(wanted, text))
    return [block for block in (chains, simpler) if block.lines]


def _paths_to_leaves(steps: list[Step]) -> dict[Box, list[Path]]:
    """The paths from the output to each leaf that few of them reach, all through single numbers."""
    if len(steps) < 2 or np.any(steps[0].upstream != 1):
        return {}
    paths: dict[Box, list[Path]] = {steps[0].root: [()]}
    given_up = set()
    for step in steps:
        found = paths.get(step.source, []) + [(*path, step) for path in paths.get(step.box, [])]
        is_scalar = step.local is not None and step.local.size == 1 and step.box.is_scalar
        too_many = len(found) > MOST_PATHS or any(len(path) > LONGEST_PATH for path in found)
        if too_many or not is_scalar or step.box in given_up:
            given_up.add(step.source)
        else:
            paths[step.source] = found
    leaves = [box for box in reversed(paths) if not box.op and box not in given_up]
    return {leaf: paths[leaf] for leaf in leaves[:MOST_CHAINS]}


def _terms(paths: list[Path]) -> list[list[Link]]:
    """The gradient as a sum of products. Its links end at the user's names, as only those belong in a derivation."""
    top, leaf = paths[0][0].box, paths[0][-1].source
    named = [[step.box for step in path[1:] if step.box.named] for path in paths]
    on_every_path = [box for box in named[0] if all(box in others for others in named)]
    term_for_each_path = [_links(paths, [top, *stops, leaf]) for stops in named]
    counts_nothing_twice = all(len(link) == 1 for term in term_for_each_path for link in term)
    if counts_nothing_twice and not on_every_path:
        return term_for_each_path
    return [_links(paths, [top, *on_every_path, leaf])]


def _written(terms: list[list[Link]], word: Callable[[Link], str]) -> str:
    words = [[word(link) for link in term] for term in terms]
    if word is not _slope and sum(map(len, words)) > 1:
        words = [[as_factor(item) for item in term] for term in words]
    return " + ".join(" · ".join(term) for term in words)


def _links(paths: list[Path], stops: list[Box]) -> list[Link]:
    """For each stop and the next, the different stretches of these paths that join them."""
    links = []
    for top, bottom in pairwise(stops):
        starts = [path[n:] for path in paths for n, step in enumerate(path) if step.box is top]
        ways = [path[: n + 1] for path in starts for n, step in enumerate(path) if step.source is bottom]
        links.append(list(dict.fromkeys(ways)))
    return links


def _slope(link: Link) -> str:
    return slope(link[0][0].box, link[0][-1].source)


def _value(link: Link) -> str:
    return number(sum(math.prod(step.local.item() for step in path) for path in link))


def _formula(link: Link) -> str:
    """For each path the product of its local derivatives, less the factors of 1. And the sum of those."""
    products = []
    for path in link:
        formulas = [derivative(step.box, step.position) for step in path]
        factors = [formula for formula in formulas if formula not in ("1", "−1")] or ["1"]
        sign = "−" if formulas.count("−1") % 2 else ""
        if sign or len(factors) > 1 or len(link) > 1:
            factors = [as_factor(factor, PRODUCT if len(factors) > 1 else QUOTIENT) for factor in factors]
        products.append(sign + "·".join(factors))
    return products[0] + "".join(f" − {text[1:]}" if text[0] == "−" else f" + {text}" for text in products[1:])
