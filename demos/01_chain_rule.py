# %% [markdown]
# # Lesson 1. The chain rule on scalars
#
# A derivative says how much the loss moves when one number is nudged. Autograd finds them all by recording each
# small step of a calculation, and then multiplying the steps' own slopes from the end back.

# %%
from common import ORANGE, Lesson, panels, show

import tinygrad_edu as tg

lesson = Lesson(1)
args = lesson.start()


# %% [markdown]
# ## A neuron, forward and backward
#
# This neuron has a weight `w` and a bias `b`, and its output `a` should be close to the target. We ask for the
# gradients of `w` and `b` with `requires_grad=True`, so every step that depends on them is recorded. Then
# `backward()` goes through that record in reverse.
#
# In the picture, read the values from the inputs to the loss, and then the gradients from the loss back.

# %%
x, target = tg.tensor(2.0), 1.0
w = tg.tensor(0.5, requires_grad=True)
b = tg.tensor(-0.6, requires_grad=True)
z = w * x + b
a = z.tanh()
loss = (a - target) ** 2
loss.backward()
tg.draw(loss, lesson.path("neuron"))

# %% [markdown]
# `explain` writes the same backward pass out. Each line multiplies the gradient so far by the slope of one
# step.

# %%
show(tg.explain(loss))


# %% [markdown]
# ## The same derivative, three ways
#
# We need not take autograd's word for it. We can multiply the slopes ourselves, or move `w` a little each way
# and see how far the loss moves. The gradient is negative, so a larger `w` would give a smaller loss.

# %%


def loss_at(w):
    return (tg.tanh(w * x + b.item()) - target) ** 2


by_hand = 2 * (a - target) * (1 - a**2) * x  # ∂loss/∂a · ∂a/∂z · ∂z/∂w
nudge = 0.002
by_nudging = (loss_at(w + nudge) - loss_at(w - nudge)) / (2 * nudge)
print(f"∂loss/∂w is {w.grad:.3f} by autograd, {by_hand:.3f} by hand and {by_nudging:.3f} by nudging w.")

figure, axes = panels(width=5.5)
ws, near = tg.linspace(-0.5, 1.5, 100), w.item() + tg.tensor([-0.3, 0.2])
axes.plot(ws, loss_at(ws), label="the loss")
axes.plot(near, loss.item() + w.grad * (near - w.item()), "--", label=f"a line of slope w.grad = {w.grad:.2f}")
axes.plot(w.item(), loss.item(), "o", color=ORANGE)
axes.set(title="The gradient is the slope where we stand", xlabel="w", ylabel="loss")
axes.legend()
lesson.show(figure, "slope")


# %% [markdown]
# ## Why the order matters
#
# Below, `q` is used twice, by `r` and by `s`. Its gradient is the sum of what comes back along both paths.

# %%
p = tg.tensor(3.0, requires_grad=True)
q = p**2
r = 2 * q
s = q + r
s.backward()
tg.draw(s, lesson.path("branches"))


# %% [markdown]
# Here is that backward pass in plain Python. It is right only if `q` waits until both shares have reached it.

# %%
slopes = {"s": {"q": 1, "r": 1}, "r": {"q": 2}, "q": {"p": 2 * p.item()}}  # of each step, by each of its inputs


def backward(order):
    """All there is to backpropagation: each step in turn hands its gradient on to its inputs."""
    grads = {"s": 1, "r": 0, "q": 0, "p": 0}
    for step in order:
        for source, slope in slopes[step].items():
            grads[source] += grads[step] * slope
    return grads["p"]


too_early, in_order = backward("sqr"), backward("srq")
print(f"In the order s, q, r: ∂s/∂p = {too_early:g}. Wrong: q handed on its gradient before r had added its share.")
print(f"In the order s, r, q: ∂s/∂p = {in_order:g}. Each step waited for all that used it: a topological order.")
print(f"Autograd gives {p.grad:g}. It takes the steps newest first, which is always such an order.")

# %% [markdown]
# **Try it.** Set `b` to 3 in the first neuron. Why does the gradient of `w` almost vanish? Then do exercise 1.
