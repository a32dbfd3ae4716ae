import gc
import weakref

import pytest

import tinygrad_edu as tg
from tinygrad_edu.tensor import history, node_of, scopes


class Inner(tg.nn.Module):
    def forward(self, x):
        doubled = 2 * x
        self.seen = weakref.ref(doubled)
        return doubled.tanh()


class Outer(tg.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Inner()

    def forward(self, x):
        q = self.inner(x)
        k = q + x
        return k.sum()


def test_nodes_take_the_names_of_each_forwards_variables():
    loss = Outer()(tg.ones(2, requires_grad=True))
    assert [node.variable_name for node in history([node_of(loss)])] == ["", "doubled", "q", "k", ""]


def test_no_frame_or_tensor_is_kept():
    model = Outer()
    gc.disable()
    try:
        loss = model(tg.ones(2, requires_grad=True))
        assert loss.requires_grad and model.inner.seen() is None
    finally:
        gc.enable()
    model(tg.ones(2))
    with pytest.raises(TypeError):
        model(None)
    assert not scopes.waiting
