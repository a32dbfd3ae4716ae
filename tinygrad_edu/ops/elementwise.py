"""Ops that treat each element alone. Each rule is `grad` times the local derivative."""

import math
import operator
from typing import Any

import numpy as np

from .op import Array, Op

# Arithmetic. On NumPy scalars, Python's operators are ten times as fast as np.add and its kin.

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


def whole_division(divide: Any, a: Array, b: Array) -> Array:
    """a // b or a % b. Integers have no NaN, so for a divisor of 0 NumPy would make up a 0."""
    if np.result_type(a, b).kind != "f" and not np.all(b):
        raise ZeroDivisionError("Integers cannot be divided by 0. Check the divisor.")
    return divide(a, b)


remainder = Op(
    "remainder",
    lambda a, b: whole_division(operator.mod, a, b),
    [lambda grad, out, a, b: grad, lambda grad, out, a, b: -grad * (a // b)],
    ["1", "−⌊a/b⌋"],
    integers=True,
)


def _power(a: Array, b: Array) -> Array:
    return a * a * a if type(b) in (int, float) and b == 3 else a**b  # NumPy has a quick way for squares only


def _base_rule(grad: Array, out: Array, a: Array, b: Array) -> Array:
    # a⁰ is flat, even at a = 0, where the formula would give 0 · ∞.
    if isinstance(b, int | float):
        return grad * b * a ** (b - 1 if b else 0)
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
    tail = 1.330274429 * t
    for coefficient in (-1.821255978, 1.781477937, -0.356563782, 0.319381530):
        tail += coefficient  # in place, since fresh memory costs more than the arithmetic
        tail *= t
    tail *= _normal_pdf(x)
    return abs((x > 0) - tail)


@np.errstate(over="ignore")
def _normal_pdf(x: Array) -> Array:
    return np.exp(x * x * -0.5) / math.sqrt(2 * math.pi)


sigmoid = Op("sigmoid", _sigmoid, [lambda grad, out, x: grad * out * (1 - out)], "y·(1 − y)")
softplus = Op("softplus", _softplus, [lambda grad, out, x: grad * sigmoid(x)], "sigmoid(x)")
normal_cdf = Op("normal_cdf", _normal_cdf, [lambda grad, out, x: grad * _normal_pdf(x)], "exp(−x²/2)/√(2π)")

# Choices. A gradient is selected, never multiplied by 0, since 0 · ∞ would be NaN.

BITS = {n: np.dtype(f"i{n}") for n in (1, 2, 4, 8)}


def _mask(x: Array, keep: Array) -> Array:
    # np.where(keep, x, 0), several times as fast: multiply the bits of x, read as integers.
    if not x.ndim:
        return np.where(keep, x, 0) if type(keep) is np.ndarray else x if keep else x.dtype.type(0)
    return (x.view(BITS[x.itemsize]) * keep).view(x.dtype)


def _relu(x: Array) -> Array:
    if type(x) is not np.ndarray:
        return type(x)(0) if x <= 0 else +x
    return np.maximum(x, np.zeros(x.shape[-1:], x.dtype))  # twice as fast as against a single 0


def _share_of_max(grad: Array, a: Array, b: Array) -> Array:
    """All the gradient if a is the larger, and half of it in a tie."""
    return mask(grad - mask(grad / 2, a == b), np.logical_not(a < b))


mask: Op = Op("mask", _mask, [lambda grad, out, x, keep: mask(grad, keep)], "[keep]", integers=True)
where = Op(
    "where",
    np.where,
    [None, lambda grad, out, c, a, b: mask(grad, c), lambda grad, out, c, a, b: mask(grad, np.logical_not(c))],
    ["", "[c]", "[not c]"],
    integers=True,
)
relu = Op("relu", _relu, [lambda grad, out, x: mask(grad, out != 0)], "[x > 0]", integers=True)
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
        lambda grad, out, x, low, high: mask(grad, (low <= x) & (x <= high)),
        lambda grad, out, x, low, high: mask(grad, (x < low) & (low < high)),
        lambda grad, out, x, low, high: mask(grad, (x > high) | (low > high)),
    ],
    ["[low ≤ x ≤ high]", "[x < low]", "[x > high]"],
    integers=True,
)

# Staircases, flat wherever they have a slope at all


def _flat(grad: Array, out: Array, x: Array) -> Array:
    return mask(grad, False)


sign = Op("sign", np.sign, [_flat], "0", integers=True)
floor = Op("floor", np.floor, [_flat], "0", integers=True)
rint = Op("round", np.round, [_flat], "0", integers=True)

# Copies

clone = Op("clone", lambda x: x.copy(), [lambda grad, out, x: grad], "1", integers=True)
cast = Op("cast", lambda x, dtype: x.astype(dtype), [lambda grad, out, x, dtype: grad], "1", integers=True)
