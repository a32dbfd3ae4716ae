"""The checks of exercises 1 to 7. Most compare an answer with autograd, or with finite differences."""

import numbers
import sys

import numpy as np
from marking import Wrong, expect, is_close, part, require

import tinygrad_edu as tg
from tinygrad_edu import testing
from tinygrad_edu.nn import functional as F


def normal(*shapes):
    """The same random arrays every time, so that a mark can be repeated."""
    random = np.random.RandomState(0)
    return [random.standard_normal(shape) for shape in shapes]


def require_gradients(loss, parameters, gradients):
    """Check each gradient against finite differences. `parameters` is a dict, and `loss` takes one like it."""
    require(gradients is not None, "There are no gradients. Is a `return` missing?")
    report = tg.gradcheck(loss, (parameters,), gradient=gradients)
    if missing := report.named("unchecked"):
        raise Wrong(f"There is no gradient for {', '.join(missing)}.")


# 1. The chain rule


def _gradients_of_graph(answer, loss, **names):
    """Go back through the graph as the learner did, and stop at the first gradient that is wrong."""
    given = answer()
    steps = tg.explain(loss, names={"L": loss, **names})
    for name in sorted(names, key=lambda name: max(i for i, step in enumerate(steps) if step.input == name)):
        arriving = [step for step in steps if step.input == name]
        found = given.get(name)
        require(isinstance(found, numbers.Real), f"∂L/∂{name} should be a plain number, not {found!r}.")
        if is_close(found, arriving[0].total):
            continue
        users = " and ".join(step.output for step in arriving)
        if len(arriving) > 1 and any(is_close(found, step.result) for step in arriving):
            advice = f"That is the share from one path alone. {name} is used by {users}, and their shares add up."
        elif is_close(found, sum(step.result / step.upstream for step in arriving)):
            advice = f"That is the slope of one step alone. Multiply it by the gradient of {users}."
        elif is_close(found, sum(step.upstream for step in arriving)):
            advice = f"That is the gradient of {users}. Multiply it by the slope of that step."
        elif is_close(-found, arriving[0].total):
            advice = "Look at its sign."
        else:
            advice = "It is " + " + ".join(f"∂L/∂{step.output} · ∂{step.output}/∂{name}" for step in arriving) + "."
        raise Wrong(f"On the way back from L, the first slip is ∂L/∂{name} = {found:g}. {advice}")


def _leaves(*values):
    return [tg.tensor(float(value), requires_grad=True) for value in values]


@part("A chain")
def chain(answer):
    w, x, y = _leaves(2, 4, 5)
    z = w * x
    e = z - y
    _gradients_of_graph(answer, e**2, w=w, x=x, y=y, z=z, e=e)


@part("A value that is used twice")
def branches(answer):
    a, b, c = _leaves(5, 3, 2)
    u = b * c
    v = a + u
    _gradients_of_graph(answer, u * v, a=a, b=b, c=c, u=u, v=v)


# 2. Logistic regression


def _logistic_gradient(gradient):
    w, X = normal(3, (5, 3))
    y = np.array([1.0, 0, 0, 1, 1])

    def cost(p):
        w, b = p.values()
        z = X @ w + b
        a = 1 / (1 + np.exp(-z))
        return -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a))

    dw, db = gradient(w.copy(), 0.3, X.copy(), y.copy())
    require_gradients(cost, {"w": w, "b": 0.3}, {"w": dw, "b": db})


def _lines_run(gradient, size):
    """How many lines of Python it takes, for this many examples and features. Only a loop makes that grow."""
    w, X = normal(size, (size, size))
    events, earlier = [], sys.gettrace()

    def note(frame, event, _):
        events.append(event)
        return note

    sys.settrace(note)
    try:
        gradient(w, 0.3, X, np.ones(size))
    finally:
        sys.settrace(earlier)
    return events.count("line")


@part("The gradient by loops")
def by_loops(gradient):
    _logistic_gradient(gradient)


@part("The gradient by matrices")
def by_matrices(gradient):
    _logistic_gradient(gradient)
    has_loop = _lines_run(gradient, 200) > _lines_run(gradient, 2) + 100
    require(not has_loop, "The numbers are right, but there is still a loop. Use @ in its place.")


# 3. Softmax and cross-entropy

LABELS = np.array([2, 0, 1, 2])
EXTREME = np.array([[1000.0, 0, -1000], [-1000, -1001, -1002], [0, 0, 0], [-1000, 0, 1000]])


