"""Names for the boxes that the user gave none."""

import itertools
from collections.abc import Iterator

from ..numbers import inline
from .boxes import Box
from .formulas import expression

SHORT = 12  # characters. An expression this short, such as w·x, is its own name.


def make_up_names(boxes: list[Box]) -> None:
    """Results are t1, t2 and so on, unless an expression or a number says it better."""
    taken = {box.name for box in boxes}

    def numbered(stem: str) -> Iterator[str]:
        return (name for n in itertools.count(1) if (name := f"{stem}{n}") not in taken)

    fresh = {"op": numbered("t"), "input": numbered("input"), "parameter": numbered("leaf")}
    for box in boxes:
        if not box.name and box.kind != "op":
            _name_by_content(box)
        elif not box.name and all(each.named or each.kind == "constant" or each.recipe for _, each in box.sources()):
            text = expression(box)
            if len(text) <= SHORT and text not in taken:
                box.name = text
        free_variable = "" if box.variable in taken else box.variable
        box.name = box.name or free_variable or next(fresh[box.kind])
        taken.add(box.name)


def _name_by_content(box: Box) -> None:
    """An untracked input goes by its recipe, such as 1 − y, if all of that has names. Or else by a simple value."""
    if box.recipe:
        ingredients = [source for _, source in box.recipe.sources()]
        for ingredient in ingredients:
            if not ingredient.name and not ingredient.node:
                _name_by_content(ingredient)
        if all(part.name for part in ingredients) and any(part.kind != "constant" for part in ingredients):
            box.name = expression(box.recipe)
            return
        box.recipe = None
    if box.kind != "parameter" and not box.lost and not (box.shape and box.value.any()):
        box.kind, box.name = "constant", "zeros" if box.shape else inline(box.value)
