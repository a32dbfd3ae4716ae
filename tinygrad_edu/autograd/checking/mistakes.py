"""Finding the step at which a derivation by hand went wrong, and the mistake that was made there.

We have the graph of the forward pass. So we can make each classic mistake ourselves, at each step,
and see which of them gives the very numbers that were handed in.
"""

import contextlib
import functools
import linecache
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...ops import Array, Op
from ...tensor import Node, Parents, Shares, Tensor, array_of, chain_rule, history, node_of, walk, wrap
from ...tensor.errors import users_frame
from ...tensor.modes import Watcher, mode
from .plain import relative_error
from .report import Report, listed

MOST_STEPS = 1000  # in a graph that is to be searched, since each guess costs a backward pass


@dataclass
class Step:
    """One use of the chain rule, from `grad` to the share of the input `x`. A mistake changes a part of it."""

    node: Any
    position: int  # of x among the inputs
    uses: list[Any]  # all the nodes that the same code made, as in a loop
    op: Op
    grad: Array
    out: Array
    x: Array
    other: Array  # the other input, if there are two

    def share(self, **changes: Any) -> Array:
        """The share that the op's rule gives, once some of the fields above have been changed."""
        step, inputs = replace(self, **changes), self.node.values[1:]
        if len(inputs) == 2:
            inputs[1 - self.position] = step.other
        inputs[self.position] = step.x
        leaf = Node(None, [], {}, (), lambda: None)
        parents = [leaf if i == self.position else None for i in range(len(inputs))]
        node = Node(step.op, [step.out, *inputs], self.node.options, parents, lambda: None)
        return dict(walk({node: step.grad}))[leaf]

    def fed_its_output(self) -> Array:
        return self.share(x=self.out, out=self.op(self.out, *self.node.values[2:]))

    def other_before_activation(self) -> Array:
        return self.node.parents[1 - self.position].values[1]

    def other_a_step_later(self) -> Array:
        """In a loop, the value that the next round uses in its place. After the last round, the one it left behind."""
        made_by = self.uses[-1].parents[1 - self.position].uses
        return next(node.values[0] for node in made_by if node.time > self.node.time)

    def assigned(self) -> Array:
        """Where an index names an element twice, only the last of its gradients is kept."""
        share = np.zeros(self.x.shape)
        share[tuple(self.node.values[2:])] = self.grad
        return share

    def one_hot(self) -> Array:
        """Softmax and cross-entropy together have the gradient (P − Y) / m. This is the part −Y / m."""
        return self.grad * self.out if self.op is ops.softmax else self.grad

    def probabilities(self) -> Array:
        return self.share() - self.one_hot()

    def probabilities_across(self) -> Array:
        """The part P / m, with P normalised along the other axis."""
        (axis,) = self.node.options["dims"]
        return -self.one_hot().sum(axis, keepdims=True) * ops.softmax(self.x, dims=(1 - axis,))


class Mistake(NamedTuple):
    name: str
    at: str  # the ops at which it can be made. "parameter" is any step that ends at one
    words: str  # they follow "what you would get if", and {} stands for the op
    share: Callable[[Step], Array]


CURVES = "tanh sigmoid relu exp log log1p sqrt pow sin cos abs"
SOFTMAX = "softmax log_softmax"
BROADCAST = "add sub mul"
SCALES = "mul div mean parameter"

