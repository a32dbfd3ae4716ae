"""A compiled step leaves everything as the plain step would, and is replayed with no warning."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu import nn, ops, optim
from tinygrad_edu.codegen.compiling.scouting import Scout
from tinygrad_edu.nn import functional as F
from tinygrad_edu.testing import CASES
from tinygrad_edu.testing.properties import as_call

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def traces(monkeypatch):
    """A list that grows whenever a step's Python runs under the tracer."""
    calls, watch = [], Scout.watch
    monkeypatch.setattr(Scout, "watch", lambda *args: calls.append(1) or watch(*args))
    return calls


def tensors_in(value):
    if isinstance(value, nn.Module):
        return [*value.parameters(), *value.buffers()]
    if isinstance(value, list | tuple | dict):
        return [x for item in (value.values() if isinstance(value, dict) else value) for x in tensors_in(item)]
    return [value] if isinstance(value, tg.Tensor) else []


def numbers_in(value):
    return [x.detach().numpy().copy() for x in tensors_in(value)]


def assert_same(compiled, plain, atol=1e-9):
    for ours, theirs in zip(compiled, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=atol, strict=True)


# Every op, method, layer and loss

# These have a shape that depends on the numbers, for some arguments, and say so.
MAY_RUN_PLAINLY = {"index", "assign", "scatter_add", "Tensor.__getitem__", "Tensor.__setitem__", "Tensor.unique"}


