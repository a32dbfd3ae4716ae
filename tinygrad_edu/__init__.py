"""A small autograd engine for learning and teaching deep learning: `import tinygrad_edu as tg`."""

import importlib
from math import e, inf, nan, pi
from typing import TYPE_CHECKING, Any

from . import autograd, nn, optim
from .autograd import detect_anomaly
from .compat import accelerator, backends, cuda
from .tensor import Tensor
from .tensor.creation import (
    BoolTensor, ByteTensor, DoubleTensor, FloatTensor, IntTensor, LongTensor, arange, as_tensor, empty, empty_like,
    eye, from_numpy, full, full_like, is_tensor, linspace, ones, ones_like, tensor, zeros, zeros_like,
)  # fmt: skip
from .tensor.devices import device, get_default_device, set_default_device
from .tensor.dtypes import (
    dtype, float16, float32, float64, get_default_dtype, int8, int16, int32, int64, set_default_dtype, uint8,
)  # fmt: skip
from .tensor.dtypes import bool_ as bool
from .tensor.einsum import einsum
from .tensor.functions import (
    abs, acos, add, all, allclose, amax, amin, any, argmax, argmin, argsort, asin, atan, bmm, broadcast_to, cat, ceil,
    chunk, clamp, clip, clone, concat, concatenate, cos, cosh, cumsum, detach, div, dot, eq, equal, exp, flatten, flip,
    floor, gather, ge, gt, histogram, index_select, is_floating_point, isclose, isfinite, isinf, isnan, le, log, log1p,
    log2, log10, log_softmax, logical_and, logical_not, logical_or, logsumexp, lt, masked_fill, matmul, max, maximum,
    mean, meshgrid, min, minimum, mm, mul, multinomial, multiply, mv, ne, neg, nonzero, norm, numel, outer, permute,
    pow, prod, reciprocal, relu, remainder, repeat_interleave, reshape, roll, round, rsqrt, scatter, sigmoid, sign, sin,
    sinh, softmax, sort, split, sqrt, square, squeeze, stack, std, sub, sum, swapaxes, t, tan, tanh, topk, transpose,
    tril, triu, unbind, unique, unsqueeze, var, where,
)  # fmt: skip
from .tensor.generator import Generator, initial_seed, manual_seed
from .tensor.methods.base import Size
from .tensor.modes import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from .tensor.printing import set_printoptions
from .tensor.random import (
    get_rng_state, normal, rand, rand_like, randint, randn, randn_like, randperm, set_rng_state,
)  # fmt: skip
from .core import Op

__version__ = "0.1.0"

float, double, int, long = float32, float64, int32, int64

# Loaded on first use, so that importing this package costs little more than importing NumPy.
_LAZY = {
    "draw": "viz",
    "explain": "viz",
    "derive": "codegen",
    "compile": "codegen",
    "diagnose": "diagnosis",
    "gradcheck": "autograd",
    "save": "checkpoint",
    "load": "checkpoint",
    "as_torch": "compat.aliases",
    "bfloat16": "compat.cuda.amp",
    **dict.fromkeys(["functional", "random", "range", "set_default_tensor_type"], "compat.legacy"),
    **dict.fromkeys(["datasets", "distributions", "models", "testing", "text", "utils", "viz"]),
}

if TYPE_CHECKING:
    from . import datasets, distributions, models, testing, text, utils, viz
    from .autograd import gradcheck
    from .checkpoint import load, save
    from .codegen import compile, derive
    from .compat.aliases import as_torch
    from .diagnosis import diagnose
    from .viz import draw, explain


def __getattr__(name: str) -> Any:
    if name in ("DataLoader", "Dataset", "TensorDataset"):
        raise AttributeError(f"{name} is in tinygrad_edu.utils.data.")
    if name not in _LAZY:
        raise AttributeError(f"tinygrad_edu has no '{name}'. If PyTorch has, it is outside the part that we cover.")
    module = importlib.import_module(f".{_LAZY[name] or name}", __name__)
    return getattr(module, name) if _LAZY[name] else module
