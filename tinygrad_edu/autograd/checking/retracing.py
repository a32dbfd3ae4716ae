"""Finding the step at which a derivation by hand went wrong, and the mistake that was made there.

We have the graph of the forward pass. So we can make each classic mistake ourselves, at each step,
and see which of them gives the very numbers that were handed in.
"""

import contextlib
import copy
import linecache
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial, partialmethod
from typing import Any

import numpy as np

from ... import ops
from ...ops import Array, Op
from ...tensor import Parents, Shares, Tensor, array_of, chain_rule, history, node_of, walk, wrap
from ...tensor.errors import users_frame
from ...tensor.modes import Watcher, mode
from .mistakes import CLASSICS, CURVES, LAST_RESORTS, Mistake, Use, factors
from .plain import relative_error
from .report import Report, listed

MOST_STEPS = 1000  # in a graph that is to be searched, since each guess costs a backward pass

# A person takes each of these as one step, however many NumPy calls it is written with.
ACTIVATIONS: list[Callable[[Any], Any]] = [ops.sigmoid, lambda x: ops.sigmoid(-x), ops.tanh, ops.relu]
ACTIVATIONS += [partial(op, dims=(axis,)) for axis in (0, 1) for op in (ops.softmax, ops.log_softmax)]

# A kind of tensor whose methods mean what a NumPy array's do, where PyTorch's differ.
METHODS = {name: partialmethod(getattr(np, name)) for name in ("dot", "copy", "max", "min", "var", "std", "ravel")}
ArrayLike: Any = type("ArrayLike", (Tensor,), METHODS | {"size": property(lambda x: x.numel())})


def array_like(array: Array) -> Any:
    tensor = wrap(np.array(array))
    tensor.__class__ = ArrayLike
    return tensor


