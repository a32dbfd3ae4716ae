# %% [markdown]
# # Exercise 1. The chain rule on a blank graph
#
# After lesson 1. Work out every gradient in two small graphs, with pencil and paper. Start at the loss, where
# ∂L/∂L = 1, and go back one box at a time.
#
# Replace each `todo()` with your answer and run its cell. The check at the end of the cell marks it at once.

# %%
import checks
from marking import picture, todo

import tinygrad_edu as tg

# %% [markdown]
# ## A chain
#
# A prediction z = w·x is compared with a target y, and the error is squared.

# %%
w = tg.tensor(2.0, requires_grad=True)
x = tg.tensor(4.0, requires_grad=True)
y = tg.tensor(5.0, requires_grad=True)
z = w * x
e = z - y
L = e**2
tg.draw(L, picture("exercise_01_chain"), blank="gradients")


# %%
def chain():
    """The gradient of each value, as a number: ∂L/∂e, ∂L/∂z and so on."""
    return {
        "e": 6,  # answer
        "z": 6,  # answer
        "y": -6,  # answer
        "w": 24,  # answer
        "x": 12,  # answer
    }


checks.chain(chain)

# %% [markdown]
# ## A value that is used twice
#
# Here two arrows leave `u`. If `u` is nudged, L moves for two reasons.

# %%
a = tg.tensor(5.0, requires_grad=True)
b = tg.tensor(3.0, requires_grad=True)
c = tg.tensor(2.0, requires_grad=True)
u = b * c
v = a + u
L = u * v
tg.draw(L, picture("exercise_01_branches"), blank="gradients")


# %%
def branches():
    return {
        "v": 6,  # answer
        "a": 6,  # answer
        "u": 11 + 6,  # answer
        "b": 34,  # answer
        "c": 51,  # answer
    }


checks.branches(branches)

# %% [markdown]
# When you have finished, take `blank="gradients"` away to see the graphs filled in.
