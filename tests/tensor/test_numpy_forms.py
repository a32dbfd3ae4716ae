"""Every NumPy function that we translate is held against NumPy itself, over the forms that its arguments take.

A call must give NumPy's values, shape and dtype, and the gradient of those values. It may be refused only if it
is listed below as having no translation, or if NumPy refuses it too.
"""

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tinygrad_edu.tensor.methods.numpy_protocol import TRANSLATIONS

ABSENT = object()  # an argument that is left out


class Tracked:
    """Marks an array that NumPy gets as it is, and that we get as a tracked tensor."""

    def __init__(self, array):
        self.array = array

    def __repr__(self):
        return f"Tracked({self.array!r})"


class Forms:
    """Draws arguments. Hypothesis gives the seed, since its own draws favour the simplest forms."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = self.pick(np.float64, np.float64, np.float32)

    def int(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def shape(self, fewest=0, most=3):
        return tuple(self.int(1, 3) for _ in range(self.int(fewest, most)))

    def array(self, shape):
        return self.random.uniform(0.1, 0.9, shape).astype(self.dtype)  # within every function's domain

    def x(self, shape=None):
        return Tracked(self.array(self.shape() if shape is None else shape))

    def operand(self, shape):
        """Anything that may stand beside a tracked tensor."""
        return self.pick(self.x(shape), self.array(shape))

    def beside(self, x):
        """A number, or an operand that broadcasts with x."""
        shape = tuple(self.pick(n, 1) for n in x.array.shape[self.int(0, x.array.ndim) :])
        return self.pick(self.operand(shape), self.operand((2, *x.array.shape)), 0.45, 2)

    def axis(self, ndim):
        axis = self.int(-max(ndim, 1), max(ndim, 1) - 1)
        return self.pick(axis, axis, np.int64(axis))

    def order(self, ndim):
        return tuple(int(axis) - self.pick(0, ndim) for axis in self.random.permutation(ndim))

    def axes(self, ndim):
        return self.pick(ABSENT, None, (), self.axis(ndim), self.order(ndim)[: self.int(1, 3)])

    def flag(self):
        return self.pick(ABSENT, False, True)


# Each of these gives a function's arguments, in NumPy's order and under NumPy's names.


def elementwise(function, g):
    x = g.x()
    operands = [x] if function.nin == 1 else g.pick([x, g.beside(x)], [g.beside(x), x])
    return dict(enumerate(operands))


def matmul(function, g):
    n = g.int(1, 3)
    left, right = g.pick((n,), (2, n), (3, 2, n)), g.pick((n,), (n, 2), (3, n, 1))
    return dict(enumerate(g.pick([g.x(left), g.operand(right)], [g.operand(left), g.x(right)])))


def reduction(function, g):
    x = g.x()
    arguments = {"a": x, "axis": g.axes(x.array.ndim)}
    if function in (np.sum, np.mean, np.prod):
        arguments["dtype"] = g.pick(ABSENT, None, np.float64, "float32", float)
    if function in (np.var, np.std):
        arguments["ddof"] = g.pick(ABSENT, 0, 1)
    return arguments | {"keepdims": g.flag()}


def norm(function, g):
    x = g.x()
    ord = g.pick(ABSENT, None, 0, 1, 2, 3, np.inf, -np.inf, "fro")
    return {"x": x, "ord": ord, "axis": g.axes(x.array.ndim), "keepdims": g.flag()}


def product(function, g):
    n = g.int(1, 3)
    left, right = g.pick((), (n,), (2, n), (3, 2, n)), g.pick((), (n,), (n, 2))
    a, b = g.pick([g.x(left), g.operand(right)], [g.operand(left), g.x(right)], [g.x(left), 2], [0.5, g.x(right)])
    return {"a": a, "b": b}


def clip(function, g):
    x = g.x()
    low, high = (g.pick(None, g.beside(x)) for _ in range(2))
    return g.pick({"a": x, "a_min": low, "a_max": high}, {"a": g.array(x.array.shape), "a_min": x, "a_max": high})


def where(function, g):
    x = g.x()
    mask = g.array(x.array.shape) > 0.5
    condition = g.pick(mask, mask * 2, mask.tolist(), True)
    return dict(enumerate([condition, *g.pick([x, g.beside(x)], [g.beside(x), x])]))


def joining(function, g):
    shape = g.shape()
    parts = g.pick(list, tuple)([g.operand(shape), g.x(shape), g.operand(shape)][g.int(0, 1) : g.int(2, 3)])
    return {0: parts, "axis": g.pick(ABSENT, None, g.axis(len(shape) + (function is np.stack)))}


def rearranging(function, g):
    x = g.x()
    shape, ndim = x.array.shape, x.array.ndim
    others = {
        np.cumsum: {"axis": g.pick(ABSENT, None, g.axis(ndim))},
        np.reshape: {"shape": g.pick(-1, x.array.size, shape[::-1], [1, -1], (), np.array(shape[::-1], int))},
        np.squeeze: {"axis": g.axes(ndim)},
        np.expand_dims: {"axis": g.pick((), g.axis(ndim + 1), g.order(ndim + 2)[:2], [0])},
        np.transpose: {"axes": g.pick(ABSENT, None, g.order(ndim), list(g.order(ndim)), np.array(g.order(ndim), int))},
        np.swapaxes: {"axis1": g.axis(ndim), "axis2": g.axis(ndim)},
        np.broadcast_to: {"shape": g.pick(3, shape, (2, *shape), [3] * ndim)},
        np.flip: {"axis": g.axes(ndim)},
        np.roll: {"shift": g.pick(g.int(-4, 4), (1, -2)), "axis": g.axes(ndim)},
        np.repeat: {"repeats": g.pick(0, 2, [2], [1, 0, 2]), "axis": g.pick(ABSENT, None, g.axis(ndim))},
        np.tril: {"k": g.pick(ABSENT, g.int(-2, 2))},
        np.triu: {"k": g.pick(ABSENT, g.int(-2, 2))},
        np.ravel: {},
        np.copy: {},
    }
    return {next(iter(inspect.signature(function).parameters)): x, **others[function]}


FORMS = {
    **{function: elementwise for function in TRANSLATIONS if isinstance(function, np.ufunc)},
    **dict.fromkeys([np.sum, np.mean, np.prod, np.max, np.min, np.amax, np.amin, np.var, np.std], reduction),
    **dict.fromkeys([np.dot, np.outer], product),
    **dict.fromkeys([np.concatenate, np.stack], joining),
    np.matmul: matmul,
    np.linalg.norm: norm,
    np.clip: clip,
    np.where: where,
}
KEYWORD_ONLY = {"ddof", "keepdims"}  # by position they would come after `out`


def has_no_translation(function, arguments):
    if function is np.linalg.norm:
        axis, ord = arguments["axis"], arguments["ord"]
        ndim = arguments["x"].array.ndim if axis is None or axis is ABSENT else np.size(axis)
        return ndim == 2 and ord not in (ABSENT, None, "fro")
    return function is np.concatenate and arguments["axis"] is None


def spell(function, arguments, g):
    """Pass the first few by position, and the rest by name. An argument with a number for its name has no other."""
    args, kwargs, by_position = [], {}, g.int(function is np.reshape, 3)
    for place, (name, value) in enumerate(arguments.items()):
        if value is ABSENT:
            by_position = 0
        elif isinstance(name, int) or (place < by_position and name not in KEYWORD_ONLY):
            args.append(value)
        else:
            kwargs[name] = value
    return args, kwargs


def call(function, args, kwargs, convert):
    def fill(value):
        if isinstance(value, list | tuple):
            return type(value)(map(fill, value))
        return convert(value) if isinstance(value, Tracked) else value

    return function(*fill(args), **{name: fill(value) for name, value in kwargs.items()})


def check(function, g):
    """Compare one drawn call. Say whether it came to a comparison."""
    arguments = FORMS.get(function, rearranging)(function, g)
    args, kwargs = spell(function, arguments, g)
    note, leaves = f"{function.__name__}(*{args}, **{kwargs})", {}

    def as_leaf(x):
        return leaves.setdefault(x, tg.tensor(x.array, requires_grad=True))

    try:
        with warnings.catch_warnings(action="error"):
            expected = call(function, args, kwargs, lambda x: x.array)
    except (TypeError, ValueError, IndexError, Warning):
        return False
    if has_no_translation(function, arguments):
        with pytest.raises(TypeError, match="would cut the graph"):
            call(function, args, kwargs, as_leaf)
        return False
    try:
        result = call(function, args, kwargs, as_leaf)
    except Exception as error:
        error.add_note(note)
        raise
    assert isinstance(result, tg.Tensor), note
    if function is np.dot or function is np.outer:  # these make a Python number an array, which widens float32
        expected = expected.astype(g.dtype)
    np.testing.assert_allclose(result.detach().numpy(), expected, 1e-5, 1e-6, err_msg=note, strict=True)

    if g.dtype is np.float64 and expected.dtype == np.float64:
        weights, directions = g.array(expected.shape), {x: g.array(x.array.shape) for x in leaves}
        ahead, behind = (
            call(function, args, kwargs, lambda x, h=h: x.array + h * directions[x]) for h in (1e-7, -1e-7)
        )
        if result.requires_grad:
            result.backward(tg.tensor(weights))
        slope = sum((leaf.grad * directions[x]).sum().item() for x, leaf in leaves.items() if leaf.grad is not None)
        assert slope == pytest.approx(np.sum(weights * (ahead - behind)) / 2e-7, rel=1e-5, abs=1e-5), note
    return True


@pytest.mark.parametrize("function", TRANSLATIONS, ids=lambda function: function.__name__)
@given(seed=st.integers(0, 2**32))
def test_a_translation_is_numpys_function(function, seed):
    """Calls are drawn until a few have been compared, so that a form which NumPy refuses cannot stand in for one."""
    g, wanted = Forms(seed), 1 if isinstance(function, np.ufunc) else 4
    compared = 0
    for _ in range(200):
        compared += check(function, g)
        if compared == wanted:
            return
    pytest.fail("NumPy refuses nearly all of these forms.")
