"""Steps that prepare an image. Those that change its geometry take a Pillow image, or a tensor (..., height, width)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ....nn.functional import pad
from ....tensor import Tensor, wrap
from ....tensor.creation import as_tensor, tensor
from ....tensor.dtypes import get_default_dtype
from ....tensor.random import rand, randint
from .functional import channels_first, crop, height_and_width


@dataclass(eq=False)
class Compose:
    """These transforms, one after another."""

    transforms: Sequence[Callable[[Any], Any]]

    def __call__(self, img: Any) -> Any:
        for transform in self.transforms:
            img = transform(img)
        return img


@dataclass(eq=False)
class Lambda:
    """A function of your own, as a transform."""

    lambd: Callable[[Any], Any]

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)


@dataclass(eq=False)
class ToTensor:
    """An image or an array (height, width, channels) as a tensor (channels, height, width). Bytes become 0 to 1."""

    def __call__(self, pic: Any) -> Tensor:
        if not isinstance(pic, (Image.Image, np.ndarray)):
            raise TypeError(f"ToTensor takes a Pillow image or an array, not a {type(pic).__name__}. Leave it out.")
        pixels = channels_first(pic)
        if pixels.dtype != np.uint8:
            return tensor(pixels).contiguous()
        return wrap(pixels.astype(get_default_dtype().dtype, order="C") / 255)


@dataclass(eq=False)
class Normalize:
    """(x − mean) / std, with one mean and one std for each channel."""

    mean: Any
    std: Any

    def __call__(self, tensor: Tensor) -> Tensor:
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point() or tensor.ndim < 3:
            raise TypeError("Normalize takes a float tensor (channels, height, width). Put ToTensor() before it.")
        channels, dtype = tensor.size(-3), tensor.dtype.dtype
        mean, std = np.array(self.mean, dtype), np.array(self.std, dtype)
        if not {mean.size, std.size} <= {1, channels} or np.count_nonzero(std) < std.size:
            raise ValueError(f"{self} needs {channels} of each, one for each channel, and no std may be 0.")
        return (tensor - wrap(mean.reshape(-1, 1, 1))) / wrap(std.reshape(-1, 1, 1))


@dataclass(eq=False)
class Resize:
    """Stretch to (height, width), bilinearly. One number is the shorter side, and keeps the proportions."""

    size: int | Sequence[int]

    def __call__(self, img: Any) -> Any:
        old_height, old_width = height_and_width(img)
        height, width = _spread(self.size, 2)
        if np.size(self.size) == 1:
            shorter = min(old_height, old_width)
            height, width = height * old_height // shorter, width * old_width // shorter
        if isinstance(img, Image.Image):
            return img.resize((width, height), Image.Resampling.BILINEAR)
        resized = _stretching(old_height, height) @ img @ _stretching(old_width, width).T
        return resized if img.is_floating_point() else resized.round().to(img.dtype)


def _stretching(old: int, new: int) -> Tensor:
    """Resizing is linear, so its matrix is the identity, resized."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return as_tensor(np.array(identity.resize((old, new), Image.Resampling.BILINEAR)))


@dataclass(eq=False)
class Pad:
    """Add a border of `fill`. `padding` is one width, (sides, top and bottom), or (left, top, right, bottom).

    A negative width cuts that much off.
    """

    padding: int | Sequence[int]
    fill: Any = 0

    def __call__(self, img: Any) -> Any:
        left, top, right, bottom = _spread(self.padding, 4)
        if isinstance(img, Tensor):
            return pad(img, (left, right, top, bottom), value=self.fill)
        colour = _spread(self.fill, len(img.getbands()))
        return ImageOps.expand(img, (left, top, right, bottom), tuple(colour) if len(colour) > 1 else colour[0])


@dataclass(eq=False)
class RandomCrop:
    """Cut out a piece of this size at a random place, after padding with zeros."""

    size: int | Sequence[int]
    padding: int | Sequence[int] | None = None

    def __call__(self, img: Any) -> Any:
        if self.padding is not None:
            img = Pad(self.padding)(img)
        return crop(img, *self.get_params(img, self.size))

    @staticmethod
    def get_params(img: Any, output_size: int | Sequence[int]) -> tuple[int, int, int, int]:
        """A random piece's top, left, height and width, so that a picture and its labels can be cropped alike."""
        (old_height, old_width), (height, width) = height_and_width(img), _spread(output_size, 2)
        spare_rows, spare_columns = old_height - height, old_width - width
        if spare_rows < 0 or spare_columns < 0:
            raise ValueError(f"Cannot cut {(height, width)} out of {(old_height, old_width)}. Resize or pad it first.")
        if spare_rows == spare_columns == 0:
            return 0, 0, height, width  # torchvision draws no random numbers here
        return int(randint(spare_rows + 1, ())), int(randint(spare_columns + 1, ())), height, width


@dataclass(eq=False)
class RandomHorizontalFlip:
    """Mirror left and right, with probability p."""

    p: float = 0.5

    def __call__(self, img: Any) -> Any:
        if rand(1).item() >= self.p:
            return img
        return img.flip(-1) if isinstance(img, Tensor) else ImageOps.mirror(img)


def _spread(setting: Any, count: int) -> list[Any]:
    """`count` numbers from a setting that may give fewer. For 4, (1, 2) stands for [1, 2, 1, 2]."""
    numbers = np.ravel(setting).tolist()
    if not numbers or count % len(numbers):
        raise ValueError(
            f"{setting} cannot be repeated to make the {count} numbers that are needed. Give 1 or {count}."
        )
    return numbers * (count // len(numbers))
