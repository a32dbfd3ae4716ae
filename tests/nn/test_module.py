import copy
import gc
import pickle
import weakref

import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


class Holder(nn.Module):
    def __init__(self, **attributes):
        super().__init__()
        for name, value in attributes.items():
            setattr(self, name, value)


def names(model):
    return [name for name, _ in model.named_parameters()]


def layer():
    return nn.Linear(2, 2, bias=False)


def test_layers_in_plain_containers_are_found():
    model = Holder(a=[layer(), tg.relu, (layer(),)], b={"k": nn.Parameter(tg.ones(1))}, log=[0.5] * 1000, c=[])
    model.c.append(nn.Dropout())
    assert names(model) == list(model.state_dict()) == ["b.k", "a.0.weight", "a.2.0.weight"]
    assert not model.eval().c[0].training


def test_a_second_name_for_known_layers_adds_nothing():
    layers = [layer(), layer()]
    assert list(Holder(layers=layers, net=nn.Sequential(*layers)).state_dict()) == ["net.0.weight", "net.1.weight"]


@pytest.mark.parametrize("down", [lambda x: x, lambda x: [x]])
@pytest.mark.parametrize("up", [lambda x: x, lambda x: {"owner": x}])
def test_modules_that_hold_each_other_are_refused(down, up):
    child = Holder(own=layer())
    parent = Holder(child=down(child), other=layer())
    child.parent = up(parent)
    for model in (parent, child):
        assert "..." in repr(model)
        for use in (names, nn.Module.eval, nn.Module.state_dict, lambda model: model.apply(id)):
            with pytest.raises(RuntimeError, match=r"holds itself, by way of .*weakref"):
                use(model)
    child.parent = weakref.ref(parent)
    assert (len(names(parent.eval())), names(child)) == (2, ["own.weight"])


def test_train_and_apply_look_at_each_module_twice_however_deep_it_is(monkeypatch):
    model, looks, members = layer(), [], nn.Module._members
    for _ in range(49):
        model = nn.Sequential(model)
    monkeypatch.setattr(nn.Module, "_members", lambda module: looks.append(module) or members(module))
    model.eval().apply(id)
    assert len(looks) == 2 * 2 * 50


def test_a_submodules_own_train_is_called():
    class Frozen(nn.Dropout):
        def train(self, mode=True):
            return super().train(False)

    model = nn.Sequential(nn.Sequential(Frozen(), nn.Dropout())).train()
    assert [module.training for module in model[0]] == [False, True]


def test_a_layer_that_is_put_among_data_later_is_found():
    model = Holder(pairs=[(i, str(i)) for i in range(1000)], table={"a": {"b": 1}})
    gc.collect()
    assert names(model) == []
    model.pairs[500], model.table["a"]["b"] = (0, (layer(),)), nn.Parameter(tg.ones(1))
    gc.collect()
    assert names(model) == ["table.a.b", "pairs.500.1.0.weight"]


def test_a_layer_is_found_wherever_it_is_in_a_list():
    loop = [[0]] * 300
    loop += [loop, {"deep": (layer(),)}]
    assert names(Holder(late=[None] * 5000 + [layer()], loop=loop)) == ["late.5000.weight", "loop.301.deep.0.weight"]


def test_a_hook_is_no_member_and_goes_with_a_copy():
    class Scale(nn.Module):
        def forward(self, module, inputs, output):
            return output * 2

    model = nn.Identity()
    with model.register_forward_hook(Scale()):
        twin = copy.deepcopy(model)
    assert (model(1), twin(1), nn.Identity()(1), list(twin.children())) == (1, 2, 1, [])


def test_the_registry_can_drop_and_replace_layers():
    model = Holder(a=layer(), b=layer(), c=layer())
    del model._modules["a"]
    popped = model._modules.pop("b")
    model._modules.update(d=popped)
    assert names(model) == ["c.weight", "d.weight"]


def test_a_shared_layer_is_listed_once_and_saved_under_each_name():
    model = nn.Sequential(shared := layer(), shared)
    assert (names(model), list(model.state_dict()), list(model.children())) == (
        ["0.weight"],
        ["0.weight", "1.weight"],
        [shared],
    )


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_are_independent_and_keep_ties(duplicate):
    model = nn.Sequential(layer(), nn.ReLU(), layer())
    model[2].weight = model[0].weight
    twin = duplicate(model)
    twin(tg.ones(2)).sum().backward()
    assert twin[0].weight is twin[2].weight
    assert twin[0].weight.grad is not None
    assert model[0].weight.grad is None


