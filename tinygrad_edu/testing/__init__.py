"""Property tests for gradients: hypothesis draws the inputs, and `gradcheck` judges.

>>> from tinygrad_edu import testing
>>> test_swish = testing.gradient_test(lambda x: x * x.sigmoid(), testing.tensors())
"""

from .calls import Call
from .cases import CASES
from .properties import Case, Outcome, check_call, gradient_test
from .strategies import (
    AWAY_FROM_ZERO, POSITIVE, PROBABILITIES, REALS, Domain, broadcastable, dim, dims, indices, matmul_pairs, shapes,
    tensors,
)  # fmt: skip
