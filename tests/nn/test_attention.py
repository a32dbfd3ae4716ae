"""What attention promises beyond PyTorch's numbers, which tests/pytorch compares."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F
from tinygrad_edu.tensor.errors import ShapeError


def test_hidden_tokens_change_nothing():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=True), 2)
    x = tg.randn(1, 5, 4)
    padded = encoder(x, src_key_padding_mask=tg.arange(5)[None] >= 3)
    assert tg.allclose(padded[:, :3], encoder(x[:, :3]), atol=1e-5)
    assert tg.allclose(encoder(x, is_causal=True)[:, :3], encoder(x[:, :3], is_causal=True), atol=1e-5)


def test_a_query_with_no_key_to_look_at_gets_zeros():
    x = tg.randn(3, 4, requires_grad=True)
    out, weights = nn.MultiheadAttention(4, 2)(x, x, x, key_padding_mask=tg.ones(3).bool())
    out.sum().backward()
    assert not out.any() and not weights.any() and not x.grad.any()


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"key_padding_mask": tg.zeros(5, 3).bool()}, ShapeError, r"\(batch, keys\), here \(3, 5\)"),
        ({"key_padding_mask": tg.zeros(3, 5).long()}, TypeError, r"\.bool\(\)"),
        ({"attn_mask": tg.zeros(4, 4)}, ShapeError, "a row for each query"),
        ({"attn_mask": tg.zeros(3, 5, 5)}, ShapeError, r"repeat_interleave\(2, dim=0\)"),
        ({"key": tg.zeros(5, 1, 4), "value": tg.zeros(5, 1, 4)}, ShapeError, "same batch size"),
        ({"value": tg.zeros(6, 3, 4)}, ShapeError, "each key needs a value"),
        ({"query": tg.zeros(4)}, ShapeError, "a sequence of vectors"),
    ],
)
def test_a_misfit_is_explained(options, error, words):
    x = tg.zeros(5, 3, 4)
    with pytest.raises(error, match=words):
        nn.MultiheadAttention(4, 2)(**{"query": x, "key": x, "value": x} | options)


def test_bad_settings_are_explained():
    with pytest.raises(ValueError, match="num_heads must divide 4"):
        nn.MultiheadAttention(4, 3)
    with pytest.raises(ValueError, match="'relu', 'gelu' or a function"):
        nn.TransformerEncoderLayer(4, 2, activation="swish")
    with pytest.raises(ShapeError, match="same number of features"):
        F.scaled_dot_product_attention(tg.zeros(2, 3), tg.zeros(2, 4), tg.zeros(2, 4))


def test_a_masked_encoder_is_drawn_and_explained_with_no_alarm():
    layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    with tg.detect_anomaly():
        loss = layer(tg.randn(2, 3, 4), src_key_padding_mask=tg.eye(2, 3).bool(), is_causal=True).square().mean()
        loss.backward()
    assert "MultiheadAttention" in tg.draw(loss).source
    assert "softmax" in str(tg.explain(loss))
