"""Runs that were written after the thresholds were fixed. Do not tune on them: write a new set instead.

Each function is a small program of the kind that a learner writes. As it stands it is healthy, and
its arguments plant one fault.
"""

from functools import partial

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.utils.data import DataLoader, TensorDataset

TEXT = "the quick brown fox jumps over the lazy dog. pack my box with five dozen liquor jugs. " * 8
LETTERS = sorted(set(TEXT))
TOKENS = tg.tensor([LETTERS.index(letter) for letter in TEXT])


def windows(length, count):
    starts = tg.randint(len(TOKENS) - length - 1, (count, 1))
    return TOKENS[starts + tg.arange(length)], TOKENS[starts + tg.arange(length) + 1]


def convnet(lr=0.05, pixels=1.0, fault="", bias=None):
    """Two convolutions, with momentum, a data loader and a test after each epoch."""

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv1, self.conv2 = nn.Conv2d(1, 8, 3, padding=1), nn.Conv2d(8, 12, 3, padding=1)
            self.fc1, self.fc2 = nn.Linear(48, 32), nn.Linear(32, 10)

        def forward(self, x):
            x = F.max_pool2d(F.relu(self.conv1(x)), 2)
            x = F.relu(F.max_pool2d(self.conv2(x), 2)).flatten(1)
            x = F.relu(self.fc1(tg.tensor(x.tolist()) if fault == "rewrapped" else x))
            x = F.dropout(x, 0.2, training=self.training or fault == "always drops")
            return F.log_softmax(self.fc2(x), dim=0 if fault == "dim 0" else 1)

    X, y = tg.datasets.digits()
    X, net = X.reshape(-1, 1, 8, 8) / 16 * pixels, Net()
    if bias:
        net.conv2.bias.data.fill_(bias)
    optimizer = optim.SGD(net.parameters(), lr=lr, momentum=0.9)
    for _ in range(5):
        net.train()
        for images, labels in DataLoader(TensorDataset(X[:1200], y[:1200]), batch_size=40, shuffle=True):
            if fault != "no zero":
                optimizer.zero_grad()
            loss = F.nll_loss(net(images), labels)
            loss.backward()
            if fault == "zero too late":
                optimizer.zero_grad()
            optimizer.step()
        net.eval()
        with tg.no_grad():
            guesses = net(X[1200:]).argmax(dim=1, keepdim=True)
            guesses.eq(y[1200:] if fault == "column" else y[1200:].view_as(guesses)).sum().item()
    return loss


def spirals_by_hand(lr=0.5, std=None, depth=1, act=tg.relu, scale=1.0, fault=""):
    """Bare tensors, with the examples in columns and a softmax written out."""
    X, y = tg.datasets.spirals()
    X, Y = X.T * scale, F.one_hot(y).float().T
    sizes = [2, *[40] * depth, 3]
    Ws = [tg.randn(b, a) * ((2 / a) ** 0.5 if std is None else std) for a, b in zip(sizes, sizes[1:], strict=False)]
    bs = [tg.zeros(b, 1) for b in sizes[1:]]
    parameters = [p.requires_grad_() for p in Ws + bs]
    for _ in range(250):
        h = X
        for W, b in zip(Ws[:-1], bs, strict=False):
            h = act(W @ h + b)
        loss = -(Y * (Ws[-1] @ h + bs[-1]).log_softmax(0)).sum(0).mean()
        loss.backward()
        for p in parameters:
            if fault == "rebinds":
                p = p.data - lr * p.grad
                continue
            p.data -= lr * p.grad
            if fault != "no zero":
                p.grad = None
    return loss


def house_prices(lr=0.01, raw=False, fault="", start=None):
    """A regression with a hidden layer and a loss written out."""
    area, rooms = 50 + 200 * tg.rand(300), tg.randint(1, 7, (300,)).float()
    X, price = tg.stack([area, rooms, tg.ones(300) if fault == "constant" else tg.randn(300)], 1), area * 3 + rooms * 20
    X, price = X if raw else (X - X.mean(0)) / X.std(0), (price - price.mean()) / price.std()
    if fault == "missing":
        price[120] = float("nan")
    if fault == "log":
        price = price.log()
    net = nn.Sequential(nn.Linear(3, 24), nn.ReLU(), nn.Linear(24, 1))
    if start:
        start(net)
    optimizer = optim.SGD(net.parameters(), lr)
    for _ in range(15):
        for i in range(0, 300, 30):
            guess = net(X[i : i + 30])
            error = (guess if fault == "column" else guess.squeeze(1)) - price[i : i + 30]
            loss = error.abs().mean() if fault == "column" else error.pow(2).mean()
            optimizer.zero_grad()
            loss.backward()
            if fault != "no step":
                optimizer.step()
    return loss


