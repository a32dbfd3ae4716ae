"""The tensors that a model learns."""

from typing import Any

from ..tensor import Tensor, array_of, rebind
from ..tensor.creation import zeros


class Parameter(Tensor):
    """A tracked tensor that a Module lists among its `parameters()`."""

    def __init__(self, data: Any = None, requires_grad: bool = True) -> None:
        rebind(self, array_of(zeros(0)))
        if data is not None:
            self.data = data
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Uninitialized(Tensor):
    """A tensor of a lazy layer, whose shape is not known until the layer sees an input."""

    def materialize(self, shape: tuple[int, ...]) -> None:
        """Become an ordinary tensor. It is the same object, so an optimizer may already hold it."""
        self.data = zeros(shape, dtype=self.dtype)
        self.__class__ = Parameter if isinstance(self, Parameter) else Tensor  # type: ignore[assignment]

    def _writable(self) -> Any:
        raise RuntimeError("This lazy layer has no weights yet. Run the model on one batch first.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(Uninitialized, Parameter):
    """A lazy layer's parameter, whose shape is not known until the layer sees an input."""

    def __init__(self, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> None:
        super().__init__(zeros(0, device=device, dtype=dtype), requires_grad)
