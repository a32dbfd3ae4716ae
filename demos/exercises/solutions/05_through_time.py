# %% [markdown]
# # Exercise 5. Backpropagation through time
#
# After lesson 8. An RNN reads the rows of `xs` one by one. After each, its state should be close to that row of
# `targets`.
#
#     hs[0] = 0
#     hs[t + 1] = tanh(xs[t] @ Wx + hs[t] @ Wh + b)
#     L = the sum over t of ½·sum((hs[t + 1] − targets[t])²)
#
# Use NumPy, with no autograd. Replace each `todo()` with your answer and run its cell. The check at the end of
# the cell marks it at once.

# %%
import checks
import numpy as np
from marking import todo

# %% [markdown]
# ## Forward
#
# Keep every state, since the backward pass needs them all.


# %%
def states(p, xs):
    Wx, Wh, b = p["Wx"], p["Wh"], p["b"]
    hs = [np.zeros(len(b))]
    for t in range(len(xs)):
        h = np.tanh(xs[t] @ Wx + hs[t] @ Wh + b)  # answer
        hs.append(h)
    return hs


checks.states(states)

# %% [markdown]
# ## Backward
#
# Each state is used twice: by its own term of the loss, and by the next step. Each parameter is used at every
# step. Let z be what goes into tanh. For vectors u and v, `np.outer(u, v)` is the matrix of every u[i]·v[j].


# %%
def gradients(p, xs, targets):
    Wx, Wh, b = p["Wx"], p["Wh"], p["b"]
    hs = states(p, xs)
    dWx, dWh, db = np.zeros_like(Wx), np.zeros_like(Wh), np.zeros_like(b)
    from_later = np.zeros_like(hs[0])  # what the later steps send back to hs[t + 1]
    for t in reversed(range(len(xs))):
        dh = hs[t + 1] - targets[t] + from_later  # answer
        dz = dh * (1 - hs[t + 1] ** 2)  # answer
        dWx = dWx + np.outer(xs[t], dz)  # answer
        dWh = dWh + np.outer(hs[t], dz)  # answer
        db = db + dz  # answer
        from_later = dz @ Wh.T  # answer
    return {"Wx": dWx, "Wh": dWh, "b": db}


checks.through_time(gradients)
