"""Scripts import these even when they run as one process, and call them only if they run as several."""

from typing import Any


def init_process_group(*args: Any, **kwargs: Any) -> None:
    raise RuntimeError("tinygrad_edu trains in one process. Start the script with `tinygrad-edu run`, not torchrun.")


def destroy_process_group() -> None:
    """There is never one to destroy."""