@part("Softmax")
def softmax(answer):
    for shape in (3, 3), (4, 3):  # a slip between the axes raises no error on a square, so it can be named there
        (Z,) = normal(shape)
        found, expected = answer(Z.copy()), tg.tensor(Z).softmax(1).numpy()
        if np.shape(found) == shape and not is_close(found, expected):
            require(not is_close(found.sum(0), np.ones(3)), "Your columns add up to 1, but it is each row that should.")
            require(not is_close(found.sum(), 1), "The whole matrix adds up to 1, but it is each row that should.")
            sums = found.sum(1).round(2).tolist()
            require(
                is_close(found.sum(1), np.ones(len(Z))), f"Your rows add up to {sums}. Did you sum with keepdims=True?"
            )
        expect("the probabilities", found, expected)
    require(
        is_close(answer(EXTREME.copy()), tg.tensor(EXTREME).softmax(1).numpy()),
        "It is right for small scores, but not for scores of ±1000, where exp gives inf or 0. "
        "First subtract from each row its own largest score.",
    )


def _cross_entropy(Z, labels):
    return F.cross_entropy(tg.tensor(Z), tg.tensor(labels)).item()


@part("Cross-entropy")
def cross_entropy(answer):
    (Z,) = normal((4, 3))
    loss = _cross_entropy(Z, LABELS)
    mistakes = {
        "That is the sum over the rows. Take their mean.": 4 * loss,
        "The minus sign is missing.": -loss,
        "Z[:, labels] takes whole columns. Take one number from each row.": (
            -tg.tensor(Z).log_softmax(1).numpy()[:, LABELS].mean()
        ),
    }
    expect("the loss", answer(Z.copy(), LABELS.copy()), loss, mistakes)
    require(
        is_close(answer(EXTREME.copy(), LABELS.copy()), _cross_entropy(EXTREME, LABELS)),
        "It is right for small scores, but not for scores of ±1000, where a probability rounds to 0. "
        "Do not take the log of softmax: log(exp(z) / total) is z − log(total).",
    )


@part("The gradient of the scores")
def cross_entropy_gradient(answer):
    (Z,) = normal((4, 3))
    scores = tg.tensor(Z, requires_grad=True)
    F.cross_entropy(scores, tg.tensor(LABELS)).backward()
    dZ, P = scores.grad.numpy(), tg.tensor(Z).softmax(1).numpy()
    mistakes = {
        "The loss is a mean, so divide by the number of rows.": 4 * dZ,
        "Divide by the number of rows, not of classes.": 4 * dZ / 3,
        "Its sign is flipped.": -dZ,
        "Subtract 1 at each row's label.": P / 4,
        "Subtract 1 at one place in each row, not from whole columns.": (P - 1) / 4,
    }
    expect("dZ", answer(Z.copy(), LABELS.copy()), dZ, mistakes)


# 4. A two-layer network


def _two_layers():
    X, Y, *parameters = normal((6, 3), (6, 2), (3, 4), 4, (4, 2), 2)
    return dict(zip(["W1", "b1", "W2", "b2"], parameters, strict=True)), X, Y


def _copy(parameters):
    return {name: array.copy() for name, array in parameters.items()}


@part("The forward pass")
def forward(answer):
    p, X, _ = _two_layers()
    Z1 = X @ p["W1"] + p["b1"]
    A1, Z2 = answer(p, X)
    expect("A1", A1, np.tanh(Z1), {"tanh is missing.": Z1, "b1 is missing.": np.tanh(Z1 - p["b1"])})
    right = A1 @ p["W2"] + p["b2"]
    mistakes = {"The last layer has no tanh.": np.tanh(right), "b2 is missing.": right - p["b2"]}
    expect("Z2", Z2, right, mistakes)


@part("The backward pass")
def backward(answer):
    parameters, X, Y = _two_layers()

    def loss(p):
        W1, b1, W2, b2 = p.values()
        Z1 = X @ W1 + b1
        A1 = np.tanh(Z1)
        Z2 = A1 @ W2 + b2
        J = np.sum((Z2 - Y) ** 2) / len(X)
        return J

    require_gradients(loss, parameters, answer(_copy(parameters), X.copy(), Y.copy()))


