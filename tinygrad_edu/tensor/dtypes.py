"""Element types, and which one an op computes in."""

from typing import Any

import numpy as np

from ..ops import Effect, Op
from .modes import mode, run
from .printing import style


class dtype:
    """A NumPy dtype under PyTorch's name. NumPy accepts it wherever it takes a dtype."""

    def __init__(self, name: str) -> None:
        self.dtype = np.dtype(name)
        self.is_floating_point = self.dtype.kind == "f"

    def __eq__(self, other: Any) -> bool:
        return other is not None and self.dtype == other

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        return f"{style.package}.{self.dtype}"

    def __reduce__(self) -> tuple[Any, ...]:
        return lookup, (self.dtype,)


_NAMES = "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool"
DTYPES = {np.dtype(name): dtype(name) for name in _NAMES}
float16, float32, float64, int8, int16, int32, int64, uint8, bool_ = DTYPES.values()
_default = float32


def lookup(kind: Any) -> dtype:
    """Our dtype for anything that names one: `tg.float32`, `np.float32`, `float`."""
    try:
        kind = np.dtype(kind)
        return DTYPES[kind]
    except (TypeError, KeyError):  # NumPy does not know it, or we do not
        raise TypeError(f"Tensors cannot hold {kind}. Convert to one of: {', '.join(_NAMES)}.") from None


def get_default_dtype() -> dtype:
    return mode.dtype or _default


def set_default_dtype(d: Any) -> None:
    """Choose what Python floats, and functions such as `zeros`, make. At first it is float32."""
    global _default
    if not lookup(d).is_floating_point:
        raise TypeError(f"The default dtype must be a floating-point one, such as float64, not {d}.")
    _default = lookup(d)


def _converted(array: Any, kind: Any) -> Any:
    return run(lambda x: x.astype(kind), array)


def promote(op: Op, values: list[Any]) -> list[Any]:
    """Bring an op's inputs to one dtype. Labels, masks and indices, which have no rule, stay as they are.

    Only a float array can widen a float. NumPy alone would turn float32 into float64 beside int64.
    """
    if isinstance(op, Effect):
        return values
    if op.rules is None or callable(op.rules):
        places: Any = range(len(values))
    else:
        places = [i for i, rule in enumerate(op.rules[: len(values)]) if rule]
    arrays = [i for i in places if hasattr(values[i], "dtype")]
    floats = {values[i].dtype for i in arrays if values[i].dtype.kind == "f"}
    if not floats and op.integers and not any(type(values[i]) is float for i in places):
        return values

    common = floats.pop() if len(floats) == 1 else np.result_type(*floats or [get_default_dtype().dtype])
    promoted = list(values)
    for i in arrays:
        if values[i].dtype != common:
            promoted[i] = _converted(values[i], common)
    if not arrays:  # as in where(mask, 1.0, 0.0)
        for i in places:
            promoted[i] = None if values[i] is None else common.type(values[i])
    return promoted
