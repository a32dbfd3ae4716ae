"""The Tensor that users get: the core's, with a class of methods for each topic."""

from typing import Any

from .dtypes import get_default_dtype
from .gradients import backward
from .methods.comparisons import Comparisons
from .methods.conversions import Conversions
from .methods.in_place import InPlace
from .methods.indexing import Indexing
from .methods.leaving import Leaving
from .methods.maths import Maths
from .methods.numpy_protocol import NumPyProtocol
from .methods.recording import Recording
from .methods.reductions import Reductions
from .methods.sampling import Sampling
from .methods.shapes import Shapes
from .methods.tracking import Tracking
from .methods.views import Views
from .methods.writes import Writes


class Tensor(
    # What extends the core, and guards it
    Recording, Tracking, Views, Writes,
    # PyTorch's methods
    Comparisons, Conversions, Indexing, InPlace, Leaving, Maths, NumPyProtocol, Reductions, Sampling, Shapes,
):  # fmt: skip
    """An n-dimensional array with a gradient. Make one with `tg.tensor`.

    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> y = x * x + x
    >>> y.backward()
    >>> x.grad
    tensor(7.)
    """

    def __init__(self, *data: Any, requires_grad: bool = False) -> None:
        """PyTorch's older spellings: `Tensor([1, 2])` for these floats, `Tensor(2, 3)` for a shape."""
        self._array, self._node = self._data_or_shape(data, get_default_dtype()), None
        self.requires_grad = requires_grad

    @staticmethod
    def _wrap(array: Any, node: Any = None) -> Any:
        tensor = object.__new__(Tensor)
        tensor._array = array
        tensor._node = node
        return tensor

    def backward(
        self,
        gradient: Any = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Any = None,
    ) -> None:
        """Add the derivative of this tensor to the `.grad` of every tensor that it came from.

        A tensor of several numbers needs `gradient`, a weight for each. `retain_graph` allows a
        second pass. `create_graph` records this pass, so that it can be differentiated in turn.
        """
        backward([self], [gradient], retain_graph, create_graph, inputs=inputs)
