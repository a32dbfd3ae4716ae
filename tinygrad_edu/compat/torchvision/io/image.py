"""A file of its own, because scripts write `torchvision.io.image.ImageReadMode`."""

from enum import StrEnum
from typing import Any

from PIL import Image

from ....tensor import Tensor
from ....tensor.creation import tensor
from ..transforms.functional import channels_first


class ImageReadMode(StrEnum):
    UNCHANGED = "UNCHANGED"
    GRAY = "GRAY"
    RGB = "RGB"


def read_image(path: Any, mode: str = ImageReadMode.UNCHANGED) -> Tensor:
    """A picture file as bytes of shape (channels, height, width)."""
    mode = ImageReadMode(mode)  # a name will do too
    with Image.open(path) as file:
        pillows_name = "L" if mode == ImageReadMode.GRAY else "RGB"
        image = file if mode == ImageReadMode.UNCHANGED else file.convert(pillows_name)
        return tensor(channels_first(image)).contiguous()


decode_image = read_image  # its newer name
