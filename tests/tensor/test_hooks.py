import pytest

import tinygrad_edu as tg


def hooked_run(T):
    """Hooks on a leaf and on a result that is used twice. Returns all that they saw, and the gradients."""
    x, seen = T.tensor([1.0, 2.0], requires_grad=True), []
    x.register_hook(lambda grad: seen.append(("x", grad.tolist())))
    for _ in range(2):
        h = x * x
        h.register_hook(lambda grad: grad.clamp(max=4))
        h.register_hook(lambda grad: seen.append(("h", grad.tolist())))
        h.register_hook(lambda grad: grad * 100).remove()
        (h * x + h * 3).sum().backward()
    with x.register_hook(lambda grad: -grad):
        [flipped] = T.autograd.grad(x.sum(), x)
    [plain] = T.autograd.grad(x.sum(), x)
    return seen, x.grad.tolist(), flipped.tolist(), plain.tolist()


def test_hooks_see_whole_gradients_in_order_and_may_replace_them():
    seen = [("h", [4, 4]), ("x", [9, 20])] * 2 + [("x", [1, 1])] * 2
    assert hooked_run(tg) == (seen, [18, 40], [-1, -1], [1, 1])


def test_hooks_are_pytorchs(torch):
    assert hooked_run(tg) == hooked_run(torch)


def test_a_hook_that_writes_to_its_gradient_spoils_no_other():
    a, b = tg.ones(2, requires_grad=True), tg.ones(2, requires_grad=True)
    b.register_hook(lambda grad: grad.zero_())
    ((a + b) * 3).sum().backward()  # addition hands the same array to both
    assert (a.grad.tolist(), b.grad.tolist()) == ([3, 3], [0, 0])


def test_a_hook_is_differentiated_under_create_graph():
    x = tg.tensor(2.0, requires_grad=True)
    h = x * 1
    handle = h.register_hook(lambda grad: grad * x)
    [slope] = tg.autograd.grad(h * h, x, create_graph=True)  # 2x, and so 2x² after the hook
    handle.remove()
    assert (slope.item(), tg.autograd.grad(slope, x)[0].item()) == (8, 8)


def test_a_hook_outlasts_a_step_and_a_freeze():
    w, seen = tg.nn.Parameter(tg.ones(1)), []
    w.register_hook(lambda grad: seen.append(grad.item()))
    optimizer = tg.optim.SGD([w], lr=0.25)
    for _ in range(2):
        optimizer.zero_grad()
        (w * w).backward()
        optimizer.step()
        w.requires_grad_(False).requires_grad_(True)
    assert seen == [2, 1]


def test_a_picture_calls_no_hook():
    x, seen = tg.tensor(2.0, requires_grad=True), []
    x.register_hook(seen.append)
    tg.draw(x * x), tg.explain(x * x)
    assert seen == []


@pytest.mark.parametrize("hook", [lambda grad: grad.sum(), lambda grad: 0.0])
def test_mistakes_are_named(hook):
    x = tg.ones(2)
    with pytest.raises(RuntimeError, match="not tracked"):
        x.register_hook(hook)
    x.requires_grad_().register_hook(hook)
    with pytest.raises(TypeError, match=r"None, or a gradient of the shape it was given, \(2,\)"):
        x.sum().backward()
    assert x.grad is None
