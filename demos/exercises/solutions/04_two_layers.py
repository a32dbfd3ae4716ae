# %% [markdown]
# # Exercise 4. A two-layer network
#
# After lesson 6. Build and train a network in NumPy, with no autograd. X has m examples, one in each row, and
# the parameters are in a dict, `p`.
#
#     Z1 = X @ W1 + b1
#     A1 = tanh(Z1)
#     Z2 = A1 @ W2 + b2
#     J = sum((Z2 − Y)²) / m
#
# Replace each `todo()` with your answer and run its cell. The check at the end of the cell marks it at once.

# %%
import checks
import numpy as np
from marking import todo

# %% [markdown]
# ## Forward
#
# The backward pass will need A1, so return it along with the output.


# %%
def forward(p, X):
    W1, b1, W2, b2 = p["W1"], p["b1"], p["W2"], p["b2"]
    A1 = np.tanh(X @ W1 + b1)  # answer
    Z2 = A1 @ W2 + b2  # answer
    return A1, Z2


checks.forward(forward)

# %% [markdown]
# ## Backward
#
# Go through the four lines in reverse. `dZ2` is short for ∂J/∂Z2, and each gradient has the shape of its own
# array. The slope of tanh(z) is 1 − tanh(z)².


# %%
def backward(p, X, Y):
    A1, Z2 = forward(p, X)
    W2 = p["W2"]
    dZ2 = 2 * (Z2 - Y) / len(X)  # answer
    dW2 = A1.T @ dZ2  # answer
    db2 = dZ2.sum(axis=0)  # answer
    dA1 = dZ2 @ W2.T  # answer
    dZ1 = dA1 * (1 - A1**2)  # answer
    dW1 = X.T @ dZ1  # answer
    db1 = dZ1.sum(axis=0)  # answer
    return {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}


checks.backward(backward)

# %% [markdown]
# ## Training
#
# Write the step of gradient descent. The check trains your network on XOR: four clusters that no straight line
# can part.


# %%
def train(p, X, Y, lr=0.1, steps=300):
    for _ in range(steps):
        gradients = backward(p, X, Y)
        for name in p:
            p[name] = p[name] - lr * gradients[name]  # answer
    return p


checks.training(train)
