"""A setting means what it does in PyTorch, wherever and whenever it is given."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn

OPTIMIZERS = ["SGD", "Adagrad", "RMSprop", "Adadelta", "Adam", "AdamW"]
PLACEMENT = {"foreach", "fused", "capturable", "differentiable"}  # these choose among PyTorch's own kernels


def another(value):
    if isinstance(value, bool):
        return not value
    return (0.5, 0.6) if isinstance(value, tuple) else 0.3


def trained(T, name, setting, when):
    w = T.tensor([1.0, -2.0], dtype=T.float64, requires_grad=True)
    start = {"lr": 0.1, "weight_decay": 0.2} | ({"momentum": 0.5} if name == "SGD" else {})
    kind = getattr(T.optim, name)
    change = {setting: another(kind([w]).defaults[setting])}
    optimizer = kind([{"params": [w], **(change if when == "in a group" else {})}], **start)
    if when == "later":
        optimizer.param_groups[0].update(change)
    for step in range(4):
        optimizer.zero_grad()
        (w.sin() / 10**step).sum().backward()
        optimizer.step()
    return w.tolist()


@pytest.mark.parametrize("when", ["in a group", "later"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_setting_of_an_optimizer_is_honoured(name, when, torch):
    settings = getattr(torch.optim, name)([torch.ones(1)]).defaults.keys() - PLACEMENT
    assert settings == getattr(tg.optim, name)([tg.ones(1)]).defaults.keys()
    for setting in settings - {"initial_accumulator_value"}:  # PyTorch reads this one in its constructor alone
        np.testing.assert_allclose(*(trained(T, name, setting, when) for T in (tg, torch)), err_msg=setting)


def test_batch_norm_can_stop_tracking_and_be_reset(torch):
    def states(T):
        layer, x = T.nn.BatchNorm1d(2), T.tensor([[1.0, 2.0], [4.0, 8.0]])
        layer(x)
        layer.track_running_stats = False
        outputs = [layer(x * 2), layer.eval()(x), *(value.clone() for value in layer.buffers())]
        layer.track_running_stats = True
        T.nn.init.constant_(layer.weight, 3)
        layer.reset_parameters()
        return np.concatenate([value.flatten().tolist() for value in (*outputs, *layer.state_dict().values())])

    np.testing.assert_allclose(states(tg).tolist(), states(torch), rtol=1e-5)


def test_every_layer_that_pytorch_can_reset_can_be_reset(torch):
    for method in ("reset_parameters", "reset_running_stats"):
        resettable = [name for name in dir(nn) if hasattr(getattr(torch.nn, name, None), method)]
        assert resettable
        assert [name for name in resettable if not hasattr(getattr(nn, name), method)] == []


@pytest.mark.parametrize("make", [lambda nn: nn.LazyLinear(2), lambda nn: nn.LazyConv2d(2, 1)])
def test_resetting_a_lazy_layer_draws_nothing_before_its_first_input(make, torch):
    def output(T):
        T.manual_seed(0)
        layer = make(T.nn)
        layer.reset_parameters()
        return layer(T.ones(3, 1, 3)).tolist()

    np.testing.assert_allclose(output(tg), output(torch), rtol=1e-5)


# For each layer: its arguments, its input's shape, and another value for each setting that PyTorch reads when called.
LATER = {
    "Flatten": ((), (2, 3, 4), {"start_dim": 0, "end_dim": 1}),
    "Dropout": ((), (9,), {"p": 0.2}),
    "Dropout2d": ((), (2, 4, 1, 1), {"p": 0.2}),
    "LeakyReLU": ((), (9,), {"negative_slope": 0.5}),
    "GELU": ((), (9,), {"approximate": "tanh"}),
    "Softplus": ((), (9,), {"beta": 2, "threshold": 0}),
    "Softmax": ((0,), (2, 3), {"dim": 1}),
    "LogSoftmax": ((0,), (2, 3), {"dim": 1}),
    "LayerNorm": ((3,), (2, 3), {"eps": 1}),
    "BatchNorm1d": ((3,), (4, 3), {"eps": 1, "momentum": None, "track_running_stats": False}),
    "Conv2d": ((1, 1, 2, 1, 1), (1, 5, 5), {"stride": 2, "padding": 0, "dilation": 2, "padding_mode": "reflect"}),
    "MaxPool2d": (
        (2,), (1, 5, 5), {"kernel_size": 3, "stride": 1, "dilation": 2, "ceil_mode": True, "return_indices": True}
    ),
    "AvgPool2d": ((3, 2, 1), (1, 6, 6), {"ceil_mode": True, "count_include_pad": False, "divisor_override": 1}),
    "RNNCell": ((3, 2), (4, 3), {"nonlinearity": "relu"}),
    "GRU": ((3, 2, 2), (4, 2, 3), {"batch_first": True, "dropout": 0.5}),
    "Embedding": ((3, 2), None, {"padding_idx": 1, "max_norm": 0.1, "scale_grad_by_freq": True}),
}  # fmt: skip
REFUSED = {"padding_mode", "return_indices", "divisor_override", "max_norm", "scale_grad_by_freq"}


@pytest.mark.parametrize(("name", "setting"), [(name, setting) for name in LATER for setting in LATER[name][2]])
def test_a_layers_setting_that_is_changed_later_is_honoured_or_refused(name, setting, torch):
    args, shape, values = LATER[name]

    def outcome(T):
        T.manual_seed(0)
        layer = getattr(T.nn, name)(*args)
        setattr(layer, setting, values[setting])
        out = layer(T.randn(shape, requires_grad=True) if shape else T.tensor([1, 1, 2]))
        out = out[0] if isinstance(out, tuple) else out
        out.sum().backward()
        found = out, *layer.buffers(), *(p.grad for p in layer.parameters())
        return [number for x in found for number in x.flatten().tolist()]

    if setting in REFUSED:
        with pytest.raises(ValueError, match=f"supports only {setting}="):
            outcome(tg)
    else:
        np.testing.assert_allclose(outcome(tg), outcome(torch), atol=1e-5)


def test_a_layer_is_a_kind_of_another_only_if_it_is_in_pytorch(torch):
    names = [name for name in dir(nn) if isinstance(getattr(nn, name), type) and hasattr(torch.nn, name)]
    ours, theirs = (
        {(a, b) for a in names for b in names if issubclass(getattr(space, a), getattr(space, b))}
        for space in (nn, torch.nn)
    )
    assert ours == theirs
