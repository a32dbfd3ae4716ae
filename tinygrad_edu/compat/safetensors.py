"""`safetensors.torch` for our tensors. The real one reads PyTorch's memory directly."""

from typing import Any

import numpy as np
import safetensors.numpy

from ..tensor import Tensor, array_of
from ..tensor.creation import tensor


def save_file(tensors: dict[str, Tensor], filename: Any, metadata: dict[str, str] | None = None) -> None:
    # safetensors writes an array's memory as it lies, so a transposed one must be put in order first.
    arrays = {name: np.asarray(array_of(value), order="C") for name, value in tensors.items()}
    safetensors.numpy.save_file(arrays, filename, metadata)


def load_file(filename: Any, device: str = "cpu") -> dict[str, Tensor]:
    return {name: tensor(array, device=device) for name, array in safetensors.numpy.load_file(filename).items()}
