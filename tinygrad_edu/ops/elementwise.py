"""Ops that treat each element alone. Each rule is `grad` times the local derivative."""

import math
import operator

import numpy as np

from ..core import Array, Op

# Arithmetic. operator.add(a, b) is a + b, and so on.

add = Op(
    "add",
    operator.add,
    [lambda grad, out, a, b: grad, lambda grad, out, a, b: grad],
    ["1", "1"],
    integers=True,
)
sub = Op(
    "sub",
    operator.sub,
    [lambda grad, out, a, b: grad, lambda grad, out, a, b: -grad],
    ["1", "−1"],
    integers=True,
)
mul = Op(
    "mul",
    operator.mul,
    [lambda grad, out, a, b: grad * b, lambda grad, out, a, b: grad * a],
    ["b", "a"],
    integers=True,
)
div = Op(
    "div",
    operator.truediv,
    [lambda grad, out, a, b: grad / b, lambda grad, out, a, b: -grad * out / b],
    ["1/b", "−a/b²"],
)
neg = Op("neg", operator.neg, [lambda grad, out, x: -grad], "−1", integers=True)


def check_divisor(a: Array, b: Array) -> None:
    """Integers have no NaN, so for a // 0 and a % 0 NumPy would make up a 0."""
    if np.result_type(a, b).kind != "f" and not np.all(b):
        raise ZeroDivisionError("Integers cannot be divided by 0. Check the divisor.")


def _remainder(a: Array, b: Array) -> Array:
    check_divisor(a, b)
    return a % b


remainder = Op(
    "remainder",
    _remainder,
    [lambda grad, out, a, b: grad, lambda grad, out, a, b: -grad * (a // b)],
    ["1", "−⌊a/b⌋"],
    integers=True,
)


def _power(a: Array, b: Array) -> Array:
    is_cube = isinstance(b, int | float) and b == 3 and a.dtype != bool
    return a * a * a if is_cube else a**b  # NumPy takes fifty times as long to cube a negative number with **


def _base_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    # a⁰ is flat, even at a = 0, where the formula would give 0 · ∞.
    if isinstance(b, int | float):
        return grad * b * _power(a, b - 1 if b else 0)
    return grad * b * a ** (b - 1 + ((a == 0) & (b == 0)))


def _exponent_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    return grad * out * np.log(a + (a == 0))  # 0ᵇ is flat too


power = Op("pow", _power, [_base_rule, _exponent_rule], ["b·a^(b − 1)", "y·log(a)"], integers=True)

# Smooth functions

sqrt = Op("sqrt", np.sqrt, [lambda grad, out, x: grad / (2 * out)], "1/(2·y)")
exp = Op("exp", np.exp, [lambda grad, out, x: grad * out], "y")
log = Op("log", np.log, [lambda grad, out, x: grad / x], "1/x")
log1p = Op("log1p", np.log1p, [lambda grad, out, x: grad / (1 + x)], "1/(1 + x)")
log2 = Op("log2", np.log2, [lambda grad, out, x: grad / (x * math.log(2))], "1/(x·log(2))")
log10 = Op("log10", np.log10, [lambda grad, out, x: grad / (x * math.log(10))], "1/(x·log(10))")
sin = Op("sin", np.sin, [lambda grad, out, x: grad * np.cos(x)], "cos(x)")
cos = Op("cos", np.cos, [lambda grad, out, x: -grad * np.sin(x)], "−sin(x)")
asin = Op("asin", np.asin, [lambda grad, out, x: grad / np.sqrt(1 - x * x)], "1/√(1 − x²)")
acos = Op("acos", np.acos, [lambda grad, out, x: -grad / np.sqrt(1 - x * x)], "−1/√(1 − x²)")
atan = Op("atan", np.atan, [lambda grad, out, x: grad / (1 + x * x)], "1/(1 + x²)")
sinh = Op("sinh", np.sinh, [lambda grad, out, x: grad * np.cosh(x)], "cosh(x)")
cosh = Op("cosh", np.cosh, [lambda grad, out, x: grad * np.sinh(x)], "sinh(x)")
tanh = Op("tanh", np.tanh, [lambda grad, out, x: grad * (1 - out * out)], "1 − y²")


@np.errstate(over="ignore")  # exp may overflow to ∞, and 1/∞ is the right answer
def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _softplus(x: Array) -> Array:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def _normal_cdf(x: Array) -> Array:
    # NumPy has no erf, and Python's takes one number at a time.
    if x.dtype == np.float64:
        return np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)) / 2
    # Abramowitz and Stegun's formula 26.2.17 errs by under 1e-7, as float32 itself does.
    t = 1 / (1 + 0.2316419 * abs(x))
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = _normal_pdf(x) * series  # the chance of lying beyond x, on its own side of 0
    return abs((x > 0) - tail)


