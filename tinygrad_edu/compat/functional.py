"""`torch.functional`, PyTorch's second address for a few functions. It is not `torch.nn.functional`."""

from ..tensor.einsum import einsum  # noqa: F401
from ..tensor.functions import meshgrid, norm, split, unique  # noqa: F401
