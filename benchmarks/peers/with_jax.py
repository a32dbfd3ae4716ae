"""JAX, with the whole step compiled. Compiling is not timed."""

import jax.numpy as jnp
from problems import LR

from .numpy_style import KINDS, loss


def gpt(jax, X, tokens, places, *weights):
    def linear(x, weight, bias):
        return x @ weight.T + bias

    def normalised(x, weight, bias):
        return jax.nn.standardize(x, epsilon=1e-5) * weight + bias

    x, pairs = tokens[X] + places, list(zip(weights[::2], weights[1::2], strict=True))
    for norm, qkv, mix, second_norm, wide, narrow in (pairs[:6], pairs[6:12]):
        q, k, v = (part.reshape(*X.shape, 4, -1) for part in jnp.split(linear(normalised(x, *norm), *qkv), 3, axis=2))
        x = x + linear(jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape), *mix)
        x = x + linear(jax.nn.relu(linear(normalised(x, *second_norm), *wide)), *narrow)
    return linear(normalised(x, *pairs[12]), *pairs[13])


def build(problem, jax):
    if problem.kind not in (*KINDS, "gpt"):
        return None
    params, batches = list(map(jnp.asarray, problem.weights())), problem.batches(jnp.asarray)
    grads = None

    def cross_entropy(z, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], 1).mean()

    def scan(xp, advance, h, X):
        return jax.lax.scan(lambda h, x: (advance(h, x),) * 2, h, X)[1]

    def objective(params, X, y):
        if problem.kind == "gpt":
            return cross_entropy(gpt(jax, X, *params).reshape(-1, problem.classes), y)
        return loss(problem, jnp, cross_entropy, params, X, y, scan)

    @jax.jit
    def train(params, X, y):
        value, grads = jax.value_and_grad(objective)(params, X, y)
        return value, grads, [p - LR * g for p, g in zip(params, grads, strict=True)]

    def step():
        nonlocal params, grads
        value, grads, params = train(params, *next(batches))
        return value.block_until_ready()

    return step, lambda: grads
