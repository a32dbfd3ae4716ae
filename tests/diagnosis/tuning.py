"""The runs that the thresholds were tuned on. Each is a healthy run, or one with a single fault planted in it."""

from functools import cache, partial

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F


@cache
def data(name, scale=None):
    table = getattr(tg.datasets, name)()
    X, y = table.split(standardise=scale is None)[0]
    return X * (scale or 1), y.long()


def mlp(*sizes, act=nn.ReLU, extra=None):
    layers = []
    for a, b in zip(sizes[:-2], sizes[1:-1], strict=True):
        layers += [nn.Linear(a, b), *([extra(b)] if extra else []), act()]
    return nn.Sequential(*layers, nn.Linear(*sizes[-2:]))


def cnn():
    return nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(54, 10))


class Reader(nn.Module):
    """Reads an image in pieces, and answers after the last. `silence` puts empty steps before the answer."""

    def __init__(self, layer=nn.RNN, silence=0, **options):
        super().__init__()
        self.rnn, self.out, self.silence = layer(16, 24, batch_first=True, **options), nn.Linear(24, 10), silence

    def forward(self, x):
        steps = tg.cat([x.reshape(-1, 4, 16), tg.zeros(len(x), self.silence, 16)], 1)
        return self.out(self.rnn(steps)[0][:, -1])


class Forked(nn.Module):
    def __init__(self, inputs, classes, link):
        super().__init__()
        self.first, self.second, self.out = nn.Linear(inputs, 16), nn.Linear(16, 16), nn.Linear(16, classes)
        self.link = link

    def forward(self, x):
        return self.out(self.link(self, self.first(x).relu()))


def dropout(_):
    return nn.Dropout(0.3)


MODELS = {
    "mlp": ("digits", lambda: mlp(64, 32, 10)),
    "tanh": ("iris", lambda: mlp(4, 16, 16, 3, act=nn.Tanh)),
    "cancer": ("breast_cancer", lambda: mlp(30, 16, 16, 2)),
    "moons": ("moons", lambda: mlp(2, 32, 2)),
    "sigmoid": ("digits", lambda: mlp(64, 32, 10, act=nn.Sigmoid)),
    "softmax": ("digits", lambda: nn.Linear(64, 10)),
    "cnn": ("digits", cnn),
    "rnn": ("digits", Reader),
    "lstm": ("digits", lambda: Reader(nn.LSTM)),
    "dropout": ("digits", lambda: mlp(64, 32, 10, extra=dropout)),
    "batch norm": ("breast_cancer", lambda: mlp(30, 16, 2, extra=nn.BatchNorm1d)),
}


def train(
    model, *, lr=None, adam=False, scale=None, weights=None, biases=None, loss=F.cross_entropy, steps=120, batch=32,
    zero=True, step=True, every=1, warm_up=1, to_eval=True, to_train=True, recorded_eval=False,
    prepare=None, column=False,
):  # fmt: skip
    name, build = MODELS.get(model, model)
    X, y = data(name, scale)
    X = X.reshape(-1, 1, 8, 8) if model == "cnn" else X
    net = build()
    for p in net.parameters():
        if start := (weights if p.ndim > 1 else biases):
            start(p)
    X = prepare(net, X) if prepare else X
    lr = lr or (0.01 if adam else 0.3)
    optimizer = (optim.Adam if adam else optim.SGD)(net.parameters(), lr=lr)
    for i in range(1, steps + 1):
        optimizer.param_groups[0]["lr"] = lr * min(1, i / warm_up)
        rows = tg.randint(len(X), (batch,))
        (loss(net(X[rows]), y[rows]) / every).backward()
        if step and i % every == 0:
            optimizer.step()
        if zero and i % every == 0:
            optimizer.zero_grad()
        if i % 40 == 0:
            net.train(not to_eval)
            with tg.set_grad_enabled(recorded_eval):
                (net(X[:100]).argmax(1, keepdim=column) == y[:100]).float().mean()
            net.train(to_train)


def by_hand(kind, *, lr=0.1, scale=None, zero=True, update="in place", column=False, steps=100, std=0.0):
    """Linear or logistic regression on bare tensors."""
    X, y = data("breast_cancer", scale) if kind == "logistic" else tg.datasets.line(weight=[2.0, -1.0])
    X = X * (scale or 1) if kind == "linear" else X
    w = (tg.randn((X.shape[1], 1) if column else (X.shape[1],)) * std).requires_grad_()
    b = tg.zeros(1, requires_grad=True)
    for _ in range(steps):
        z = X @ w + b
        if kind == "logistic":
            loss = -(y * z.sigmoid().log() + (1 - y) * (-z).sigmoid().log()).mean()
        else:
            loss = ((z - y) ** 2).mean()
        loss.backward()
        if update == "anew":
            w, b = ((p - lr * p.grad).detach().requires_grad_() for p in (w, b))
            continue
        with tg.no_grad():
            for p in (w, b):
                if update == "in place":
                    p -= lr * p.grad
                if zero:
                    p.grad.zero_()


