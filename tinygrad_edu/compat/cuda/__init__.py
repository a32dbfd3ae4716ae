"""There is no GPU here. Code that asks first will choose the CPU."""

from . import amp


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


def manual_seed(seed: int) -> None:
    """There is nothing to seed."""


manual_seed_all = manual_seed
