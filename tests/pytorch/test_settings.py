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
