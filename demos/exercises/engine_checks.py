"""The checks of exercise 8. Each stage of the learner's engine is tried on what hypothesis makes up."""

import hypothesis
import numpy as np
from checks import normal, property_test, try_rules
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from marking import Wrong, expect, is_close, part, require

import tinygrad_edu as tg
from tinygrad_edu import testing

SHAPES = mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3)
# Each step of a program is an op, with how far back to look for each of its inputs.
PROGRAMS = st.lists(
    st.tuples(st.sampled_from(["add", "multiply", "tanh"]), st.integers(0, 3), st.integers(0, 3)),
    min_size=1,
    max_size=6,
)
REFERENCE = {"add": tg.add, "multiply": tg.mul, "tanh": tg.tanh, "total": tg.sum}


def for_all(strategy, test, describe):
    """Try many examples. If some fail, report the simplest."""
    tried = []

    @hypothesis.settings(
        max_examples=60,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def search(example):
        tried.append(example)
        test(example)

    try:
        search()
    except Exception as error:
        error.__notes__ = [f"The simplest case that fails is {describe(tried[-1])}"]
        raise


def statements(program):
    """A program's steps as (output, op, inputs), by name. It starts from x and y, and ends in one number."""
    names = ["x", "y"]
    for op, *backs in program:
        inputs = [names[-1 - back % len(names)] for back in backs]
        names.append("abcdef"[len(names) - 2])
        yield names[-1], op, inputs[:1] if op == "tanh" else inputs
    yield "loss", "total", [names[-1]]


def listing(program):
    lines = [f"    {output} = {op}({', '.join(inputs)})" for output, op, inputs in statements(program)]
    return "\n".join(["this program, where x has shape (2, 3) and y has (3,):", *lines])


def run(program, make_tensor, ops):
    """Every tensor that a program makes, by name."""
    x, y = (make_tensor(array, requires_grad=True) for array in normal((2, 3), 3))
    tensors = {"x": x, "y": y}
    for output, op, inputs in statements(program):
        tensors[output] = ops[op](*(tensors[name] for name in inputs))
    return tensors


def ops_of(Op):
    """Ops that are known to be right, so that a stage is not marked down for a slip in the first."""
    return {
        "add": Op("add", np.add, [lambda grad, out, a, b: grad] * 2),
        "multiply": Op("multiply", np.multiply, [lambda grad, out, a, b: grad * b, lambda grad, out, a, b: grad * a]),
        "tanh": Op("tanh", np.tanh, [lambda grad, out, x: grad * (1 - out**2)]),
        "total": Op("total", np.sum, [lambda grad, out, x: np.full(x.shape, grad)]),
    }


@part("Stage 1, the rules")
def rules(add, multiply, matmul, tanh):
    pairs = testing.broadcastable(testing.REALS, testing.REALS)
    matrices = st.tuples(testing.tensors((2, 3)), testing.tensors((3, 4)))
    a, b = normal((2, 3), (3, 4))
    cases = [
        (add, (a, a), pairs),
        (multiply, (a, a), pairs),
        (matmul, (a, b), matrices),
        (tanh, (a,), testing.tensors()),
    ]
    for op, example, inputs in cases:
        try_rules(op, *example)
        property_test(tg.Op(op.name, op.forward, op.rules), inputs)


@part("Stage 2, undoing a broadcast")
def undo_broadcast(Node):
    def test(shapes):
        shape = shapes.input_shapes[0]
        (grad,) = normal(shapes.result_shape)
        x = tg.zeros(shape, dtype=tg.float64, requires_grad=True)
        x.broadcast_to(grad.shape).backward(tg.tensor(grad))
        mistakes = {"That is the mean over the uses. Take their sum.": x.grad.numpy() * x.numel() / grad.size}
        expect("the result", Node(None, [], {}, [], None).undo_broadcast(grad, shape), x.grad.numpy(), mistakes)

    for_all(
        SHAPES, test, lambda shapes: f"a gradient of {shapes.result_shape} for an input of {shapes.input_shapes[0]}."
    )


@part("Stage 3, recording")
def recording(Op, Tensor):
    multiply = ops_of(Op)["multiply"]
    x, constant = Tensor([1, 2], requires_grad=True), Tensor([3, 4])
    y = multiply(x, constant)
    require(isinstance(y, Tensor), f"An op on tensors should give a Tensor, but gave {y!r}.")
    expect("the output of multiply([1, 2], [3, 4])", y._array, [3, 8])
    node = y._node
    require(node is not None, "An input was tracked, so the output needs a node, in its _node.")
    require(node.op is multiply, "The node's op should be the op that was applied.")
    require(len(node.values) == 3, "A node's values are the output, and then each input.")
    expect("the node's values, [output, first input, second input]", node.values, [[3, 8], [1, 2], [3, 4]])
    require(list(node.parents) == [x._node, None], "The parents are a node for each input, or None if it has none.")
    require(node.tensor() is y, "The node's handle should be weakref.ref of the output tensor.")
    expect("the output of multiply(5.0, [1, 2])", multiply(5.0, x)._array, [5, 10])
    require(multiply(constant, 2.0)._node is None, "With no tracked input, nothing should be recorded.")
    require(Op("sign", np.sign, None)(x)._node is None, "An op whose rules are None should not be recorded.")
    summed = Op("sum", np.sum, [None])(Tensor(np.ones((2, 3)), requires_grad=True), axis=0)
    expect("a sum with the option axis=0", summed._array, [2, 2, 2], {"Pass the options on to forward.": 6})
    require(summed._node.options == {"axis": 0}, "The node should keep the options, since the rules need them.")


@part("Stage 4, the order")
def order(Op, Tensor, history):
    def test(program):
        tensors = run(program, Tensor, ops_of(Op))
        needed = {"loss"}
        for output, _, inputs in reversed(list(statements(program))):
            needed.update(inputs if output in needed else [])
        names = {tensor._node: name for name, tensor in tensors.items()}
        found = [names.get(node, repr(node)) for node in history([tensors["loss"]._node])]
        expected = [name for name in tensors if name in needed]
        require(found == expected, f"history gives {', '.join(found)}, but should give {', '.join(expected)}.")

    for_all(PROGRAMS, test, listing)
    # The list holds every link, so that they are freed one by one. A browser's stack is too small to free them at once.
    chain, add = [Tensor(1.0, requires_grad=True)], ops_of(Op)["add"]
    for _ in range(5000):
        chain.append(add(chain[-1], 1.0))
    try:
        history([chain[-1]._node])
    except RecursionError:
        raise Wrong("It is right for small graphs, but 5,000 ops are too deep for recursion. Use a loop.") from None


@part("Stage 5, the chain rule")
def chain_rule(Op, Tensor, chain_rule):
    def test(case):
        shapes, tracked = case
        *arrays, grad = normal(*shapes.input_shapes, shapes.result_shape)
        node = ops_of(Op)["multiply"](*map(Tensor, arrays, tracked))._node
        shares = dict(chain_rule(node, grad, node.values, node.parents))
        positions = [position for position in (0, 1) if tracked[position]]
        require(list(shares) == positions, f"There should be shares for inputs {positions}, not {list(shares)}.")
        inputs = [tg.tensor(array, requires_grad=True) for array in arrays]
        tg.mul(*inputs).backward(tg.tensor(grad))
        for position in positions:
            expect(f"the share of input {position}", shares[position], inputs[position].grad.numpy())

    cases = st.tuples(SHAPES, st.sampled_from([(True, True), (True, False), (False, True)]))
    for_all(cases, test, lambda case: f"multiply on shapes {case[0].input_shapes}, with requires_grad {case[1]}.")
    scale = Op("scale", lambda x, by=1: x * by, [lambda grad, out, x, by=1: grad * by])
    node = scale(Tensor(1.0, requires_grad=True), by=3)._node
    ((_, share),) = chain_rule(node, np.ones(()), node.values, node.parents)
    expect("the share of an op with an option", share, 3, {"Pass the node's options on to the rule.": 1})


@part("Stage 6, the backward pass")
def backward_pass(Op, Tensor):
    def test(program):
        yours, ours = run(program, Tensor, ops_of(Op)), run(program, tg.tensor, REFERENCE)
        for when in "", " after a second backward(), which should add to it":
            yours["loss"].backward()
            ours["loss"].backward(retain_graph=True)
            for name in reversed(ours):
                if ours[name].grad is not None:
                    require(yours[name].grad is not None, f"{name}.grad was not filled in.")
                    expect(f"{name}.grad{when}", yours[name].grad, ours[name].grad.numpy())

    for_all(PROGRAMS, test, listing)
    x = Tensor(0.5, requires_grad=True)
    ops = ops_of(Op)
    ops["tanh"](ops["multiply"](x, 2.0)).backward()  # the tensor in the middle is gone by the time of the pass
    expect("the gradient of tanh(2x)", x.grad, 2 / np.cosh(1) ** 2)
    x, y = Tensor([1, 2], requires_grad=True), Tensor([3, 4], requires_grad=True)
    square = ops["multiply"](x, x)
    ops["total"](ops["add"](square, ops["add"](x, y))).backward()
    require(
        is_close(y.grad, [1, 1]),
        f"In x·x + (x + y), y.grad should be [1, 1], not {y.grad}. add hands the same array to both of its inputs, "
        "so `+=` on one total changes the other too. Make a new array.",
    )


@part("Stage 7, a trained network")
def network(Tensor, scores, train):
    X, labels = (tensor.numpy() for tensor in tg.datasets.spirals())
    arrays = normal((2, 32), 32, (32, 3), 3)
    arrays = [array * scale for array, scale in zip(arrays, [3, 1, 0.1, 0], strict=True)]
    parameters = [Tensor(array, requires_grad=True) for array in arrays]

    def expected():
        W1, b1, W2, b2 = (parameter._array for parameter in parameters)
        return np.tanh(X @ W1 + b1) @ W2 + b2

    expect("the scores", scores(parameters, X)._array, expected())
    train(parameters, X, labels, steps=1)
    is_reset = all(parameter.grad is None or not np.any(parameter.grad) for parameter in parameters)
    require(is_reset, "Each backward() adds to .grad, so reset each .grad to None once you have used it.")
    train(parameters, X, labels)
    accuracy = np.mean(expected().argmax(1) == labels)
    require(
        accuracy >= 0.95,
        f"It gets {accuracy:.0%} of the spirals right. Step against the gradient, scaled by lr.",
    )
    return f"Your own engine has trained a network that gets {accuracy:.0%} of the spirals right."
