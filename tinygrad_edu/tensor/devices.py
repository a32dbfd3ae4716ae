"""There is one device, the CPU. These names let code that asks about devices run."""

from dataclasses import dataclass
from typing import Any


@dataclass(init=False, unsafe_hash=True)
class device:
    """A device, such as "cpu" or "cuda:0". Any may be named, but tensors go only to the CPU."""

    type: str
    index: int | None

    def __init__(self, type: Any, index: int | None = None) -> None:
        self.type, _, number = str(type).partition(":")
        self.index = int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}" + (")" if self.index is None else f", index={self.index})")


CPU = device("cpu")


def check_device(name: Any) -> None:
    if name is not None and device(name).type != "cpu":
        raise RuntimeError(f"tinygrad_edu runs on the CPU only, so it cannot use device '{name}'. Pass 'cpu'.")


def get_default_device() -> device:
    return CPU


def set_default_device(device: Any) -> None:
    check_device(device)
