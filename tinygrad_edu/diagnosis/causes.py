"""The causes that show over a whole run. Each is a function that yields its evidence, earliest first."""

from collections.abc import Iterable, Iterator
from statistics import median

from .records import Finding, Layer, Parameter, Run

Findings = Iterator[Finding]


def no_zero_grad(run: Run) -> Findings:
    for p in run.parameters:
        if p.stale_updates >= 2 and p.stale_updates >= p.updates / 2:
            evidence = f"{p.stale_updates} of {p.updates} updates of {p.name} used gradients left from earlier ones."
            remedy = "backward() adds to .grad. After each update, call optimizer.zero_grad() or set w.grad = None."
            yield Finding("no zero_grad", run.line, evidence, remedy)


def no_step(run: Run) -> Findings:
    if run.steps >= 20 and not any(p.updates or p.optimised for p in run.parameters):
        evidence = f"After {run.steps} backward passes, no parameter has changed."
        remedy = "Call optimizer.step(), on this model's optimizer. By hand, update in place: w -= lr * w.grad."
        yield Finding("no step", run.line, evidence, remedy)


def identical_units(run: Run) -> Findings:
    """Units that start alike get the same gradient, and stay alike. An output layer's units have different targets."""
    later = run.samples[len(run.samples) // 2]
    for p, layer in list(run.samples[0].layers.items())[:-1]:
        if layer.identical and run.steps >= 10 and later.layers.get(p, layer).identical:
            evidence = f"All its units gave the same output at step 1, and still did at step {later.step}."
            yield Finding("identical units", p.name, evidence, "Start the weights at random, not at one value.", 1)
        if layer.dead > 0.85:  # the layers after it see nothing but their biases
            return


def unscaled_inputs(run: Run) -> Findings:
    for p, layer in run.samples[0].layers.items():
        if layer.inputs > 5:
            evidence = f"Its inputs are typically {layer.inputs:.3g} in size, where weights and rates expect about 1."
            yield Finding("unscaled inputs", p.name, evidence, "Standardise the data: (X - mean) / std.", 1)


def saturated_units(run: Run) -> Findings:
    for step, p, layer in _lasting(run, "saturated", 0.5):
        evidence = f"At step {step}, {layer.saturated:.0%} of its outputs lay where tanh or sigmoid is flat."
        yield Finding("saturated units", p.name, evidence, SMALLER_WEIGHTS, step)


def dead_units(run: Run) -> Findings:
    for step, p, layer in _lasting(run, "dead", 0.85):
        evidence = f"At step {step}, {layer.dead:.0%} of its ReLUs gave 0 for every example, and so had no gradient."
        yield Finding("dead units", p.name, evidence, "Start the biases at 0, and the weights around 0.", step)


def exploding_gradient(run: Run) -> Findings:
    """A gradient may well grow a little on its way back. It matters when the activations have grown too."""
    for step, p, ratio in _flow(run):
        has_grown = any(layer.activations > 30 for layer in run.samples[0].layers.values())
        if ratio > (10 if has_grown else 1000):
            evidence = f"At step {step}, the gradient there was {ratio:.2g} times that at the last layer."
            yield Finding("exploding gradient", p.name, evidence, f"{SMALLER_WEIGHTS} In an RNN, clip it too.", step)


def vanishing_gradient(run: Run) -> Findings:
    for step, p, ratio in _flow(run):
        if ratio < 1e-4 and all(r < 1e-3 for s, q, r in _flow(run) if q is p and step < s <= step + 5):
            evidence = f"At step {step}, the gradient there was {ratio:.2g} times that at the last layer."
            remedy = "Use ReLU and weights near 1/√inputs, fewer layers or skip connections. Through time, use an LSTM."
            yield Finding("vanishing gradient", p.name, evidence, remedy, step)


def learning_rate_too_high(run: Run) -> Findings:
    for sample in run.samples:
        for p, layer in sample.layers.items():
            has_risen = sample.loss > 3 * run.first_loss > 0 and run.last_loss > 3 * run.first_loss
            if layer.update > 0.5 or (has_risen and layer.update):
                evidence = f"By step {sample.step}, one update had moved it by {layer.update:.2g} times its own size."
                remedy = "Divide the learning rate by 10, and again until the loss falls."
                yield Finding("learning rate too high", p.name, f"{evidence} {_progress(run)}", remedy, sample.step - 1)


def learning_rate_too_low(run: Run) -> Findings:
    updates = [max(layer.update for layer in sample.layers.values()) for sample in run.samples if sample.layers]
    updates = list(filter(None, updates))
    if run.steps >= 30 and updates and max(updates) < 2e-3 and run.last_loss > 0.7 * min(run.chance, run.first_loss):
        evidence = f"A typical update moved the weights by {median(updates):.1g} of their size. {_progress(run)}"
        remedy = "Multiply the learning rate by 10, and again until the loss falls."
        yield Finding("learning rate too low", run.line, evidence, remedy, run.steps)


SMALLER_WEIGHTS = "Start with smaller weights, of about 1/√inputs, as nn.Linear does."
# These are faults however well the run went.
MISTAKES = [no_zero_grad, no_step, identical_units]
# These are common in healthy runs too, so they count only in a stuck one. Within a step, each may cause those after it.
CONDITIONS = [
    unscaled_inputs, saturated_units, dead_units, exploding_gradient, vanishing_gradient,
    learning_rate_too_high, learning_rate_too_low,
]  # fmt: skip


def judge(runs: Iterable[Run], slips: Iterable[Finding]) -> list[Finding]:
    """The findings, root cause first. Whatever came after a run's first trouble is folded into it, as a symptom."""
    findings = {slip.cause: slip for slip in slips}
    late = [findings.pop("not finite")] if "not finite" in findings else []
    for run in runs:
        findings = {found.cause: found for found in _first_of_each(MISTAKES, run)} | findings
        is_spoilt = bool(late) and late[0].step in range(run.steps + 2)
        conditions = _first_of_each(CONDITIONS, run) if run.is_stuck else []
        if run.is_stuck and is_spoilt:
            conditions, late = [*late, *conditions] if late[0].step == 1 else [*conditions, *late], []
        roots = [found for found in findings.values() if found.step == 0 and found.cause != "wrong mode"]
        roots += [found for found in findings.values() if found.cause == "identical units"]
        chain = roots[:1] + sorted(conditions, key=lambda found: found.step)
        if chain:
            chain[0].symptoms = chain[0].symptoms or chain[1:]
            findings.setdefault(chain[0].cause, chain[0])
    return sorted([*findings.values(), *late], key=lambda found: (found.cause == "wrong mode", found.step))


def _first_of_each(causes: list, run: Run) -> list[Finding]:  # type: ignore[type-arg]
    return [found for cause in causes if (found := next(cause(run), None))]


def _lasting(run: Run, measure: str, limit: float) -> Iterator[tuple[int, Parameter, Layer]]:
    """The layers whose measure is over a limit for three samples in a row, and not just for one odd batch."""
    for i, sample in enumerate(run.samples):
        for p, layer in sample.layers.items():
            if all(getattr(later.layers.get(p, layer), measure) > limit for later in run.samples[i : i + 3]):
                yield sample.step, p, layer


def _flow(run: Run) -> Iterator[tuple[int, Parameter, float]]:
    """At each sample, each layer's gradient as a multiple of the last layer's."""
    for sample in run.samples:
        layers = list(sample.layers.items())
        for p, layer in layers[:-1]:
            if layers[-1][1].gradient:
                yield sample.step, p, layer.gradient / layers[-1][1].gradient


def _progress(run: Run) -> str:
    return f"In {run.steps} steps the loss went from {run.first_loss:.3g} to {run.last_loss:.3g}."