class Retracer(Watcher):
    """The graph of a NumPy function, made by running it on tensors. If that raises, it ends where `out` was reached."""

    def __init__(self, inputs: dict[str, Tensor], out: Array, dout: Array) -> None:
        self.leaves: dict[Any, str] = {node_of(x): name for name, x in inputs.items()}
        self.inputs, self.out, self.dout = inputs, np.ravel(array_of(out)), dout
        self.seeds: dict[Any, Array] = {}
        self.places: dict[Any, list[Any]] = defaultdict(list)  # the nodes that each place in the code made

    def saw(self, op: Op, inputs: Any, result: Tensor) -> None:
        result.__class__ = ArrayLike
        node: Any = node_of(result)
        if node is not None:
            frame, _ = users_frame()
            node.line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
            node.values = copy.deepcopy(node.values)  # NumPy code feels free to overwrite them
            node.uses = self.places[op, *((caller.f_code, caller.f_lasti) for caller, _ in traceback.walk_stack(frame))]
            node.uses.append(node)
            if _distance(node.values[0].ravel(), self.out) < 1e-12:
                self.seeds = {node: self.dout.reshape(node.values[0].shape)}

    def record(self, func: Callable[..., Any], *args: Any) -> bool:
        """Run the function, and turn its graph into the one that a person has in mind. False if there is none."""
        mode.watcher = self
        # It may go on to work out gradients in ways that tensors refuse. Warnings would be of tensors that we made.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            end: Any = node_of(func(*args)[0])
            self.seeds = {end: self.dout.reshape(end.values[0].shape)}
        mode.watcher = None
        try:
            gradients = dict(walk(self.seeds))
        except RuntimeError:  # a value that a rule needs has been lost
            return False
        for node in history(self.seeds):
            if node.op is ops.amax and np.allclose(gradients[node], 0, atol=1e-12):
                node.parents = [None]  # it is subtracted only to keep exp from overflowing
            elif node.op is not None:
                _recognise_activation(node)
        return 0 < len(gradients) <= MOST_STEPS

    def gradients(self, wrong_share: Any = None, nodes: Any = (), position: int = 0) -> dict[str, Array]:
        """Each parameter's gradient, with a mistake made for one input of some nodes."""

        def step(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
            shares = dict(chain_rule(node, grad, values, parents))
            if node in nodes and position in shares:
                out, x, other = values[0], values[1 + position], values[2 - position] if len(values) == 3 else None
                share = wrong_share(Use(node, position, node.op, grad, out, x, other))
                shares[position] = np.broadcast_to(share, np.shape(x)).astype(float)
            return list(shares.items())

        found = dict(walk(self.seeds, None, step))
        return {name: found.get(leaf, np.zeros(self.inputs[name].shape)) for leaf, name in self.leaves.items()}

    def _guesses(self) -> Iterator[tuple[Mistake, Any, int]]:
        """Each mistake, with each group of nodes and each input for which it could have been made."""
        nodes = [node for node in history(self.seeds) if node.op]
        by_place: dict[Any, list[Any]] = defaultdict(list)
        by_op: dict[Any, list[Any]] = defaultdict(list)  # one helper may serve every layer
        for node in nodes[::-1]:
            by_place[node.op, id(getattr(node, "uses", node))].insert(0, node)
            by_op[node.op].insert(0, node)
        groups = list(dict.fromkeys(map(tuple, [*by_place.values(), *by_op.values()])))
        sizes = sorted({n for node in nodes for n in (2, *np.shape(node.values[0])) if n > 1})
        for mistake in CLASSICS + [mistake for n in sizes for mistake in factors(n)] + LAST_RESORTS:
            places = mistake[1].split()
            for group in groups:
                for position, parent in enumerate(group[-1].parents):
                    if parent and (group[-1].op.name in places or (parent in self.leaves and "parameter" in places)):
                        yield mistake, group, position

    def explain(self, report: Report, given: dict[str, Array]) -> None:
        """Add to the report each mistake that gives some of the wrong gradients, and where to look for the others."""
        wrong, right, truth = report.named("failed"), report.named("passed"), self.gradients()
        # A gradient that is only just wrong must be matched far more closely than that.
        limits = {name: min(1e-6, _distance(truth[name], given[name]) / 100) for name in wrong}
        matches = []
        for (mistake, _, words, wrong_share), group, position in self._guesses():
            with contextlib.suppress(Exception):  # the mistake makes no sense there, as when the shapes do not fit
                found = self.gradients(wrong_share, group, position)
                explained = [name for name in wrong if _distance(found[name], given[name]) < limits[name]]
                spoilt = sum(_distance(found[name], truth[name]) > 1e-6 for name in given if name not in explained)
                if any(given[name].any() for name in explained):  # zeros are no evidence
                    matches.append((explained, spoilt, mistake, words, group[0]))
                    report.notes = []
        # The best match explains the most, and changes the fewest of the other gradients.
        for explained, _, mistake, words, node in sorted(matches, key=lambda match: (-len(match[0]), match[1])):
            if names := [name for name in explained if name not in report.mistakes]:
                report.op = report.op or node.op.name
                report.mistakes |= dict.fromkeys(names, mistake)
                yours = f"Your {listed(names)} {'are' if len(names) > 1 else 'is'}"
                report.notes += [f"{yours} what you would get if {words.format(node.op.name)}.", _where(node)]
        if unexplained := [name for name in wrong if name not in report.mistakes]:
            self._locate(report, unexplained, right)

    def _locate(self, report: Report, wrong: list[str], right: list[str]) -> None:
        """One step can be at fault only if every wrong gradient comes back through it, and no right one does."""
        behind: dict[Any, set[str]] = {None: set()}
        suspects = []
        for node in history(self.seeds):
            sources = [behind[parent] for parent in node.parents]
            behind[node] = {self.leaves[node]} if node in self.leaves else set().union(*sources)
            if any(names.issuperset(wrong) and names.isdisjoint(right) for names in sources):
                suspects.append(node)
        steps = list(dict.fromkeys(map(_where, reversed(suspects))))
        if len(steps) == 1 or (steps and right):
            curves = [node for node in suspects if node.op.name in CURVES.split()]  # they are the likeliest
            report.op = report.op or (curves or suspects)[-1].op.name
        if steps:
            report.notes += [f"On the way back to {listed(wrong)}, look for the first wrong step", *steps[:6]]


def _recognise_activation(node: Any) -> None:
    """If the last few ops computed an activation of one earlier value, make this node that activation."""
    sources = set(node.parents) - {None}
    for _ in range(8):
        newest = max(sources, key=lambda source: source.time)
        x = newest.values[0] if newest.op else array_of(newest.tensor())
        if len(sources) == 1 and 1e-12 < _distance(x, node.values[0]) < np.inf:
            for activation in ACTIVATIONS[: 4 + 2 * np.ndim(x)]:  # a softmax needs its axis
                twin: Any = node_of(activation(wrap(x, newest)))
                if _distance(twin.values[0], node.values[0]) < 1e-12:
                    node.op, node.values, node.options, node.parents = twin.op, twin.values, twin.options, twin.parents
                    if newest not in twin.parents:  # the minus sign's node must be older than the sigmoid's
                        twin.parents[0].time = node.time - 0.5
                    return
        sources = (sources | set(newest.parents)) - {newest, None}
        if newest.op is None or not sources:
            return


def _distance(a: Array, b: Array) -> float:
    return relative_error(a, b) if np.shape(a) == np.shape(b) else np.inf


def _where(node: Any) -> str:
    return f"    at {node.op.name}, in: {node.line}" if node.line else f"    at {node.op.name}"
