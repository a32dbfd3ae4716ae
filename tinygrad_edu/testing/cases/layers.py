"""Cases for every layer, loss and model, for their inputs and their parameters."""

from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ... import models, nn
from ...tensor.creation import tensor
from ...tensor.generator import default_generator
from ..calls import Call, as_call
from ..strategies import MOSTLY, POSITIVE, PROBABILITIES, REALS, Domain, filled, integers, shapes, tensors
from .notation import ANY, BOTH, NOT_EMPTY, calls, pick, shaped


class Drawn(nn.Module):
    """A layer with random parameters, which prints as the code that builds it. A lazy one needs an example input."""

    def __init__(self, kind: Any, seed: int, training: bool, *example: Any, **settings: Any) -> None:
        self.code = f"tg.testing.cases.layers.Drawn({Call(kind, seed, training, *example, **settings)})"
        state = default_generator.state()
        self.layer = kind(*settings.pop("sizes", ()), **settings).train(training)
        if example:
            self.layer(*example)
        default_generator.restore(state)
        rng = np.random.default_rng(seed)
        for parameter in self.parameters():  # ones and zeros, as a norm layer starts with, would hide mistakes
            parameter.data = tensor(rng.uniform(-1, 1, parameter.shape))

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self.layer(*inputs, **options)

    def __repr__(self) -> str:
        return self.code


def _case(kind: type, inputs: Any, **choices: Any) -> tuple[str, Any]:
    """A row of a table. Each setting is picked in turn, and then the inputs. Each may depend on the settings so far."""

    @st.composite
    def layer_and_inputs(draw: st.DrawFn) -> tuple[Any, ...]:
        settings: dict[str, Any] = {}
        for name in choices:
            settings[name] = pick(draw, choices[name], settings)
        args = as_call(pick(draw, inputs, settings)).args
        example = args if kind.__name__.startswith("Lazy") else ()
        return Drawn(kind, draw(st.integers(0, 2**16)), draw(MOSTLY), *example, **settings), *args

    return kind.__name__, (lambda model, *inputs: model(*inputs), layer_and_inputs())


@st.composite
def _sequence(draw: st.DrawFn, settings: dict[str, Any], states: int = 1) -> tuple[Any, ...]:
    """The input of a recurrent layer or cell, and mostly a state to start from. An LSTM's has two parts."""
    is_cell = "num_layers" not in settings
    batch = draw(shapes(0, 1, 1, 2))
    steps = () if is_cell else draw(shapes(1, 1, 1))
    depth = () if is_cell else (settings["num_layers"] * (1 + settings["bidirectional"]),)
    x = draw(tensors((*batch, *steps, 2) if settings.get("batch_first") else (*steps, *batch, 2)))
    state = tuple(draw(tensors((*depth, *batch, 2), Domain(-1, 1))) for _ in range(states))
    return (x, state if states == 2 else state[0]) if draw(MOSTLY) else (x,)


@st.composite
def _attending(draw: st.DrawFn) -> tuple[Any, ...]:
    """A query, a key, a value, and a padding mask that may hide every key."""
    batch, keys = draw(shapes(0, 1, 1, 2)), pick(draw, [1, 2])
    sequences = [draw(tensors((tokens, *batch, 2))) for tokens in (2, keys, keys)]
    return *sequences, tensor(draw(integers((*batch, keys), 0, 2)) > 0)


def _labels(scores: Any) -> Any:
    """Labels for scores whose dim 1 has the classes. The first is 0, since a mean needs one that is not ignored."""
    batch, classes, *extra = scores.shape
    return integers((batch, *extra), 0, classes).map(lambda labels: tensor((labels - labels.flat[0]) % classes))


def _probabilities(x: Any) -> Any:
    return filled(x.shape, PROBABILITIES, 1)


# Inputs
_ROWS, _SIGNALS, _SQUARES = shaped("b3"), shaped("b23", min_side=1), shaped("b222", min_side=1)
_IMAGES = tensors(st.sampled_from([(2, 3, 4), (1, 2, 3, 4), (2, 2, 3, 4)]))
_TOKENS = shapes(2, 2, 1).flatmap(lambda shape: integers(shape, 0, 3)).map(tensor)
_PAIRS = calls(NOT_EMPTY, lambda x: filled(x.shape, REALS, 1))
_SCORES = shaped("b3", min_side=1) | shaped("b3k", min_side=1)
_LABELLED = calls(_SCORES, _labels)

# Settings
_SLIDE = {"stride": [1, 2], "padding": [0, 1], "dilation": [1, 2], "groups": [1, 2]}
_POOL = {"kernel_size": [2, (3, 2)], "stride": [None, 1], "padding": [0, 1], "ceil_mode": BOTH}
_NORM = {"num_features": [2], "affine": BOTH, "track_running_stats": BOTH}
_CELL = {"sizes": [(2, 2)], "bias": BOTH}
_DEEP: dict[str, Any] = {**_CELL, "num_layers": [1, 2], "bidirectional": BOTH, "batch_first": BOTH}
_DEEP["dropout"] = lambda settings: [0, 0.3] if settings["num_layers"] > 1 else [0]  # it acts between layers
_WEIGHTS = st.none() | tensors((3,), POSITIVE, requires_grad=False)