def gan(zero=True):
    X, _ = data("moons")
    G, D = mlp(4, 16, 2, extra=nn.BatchNorm1d), mlp(2, 16, 1, extra=dropout)
    for_g, for_d = optim.Adam(G.parameters(), 2e-3), optim.Adam(D.parameters(), 2e-3)
    real, loss = tg.ones(32, 1), F.binary_cross_entropy_with_logits
    for _ in range(100):
        fake = G(tg.randn(32, 4))
        if zero:
            for_d.zero_grad()
        loss(D(X[tg.randint(len(X), (32,))]), real).backward()
        loss(D(fake.detach()), 1 - real).backward()
        for_d.step()
        for_g.zero_grad()
        loss(D(fake), real).backward()
        for_g.step()
    with tg.no_grad():
        G(tg.randn(32, 4)).mean()


def regression(noise=0.1, lr=0.1, batch=100, steps=100, rounds=1):
    """With much noise the loss cannot fall far. A second round starts from a trained model, at a tenth of the rate."""
    X, y = tg.datasets.line(200, [1.0, -0.5], 0.0, noise=noise)
    net = nn.Linear(2, 1)
    for i in range(rounds):
        optimizer = optim.SGD(net.parameters(), lr / 10**i)
        for _ in range(steps):
            rows = tg.randint(200, (batch,))
            optimizer.zero_grad()
            F.mse_loss(net(X[rows]), y[rows, None]).backward()
            optimizer.step()


def autoencoder(variational=False):
    X, _ = data("digits", 1 / 16)
    encode, decode = mlp(64, 32, 8), mlp(4, 32, 64)
    optimizer = optim.Adam([*encode.parameters(), *decode.parameters()], 3e-3)
    for _ in range(150):
        x = X[tg.randint(len(X), (32,))]
        mean, log_variance = encode(x).chunk(2, 1)
        out = decode(mean + variational * tg.randn(32, 4) * (log_variance / 2).exp()).sigmoid()
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum() / 2
        loss = F.binary_cross_entropy(out, x, reduction="sum") + divergence if variational else F.mse_loss(out, x)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def bandit():
    policy = mlp(3, 16, 3, act=nn.Tanh)
    optimizer = optim.Adam(policy.parameters(), 0.01)
    for _ in range(150):
        state = tg.randn(8, 3)
        choice = tg.distributions.Categorical(logits=policy(state))
        action = choice.sample()
        optimizer.zero_grad()
        (-choice.log_prob(action) * state.gather(1, action[:, None])[:, 0]).mean().backward()
        optimizer.step()


def slopes():
    for value in range(-20, 20):
        x = tg.tensor([float(value), 1.0], requires_grad=True)
        ((3 * x - 1) ** 2).sum().backward()


def normal(std):
    return partial(nn.init.normal_, std=std)


def constant(value):
    return partial(nn.init.constant_, val=value)


def freeze(net, X):
    net[0].requires_grad_(False)
    return X


def with_nan(net, X):
    X = X.clone()
    X[7, 1] = tg.nan
    return X


def standardise(net, X):
    return (X - X.mean(0)) / X.std(0)


def over_batch(z, y):
    return F.nll_loss(z.log_softmax(0), y)


def over_batch_by_hand(z, y):
    exps = z.exp()
    return F.nll_loss((exps / exps.sum(0, keepdim=True)).log(), y)


def rooted(z, y):
    return F.cross_entropy(z, y) + ((z[:, None] - z) ** 2).sum(2).sqrt().mean()


def forked(name, inputs, classes, link):
    return name, lambda: Forked(inputs, classes, link)


CASES = []  # (the cause, or None for a healthy run; a name; the run)


def add(cause, run, *models, **settings):
    for model in models:
        name = model if isinstance(model, str) else f"own model on {model[0]}"
        shown = [f"{key}={value}" if isinstance(value, int | float | str) else key for key, value in settings.items()]
        CASES.append((cause, " ".join([name, *shown]), partial(run, model, **settings)))


