"""What the layers compute, as plain functions: `import tinygrad_edu.nn.functional as F`."""

from ...tensor.functions import sigmoid, tanh
from .attention import scaled_dot_product_attention
from .basic import (
    dropout,
    dropout2d,
    embedding,
    gelu,
    leaky_relu,
    linear,
    log_softmax,
    one_hot,
    relu,
    softmax,
    softplus,
)
from .images import adaptive_avg_pool2d, avg_pool2d, conv1d, conv2d, max_pool2d
from .losses import (
    binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, l1_loss, mse_loss, nll_loss, smooth_l1_loss,
)  # fmt: skip
from .normalisation import batch_norm, layer_norm
from .padding import pad
