"""What `import torchvision` finds in a worker process that has not yet imported `torch`."""

import sys

from tinygrad_edu.compat import aliases, torchvision

aliases.as_torch()
sys.modules["torchvision"] = torchvision
