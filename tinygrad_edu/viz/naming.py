"""Names for boxes and modules: the caller's variables, the paths within its models, or else made up."""

import itertools
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from .. import ops
from ..tensor import Tensor
from .boxes import Box
from .formulas import SIGN, expression
from .numbers import inline

SEARCHED = 1000  # items of each list or dict. A corpus is not worth searching to its end.


def is_module(thing: Any) -> bool:
    return hasattr(type(thing), "named_modules")


def calls(box: Box) -> list[Any]:
    """The module calls that an op ran in, outermost first."""
    found, call = [], box.node.call if box.node and box.op else None
    while call:
        found.append(call)
        call = call[2]
    return found[::-1]


def name_boxes(boxes: list[Box], caller: FrameType, given: Mapping[str, Any]) -> dict[int, str]:
    """Name every box. Returns the names of the modules, by id."""
    for label, thing in given.items():
        if not isinstance(label, str) or not _nameable(thing):
            found = f"{type(label).__name__} to {type(thing).__name__}"
            raise TypeError(f"names maps labels to tensors or modules, as in names={{'L': loss}}, not {found}.")
    chosen, variables = list(given.items()), [pair for pair in _variables(caller) if _nameable(pair[1])]
    outermost = {id(call[0]()): call for box in boxes for call in calls(box)[:1] if call[0]() is not None}
    nameless = [(call[1].__name__, call[0]()) for call in outermost.values()]
    # Paths come before variables, or `for p in net.parameters()` would leave one weight called p.
    candidates = [*chosen, *_members(chosen), *_members(variables + nameless), *variables]

    names: dict[int, str] = {}
    for name, thing in candidates:
        names.setdefault(_identity(thing), name)
        if issubclass(type(thing), Tensor):  # its numbers also turn up untracked, after detach()
            names.setdefault(id(thing._array), name if thing._node is None else f"{name}.detach()")
    pinned = {_identity(thing) for thing in given.values()}
    for box in boxes:
        key = id(box.node or box.origin)
        box.name = names.get(key) or _name_of_view(box.origin, names)
        box.named, box.pinned = bool(box.name), box.pinned or key in pinned
    _make_up_names(boxes)
    return {id(thing): names[id(thing)] for _, thing in candidates if is_module(thing)}


def _nameable(thing: Any) -> bool:
    # Not isinstance, which would wake any lazy proxy among the caller's variables.
    return issubclass(type(thing), Tensor | np.ndarray) or is_module(thing)


def _identity(thing: Any) -> int:
    # A view that is out of date has no node in any graph that we were given, so `_node` is enough.
    return id(thing._node or thing._array) if issubclass(type(thing), Tensor) else id(thing)


def _variables(caller: FrameType) -> Iterator[tuple[str, Any]]:
    """What the caller can see, then what its own callers in the same file can, then inside their lists and dicts."""
    scopes, frame = [], caller
    while frame.f_globals is caller.f_globals:
        scopes.append(frame.f_locals)
        if frame.f_back is None:
            break
        frame = frame.f_back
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


def _name_of_view(array: Any, names: dict[int, str]) -> str:
    base = getattr(array, "base", None)
    if type(base) is not np.ndarray or id(base) not in names:
        return ""
    name = names[id(base)]
    if base.ndim and (array.shape, array.strides) == (base.shape[1:], base.strides[1:]) and base.flags.c_contiguous:
        row, rest = divmod(array.ctypes.data - base.ctypes.data, base.strides[0] or 1)
        if not rest:
            return f"{name}[{row}]"
    return f"{name}ᵀ" if (array.shape, array.strides) == (base.T.shape, base.T.strides) else f"{name}[…]"


def _make_up_names(boxes: list[Box]) -> None:
    """A short expression, such as w·x, names itself. Other results are t1, t2 and so on."""
    taken = {box.name for box in boxes}

    def numbered(stem: str) -> Iterator[str]:
        return (name for n in itertools.count(1) if (name := f"{stem}{n}") not in taken)

    fresh = {"op": numbered("t"), "input": numbered("input"), "parameter": numbered("leaf")}
    for box in boxes:
        if box.op in (ops.rnn, ops.gru, ops.lstm):
            for state in box.operands[1 : 3 if box.op is ops.lstm else 2]:
                if state.kind == "input" and not (state.named or state.lost or state.value.any()):
                    state.kind, state.name = "constant", "zero state"
    for box in boxes:
        if box.name:
            continue
        if box.kind == "input" and not box.shape and not box.lost:
            box.kind = "constant"
        if box.kind == "constant":
            box.name = inline(box.value)
            box.binding = SIGN if box.name.startswith("−") else box.binding
            continue
        if box.op and all(source.named or source.kind == "constant" for _, source in box.sources()):
            text, binding = expression(box)
            if len(text) <= 12 and text not in taken:
                box.name, box.binding = text, binding
        box.name = box.name or next(fresh[box.kind])
        taken.add(box.name)
