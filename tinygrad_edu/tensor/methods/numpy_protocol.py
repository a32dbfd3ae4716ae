"""What makes `np.exp(tensor)` and `array @ tensor` stay in the graph.

NumPy hands any call that involves a Tensor to one of the two methods here. That is also how
a rule written for arrays can be differentiated in its turn.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ops
from ..arrays import to_array
from ..dtypes import DTYPES
from ..modes import mode
from .base import Base


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(b) > 2:
        return NotImplemented
    return a @ b if np.ndim(a) and np.ndim(b) else a * b


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    of_matrices = x.ndim > 1 if axis is None else np.size(axis) > 1
    if of_matrices and ord not in (None, "fro"):
        return NotImplemented
    return x.norm(ord, axis=axis, keepdim=keepdims)


def _expand_dims(a: Any, axis: Any) -> Any:
    return a.reshape(np.expand_dims(a._array, axis).shape)


def _logaddexp(a: Any, b: Any) -> Any:
    both = ops.where(True, a, b), ops.where(False, a, b)  # each broadcast against the other, in one dtype
    return ops.stack(*both, dim=0).logsumexp(0)


def _outer(a: Any, b: Any) -> Any:
    partner = (a if isinstance(a, Base) else b)._array.dtype
    a, b = (x if isinstance(x, Base) else to_array(x, floats=partner) for x in (a, b))
    return a.reshape(-1, 1) * b.reshape(-1)


def _truth(condition: Any) -> Any:
    return condition.bool() if isinstance(condition, Base) else np.asarray(condition, bool)


def _rearranging(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let NumPy rearrange the positions of the elements, and then fetch the elements from those positions."""

    def rearrange(a: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(a, Base):
            return NotImplemented
        positions = function(np.arange(a.numel()).reshape(a.shape), *args, **kwargs)
        return a.flatten()[positions.ravel()].reshape(positions.shape)

    return rearrange


# Parameters keep NumPy's names. A call with any other parameter counts as unknown.
TRANSLATIONS: dict[Any, Callable[..., Any]] = {
    **{op.forward: op for op in ops.BUILT_IN.values() if isinstance(op.forward, np.ufunc)},
    np.add: ops.add,
    np.subtract: ops.sub,
    np.multiply: ops.mul,
    np.divide: ops.div,
    np.remainder: ops.remainder,
    np.power: ops.power,
    np.negative: ops.neg,
    np.matmul: ops.matmul,
    np.fabs: lambda x: abs(x * 1.0),
    np.rint: ops.rint,
    np.positive: lambda x: x.clone(),
    np.square: lambda x: x.square(),
    np.reciprocal: lambda x: 1 / x,
    np.tan: lambda x: x.tan(),
    np.ceil: lambda x: x.ceil(),
    np.logaddexp: _logaddexp,
    np.sum: lambda a, axis=None, dtype=None, *, keepdims=False: a.sum(axis=axis, keepdim=keepdims, dtype=dtype),
    np.mean: lambda a, axis=None, dtype=None, *, keepdims=False: a.mean(axis=axis, keepdim=keepdims, dtype=dtype),
    np.prod: lambda a, axis=None, dtype=None, *, keepdims=False: a.prod(axis=axis, keepdim=keepdims, dtype=dtype),
    np.max: lambda a, axis=None, *, keepdims=False: a.amax(axis=axis, keepdim=keepdims),
    np.min: lambda a, axis=None, *, keepdims=False: a.amin(axis=axis, keepdim=keepdims),
    np.var: lambda a, axis=None, *, ddof=0, keepdims=False: a.var(axis=axis, keepdim=keepdims, correction=ddof),
    np.std: lambda a, axis=None, *, ddof=0, keepdims=False: a.std(axis=axis, keepdim=keepdims, correction=ddof),
    np.cumsum: lambda a, axis=None: a.flatten().cumsum(0) if axis is None or not a.ndim else a.cumsum(axis),
    np.linalg.norm: _norm,
    np.dot: _dot,
    np.outer: _outer,
    np.clip: lambda a, a_min=None, a_max=None: ops.clamp(
        a, -math.inf if a_min is None else a_min, math.inf if a_max is None else a_max
    ),
    np.where: lambda condition, x, y: ops.where(_truth(condition), x, y),
    np.reshape: lambda a, shape: a.reshape(np.ravel(shape).tolist()),
    np.ravel: lambda a: a.flatten(),
    np.squeeze: lambda a, axis=None: a.reshape(np.squeeze(a._array, axis).shape),
    np.expand_dims: _expand_dims,
    np.transpose: lambda a, axes=None: a.T if axes is None else a.permute(np.ravel(axes).tolist()),
    np.swapaxes: lambda a, axis1, axis2: a.transpose(axis1, axis2),
    np.broadcast_to: lambda array, shape: array.expand(np.broadcast_to(array._array, shape).shape),
    np.flip: lambda m, axis=None: _rearranging(np.flip)(m, axis),
    np.roll: _rearranging(np.roll),
    np.repeat: _rearranging(np.repeat),
    np.tril: lambda m, k=0: ops.where(np.tril(np.ones(m.shape, bool), k), m, 0),
    np.triu: lambda m, k=0: ops.where(np.triu(np.ones(m.shape, bool), k), m, 0),
    np.copy: lambda a: a.clone(),
    np.concatenate: lambda arrays, axis=0: NotImplemented if axis is None else ops.cat(*arrays, dim=axis),
    np.stack: lambda arrays, axis=0: ops.stack(*arrays, dim=axis),
}
TRANSLATIONS |= {np.amax: TRANSLATIONS[np.max], np.amin: TRANSLATIONS[np.min]}

# Their results do not vary smoothly with the input, so there is no gradient to lose.
CONSTANT = {np.zeros_like, np.ones_like, np.empty_like, np.floor_divide}
WRITERS = {np.copyto, np.put, np.put_along_axis, np.putmask, np.place, np.fill_diagonal}


class NumPyProtocol(Base):
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not kwargs and ufunc in TRANSLATIONS:
            return TRANSLATIONS[ufunc](*args)
        if method == "at" and isinstance(args[0], Base):  # it would ignore that the array is read-only
            raise TypeError(f"np.{ufunc.__name__}.at cannot write to a tensor. Use x[index] = value.")
        result = _on_arrays(ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)
        is_new = "out" not in kwargs and getattr(result, "dtype", None) in DTYPES
        return self._wrap(result) if is_new else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if function in (np.empty, np.zeros, np.ones):  # called with like=tensor
            return self._wrap(function(*args, **kwargs))
        if function in (np.shape, np.ndim):  # they read no numbers
            return function(self._array)
        translation, result = TRANSLATIONS.get(function), NotImplemented
        # Untracked tensors are left to NumPy, so that libraries which expect arrays get arrays.
        if translation and _any_tracked([args, list(kwargs.values())]) and _accepts(translation, args, kwargs):
            result = translation(*args, **kwargs)
        return _on_arrays(function, args, kwargs) if result is NotImplemented else result


def _accepts(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> bool:
    try:
        return bool(inspect.signature(function).bind(*args, **kwargs))
    except TypeError:
        return False


def _on_arrays(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Let NumPy do it, unless that would cut a tracked tensor from the graph."""
    tracked = mode.recording and function not in CONSTANT and _any_tracked([args, list(kwargs.values())])
    if not (tracked and ("out" in kwargs or function in WRITERS or function.__name__ == "at")):
        result = function(*_bare(args), **{name: _bare(value) for name, value in kwargs.items()})
        if not (tracked and _has_floats(result)):
            return result
    raise TypeError(
        f"np.{function.__name__}, called this way, is not differentiable here and would cut the graph. Use tensor "
        "operations (a = a + t for a += t), declare it as a tg.Op, or .detach() if you want only the numbers."
    )


def _bare(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_bare, value))
    return value.numpy(force=True) if isinstance(value, Base) else value


def _any_tracked(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_any_tracked, value))
    return isinstance(value, Base) and value._current_node() is not None


def _has_floats(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_floats, value))
    return np.asarray(value).dtype.kind in "fc"
