# %% [markdown]
# # Exercise 3. Softmax with cross-entropy
#
# After lesson 5. Z holds scores, with a row for each example and a column for each class. `labels` holds the
# number of each row's right class. Use NumPy, with no autograd, and add lines of your own where you need them.
#
# Replace each `todo()` with your answer and run its cell. The check at the end of the cell marks it at once.

# %%
import checks
import numpy as np
from marking import todo

# %% [markdown]
# ## Softmax
#
# Each row becomes probabilities: exp of each score, divided by the sum over that row. It must work for scores
# as large as 1000, though `np.exp(1000)` is infinite.


# %%
def softmax(Z):
    return todo()


checks.softmax(softmax)

# %% [markdown]
# ## Cross-entropy
#
# The loss is the mean over the rows of −log(the probability of the right class). It too must work for large
# scores. `A[np.arange(len(A)), labels]` picks one number from each row of a matrix A.


# %%
def cross_entropy(Z, labels):
    log_probabilities = todo()
    return todo()


checks.cross_entropy(cross_entropy)

# %% [markdown]
# ## The gradient
#
# One row's loss is log(Σₖ exp(zₖ)) − z[label]. Differentiate that by each score, on paper first. The answer has
# the shape of Z.


# %%
def cross_entropy_gradient(Z, labels):
    one_hot = np.eye(Z.shape[1])[labels]  # each row is 0, but for a 1 at its label
    return todo()


checks.cross_entropy_gradient(cross_entropy_gradient)
