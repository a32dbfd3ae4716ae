"""Each mistake with a layer or a loss is refused, with its cause and its remedy."""

import math
import warnings

import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import nn

SCORES, LABELS, COLUMN, IMAGES = tg.zeros(2, 3), tg.tensor([0, 1]), tg.zeros(2, 1), tg.zeros(1, 2, 4, 4)


def clip_infinite():
    w = tg.ones(1, requires_grad=True)
    w.grad = tg.tensor([math.inf])
    nn.utils.clip_grad_norm_(w, 1, error_if_nonfinite=True)


MISTAKES = {
    r"In layer 1.0 of Sequential, Linear\(in_features=5.*\(2, 4\) does not fit a weight of shape \(1, 5\)": lambda: (
        nn.Sequential(nn.Linear(3, 4), nn.Sequential(nn.Linear(5, 1)))(SCORES)
    ),
    "'w' must be a Parameter": lambda: nn.Module().register_parameter("w", tg.ones(1)),
    "'act' must be a Module": lambda: nn.Sequential().add_module("act", tg.relu),
    "by every weight": lambda: F.binary_cross_entropy(COLUMN, COLUMN, tg.ones(2)),
    "multiply every loss": lambda: F.binary_cross_entropy_with_logits(COLUMN, COLUMN, pos_weight=tg.ones(2)),
    "got a tuple of 2.*An RNN returns": lambda: nn.Sequential(nn.LSTM(3, 2), nn.Linear(2, 1))(SCORES),
    "got tuple.*pick the part": lambda: F.cross_entropy((SCORES, None), LABELS),
    "end with a return": lambda: F.mse_loss(None, COLUMN),
    r"The order is \(scores, labels\)": lambda: F.cross_entropy(LABELS, SCORES),
    r"tg.load\(path\)": lambda: nn.Linear(1, 1).load_state_dict("model.safetensors"),
    r"checkpoint\['model'\]": lambda: nn.Linear(1, 1).load_state_dict({"epoch": 1, "model": {"weight": SCORES}}),
    "has no forward": lambda: nn.Module()(SCORES),
    "would never be trained": lambda: setattr(nn.Linear(1, 1), "weight", tg.ones(1, 1)),
    r"nn.ReLU\(\) rather than nn.ReLU": lambda: nn.Sequential(nn.ReLU),
    "already means something else": lambda: nn.ModuleDict({"train": nn.ReLU()}),
    "make it first": lambda: nn.Sigmoid(SCORES),
    "not settings of ReLU": lambda: nn.ReLU(SCORES),
    "size_average": lambda: nn.MSELoss(size_average=False),
    "not settings of CrossEntropyLoss": lambda: nn.CrossEntropyLoss(SCORES, LABELS),
    "only return_indices=False": lambda: nn.MaxPool2d(2, 2, 0, 1, True),
    "only switches the mode": lambda: nn.ReLU().train(SCORES),
    "Only floats can be trained": lambda: nn.Linear(1, 1).to(tg.long),
    "supports only max_norm=None": lambda: setattr(nn.Embedding(1, 1), "max_norm", 1),
    "two sizes for each padded dim": lambda: F.pad(SCORES, (1,)),
    "only 'constant' takes a value": lambda: F.pad(SCORES, (1, 1), "reflect", 2),
    "mode='zeros'": lambda: F.pad(SCORES, (1, 1), "zeros"),
    "cuts more than there is": lambda: F.pad(SCORES, (-2, -2)),
    "Wrap each list": lambda: nn.utils.rnn.pad_sequence([[1, 2], [3]]),
    "CPU only": lambda: nn.ReLU().cuda(),
    "no weights yet": lambda: nn.init.xavier_uniform_(nn.LazyLinear(1).weight),
    "use zeros_": lambda: nn.init.xavier_uniform_(tg.zeros(3)),
    "no gain for": lambda: nn.init.calculate_gain("swish"),
    "'fan_in' or 'fan_out'": lambda: nn.init.kaiming_normal_(tg.zeros(2, 2), mode="both"),
    "Token -1 is out of range": lambda: nn.Embedding(3, 2)(tg.tensor([-1])),
    "Token values must be integers": lambda: nn.Embedding(3, 2)(tg.tensor([1.0])),
    "padding_idx must be": lambda: nn.Embedding(3, 2, 3),
    "a row for each token": lambda: nn.Embedding.from_pretrained(tg.zeros(3)),
    "Label 1 is out of range": lambda: F.one_hot(LABELS, 1),
    "Pass num_classes": lambda: F.one_hot(LABELS[:0]),
    "is a probability": lambda: nn.Dropout(1.5),
    "'none' or 'tanh'": lambda: F.gelu(SCORES, "fast"),
    "Which dim": lambda: F.softmax(IMAGES),
    "would reverse": lambda: nn.utils.clip_grad_norm_([], -1),
    "cannot be clipped": clip_infinite,
    # Losses
    r"\(2, 1\) do not match targets of shape \(2,\)": lambda: F.mse_loss(COLUMN, tg.zeros(2)),
    "every prediction with every target": lambda: F.binary_cross_entropy_with_logits(COLUMN, tg.zeros(2)),
    "Squeeze a column": lambda: F.cross_entropy(SCORES, LABELS[:, None]),
    "Label 3 is out of range.*0 to 2": lambda: F.cross_entropy(SCORES, LABELS + 2),
    "Label -1 is out of range": lambda: F.nll_loss(SCORES, LABELS - 1, ignore_index=0),
    "Label values must be integers": lambda: F.cross_entropy(SCORES, LABELS.float()),
    "empty batch": lambda: F.cross_entropy(SCORES[:0], LABELS[:0]),
    "all are ignored": lambda: F.cross_entropy(SCORES, LABELS * 0, ignore_index=0),
    "3 classes, but weight": lambda: F.cross_entropy(SCORES, LABELS, tg.ones(2)),
    "label_smoothing is a share": lambda: F.cross_entropy(SCORES, LABELS, label_smoothing=2),
    "Apply sigmoid first": lambda: F.binary_cross_entropy(COLUMN + 2, COLUMN),
    "Label the classes 0 and 1": lambda: F.binary_cross_entropy_with_logits(COLUMN, COLUMN - 1),
    "reduction must be": lambda: F.l1_loss(COLUMN, COLUMN, reduction="average"),
    "beta is a distance": lambda: F.smooth_l1_loss(COLUMN, COLUMN, beta=-1),
    # Images and normalisation
    "Check in_channels": lambda: nn.Conv2d(3, 1, 2)(IMAGES),
    "does not fit in images": lambda: nn.Conv2d(2, 1, 5)(IMAGES),
    "needs a stride of 1": lambda: nn.Conv2d(2, 1, 3, 2, "same")(IMAGES),
    "not 'circular'": lambda: setattr(nn.Conv2d(1, 1, 1), "padding_mode", "circular"),
    "after an Embedding": lambda: nn.Conv1d(3, 1, 2)(IMAGES[0]),
    "groups must divide": lambda: nn.Conv2d(2, 3, 1, groups=2),
    "padding_mode='zeros'": lambda: nn.Conv2d(1, 1, 1, padding_mode="reflect"),
    "1 or more, or a tuple of 2": lambda: nn.Conv2d(1, 1, 0),
    "Use at most 1": lambda: F.max_pool2d(IMAGES, 2, padding=2),
    "Reshape them": lambda: F.avg_pool2d(SCORES, 2),
    "Pooling takes": lambda: F.adaptive_avg_pool2d(SCORES, 1),
    r"model.eval\(\)": lambda: nn.BatchNorm1d(3)(SCORES[:1]),
    "Check num_features": lambda: nn.BatchNorm1d(2)(SCORES),
    "needs 4 dims": lambda: nn.BatchNorm2d(3)(SCORES),
    "must end in normalized_shape": lambda: nn.LayerNorm(2)(SCORES),
    # Sequences
    "Embedding or one_hot first": lambda: nn.RNN(4, 2)(SCORES),
    r"one tensor of shape \(1, 2, 2\), not \(1, 1, 2\)": lambda: nn.GRU(3, 2)(SCORES[None], tg.zeros(1, 1, 2)),
    r"a pair \(h, c\)": lambda: nn.LSTMCell(3, 2)(SCORES, tg.zeros(2, 2)),
    "has no steps": lambda: nn.RNN(3, 2)(SCORES[:0]),
    "'tanh' or 'relu'": lambda: nn.RNN(1, 1, nonlinearity="gelu"),
    "hidden_size must be": lambda: nn.GRU(1, 0),
    "num_layers must be": lambda: nn.GRU(1, 1, 0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message):
    with pytest.raises((RuntimeError, ValueError, TypeError, LookupError), match=message):
        MISTAKES[message]()


@pytest.mark.parametrize(
    ("loss", "squash", "target"),
    [
        (nn.CrossEntropyLoss(), nn.Softmax(1), LABELS),
        (F.nll_loss, nn.Softmax(1), LABELS),
        (F.binary_cross_entropy_with_logits, tg.sigmoid, SCORES),
    ],
)
def test_squashing_twice_gets_a_warning_at_the_users_line(loss, squash, target):
    scores = SCORES.clone().requires_grad_()
    with pytest.warns(UserWarning, match="was given the output of") as caught:
        loss(squash(scores), target)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        loss(scores.log_softmax(1), target)


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_dropout_with_no_layers_to_act_between_gets_a_warning(kind):
    with pytest.warns(UserWarning, match="does nothing") as caught:
        kind(1, 1, dropout=0.5)
    assert caught[0].filename == __file__


def test_dropout2d_warns_of_input_that_is_no_batch_of_images():
    with pytest.warns(UserWarning, match="drops along dim 1"):
        assert not nn.Dropout2d(1)(SCORES + 1).any()


def test_one_column_of_scores_gets_a_warning():
    with pytest.warns(UserWarning, match="one class"):
        F.cross_entropy(COLUMN, LABELS * 0)


def test_an_empty_batch_sums_to_zero():
    layer = nn.Linear(3, 3)
    loss = F.cross_entropy(layer(SCORES[:0]), LABELS[:0], reduction="sum")
    loss.backward()
    assert (loss.item(), layer.weight.grad.any().item()) == (0, False)
