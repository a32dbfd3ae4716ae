"""PyTorch's wrappers that share a batch among GPUs."""

from typing import Any

from .module import Module


class DataParallel(Module):
    """With no GPU to share a batch among, it only holds `module` and calls it, as PyTorch's does."""

    def __init__(self, module: Module, device_ids: Any = None) -> None:
        self.module = module

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)


class DistributedDataParallel(Module):
    """Scripts import this even when they run as one process."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise RuntimeError("tinygrad_edu trains in one process. Use the model as it is, with no wrapper.")
