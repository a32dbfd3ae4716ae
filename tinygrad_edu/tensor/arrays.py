"""From what users pass to NumPy arrays, with an explanation when that cannot be done."""

import warnings
from typing import Any

import numpy as np

from ..ops import Array
from .dtypes import DTYPES, get_default_dtype, lookup
from .errors import users_frame


class Position(int):
    """An index that came from a tensor of one integer. It gives a view as any int does, but it depends on the data."""

    recipe: Any


# Inputs that ops take as they are: numbers, and the parts of an index.
PLAIN = {int, Position, float, bool, slice, type(None), type(...)}


TUPLE_ADVICE = "An RNN returns (output, state), and max(dim) returns (values, indices): pick the part that you need."


def to_array(data: Any, dtype: Any = None, floats: Any = None) -> Array:
    """A new array from a number, nested lists, an array or a pandas object.

    Without `dtype`, Python floats become `floats`, or else the default dtype.
    """
    if hasattr(data, "iloc"):
        data = _from_pandas(data)
    first = _first(data)
    is_list_of_tensors = first is not data and hasattr(first, "_array")
    try:
        array = np.array(as_numbers(data) if is_list_of_tensors else data, order="C")
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError(
            "This data is ragged: its rows differ in length, and a tensor must be rectangular. "
            "Pad the short rows, or make one tensor for each."
        ) from None
    if array.dtype.kind not in "biuf":
        array = _from_objects(data, array)
    if dtype is None:
        dtype = array.dtype.newbyteorder("=")
        is_python_floats = dtype == np.float64 and not (hasattr(first, "dtype") and _has_float64(data))
        if is_python_floats:
            dtype = floats if floats is not None and floats.kind == "f" else get_default_dtype()
        elif dtype.kind == "u" and dtype not in DTYPES and array.max(initial=0) < 2**63:
            dtype = np.int64
    return array.astype(lookup(dtype).dtype, copy=False)


def to_operand(value: Any, partner: Any = None) -> Any:
    """An op's input that is no Tensor, to be used beside the dtype `partner`. Arrays are not copied."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return value.item()  # as a Python number, it cannot widen float32
    if isinstance(value, np.ndarray) and value.dtype in DTYPES:
        return np.asarray(value)
    if isinstance(value, tuple) and value and hasattr(value[0], "_array") and np.ndim(value[0]):
        raise TypeError(f"Expected a tensor, but got a tuple of {len(value)}. {TUPLE_ADVICE}")
    return to_array(value, floats=partner)


def as_numbers(data: Any) -> Any:
    """In a list, a tensor of one element counts as a number, whatever its shape."""
    if isinstance(data, list | tuple):
        return list(map(as_numbers, data))
    return data.reshape(()) if hasattr(data, "_array") and data.ndim and data.numel() == 1 else data


def _has_float64(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_has_float64, data))
    return hasattr(data, "dtype") and np.dtype(data.dtype).char in "dO"


def _first(data: Any) -> Any:
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return data


def _from_pandas(table: Any) -> Array:
    columns = list(table.items()) if table.ndim == 2 else [(table.name, table)]
    if words := [name for name, column in columns if column.dtype.kind not in "biuf"]:
        raise TypeError(
            f"A tensor holds numbers, but these columns do not: {words}. "
            "Drop them, or encode them with pandas.get_dummies or .astype('category').cat.codes."
        )
    if gaps := [name for name, column in columns if column.hasnans]:
        message = f"These columns have missing values, which become NaN and spoil any loss: {gaps}."
        warnings.warn(f"{message} Use fillna or dropna.", stacklevel=users_frame()[1])
    array = table.to_numpy()
    return table.to_numpy(float, na_value=np.nan) if array.dtype == object else array


def _from_objects(data: Any, array: Array) -> Array:
    for item in np.array(data, object).flat:
        if not isinstance(item, int | float | np.bool | np.integer | np.floating):
            raise TypeError(
                f"A tensor holds real numbers, but this data has {item!r:.60}, of type {type(item).__name__}. "
                "Convert it to a number first, or leave it out."
            )
    return array.astype(float)
