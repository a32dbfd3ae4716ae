"""An op call, and its derivative, written in the names of its operands."""

import inspect
import math
import re
from collections.abc import Container
from typing import Any

from ... import ops
from ..numbers import number
from .boxes import Box
from .brackets import ATOM, COMPARISON, POWER, QUOTIENT, SUM, enclosed

WORD = re.compile(r"[^\W\d²³ᵀ][^\W²³ᵀ]*")  # a name in a formula, without the power that follows it
MOST_LISTED = 5  # operands. Of more, the middle is left out.
# For each operator: its spelling, and how tightly each operand must bind.
OPERATORS = {
    ops.add: ("{} + {}", [SUM, QUOTIENT]),
    ops.sub: ("{} − {}", [SUM, QUOTIENT]),
    ops.mul: ("{}·{}", [QUOTIENT, POWER]),
    ops.div: ("{}/{}", [QUOTIENT, POWER]),
    ops.matmul: ("{} @ {}", [POWER, POWER]),
    ops.neg: ("−{}", [POWER]),
    ops.power: ("{}^{}", [ATOM, ATOM]),
    ops.detach: ("{}.detach()", [ATOM]),
}
COMPARISONS = ops.less, ops.less_equal, ops.greater, ops.greater_equal, ops.equal, ops.not_equal
for op, sign in zip(COMPARISONS, ("<", "≤", ">", "≥", "==", "≠"), strict=True):
    OPERATORS[op] = f"{{}} {sign} {{}}", [SUM, SUM]


def expression(box: Box, prefix: str = "", opened: Container[Box] = ()) -> str:
    """How this box was computed.

    Names lose `prefix`, the module's own path. The boxes in `opened` are written out instead of being named.
    """
    op, operands, options, rank = box.op, box.operands, box.options, len(box.shape)

    def word(item: Any, need: int = COMPARISON) -> str:
        if type(item) is not Box:
            return _literal(item)
        text = expression(item, prefix, opened) if item in opened else item.name
        return enclosed(text.removeprefix(prefix), need)

    def listed(items: list[Any]) -> str:
        words = [word(item) for item in items]
        return ", ".join(words if len(words) <= MOST_LISTED else [*words[:2], "…", words[-1]])

    def key(parts: list[Any]) -> str:
        return listed(parts[:-1] if len(parts) > 1 and parts[-1] is ... else parts)

    if op in OPERATORS:
        spelling, needs = OPERATORS[op]
        words = [word(operand, need) for operand, need in zip(operands, needs, strict=True)]
        return _raised(*words) if op is ops.power else spelling.format(*words)
    if op is ops.cast and not box.node:  # (x > 0).float() is still x > 0
        return operands[0].name
    if op is ops.index:
        return f"{word(operands[0], ATOM)}[{key(operands[1:])}]"
    if op is ops.assign:
        return f"{listed(operands[:1])} with [{key(operands[2:])}] = {listed(operands[1:2])}"
    if op is ops.permute and options["dims"] == (*range(rank - 2), rank - 1, rank - 2):
        return f"{word(operands[0], ATOM)}ᵀ"
    dims = (options["dim"],) if "dim" in options else options.get("dims")
    along = ""
    if box.shape and type(dims) is tuple and dims:
        along = f", dim={dims[0] if len(dims) == 1 else dims}"
    return f"{op.name}({listed([item for item in operands if item is not None])}{along})"


def heading(box: Box, opened: Container[Box] = ()) -> str:
    how = expression(box, opened=opened)
    return how if how == box.name else f"{box.name} = {how}"


def _raised(base: str, exponent: str) -> str:
    return base + {"2": "²", "3": "³"}.get(exponent, f"^({exponent})" if exponent.startswith("−") else f"^{exponent}")


def _literal(part: Any) -> str:
    if type(part) is slice:
        bounds = ["" if bound is None else str(bound) for bound in (part.start, part.stop, part.step)]
        return ":".join(bounds).removesuffix(":")
    return "..." if part is ... else str(part)


def _formula(op: ops.Op, i: int) -> str:
    return op.formula if isinstance(op.formula, str) else "".join(op.formula[i : i + 1])


def is_local(op: ops.Op, i: int) -> bool:
    """Is the rule for input i just `grad` times its formula?"""
    return bool(formula := _formula(op, i)) and "grad" not in WORD.findall(formula)


def template(box: Box, i: int) -> tuple[str, dict[str, Any]]:
    """The op's formula for input i, and the box or number that each name in it stands for."""
    op = box.op
    formula = _formula(op, i)
    if op is ops.power and box.operands[1].kind == "constant":
        n = float(box.operands[1].value)
        formula = {0.0: "0", 1.0: "1", 2.0: "2·a"}.get(n, f"b·{_raised('a', number(n - 1))}")
    rule = op.rules if callable(op.rules) else op.rules[i]
    parameters = [p.name for p in inspect.signature(rule).parameters.values() if p.kind is not p.VAR_POSITIONAL]
    meanings = {"y": box, **dict(zip(parameters[1:], [box, *box.operands], strict=False))}
    meanings |= {name: value for name, value in box.options.items() if isinstance(value, int | float)}
    if op is ops.mean:
        meanings["n"] = math.prod(box.operands[0].shape) // (math.prod(box.shape) or 1)
    return formula, meanings


def derivative(box: Box, i: int, upstream: str = "grad") -> str:
    """The op's formula for input i, if it has one, in the user's names and with `upstream` for `grad`."""
    formula, meanings = template(box, i)

    def rename(word: re.Match[str]) -> str:
        meaning = upstream if word[0] == "grad" else meanings.get(word[0], word[0])
        if type(meaning) is not Box:
            return number(meaning) if isinstance(meaning, int | float) else str(meaning)
        around = word.string[: word.start()][-1:] + word.string[word.end() :][:1]
        return enclosed(meaning.name, COMPARISON if around == "()" or word[0] == formula else ATOM)

    return WORD.sub(rename, formula)