@part("Training")
def training(train):
    X, labels = (tensor.numpy() for tensor in tg.datasets.xor())
    start = dict(zip(["W1", "b1", "W2", "b2"], normal((2, 8), 8, (8, 2), 2), strict=True))
    p = train(_copy(start), X, np.eye(2)[labels])
    still = [name for name in start if is_close(p[name], start[name])]
    require(not still, f"Training did not change {', '.join(still)}. Store each new value in the dict.")
    scores = np.tanh(X @ p["W1"] + p["b1"]) @ p["W2"] + p["b2"]
    require(np.isfinite(scores).all(), "The weights overflowed. Step against the gradient, and scale the step by lr.")
    accuracy = np.mean(scores.argmax(1) == labels)
    require(accuracy >= 0.99, f"It gets {accuracy:.0%} of XOR right. Step against the gradient, scaled by lr.")
    return f"Your network gets {accuracy:.0%} of XOR right, which no linear model can."


# 5. Backpropagation through time


def _states(p, xs):
    Wx, Wh, b = p.values()
    hs = [np.zeros(3)]
    for t in range(len(xs)):
        hs.append(np.tanh(xs[t] @ Wx + hs[t] @ Wh + b))
    return hs


def _rnn(steps):
    *parameters, xs, targets = normal((2, 3), (3, 3), 3, (steps, 2), (steps, 3))
    return dict(zip(["Wx", "Wh", "b"], [array / 2 for array in parameters], strict=True)), xs, targets


@part("The states")
def states(answer):
    p, xs, _ = _rnn(4)
    forgetful = _states(p | {"Wh": np.zeros((3, 3))}, xs)
    mistakes = {"Each step must use the state of the step before.": forgetful}
    expect("the states", answer(p, xs), _states(p, xs), mistakes)


@part("Backpropagation through time")
def through_time(answer):
    parameters, xs, targets = _rnn(4)

    def loss(p):
        hs = _states(p, xs)
        return sum(np.sum((h - target) ** 2) / 2 for h, target in zip(hs[1:], targets, strict=True))

    require_gradients(loss, parameters, answer(_copy(parameters), xs.copy(), targets.copy()))


# 6. An op of your own


def try_rules(op, *inputs):
    """Call each rule once, so that a blank or an error in it is reported as that."""
    out = op.forward(*inputs)
    require(out is not None, f"The forward function of {op.name} gives nothing. Is a `return` missing?")
    for rule in op.rules:
        require(rule(np.ones_like(out), out, *inputs) is not None, f"A rule of {op.name} has no `return`.")


def property_test(op, inputs):
    testing.gradient_test(op, inputs, order=1, examples=20, seed=0)()


@part("Softplus")
def softplus(op):
    x = np.array([-1.0, 0.5, 2.0])
    try_rules(op, x)
    expect("softplus([-1, 0.5, 2])", op.forward(x), np.log(1 + np.exp(x)))
    property_test(op, testing.tensors())
    x = tg.tensor([-1000.0, 1000.0], tg.float64, requires_grad=True)
    y = op(x)
    require(
        is_close(y.tolist(), [0, 1000]), f"softplus(±1000) gives {y.tolist()}, since exp overflows. Try np.logaddexp."
    )
    (slope,) = tg.autograd.grad(y.sum(), x)
    require(is_close(slope.tolist(), [0, 1]), f"The slopes at ±1000 are {slope.tolist()}. Avoid dividing inf by inf.")


@part("Two inputs")
def hypot(op):
    try_rules(op, np.array([3.0, 1.0]), np.array([4.0, 2.0]))
    pairs = testing.broadcastable(testing.AWAY_FROM_ZERO, testing.AWAY_FROM_ZERO)
    property_test(op, pairs)


@part("An op that is not elementwise")
def running_total(op):
    try_rules(op, np.array([1.0, 2.0, 3.0]))
    property_test(op, testing.tensors(testing.shapes(1, 1, 1, 4)))


# 7. Mending a broken run


@part("The mended run")
def mended(run):
    train, test = tg.datasets.digits().split()
    tg.manual_seed(0)
    with tg.diagnose() as report:
        guesses = run(train.X, train.y, test.X)
        accuracy = (guesses == test.y).float().mean().item()
    if report.findings:
        raise Wrong(f'Accuracy is {accuracy:.0%}. Mend "{report.findings[0].cause}" first: see the diagnosis above.')
    require(accuracy >= 0.93, f"No fault was found, but accuracy is {accuracy:.0%}, and 93% is within reach.")
    return f"Accuracy is {accuracy:.0%}."
