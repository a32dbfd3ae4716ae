"""Scripts ask these for a GPU, or set flags on them, in their first lines. None is available."""

from types import SimpleNamespace

from ..cuda import is_available
from . import cudnn

mps = SimpleNamespace(is_available=is_available, is_built=is_available)
cuda = SimpleNamespace(is_built=is_available, matmul=SimpleNamespace())
