"""A derived program gives autograd's gradients on fresh numbers, with nothing of ours to help it."""

import builtins

import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_edu as tg
from tinygrad_edu import nn, ops
from tinygrad_edu.testing import CASES
from tinygrad_edu.testing.properties import as_call


def load(derivation):
    def import_anything_but_us(name, *args):
        assert not name.startswith("tinygrad_edu")
        return __import__(name, *args)

    namespace = {"__name__": "derived", "__builtins__": vars(builtins) | {"__import__": import_anything_but_us}}
    exec(str(derivation), namespace)
    return namespace["gradients"]


def tensors_in(value):
    if isinstance(value, nn.Module):
        return list(value.parameters())
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, tg.Tensor) else []


def loss_of(func, call):
    tg.manual_seed(0)
    outputs = [out for out in tensors_in(func(*call.args, **call.kwargs)) if out.requires_grad]
    return sum((out * tg.rand(out.shape, dtype=tg.float64)).sum() for out in outputs)


def give_fresh_numbers(tensor, shuffle):
    """Shuffling moves every mask and argmax, and yet keeps the numbers where the function is defined."""
    numbers = tensor.detach().numpy()
    shuffled = shuffle(numbers.flatten()).reshape(numbers.shape)
    with tg.no_grad():
        tensor.copy_(tg.tensor(shuffled * 0.99 if tensor.requires_grad else shuffled))


@pytest.mark.parametrize("name", CASES)
def test_every_case(name):
    case, compared = CASES[name], []

    @settings(max_examples=settings().max_examples // (2 if name in ops.BUILT_IN or name == "composition" else 8))
    @given(case.calls)
    def compare(drawn):
        call = as_call(drawn)
        inputs = {f"in{i}": x for i, x in enumerate(dict.fromkeys(tensors_in([call.args, *call.kwargs.values()])))}
        loss = loss_of(case.func, call)
        if not isinstance(loss, tg.Tensor):
            return
        derivation = tg.derive(loss, names=inputs)
        arguments = dict(derivation.arguments)

        # The positions that `unique` picks are an argument of the program, so there the order has to stay.
        shuffle = np.copy if name == "Tensor.unique" else np.random.default_rng(0).permutation
        for label in sorted(inputs.keys() & arguments.keys()):
            give_fresh_numbers(inputs[label], shuffle)
            arguments[label] = inputs[label].detach().numpy()
        with np.errstate(all="ignore"):
            loss = loss_of(case.func, call)
            value, gradients = load(derivation)(**arguments)
            tracked = {label: x for label, x in inputs.items() if x.requires_grad}
            expected = tg.autograd.grad(loss, list(tracked.values()), allow_unused=True)

        np.testing.assert_allclose(value, loss.item(), rtol=1e-6, atol=1e-9)
        for label, gradient in zip(tracked, expected, strict=True):
            assert (label in gradients) == (gradient is not None)
            if gradient is not None:
                np.testing.assert_allclose(gradients[label], gradient.numpy(), rtol=1e-6, atol=1e-9, strict=True)
                compared.append(label)

    compare()
    assert compared