# Where several give the same numbers, the first is named.
# fmt: off
CLASSICS = [
    Mistake("missing 1/m", "mean", "the 1/m of the mean were left out", lambda s: s.share() * s.x.size / s.out.size),
    Mistake("mean for sum", "sum", "the sum were taken for a mean", lambda s: s.share() * s.out.size / s.x.size),
    Mistake("mean for sum", BROADCAST, "a broadcast were undone by a mean, not by a sum",
            lambda s: s.share() * s.x.size / s.out.size),
    Mistake("wrong axis", BROADCAST, "a broadcast were undone by a sum over all axes",
            lambda s: np.full(s.x.shape, s.share().sum())),
    Mistake("wrong axis", "add", "a broadcast were undone along the wrong axis", lambda s: s.share(grad=s.grad.T)),
    Mistake("slope left out", CURVES, "{}'s slope were left out", lambda s: s.grad),
    Mistake("slope twice", CURVES, "{}'s slope were applied twice", lambda s: s.share(grad=s.share())),
    Mistake("input for output", CURVES, "{}'s slope had the input in the place of the output",
            lambda s: s.share(out=s.x)),
    Mistake("output for input", CURVES, "{}'s slope were taken at its output, not at its input", Step.fed_its_output),
    Mistake("wrong slope", "tanh relu", "sigmoid's slope were used for {}'s", lambda s: s.share(op=ops.sigmoid)),
    Mistake("wrong slope", "sigmoid relu", "tanh's slope were used for {}'s", lambda s: s.share(op=ops.tanh)),
    Mistake("wrong slope", CURVES, "{}'s value were used as its slope", lambda s: s.grad * s.out),
    Mistake("wrong slope", "relu", "relu were applied to the gradient itself", lambda s: np.maximum(s.grad, 0)),
    Mistake("wrong slope", "softmax", "softmax had sigmoid's slope", lambda s: s.grad * s.out * (1 - s.out)),
    Mistake("no one-hot", SOFTMAX, "the one-hot labels were not subtracted from the probabilities", Step.probabilities),
    Mistake("wrong axis", SOFTMAX, "softmax were taken along the wrong axis",
            lambda s: s.one_hot() + s.probabilities_across()),
    Mistake("whole columns", SOFTMAX, "1 were subtracted from each label's whole column, as by P[:, y] -= 1",
            lambda s: s.one_hot().min(0) + s.probabilities()),
    Mistake("missing transpose", "matmul", "a transpose were missing or extra", lambda s: s.share(other=s.other.T)),
    Mistake("missing transpose", "permute parameter", "the gradient were transposed", lambda s: s.share().T),
    Mistake("input for output", "matmul mul", "the other factor were taken before its activation, not after",
            lambda s: s.share(other=s.other_before_activation())),
    Mistake("off by one", "matmul mul", "the other factor were taken from one step later in the loop",
            lambda s: s.share(other=s.other_a_step_later())),
    Mistake("= for +=", "index", "a repeated index kept just one gradient (use np.add.at)", Step.assigned),
    Mistake("= for +=", "parameter", "each use overwrote the gradient of the others, with = for +=",
            lambda s: s.share() * (s.node is s.uses[0])),
    Mistake("= for +=", "parameter", "only its last use counted", lambda s: s.share() * (s.node is s.uses[-1])),
    Mistake("sign flipped", "neg sub div", "the minus sign in {}'s slope were lost", lambda s: -s.share()),
    Mistake("sign flipped", "parameter", "the sign were flipped", lambda s: -s.share()),
    Mistake("missing factor", "pow", "the exponent were not brought down as a factor", lambda s: s.share() / s.other),
    Mistake("dropped branch", "add sub mul div matmul", "a branch that comes back through {} were dropped",
            lambda s: s.share() * 0),
]
LAST_RESORTS = [
    Mistake("missing factor", "mul div", "the other operand of {} were left out", lambda s: s.share(other=1)),
    Mistake("upstream gradient ignored", f"{CURVES} {BROADCAST} matmul", "the gradient that reaches {} were ignored",
            lambda s: s.share(grad=np.ones_like(s.grad))),
]
# fmt: on


def _factors(n: int) -> list[Mistake]:
    too_large, too_small = ("missing 1/m", "extra 1/m") if n > 2 else ("factor of 2", "factor of 2")
    return [
        Mistake(too_large, SCALES, f"a factor of 1/{n} were left out", lambda s: s.share() * n),
        Mistake(too_small, SCALES, f"there were a factor of 1/{n} too many", lambda s: s.share() / n),
    ]


class ArrayLike(Tensor):
    """A tensor whose methods mean what a NumPy array's do, where homework often relies on that."""

    def dot(self, other: Any) -> Any:
        return self @ other

    def copy(self) -> Any:
        return self.clone()

    def max(self, *args: Any, **options: Any) -> Any:
        return self.amax(*args, **options)


