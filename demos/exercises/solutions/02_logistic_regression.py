# %% [markdown]
# # Exercise 2. Logistic regression's gradient
#
# After lessons 3 and 4. There are m examples, one in each row of X, with labels y of 0 or 1.
#
#     z = X @ w + b
#     a = sigmoid(z)
#     J = −mean(y·log(a) + (1 − y)·log(1 − a))
#
# Find ∂J/∂w and ∂J/∂b in NumPy, with no autograd. Replace each `todo()` with your answer and run its cell. The
# check at the end of the cell marks it at once.

# %%
import checks
import numpy as np
from marking import todo


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


# %% [markdown]
# ## By loops
#
# First find `dz`, the derivative of one example's loss with respect to its own z. Then add up what each example
# gives to each weight. Remember that J is a mean.


# %%
def gradient_by_loops(w, b, X, y):
    """w has shape (n,), b is a number, X is (m, n) and y is (m,)."""
    m, n = X.shape
    dw, db = np.zeros(n), 0.0
    for i in range(m):
        a = sigmoid(X[i] @ w + b)
        dz = a - y[i]  # answer
        for j in range(n):
            dw[j] += X[i, j] * dz / m  # answer
        db += dz / m  # answer
    return dw, db


checks.by_loops(gradient_by_loops)

# %% [markdown]
# ## By matrices
#
# Now do the same with no loop. Write down the shape of each array: `dz` is now (m,), and `dw` must be (n,).


# %%
def gradient_by_matrices(w, b, X, y):
    a = sigmoid(X @ w + b)  # answer
    dz = a - y  # answer
    dw = X.T @ dz / len(X)  # answer
    db = dz.mean()  # answer
    return dw, db


checks.by_matrices(gradient_by_matrices)