def tumours(lr=3e-3, raw=False, fault="", start=None, act=nn.ReLU, depth=2, optimizer=optim.RMSprop):
    """A binary classifier with batch norm left out or put in, and a validation loss."""
    train, test = tg.datasets.breast_cancer().split(standardise=not raw)

    def build():
        hidden = [layer for i in range(depth) for layer in (nn.Linear(20 if i else 30, 20), act())]
        norm = [nn.BatchNorm1d(20)] if "mode" in fault else []
        return nn.Sequential(*hidden, *norm, nn.Linear(20, 1), nn.Sigmoid())

    net, criterion = build(), nn.BCELoss()
    if start:
        start(net)
    optimizer = optimizer(net.parameters(), lr=lr)
    if fault == "new model":
        net = build()
    for epoch in range(10):
        if fault != "mode stays eval" or epoch == 0:
            net.train()
        for X, y in DataLoader(TensorDataset(*train), batch_size=35, shuffle=True):
            loss = criterion(net(X), y.float().unsqueeze(1))
            loss.backward()
            optimizer.step()
            if fault != "zero each epoch":
                net.zero_grad()
        net.zero_grad()
        if fault != "mode stays train":
            net.eval()
        with tg.no_grad():
            criterion(net(test.X), test.y.float().unsqueeze(1))
            right = (net(test.X) > 0.5) == (test.y if fault == "column" else test.y[:, None])
            right.float().mean()
    return loss


def characters(lr=0.2, std=0.2, fault=""):
    """An embedding and a tanh layer predict the next letter."""
    C = tg.randn(len(LETTERS), 8).requires_grad_()
    W1, W2 = (tg.randn(24, 64) * std).requires_grad_(), (tg.randn(64, len(LETTERS)) * min(std, 0.02)).requires_grad_()
    optimizer = optim.SGD([C, W1, W2], lr)
    for _ in range(200):
        x, y = windows(3, 32)
        embedded = C.data[x] if fault == "data" else C[x]
        logits = tg.tanh(embedded.view(-1, 24) @ W1) @ W2
        probabilities = F.softmax(logits, dim=0 if fault == "dim 0" else 1)
        loss = -probabilities[tg.arange(32), y[:, -1]].log().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss


def remembering(length=4, std=0.15, lr=0.1, act=tg.tanh, fault=""):
    """An RNN as a loop must recall its first input."""
    U, W, V = (nn.Parameter(tg.randn(a, b) * s) for a, b, s in [(4, 24, 0.5), (24, 24, std), (24, 4, 0.2)])
    optimizer = optim.SGD([U, W, V], lr)
    for _ in range(100):
        symbols, h = tg.randint(4, (length, 24)), tg.zeros(24, 24)
        for x in F.one_hot(symbols, 4).float():
            h = act(x @ U + h @ W)
        loss = F.cross_entropy(h @ V, symbols[0])
        if fault != "no zero":
            optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss


def language_model(kind="gru", lr=5e-3, fault="", warm_up=1):
    """A GRU or a transformer, with clipping, a schedule and a validation loss."""

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.positions = nn.Embedding(len(LETTERS), 24), nn.Parameter(tg.zeros(12, 24))
            self.body = nn.GRU(24, 24, batch_first=True)
            if kind == "transformer":
                self.body = nn.TransformerEncoderLayer(24, 2, 48, batch_first=True)
            self.drop, self.head = nn.Dropout(0.1), nn.Linear(24, len(LETTERS))

        def forward(self, x):
            h = self.embed(x) if fault == "unused" else self.embed(x) + self.positions
            h = self.body(h)[0] if kind == "gru" else self.body(h, tg.full((12, 12), -tg.inf).triu(1))
            return self.head(self.drop(h))

    model = Model()
    optimizer = optim.AdamW(model.parameters(), lr)
    schedule = optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / warm_up))
    for step in range(90):
        x, y = windows(12, 12)
        loss = F.cross_entropy(model(x).flatten(0, 1), y.flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        if fault != "no step":
            optimizer.step()
        schedule.step()
        if step % 30 == 29:
            model.train(fault == "no eval")
            with tg.no_grad():
                F.cross_entropy(model(x).flatten(0, 1), y.flatten())
            model.train(fault != "no train")
    return loss


def curve(lr=0.05, span=1.0, fault=""):
    """A cubic, fitted with four single numbers that are made anew at each step."""
    x = tg.linspace(-span, span, 80)
    y = (3 * x / span).sin()
    numbers = [tg.randn((), requires_grad=True) for _ in range(4)]
    for _ in range(200):
        a, b, c, d = numbers
        guess = a + b * x + c * x**2 + d * x**3
        loss = ((guess - (y.reshape(-1, 1) if fault == "column" else y)) ** 2).mean()
        loss.backward()
        with tg.no_grad():
            numbers = [(p - lr * p.grad).requires_grad_() for p in numbers]
    return loss


def transfer(freeze):
    """Pretrain on five digits, then train a new head for the other five, adding up three batches for each step."""
    X, y = tg.datasets.digits().split(standardise=True)[0]
    body = nn.Sequential(nn.Linear(64, 32), nn.BatchNorm1d(32), nn.ReLU())
    for half in (0, 1):
        rows, head = (y // 5 == half).nonzero()[:, 0], nn.Linear(32, 5)
        if half:
            freeze(body.eval())
        optimizer = optim.Adam([*head.parameters(), *([] if half else body.parameters())], 0.01)
        for i in range(150):
            batch = rows[tg.randint(len(rows), (16,))]
            loss = F.cross_entropy(head(body(X[batch])), y[batch] % 5)
            loss.backward()
            if i % 3 == 2:
                optimizer.step()
                optimizer.zero_grad()
    return loss


def wasserstein():
    critic = nn.Sequential(nn.Linear(1, 16), nn.ReLU(), nn.Linear(16, 1))
    maker = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 1))
    optimizers = [optim.RMSprop(net.parameters(), 5e-5) for net in (critic, maker)]
    for i in range(180):
        fake, turn = maker(tg.randn(32, 2)), i % 6 == 5
        loss = -critic(fake).mean() if turn else critic(fake.detach()).mean() - critic(4 + tg.randn(32, 1)).mean()
        optimizers[turn].zero_grad()
        loss.backward()
        optimizers[turn].step()
        for p in critic.parameters():
            p.data.clamp_(-0.1, 0.1)
    return loss


