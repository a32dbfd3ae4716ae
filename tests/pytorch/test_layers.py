"""With one seed, each layer, loss and optimizer gives PyTorch's weights, outputs and gradients."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.pytorch.twins import assert_twins


def applied(g, module, *inputs):
    """Two training calls and one in evaluation, then the saved state and the printed form."""
    module = g.layer(module)
    outputs = [module(*inputs), module(*inputs), module.eval()(*inputs)]
    return outputs, dict(module.state_dict()), repr(module)


def recurrent(name):
    def case(T, g):
        layers, both, first, batch = g.int(1, 2), g.flag(), g.flag(), g.pick((), (2,))
        options = {"bias": g.flag(), "batch_first": first, "bidirectional": both, "dropout": 0.3 * (layers > 1)}
        options |= {"nonlinearity": g.pick("tanh", "relu")} if name == "RNN" else {}
        x = g.x((*batch, g.int(), 3) if first else (g.int(), *batch, 3))
        state = [g.x((layers * (1 + both), *batch, 2)) for _ in range(2)]
        return applied(
            g,
            getattr(T.nn, name)(3, 2, layers, **options),
            x,
            g.pick(None, tuple(state) if name == "LSTM" else state[0]),
        )

    return case


def cell(name):
    def case(T, g):
        batch = g.pick((), (2,))
        state = g.pick(None, (g.x((*batch, 2)), g.x((*batch, 2))) if name == "LSTMCell" else g.x((*batch, 2)))
        return applied(g, getattr(T.nn, name)(3, 2, g.flag()), g.x((*batch, 3)), state)

    return case


def images(g, channels=2):
    return g.x((*g.pick((), (2,)), channels, g.int(5, 8), g.int(5, 8)))


def size(g, low=1, high=3):
    return g.pick(g.int(low, high), (g.int(low, high), g.int(low, high)))


def conv(T, g):
    stride = size(g)
    padding = g.pick(size(g, 0, 2), "valid", "same" if stride == 1 else 0)
    options = (4, size(g), stride, padding, size(g, 1, 2), g.int(1, 2), g.flag())
    return applied(g, T.nn.LazyConv2d(*options) if g.flag() else T.nn.Conv2d(2, *options), images(g))


def conv1d(T, g):
    stride = g.int()
    padding = g.pick(g.int(0, 2), (1,), "valid", "same" if stride == 1 else 0)
    layer = T.nn.Conv1d(2, 4, g.pick(g.int(), (2,)), stride, padding, g.int(1, 2), g.int(1, 2), g.flag())
    return applied(g, T.nn.Sequential(layer, T.nn.Dropout()), g.x((*g.pick((), (3,)), 2, g.int(5, 8))))


def lazy_batch_norm(T, g):
    kind, shape = g.pick((T.nn.LazyBatchNorm1d, (4, 3)), (T.nn.LazyBatchNorm2d, (2, 3, 2, 2)))
    layer = kind(1e-3, g.pick(0.1, None), *g.pick((True, True), (True, False), (False, True)), bias=g.flag())
    return repr(layer), applied(g, layer, g.x(shape))


def attention_mask(g, *shapes):
    """No mask, booleans or floats. PyTorch can give NaN if every key is hidden, so the first never is."""
    shape = g.pick(*shapes)
    hidden = g.mask(shape)
    hidden[..., 0] = False
    return g.pick(None, hidden, g.const(shape).masked_fill(hidden, -float("inf")))


def dot_product_attention(T, g):
    batch, queries, keys, causal = g.shape(0, 2), g.int(), g.int(), g.flag()
    shared = bool(batch) and g.flag()
    query = g.x((*batch[:-1], 2 * batch[-1], queries, 4) if shared else (*batch, queries, 4))
    shape = g.pick((queries, keys), (*query.shape[:-2], 1, keys))
    mask = None if causal else g.pick(None, g.mask(shape), g.x(shape))
    options = {"dropout_p": g.pick(0, 0.3), "is_causal": causal, "scale": g.pick(None, 0.7), "enable_gqa": shared}
    key, value = g.x((*batch, keys, 4)), g.x((*batch, keys, g.pick(4, 2)))
    return T.nn.functional.scaled_dot_product_attention(query, key, value, mask, **options)


def sequences(g, tokens, batch, features, batch_first):
    return g.x((*batch, tokens, features) if batch_first else (tokens, *batch, features))


def multihead(T, g):
    heads, batch, queries, keys, first = g.int(1, 2), g.pick((), (1,), (3,)), g.int(), g.int(), g.flag()
    layer = T.nn.MultiheadAttention(4, heads, g.pick(0, 0.3), g.flag(), batch_first=first)
    inputs = [sequences(g, n, batch, 4, first) for n in (queries, keys, keys)]
    mask = attention_mask(g, (queries, keys), (heads * math.prod(batch), queries, keys))
    outputs, state, _ = applied(g, layer, *inputs, attention_mask(g, (*batch, keys)), g.flag(), mask, g.flag())
    return outputs, state


def encoder(T, g):
    batch, tokens, first, causal = g.pick((), (1,), (3,)), g.int(), g.flag(), g.flag()
    activation = g.pick("relu", "gelu", T.tanh, T.nn.Tanh())
    layer = T.nn.TransformerEncoderLayer(4, g.int(1, 2), 5, g.pick(0, 0.3), activation, 1e-3, first, g.flag(), g.flag())
    if g.flag():
        layer = T.nn.TransformerEncoder(layer, 2, g.pick(None, T.nn.LayerNorm(4)))
    mask = T.ones(tokens, tokens).triu(1).bool() if causal else attention_mask(g, (tokens, tokens))
    x = sequences(g, tokens, batch, 4, first)
    outputs, state, _ = applied(g, layer, x, mask, attention_mask(g, (*batch, tokens)), causal)
    return outputs, state


def reduction(g):
    return g.pick("mean", "sum", "none")


def by_label(name):
    def case(T, g):
        shape = g.pick((3,), (4, 3), (2, 3, 2))
        labels = g.ints(shape[:1] + shape[2:] if len(shape) > 1 else ())
        ignored = (int(labels.flatten()[0]) + 1) % 3
        options = {"ignore_index": g.pick(-100, ignored), "reduction": reduction(g)}
        options |= {"label_smoothing": g.pick(0.0, 0.2)} if name == "CrossEntropyLoss" else {}
        return applied(g, getattr(T.nn, name)(g.pick(None, g.const((3,), 1, 2)), **options), g.x(shape), labels)

    return case


def by_probability(T, g):
    shape = g.pick((3,), (4, 3), (2, 3, 2))
    loss = T.nn.CrossEntropyLoss(
        g.pick(None, g.const((3,), 1, 2)), reduction=reduction(g), label_smoothing=g.pick(0, 0.2)
    )
    return loss(g.x(shape), g.x(shape, 0, 1))


def regression(name, **options):
    return lambda T, g: applied(g, getattr(T.nn, name)(reduction=reduction(g), **options), g.x(s := g.shape()), g.x(s))


def initialised(name, *args):
    return lambda T, g: getattr(T.nn.init, name)(g.x((g.int(1, 9), *g.shape(1))), *args)


def clipped(T, g):
    xs = [g.x((3,)), g.x((2, 2)), g.x(())]
    (xs[0].sum() + (xs[1] ** 2).sum()).backward()
    norm = T.nn.utils.clip_grad_norm_(xs, g.pick(0.5, 100), g.pick(2, 1, "inf"))
    return norm, T.nn.utils.clip_grad_value_(xs[1], 0.2)


def trajectory(name, *choices):
    """Eight steps, with two groups, a parameter that is sometimes unused, and a schedule."""

    def case(T, g):
        a, b, path = g.x((2, 3)), g.x(()), []
        settings = {"weight_decay": g.pick(0, 0.1), **g.pick({}, *choices)}
        optimizer = getattr(T.optim, name)([{"params": [a]}, {"params": b, "lr": 0.03}], lr=0.1, **settings)
        schedules = T.optim.lr_scheduler
        kind, args = g.pick(
            (schedules.StepLR, (3, 0.5)),
            (schedules.MultiStepLR, ([2, 2, 5],)),
            (schedules.CosineAnnealingLR, (3, 0.01)),
        )
        schedule = kind(optimizer, *args)
        for step in range(8):
            optimizer.zero_grad(set_to_none=step != 4)
            (a.sin() * (b if step % 3 else 2)).sum().backward()
            optimizer.step()
            schedule.step()
            path += [a.detach().clone(), b.detach().clone(), T.tensor(schedule.get_last_lr())]
        return path, [sorted(state) for state in optimizer.state_dict()["state"].values()]

    return case


def padded(T, g):
    mode, dims = g.pick("constant", "reflect", "replicate", "circular"), g.int(1, 2)
    x = g.x((2, 2, *(g.int(3, 4) for _ in range(dims))))
    edges = [g.int(-1 if mode == "constant" else 0, 2) for _ in range(2 * dims)]
    value = g.pick(None, 1.5) if mode == "constant" else None
    out = T.nn.functional.pad(x, edges, mode, value)
    return out, out.is_contiguous(), T.nn.functional.pad(g.ints((3,)), (1, 0), value=2.5), T.nn.functional.pad(x, ())


def padded_sequences(T, g):
    rest, make = g.shape(0, 2), g.pick(g.x, g.ints)
    batch = [make((g.int(0, 3), *rest)) for _ in range(g.int())]
    return T.nn.utils.rnn.pad_sequence(batch, g.flag(), g.pick(0.0, -1))


def hooked(T, g):
    net, seen = g.layer(T.nn.Sequential(T.nn.Linear(2, 3), T.nn.LazyLinear(1))), []
    net[0].register_forward_hook(lambda layer, inputs, output: output * inputs[0].sum())
    for layer in net:
        handle = layer.register_forward_hook(lambda layer, inputs, output: seen.append((repr(layer), inputs, output)))
    once = net.register_forward_hook(lambda *_: once.remove() or seen.append("once"))
    first = net(g.x((4, 2)))
    handle.remove()
    return first, net(g.x((2,))), seen


def containers(T, g):
    nn = T.nn
    model = nn.ModuleDict(
        {"list": nn.ModuleList([nn.Linear(1, 1), nn.Linear(1, 1), nn.ReLU()]), "empty": nn.Sequential()}
    )
    model["table"] = nn.ParameterDict({"b": nn.Parameter(T.ones(2)), "a": T.zeros(1)})
    model["row"] = nn.ParameterList([nn.Parameter(T.ones(2, 3))])
    model["list"].insert(1, nn.Tanh())
    del model["list"][0]
    model["empty"].append(nn.Identity())
    return dict(model.state_dict()), [name for name, _ in model.named_modules()], repr(model["list"]), len(model)


CASES = {
    "Linear": lambda T, g: applied(g, T.nn.Linear(3, g.int(), g.flag()), g.x((*g.shape(smallest=0), 3))),
    "linear with a vector": lambda T, g: T.nn.functional.linear(g.x((2, 3)), g.x((3,))),
    "LazyLinear": lambda T, g: applied(g, T.nn.LazyLinear(2, g.flag()), g.x(g.shape(1))),
    "Embedding": lambda T, g: applied(g, T.nn.Embedding(3, g.int(1, 9), g.pick(None, 0, -1)), g.ints(g.shape())),
    "pretrained": lambda T, g: applied(g, T.nn.Embedding.from_pretrained(g.const((3, 2))), g.ints((4,))),
    "Flatten": lambda T, g: applied(g, T.nn.Flatten(), g.x(g.shape(2))),
    "Dropout": lambda T, g: applied(g, T.nn.Dropout(g.pick(0, 0.4, 1)), g.pick(g.x(), g.x((2, 3, 4)).transpose(0, 1))),
    "Dropout2d": lambda T, g: applied(g, T.nn.Dropout2d(g.pick(0, 0.4, 1)), g.x((2, 3, *g.shape(2, 2)))),
    "dropout2d in place": lambda T, g: [T.nn.functional.dropout2d(h := g.x((2, 3, 2, 2)) * 1, inplace=True) is h, h],
    "pad": padded,
    "pad_sequence": padded_sequences,
    "forward hooks": hooked,
    "Identity": lambda T, g: applied(g, T.nn.Identity(3), g.x()),
    "ReLU": lambda T, g: applied(g, T.nn.ReLU(), g.x()),
    "in place": lambda T, g: [
        T.nn.ReLU(True)(h := g.x() * 1) is h,
        h,
        T.nn.LeakyReLU(0.2, True)(h - 1),
        T.nn.Dropout(inplace=True)(h * 1),
    ],
    "LeakyReLU": lambda T, g: applied(g, T.nn.LeakyReLU(0.2), g.x()),
    "Sigmoid": lambda T, g: applied(g, T.nn.Sigmoid(), g.x()),
    "Tanh": lambda T, g: applied(g, T.nn.Tanh(), g.x()),
    "GELU": lambda T, g: applied(g, T.nn.GELU(g.pick("none", "tanh")), g.x(None, -6, 6)),
    "Softplus": lambda T, g: applied(g, T.nn.Softplus(g.pick(1.0, 2.0), g.pick(20.0, 1.0)), g.x()),
    "Softmax": lambda T, g: applied(g, T.nn.Softmax(g.int(-2, 1)), g.x((2, 3))),
    "LogSoftmax": lambda T, g: applied(g, T.nn.LogSoftmax(g.int(-2, 1)), g.x((2, 3))),
    "Sequential": lambda T, g: applied(
        g, T.nn.Sequential(T.nn.Linear(2, 3), T.nn.Sequential(T.nn.Tanh()))[:], g.x((4, 2))
    ),
    "ModuleList ModuleDict ParameterList ParameterDict": containers,
    **{name: recurrent(name) for name in ("RNN", "GRU", "LSTM")},
    **{name: cell(name) for name in ("RNNCell", "GRUCell", "LSTMCell")},
    "Conv1d": conv1d,
    "Conv2d LazyConv2d": conv,
    "MaxPool2d": lambda T, g: applied(
        g,
        T.nn.MaxPool2d(size(g, 2), g.pick(None, size(g)), size(g, 0, 1), size(g, 1, 2), ceil_mode=g.flag()),
        images(g).round(),
    ),
    "MaxPool2d ties": lambda T, g: T.nn.MaxPool2d(2)((x := images(g)) - x.detach() + x.detach().round()),
    "AvgPool2d": lambda T, g: applied(
        g, T.nn.AvgPool2d(size(g, 2), g.pick(None, size(g)), size(g, 0, 1), g.flag(), g.flag()), images(g)
    ),
    "AdaptiveAvgPool1d": lambda T, g: applied(
        g, T.nn.AdaptiveAvgPool1d(g.int(1, 6)), g.x((*g.shape(1, 2), g.int(1, 7)))
    ),
    "DataParallel": lambda T, g: applied(g, T.nn.DataParallel(T.nn.Linear(3, 2), [T.device("cpu")]), g.x((4, 3))),
    "AdaptiveAvgPool2d": lambda T, g: applied(g, T.nn.AdaptiveAvgPool2d(g.pick(size(g, 1, 6), (None, 2))), images(g)),
    "BatchNorm1d": lambda T, g: applied(
        g, T.nn.BatchNorm1d(3, 1e-3, g.pick(0.1, None), g.flag(), g.flag()), g.x((4, 3, *g.shape(0, 1)))
    ),
    "BatchNorm2d": lambda T, g: applied(g, T.nn.BatchNorm2d(3), g.x((2, 3, 2, 2))),
    "LazyBatchNorm1d LazyBatchNorm2d": lazy_batch_norm,
    "LayerNorm": lambda T, g: applied(g, T.nn.LayerNorm(g.pick(4, [3, 4]), 1e-3, g.flag(), g.flag()), g.x((2, 3, 4))),
    "scaled_dot_product_attention": dot_product_attention,
    "MultiheadAttention": multihead,
    "TransformerEncoderLayer TransformerEncoder": encoder,
    "MSELoss": regression("MSELoss"),
    "L1Loss": regression("L1Loss"),
    "SmoothL1Loss": regression("SmoothL1Loss", beta=0.7),
    "BCELoss": lambda T, g: applied(
        g,
        T.nn.BCELoss(g.pick(None, g.const((3,), 1, 2)), reduction=reduction(g)),
        g.x((2, 3), 0.1, 0.9),
        g.x((2, 3), 0, 1),
    ),
    "BCEWithLogitsLoss": lambda T, g: applied(
        g,
        T.nn.BCEWithLogitsLoss(
            g.pick(None, w := g.const((3,), 1, 2)), reduction=reduction(g), pos_weight=g.pick(None, w * 2)
        ),
        g.x((2, 3)),
        g.x((2, 3), 0, 1),
    ),
    "NLLLoss": by_label("NLLLoss"),
    "CrossEntropyLoss": by_label("CrossEntropyLoss"),
    "probability targets": by_probability,
    "one_hot": lambda T, g: T.nn.functional.one_hot(g.ints(g.shape()), g.pick(-1, 5)),
    "clipping": clipped,
    **{name: initialised(name) for name in ("normal_", "uniform_", "zeros_", "ones_", "kaiming_uniform_")},
    **{name: initialised(name, 1.5) for name in ("constant_", "xavier_uniform_", "xavier_normal_")},
    "kaiming_normal_": initialised("kaiming_normal_", 0, "fan_out", "tanh"),
    "SGD": trajectory("SGD", {"momentum": 0.9, "dampening": 0.1}, {"momentum": 0.9, "nesterov": True}),
    "Adagrad": trajectory("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5}),
    "RMSprop": trajectory("RMSprop", {"momentum": 0.5, "centered": True, "alpha": 0.9}),
    "Adadelta": trajectory("Adadelta", {"rho": 0.5}),
    "Adam": trajectory("Adam", {"betas": (0.5, 0.6), "amsgrad": True}),
    "AdamW": trajectory("AdamW", {"eps": 0.1}),
}


@pytest.mark.filterwarnings("ignore:Using padding='same'", "ignore:Support for mismatched", "ignore:enable_nested")
@pytest.mark.parametrize("name", CASES)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_same_as_pytorch(name, torch, data):
    assert_twins(CASES[name], torch, data)


def test_every_layer_and_optimizer_is_compared():
    classes = {name for space in (tg.nn, tg.optim) for name, value in vars(space).items() if isinstance(value, type)}
    bases = {"Module", "Parameter", "UninitializedParameter", "RNNBase", "Optimizer"}
    assert classes - bases - set(" ".join(CASES).split()) == set()
