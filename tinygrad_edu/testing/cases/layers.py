"""Cases for every layer, loss and model, for their inputs and their parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ... import models, nn
from ...tensor.creation import tensor
from ...tensor.generator import default_generator
from ...tensor.modes import no_grad
from ..calls import Call
from ..strategies import MOSTLY, POSITIVE, PROBABILITIES, REALS, Domain, filled, integers, shapes, tensors
from .ops import BOTH, Draw, Table, one_of

SEEDS = st.integers(0, 2**16)
CLASSES = 3


def build(name: str, seed: int, training: bool = True, *example: Any, **settings: Any) -> nn.Module:
    """A layer or model with random parameters. A lazy layer takes its size from the example."""
    kind, state = getattr(nn, name, None) or getattr(models, name), default_generator.state()
    for key in settings.keys() & {"activation", "layer"}:
        settings[key] = getattr(nn, settings[key])
    if "encoder_layer" in settings:
        settings["encoder_layer"] = nn.TransformerEncoderLayer(*settings["encoder_layer"])
    if settings.get("num_layers") == 1 and "dropout" in settings:  # dropout acts between layers
        settings["dropout"] = 0
    layer: nn.Module = kind(*settings.pop("sizes", ()), **settings).train(training)
    if example:
        with no_grad():
            layer(*example)
    default_generator.restore(state)
    rng = np.random.default_rng(seed)
    for parameter in layer.parameters():  # ones and zeros, as a norm layer starts with, would hide mistakes
        parameter.data = tensor(rng.uniform(-1, 1, parameter.shape))
    return layer


class _Drawn(nn.Module):
    """A layer that prints as the code that builds it."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        self.layer = build(*args, **settings)
        self.recipe = Call(*args, **settings)

    def forward(self, *inputs: Any) -> Any:
        return self.layer(*inputs)

    def __repr__(self) -> str:
        return f"tg.testing.cases.layers.build({self.recipe})"


def _apply(layer: nn.Module, *inputs: Any) -> Any:
    return layer(*inputs)


def _entry(name: str, inputs: Callable[..., Any], **choices: tuple[Any, ...]) -> Table:
    """`choices` lists the values of each setting. `inputs(draw, settings)` gives the layer's arguments."""

    def calls(draw: Draw) -> Any:
        settings = {key: draw(one_of(*values)) for key, values in choices.items()}
        args = inputs(draw, settings)
        example = args if name.startswith("Lazy") else ()
        return _Drawn(name, draw(SEEDS), draw(MOSTLY), *example, **settings), *args

    return {name: (_apply, calls)}


def _shaped(*sides: int, batch: Any = None) -> Callable[..., Any]:
    """One input: batch dims, and then these sides."""
    return lambda draw, settings: [draw(tensors((*draw(shapes(0, 2) if batch is None else batch), *sides)))]


def _tokens(draw: Draw, settings: dict[str, Any]) -> Any:
    return [tensor(draw(integers(draw(shapes(2, 2, 1)), 0, CLASSES)))]


def _sequence(states: int, cell: bool = False) -> Callable[..., Any]:
    def inputs(draw: Draw, settings: dict[str, Any]) -> Any:
        batch, steps = draw(shapes(0, 1, 1, 2)), () if cell else draw(shapes(1, 1, 1))
        x = draw(tensors((*batch, *steps, 2) if settings.get("batch_first") else (*steps, *batch, 2)))
        depth = () if cell else (settings["num_layers"] * (1 + settings["bidirectional"]),)
        state = tuple(draw(tensors((*depth, *batch, 2), Domain(-1, 1))) for _ in range(states))
        return [x, state if states == 2 else state[0]] if draw(MOSTLY) else [x]

    return inputs


def _attending(draw: Draw, settings: dict[str, Any]) -> Any:
    """A query, a key, a value, and a padding mask that may hide every key."""
    batch, keys = draw(shapes(0, 1, 1, 2)), draw(one_of(1, 2))
    sequences = [draw(tensors((tokens, *batch, 2))) for tokens in (2, keys, keys)]
    return [*sequences, tensor(draw(integers((*batch, keys), 0, 2)) > 0)]


def _pair(domain: Domain, targets: Domain) -> Callable[..., Any]:
    def inputs(draw: Draw, settings: dict[str, Any]) -> Any:
        x = draw(tensors(shapes(min_side=1), domain))
        _draw_weights(draw, settings, x.shape[-1:])
        return [x, draw(filled(x.shape, targets, 1))]

    return inputs


def _classes(draw: Draw, settings: dict[str, Any]) -> Any:
    batch, extra = draw(shapes(1, 1, 1)), draw(shapes(0, 1, 1, 2))
    scores = draw(tensors((*batch, CLASSES, *extra)))
    _draw_weights(draw, settings, (CLASSES,))
    if "label_smoothing" in settings and not draw(MOSTLY):
        return [scores, draw(tensors(scores.shape, PROBABILITIES))]
    labels = draw(integers((*batch, *extra), 0, CLASSES))
    labels.flat[0] = 0  # a mean needs one label that is not ignored
    return [scores, tensor(labels)]


def _draw_weights(draw: Draw, settings: dict[str, Any], shape: tuple[int, ...]) -> None:
    for key in sorted(settings.keys() & {"weight", "pos_weight"}):
        settings[key] = draw(tensors(shape, POSITIVE, requires_grad=False)) if settings[key] else None


