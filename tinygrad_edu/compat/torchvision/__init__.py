"""The part of torchvision that first courses use: two data sets, their transforms, and a grid of images."""

from . import datasets, io, transforms, utils

__version__ = "0.28.0+tinygrad.edu"  # the release whose numbers these are
