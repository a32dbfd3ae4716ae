"""JAX, with the whole step compiled. Compiling is not timed."""

import jax.numpy as jnp
from problems import LR

from .numpy_style import KINDS, loss


def build(problem, jax):
    if problem.kind not in KINDS:
        return None
    X, y, params = jax.tree.map(jnp.asarray, problem.arrays())
    grads = None

    def cross_entropy(z, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], 1).mean()

    def scan(xp, advance, h, X):
        return jax.lax.scan(lambda h, x: (advance(h, x),) * 2, h, X)[1]

    @jax.jit
    def train(params, X, y):
        value, grads = jax.value_and_grad(lambda p: loss(problem, jnp, cross_entropy, p, X, y, scan))(params)
        return value, grads, [p - LR * g for p, g in zip(params, grads, strict=True)]

    def step():
        nonlocal params, grads
        value, grads, params = train(params, X, y)
        return value.block_until_ready()

    return step, lambda: grads