_ANY, _ROWS, _IMAGES = _shaped(), _shaped(3, batch=shapes(1, 1)), _shaped(2, 3, 4, batch=shapes(0, 1, 1, 2))
_SIGNALS = _shaped(2, 3, batch=shapes(1, 1, 1))
_CONV = {"kernel_size": (1, 2, (2, 1)), "stride": (1, 2), "padding": (0, 1), "dilation": (1, 2), "groups": (1, 2)}
_POOL = {"kernel_size": (2, (3, 2)), "stride": (None, 1), "padding": (0, 1), "ceil_mode": BOTH}
_NORM = {"num_features": (2,), "affine": BOTH, "track_running_stats": BOTH}
_CELL = {"sizes": ((2, 2),), "bias": BOTH}
_DEEP = {**_CELL, "num_layers": (1, 2), "bidirectional": BOTH, "batch_first": BOTH, "dropout": (0, 0.3)}
_REDUCE = {"reduction": ("mean", "sum", "none")}
_LABELS = {**_REDUCE, "weight": BOTH, "ignore_index": (-100, 1)}

LAYERS: Table = {
    **_entry("Linear", _shaped(3), sizes=((3, 1), (3, 2)), bias=BOTH),
    **_entry("LazyLinear", _shaped(3), out_features=(1, 2), bias=BOTH),
    # A padding row is left untrained on purpose, so its gradient is not the function's slope.
    **_entry("Embedding", _tokens, sizes=((CLASSES, 1), (CLASSES, 2))),
    **_entry("Flatten", _shaped(2, 2), start_dim=(1, 0)),
    **_entry("Dropout", _ANY, p=(0.5, 0.1, 0)),
    **_entry("Dropout2d", _shaped(2, 2, 2, batch=shapes(1, 1, 1)), p=(0.5, 0.1)),
    **{name: _entry(name, _ANY)[name] for name in ("Identity", "ReLU", "Sigmoid", "Tanh")},
    **_entry("LeakyReLU", _ANY, negative_slope=(0.01, 0.3)),
    **_entry("GELU", _ANY, approximate=("none", "tanh")),
    **_entry("Softplus", _ANY, beta=(1, 2.5), threshold=(20, 3.1)),
    **{name: _entry(name, _shaped(3), dim=(0, -1))[name] for name in ("Softmax", "LogSoftmax")},
    **_entry("Conv2d", _IMAGES, sizes=((2, 2),), bias=BOTH, **_CONV),
    **_entry("Conv1d", _SIGNALS, sizes=((2, 2, 2),), stride=(1, 2), padding=(0, 1), dilation=(1, 2), groups=(1, 2)),
    **_entry("LazyConv2d", _IMAGES, out_channels=(1, 2), kernel_size=(2, 3), padding=("same", "valid")),
    **_entry("MaxPool2d", _IMAGES, **_POOL),
    **_entry("AvgPool2d", _IMAGES, count_include_pad=BOTH, **_POOL),
    **_entry("AdaptiveAvgPool2d", _IMAGES, output_size=(1, 2, (None, 3))),
    **_entry("BatchNorm1d", lambda draw, _: [draw(tensors(one_of((2, 2), (3, 2), (2, 2, 3))))], **_NORM),
    **_entry("BatchNorm2d", _shaped(2, 2, 2, batch=shapes(1, 1, 1)), **_NORM),
    **_entry("LazyBatchNorm1d", _SIGNALS, affine=BOTH),
    **_entry("LazyBatchNorm2d", _shaped(2, 2, 2, batch=shapes(1, 1, 1)), affine=BOTH),
    **_entry("LayerNorm", _shaped(2, 3), normalized_shape=(3, (2, 3)), elementwise_affine=BOTH, bias=BOTH),
    **_entry("RNNCell", _sequence(1, cell=True), nonlinearity=("tanh", "relu"), **_CELL),
    **_entry("GRUCell", _sequence(1, cell=True), **_CELL),
    **_entry("LSTMCell", _sequence(2, cell=True), **_CELL),
    **_entry("RNN", _sequence(1), nonlinearity=("tanh", "relu"), **_DEEP),
    **_entry("GRU", _sequence(1), **_DEEP),
    **_entry("LSTM", _sequence(2), **_DEEP),
    **_entry("MultiheadAttention", _attending, sizes=((2, 1), (2, 2)), bias=BOTH, dropout=(0, 0.3)),
    **_entry("TransformerEncoderLayer", _ROWS, sizes=((3, 1, 2), (3, 3, 2)), norm_first=BOTH),
    **_entry("TransformerEncoder", _ROWS, encoder_layer=((3, 1, 1),), num_layers=(1,)),
}
LOSSES: Table = {
    **{name: _entry(name, _pair(REALS, REALS), **_REDUCE)[name] for name in ("MSELoss", "L1Loss")},
    **_entry("SmoothL1Loss", _pair(REALS, REALS), beta=(1.0, 2.5, 0.0), **_REDUCE),
    **_entry("BCELoss", _pair(PROBABILITIES, PROBABILITIES), weight=BOTH, **_REDUCE),
    **_entry("BCEWithLogitsLoss", _pair(REALS, PROBABILITIES), weight=BOTH, pos_weight=BOTH, **_REDUCE),
    **_entry("NLLLoss", _classes, **_LABELS),
    **_entry("CrossEntropyLoss", _classes, label_smoothing=(0.0, 0.2), **_LABELS),
}
MODELS: Table = {
    **{name: _entry(name, _ROWS, features=(3,))[name] for name in ("LinearRegression", "LogisticRegression")},
    **_entry("SoftmaxRegression", _ROWS, features=(3,), classes=(2, 3)),
    **_entry("MLP", _ROWS, sizes=((3, 2, 1), (3, 3, 2, 2)), activation=("ReLU", "Tanh")),
    **_entry("RNNLanguageModel", _tokens, sizes=((CLASSES, 2),), layer=("RNN", "GRU", "LSTM")),
}
