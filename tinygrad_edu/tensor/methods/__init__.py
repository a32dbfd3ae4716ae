"""PyTorch's wide method surface, by topic. Nearly every method is one call to an op.

Each topic is a class that builds on the one before it: sharing, base, indexing, shapes,
comparisons, maths, reductions, writes, in_place, sampling. Conversions and the NumPy protocol
need only the base.
"""

from .numpy_protocol import NumPyProtocol
from .sampling import Sampling


class Methods(Sampling, NumPyProtocol):
    """All the topics."""
