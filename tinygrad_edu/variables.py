"""The names that a learner gave to the things in a graph: the caller's variables, and the paths within its models."""

import itertools
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from .tensor import Node, Tensor, array_of, node_of

SEARCHED = 1000  # items of each list or dict. A corpus is not worth searching to its end.


def find_names(caller: FrameType, given: Mapping[str, Any], nodes: Sequence[Node]) -> dict[int, str]:
    """Names by id: of a tracked tensor's node, of an untracked tensor's array, of a NumPy array, or of a module.

    `given` is the user's `names=`, which comes first. The ids hold only while the graph and the variables live.
    """
    for label, thing in given.items():
        if not isinstance(label, str) or not _is_nameable(thing):
            found = f"{type(label).__name__} to {type(thing).__name__}"
            raise TypeError(f"names maps labels to tensors or modules, as in names={{'L': loss}}, not {found}.")
    chosen = list(given.items())
    variables = [(name, thing) for name, thing in _variables(caller) if _is_nameable(thing)]
    # A model that no variable holds is called by its class.
    outermost = {id(call[0]()): call[0]() for node in nodes for call in calls(node)[:1]}
    models = [(type(model).__name__, model) for model in outermost.values()]
    inside_forward = [(node.variable_name, node) for node in nodes if node.variable_name[:1] not in ("", "_")]

    names: dict[int, str] = {}
    uses: Counter[str] = Counter()
    # Paths come before variables, or `for p in net.parameters()` would leave one weight called p.
    for name, thing in [*chosen, *_members(chosen), *_members(variables + models), *variables, *inside_forward]:
        if identity(thing) not in names:
            uses[name] += 1  # two scopes may each have a y, and the second is then y_2
            names[identity(thing)] = name if uses[name] == 1 else f"{name}_{uses[name]}"
    return names


def identity(thing: Any) -> int:
    """The key of a tensor, an array or a module among the names."""
    return id(node_of(thing) or array_of(thing)) if _is_tensor(thing) else id(thing)


def calls(node: Node) -> list[Any]:
    """The module calls that an op ran in, outermost first."""
    found = []
    call = node.call if node.op else None
    while call:
        found.append(call)
        call = call[2]
    return found[::-1]


def is_module(thing: Any) -> bool:
    return hasattr(type(thing), "named_modules")


def _is_tensor(thing: Any) -> bool:
    return issubclass(type(thing), Tensor)  # isinstance would wake any lazy proxy among the caller's variables


def _is_nameable(thing: Any) -> bool:
    return issubclass(type(thing), Tensor | np.ndarray) or is_module(thing)


def _variables(caller: FrameType) -> Iterator[tuple[str, Any]]:
    """What the caller can see, then what its own callers in the same file can, then inside their lists and dicts."""
    stack = (frame for frame, _ in traceback.walk_stack(caller))
    scopes = [frame.f_locals for frame in itertools.takewhile(lambda frame: frame.f_globals is caller.f_globals, stack)]
    # A notebook keeps past results in _, _1 and Out.
    visible = [
        (name, thing)
        for scope in (*scopes, caller.f_globals)
        for name, thing in list(scope.items())
        if str(name).isidentifier() and not name.startswith("_") and not (name == "Out" and type(thing) is dict)
    ]
    yield from visible
    for name, thing in visible:
        if type(thing) in (list, tuple, dict):
            items = thing.items() if type(thing) is dict else enumerate(thing)
            for key, item in itertools.islice(items, SEARCHED):
                if type(key) in (int, str):
                    yield f"{name}[{key!r}]", item


def _members(variables: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Everything in the models among these, by path. A whole model goes before a variable that holds one layer."""
    models = [(name, thing) for name, thing in variables if is_module(thing)]
    for name, model in sorted(models, key=lambda pair: -len(list(pair[1].modules()))):
        yield from model.named_modules(prefix=name)
        yield from model.named_parameters(name)
        yield from model.named_buffers(name)
