"""The causes, each with its evidence and its remedy, and how they are put in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..tensor import array_of
from ..tensor.errors import users_line
from ..tensor.modes import mode
from .records import BatchNorm, Finding, Layer, Parameter, Run, unit_axis, weight_of

DEAD, SATURATED = 0.85, 0.5  # the shares of a layer beyond which it is called so
# A kernel or a ranking loss puts the differences of all pairs through one of these. An error is not treated so.
ON_PAIRS = {ops.exp, ops.sigmoid, ops.softplus, ops.relu, ops.clamp, ops.maximum}

# Slips, which show in an op or two


def broadcast(op: ops.Op, inputs: Sequence[Any], result: Any) -> Finding | None:
    """A column met a row. It counts only if the square is then summed up whole, as in a loss or an accuracy."""
    pairs_them_up = op in (ops.sub, ops.mul, ops.equal, ops.not_equal)
    if pairs_them_up and result.ndim == 2 and (n := len(result)) > 1:
        a, b = map(array_of, inputs)
        if {np.shape(a), np.shape(b)} == {(n, 1), (n,)} and not np.may_share_memory(a, b):  # x[:, None] - x is meant
            evidence = f"Shapes {a.shape} and {b.shape} made {(n, n)}: every prediction met every target."
            return Finding("broadcast", users_line(), evidence, "Give both one shape, with .squeeze(1) or [:, None].")
    return None


def is_square(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and value.shape[0] == value.shape[1]


def softmax_over_the_batch(node: Any) -> Finding | None:
    """A layer's output was normalised down its columns, by softmax or by a sum of exponentials."""
    is_softmax = node.op in (ops.softmax, ops.log_softmax) or (node.op is ops.sum and node.parents[0].op is ops.exp)
    if is_softmax and node.options["dims"] == (0,):
        source, shape = node.parents[0], node.values[1].shape
        while source.op in (ops.exp, ops.add, ops.sub, ops.div, ops.relu):
            source = next(filter(None, source.parents))
        if len(shape) == 2 and shape[1] > 1 and weight_of(source) and unit_axis(source) == -1:
            evidence = f"It ran along dim 0 of shape {shape}, so the {shape[0]} examples compete, and not the classes."
            return Finding("softmax over the batch", users_line(), evidence, "Use dim=1, or dim=-1.")
    return None


def noisy_layer(op: ops.Op) -> str:
    """If this op belongs to dropout or batch norm in training mode, which of them."""
    is_batch_norm = mode.call and issubclass(mode.call[1], BatchNorm) and mode.call[0]().training
    if is_batch_norm:
        return "Batch norm"
    return "Dropout" if op is ops.draw_dropout else ""


def scored_in_training_mode(layer: str, op: ops.Op, inputs: Sequence[Any], result: Any) -> Finding | None:
    """An accuracy, or under no_grad a prediction or a loss. It counts only if no backward pass follows."""
    are_paired = op in (ops.equal, ops.sub) and all(getattr(x, "shape", None) == result.shape for x in inputs)
    is_score = are_paired or op in (ops.argmax, ops.mean_bce_with_logits) or "entropy" in op.name
    is_in_a_model = mode.call and not mode.call[1].__name__.endswith("Loss")
    if is_score and not is_in_a_model and (op is ops.equal or not mode.recording):
        remedy = "Call model.eval() first, and model.train() after. Give F.dropout training=self.training."
        return Finding("wrong mode", users_line(), f"{layer} was in training mode during this evaluation.", remedy)
    return None


# Causes that show over a run. Each yields its evidence, earliest first.


def no_zero_grad(run: Run) -> Iterator[Finding]:
    for p in run.parameters:
        if p.stale_updates >= 2 and p.stale_updates >= p.updates / 2:
            evidence = f"{p.stale_updates} of {p.updates} updates of {p.name} used gradients left from earlier ones."
            remedy = "backward() adds to .grad. After each update, call optimizer.zero_grad() or set w.grad = None."
            yield Finding("no zero_grad", run.line, evidence, remedy)


def no_step(run: Run) -> Iterator[Finding]:
    has_gradients = all(layer.gradient for layer in run.samples[0].layers.values())
    if run.steps >= 10 and has_gradients and not any(p.updates for p in run.parameters):
        evidence = f"After {run.steps} backward passes, no parameter has changed."
        remedy = "Call zero_grad(), backward(), then step() on this model's optimizer. By hand: w -= lr * w.grad."
        yield Finding("no step", run.line, evidence, remedy)


