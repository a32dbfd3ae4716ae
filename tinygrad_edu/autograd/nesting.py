"""Users' functions take and return tensors singly, or in lists, tuples and dicts."""

from typing import Any


def tupled(value: Any) -> tuple[Any, ...]:
    """The items of a list or tuple. Anything else is one item."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def entries(group: Any) -> list[tuple[Any, Any]]:
    """The keys and values of a dict, list or tuple."""
    return list(group.items() if isinstance(group, dict) else enumerate(group))


def flattened(value: Any) -> list[Any]:
    """All that is inside, however deep."""
    if isinstance(value, list | tuple | dict):
        return [item for _, part in entries(value) for item in flattened(part)]
    return [value]
