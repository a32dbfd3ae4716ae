# %% [markdown]
# # Exercise 7. Mend a broken run
#
# After lesson 13. This program should read at least 93% of the test digits. It raises no error, but it has four
# mistakes, and one can hide another.
#
# The check runs it under `tg.diagnose`. Read the first finding, mend that one thing, and run the cell again.
# Before each run, say what you expect to change.

# %%
import checks

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F


# %%
def run(X, y, X_test):
    """Learn from X and y, and give a label for each row of X_test. A row is 64 pixels, each from 0 to 16."""
    X, X_test = X / 16, X_test / 16
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Dropout(0.3), nn.Linear(64, 10))
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.1)  # sheet: nn.init.constant_(parameter, 0.0)
    optimizer = tg.optim.SGD(model.parameters(), lr=0.3)  # sheet: optimizer = tg.optim.SGD(model.parameters(), lr=30)
    for _ in range(10):
        for rows in tg.randperm(len(X)).split(32):
            loss = F.cross_entropy(model(X[rows]), y[rows])
            optimizer.zero_grad()  # sheet:
            loss.backward()
            optimizer.step()
    model.eval()  # sheet:
    with tg.no_grad():
        return model(X_test).argmax(1)


checks.mended(run)
