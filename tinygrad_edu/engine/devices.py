"""There is one device, the CPU. These names let code that asks about devices run."""

from typing import Any


class device(str):
    """The name of a device. Any may be named, but tensors go only to "cpu"."""

    index = None  # type: ignore[assignment]

    @property
    def type(self) -> str:
        return self.partition(":")[0]

    def __repr__(self) -> str:
        return f"device(type='{self}')"


CPU = device("cpu")


def check_device(name: Any) -> None:
    if name is not None and device(name).type != "cpu":
        raise RuntimeError(f"tinygrad_edu runs on the CPU only, so it cannot use device '{name}'. Pass 'cpu'.")
