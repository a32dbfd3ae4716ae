# %% [markdown]
# # Exercise 6. Ops of your own
#
# After lesson 9. An op is a NumPy function, with a rule for each input. A rule is given `grad`, the gradient of
# the output, then the output and the inputs. It returns the gradient of its own input. Each check is a property
# test, which tries many shapes and values and reports the simplest that fails.
#
# Replace each `todo()` with your answer and run its cell. The check at the end of the cell marks it at once.

# %%
import checks
import numpy as np
from marking import todo

import tinygrad_edu as tg

# %% [markdown]
# ## Softplus
#
# softplus(x) = log(1 + exp(x)) is a smooth ReLU. Both it and its rule must work at x = ±1000.


# %%
def softplus_forward(x):
    return todo()


def softplus_rule(grad, out, x):
    return todo()


softplus = tg.Op("softplus", softplus_forward, [softplus_rule])
checks.softplus(softplus)

# %% [markdown]
# ## Two inputs
#
# hypot(a, b) = √(a² + b²). If the inputs were broadcast, the engine sums each gradient back to its input's
# shape, so your rules need not. Can you use `out` to save work?


# %%
def rule_for_a(grad, out, a, b):
    return todo()


def rule_for_b(grad, out, a, b):
    return todo()


hypot = tg.Op("hypot", np.hypot, [rule_for_a, rule_for_b])
checks.hypot(hypot)

# %% [markdown]
# ## An op that is not elementwise
#
# The running total of a vector [x₀, x₁, x₂] is [x₀, x₀ + x₁, x₀ + x₁ + x₂]. Here the rule is not `grad` times a
# slope. Ask which outputs each input has a part in.


# %%
def running_total_rule(grad, out, x):
    return todo()


running_total = tg.Op("running_total", np.cumsum, [running_total_rule])
checks.running_total(running_total)
