"""The watcher. It looks briefly at every op and backward pass, and closely at some of the passes."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..autograd.anomaly import AnomalyWatcher, describe, remedy, worst
from ..tensor import Parents, Shares, StepFunction, Tensor, array_of, grad_of, history, node_of
from ..tensor.errors import users_frame, users_line
from ..tensor.modes import Gradients, Watcher, mode
from ..variables import find_names
from . import causes, records
from .records import Finding, Parameter, Run, Sample, norm

MOST_RUNS = 20


class Recorder(AnomalyWatcher):
    def __init__(self, outer: Watcher | None) -> None:
        super().__init__(outer)
        self.runs: dict[tuple[str, Parameter], Run] = {}
        self.latest = Run("", 0, 0)
        self.parameters: weakref.WeakKeyDictionary[Any, Parameter] = weakref.WeakKeyDictionary()  # by leaf
        self.found: dict[str, Finding] = {}  # the first slip of each kind
        # Suspicions, each waiting for what comes next.
        self.square: Finding | None = None  # a broadcast
        self.is_difference = False  # that broadcast was a subtraction
        self.first_nan: Finding | None = None
        self.noisy = ""  # the kind of layer that has been in training mode since the last backward pass
        self.scored: Finding | None = None  # an evaluation after that
        self.is_rebinding = False  # something has been subtracted from a tensor that has its gradient
        self.unreached: dict[Any, Parameter] = {}  # those that had no gradient at some step of their optimizer

    def note(self, finding: Finding | None) -> None:
        if finding:
            self.found.setdefault(finding.cause, finding)

    def alarm(self, what: str, line: str, op: ops.Op, inputs: Sequence[Any]) -> None:
        """A program may make a NaN and then deal with it. So it counts only if it spoils a loss or a gradient."""
        step = self.latest.steps + ("forward" in what)
        is_new = self.first_nan is None or (self.first_nan.step < step and "made" in what)
        if is_new and "not finite" not in self.found:
            evidence = f"At step {step}, {what}. {describe(inputs)}"
            self.first_nan = Finding("not finite", line, evidence, remedy(op), step)

    def saw(self, op: ops.Op, inputs: Sequence[Any], result: Tensor) -> None:
        super().saw(op, inputs, result)
        if node := node_of(result):
            self.note(causes.softmax_over_the_batch(node))
            if self.first_nan and not result.ndim and worst(result):
                self.note(self.first_nan)
        self.follow_square(op, inputs, result)
        if layer := causes.noisy_layer(op):
            self.noisy = layer
            self.note(self.scored)  # the next forward pass has begun, so no backward pass is coming
        elif self.noisy and not self.scored:
            self.scored = causes.scored_in_training_mode(self.noisy, op, inputs, result)
        self.is_rebinding |= op is ops.sub and isinstance(inputs[0], Tensor) and grad_of(inputs[0]) is not None

    def follow_square(self, op: ops.Op, inputs: Sequence[Any], result: Tensor) -> None:
        """See what becomes of a doubtful broadcast."""
        if self.square is None:
            self.square, self.is_difference = causes.broadcast(op, inputs, result), op is ops.sub
        elif any(map(causes.is_square, inputs)):
            if op in (ops.sum, ops.mean, ops.norm) and not result.ndim:  # so it was a loss or an accuracy
                self.note(self.square)
            if not causes.is_square(result) or (self.is_difference and op in causes.ON_PAIRS):
                self.square = None

    def backward(self, run_pass: Callable[..., Gradients], seeds: dict[Any, Any], step: StepFunction) -> Gradients:
        self.noisy, self.scored, self.square = "", None, None
        nodes = history(seeds)
        leaves = [node for node in nodes if node.op is None and node.tensor() is not None]
        loss: Any = nodes[-1].op and nodes[-1].values[0]
        is_training = leaves and not mode.recording and isinstance(loss, np.ndarray | np.generic) and loss.size == 1
        if not is_training:  # it is a part of a forward pass, or of a Jacobian
            return super().backward(run_pass, seeds, step)
        run = self.latest = self.run_of(self.updated_records(leaves, nodes), nodes, loss.item())
        if len(run.losses) > run.steps // 20:  # samples thin out: a million steps leave about 250
            step = self.sample(run, nodes, step)
        gradients = super().backward(run_pass, seeds, step)
        if self.first_nan and any(worst(grad) for node, grad in gradients if node.op is None):
            self.note(self.first_nan)
        return gradients

    def sample(self, run: Run, nodes: list[Any], step: StepFunction) -> StepFunction:
        """Measure each layer. Its gradient is filled in by the step that this returns."""
        layers = records.measure(nodes, self.parameters)
        run.samples.append(Sample(run.steps, sum(run.losses) / len(run.losses), layers))
        run.losses = []
        for parameter in run.parameters:
            parameter.change = 0

        def measured(node: Any, grad: ops.Array, values: list[Any], parents: Parents) -> Shares:
            shares = step(node, grad, values, parents)
            if weight := records.weight_of(node):
                layer = layers[self.parameters[weight]]
                layer.gradient = norm(shares[0][1][0] if node.op in records.RECURRENT else grad)
                layer.flow = layer.gradient / ([*layers.values()][-1].gradient or np.nan)
            return shares

        return measured

    def updated_records(self, leaves: list[Any], nodes: list[Any]) -> list[Parameter]:
        """The record of each leaf, brought up to date."""
        # A loop may make its leaves anew at each step, as w = (w - lr * w.grad).detach().requires_grad_() does.
        for leaf, before in zip(leaves, self.latest.parameters, strict=False):
            if self.is_rebinding and leaf.tensor().shape == before.weights.shape and users_line() == self.latest.line:
                self.parameters.setdefault(leaf, before)
        parameters = self.records_of(leaves, nodes)
        for leaf, parameter in zip(leaves, parameters, strict=True):
            parameter.is_reached, self.is_rebinding = True, False
            was_updated = parameter.compare(array_of(leaf.tensor()))
            grad = grad_of(leaf.tensor())
            parameter.is_stale = grad is not None and (was_updated or parameter.is_stale) and grad.any()
        return parameters

    def records_of(self, leaves: list[Any], nodes: list[Any]) -> list[Parameter]:
        if new := [leaf for leaf in leaves if leaf not in self.parameters]:
            names = find_names(users_frame()[0], {}, nodes)
            for leaf in new:
                weights = np.array(array_of(leaf.tensor()))
                self.parameters[leaf] = Parameter(names.get(id(leaf), f"a tensor of shape {weights.shape}"), weights)
        return [self.parameters[leaf] for leaf in leaves]

    def run_of(self, parameters: list[Parameter], nodes: list[Any], loss: float) -> Run:
        """The run that this pass belongs to, with the pass counted."""
        last_weight = next(filter(None, map(records.weight_of, reversed(nodes))), None)
        key = users_line(), self.parameters[last_weight] if last_weight else parameters[0]  # a new head, a new run
        if key not in self.runs:
            if len(self.runs) == MOST_RUNS:
                del self.runs[min(self.runs, key=lambda other: self.runs[other].steps)]
            self.runs[key] = Run(key[0], loss, -np.inf)
            for parameter in parameters:
                parameter.change = 0  # that was another run's doing
        run = self.runs[key]
        if run.steps < 10:  # one batch could be a lucky one
            run.baseline = max(run.baseline, records.chance(nodes) or run.first_loss)
        is_another_loss = run is not self.latest or len(parameters) != len(run.parameters)
        run.has_rival |= run.steps > 0 and is_another_loss and bool({*parameters} & {*self.latest.parameters})
        run.parameters, run.steps = parameters, run.steps + 1
        run.losses.append(loss)
        return run

    def optimising(self, tensors: list[Tensor]) -> None:
        super().optimising(tensors)
        idle = [node_of(tensor) for tensor in tensors if grad_of(tensor) is None and tensor.requires_grad]
        self.unreached.update(((i, p.name), p) for i, p in enumerate(self.records_of(idle, [])))

    def finish(self) -> None:
        """No more is coming, so settle what was waiting, and look for a last update."""
        self.note(self.scored)
        for leaf, parameter in self.parameters.items():
            if leaf.tensor() is not None:
                parameter.compare(array_of(leaf.tensor()))
        if names := [p.name for p in dict.fromkeys(self.unreached.values()) if not p.is_reached]:
            evidence = f"No backward pass ever reached {len(names)} of the optimizer's parameters."
            advice = "Use them in the loss, with no .detach(), .data, tg.tensor(...) or no_grad on the way."
            self.note(Finding("no gradient", ", ".join(names[:4]), evidence, advice))
