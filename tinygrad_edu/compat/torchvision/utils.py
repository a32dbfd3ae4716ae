"""Showing a batch of images as one picture."""

import math
from typing import Any

from PIL import Image

from ...tensor import Tensor
from ...tensor.functions import stack


def make_grid(tensor: Any, nrow: int = 8, padding: int = 2, normalize: bool = False, *, pad_value: float = 0) -> Tensor:
    """Images (batch, channels, height, width) as one colour image, `nrow` to a row.

    `normalize` stretches the values to run from 0 to 1.
    """
    images = (stack(tensor) if isinstance(tensor, list) else tensor).detach()
    while images.ndim < 4:
        images = images[None]
    if images.shape[1] == 1:
        images = images.repeat(1, 3, 1, 1)
    if normalize:
        images = (images - images.min()) / (images.max() - images.min()).clamp(min=1e-5)
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]
    rows, columns = math.ceil(count / nrow), min(count, nrow)
    shape = channels, rows * (height + padding) + padding, columns * (width + padding) + padding
    grid = images.new_full(shape, pad_value)
    for i, image in enumerate(images):
        row, column = divmod(i, nrow)
        top, left = padding + row * (height + padding), padding + column * (width + padding)
        grid[:, top : top + height, left : left + width] = image
    return grid


def save_image(tensor: Any, fp: Any, format: str | None = None, **options: Any) -> None:
    """Write `make_grid(tensor, **options)` as a picture, with 0 for black and 1 for white."""
    pixels = (make_grid(tensor, **options) * 255 + 0.5).clamp(0, 255)
    Image.fromarray(pixels.permute(1, 2, 0).numpy().astype("uint8")).save(fp, format)
