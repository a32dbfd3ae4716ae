"""A lazy batch norm is filled in place, by its first input or by a state_dict."""

import copy

import tinygrad_edu as tg
from tinygrad_edu import nn


def test_an_optimizer_may_be_built_before_the_first_input():
    layer = copy.deepcopy(nn.LazyBatchNorm2d())
    optimizer = tg.optim.SGD(layer.parameters(), lr=1)
    layer(tg.randn(2, 3, 1, 2)).sum().backward()
    optimizer.step()
    assert type(layer) is nn.BatchNorm2d and layer.bias.tolist() == [-4, -4, -4]
    assert type(layer.running_var) is tg.Tensor and len(list(layer.parameters())) == 2


def test_loaded_values_survive_the_first_input():
    trained, lazy, x = nn.BatchNorm1d(3), nn.LazyBatchNorm1d(), tg.randn(4, 3)
    nn.init.normal_(trained.weight)
    trained(x)
    lazy.load_state_dict(trained.state_dict())
    assert tg.equal(lazy.eval()(x), trained.eval()(x)) and repr(lazy) == repr(trained)
