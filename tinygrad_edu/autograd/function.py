"""PyTorch's way to add an op: a class with `forward` and `backward`. `tg.Op` is the shorter way."""

from typing import Any

import numpy as np

from ..core import Array, clock
from ..ops import Effect
from ..tensor import Lost, Tensor, array_of, wrap
from ..tensor.creation import as_tensor, zeros_like
from ..tensor.errors import LostValueError
from ..tensor.memory import write_log
from ..tensor.modes import mode, no_grad, report_escape
from .nesting import flattened, tupled


class Context:
    """The `ctx` that carries what `forward` saved over to `backward`."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()
        self.constants: list[Tensor] = []

    def save_for_backward(self, *tensors: Any) -> None:
        if not all(x is None or isinstance(x, Tensor) for x in tensors):
            raise TypeError("save_for_backward takes tensors. Keep anything else as an attribute, as in ctx.n = n.")
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        self.constants += outputs


class Function:
    """Subclass this, define static `forward(ctx, ...)` and `backward(ctx, grad)`, and call `apply`.

    >>> class Square(tg.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x * x
    ...
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         (x,) = ctx.saved_tensors
    ...         return 2 * x * grad
    >>> x = tg.tensor(3.0, requires_grad=True)
    >>> Square.apply(x).backward()
    >>> x.grad
    tensor(6.)
    """

    forward: Any
    backward: Any
    setup_context: Any = None

    @classmethod
    def apply(cls, *args: Any) -> Any:
        report_escape("calls an autograd.Function, whose backward cannot be followed")
        return FunctionCall(cls, args).record(args)


class FunctionCall:
    """One call of a Function, as an op.

    The node's inputs are the tensor arguments and then whatever else was saved, so the engine
    guards and releases them like any others. Its output is the differentiable results: as it is
    if there is one, and otherwise flattened and joined.
    """

    def __init__(self, function: type[Function], args: tuple[Any, ...]) -> None:
        self.function, self.name = function, function.__name__
        self.places = [i for i, arg in enumerate(args) if isinstance(arg, Tensor)]
        self.plain = [None if isinstance(arg, Tensor) else arg for arg in args]
        self.computed: list[Array] = []
        self.needs = tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args)

    def run(self, tensors: list[Tensor]) -> tuple[Context, Any, list[Tensor]]:
        """The user's forward: its context, its result, and the outputs that have a gradient."""
        ctx, args = Context(self.needs), self.plain.copy()
        for place, tensor in zip(self.places, tensors, strict=False):
            args[place] = tensor
        with no_grad():
            if self.function.setup_context:
                result = self.function.forward(*args)
                self.function.setup_context(ctx, tuple(args), result)
            else:
                result = self.function.forward(ctx, *args)
        floats = [y for y in tupled(result) if isinstance(y, Tensor) and y.is_floating_point()]
        return ctx, result, [y for y in floats if _find(y, ctx.constants) is None]

    def forward(self, *arrays: Array) -> Array:
        """The first call hands over what `record` has just computed. The gradient checker may call again."""
        if self.computed:
            return self.computed.pop()
        return _join(self.run([wrap(array) for array in arrays])[2])

    def record(self, args: tuple[Any, ...]) -> Any:
        tensors = [args[place] for place in self.places]
        given = [tensor.detach() for tensor in tensors]
        self.ctx, result, outputs = self.run(given)
        if not any(isinstance(y, Tensor) for y in tupled(result)):
            raise TypeError(f"{self.name}.forward must return a tensor, not {type(result).__name__}. Use tg.tensor.")
        if not (outputs and mode.recording and any(self.needs)):
            return result

        saved, self.ctx.saved_tensors, self.ctx.constants = self.ctx.saved_tensors, (), []
        extras = [x for x in saved if x is not None and _find(x, given + outputs) is None]
        self.saved = [_find(x, given + extras + outputs) for x in saved]
        self.outputs = [(y.shape, y.dtype) for y in outputs]
        self.has_gradient = [_find(y, outputs) is not None for y in tupled(result)]
        # A graph that forward built for itself is handed back as it is.
        self.inner = {len(given) + i: x for i, x in enumerate(extras) if x.requires_grad}
        self.kept, self.time = _arrays_in(vars(self.ctx)), next(clock)
        # To a second derivative, a number worked out in forward would look like a constant.
        self.hides_work = any(x.dtype.kind == "f" for x in _arrays_in(extras) + self.kept)

        self.computed.append(_join(outputs))
        joined = Effect(self.name, self.forward, self.rules)(*tensors, *(x.detach() for x in extras))
        tracked = self.per_result(joined)
        results = tuple(old if new is None else new for old, new in zip(tupled(result), tracked, strict=True))
        return results if isinstance(result, tuple | list) else results[0]

    def split(self, joined: Any) -> list[Any]:
        if len(self.outputs) == 1 or isinstance(joined, Lost):
            return [joined] * len(self.outputs)
        parts = _tensor(joined).split([shape.numel() for shape, _ in self.outputs])
        return [part.reshape(shape).to(dtype) for part, (shape, dtype) in zip(parts, self.outputs, strict=True)]

    def per_result(self, joined: Any) -> list[Any]:
        """A part for each of forward's results, with None for those that have no gradient."""
        parts = iter(self.split(joined))
        return [next(parts) if has_gradient else None for has_gradient in self.has_gradient]

    def recall(self, i: int, value: Any) -> Tensor:
        tensor = self.inner.get(i, _tensor(value))
        was_tracked = i < len(self.places) and self.needs[self.places[i]]
        return tensor.requires_grad_() if was_tracked else tensor

    def rules(self, grad: Array, out: Array, *inputs: Array) -> list[Array]:
        recorded = isinstance(grad, Tensor)
        if recorded and self.hides_work:
            raise RuntimeError(
                f"{self.name} keeps a tensor in ctx that is not one of its saved inputs or outputs, so its second "
                "derivative would be wrong. Pass only those to save_for_backward, and recompute the rest in backward."
            )
        known = [*inputs, *self.split(out)]
        grads = self.per_result(grad.clone() if recorded else _tensor(grad.copy()))
        for array in self.kept:
            if write_log.changed_since(self.time, array):
                raise LostValueError(f"a tensor of shape {array.shape}")
        self.ctx.saved_tensors = tuple(None if i is None else self.recall(i, known[i]) for i in self.saved)
        try:
            shares = tupled(self.function.backward(self.ctx, *grads))
        finally:
            self.ctx.saved_tensors = ()
        if len(shares) < len(self.needs) or any(share is not None for share in shares[len(self.needs) :]):
            raise RuntimeError(
                f"{self.name}.backward returned {len(shares)} gradients, but forward has {len(self.needs)} "
                "arguments. Return one for each, with None for those that have no gradient."
            )
        found = [
            zeros_like(x) if shares[i] is None else as_tensor(shares[i])
            for i, x in zip(self.places, inputs, strict=False)
        ]
        return found if recorded else [array_of(share).copy() for share in found]


def _tensor(value: Any) -> Any:
    return value if isinstance(value, Tensor) else wrap(np.asarray(value))


def _find(item: object, items: list[Tensor]) -> int | None:
    return next((i for i, other in enumerate(items) if other is item), None)


def _arrays_in(value: Any) -> list[Array]:
    return [array_of(_tensor(x).detach()) for x in flattened(value) if isinstance(x, Tensor | np.ndarray)]


def _join(outputs: list[Tensor]) -> Array:
    return array_of(outputs[0]).copy() if len(outputs) == 1 else np.concatenate([array_of(y).ravel() for y in outputs])
