"""The models, for the peers whose users write them with a NumPy look-alike, `xp`."""

KINDS = "scalar", "logistic", "softmax", "mlp", "loop", "RNN"


def unroll(xp, advance, h, X):
    states = []
    for x in X:
        h = advance(h, x)
        states.append(h)
    return xp.stack(states)


def loss(problem, xp, cross_entropy, params, X, y, scan=unroll):
    if problem.kind == "scalar":
        w, b = params
        value = b
        for _ in range(problem.steps):
            value = xp.maximum(value * w + b, 0)
        return value
    *body, w_out, b_out = params
    if problem.kind == "mlp":
        X = xp.maximum(X @ body[0].T + body[1], 0)
    elif problem.kind in ("loop", "RNN"):
        h = xp.zeros((problem.batch, problem.hidden), dtype="float32")
        if problem.kind == "loop":
            X = unroll(xp, lambda h, x: xp.tanh(x @ body[0] + h @ body[1] + body[2]), h, X)
        else:
            X = scan(xp, lambda h, x: xp.tanh(x + h @ body[1].T), h, X @ body[0].T + (body[2] + body[3]))
        X = xp.reshape(X, (-1, problem.hidden))
    z = X @ w_out.T + b_out
    return xp.mean(xp.logaddexp(0, z) - y * z) if problem.kind == "logistic" else cross_entropy(z, y)
