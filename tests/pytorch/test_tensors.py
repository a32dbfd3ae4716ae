"""Each function and method gives PyTorch's values, shapes, dtypes and gradients."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.pytorch.twins import assert_twins

CASES = {}


def both_ways(T, g, name, x, *args, **kwargs):
    return getattr(T, name)(x, *args, **kwargs) if g.flag() else getattr(x, name)(*args, **kwargs)


def cases(names):
    def register(case):
        for name in names.split():
            CASES[f"{name} {case.__name__}"] = lambda T, g, name=name: case(T, g, name)

    return register


@cases("neg square exp sin cos sinh cosh tanh sigmoid relu abs sign floor ceil round clone detach isnan isinf isfinite")
def unary(T, g, name):
    return both_ways(T, g, name, g.x() if g.flag() else g.ints(g.shape(), -3))


@cases("asin acos atan")
def inverse_trigonometric(T, g, name):
    return both_ways(T, g, name, g.x(None, -0.95, 0.95) if g.flag() else g.ints(g.shape(), -1, 2))


@cases("unique")
def distinct(T, g, name):
    x = g.ints(g.shape()) * g.pick(1, 0.5)
    dim = g.pick(None, g.dim(x)) if x.ndim else None
    return both_ways(T, g, name, x, return_inverse=g.flag(), return_counts=g.flag(), dim=dim)


@cases("sqrt rsqrt log log1p log2 log10 reciprocal tan")
def unary_positive(T, g, name):
    return both_ways(T, g, name, g.x(None, 0.3, 1.3) if g.flag() else g.ints(g.shape(), 1))


@cases("add sub mul multiply div pow remainder eq ne lt le gt ge")
def binary(T, g, name):
    a = g.positive() if g.flag() else g.ints(g.shape(), 1)
    return both_ways(T, g, name, a, g.pick(g.positive(g.beside(a)), g.ints(g.beside(a), 1), 2, 1.5))


@cases("__radd__ __rsub__ __rmul__ __rtruediv__ __rfloordiv__ __rmod__ __rpow__ __floordiv__")
def reflected(T, g, name):
    return getattr(g.positive().detach() if g.flag() else g.ints(g.shape(), 1), name)(g.pick(3, 2.5))


@cases("maximum minimum max min logical_and logical_or isclose allclose equal")
def pairwise(T, g, name):
    a = g.x()
    return both_ways(T, g, name, a, g.pick(g.x(g.beside(a)), a))


@cases("sum mean logsumexp amax amin norm")
def over_dims(T, g, name):
    x = g.x(g.shape())
    return both_ways(T, g, name, x, **{"dim": g.dims(x), "keepdim": g.flag()})


@cases("sum prod max min argmax argmin all any")
def over_one_dim_or_all(T, g, name):
    x = g.x(g.shape()) if g.flag() else g.pick(g.ints(g.shape()), g.ints(g.shape()).int())
    return both_ways(T, g, name, x, **g.pick({}, {"dim": g.dim(x)}, {"axis": g.dim(x), "keepdims": True}))


@cases("var std")
def spread(T, g, name):
    x = g.x(g.shape(1, 3, smallest=3))
    return both_ways(T, g, name, x, **g.pick({}, {"dim": g.dims(x)}, {"unbiased": False}, {"dim": 0, "correction": 2}))


@cases("cumsum softmax log_softmax sort argsort")
def along_dim(T, g, name):
    x = g.x()
    return both_ways(T, g, name, x, g.dim(x))


@cases("zeros ones empty rand randn")
def shaped(T, g, name):
    shape, options = g.shape(1, smallest=0) + (g.int(1, 20),), g.pick({}, {"dtype": T.float64}, {"requires_grad": True})
    make = getattr(T, name)
    made = [make(*shape, **options), make(shape, **options), make(size=list(shape), **options)]
    return [x.detach().zero_() if name == "empty" else x for x in made]


@cases("zeros_like ones_like empty_like rand_like randn_like")
def alike(T, g, name):
    made = getattr(T, name)(g.x())
    return made.zero_() if name == "empty_like" else made


@cases("float double long int bool byte cpu contiguous flatten squeeze numel nelement dim size is_floating_point")
def no_arguments(T, g, name):
    return getattr(g.positive(), name)()


@cases("add_ sub_ mul_ div_ pow_ copy_ addcmul_ addcdiv_")
def in_place(T, g, name):
    h = g.positive(g.shape(1)) * 1
    part = g.pick(h, h[0], h[..., :1])
    getattr(part, name)(*[g.positive(g.beside(part)) for _ in range(1 + name.startswith("addc"))])
    return h, part


@cases("zero_ abs_ neg_ exp_ log_ sqrt_ tanh_ sigmoid_ relu_ normal_ uniform_")
def in_place_unary(T, g, name):
    return getattr(g.positive(g.shape(1)) * 1, name)()


@cases("FloatTensor DoubleTensor LongTensor IntTensor ByteTensor BoolTensor Tensor")
def typed(T, g, name):
    make = getattr(T, name)
    return make([[1, 0]]), make(2, 3).zero_(), make(), isinstance(g.x(), make), make([1]).type().split(".")[1]


def matrices(T, g):
    n, k, m = g.int(0), g.int(0), g.int(0)
    a = g.x(g.pick((k,), (n, k), (2, n, k), (2, 1, n, k)))
    return T.matmul(a, g.x(g.pick((k,), (k, m), (2, k, m))))


def indexing(T, g):
    x = g.x((3, 4, 3))
    parts = [0, -1, slice(None), slice(1, None), slice(0, 3, 2), slice(2, 1), [0, 2], range(2), g.ints((2,))]
    parts += [g.ints((2, 1), -3), g.ints(()), slice(g.ints(()), None)]
    key = [g.pick(*parts) for _ in range(g.int(0, 3))]
    key.insert(g.int(0, len(key)), g.pick(None, ...))
    written = x * 1
    written[tuple(key)] = 0.5
    return x[tuple(key)], written


def masks(T, g):
    x = g.x((3, 2, 4))
    keys = [g.mask((3, 2, 4)), g.mask((3,)), (slice(None), g.mask((2, 4))), (1, ..., g.mask((4,))), [], [True] * 3]
    key, written = g.pick(*keys), x * 1
    written[key] = g.x(tuple(x[key].shape))
    return x[key], written


def sized(x, g):
    """A shape with as many elements as x."""
    return g.pick((-1,), (1, x.numel()), tuple(reversed(x.shape)))


CASES |= {
    "matmul": matrices,
    "indexing": indexing,
    "masks": masks,
    "mm mv bmm dot outer": lambda T, g: [
        T.mm(g.x((2, 3)), g.x((3, 2))),
        T.mv(g.x((2, 3)), g.x((3,))),
        T.bmm(g.x((2, 1, 3)), g.x((2, 3, 2))),
        T.dot(g.x((3,)), g.x((3,))),
        T.outer(g.x((2,)), g.x((3,))),
    ],
    "add with alpha": lambda T, g: [T.add(g.x((2,)), g.x((2,)), alpha=3), T.sub(g.x((2,)), 1, alpha=2), +g.x()],
    "pow of a number": lambda T, g: T.pow(g.pick(10000, 0.1), g.x()),
    "div rounding": lambda T, g: T.div(g.ints((5,), -7, 8), g.pick(2, -3), rounding_mode=g.pick("floor", "trunc")),
    "round decimals": lambda T, g: g.x().round(decimals=2),
    "bitwise logical_not": lambda T, g: [
        (m := g.mask((4,))) & g.mask((4,)),
        m | True,
        ~m,
        m ^ m,
        T.logical_not(m),
        m.sum(),
        m * 2.0,
    ],
    "clamp clip": lambda T, g: [
        T.clamp(x := g.x(), -0.5, g.pick(None, 1, -1)),
        T.clip(x, max=0.5),
        x.clamp(g.x(g.beside(x)), g.x(g.beside(x))),
        g.ints((4,), -3).clamp(min=g.pick(0, 0.5)),
        g.ints((4,), -3).clamp(max=g.pick(0, 0.5)),
        (x * 1).clamp_(0, 1),
    ],
    "where": lambda T, g: [
        T.where(c := g.mask((2, 3)), g.pick(g.x((3,)), 1, 0.5, g.ints((3,))), g.pick(g.x((2, 1)), 0, 0.1)),
        T.where(c),
    ],
    "masked_fill": lambda T, g: [
        T.masked_fill(x := g.x(), g.mask(g.beside(x)), 7),
        g.ints((3,)).masked_fill(g.mask((3,)), 2.0),
        (x * 1).masked_fill_(x > 0, 0),
    ],
    "tril triu": lambda T, g: [T.tril(x := g.x(g.shape(2)), g.int(-2, 2)), T.triu(x, g.int(-2, 2)), T.tril(x > 0)],
    "norm by p": lambda T, g: T.norm(g.x(g.shape(1)), g.pick("fro", 0, 1, 2, 3, 1.5, math.inf, -math.inf)),
    "reduce to dtype": lambda T, g: [
        (x := g.x((2, 3))).sum(dtype=T.float64),
        x.softmax(1, dtype=T.float64),
        x.cumsum(0, dtype=T.float64),
        g.ints((3,)).mean(dtype=T.float32),
        g.ints((3,)).byte().sum(),
        x.var(False),
    ],
    "sort descending": lambda T, g: T.sort(g.ints((3, 4)), dim=g.int(0, 1), descending=g.flag(), stable=True),
    "topk": lambda T, g: T.topk(g.x((3, 4)), g.int(0, 3), g.int(-2, 1), g.flag()),
    "histogram": lambda T, g: T.histogram(g.const((20,)), g.int(1, 5), density=g.flag()),
    "reshape view view_as reshape_as": lambda T, g: [
        T.reshape(x := g.x(g.shape()), sized(x, g)),
        x.view(sized(x, g)),
        x.view_as(x.flatten()),
        x.reshape_as(x.flatten()),
        T.flatten(g.x((2, 3, 2)), g.int(0, 1), g.pick(1, -1)),
    ],
    "squeeze unsqueeze": lambda T, g: [
        T.squeeze(x := g.x(), g.dims(x)),
        T.unsqueeze(x, g.int(-x.ndim - 1, x.ndim)),
        (x * 1).unsqueeze_(0),
        x.detach().clone().squeeze_(),
    ],
    "permute transpose swapaxes t": lambda T, g: [
        T.permute(x := g.x((2, 3, 4)), g.pick((2, 0, 1), (-2, -1, 0))).contiguous(),
        T.transpose(x, g.dim(x), g.dim(x)),
        T.swapaxes(x, 0, -1).is_contiguous(),
        x.mT,
        T.t(x[0]),
        x[0].T,
    ],
    "expand broadcast_to repeat": lambda T, g: [
        (x := g.x((2, 1))).expand(g.int(), -1, g.int()),
        x.expand_as(g.const((2, 3))),
        T.broadcast_to(x, (2, 1)),
        x.repeat(g.shape(2, smallest=0)),
    ],
    "repeat_interleave": lambda T, g: [
        T.repeat_interleave(x := g.x((2, 3)), g.int(0), g.pick(None, 0, -1)),
        x.repeat_interleave(g.ints((3,)), dim=1),
    ],
    "roll flip": lambda T, g: [T.roll(x := g.x((2, 3)), g.int(-4, 4)), x.roll((1, -1), (0, 1)), T.flip(x, [g.dim(x)])],
    "cat concat concatenate stack": lambda T, g: [
        T.cat([x := g.x(g.shape(1)), g.ints(tuple(x.shape)), x], g.dim(x)),
        T.concat((T.tensor([]), x)),
        T.concatenate([x, x], axis=-1),
        T.stack([x, g.x(tuple(x.shape))], g.int(-x.ndim - 1, x.ndim)),
    ],
    "split chunk unbind": lambda T, g: [
        T.split(x := g.x((g.int(0, 5), 3)), g.int()),
        x.split([1, 0, 2], dim=1),
        T.chunk(x, g.int(), g.dim(x)),
        T.unbind(x, g.dim(x)),
        list(x),
    ],
    "gather index_select scatter nonzero": lambda T, g: [
        T.gather(x := g.x((3, 4)), g.dim(x), g.ints((g.int(), g.int()))),
        T.index_select(x, g.dim(x), g.ints((g.int(0),))),
        T.scatter(x, 1, g.ints((3, 1)), g.pick(1.0, g.x((3, 1)))),
        T.zeros(3, 4).scatter_(dim=1, index=g.ints((3, 1)), value=1),
        T.nonzero(x > 0),
    ],
    "tensor as_tensor from_numpy is_tensor": lambda T, g: [
        T.tensor(g.pick(1, 1.5, True, [], [[1, 2.0]], range(3), [T.tensor(1.0)]), dtype=g.pick(None, T.float64)),
        T.as_tensor([1, 2]),
        T.from_numpy(g.const((2,)).numpy().copy()),
        T.is_tensor(g.x()),
    ],
    "full full_like eye": lambda T, g: [
        T.full(g.shape(), g.pick(1, 1.5, True)),
        T.full_like(g.ints((2,)), 3),
        T.eye(g.int(0)),
        T.eye(2, 3, dtype=T.int64),
        g.x().detach().clone().fill_(2),
    ],
    "new_zeros": lambda T, g: [(x := g.x()).new_zeros(2, 3), x.new_ones((2,)), x.new_full((1,), 4), x.new_tensor([1])],
    "arange linspace": lambda T, g: [
        T.arange(g.int(0, 9)),
        T.arange(g.pick(-1, 0.5), 3, g.pick(1, 0.1, 0.3)),
        T.arange(5, 0, -2, dtype=T.float64),
        T.linspace(-1, g.int(), g.int(0, 7)),
    ],
    "meshgrid": lambda T, g: T.meshgrid(g.x((2,)), g.x((3,)), indexing=g.pick("ij", "xy")),
    "forms that coursework uses": lambda T, g: [
        T.zeros(4).scatter_(0, T.tensor(3), value=1),
        T.tensor([[T.tensor([1.0])], [T.tensor([2.0])]]),
        T.matmul(x := g.const((2, 2)), x.T, out=T.rand_like(x)),
        T.mul(x, x, out=T.empty(0, dtype=x.dtype)),
        T.split(x, split_size_or_sections=1),
        [x.view(size=(4,)), x.expand(size=(1, 2, 2)), x.repeat(repeats=(1, 2)), x.repeat_interleave(2, axis=0)],
        [x.ge(other=0), x.abs().multinomial(1), [7] * T.tensor(2), T.initial_seed()],
        repr(x.float().max(0)).partition(".")[2].replace("tg.", "torch."),
        [repr(T.device("cuda", 1)), str(T.device("cuda:1")), T.device("cpu") == T.get_default_device()],
        [T.accelerator.current_accelerator(), T.backends.mps.is_available()],
        [T.inference_mode()(T.is_grad_enabled)(), T.inference_mode(T.is_grad_enabled)()],
        [(picked := g.const((3, 3))[:, [0, 2]]).reshape(-1).zero_(), picked],
        [
            T.nn.functional.mse_loss(y := g.x((1, 3)), y[0] * 2),
            T.nn.functional.cross_entropy(y[0].detach(), g.ints((1,))),
        ],
        [T.nn.GRU(1, 1)._flat_weights_names, len((y * y).grad_fn.next_functions)],
    ],
    "range": lambda T, g: [
        T.range(g.int(-3, 0), g.pick(0, 0.3, 1, 4), g.pick(1, 2, 0.1, 0.3), dtype=g.pick(None, T.float64)),
        T.range(3, g.int(-2, 3), -2, dtype=T.int64),
    ],
    "the variable of a leaf's node": lambda T, g: [
        (x * 2).grad_fn.next_functions[0][0].variable is x for x in [T.ones(2, requires_grad=True)]
    ],
    "next_functions": lambda T, g: [
        [node is None for node, _ in y.grad_fn.next_functions]
        for x in [g.x()]
        for y in (2 * x, 0.5 + x, x * 2, x - 1, g.const(()) * x, x * x)
    ],
    "random functional": lambda T, g: [T.random.manual_seed(g.int()) and T.rand(2), T.functional.norm(g.x((2,)))],
    "to type": lambda T, g: [
        (x := g.x()).to(T.float64),
        x.to("cpu", T.float32),
        x.to(g.ints((1,))),
        x.type(T.LongTensor),
        x.type(T.float64),
        x.type_as(x.double()),
    ],
    "normal": lambda T, g: [
        T.normal(1, 0.5, (g.int(1, 40),)),
        T.normal(g.const((g.int(1, 40),)), 2.0),
        T.normal(0.0, g.const((3,), 1, 2)),
    ],
    "randint randperm": lambda T, g: [
        T.randint(g.pick(2, 1000, 2**28 - 1, 2**28, 2**40), (5,)),
        T.randint(-3, 3, size=g.shape()),
        T.randint(high=5, size=(2,)),
        T.randperm(g.int(0, 30)),
        T.rand(1),
    ],
    "multinomial": lambda T, g: T.multinomial(g.const(g.pick((5,), (3, 5)), 0, 1), g.int(1, 4), g.flag()),
    "Generator manual_seed": lambda T, g: [T.randn(3, generator=T.Generator().manual_seed(g.int())), T.randn(1)],
    "jacobian hessian vjp jvp": lambda T, g: [
        T.autograd.functional.jacobian(
            f := lambda a, b: (a.sin() * b, a.sum()), xs := (g.x((2,)), g.x((3, 2))), g.flag()
        ),
        T.autograd.functional.hessian(lambda a, b: (a * b * b).sum(), xs),
        T.autograd.functional.vjp(f, xs, (g.const((3, 2)), g.const(()))),
        T.autograd.functional.jvp(f, xs, (g.const((2,)), g.const((3, 2)))),
    ],
}


@pytest.mark.filterwarnings("ignore:Using a target size", "ignore:torch.range")
@pytest.mark.parametrize("name", CASES)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_same_as_pytorch(name, torch, data):
    assert_twins(CASES[name], torch, data)


def test_every_function_is_compared():
    homes = {"tinygrad_edu.tensor.functions", "tinygrad_edu.tensor.creation", "tinygrad_edu.tensor.random"}
    functions = {name for name, value in vars(tg).items() if getattr(value, "__module__", None) in homes}
    ours_alone = {"get_rng_state", "set_rng_state"}  # the layout of the state is our own
    assert functions - ours_alone - set(" ".join(CASES).split()) == set()
