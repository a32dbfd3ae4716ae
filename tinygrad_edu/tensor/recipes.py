"""How an untracked tensor was made, so that a picture or a derivation can say `1 - y` and not `input1`.

An untracked tensor has no node. Instead it has a recipe: the last few ops that led to it. A recipe
refers to tensors only weakly, so it keeps no numbers alive. They may have changed since, too, so a
recipe is believed only if following it gives the numbers that were used.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from .. import core, ops
from ..core import Array, Op
from .arrays import Position
from .dtypes import promote
from .graph import Node
from .memory import Lost

MOST_STEPS, MOST_INPUTS = 12, 4  # enough to get from labels to their class weights


class Recipe:
    __slots__ = ("holder", "inputs", "node", "op", "options", "steps", "variable_name")

    def __init__(self, holder: Any) -> None:
        """At first it says only which tensor, or array, it is about."""
        self.holder: Callable[[], Any] = ref(holder)
        self.node: Any = None  # a weak reference, if the tensor was tracked
        self.op: Op | None = None
        self.steps = 0
        self.inputs: list[Any]  # recipes, and plain values such as numbers and slices
        self.options: dict[str, Any]
        self.variable_name: str  # set only if a module's forward held it: see scopes.py


def recipe_of(value: Any) -> Any:
    """The recipe of a tensor or an array. Any other value stands for itself."""
    if type(value) is np.ndarray:
        return Recipe(value)
    if not isinstance(value, core.Tensor):
        return value.recipe if type(value) is Position else value
    tensor: Any = value
    if tensor._node is not None:
        return _recipe_of_node(tensor._node, depth=2)
    if tensor._recipe is None:
        tensor._recipe = Recipe(tensor)
    return tensor._recipe


def _recipe_of_node(node: Any, depth: int) -> Recipe:
    """In `abs(x) < 1` nothing keeps the node of abs(x) alive, so the recipe also says how to work it out again."""
    recipe = Recipe(node)
    recipe.node, recipe.holder = recipe.holder, node.handle
    can_be_repeated = node.op in ops.ALL and len(node.parents) <= MOST_INPUTS and node.spent is None
    if depth and can_be_repeated:
        untracked = node.recipes or [None] * len(node.parents)
        inputs = zip(node.parents, untracked, node.values[1:], strict=True)
        recipe.op, recipe.options = node.op, node.options
        recipe.inputs = []
        for parent, known, value in inputs:
            recipe.inputs.append(_recipe_of_node(parent, depth - 1) if parent else known or recipe_of(value))
    return recipe


def recipes_of(inputs: Sequence[Any], parents: Sequence[Any]) -> list[Any]:
    """For a node: the recipe of each input that is an untracked tensor or an array, and None for the others."""
    recipes: list[Any] = [None] * len(inputs)
    for position, value in enumerate(inputs):
        if parents[position] is None and isinstance(value, (core.Tensor, np.ndarray, Position)):
            recipes[position] = recipe_of(value)
    return recipes


def note_recipe(result: Any, op: Op, inputs: Sequence[Any], options: dict[str, Any]) -> None:
    """Give an untracked result its recipe, unless that would be long, or unsafe to follow."""
    if len(inputs) > MOST_INPUTS or op not in ops.ALL or isinstance(op, ops.Effect):
        return
    parts, steps = [], 1
    for value in inputs:
        part = recipe_of(value)
        if type(part) is Recipe:
            steps += part.steps
        elif isinstance(part, (list, tuple)):  # it could be large
            return
        parts.append(part)
    if steps <= MOST_STEPS:
        recipe = result._recipe = Recipe(result)
        recipe.op, recipe.inputs, recipe.options, recipe.steps = op, parts, options, steps


class Origin(NamedTuple):
    """Where some numbers came from: a node of the graph, or an op on other origins, or else just `holder`."""

    value: Any
    holder: Any = None  # the tensor or array that has them, if it is still there
    node: Node | None = None
    op: Op | None = None
    inputs: Sequence[Any] = ()  # origins, and plain values
    options: dict[str, Any] = {}


def origin_of(node: Node, position: int, value: Any, is_named: Callable[[Any], bool]) -> Origin:
    """Where `value`, an untracked input of this node, came from, as far back as the tensors that have names."""
    recipe = node.recipes[position] if node.recipes else None
    if type(recipe) is not Recipe:
        return Origin(value)
    with np.errstate(all="ignore"):
        origin = None if type(value) is Lost else _follow(recipe, is_named)
    if origin is not None and origin.op is not None and _are_equal(origin.value, value):
        return origin._replace(value=value)
    return Origin(value, recipe.holder())


def _follow(recipe: Recipe, is_named: Callable[[Any], bool]) -> Origin | None:
    holder = recipe.holder()
    node = None if recipe.node is None else recipe.node()
    if node is not None and node.op is not None:
        value = node.known_values()[0]
        return None if type(value) is Lost else Origin(value, holder, node)
    if recipe.op is not None and (holder is None or not is_named(holder)):
        computed = _compute(recipe, is_named)
        if computed is not None:
            return computed
    return None if holder is None else Origin(getattr(holder, "_array", holder), holder, node)


def _compute(recipe: Recipe, is_named: Callable[[Any], bool]) -> Origin | None:
    assert recipe.op is not None
    inputs = []
    for part in recipe.inputs:
        if type(part) is Recipe and (part := _follow(part, is_named)) is None:
            return None
        inputs.append(part)
    values = [part.value if type(part) is Origin else part for part in inputs]
    try:
        value = recipe.op.forward(*promote(recipe.op, values), **recipe.options)
    except (ValueError, IndexError, ZeroDivisionError):  # an input has changed beyond use
        return None
    return Origin(value, recipe.holder(), None, recipe.op, inputs, recipe.options)


def nodes_behind(tensor: Any) -> list[Node]:
    """The tracked values that an untracked tensor was made from, as `Z > 0` is from Z."""
    recipes = [recipe_of(tensor)]
    for recipe in recipes:
        if recipe.op is not None:
            recipes += [part for part in recipe.inputs if type(part) is Recipe]
    return [node for recipe in recipes[1:] if recipe.node and (node := recipe.node())]


def _are_equal(computed: Array, used: Array) -> bool:
    """The op may have been given a copy in another dtype."""
    return np.array_equal(np.asarray(computed).astype(used.dtype), used, equal_nan=True)
