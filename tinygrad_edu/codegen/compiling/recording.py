"""The watcher that runs a step on symbols, and so writes down every NumPy call that it makes."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ops
from ...core import Array, Op, Parents, Shares, chain_rule, clock, history
from ...tensor.errors import users_line
from ...tensor.memory import owner
from ...tensor.modes import Gradients, Watcher
from ..lines import Line, find, swap
from ..symbols import Symbol, SymbolTrace
from .inputs import inputs_in
from .scouting import CannotReplay, unwatched
from .survey import Survey

IN_TENSORS = "Do that outside the step, which should take and return tensors. For an `if` on a tensor, use tg.where."
LONGEST_CONDITION = 20  # lines


class StepTrace(SymbolTrace, Watcher):
    """Tensors keep their real arrays. Each array is swapped for its symbol just while something runs on it."""

    def __init__(self, before: Survey) -> None:
        super().__init__()
        self.before, self.inputs, self.started = before, inputs_in(before), next(clock)
        self.is_following = before.scout.has_watched  # the first call only scouts
        self.refusal: CannotReplay | None = None
        self.known: dict[int, tuple[Any, Line]] = {}  # by id, with a weak reference to the array
        self.written: set[Line] = set()
        self.early: set[Line] = set()  # conditions on the inputs, and the lines that they need
        self.arguments: dict[Line, str] = {}  # for each input of the program, its variable in a replay
        self.free: set[str] = set()  # the places of the numbers that a program fetches afresh
        before.scout.strings.update(found.value for found in before.findings if type(found.value) is str)
        for tensor in self.inputs:
            if self.line_of(tensor.array) is None:
                self.unfollow(self.argument(tensor.array, tensor.found.label, f"array_{tensor.found.variable}"))

    def argument(self, value: Any, label: str, variable: str) -> Symbol:
        symbol = self.input(value, label)
        self.arguments[symbol.line] = variable
        return symbol

    def refuse(self, what: str, remedy: str = IN_TENSORS) -> None:
        self.refusal = self.refusal or CannotReplay(what, users_line(), remedy)
        self.is_following = False

    # From arrays to symbols, and back

    def line_of(self, array: Any) -> Line | None:
        if id(array) not in self.known:
            return None
        reference, line = self.known[id(array)]
        return line if reference() is array else None  # a new array may have been given a dead one's id

    def follow(self, array: Any) -> Any:
        if not self.is_following:
            return array
        line = self.line_of(array)
        is_stale = line is not None and self._is_constant(line) and line.args[0].tobytes() != array.tobytes()
        if line is None or is_stale:
            source = self.line_of(owner(array))
            if source is not None and not self._is_constant(source):
                self.refuse("views a tensor in a way that cannot be followed")
            # It was made in this step, from nothing but Python values that are guarded.
            numbers = array.copy("K")
            line = super().note(np.copy, (numbers,), {}, numbers).line
            self.known[id(array)] = weakref.ref(array), line
        return Symbol(self, line, array)

    def _is_constant(self, line: Line) -> bool:
        return line.function is np.copy and not line.operands and line not in self.written

    def unfollow(self, symbol: Symbol) -> Array:
        """The real numbers, as an array that can be recognised when it comes back."""
        array = np.asarray(symbol.numbers)
        self.known[id(array)] = weakref.ref(array), symbol.line
        return array

    def on_symbols(self, function: Callable[..., Any], args: Any) -> Any:
        start = len(self.lines)
        result = function(*swap(np.ndarray, self.follow, args))
        self.written.update(line.writes.block for line in self.lines[start:] if line.writes is not None)
        if self.escapes:
            self.refuse("makes a NumPy call that cannot be followed")
        return swap(Symbol, self.unfollow, result)

    def note(self, function: Any, args: Any, kwargs: dict[str, Any], result: Any) -> Any:
        symbol = super().note(function, args, kwargs, result)
        could_hide_a_view = type(symbol) is list or (type(result) is np.ndarray and not symbol.line.is_view)
        if could_hide_a_view:
            theirs = {id(owner(x.numbers)) for x in find(Symbol, args) if type(x.numbers) is np.ndarray}
            if any(id(owner(x)) in theirs for x in find(np.ndarray, [result])):
                self.escapes += 1  # its buffer would be used again while this view still needed it
        return symbol

    def picked_by_mask(self, picked: Symbol) -> None:
        self.refuse("picks by a mask, so that a shape depends on the data", "Use tg.where, or multiply by the mask.")

    # What the engine shows to a watcher

    def compute(self, op: Op, values: list[Any], options: dict[str, Any]) -> Array:
        if op not in ops.ALL:
            self.refuse(f"uses {op.name}, which is not a built-in op", "Compose it from built-in ops.")
        if not self.is_following:
            return op.forward(*values, **options)

        def forward(*inputs: Any) -> Any:
            if not isinstance(op, ops.Effect):
                return self.apply(op, op.forward, inputs, options)
            result = self.call(op.forward, *inputs, **options)
            result.line.is_effect = True
            return result

        return unwatched(self.on_symbols, forward, values)

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        return self.on_symbols(function, args) if self.is_following else function(*args)

    def backward(self, run_pass: Callable[..., Gradients], seeds: dict[Any, Array], step: Any) -> Gradients:
        nodes = history(seeds)
        if step is not chain_rule:
            self.refuse("uses create_graph=True", "Leave the decorator off.")
        elif any(node.hooks for node in nodes):
            self.refuse("calls a tensor's hook", "Remove the hook while you train.")
        elif any(node.op and node.time < self.started for node in nodes):
            self.refuse("goes back through ops that ran outside the step", "Do the whole forward pass inside it.")
        if not self.is_following:
            return run_pass(seeds, step)

        def traced(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
            grad, values = swap(np.ndarray, self.follow, (grad, values))
            return self.chain_rule(node, grad, values, parents)

        return unwatched(self.on_symbols, run_pass, (seeds, traced))

    def escaped(self, how: str) -> None:
        self.refuse(how)

    def holds(self, test: Callable[..., bool], array: Array, *args: Any) -> bool:
        """A shortcut may be taken if the program can test for it first, before it has changed anything."""
        if not test(array, *args):
            return False
        if not self.is_following:
            return True
        symbol = self.follow(array)
        needed = [symbol.line]
        for line in needed:  # this loop also visits the lines that it appends
            if line.is_effect or line.block in self.written or len(needed) > LONGEST_CONDITION:
                return False
            needed += line.operands
        condition = self.note(test, (symbol, *args), {}, None).line
        condition.is_effect = condition.is_condition = True
        self.early.update(needed, [condition])
        return True

    def fetch(self, function: Callable[..., Any], table: dict[str, Any], key: str) -> Any:
        """A program fetches the number afresh, unless the user's code may read or set it too. Then it is guarded."""
        found, scout = self.before.first.get(id(table)), self.before.scout
        if key == "lr":
            names_its_table = "param_groups" in scout.lines_of
        else:  # a count of steps
            names_its_table = "state" in scout.lines_of and self.before.only_optimizers_have_a_state
        is_in_users_hands = key in scout.strings or names_its_table
        if not self.is_following or found is None or is_in_users_hands:
            return function(table, key)
        self.free.add(f"{found.variable}[{self.before.name_of(key)}]")
        number = self.call(function, self.argument(table, "settings", found.variable), key)
        number.line.is_effect = True
        return number
