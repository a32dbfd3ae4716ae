"""Mathematics on NumPy arrays: every op with its derivative. Nothing here knows of Tensor."""

from .deferred import Deferred, dense
from .elementwise import (
    absolute, add, cast, clamp, clone, cos, cosh, div, exp, floor, log, log1p, log2, log10, mask, maximum, minimum,
    mul, neg, normal_cdf, power, relu, remainder, rint, sigmoid, sign, sin, sinh, softplus, sqrt, sub, tanh, where,
)  # fmt: skip
from .exponentials import log_softmax, logsumexp, softmax
from .images import Window, conv2d, fold, unfold
from .indexing import Hole, Patch, assign, index, scatter_add
from .losses import bce, bce_with_logits, cross_entropy, mean_bce_with_logits, mean_cross_entropy
from .matrices import linear, matmul
from .memo import Memo
from .op import Array, Op
from .recurrent import gru, lstm, rnn
from .reductions import amax, amin, cumsum, mean, norm, prod, span, total
from .shapes import along, cat, expand, permute, reshape, stack

BUILT_IN = {op.name: op for op in list(globals().values()) if isinstance(op, Op)}
