"""Logs for TensorBoard. tensorboardX writes them."""

import os
import time
import warnings
from typing import Any, Self

import numpy as np

from ..tensor import Tensor, array_of

try:
    import tensorboardX
except ImportError as error:
    raise ImportError("SummaryWriter writes its logs through tensorboardX. Run: pip install tensorboardX") from error

KINDS = "scalar", "scalars", "histogram", "image", "images", "figure", "text", "hparams", "embedding", "pr_curve"


def _plain(value: Any) -> Any:
    """An argument, with arrays and numbers in place of its tensors."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor | np.ndarray):
        return np.array(list(map(array_of, value)))
    if isinstance(value, Tensor):
        return array_of(value) if value.ndim else value.item()
    return value


class SummaryWriter:
    """Writes numbers and pictures to `log_dir`, or to a new folder in runs/. To see them: tensorboard --logdir runs"""

    def __init__(self, log_dir: Any = None, comment: str = "", *, flush_secs: int = 120) -> None:
        self.log_dir, self._writer = log_dir, None
        self._options = {"comment": comment, "flush_secs": flush_secs}
        self.log_dir = self._open().logdir

    def _open(self) -> Any:
        if self._writer is None:
            # tensorboardX names a file by the second, and so would write over one that is less than a second old.
            suffix = f".{time.time_ns()}.{os.getpid()}"
            self._writer = tensorboardX.SummaryWriter(self.log_dir, filename_suffix=suffix, **self._options)
        return self._writer

    def __getattr__(self, name: str) -> Any:
        if name not in [f"add_{kind}" for kind in KINDS]:
            raise AttributeError(f"This SummaryWriter has no {name}. It can add these: {', '.join(KINDS)}.")
        return lambda *args, **kwargs: getattr(self._open(), name)(*map(_plain, args), **_plain(kwargs))

    def add_graph(self, model: Any, input_to_model: Any = None) -> None:
        warnings.warn("The graph is not logged. To see it, call tinygrad_edu.draw(model(x)).", stacklevel=2)

    def close(self) -> None:
        """Put everything on disk. What is logged after this goes to a new file in the same folder."""
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    flush = close  # tensorboardX's own flush leaves out what is still waiting in its queue

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
