"""The public Tensor: the core's, with PyTorch's methods and with guards against silent mistakes.

The rest of the package reaches inside a tensor only through the names that are gathered here.
"""

from ..core import Parents, Shares, chain_rule, history
from . import numpy_warnings
from .graph import Node
from .inside import (
    array_of,
    clear_grad,
    grad_of,
    holds,
    memory_of,
    node_of,
    note_write,
    rebind,
    set_grad,
    state_of,
    wrap,
)
from .memory import Lost
from .passes import StepFunction, walk
from .public import Tensor
from .recipes import Origin, origin_of
