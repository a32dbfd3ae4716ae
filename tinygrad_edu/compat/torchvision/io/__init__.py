"""Reading a picture file as a tensor."""

from .image import ImageReadMode, decode_image, read_image
