"""The watcher. It looks briefly at every op and backward pass, and closely at some of the passes."""

import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..autograd.anomaly import Relay, advice, worst
from ..nn import BatchNorm1d, BatchNorm2d, Dropout
from ..ops import Array, Op
from ..tensor import Node, Parents, Shares, StepFunction, Tensor, array_of, grad_of, history, node_of
from ..tensor.errors import users_frame, users_line
from ..tensor.modes import Gradients, Watcher, mode
from ..variables import calls, find_names
from . import measuring, slips
from .records import Finding, Parameter, Run, Sample, norm

MOST_RUNS = 20
BATCH_NORMS = BatchNorm1d, BatchNorm2d


class Recorder(Relay):
    def __init__(self, outer: Watcher | None) -> None:
        super().__init__(outer)
        self.runs: dict[tuple[str, Parameter], Run] = {}
        self.parameters: weakref.WeakKeyDictionary[Any, Parameter] = weakref.WeakKeyDictionary()  # by leaf
        self.optimised: dict[int, Parameter] = {}
        self.found: dict[str, Finding] = {}  # the first of each cause
        self.latest = Run("", math.inf)
        # Suspicions, each waiting for what comes next.
        self.square: Finding | None = None
        self.first_bad: Finding | None = None
        self.noisy: tuple[Finding, Any] | None = None  # and the outermost module call that it was in
        self.scored: tuple[Finding, Any] | None = None

    def note(self, finding: Finding | None) -> None:
        if finding:
            self.found.setdefault(finding.cause, finding)

    # Ops

    def saw(self, op: Op, inputs: Sequence[Any], result: Tensor) -> None:
        node = node_of(result)
        if node:
            node.line = users_line()
            self.note(slips.softmax_over_the_batch(node))
        if not op.view and (made := worst(result)):
            is_passed_on = self.first_bad is not None and any(map(worst, inputs))
            if not is_passed_on:
                self.first_bad = slips.not_finite(op, inputs, made, self.latest.steps + 1)
            if node and not result.ndim:
                self.note(self.first_bad)
        if self.square and result.shape != (shape := np.shape(array_of(inputs[0]))) and shape == shape[:1] * 2:
            self.note(None if result.ndim else self.square)
            self.square = None
        self.square = self.square or slips.broadcast(op, inputs, result)
        self.follow_mode(op, inputs, result)
        self.outer.saw(op, inputs, result)

    def follow_mode(self, op: Op, inputs: Sequence[Any], result: Tensor) -> None:
        """Evaluation is a forward pass that is scored, and that no backward pass follows."""
        call = outermost = mode.call
        while outermost and outermost[2]:
            outermost = outermost[2]
        is_batch_norm = (
            call and issubclass(call[1], BATCH_NORMS) and call[0]().training and mode.recording == bool(node_of(result))
        )
        if op is ops.draw_dropout or is_batch_norm:
            if self.scored and self.scored[1] is not outermost:
                self.note(self.scored[0])
            evidence = f"{'Batch norm' if is_batch_norm else 'Dropout'} was training while the model was evaluated."
            remedy = "Call model.eval() first, and model.train() after. Give F.dropout training=self.training."
            self.noisy = Finding("wrong mode", "", evidence, remedy), outermost
        elif self.noisy and outermost is not self.noisy[1] and slips.is_score(op, inputs, result):
            self.noisy[0].where, self.scored, self.noisy = users_line(), self.noisy, None

    # Backward passes and updates

    def backward(self, run_pass: Callable[..., Gradients], seeds: dict[Any, Array], step: StepFunction) -> Gradients:
        self.noisy = self.scored = self.square = None
        loss = next(iter(seeds))
        is_training = not mode.recording and loss.op is not None and np.size(seeds[loss]) == 1
        if not is_training:  # it is a part of the forward pass, or of a Jacobian
            return self.outer.backward(run_pass, seeds, step)
        nodes = history(seeds)
        run = self.run_of(nodes)
        if run is None or not isinstance(loss.values[0], np.ndarray | np.generic):
            return self.outer.backward(run_pass, seeds, step)
        run.steps += 1
        run.losses.append(loss.values[0].item())
        # Samples thin out as a run goes on: a million steps leave about 250.
        is_sampled = len(run.losses) > run.steps // 20
        layers = measuring.measure(nodes, self.parameters) if is_sampled else {}

        def watched(node: Any, grad: Array, values: list[Any], parents: Parents) -> Shares:
            shares = step(node, grad, values, parents)
            if is_sampled and (weight := measuring.weight_of(node)):
                earliest = shares[0][1][0] if node.op in measuring.RECURRENT else grad
                layers[self.parameters[weight]].gradient = norm(earliest)
            if "not finite" not in self.found and any(worst(share) for _, share in shares):
                evidence = f"The gradient of {node.op.name} was not finite at step {run.steps}, though the loss was."
                remedy = advice(node.op, values[1:]).replace("\n", " ")
                self.note(Finding("not finite", node.line or run.line, evidence, remedy, run.steps))
            return shares

        if is_sampled:
            run.samples.append(Sample(run.steps, sum(run.losses) / len(run.losses), layers))
            self.check_training_mode(nodes, run)
            run.losses = []
            for parameter in run.parameters:
                parameter.change = 0
        return self.outer.backward(run_pass, seeds, watched)

    def run_of(self, nodes: list[Node]) -> Run | None:
        """Find the run that this pass belongs to, and bring its parameters up to date."""
        leaves = [node for node in nodes if node.op is None and node.tensor() is not None]
        if not leaves:
            return None
        line = users_line()
        if len(leaves) == len(self.latest.parameters) and line == self.latest.line:
            # A loop may make its leaves anew at each step, as w = (w - lr * w.grad).detach().requires_grad_() does.
            for leaf, before in zip(leaves, self.latest.parameters, strict=True):
                if leaf not in self.parameters and before.passes == 1 and before.weights.shape == leaf.tensor().shape:
                    self.parameters[leaf], before.tensor, before.passes = before, leaf.handle, 0
        parameters = self.records_of(leaves, nodes)
        for parameter in parameters:
            parameter.passes += 1
            was_updated = self.look_at(parameter)
            grad = grad_of(parameter.tensor())
            parameter.is_stale = grad is not None and (was_updated or parameter.is_stale) and grad.any()
        if (line, parameters[0]) not in self.runs:
            if len(self.runs) == MOST_RUNS:
                del self.runs[min(self.runs, key=lambda key: self.runs[key].steps)]
            self.runs[line, parameters[0]] = Run(line, measuring.chance(nodes))
        self.latest = self.runs[line, parameters[0]]
        self.latest.parameters = parameters
        return self.latest

    def records_of(self, leaves: list[Any], nodes: list[Node]) -> list[Parameter]:
        if new := [leaf for leaf in leaves if leaf not in self.parameters]:
            names = find_names(users_frame()[0], {}, nodes)
            for leaf in new:
                weights = np.array(array_of(leaf.tensor()))
                name = names.get(id(leaf), f"the parameter of shape {weights.shape}")
                self.parameters[leaf] = Parameter(name, leaf.handle, weights)
        return [self.parameters[leaf] for leaf in leaves]

    def look_at(self, parameter: Parameter) -> bool:
        with np.errstate(all="ignore"):
            return parameter.tensor() is not None and parameter.compare(array_of(parameter.tensor()))

    def optimising(self, tensors: list[Tensor]) -> None:
        parameters = self.records_of(list(filter(None, map(node_of, tensors))), [])
        for parameter in parameters:
            parameter.optimised += 1
        missed = [p.name for p in parameters if p.optimised == 10 and not p.passes]
        if missed:
            evidence = f"The optimizer holds {len(missed)} parameters that no gradient reached in 10 steps."
            remedy = "Use them in the forward pass, with no .detach(), .data, tg.tensor(...) or no_grad after them."
            self.note(Finding("no gradient", ", ".join(missed[:4]), evidence, remedy))
        self.outer.optimising(tensors)

    def check_training_mode(self, nodes: list[Node], run: Run) -> None:
        """A whole model is in eval mode while it learns. One layer that is held so is taken to be meant."""
        for model in {call[0]() for node in nodes for call in calls(node)[:1]} - {None}:
            if model.training or not any(
                p.change for p in map(self.parameters.get, map(node_of, model.parameters())) if p
            ):
                continue
            for layer in model.modules():
                if isinstance(layer, (Dropout, *BATCH_NORMS)) and not layer.training and getattr(layer, "p", True):
                    evidence = f"{type(layer).__name__} was in eval mode while the model trained, at step {run.steps}."
                    self.note(Finding("wrong mode", run.line, evidence, "Call model.train() after each evaluation."))

    def finish(self) -> None:
        self.note(self.scored and self.scored[0])
        for parameter in self.parameters.values():
            self.look_at(parameter)