@np.errstate(over="ignore")
def _normal_pdf(x: Array) -> Array:
    return np.exp(x * x * -0.5) / math.sqrt(2 * math.pi)


sigmoid = Op("sigmoid", _sigmoid, [lambda grad, out, x: grad * out * (1 - out)], "y·(1 − y)")
softplus = Op("softplus", _softplus, [lambda grad, out, x: grad * sigmoid(x)], "sigmoid(x)")
normal_cdf = Op("normal_cdf", _normal_cdf, [lambda grad, out, x: grad * _normal_pdf(x)], "exp(−x²/2)/√(2π)")

# Choices. A gradient is selected, never multiplied by 0, since 0 · ∞ would be NaN.


def _share_of_max(grad: Array, a: Array, b: Array) -> Array:
    """None of the gradient if a is the smaller, half of it in a tie, and otherwise all."""
    return np.where(a < b, 0, np.where(a == b, grad / 2, grad))


where = Op(
    "where",
    np.where,
    [None, lambda grad, out, c, a, b: np.where(c, grad, 0), lambda grad, out, c, a, b: np.where(c, 0, grad)],
    ["", "[c]", "[not c]"],
    integers=True,
)
relu = Op(
    "relu", lambda x: np.maximum(x, 0), [lambda grad, out, x: np.where(out == 0, 0, grad)], "[x > 0]", integers=True
)
absolute = Op("abs", np.abs, [lambda grad, out, x: grad * np.sign(x)], "sign(x)", integers=True)
maximum = Op(
    "maximum",
    np.maximum,
    [lambda grad, out, a, b: _share_of_max(grad, a, b), lambda grad, out, a, b: _share_of_max(grad, b, a)],
    ["[a > b]", "[b > a]"],
    integers=True,
)
minimum = Op(
    "minimum",
    np.minimum,
    [lambda grad, out, a, b: _share_of_max(grad, b, a), lambda grad, out, a, b: _share_of_max(grad, a, b)],
    ["[a < b]", "[b < a]"],
    integers=True,
)
clamp = Op(
    "clamp",
    np.clip,
    [
        lambda grad, out, x, low, high: np.where((low <= x) & (x <= high), grad, 0),
        lambda grad, out, x, low, high: np.where((x < low) & (low < high), grad, 0),
        lambda grad, out, x, low, high: np.where((x > high) | (low > high), grad, 0),
    ],
    ["[low ≤ x ≤ high]", "[x < low]", "[x > high]"],
    integers=True,
)

# Staircases, flat wherever they have a slope at all


def _flat(grad: Array, out: Array, x: Array) -> Array:
    return np.where(False, grad, 0)


sign = Op("sign", np.sign, [_flat], "0", integers=True)
floor = Op("floor", np.floor, [_flat], "0", integers=True)
rint = Op("round", np.round, [_flat], "0", integers=True)

# Copies

clone = Op("clone", lambda x: x.copy(), [lambda grad, out, x: grad], "1", integers=True)
cast = Op(
    "cast", lambda x, dtype: x.astype(dtype), [lambda grad, out, x, dtype: grad.astype(x.dtype)], "1", integers=True
)
