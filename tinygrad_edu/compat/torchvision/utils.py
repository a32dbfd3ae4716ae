"""Showing a batch of images as one picture."""

from typing import Any

from PIL import Image

from ...nn.functional import pad
from ...tensor import Tensor
from ...tensor.functions import cat, stack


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
    if len(images) == 1:
        return images[0]
    columns = min(len(images), nrow)
    blanks = -len(images) % columns  # to fill the last row
    # Each image gets a border on its left and top, and then the whole grid gets one on its right and bottom.
    cells = pad(images, (padding, 0, padding, 0, 0, 0, 0, blanks), value=pad_value)
    rows = [cat(list(row), -1) for row in cells.split(columns)]
    return pad(cat(rows, -2), (0, padding, 0, padding), value=pad_value)


def save_image(tensor: Any, fp: Any, format: str | None = None, **options: Any) -> None:
    """Write `make_grid(tensor, **options)` as a picture, with 0 for black and 1 for white."""
    pixels = (make_grid(tensor, **options) * 255 + 0.5).clamp(0, 255)
    Image.fromarray(pixels.permute(1, 2, 0).numpy().astype("uint8")).save(fp, format)
