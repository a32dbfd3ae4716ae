"""PyTorch's newer way to ask for a GPU, with the same answer."""

from .cuda import device_count, is_available

__all__ = ["device_count", "is_available"]