def test_textbook_registries():
    model = Holder()
    model._modules["0"] = inner = layer()
    model.add_module("1", nn.Tanh())
    model.register_parameter("scale", nn.Parameter(tg.ones(1)))
    assert (list(model._modules), list(model._parameters)) == (["0", "1"], ["scale"])
    assert [name for name, _ in model.named_parameters(recurse=False)] == ["scale"]
    visited = []
    model.apply(visited.append)
    assert (visited[0], visited[-1], len(list(model.modules()))) == (inner, model, 3)


def test_buffers_and_conversion():
    model = Holder(inner=layer())
    model.register_buffer("saved", tg.ones(1))
    model.register_buffer("scratch", tg.arange(2), persistent=False)
    model.inner(tg.ones(2)).sum().backward()
    model.cpu().to("cpu").double()
    assert list(model.state_dict()) == ["saved", "inner.weight"]
    assert [x.dtype for x in (*model.buffers(), model.inner.weight.grad)] == [tg.float64, tg.int64, tg.float64]
    model.float().zero_grad()
    assert (model.saved.dtype, model.inner.weight.grad) == (tg.float32, None)
    assert not model.requires_grad_(False).inner.weight.requires_grad


def test_a_state_that_does_not_fit_changes_nothing():
    model = nn.Linear(2, 3)
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(RuntimeError, match=r"has extra \['other'\]; its bias has shape \(1,\), not \(3,\)"):
        model.load_state_dict({"weight": tg.zeros(3, 2), "bias": tg.zeros(1), "other": tg.zeros(1)})
    with pytest.raises(RuntimeError, match=r"lacks \['bias'\]; its weight is a str"):
        model.load_state_dict({"weight": "text"})
    assert tg.equal(model.weight, before["weight"])
    assert "['bias']" in repr(model.load_state_dict({"weight": tg.zeros(3, 2)}, strict=False))
    assert repr(model.load_state_dict(before)) == "<All keys matched successfully>"


def test_a_lazy_layer_loads_and_trains():
    lazy, trained = nn.LazyLinear(3), nn.Linear(2, 3)
    optimizer = tg.optim.SGD(lazy.parameters(), lr=1)
    assert repr(lazy.weight) == "<UninitializedParameter>"
    lazy.load_state_dict(nn.LazyLinear(3).state_dict())
    assert repr(lazy.weight) == "<UninitializedParameter>"
    lazy.load_state_dict(trained.state_dict())
    lazy(tg.zeros(2)).sum().backward()
    optimizer.step()
    assert (type(lazy), lazy.in_features) == (nn.Linear, 2)
    assert tg.allclose(lazy.bias, trained.bias - 1)


def test_containers_can_be_edited():
    net = nn.Sequential({"first": layer(), "second": nn.ReLU()})
    net[1] = tanh = nn.Tanh()
    table, row = nn.ModuleDict({"a": tanh, "b": net}), nn.ModuleList([tanh])
    row += [net]
    del table["a"]
    assert (net.second, list(table), list(table.keys()), list(table.values()), list(row[1:])) == (
        tanh,
        ["b"],
        ["b"],
        [net],
        [net],
    )
    assert dict(table.items()) == {"b": net}
    assert "(0): Parameter containing: [tg.float32 of size 2x3]" in repr(nn.ParameterList([tg.ones(2, 3)]))
    assert repr(nn.Parameter(tg.ones(1))) == "Parameter containing:\ntensor([1.], requires_grad=True)"


def test_a_long_list_may_start_with_a_function():
    assert len(names(Holder(steps=[step for _ in range(60) for step in (tg.tanh, layer())]))) == 60


def test_editing_a_sequential_loses_no_layer():
    net = nn.Sequential(layer(), layer(), layer())
    with pytest.raises(TypeError):
        net.insert(1, nn.ReLU)
    assert (len(net), len(net[1:].append(layer()))) == (3, 3)
