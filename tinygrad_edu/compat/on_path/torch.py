"""What `import torch` finds in a worker process, which inherits `sys.path` but not the effect of `as_torch()`."""

import sys

from tinygrad_edu.compat.aliases import as_torch

del sys.modules["torch"]  # this file, which as_torch() would take for PyTorch
as_torch()