# A person takes each of these as one step, however many NumPy calls it is written with.
ACTIVATIONS: list[Callable[[Any], Any]] = [ops.sigmoid, ops.tanh, ops.relu]
ACTIVATIONS += [functools.partial(op, dims=(axis,)) for axis in (0, 1) for op in (ops.softmax, ops.log_softmax)]


class Trace(Watcher):
    """The graph of a NumPy function, made by running it on tensors."""

    def __init__(self, parameters: dict[str, Array], dout: Array) -> None:
        self.inputs = {name: self.tensor(x).requires_grad_() for name, x in parameters.items()}
        self.leaves: dict[Any, str] = {node_of(x): name for name, x in self.inputs.items()}
        self.dout = dout
        self.places: dict[Any, list[Any]] = defaultdict(list)  # the nodes that each place in the code made

    def tensor(self, array: Array) -> Any:
        tensor = wrap(np.array(array))
        tensor.__class__ = ArrayLike
        return tensor

    def saw(self, op: Op, inputs: Any, result: Tensor) -> None:
        """The engine shows us each op, as it does to `detect_anomaly`."""
        result.__class__ = ArrayLike
        node: Any = node_of(result)
        if node is not None:
            frame, _ = users_frame()
            node.line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
            calls = tuple((frame.f_code, frame.f_lasti) for frame, _ in traceback.walk_stack(sys._getframe()))
            node.uses = self.places[calls]
            node.uses.append(node)

    def record(self, call: Callable[[], Any], expected: Array) -> bool:
        """Run the function. Is there now a graph that ends in the output that it gives on arrays?"""
        mode.watcher = self
        with contextlib.suppress(Exception):  # it may go on to work out gradients, in ways that tensors refuse
            call()
        mode.watcher = None
        for node in sorted((uses[-1] for uses in self.places.values()), key=lambda node: -node.time):
            if node.values[0].size == self.dout.size and _same(node.values[0].ravel(), np.ravel(expected)):
                self.seeds = {node: self.dout.reshape(node.values[0].shape)}
                return len(history([node])) <= MOST_STEPS and self._simplify()
        return False

    def _simplify(self) -> bool:
        """Turn the graph into the one that a person has in mind. False if it has no backward pass."""
        try:
            gradients = dict(walk(self.seeds))
        except RuntimeError:  # the function overwrote a value that a rule needs
            return False
        for node in history(self.seeds):
            if node.op is ops.amax and np.allclose(gradients[node], 0, atol=1e-12):
                node.parents = [None]  # it is subtracted only to keep exp from overflowing
            elif node.op is not None:
                _recognise_activation(node)
        return True

    def gradients(self, mistake: Mistake | None = None, uses: Any = (), position: int = 0) -> dict[str, Array]:
        """Each parameter's gradient, with a mistake made for one input of some nodes."""

        def step(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
            shares = dict(chain_rule(node, grad, values, parents))
            if mistake and node in uses and position in shares:
                out, x, other = values[0], values[1 + position], values[2 - position] if len(values) == 3 else None
                share = mistake.share(Step(node, position, uses, node.op, grad, out, x, other))
                shares[position] = np.zeros(np.shape(x)) + share
            return list(shares.items())

        found = dict(walk(self.seeds, None, step))
        return {name: found.get(leaf, np.zeros(self.inputs[name].shape)) for leaf, name in self.leaves.items()}

    def _guesses(self) -> Iterator[tuple[Mistake, list[Any], int]]:
        """Each mistake, with each group of nodes and each input for which it could have been made."""
        nodes = [node for node in history(self.seeds) if node.op]
        by_place, by_op = defaultdict(list), defaultdict(list)
        for node in nodes:
            by_place[node.op, id(getattr(node, "uses", node))].append(node)
            by_op[node.op].append(node)
        groups = sorted(by_place.values(), key=lambda uses: -uses[-1].time)
        groups += [uses for uses in by_op.values() if uses not in groups]  # one helper may serve every layer
        sizes = {n for node in nodes for n in (2, *np.shape(node.values[0])) if n > 1}
        for mistake in CLASSICS + [mistake for n in sorted(sizes) for mistake in _factors(n)] + LAST_RESORTS:
            for uses in groups:
                for position, parent in enumerate(uses[-1].parents):
                    is_for_parameter = parent in self.leaves and "parameter" in mistake.at
                    if parent and (is_for_parameter or uses[-1].op.name in mistake.at.split()):
                        yield mistake, uses, position

    def explain(self, report: Report, given: dict[str, Array]) -> None:
        """Add to the report each mistake that gives some of the wrong gradients, and where to look for the others."""
        wrong, right, truth = report.named("failed"), report.named("passed"), self.gradients()
        # A gradient that is only just wrong must be matched far more closely than that.
        limits = {name: min(1e-5, _distance(truth[name], given[name]) / 100) for name in wrong}
        matches = []
        for mistake, uses, position in self._guesses():
            with contextlib.suppress(Exception):  # the mistake makes no sense there, as when the shapes do not fit
                found = self.gradients(mistake, uses, position)
                explained = [name for name in wrong if _distance(found[name], given[name]) < limits[name]]
                spoilt = sum(_distance(found[name], truth[name]) > 1e-5 for name in right)
                if any(given[name].any() for name in explained):  # zeros are no evidence
                    matches.append((explained, spoilt, mistake, uses[-1]))
        # The best match explains the most, and spoils the fewest gradients that are in fact right.
        chosen = []
        for explained, _, mistake, node in sorted(matches, key=lambda match: (-len(match[0]), match[1])):
            if names := [name for name in explained if name in wrong]:
                wrong = [name for name in wrong if name not in names]
                chosen.append((node, names, mistake))
        if chosen:
            report.notes = []
        for node, names, mistake in sorted(chosen, key=lambda choice: -choice[0].time):
            report.op = report.op or node.op.name
            report.mistakes |= dict.fromkeys(names, mistake.name)
            yours = f"Your {listed(names)} {'are' if len(names) > 1 else 'is'}"
            report.notes += [f"{yours} what you would get if {mistake.words.format(node.op.name)}.", _where(node)]
        if wrong:
            self._locate(report, wrong, right)

    def _locate(self, report: Report, wrong: list[str], right: list[str]) -> None:
        """A step can be at fault only if every wrong gradient comes back through it, and no right one does."""
        behind: dict[Any, set[str]] = {None: set()}
        suspects = []
        for node in history(self.seeds):
            sources = [behind[parent] for parent in node.parents]
            behind[node] = {self.leaves[node]} if node in self.leaves else set().union(*sources)
            if any(names.issuperset(wrong) and names.isdisjoint(right) for names in sources):
                suspects.append(node)
        steps = list(dict.fromkeys(map(_where, reversed(suspects))))
        if len(steps) == 1 or (steps and right):
            activations = [node for node in suspects if node.op.name in CURVES.split()]  # they are the likeliest
            report.op = report.op or (activations or suspects)[-1].op.name
            report.notes += [f"On the way back to {listed(wrong)}, the first wrong step must be", *steps[:6]]


def _recognise_activation(node: Any) -> None:
    """If the last few ops computed an activation of one earlier value, make this node that activation."""
    sources = set(node.parents) - {None}
    for _ in range(8):
        if not sources:
            return
        newest = max(sources, key=lambda source: source.time)
        x = newest.values[0] if newest.op else array_of(newest.tensor())
        if len(sources) == 1 and np.shape(x) == np.shape(node.values[0]) and not _same(x, node.values[0]):
            for activation in ACTIVATIONS[: 3 + 2 * np.ndim(x)]:
                twin: Any = node_of(activation(wrap(x, newest)))
                if _same(twin.values[0], node.values[0]):
                    node.op, node.values, node.options, node.parents = twin.op, twin.values, twin.options, twin.parents
                    return
        if newest.op is None:
            return
        sources = (sources | set(newest.parents)) - {newest, None}


def _distance(a: Array, b: Array) -> float:
    return relative_error(a, b) if np.shape(a) == np.shape(b) else np.inf


def _same(a: Array, b: Array) -> bool:
    return _distance(a, b) < 1e-12


def _where(node: Any) -> str:
    return f"    at {node.op.name}, in: {node.line}" if node.line else f"    at {node.op.name}"
