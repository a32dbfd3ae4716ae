"""Differentiation beyond `backward()`: gradients as values, custom functions, and checks."""

from ..tensor.gradients import backward, grad
from ..tensor.modes import enable_grad, no_grad, set_grad_enabled
from . import functional
from .anomaly import detect_anomaly, set_detect_anomaly
from .function import Function
from .checking import GradcheckError, gradcheck, gradgradcheck