_LAYERS = [
    _case(nn.Linear, shaped("*3"), sizes=[(3, 1), (3, 2)], bias=BOTH),
    _case(nn.LazyLinear, shaped("*3"), out_features=[1, 2], bias=BOTH),
    # A padding row is left untrained on purpose, so its gradient is not the function's slope.
    _case(nn.Embedding, _TOKENS, sizes=[(3, 1), (3, 2)]),
    _case(nn.Flatten, shaped("*22"), start_dim=[1, 0]),
    _case(nn.Dropout, ANY, p=[0.5, 0.1, 0]),
    _case(nn.Dropout2d, _SQUARES, p=[0.5, 0.1]),
    *(_case(kind, ANY) for kind in (nn.Identity, nn.ReLU, nn.Sigmoid, nn.Tanh)),
    _case(nn.LeakyReLU, ANY, negative_slope=[0.01, 0.3]),
    _case(nn.GELU, ANY, approximate=["none", "tanh"]),
    _case(nn.Softplus, ANY, beta=[1, 2.5], threshold=[20, 3.1]),
    *(_case(kind, shaped("*3"), dim=[0, -1]) for kind in (nn.Softmax, nn.LogSoftmax)),
    _case(nn.Conv2d, _IMAGES, sizes=[(2, 2)], kernel_size=[1, 2, (2, 1)], bias=BOTH, **_SLIDE),
    _case(nn.Conv1d, _SIGNALS, sizes=[(2, 2)], kernel_size=[2], **_SLIDE),
    _case(nn.LazyConv2d, _IMAGES, out_channels=[1, 2], kernel_size=[2, 3], padding=["same", "valid"]),
    _case(nn.MaxPool2d, _IMAGES, **_POOL),
    _case(nn.AvgPool2d, _IMAGES, count_include_pad=BOTH, **_POOL),
    _case(nn.AdaptiveAvgPool1d, _SIGNALS, output_size=[1, 2]),
    _case(nn.AdaptiveAvgPool2d, _IMAGES, output_size=[1, 2, (None, 3)]),
    _case(nn.BatchNorm1d, shaped("b2", min_side=2) | _SIGNALS, **_NORM),
    _case(nn.BatchNorm2d, _SQUARES, **_NORM),
    _case(nn.LazyBatchNorm1d, _SIGNALS, affine=BOTH),
    _case(nn.LazyBatchNorm2d, _SQUARES, affine=BOTH),
    _case(nn.LayerNorm, shaped("*23"), normalized_shape=[3, (2, 3)], elementwise_affine=BOTH, bias=BOTH),
    _case(nn.RNNCell, _sequence, nonlinearity=["tanh", "relu"], **_CELL),
    _case(nn.GRUCell, _sequence, **_CELL),
    _case(nn.LSTMCell, partial(_sequence, states=2), **_CELL),
    _case(nn.RNN, _sequence, nonlinearity=["tanh", "relu"], **_DEEP),
    _case(nn.GRU, _sequence, **_DEEP),
    _case(nn.LSTM, partial(_sequence, states=2), **_DEEP),
    _case(nn.MultiheadAttention, _attending(), sizes=[(2, 1), (2, 2)], bias=BOTH, dropout=[0, 0.3]),
    _case(nn.TransformerEncoderLayer, _ROWS, sizes=[(3, 1, 2), (3, 3, 2)], norm_first=BOTH),
    _case(nn.TransformerEncoder, _ROWS, sizes=[(Drawn(nn.TransformerEncoderLayer, 0, True, sizes=(3, 1, 1)), 1)]),
]

_loss = partial(_case, reduction=["mean", "sum", "none"])
_class_loss = partial(_loss, weight=_WEIGHTS, ignore_index=[-100, 1])
_LOSSES = [
    _loss(nn.MSELoss, _PAIRS),
    _loss(nn.L1Loss, _PAIRS),
    _loss(nn.SmoothL1Loss, _PAIRS, beta=[1.0, 2.5, 0.0]),
    _loss(nn.BCELoss, shaped("*3", "*3", min_side=1, domain=PROBABILITIES), weight=_WEIGHTS),
    _loss(nn.BCEWithLogitsLoss, calls(shaped("*3", min_side=1), _probabilities), weight=_WEIGHTS, pos_weight=_WEIGHTS),
    _class_loss(nn.NLLLoss, _LABELLED),
    _class_loss(nn.CrossEntropyLoss, _LABELLED | calls(_SCORES, _probabilities), label_smoothing=[0, 0.2]),
]
_MODELS = [
    _case(models.LinearRegression, _ROWS, features=[3]),
    _case(models.LogisticRegression, _ROWS, features=[3]),
    _case(models.SoftmaxRegression, _ROWS, features=[3], classes=[2, 3]),
    _case(models.MLP, _ROWS, sizes=[(3, 2, 1), (3, 3, 2, 2)], activation=[nn.ReLU, nn.Tanh]),
    _case(models.RNNLanguageModel, _TOKENS, sizes=[(3, 2)], layer=[nn.RNN, nn.GRU, nn.LSTM]),
]
LAYERS, LOSSES, MODELS = dict(_LAYERS), dict(_LOSSES), dict(_MODELS)
