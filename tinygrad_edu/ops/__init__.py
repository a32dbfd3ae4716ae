"""The table of derivatives: every op, as mathematics on NumPy arrays.

A forward function or a rule is the formula, plus what stability needs. It returns a new array, and
it may branch on shapes and dtypes but never on the numbers. So the same code runs on arrays, on
tensors (which gives higher derivatives) and on symbols (which gives `derive` and `compile`).
"""

from ..core import Array, Op
from .discrete import (
    all, any, argmax, argmin, argsort, bitwise_and, bitwise_not, bitwise_or, bitwise_xor, detach, equal, floor_divide,
    greater, greater_equal, isclose, isfinite, isinf, isnan, less, less_equal, logical_and, logical_not, logical_or,
    not_equal, one_hot, truncate,
)  # fmt: skip
from .effects import (
    Effect, check_any, check_positions, check_probabilities, draw_dropout, draw_integers, draw_multinomial,
    draw_normal, draw_permutation, draw_uniform, span,
)  # fmt: skip
from .elementwise import (
    absolute, acos, add, asin, atan, cast, clamp, clone, cos, cosh, div, exp, floor, log, log1p, log2, log10, maximum,
    minimum, mul, neg, normal_cdf, power, relu, remainder, rint, sigmoid, sign, sin, sinh, softplus, sqrt, sub, tanh,
    where,
)  # fmt: skip
from .exponentials import log_softmax, logsumexp, softmax
from .images import Window, conv2d, fold, max_pool2d, unfold
from .indexing import Hole, Patch, add_at, assign, dense, index, scatter_add
from .losses import bce, bce_with_logits, cross_entropy, mean_bce_with_logits, mean_cross_entropy
from .matrices import linear, matmul
from .normalisation import mean_product, normalise
from .recurrent import gru, lstm, rnn
from .reductions import amax, amin, cumsum, is_long_sum, mean, norm, prod, sum
from .shapes import along, cat, expand, permute, reshape, stack

ALL = {op for op in list(globals().values()) if isinstance(op, Op)}
BUILT_IN = {op.name: op for op in sorted(ALL, key=repr) if op.rules is not None}  # those with a derivative
