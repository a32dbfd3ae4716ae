"""A file of its own, because scripts write `import torch.backends.cudnn as cudnn`."""

from ..cuda import is_available  # noqa: F401
