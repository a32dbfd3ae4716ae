"""The weights of every layer type go to PyTorch and back, with equal outputs."""

import numpy as np
import pytest

import tinygrad_edu as tg

ROWS, STEPS, IMAGES = (5, 4), (3, 5, 4), (2, 4, 6, 6)


def holder(nn, container, call):
    """A model around a container that has no forward of its own."""
    model = type("Holder", (nn.Module,), {"forward": lambda self, x: call(self.parts, x)})()
    model.parts = container
    return model


def weight(nn):
    return nn.Linear(4, 4).weight


def tied(nn):
    first, second = nn.Linear(4, 4), nn.Linear(4, 4)
    second.weight = first.weight
    return nn.Sequential(first, nn.Tanh(), second, first)


LAYERS = {
    "Linear": (ROWS, lambda nn: nn.Linear(4, 3)),
    "LazyLinear": (ROWS, lambda nn: nn.LazyLinear(3, bias=False)),
    "Embedding": (None, lambda nn: nn.Embedding(4, 3, padding_idx=1)),
    "Conv2d": (IMAGES, lambda nn: nn.Conv2d(4, 2, (3, 2), stride=2, padding=1)),
    "LazyConv2d": (IMAGES, lambda nn: nn.LazyConv2d(2, 3)),
    "BatchNorm1d": (ROWS, lambda nn: nn.BatchNorm1d(4)),
    "BatchNorm2d": (IMAGES, lambda nn: nn.BatchNorm2d(4)),
    "LayerNorm": (STEPS, lambda nn: nn.LayerNorm([5, 4])),
    "RNN": (STEPS, lambda nn: nn.RNN(4, 3, 2, nonlinearity="relu", bidirectional=True)),
    "GRU": (STEPS, lambda nn: nn.GRU(4, 3, 2, batch_first=True, bidirectional=True)),
    "LSTM": (STEPS, lambda nn: nn.LSTM(4, 3, 2, bidirectional=True)),
    "RNNCell": (ROWS, lambda nn: nn.RNNCell(4, 3)),
    "GRUCell": (ROWS, lambda nn: nn.GRUCell(4, 3)),
    "LSTMCell": (ROWS, lambda nn: nn.LSTMCell(4, 3)),
    "Sequential": (ROWS, tied),
    "ModuleList": (ROWS, lambda nn: holder(nn, nn.ModuleList([nn.Linear(4, 3)]), lambda parts, x: parts[0](x))),
    "ModuleDict": (ROWS, lambda nn: holder(nn, nn.ModuleDict({"a": nn.Linear(4, 3)}), lambda parts, x: parts["a"](x))),
    "ParameterList": (ROWS, lambda nn: holder(nn, nn.ParameterList([weight(nn)]), lambda parts, x: x @ parts[0])),
    "ParameterDict": (
        ROWS,
        lambda nn: holder(nn, nn.ParameterDict({"a": weight(nn)}), lambda parts, x: x @ parts["a"]),
    ),
}


def output(engine, model, x):
    out = model(engine.tensor(x))
    return out[0] if isinstance(out, tuple) else out


def trained(engine, model, x):
    """One step, so that no parameter or buffer has the value that a new layer would have."""
    output(engine, model.train(), x).exp().mean().backward()
    engine.optim.SGD(model.parameters(), lr=0.1).step()
    return output(engine, model.eval(), x).detach().numpy()


@pytest.mark.parametrize("name", LAYERS)
def test_to_pytorch_and_back(name, torch, tmp_path):
    from safetensors.torch import load_file, save_file

    shape, build = LAYERS[name]
    x = (tg.randn(shape) if shape else tg.randint(4, ROWS)).numpy()
    torch.manual_seed(1)
    ours, theirs, back = build(tg.nn), build(torch.nn).eval(), build(tg.nn).eval()

    expected = trained(tg, ours, x)
    tg.save(ours.state_dict(), tmp_path / "ours")
    theirs.load_state_dict(load_file(tmp_path / "ours"))
    assert list(theirs.state_dict()) == list(ours.state_dict())
    np.testing.assert_allclose(output(torch, theirs, x).detach().numpy(), expected, rtol=1e-5, atol=1e-6)

    expected = trained(torch, theirs, x)
    save_file({key: value.clone() for key, value in theirs.state_dict().items()}, tmp_path / "theirs")
    back.load_state_dict(tg.load(tmp_path / "theirs"))
    np.testing.assert_allclose(output(tg, back, x).detach().numpy(), expected, rtol=1e-5, atol=1e-6)
