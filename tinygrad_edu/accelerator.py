"""PyTorch's newer way to ask for a GPU, with the same answer."""

from .cuda import device_count as device_count
from .cuda import is_available as is_available


def current_accelerator(check_available: bool = False) -> None:
    return None
