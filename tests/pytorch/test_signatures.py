"""Every public signature is held against PyTorch's: the names of the arguments, their order and their defaults.

We may lack an argument, since passing it is then an error. What we accept must mean what it does there.
"""

import inspect
from operator import attrgetter

import tinygrad_edu as tg

SPACES = [
    "", "Tensor", "autograd", "autograd.functional", "distributions", "nn", "nn.functional", "nn.init", "nn.utils",
    "nn.utils.rnn", "optim", "optim.lr_scheduler", "utils.data",
]  # fmt: skip
# The differences that are meant, each with its reason.
KNOWN = {
    "meshgrid": "PyTorch's indexing=None means 'ij'",
    "gradcheck": "the step and the tolerances are chosen for each case",
    "random_split": "None means the default generator",
    "RNNBase": "it is only a base class, for isinstance",
    "enable_grad": "its one argument is the function that it decorates",
    "Tensor.pow_": "the in-place operators share one signature",
    "Tensor.uniform_": "PyTorch's first name, from, cannot be written in Python",
}
Parameter = inspect.Parameter
BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def twins(space, torch):
    """Each function, class and method that both engines have: its name, ours and PyTorch's."""
    ours, theirs = (attrgetter(space)(engine) if space else engine for engine in (tg, torch))
    for name in dir(ours):
        mine, other = getattr(ours, name), getattr(theirs, name, None)
        if name.startswith("_") or not (inspect.isroutine(mine) or inspect.isclass(mine)) or not callable(other):
            continue
        yield name, mine, other
        if inspect.isclass(mine) and not issubclass(mine, tg.Tensor):
            for method in dir(mine):
                pair = getattr(mine, method), getattr(other, method, None)
                if not method.startswith("_") and all(map(inspect.isroutine, pair)):
                    yield f"{name}.{method}", *pair


def arguments(function):
    listed = inspect.signature(function).parameters.values()
    return [p for p in listed if p.name != "self"]


def forms(function, is_method, torch):
    """The ways to call a function of PyTorch's. One that is written in C++ has a schema for each."""
    if inspect.isfunction(function) or inspect.isclass(function) or inspect.ismethod(function):
        try:
            return [arguments(function)]
        except ValueError:
            return []
    found = []
    for schema in torch._C._jit_get_schemas_for_operator(f"aten::{function.__name__}"):
        found.append(
            [
                Parameter(
                    {"self": "input", "from": "from_"}.get(a.name, a.name),
                    Parameter.KEYWORD_ONLY if a.kwarg_only else Parameter.POSITIONAL_OR_KEYWORD,
                    default=a.default_value if a.has_default_value() else Parameter.empty,
                )
                for a in schema.arguments
                if not (is_method and a.name == "self")
            ]
        )
    return found


def same_default(ours, theirs):
    if inspect.isroutine(theirs):
        return ours.__name__ == theirs.__name__
    if isinstance(theirs, list):  # a schema repeats a size for each dim, and writes None as []
        return set(theirs) == {ours} - {None}
    return ours == theirs


def differences(ours, theirs):
    defaults = {p.name: p.default for p in theirs if p.default is not Parameter.empty}
    positions = [p for p in theirs if p.kind in BY_POSITION]
    for i, mine in enumerate(ours):
        if mine.kind is Parameter.POSITIONAL_OR_KEYWORD and i < len(positions) and mine.name != positions[i].name:
            yield f"argument {i + 1} is {mine.name}, not {positions[i].name}"
        elif mine.name in defaults and not same_default(mine.default, defaults[mine.name]):
            yield f"{mine.name} defaults to {mine.default!r}, not {defaults[mine.name]!r}"


def test_a_misplaced_argument_and_a_wrong_default_are_noticed():
    theirs = arguments(lambda x, indices=False, ceil=False, *, eps=1: 0)
    assert list(differences(arguments(lambda x, *, ceil=False: 0), theirs)) == []
    assert list(differences(arguments(lambda x, ceil=False, *, eps=2: 0), theirs)) == [
        "argument 2 is ceil, not indices",
        "eps defaults to 2, not 1",
    ]


def test_every_signature_is_pytorchs(torch):
    faults, compared = {}, 0
    for space in SPACES:
        for name, mine, other in twins(space, torch):
            found = [list(differences(arguments(mine), form)) for form in forms(other, space == "Tensor", torch)]
            compared += bool(found)
            if found and all(found):
                faults[f"Tensor.{name}" if space == "Tensor" else name] = min(found, key=len)
    assert {name: fault for name, fault in faults.items() if name not in KNOWN} == {}
    assert KNOWN.keys() <= faults.keys()
    assert compared > 1000
