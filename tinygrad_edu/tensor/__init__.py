"""The public Tensor: the core's, with PyTorch's methods and with guards against silent mistakes.

The rest of the package reaches inside a tensor only through the names that are gathered here.
"""

from .graph import Node, history
from .inside import array_of, clear_grad, grad_of, memory_of, node_of, note_write, rebind, wrap
from .memory import Lost
from .passes import Parents, Shares, Step, chain_rule, walk
from .public import Tensor
