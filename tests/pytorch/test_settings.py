"""A setting means what it does in PyTorch, wherever and whenever it is given."""

import numpy as np
import pytest

import tinygrad_edu as tg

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
