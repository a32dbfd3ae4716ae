"""`torch.random`, PyTorch's second address for the functions that seed."""

from ..tensor.generator import initial_seed, manual_seed  # noqa: F401
from ..tensor.random import get_rng_state, set_rng_state  # noqa: F401
