# %% [markdown]
# # Lesson 15. From graph to program
#
# A training loop builds the same graph at every step, and walks it in the same order. Write that walk down
# once, and it is an ordinary program, with no tensors and no graph. `tg.derive` writes it for people to read,
# and `tg.compile` tunes it for the machine, as `torch.compile` and `jax.jit` do.

# %%
import timeit
from unittest import mock

from common import BLUE, ORANGE, Lesson, largest_gap, panels, show

import tinygrad_edu as tg
from tinygrad_edu.codegen.compiling.tuning import PASSES
from tinygrad_edu.nn import functional as F

lesson = Lesson(15)
lesson.option("--hidden", 32, "numbers in the state of the RNN that is timed")
lesson.option("--rounds", 40, "of timing, of which the best counts")
args = lesson.start()

# %% [markdown]
# ## A graph
#
# Here are two steps of a small RNN. `W` is used twice.

# %%
x, W = tg.randn(4, 3), tg.randn(3, 3, requires_grad=True)
h1 = (x @ W).tanh()
h2 = (h1 @ W).tanh()
loss = (h2**2).mean()
tg.draw(loss, lesson.path("graph"))

# %% [markdown]
# ## Its program
#
# `derive` runs each op and each rule on *symbols*, which act as arrays but note every NumPy call that is made
# on them. That is called *tracing*. In the result, find the two shares of W's gradient.

# %%
derivation = tg.derive(loss)
show(derivation)

# %% [markdown]
# That text needs only NumPy. We run it, and compare it with autograd.

# %%
module = {}
exec(str(derivation), module)
_, gradients = module["gradients"](**derivation.arguments)
loss.backward()
derived_gap = largest_gap([tg.tensor(gradients["W"])], [W.grad])
print(f"The program and autograd differ by {derived_gap:.1e}")

# %% [markdown]
# ## What each pass does
#
# A compiler improves a trace in *passes*. Each is a short function from a list of lines to a better list. We
# take them one at a time, on tiny examples, and print the program before and after.
#
# Whatever is the same at every call is made once, above the function. That includes constants, such as `c1`,
# and buffers, which we leave out here. A call such as `add(a, b, v0)` writes its result into the buffer `v0`,
# and so saves making a new array.

# %%
ALL = dict(PASSES)
DROP = "drop what nothing needs"


def compile_with(names, function, *inputs):
    """Compile with only these passes. A pass may leave lines unused, so DROP follows them."""
    chosen = {name: ALL[name] for name in names} | ({"at last": ALL[DROP]} if names else {})
    compiled = tg.compile(function)
    with mock.patch.dict(PASSES, chosen, clear=True):
        compiled(*inputs)  # the first call finds out what the function reads,
        compiled(*inputs)  # and the second is traced
    return compiled


programs = {}


def before_and_after(name, function):
    inputs = tg.randn(4, 3), tg.randn(4, 3)
    programs[name] = [compile_with(names, function, *inputs).source for names in ([], [name])]
    for title, source in zip(["Before", "After"], programs[name], strict=True):
        lines = [line for line in source.splitlines() if line and "memory" not in line]
        print(f'{title} "{name}":', *lines, sep="\n    ")


# %% [markdown]
# **Drop what nothing needs.** Go back from the results, and keep only the lines that lead to them.


# %%
def wasteful(a, b):
    a.exp()
    return a + b


before_and_after(DROP, wasteful)

# %% [markdown]
# **Skip idle work.** A backward pass starts from 1 and multiplies by it. Transposing twice does nothing either.

# %%
before_and_after("skip idle work", lambda a, b: (a * 1).T.T + b)

# %% [markdown]
# **Compute once.** The same call on the same values gives the same result. In a real step, this is how
# cross-entropy's rule gets back the softmax that the forward pass has already worked out.

# %%
before_and_after("compute once", lambda a, b: (a - b) * (a - b))

# %% [markdown]
# **Stack a loop's products.** A weight that is used at every step of a loop gets a sum of products for its
# gradient. That is one product of the stacked rows, and one large product is faster than many small ones.

# %%
before_and_after("stack a loop's products", lambda a, b: a.T @ b + b.T @ a + a.T @ a)

# %% [markdown]
# **Use faster forms, and cheaper calls.** These passes know NumPy's habits. A sum is a product with a row of
# ones, and products are faster. On small arrays, `dot` starts sooner than `matmul`, and `a * a` sooner than `a
# ** 2`.

# %%
before_and_after("use faster forms", lambda a, b: a.sum(0))
before_and_after("use cheaper calls", lambda a, b: (a**2) @ b.T)

# %% [markdown]
# Three more passes need no example. One copies a `W.T` that a loop uses many times, since products are faster
# on rows that lie in order. One speeds up an embedding's gradient. The last tidies up after the others.

# %% [markdown]
# ## What each pass gains
#
# Now we time a whole training step of an RNN that reads the digits row by row. We run it plainly, then as a
# trace with no passes, and then with one more pass each time. Every version starts from the same weights.

# %%
X, y = tg.datasets.digits()
X, y = X[:32].reshape(32, 8, 8) / 16, y[:32]


def new_model():
    """An RNN's weights, and its training step."""
    tg.manual_seed(args.seed)
    shapes = (8, args.hidden), (args.hidden, args.hidden), (args.hidden, 10)
    Wx, Wh, Wout = weights = [(tg.randn(shape) / shape[0] ** 0.5).requires_grad_() for shape in shapes]
    optimizer = tg.optim.SGD(weights, lr=0.05)

    def step(X, y):
        h = tg.zeros(len(X), args.hidden)
        for t in range(8):
            h = (X[:, t] @ Wx + h @ Wh).tanh()
        optimizer.zero_grad()
        F.cross_entropy(h @ Wout, y).backward()
        optimizer.step()

    return weights, step


plain_weights, plain = new_model()
for _ in range(3):
    plain(X, y)
steps, gaps = {"the plain step": plain}, []
for count, title in enumerate(["traced, with no passes", *(f"+ {name}" for name in ALL)]):
    weights, step = new_model()
    steps[title] = compile_with(list(ALL)[:count], step, X, y)
    steps[title](X, y)  # its third call, and the first replay
    gaps.append(largest_gap(weights, plain_weights))
print(f"After three steps, every version's weights are within {max(gaps):.1e} of the plain step's")

times = dict.fromkeys(steps, tg.inf)
for _ in range(args.rounds):  # the versions take turns, so that a busy moment does not fall on one alone
    for title, step in steps.items():
        times[title] = min(times[title], timeit.timeit(lambda step=step: step(X, y), number=10) / 10 * 1e6)
for title, time in times.items():
    print(f"{title:28}{time:7.0f} µs {times['the plain step'] / time:5.1f}×")

figure, axes = panels(width=7, height=3.2)
bars = axes.barh(list(times), times.values(), color=[ORANGE] + [BLUE] * (len(times) - 1))
axes.bar_label(bars, fmt="%.0f", padding=3)
axes.set(title="One training step", xlabel="microseconds")
axes.invert_yaxis()
lesson.show(figure, "times")

# %% [markdown]
# Most of the gain comes from the trace alone, which does away with making tensors and walking the graph. The
# passes then trim what is left, and one that finds nothing to do in this model gains nothing.
#
# **Try it.** Set `--hidden` to 512. Why does the gain shrink? Then put `print(t)` inside the step's loop, and
# read the warning: a trace holds NumPy's calls, and nothing else.
