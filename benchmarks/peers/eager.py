"""tinygrad_edu and PyTorch: the very same code, with `T` as either package."""

from problems import LR

from .networks import NETWORKS


def build(problem, T, optimizer="SGD", decorator=lambda step: step):
    weights, batches = problem.weights(), problem.batches(T.tensor)
    params, loss = model(problem, T, weights)
    if weights is not None:
        with T.no_grad():
            for param, weight in zip(params, weights, strict=True):
                param.copy_(T.tensor(weight))
    optimizer = getattr(T.optim, optimizer)(params, lr=LR)

    @decorator
    def step(X, y):
        optimizer.zero_grad()
        value = loss(X, y)
        value.backward()
        optimizer.step()
        return value

    return lambda: step(*next(batches)), lambda: [param.grad.numpy() for param in params]


def model(problem, T, weights):
    """The parameters, and a function that computes the loss."""
    nn, F, d, h, c = T.nn, T.nn.functional, problem.inputs, problem.hidden, problem.classes
    if problem.kind in ("scalar", "loop", "gpt"):
        params = [T.tensor(weight, requires_grad=True) for weight in weights]
        if problem.kind == "scalar":
            return params, lambda X, y: chain(*params, problem.steps)
        if problem.kind == "gpt":
            return params, lambda X, y: F.cross_entropy(gpt(F, X, *params).reshape(-1, c), y)
        return params, lambda X, y: F.cross_entropy(F.linear(unrolled(T, X, *params[:3]), *params[3:]), y)
    if problem.kind == "logistic":
        net = nn.Linear(d, 1)
        return list(net.parameters()), lambda X, y: F.binary_cross_entropy_with_logits(net(X), y)
    if problem.kind in ("RNN", "GRU", "LSTM"):
        rnn, head = getattr(nn, problem.kind)(d, h), nn.Linear(h, c)
        return [*rnn.parameters(), *head.parameters()], lambda X, y: F.cross_entropy(head(rnn(X)[0]).reshape(-1, c), y)
    if problem.kind in NETWORKS:
        T.manual_seed(0)
        net = nn.Sequential(*NETWORKS[problem.kind](nn, problem)).to(getattr(T, problem.dtype))
    elif problem.kind == "lenet":
        stages = [nn.Conv2d(1, 6, 5, padding=2), nn.Sigmoid(), nn.AvgPool2d(2)]
        stages += [nn.Conv2d(6, 16, 5), nn.Sigmoid(), nn.AvgPool2d(2), nn.Flatten()]
        net = nn.Sequential(
            *stages, nn.Linear(400, 120), nn.Sigmoid(), nn.Linear(120, 84), nn.Sigmoid(), nn.Linear(84, c)
        )
    else:
        net = nn.Sequential(nn.Linear(d, h), nn.ReLU(), nn.Linear(h, c)) if h else nn.Linear(d, c)
    return list(net.parameters()), lambda X, y: F.cross_entropy(net(X), y)


def chain(w, b, steps):
    value = b
    for _ in range(steps):
        value = (value * w + b).relu()
    return value


def gpt(F, X, tokens, places, *weights):
    """Two blocks, each of causal attention with four heads and an MLP."""
    x = F.embedding(X, tokens) + places
    (batch, steps, width), pairs = x.shape, list(zip(weights[::2], weights[1::2], strict=True))
    for norm, qkv, mix, second_norm, wide, narrow in (pairs[:6], pairs[6:12]):
        parts = F.linear(F.layer_norm(x, (width,), *norm), *qkv).split(width, dim=2)
        q, k, v = (part.view(batch, steps, 4, -1).transpose(1, 2) for part in parts)
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + F.linear(heads.transpose(1, 2).reshape(x.shape), *mix)
        x = x + F.linear(F.linear(F.layer_norm(x, (width,), *second_norm), *wide).relu(), *narrow)
    return F.linear(F.layer_norm(x, (width,), *pairs[12]), *pairs[13])


def unrolled(T, X, w_x, w_h, b):
    h, states = T.zeros(X.shape[1], len(b)), []
    for x in X:
        h = T.tanh(x @ w_x + h @ w_h + b)
        states.append(h)
    return T.cat(states)