def differential_equation():
    """A network that solves u' = -u, and so has a derivative in its loss."""
    net = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
    optimizer = optim.Adam(net.parameters(), 0.01)
    for _ in range(150):
        t = (2 * tg.rand(32, 1)).requires_grad_()
        u = net(t)
        (slope,) = tg.autograd.grad(u.sum(), t, create_graph=True)
        loss = ((slope + u) ** 2).mean() + ((net(tg.zeros(1, 1)) - 1) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss


def ratings():
    """Matrix factorisation, with the missing ratings held as NaN."""
    table = (tg.randn(30, 2) @ tg.randn(2, 20)).masked_fill(tg.rand(30, 20) < 0.3, tg.nan)
    users, items = (nn.Parameter(0.1 * tg.randn(n, 2)) for n in (30, 20))
    optimizer, known = optim.Adam([users, items], 0.05), ~table.isnan()
    for _ in range(100):
        loss = (((users @ items.T)[known] - table[known]) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss


def filled(weight=None, bias=None):
    """Sets every layer's weights, or biases, by a function that fills a tensor."""

    def start(net):
        for name, p in net.named_parameters():
            if fill := (weight if "weight" in name else bias):
                fill(p.data)

    return start


def case(cause, program, **settings):
    shown = [f"{key}={value}" if isinstance(value, int | float | str) else key for key, value in settings.items()]
    return cause, " ".join([program.__name__, *shown]), partial(program, **settings)


CASES = [
    case(None, convnet),
    case(None, convnet, lr=0.02, pixels=4),
    case(None, spirals_by_hand),
    case(None, spirals_by_hand, depth=3, lr=0.1),
    case(None, spirals_by_hand, depth=2, act=tg.tanh, lr=0.2),
    case(None, house_prices),
    case(None, house_prices, start=lambda net: net[2].weight.data.zero_()),
    case(None, tumours),
    case(None, tumours, fault="right modes"),
    case(None, tumours, depth=1, act=nn.Sigmoid, optimizer=optim.SGD, lr=0.5),
    case(None, characters),
    case(None, remembering),
    case(None, language_model),
    case(None, language_model, kind="transformer", warm_up=40),
    case(None, curve),
    case(None, transfer, freeze=lambda body: body.requires_grad_(False)),
    case(None, transfer, freeze=lambda body: None),
    case(None, wasserstein),
    case(None, differential_equation),
    case(None, ratings),
    case("no zero_grad", convnet, fault="no zero"),
    case("no zero_grad", spirals_by_hand, fault="no zero"),
    case("no zero_grad", tumours, fault="zero each epoch"),
    case("no zero_grad", remembering, fault="no zero"),
    case("no step", convnet, fault="zero too late"),
    case("no step", spirals_by_hand, fault="rebinds"),
    case("no step", house_prices, fault="no step"),
    case("no step", tumours, fault="new model"),
    case("no step", language_model, fault="no step"),
    case("no gradient", convnet, fault="rewrapped"),
    case("no gradient", characters, fault="data"),
    case("no gradient", language_model, kind="transformer", fault="unused"),
    case("learning rate too high", convnet, lr=2),
    case("learning rate too high", spirals_by_hand, depth=2, lr=20),
    case("learning rate too high", house_prices, lr=1),
    case("learning rate too high", tumours, lr=1),
    case("learning rate too high", language_model, kind="transformer", lr=1),
    case("learning rate too high", curve, lr=1.5),
    case("learning rate too low", convnet, lr=1e-5),
    case("learning rate too low", spirals_by_hand, lr=1e-4),
    case("learning rate too low", house_prices, lr=1e-5),
    case("learning rate too low", characters, lr=1e-3),
    case("learning rate too low", language_model, lr=1e-5),
    case("learning rate too low", curve, lr=1e-5),
    case("unscaled inputs", convnet, pixels=255),
    case("unscaled inputs", spirals_by_hand, scale=500),
    case("unscaled inputs", house_prices, raw=True),
    case("unscaled inputs", tumours, raw=True, optimizer=optim.SGD, lr=0.1),
    case("unscaled inputs", curve, span=20),
    case("dead units", convnet, bias=-3),
    case("dead units", house_prices, start=filled(bias=lambda b: b.fill_(-4))),
    case("dead units", tumours, optimizer=optim.SGD, lr=0.1, start=filled(bias=lambda b: b.uniform_(-8, -4))),
    case("saturated units", spirals_by_hand, depth=2, act=tg.tanh, std=20),
    case("saturated units", tumours, act=nn.Sigmoid, start=filled(lambda w: w.normal_(0, 20))),
    case("saturated units", characters, std=10, lr=0.02),
    case("identical units", spirals_by_hand, std=0),
    case("identical units", spirals_by_hand, std=0, act=tg.sigmoid),
    case("identical units", house_prices, start=filled(nn.init.ones_, nn.init.zeros_)),
    case("identical units", tumours, act=nn.Tanh, start=filled(lambda w: w.fill_(0.01), nn.init.zeros_)),
    case("vanishing gradient", spirals_by_hand, depth=10, act=tg.sigmoid),
    case("vanishing gradient", spirals_by_hand, depth=4, std=0.01),
    case("vanishing gradient", tumours, depth=7, act=nn.Sigmoid, optimizer=optim.SGD, lr=0.1),
    case("vanishing gradient", remembering, length=40, std=0.1),
    case("exploding gradient", spirals_by_hand, depth=5, std=1),
    case("exploding gradient", remembering, length=25, std=0.6, act=tg.relu),
    case("exploding gradient", remembering, length=60, std=0.5),
    case("wrong mode", convnet, fault="always drops"),
    case("wrong mode", tumours, fault="mode stays train"),
    case("wrong mode", tumours, fault="mode stays eval"),
    case("wrong mode", language_model, kind="transformer", fault="no eval"),
    case("wrong mode", language_model, fault="no train"),
    case("softmax over the batch", convnet, fault="dim 0"),
    case("softmax over the batch", characters, fault="dim 0"),
    case("broadcast", convnet, fault="column"),
    case("broadcast", house_prices, fault="column"),
    case("broadcast", tumours, fault="column"),
    case("broadcast", curve, fault="column"),
    case("not finite", house_prices, fault="constant"),
    case("not finite", house_prices, fault="missing"),
    case("not finite", house_prices, fault="log"),
]
