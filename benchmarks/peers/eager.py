"""tinygrad_edu and PyTorch: the very same code, with `T` as either package."""

from problems import LR

from .networks import NETWORKS


def build(problem, T, optimizer="SGD"):
    X, y, weights = problem.arrays()
    params, loss = model(problem, T, *(None if a is None else T.tensor(a) for a in (X, y)), weights)
    if weights is not None:
        with T.no_grad():
            for param, weight in zip(params, weights, strict=True):
                param.copy_(T.tensor(weight))
    optimizer = getattr(T.optim, optimizer)(params, lr=LR)

    def step():
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        return value

    return step, lambda: [param.grad.numpy() for param in params]


def model(problem, T, X, y, weights):
    """The parameters, and a function that computes the loss."""
    nn, F, d, h, c = T.nn, T.nn.functional, problem.inputs, problem.hidden, problem.classes
    if problem.kind in ("scalar", "loop"):
        params = [T.tensor(weight, requires_grad=True) for weight in weights]
        if problem.kind == "scalar":
            return params, lambda: chain(*params, problem.steps)
        return params, lambda: F.cross_entropy(F.linear(unrolled(T, X, *params[:3]), *params[3:]), y)
    if problem.kind == "logistic":
        net = nn.Linear(d, 1)
        return list(net.parameters()), lambda: F.binary_cross_entropy_with_logits(net(X), y)
    if problem.kind in ("RNN", "GRU", "LSTM"):
        rnn, head = getattr(nn, problem.kind)(d, h), nn.Linear(h, c)
        return [*rnn.parameters(), *head.parameters()], lambda: F.cross_entropy(head(rnn(X)[0]).reshape(-1, c), y)
    if problem.kind in NETWORKS:
        T.manual_seed(0)
        net = nn.Sequential(*NETWORKS[problem.kind](nn, problem)).to(X.dtype)
    elif problem.kind == "lenet":
        stages = [nn.Conv2d(1, 6, 5, padding=2), nn.Sigmoid(), nn.AvgPool2d(2)]
        stages += [nn.Conv2d(6, 16, 5), nn.Sigmoid(), nn.AvgPool2d(2), nn.Flatten()]
        net = nn.Sequential(
            *stages, nn.Linear(400, 120), nn.Sigmoid(), nn.Linear(120, 84), nn.Sigmoid(), nn.Linear(84, c)
        )
    else:
        net = nn.Sequential(nn.Linear(d, h), nn.ReLU(), nn.Linear(h, c)) if h else nn.Linear(d, c)
    return list(net.parameters()), lambda: F.cross_entropy(net(X), y)


def chain(w, b, steps):
    value = b
    for _ in range(steps):
        value = (value * w + b).relu()
    return value


def unrolled(T, X, w_x, w_h, b):
    h, states = T.zeros(X.shape[1], len(b)), []
    for x in X:
        h = T.tanh(x @ w_x + h @ w_h + b)
        states.append(h)
    return T.cat(states)