def identical_units(run: Run) -> Iterator[Finding]:
    """Units that start alike get the same gradient, and stay alike. An output layer's units have different targets."""
    later = run.samples[len(run.samples) // 2]
    for p, layer in list(run.samples[0].layers.items())[:-1]:
        if layer.identical and run.steps >= 10 and later.layers.get(p, layer).identical:
            evidence = f"All its units gave the same output at step 1, and still did at step {later.step}."
            yield Finding("identical units", p.name, evidence, "Start the weights at random, not at one value.")
        if layer.dead == 1:  # the layers after it see nothing but their biases
            return


def trained_in_eval_mode(run: Run) -> Iterator[Finding]:
    for step, _, _ in _layers_where(run, lambda layer: layer.is_evaluating and layer.update and not run.has_rival, 1):
        evidence = f"At step {step} the model was being trained with dropout or batch norm in eval mode."
        yield Finding("wrong mode", run.line, evidence, "Call model.train() after each evaluation.")


def unscaled_inputs(run: Run) -> Iterator[Finding]:
    for p, layer in run.samples[0].layers.items():
        if layer.inputs > 5:
            evidence = f"Its inputs are typically {layer.inputs:.3g} in size, where weights and rates expect about 1."
            yield Finding("unscaled inputs", p.name, evidence, "Standardise the data: (X - mean) / std.", 1)


def saturated_units(run: Run) -> Iterator[Finding]:
    for step, p, layer in _layers_where(run, lambda layer: layer.saturated > SATURATED):
        evidence = f"At step {step}, {layer.saturated:.0%} of its outputs lay where tanh or sigmoid is flat."
        yield Finding("saturated units", p.name, evidence, SMALLER_WEIGHTS, step)


def dead_units(run: Run) -> Iterator[Finding]:
    for step, p, layer in _layers_where(run, lambda layer: layer.dead > DEAD):
        evidence = f"At step {step}, {layer.dead:.0%} of its ReLUs gave 0 for every example, and so had no gradient."
        yield Finding("dead units", p.name, evidence, "Start the biases at 0, and the weights around 0.", step)


def exploding_gradient(run: Run) -> Iterator[Finding]:
    """A gradient may well grow a little on its way back. It matters when the activations have grown too."""
    has_grown = any(layer.activations > 30 for layer in run.samples[0].layers.values())
    for step, p, layer in _layers_where(run, lambda layer: layer.flow > (10 if has_grown else 1000), lasting=1):
        evidence = f"At step {step}, the gradient there was {layer.flow:.3g} times that at the last layer."
        yield Finding("exploding gradient", p.name, evidence, f"{SMALLER_WEIGHTS} In an RNN, clip it too.", step)


def vanishing_gradient(run: Run) -> Iterator[Finding]:
    for step, p, layer in _layers_where(run, lambda layer: layer.flow < 1e-4):
        evidence = f"At step {step}, the gradient there was {layer.flow:.2g} times that at the last layer."
        remedy = "Use ReLU with nn.init.kaiming_normal_, or fewer layers. Through time, use an LSTM or fewer steps."
        yield Finding("vanishing gradient", p.name, evidence, remedy, step)


def learning_rate_too_high(run: Run) -> Iterator[Finding]:
    """Large updates, which threw the loss up or left the units numb. Each came before the sample that shows it."""
    start = max(run.first_loss, run.baseline)
    is_numb = any(layer.dead > DEAD or layer.saturated > SATURATED for layer in run.samples[-1].layers.values())
    has_done_harm = is_numb or any(not sample.loss < start + abs(start) for sample in run.samples)
    large = 0.03 if run.last_loss > 3 * abs(start) else 0.3
    for step, p, layer in _layers_where(run, lambda layer: has_done_harm and layer.update > large, lasting=1):
        evidence = f"By step {step}, one update had moved it by {layer.update:.2g} times its own size."
        yield Finding("learning rate too high", p.name, evidence, f"Divide {TUNE}", max(1, step - 1))


def learning_rate_too_low(run: Run) -> Iterator[Finding]:
    largest = max((layer.update for sample in run.samples for layer in sample.layers.values()), default=0)
    if run.steps >= 30 and 0 < largest < 2e-3:
        evidence = f"In {run.steps} steps, no update moved a layer's weights by more than {largest:.1g} of their size."
        yield Finding("learning rate too low", run.line, evidence, f"Multiply {TUNE}", run.steps)


TUNE = "the learning rate by 10, and again until the loss falls."
SMALLER_WEIGHTS = "Start with smaller weights, of about 1/sqrt(inputs), as nn.Linear does."
# These are faults however well the run went.
MISTAKES = [no_zero_grad, identical_units, no_step, trained_in_eval_mode]
# These are common in healthy runs too, so they count only in a stuck one. Within a step, each may cause those after it.
CONDITIONS = [unscaled_inputs, saturated_units, dead_units, exploding_gradient, vanishing_gradient]
CONDITIONS += [learning_rate_too_high, learning_rate_too_low]


def judge(runs: Iterable[Run], slips: dict[str, Finding]) -> list[Finding]:
    """The findings, root cause first. Whatever came after a run's first trouble is folded into it, as a symptom."""
    findings = dict(slips)
    for run in runs:
        troubles = [slip for slip in slips.values() if (run.is_spoilt if slip.cause == "not finite" else run.is_stuck)]
        for cause in MISTAKES + CONDITIONS if run.is_stuck else MISTAKES:
            troubles += list(cause(run))[:1]
        troubles.sort(key=_order)
        for found in troubles:
            if found is troubles[0] or found.step == 0:
                findings.setdefault(found.cause, found)
            elif not found.cause.startswith("learning rate"):  # large or small updates are not then the rate's fault
                troubles[0].symptoms.append(found)
    folded = [symptom for found in findings.values() for symptom in found.symptoms]
    return sorted((found for found in findings.values() if found not in folded), key=_order)


def _order(found: Finding) -> tuple[bool, int, bool]:
    """A wrong mode causes none of the others. Within a step, a NaN comes of whatever else was wrong."""
    return found.cause == "wrong mode", found.step, found.cause == "not finite"


def _layers_where(run: Run, test: Callable[[Layer], Any], lasting: int = 3) -> Iterator[tuple[int, Parameter, Layer]]:
    """The layers that pass a test for some samples in a row, so that one odd batch raises no alarm."""
    for i, sample in enumerate(run.samples):
        for p, layer in sample.layers.items():
            if all(test(later.layers.get(p, layer)) for later in run.samples[i : i + lasting]):
                yield sample.step, p, layer
