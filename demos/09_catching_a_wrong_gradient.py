# %% [markdown]
# # Lesson 9. Writing an op, and catching its wrong gradient
#
# A wrong gradient raises no error, and a model will often still learn with it, only worse. The way to know is
# to nudge each input and see how the output really moves. Here we write an op with a typical mistake, see a
# careless check miss it and a property test catch it, and then mend it.

# %%
import numpy as np
from common import Lesson, panels

import tinygrad_edu as tg
from tinygrad_edu import testing

lesson = Lesson(9)
args = lesson.start()


# %% [markdown]
# ## A new op: swish(x) = x·sigmoid(x)
#
# An op is a NumPy function together with a rule for each input. The rule is given `grad`, the gradient of the
# output, and returns that times the op's own slope.

# %%


def forward(x):
    return x / (1 + np.exp(-x))


def hasty_rule(grad, out, x):
    return grad / (1 + np.exp(-x))  # the mistake: sigmoid(x) depends on x too, so the product rule has a second term


swish = tg.Op("swish", forward, [hasty_rule])
x = tg.tensor([-1.0, 0.0, 2.0], requires_grad=True)
swish(x).sum().backward()
print(f"It runs, and its gradient looks harmless: {x.grad}")


# %% [markdown]
# ## One lucky example proves nothing
#
# `gradcheck` compares the rule with finite differences, but only at the input that you give it.

# %%
lucky = tg.gradcheck(swish, tg.tensor(0.0, requires_grad=True))
print(f"At x = 0 the missing term is 0, so:\n{lucky}")


# %% [markdown]
# ## In a whole network, the checker finds the op at fault
#
# A wrong rule spoils the gradient of everything before it. When a check fails, each op in the graph is checked
# alone.

# %%
first, last = tg.nn.Linear(3, 4), tg.nn.Linear(4, 1)
X, y = tg.randn(8, 3), tg.randn(8, 1)


def loss(first, last):
    return ((last(swish(first(X))) - y) ** 2).mean()


in_network = tg.gradcheck(loss, (first, last), raise_exception=False)
print(in_network)


# %% [markdown]
# ## A property test tries many inputs
#
# It draws shapes and values at random. When one fails, it shrinks that to the simplest input that still fails.

# %%
test_swish = testing.gradient_test(swish, testing.tensors(), examples=50, seed=args.seed)  # pytest would run this
try:
    test_swish()
except tg.autograd.GradcheckError as error:
    shrunk = error.report
print(shrunk)


# %% [markdown]
# ## The mend
#
# The product rule gives two terms: sigmoid(x), and x times the slope of the sigmoid.

# %%


def careful_rule(grad, out, x):
    s = 1 / (1 + np.exp(-x))
    return grad * (s + x * s * (1 - s))


swish.rules = [careful_rule]
test_swish()
print("The property test passes, for first and second derivatives. So does the network:")
mended = tg.gradcheck(loss, (first, last))
print(mended)

xs, step = np.linspace(-5, 5, 201), 1e-6
slopes = (forward(xs + step) - forward(xs - step)) / (2 * step)
figure, axes = panels(width=5.5)
axes.plot(xs, careful_rule(1, None, xs), label="the mended rule")
axes.plot(xs, hasty_rule(1, None, xs), "--", label="the hasty rule")
axes.plot(xs[::10], slopes[::10], "k.", label="finite differences")
axes.annotate("the lucky example", (0, 0.5), (1.2, 0.3), arrowprops={"arrowstyle": "->"})
axes.set(title="The slope of swish", xlabel="x")
axes.legend()
lesson.show(figure, "slopes")

# %% [markdown]
# **Try it.** Leave `grad *` out of the mended rule. What does the checker say? Then do exercise 6.
