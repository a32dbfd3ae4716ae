import gc
import weakref

import pytest

import tinygrad_edu as tg


def function(forward, backward, **more):
    methods = {"forward": forward, "backward": backward, **more}
    return type("Mine", (tg.autograd.Function,), {name: staticmethod(f) for name, f in methods.items()}).apply


def exp_forward(ctx, x):
    ctx.save_for_backward(y := x.exp(), None)
    return y


def cube_forward(ctx, x):
    ctx.save_for_backward(x * x)
    return x**3


exp = function(exp_forward, lambda ctx, grad: grad * ctx.saved_tensors[0])
cube = function(cube_forward, lambda ctx, grad: 3 * grad * ctx.saved_tensors[0])


def leaf(data):
    return tg.tensor(data, requires_grad=True)


def test_a_saved_output_has_a_second_derivative():
    assert tg.autograd.functional.hessian(lambda x: exp(2 * x), tg.tensor(0.0)).item() == 4


def test_saved_work_gives_a_first_derivative_and_refuses_a_second():
    x = leaf(2.0)
    assert tg.autograd.grad(cube(x), x)[0].item() == 12
    with pytest.raises(RuntimeError, match="second derivative would be wrong"):
        tg.autograd.grad(cube(x), x, create_graph=True)


def test_several_arguments_and_outputs():
    def setup(ctx, inputs, outputs):
        assert ctx.needs_input_grad == (True, False, True)
        ctx.factor = inputs[1]
        ctx.mark_non_differentiable(outputs[2])

    def backward(ctx, scaled, total, constant, position):
        return scaled * ctx.factor + total, None, None

    apply = function(lambda x, k, y: (x * k, x.sum(), x * 0, x.argmax()), backward, setup_context=setup)
    x, y = leaf([1.0, 2.0]), leaf(1.0)
    scaled, total, constant, position = apply(x, 3, y)
    (scaled[0] + 10 * total).backward()
    assert (x.grad.tolist(), y.grad.item(), constant.requires_grad, position.item()) == ([13, 10], 0, False, 1)


def test_backward_may_change_its_gradient_and_return_an_array():
    reverse = function(lambda ctx, x: x.view_as(x), lambda ctx, grad: grad.neg_().numpy())
    x = leaf([1.0])
    (reverse(x) + 3 * x).backward()
    assert x.grad.tolist() == [2]


def test_saved_tensors_are_guarded_and_released():
    x = leaf([1.0] * 200)
    y = exp(x)
    y.data.zero_()
    with pytest.raises(RuntimeError, match="gradient of Mine needs"):
        y.sum().backward()
    gc.disable()
    loss = cube(x).sum()
    saved = weakref.ref(loss.grad_fn.parents[0].values[-1])
    loss.backward()
    x.sum().backward()  # the next pass releases that graph
    gc.enable()
    assert saved() is None


def test_one_tensor_returned_twice():
    x = leaf(1.0)
    a, b = function(lambda ctx, x: (x, x), lambda ctx, a, b: a + b)(x)
    (2 * a + 3 * b).backward()
    assert x.grad.item() == 5


def test_tensors_kept_in_ctx_are_guarded_too():
    square = function(
        lambda ctx, x: setattr(ctx, "cache", {"x": (x,)}) or x * x, lambda ctx, g: 2 * ctx.cache["x"][0] * g
    )
    x = leaf([2.0])
    with pytest.raises(RuntimeError, match="second derivative would be wrong"):
        tg.autograd.grad(square(x), x, create_graph=True)
    y = square(x)
    x.data[0] = 10
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward()


def test_backward_may_use_autograd_on_what_was_saved():
    @tg.enable_grad()
    def forward(ctx, x):
        ctx.save_for_backward(x, inner := x.detach().requires_grad_(), inner**3)
        return x * x + x**3

    @tg.enable_grad()
    def backward(ctx, grad):
        x, inner, cube = ctx.saved_tensors
        return tg.autograd.grad(x * x, x, grad)[0] + tg.autograd.grad(cube, inner, grad)[0]

    x = leaf(2.0)
    function(forward, backward)(x).backward()
    assert x.grad.item() == 16


def test_untracked_calls_record_nothing():
    assert not exp(tg.ones(1)).requires_grad


def test_mistakes():
    with pytest.raises(RuntimeError, match="returned 1 gradients, but forward has 2"):
        function(lambda ctx, a, b: a * b, lambda ctx, grad: grad)(leaf(1.0), 2).backward()
    with pytest.raises(TypeError, match="ctx.n = n"):
        function(lambda ctx, x: ctx.save_for_backward(3), None)(leaf(1.0))
    with pytest.raises(TypeError, match="must return a tensor"):
        function(lambda ctx, x: x.numpy(), None)(leaf(1.0))
