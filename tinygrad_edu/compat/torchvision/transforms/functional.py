"""What the transforms share. An image is a Pillow image, or a tensor (..., height, width)."""

from typing import Any

import numpy as np
from PIL import Image

from ....nn import functional as F
from ....ops import Array
from ....tensor import Tensor


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """The piece with this corner and size. Whatever of it lies past the image's edge is zeros."""
    old_height, old_width = height_and_width(img)
    bottom, right = top + height, left + width
    if isinstance(img, Tensor):
        return F.pad(img, (-left, right - old_width, -top, bottom - old_height))  # a negative padding cuts
    return img.crop((left, top, right, bottom))


def height_and_width(img: Any) -> tuple[int, ...]:
    if not isinstance(img, Tensor | Image.Image):
        raise TypeError(f"This takes a Pillow image or a tensor, not a {type(img).__name__}. Put ToTensor() first.")
    return tuple(img.shape[-2:]) if isinstance(img, Tensor) else (img.height, img.width)


def channels_first(pic: Image.Image | Array) -> Array:
    """The pixels of an image, or of an array (height, width, channels), as (channels, height, width)."""
    if isinstance(pic, Image.Image) and pic.mode == "1":  # black and white are 0 and 255, not False and True
        pic = pic.convert("L")
    pixels = np.asarray(pic)
    return pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)
