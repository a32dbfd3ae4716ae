import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import models, nn
from tinygrad_edu.nn import functional as F


def fit(model, loss, X, y, steps=150):
    optimizer = tg.optim.SGD(model.parameters(), lr=0.3, momentum=0.5)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(model(X), y).backward()
        optimizer.step()
    return model


def test_linear_regression_finds_the_line():
    model = fit(models.LinearRegression(2), F.mse_loss, *tg.datasets.line(weight=[2, -3.4], bias=4.2, noise=0))
    assert model.linear.weight[0].tolist() == pytest.approx([2, -3.4], abs=1e-4)
    assert model.linear.bias.item() == pytest.approx(4.2, abs=1e-4)
    assert model(tg.ones(1, 2)).shape == (1,)


def test_logistic_regression_predicts_from_its_probabilities():
    train, (X, y) = tg.datasets.breast_cancer().split(standardise=True)
    model = fit(models.LogisticRegression(30), F.binary_cross_entropy_with_logits, train.X, train.y.float())
    assert model.predict(X).tolist() == (model.probabilities(X) > 0.5).long().tolist()
    assert (model.predict(X) == y).float().mean() >= 0.96


def test_softmax_regression_predicts_from_its_probabilities():
    train, (X, y) = tg.datasets.iris().split(standardise=True)
    model = fit(models.SoftmaxRegression(4, 3), F.cross_entropy, *train)
    assert model.probabilities(X).sum(1).tolist() == pytest.approx([1] * 30)
    assert model.predict(X).tolist() == model.probabilities(X).argmax(1).tolist()
    assert (model.predict(X) == y).float().mean() >= 0.9


def test_an_mlp_learns_xor_only_with_an_activation():
    X, y = tg.datasets.xor()
    bent, straight = (fit(models.MLP(2, 8, 2, activation=f), F.cross_entropy, X, y) for f in (nn.Tanh, nn.Identity))
    assert (bent(X).argmax(1) == y).all()
    assert (straight(X).argmax(1) == y).float().mean() < 0.8


def test_an_mlp_ends_in_a_linear_layer():
    assert [type(layer) for layer in models.MLP(3, 4, 5, 1).layers] == [nn.Linear, nn.ReLU] * 2 + [nn.Linear]
    with pytest.raises(ValueError, match="one by one"):
        models.MLP([3, 4, 1])


@pytest.mark.parametrize("make", [models.SoftmaxRegression, models.MLP])
def test_pictures_are_flattened(make):
    model, pictures = make(6, 4), tg.randn(5, 1, 2, 3)
    assert tg.equal(model(pictures), model(pictures.reshape(5, 6)))
    assert model(tg.ones(6)).shape == (4,)


@pytest.mark.parametrize("layer", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_language_model_carries_on_from_its_state(layer):
    model, tokens = models.RNNLanguageModel(5, 3, layer).double(), tg.randint(5, (2, 7))
    whole, _ = model(tokens)
    first, state = model(tokens[:, :4])
    second, _ = model(tokens[:, 4:], state)
    assert whole.shape == (2, 7, 5)
    np.testing.assert_allclose(tg.cat([first, second], 1).tolist(), whole.tolist(), atol=1e-12)
