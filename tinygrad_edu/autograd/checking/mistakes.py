"""The classic mistakes of a derivation by hand, each as a change to one use of the chain rule."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import ops
from ...ops import Array, Op
from ...tensor import chain_rule


@dataclass
class Use:
    """One use of the chain rule, from `grad` to the share of the input `x`. A mistake changes a part of it."""

    node: Any
    position: int  # of x among the inputs
    op: Op
    grad: Array
    out: Array
    x: Array
    other: Array  # the other input, if there are two

    def share(self, **changes: Any) -> Array:
        """The share that the op's rule gives, once some of the fields above have been changed."""
        step, node, inputs = replace(self, **changes), copy.copy(self.node), self.node.values[1:]
        if len(inputs) == 2:
            inputs[1 - self.position] = step.other
        node.op, inputs[self.position] = step.op, step.x
        return ops.dense(dict(chain_rule(node, step.grad, [step.out, *inputs], node.parents))[self.position])

    def other_a_step_later(self) -> Array:
        """In a loop, the value that the next round uses in its place. After the last round, the one it left behind."""
        made_by = self.node.uses[-1].parents[1 - self.position].uses
        return next(node.values[0] for node in made_by if node.time > self.node.time)

    def one_hot(self) -> Array:
        """Softmax and cross-entropy together have the gradient (P − Y) / m. This is the part −Y / m."""
        return self.grad * self.out if self.op is ops.softmax else self.grad

    def softmax_across(self) -> Array:
        """That gradient, with P normalised along the other axis."""
        (axis,) = self.node.options["dims"]
        return self.one_hot() - self.one_hot().sum(axis, keepdims=True) * ops.softmax(self.x, dims=(1 - axis,))


CURVES = "tanh sigmoid relu maximum where clamp exp log log1p sqrt pow sin cos abs"
SOFTMAX = "softmax log_softmax"
BROADCAST = "add sub mul"
SCALES = "mul div mean parameter"

# A mistake has a name, the ops at which it can be made ("parameter" is any step that ends at one), the words that
# follow "what you would get if" ({} stands for the op), and the share that it gives.
Mistake = tuple[str, str, str, Callable[[Use], Array]]

# Where several give the same numbers, the first is named.
# fmt: off
CLASSICS: list[Mistake] = [
    ("missing 1/m", "mean", "the 1/m of the mean were left out", lambda s: s.share() * s.x.size / s.out.size),
    ("mean for sum", "sum", "the sum were taken for a mean", lambda s: s.share() * s.out.size / s.x.size),
    ("mean for sum", BROADCAST, "a broadcast were undone by a mean", lambda s: s.share() * s.x.size / s.out.size),
    ("wrong axis", BROADCAST, "a broadcast were undone by a sum over all axes", lambda s: s.share().sum()),
    ("wrong axis", "add", "a broadcast were undone along the wrong axis", lambda s: s.share(grad=s.grad.T)),
    ("slope left out", CURVES, "{}'s slope were left out", lambda s: s.grad),
    ("slope twice", CURVES, "{}'s slope were applied twice", lambda s: s.share(grad=s.share())),
    ("input for output", CURVES, "{}'s slope had the input in the place of the output", lambda s: s.share(out=s.x)),
    ("output for input", CURVES, "{}'s slope were taken at its output, not at its input",
        lambda s: s.share(x=s.out, out=s.op(s.out, *s.node.values[2:]))),
    ("wrong slope", "tanh relu", "sigmoid's slope were used for {}'s", lambda s: s.share(op=ops.sigmoid)),
    ("wrong slope", "sigmoid relu", "tanh's slope were used for {}'s", lambda s: s.share(op=ops.tanh)),
    ("wrong slope", CURVES, "{}'s value were used as its slope", lambda s: s.grad * s.out),
    ("wrong slope", "relu", "relu were applied to the gradient itself", lambda s: np.maximum(s.grad, 0)),
    ("wrong slope", "softmax", "softmax had sigmoid's slope", lambda s: s.grad * s.out * (1 - s.out)),
    ("no one-hot", SOFTMAX, "the one-hot labels were not subtracted", lambda s: s.share() - s.one_hot()),
    ("wrong axis", SOFTMAX, "softmax were taken along the wrong axis", Use.softmax_across),
    ("whole columns", SOFTMAX, "1 were subtracted from each label's whole column, as by P[:, y] -= 1",
        lambda s: s.share() - s.one_hot() + s.one_hot().min(0)),
    ("missing transpose", "matmul", "a transpose were missing or extra", lambda s: s.share(other=s.other.T)),
    ("missing transpose", "permute parameter", "the gradient were transposed", lambda s: s.share().T),
    ("input for output", "matmul mul", "the other factor were taken one step too early, as Z for A = f(Z)",
        lambda s: s.share(other=s.node.parents[1 - s.position].values[1])),
    ("off by one", "matmul mul", "the other factor were taken from one step later in the loop",
        lambda s: s.share(other=s.other_a_step_later())),
    ("= for +=", "index", "a repeated index kept just one of its gradients (use np.add.at)",
        lambda s: ops.assign(0 * s.x, s.grad, *s.node.values[2:])),
    ("= for +=", "parameter", "each use overwrote the gradient of the others, with = for +=",
        lambda s: s.share() * (s.node is s.node.uses[0])),
    ("= for +=", "parameter", "only its last use counted", lambda s: s.share() * (s.node is s.node.uses[-1])),
    ("sign flipped", "neg sub div", "the minus sign in {}'s slope were lost", lambda s: -s.share()),
    ("sign flipped", "parameter", "the sign were flipped", lambda s: -s.share()),
    ("missing factor", "pow", "the exponent were not brought down as a factor", lambda s: s.share() / s.other),
    ("dropped branch", f"{BROADCAST} div matmul", "a branch through {} were dropped or overwritten", lambda s: 0),
]
LAST_RESORTS: list[Mistake] = [
    ("missing factor", "mul div", "the other operand of {} were left out", lambda s: s.share(other=1)),
    ("upstream gradient ignored", f"{CURVES} {BROADCAST} matmul", "the gradient that reaches {} were ignored",
        lambda s: s.share(grad=np.ones_like(s.grad))),
]
# fmt: on


def factors(n: int) -> Iterator[Mistake]:
    too_large, too_small = ("missing 1/m", "extra 1/m") if n > 2 else ("factor of 2", "factor of 2")
    yield too_large, SCALES, f"a factor of 1/{n} were left out", lambda s: s.share() * n
    yield too_small, SCALES, f"there were a factor of 1/{n} too many", lambda s: s.share() / n
