"""PyTorch's wide method surface, by topic. Nearly every method is one call to an op."""

from .numpy_protocol import NumPyProtocol
from .sampling import Sampling


class Methods(Sampling, NumPyProtocol):
    """Each topic builds on the one before: sharing, base, indexing, shapes, maths, reductions, writes, sampling."""
