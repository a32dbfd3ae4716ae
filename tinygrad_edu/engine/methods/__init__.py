"""PyTorch's wide method surface, by topic. Nearly every method is one call to an op."""

from .numpy_protocol import NumPyProtocol
from .writes import Writes


class Methods(Writes, NumPyProtocol):
    """Each topic builds on the one before: base, indexing, shapes, maths, reductions, writes."""
