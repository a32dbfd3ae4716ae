"""PyTorch's newer way to ask for a GPU, with the same answer."""

from .cuda import device_count, is_available  # noqa: F401


def current_accelerator(check_available: bool = False) -> None:
    return None