add(None, train, *MODELS)
add(None, train, *MODELS, adam=True)
add(None, train, "mlp", "tanh", every=4)
add(None, train, "mlp", "cancer", adam=True, warm_up=100)
add(None, train, "mlp", "moons", batch=1, lr=0.03, steps=400)
add(None, train, "mlp", "cancer", prepare=freeze)
add(None, train, "softmax", weights=constant(0), biases=constant(0))
add(None, train, "mlp", "cnn", scale=1, adam=True)
add(None, train, "dropout", "batch norm", recorded_eval=True)
add(None, train, "mlp", "lstm", steps=12)
add(None, by_hand, "linear", "logistic")
add(None, by_hand, "linear", update="anew")
CASES += [(None, run.__name__, run) for run in (gan, autoencoder, bandit, slopes)]
CASES.append((None, "variational autoencoder", partial(autoencoder, True)))
for settings in ({"noise": 3}, {"noise": 3, "lr": 0.4}, {"batch": 1, "lr": 0.02}, {"rounds": 3}):
    CASES.append((None, f"regression {settings}", partial(regression, **settings)))

add("no zero_grad", train, "mlp", "tanh", "cnn", "rnn", zero=False)
add("no zero_grad", train, "cancer", "lstm", zero=False, adam=True)
add("no zero_grad", by_hand, "linear", "logistic", zero=False)
CASES.append(("no zero_grad", "gan", partial(gan, zero=False)))
add("no step", train, "mlp", "tanh", "cnn", step=False)
add("no step", by_hand, "linear", "logistic", update="never")
add("no gradient", train, forked("digits", 64, 10, lambda net, h: h))
add("no gradient", train, forked("iris", 4, 3, lambda net, h: net.second(h.detach())), adam=True)
add("no gradient", train, forked("moons", 2, 2, lambda net, h: net.second(h).data))
add("learning rate too high", train, "mlp", "cancer", "cnn", "rnn", "moons", "tanh", lr=30)
add("learning rate too high", train, "mlp", "cnn", "rnn", lr=5)
add("learning rate too high", train, "mlp", "cnn", "rnn", "sigmoid", "lstm", lr=2, adam=True)
add("learning rate too high", by_hand, "linear", lr=1.1)
add("learning rate too high", by_hand, "linear", lr=5, update="anew")
add("learning rate too low", train, "mlp", "tanh", "cnn", "rnn", "sigmoid", lr=1e-4)
add("learning rate too low", train, "mlp", "moons", "lstm", lr=1e-5, adam=True)
add("learning rate too low", by_hand, "linear", "logistic", lr=1e-4)
add("unscaled inputs", train, "mlp", "cnn", "sigmoid", "rnn", scale=16)
add("unscaled inputs", train, "cancer", "mlp", scale=1)
add("unscaled inputs", by_hand, "linear", scale=50)
add("unscaled inputs", by_hand, "logistic", scale=1)
add("dead units", train, "mlp", "cancer", "cnn", "moons", biases=constant(-5))
add("dead units", train, "mlp", scale=1 / 16, weights=partial(nn.init.uniform_, a=-1, b=0))
add("saturated units", train, "sigmoid", "rnn", weights=normal(10), lr=0.1)
add("saturated units", train, "tanh", weights=normal(30), lr=0.01)
add("identical units", train, "mlp", "tanh", "sigmoid", "cnn", weights=constant(0), biases=constant(0))
add("identical units", train, "mlp", "moons", weights=constant(0.1), biases=constant(0), adam=True)
add("vanishing gradient", train, ("digits", lambda: mlp(64, *[16] * 8, 10, act=nn.Sigmoid)))
add("vanishing gradient", train, ("iris", lambda: mlp(4, *[16] * 5, 3, act=nn.Tanh)), weights=normal(0.01))
add("vanishing gradient", train, ("moons", lambda: mlp(2, *[16] * 14, 2)))
add("vanishing gradient", train, ("digits", lambda: Reader(silence=40)), steps=40)
add("exploding gradient", train, ("digits", lambda: mlp(64, *[32] * 6, 10)), weights=normal(1))
add("exploding gradient", train, ("iris", lambda: mlp(4, *[64] * 3, 3)), weights=normal(1))
add("exploding gradient", train, ("digits", lambda: Reader(silence=20, nonlinearity="relu")), weights=normal(0.5))
add("wrong mode", train, "dropout", "batch norm", to_eval=False)
add("wrong mode", train, "dropout", "batch norm", to_eval=False, recorded_eval=True)
add("wrong mode", train, "dropout", "batch norm", to_train=False)
add("softmax over the batch", train, "mlp", "tanh", "rnn", loss=over_batch)
add("softmax over the batch", train, "softmax", loss=over_batch_by_hand)
add("broadcast", by_hand, "linear", "logistic", column=True)
add("broadcast", train, "mlp", "moons", column=True)
add("not finite", train, "mlp", "cnn", scale=1, prepare=standardise)
add("not finite", train, "tanh", "cancer", prepare=with_nan)
add("not finite", train, "moons", loss=rooted)