@pytest.mark.parametrize("name", CASES)
def test_every_case(name, recwarn):
    case = CASES[name]

    def results(call, decorator):
        call = copy.deepcopy(call)
        inputs = list(dict.fromkeys(tensors_in([call.args, call.kwargs])))

        @decorator
        def step(func, args, kwargs):
            outputs = tensors_in(func(*args, **kwargs))
            terms = [(out * tg.rand(out.shape, dtype=out.dtype)).sum() for out in outputs if out.requires_grad]
            if terms:
                sum(terms).backward()
            return [out.detach().clone() for out in outputs]

        tg.manual_seed(0)
        rng, found = np.random.default_rng(0), []
        for _ in range(4):
            for x in inputs:  # shuffling moves every mask, and keeps the numbers where the function is defined
                x.data = tg.tensor(rng.permutation(x.detach().numpy().flatten()).reshape(x.shape))
            found += numbers_in([step(case.func, call.args, call.kwargs), inputs, [x.grad for x in inputs]])
        return found

    @settings(max_examples=settings().max_examples // (4 if name in ops.BUILT_IN or name == "composition" else 8))
    @given(case.calls)
    def compare(drawn):
        call = as_call(drawn)
        with np.errstate(all="ignore"):
            assert_same(results(call, tg.compile), results(call, lambda step: step), atol=1e-7)

    compare()
    assert name in MAY_RUN_PLAINLY or [str(warning.message) for warning in recwarn] == []


# Random models and optimizers, with random events between the steps


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.rnn = kind(2, 6, batch_first=True)

    def forward(self, x):
        return self.rnn(x.view(-1, 3, 2))[0][:, -1]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = nn.TransformerEncoderLayer(2, 1, 4, batch_first=True)

    def forward(self, x):
        return self.block(x.reshape(-1, 3, 2)).flatten(1)


class Loop(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(6, 6)

    def forward(self, x):
        for _ in range(4):
            x = (x @ self.cell.weight + self.cell.bias).tanh()
        return x


class Image(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Conv2d(1, 3, 2, padding=1), nn.BatchNorm2d(3), nn.MaxPool2d(2), nn.Flatten())

    def forward(self, x):
        return self.net(x.reshape(-1, 1, 2, 3))


LAYERS = {
    "linear": lambda: nn.Linear(6, 6),
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "dropout": lambda: nn.Dropout(0.3),
    "batch norm": lambda: nn.BatchNorm1d(6),
    "averaging batch norm": lambda: nn.BatchNorm1d(6, momentum=None),
    "layer norm": lambda: nn.LayerNorm(6),
    "rnn": lambda: Recurrent(nn.RNN),
    "gru": lambda: Recurrent(nn.GRU),
    "lstm": lambda: Recurrent(nn.LSTM),
    "attention": Attention,
    "loop": Loop,
    "image": Image,
}
OPTIMIZERS = {
    "SGD": optim.SGD,
    "momentum": lambda params, lr: optim.SGD(params, lr, 0.9, weight_decay=0.1, nesterov=True),
    "Adagrad": lambda params, lr: optim.Adagrad(params, lr, lr_decay=0.1, eps=1e-3),
    "RMSprop": lambda params, lr: optim.RMSprop(params, lr, eps=1e-3, momentum=0.5, centered=True),
    "Adadelta": optim.Adadelta,
    "Adam": lambda params, lr: optim.Adam(params, lr, eps=1e-3, amsgrad=True),
    "AdamW": lambda params, lr: optim.AdamW(params, lr, eps=1e-3),
}
UPDATES = ["optimizer", "clipped", "zeroed in place", "accumulating", "by hand", "new data"]


def change_rate(run):
    run.optimizer.param_groups[0]["lr"] *= 0.7


def load_state(run):
    run.model.load_state_dict(
        {name: value // 2 if value.ndim == 0 else value / 2 for name, value in run.model.state_dict().items()}
    )
    run.optimizer.load_state_dict(run.optimizer.state_dict())


def assign_data(run):
    run.model[0].weight.data = run.model[0].weight.data * 0.9


EVENTS = {
    "nothing": lambda run: None,
    "rate": change_rate,
    "short batch": lambda run: setattr(run, "batch", 8 - run.batch),
    "mode": lambda run: run.model.train(not run.model.training),
    "freeze": lambda run: run.model[0].requires_grad_(not run.model[0].weight.requires_grad),
    "load": load_state,
    "data": assign_data,
    "zero": lambda run: run.model.zero_grad(),
    "seed": lambda run: tg.manual_seed(7),
    "evaluate": lambda run: run.found.extend(numbers_in(run.evaluate(tg.randn(4, 6).double()))),
}


def train(decorator, layers, optimizer_name, update, events):
    tg.manual_seed(0)
    model = nn.Sequential(nn.Linear(6, 6), *(LAYERS[name]() for name in layers), nn.Linear(6, 3)).double()
    optimizer = OPTIMIZERS[optimizer_name](model.parameters(), 0.05)

    @decorator
    def step(X, y):
        if update != "accumulating":
            optimizer.zero_grad(set_to_none=update != "zeroed in place")
        scores = model(X / 2 - X.mean())
        loss = F.cross_entropy(scores, y)
        loss.backward()
        if update == "clipped":
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        trained = [p for p in model.parameters() if p.grad is not None]
        if update == "by hand":
            with tg.no_grad():
                for p in trained:
                    p -= 0.05 * p.grad
        elif update == "new data":
            for p in trained:
                p.data = p.data - 0.05 * p.grad
        else:
            optimizer.step()
        return {"loss": loss, "right": (scores.argmax(1) == y).float().mean()}

    run = SimpleNamespace(model=model, optimizer=optimizer, batch=5, found=[])
    run.evaluate = decorator(tg.no_grad()(lambda X: model(X).softmax(1)))
    results = []
    for event in ["nothing", *events]:
        EVENTS[event](run)
        for _ in range(3):
            results.append(step(tg.randn(run.batch, 6).double(), tg.randint(3, (run.batch,))))
        run.found += numbers_in([model, [p.grad for p in model.parameters()], optimizer.state_dict()])
    counts = [state.get("step", 0) for state in optimizer.state.values()]
    return [*run.found, *numbers_in([results, tg.rand(3)]), np.array(counts)]


@settings(max_examples=settings().max_examples * 2)
@given(
    st.lists(st.sampled_from(list(LAYERS)), max_size=3),
    st.sampled_from(list(OPTIMIZERS)),
    st.sampled_from(UPDATES),
    st.lists(st.sampled_from(list(EVENTS)), min_size=1, max_size=6),
)
def test_random_training_runs(layers, optimizer, update, events):
    arguments = layers, optimizer, update, events
    assert_same(train(tg.compile, *arguments), train(lambda step: step, *arguments), atol=1e-7)


# What must not even need a new trace


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_schedule_new_data_and_loading_need_no_new_trace(name, traces):
    model = nn.Sequential(nn.Linear(6, 3))
    run = SimpleNamespace(model=model, optimizer=OPTIMIZERS[name](model.parameters(), 0.1))
    schedule = optim.lr_scheduler.CosineAnnealingLR(run.optimizer, 10)

    @tg.compile
    def step(X, y):
        run.optimizer.zero_grad()
        F.cross_entropy(model(X), y.view(-1)).backward()
        run.optimizer.step()

    for _ in range(10):
        step(tg.randn(4, 6), tg.randint(3, (2, 2)))
        schedule.step()
        assign_data(run)
        load_state(run)
    assert len(traces) == 2


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM])
@pytest.mark.parametrize("is_kept_in_the_model", [False, True])
def test_a_recurrent_state(kind, is_kept_in_the_model, traces):
    def detached(state):
        return tuple(part.detach() for part in state) if kind is nn.LSTM else state.detach()

    def run(decorator):
        tg.manual_seed(0)
        rnn = kind(2, 3).double()
        optimizer = optim.SGD(rnn.parameters(), 0.1)

        @decorator
        def step(X, state):
            state = rnn.state if is_kept_in_the_model else state
            optimizer.zero_grad()
            out, state = rnn(X, None if state is None else detached(state))
            out.square().mean().backward()
            optimizer.step()
            if is_kept_in_the_model:
                rnn.state = detached(state)
            return state

        rnn.state, states = None, [None]
        for _ in range(8):
            states.append(step(tg.randn(4, 2, 2).double(), states[-1]))
        return numbers_in([states, rnn, rnn.state])

    assert_same(run(tg.compile), run(lambda step: step))
    assert len(traces) <= 3


@pytest.mark.parametrize("bad", ["label", "token"])
def test_a_bad_number_in_a_late_batch_raises_our_error_and_changes_no_parameter(bad):
    model = nn.Sequential(nn.Embedding(5, 4), nn.Linear(4, 3))
    optimizer = optim.Adam(model.parameters())

    @tg.compile
    def step(tokens, labels):
        optimizer.zero_grad()
        F.cross_entropy(model(tokens), labels).backward()
        optimizer.step()

    good = tg.tensor([0, 2])
    for _ in range(5):
        step(good, good)
    before = numbers_in([model, optimizer.state_dict()])
    with pytest.raises(IndexError, match=f"{bad.title()} -1 is out of range"):
        step(good - (bad == "token"), good - (bad == "label"))
    assert_same(numbers_in([model, optimizer.state_dict()]), before, atol=0)
    step(good, good)


def test_an_ignored_label_in_a_late_batch():
    loss = tg.compile(F.cross_entropy)
    scores = tg.randn(2, 3)
    for labels in [0, 1], [1, 2], [2, 2], [-100, 1], [-100, 2], [0, 0]:
        assert loss(scores, tg.tensor(labels)).item() == pytest.approx(
            F.cross_entropy(scores, tg.tensor(labels)).item()
        )


def test_a_graph_from_before_a_replay_knows_that_the_weights_have_changed():
    w = tg.ones(2, requires_grad=True)
    shrink = tg.compile(tg.no_grad()(lambda: w.mul_(0.5)))
    assert shrink() is shrink() is shrink() is w
    loss = (w * w).sum()
    shrink()
    with pytest.raises(RuntimeError, match="changed in place"):
        loss.backward()


def test_what_it_returns_owns_its_memory():
    step = tg.compile(lambda x: (x * 2, x * 2, x[0], (x + 1).T, tg.ones(2), x.sum().expand(2)))
    x = tg.ones(2, 2)
    results = [result for _ in range(4) for result in step(x)]
    expected = numbers_in(results)
    for result in results:
        result += 1
    assert_same(numbers_in(results), [numbers + 1 for numbers in expected])
    assert x.tolist() == [[1, 1], [1, 1]] and step(x)[4].tolist() == [1, 1]


def test_an_infinite_gradient_is_still_selected_away_and_a_nan_is_still_seen():
    x = tg.zeros(40, 3, requires_grad=True)

    @tg.compile
    def step():
        x.grad = None
        x.relu().sqrt().sum().backward()
        return x.detach().amax(1), x.detach()[0, 1].relu()

    with np.errstate(all="ignore"):
        step(), step(), step()
        x.data = tg.tensor([[-1.0, np.nan, 4.0]] * 40)
        largest, single = step()
    np.testing.assert_array_equal(x.grad[0].numpy(), [0, np.nan, 0.25])
    assert largest.isnan().all() and single.isnan()
