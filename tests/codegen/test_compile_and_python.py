"""Python's state is never frozen into a program: a change gets a new trace, or the plain step and one warning."""

import argparse
import collections
import copy
import dataclasses
import functools
import gc
import itertools
import linecache
import random
import sys
import threading
import time
import traceback
import tracemalloc
import types
import typing
import warnings
import weakref

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn, optim

SCALE = 1.0


def scaled(x):
    return x * SCALE


@dataclasses.dataclass(slots=True)
class Slotted:
    scale: float = 1.0


def a_model(kind=optim.SGD, **settings):
    """A weight, its optimizer, and a function that takes one step."""
    w = tg.zeros(3, requires_grad=True)
    optimizer = kind([w], 0.5, **settings)
    return w, optimizer, lambda x: (w * x).sum().backward() or optimizer.step()


def outcome(scenario, decorator):
    """The results of twelve calls, with a change before the seventh, and the warnings."""
    global SCALE
    SCALE = 1.0
    tg.manual_seed(0), random.seed(0), np.random.seed(0)
    function, change = scenario()
    step, results = decorator(function), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for i in range(12):
            if i == 6:
                results.append(change())
            results.append(step(tg.tensor([1.0, -2.0, 3.0]) + i - 4))
        results.append(change())
    return [x.tolist() if isinstance(x, tg.Tensor) else x for x in results], [str(w.message) for w in caught]


class Changed:
    """Each gives a step, and a function that changes something which the step reads."""

    def a_global_in_a_helper():
        return lambda x: scaled(x), lambda: globals().update(SCALE=3.0)

    def a_number_that_becomes_an_equal_one():
        box = [1]
        return lambda x: str((x.long() * box[0]).dtype), lambda: box.__setitem__(0, 1.0)

    def a_closure():
        scale = 1

        def change():
            nonlocal scale
            scale += 1

        return lambda x: x * scale, change

    def an_attribute():
        args = argparse.Namespace(inner=types.SimpleNamespace(scale=1))
        return lambda x: x * args.inner.scale, lambda: setattr(args.inner, "scale", 2)

    def an_attribute_by_getattr():
        args, name = argparse.Namespace(scale=1), "".join(["sca", "le"])
        return lambda x: x * getattr(args, name), lambda: setattr(args, name, 2)

    def a_slot():
        settings = Slotted()
        return lambda x: x * settings.scale, lambda: setattr(settings, "scale", 2.0)

    def a_class_attribute_behind_a_property():
        class Base:
            hidden = 1

        class Settings(Base):
            scale = property(lambda self: self.hidden)

        settings = Settings()
        return lambda x: x * settings.scale, lambda: setattr(Base, "hidden", 2)

    def an_attribute_that_hides_the_class_s():
        class Settings:
            scale = 1

        settings = Settings()
        return lambda x: x * settings.scale, lambda: setattr(settings, "scale", 2)

    def a_method_that_is_replaced():
        class Net(nn.Module):
            def forward(self, x):
                return x

        net = Net()
        return lambda x: net(x) + 1, lambda: setattr(Net, "forward", lambda self, x: -x)

    def a_method_that_is_overridden():
        class Net(nn.ReLU):
            pass

        net = Net()
        return lambda x: net(x), lambda: setattr(Net, "forward", lambda self, x: -x)

    def a_module_s_variable():
        config = types.ModuleType("config")
        config.scale = 1
        return lambda x: x * config.scale, lambda: setattr(config, "scale", 2)

    def a_global_of_a_script_that_is_named_like_a_library():
        script = {"__name__": "statistics", "scale": 1}
        return eval("lambda x: x * scale", script), lambda: script.update(scale=2)

    def code_that_is_reloaded():
        def helper(x):
            return x + 1

        return lambda x: helper(x), lambda: setattr(helper, "__code__", (lambda x: x + 2).__code__)

    def a_dataclass_that_is_read_whole():
        settings = dataclasses.make_dataclass("Settings", ["unmentioned"])(1)
        return lambda x: x * dataclasses.astuple(settings)[0], lambda: vars(settings).update(unmentioned=2)

    def an_input_that_overlaps_one_that_is_written():
        whole = tg.zeros(6)
        part = whole[:3]
        return lambda x: (part + 0, whole.add_(1))[0] * x, nothing

    def a_mode_that_the_step_sets_back():
        layer, calls = nn.Dropout(), itertools.count()
        step = tg.compile(lambda x: layer.train()(x))
        with warnings.catch_warnings(action="error"):
            [layer.train(next(calls) % 4 > 0) and step(tg.ones(3)) for _ in range(40)]
        return lambda x: layer.train()(x), lambda: layer.eval() and None

    def a_default_argument():
        scales = {"x": [1]}
        return lambda x, scales=scales: x * scales["x"][0], lambda: scales["x"].insert(0, 5)

    def a_partial():
        scales = [1]
        return functools.partial(lambda scales, x: x * sum(scales), scales), lambda: scales.append(1)

    def a_method_of_a_dict_that_was_empty():
        scales = {}
        look_up = scales.get
        return lambda x: x * look_up("x", 1), lambda: scales.update(x=2)

    def a_mapping_from_the_standard_library():
        settings = collections.ChainMap({}, {"scale": 1})
        return lambda x: x * settings["scale"], lambda: settings.update(scale=2)

    def a_partial_method():
        scales = [1]

        class Layer:
            def scaled(self, scales, x):
                return x * scales[0]

            apply = functools.partialmethod(scaled, scales)

        layer = Layer()
        return lambda x: layer.apply(x), lambda: scales.insert(0, 2)

    def a_numpy_array():
        scales = np.ones(3)
        return lambda x: x * scales + scales.sum(), lambda: scales.fill(2)

    def the_array_behind_a_tensor():
        array = np.ones(3)
        scales = tg.from_numpy(array)
        return lambda x: x * scales, lambda: array.fill(2)

    def a_tensor_s_own_attribute():
        w = tg.ones(3)
        w.scale = 1
        return lambda x: x * w * w.scale, lambda: setattr(w, "scale", 2)

    def a_tensor_s_attribute_by_getattr():
        w = tg.ones(3)
        w.scale = 1
        return lambda x: x * getattr(w, "scale", 1), lambda: setattr(w, "scale", 2)

    def an_attribute_that_a_tensor_lacked():
        w = tg.ones(3)
        return lambda x: x * getattr(w, "scale", 1), lambda: setattr(w, "scale", 2)

    def an_attribute_that_a_function_lacked():
        def helper(x):
            return x * getattr(helper, "scale", 1)

        return helper, lambda: setattr(helper, "scale", 2)

    def a_velocity_that_is_kept_on_its_tensor():
        w = tg.ones(3)
        w.velocity = tg.zeros(3)

        def step(x):
            w.velocity = 0.5 * w.velocity + x

        return step, lambda: w.velocity

    def a_method_of_a_named_tuple():
        class Settings(typing.NamedTuple):
            scale: int

            def apply(self, x):
                return x * self.scale

        settings = Settings(2)
        return lambda x: settings.apply(x), lambda: setattr(Settings, "apply", lambda self, x: -x)

    def an_object_s_class():
        layer = nn.ReLU()
        return lambda x: layer(x), lambda: setattr(layer, "__class__", nn.Identity)

    def all_of_an_object_s_attributes():
        args = argparse.Namespace(scale=1)
        return lambda x: x * args.scale, lambda: setattr(args, "__dict__", {"scale": 2})

    def an_attribute_that_is_matched():
        settings = Slotted()

        def step(x):
            match settings:
                case Slotted(factor):
                    return x * factor

        return step, lambda: setattr(settings, "scale", 2.0)

    def a_closure_of_a_call_that_is_a_lambda():
        scales = [1]
        layer = type("Layer", (), {"__call__": lambda self, x: x * scales[0]})()
        return lambda x: layer(x), lambda: scales.insert(0, 2)

    def a_deque_s_limit():
        box = [collections.deque([tg.zeros(3)], maxlen=1)]
        return lambda x: box[0].append(x + 1) or sum(box[0]), lambda: box.append(collections.deque(box.pop(), 2))

    def a_layer_s_setting():
        layer = nn.Dropout(0.1)
        return lambda x: layer(x), lambda: setattr(layer, "p", 0.8)

    def a_layer_that_is_added():
        net = nn.Sequential(nn.ReLU())
        return lambda x: net(x), lambda: net.append(nn.Tanh()) and None

    def the_order_of_layers():
        net = nn.Sequential({"first": nn.ReLU(), "second": nn.Softmax(0)})
        return lambda x: net(x).round(decimals=3), lambda: setattr(net, "first", vars(net).pop("first"))

    def a_layer_in_a_place_that_was_empty():
        net = nn.Sequential(nn.ReLU())
        net.last = None
        return lambda x: net(x), lambda: setattr(net, "last", nn.Dropout(1))

    def a_layer_in_a_list_that_was_empty():
        net = nn.Module()
        net.heads = []
        return lambda x: len(list(net.parameters())), lambda: net.heads.append(nn.Linear(1, 1))

    def which_tensor_is_which():
        pair = [tg.ones(3), tg.ones(3)]
        return lambda x: x if pair[0] is pair[1] else -x, lambda: pair.__setitem__(1, pair[0])

    def a_tensor_in_a_module_s_variable():
        state = types.ModuleType("state")
        state.total = tg.zeros(3)

        def step(x):
            state.total = state.total + x

        return step, lambda: state.total

    def a_forward_hook():
        net = nn.ReLU()
        return lambda x: net(x), lambda: net.register_forward_hook(lambda layer, inputs, out: out + 1) and None

    def two_tensors_that_become_one():
        pair = [tg.zeros(3), tg.zeros(3)]
        return lambda x: pair[1] * 2 + pair[0].add_(x) + pair[1] * 2, lambda: pair.__setitem__(1, pair[0])

    def two_tensors_that_become_one_with_new_data():
        pair = [tg.zeros(3), tg.zeros(3)]

        def step(x):
            pair[0].data = pair[0] + x
            return pair[1] * 2

        return step, lambda: pair.__setitem__(1, pair[0])

    def two_dicts_that_become_one():
        states = [{"h": tg.zeros(3)}, {"h": tg.zeros(3)}]

        def step(x):
            states[0]["h"] = states[0]["h"] + x
            return states[1]["h"] * 2

        return step, lambda: states.__setitem__(1, states[0])

    def a_gradient_that_is_given_new_data():
        w = tg.ones(3, requires_grad=True)
        w.grad = tg.ones(3)

        def step(x):
            w.grad.data = w.grad + x

        return step, lambda: w.grad.clone()

    def the_default_dtype():
        def change():
            tg.set_default_dtype(tg.float64 if tg.get_default_dtype() == tg.float32 else tg.float32)

        return lambda x: str(tg.ones(1).dtype), change

    def one_tensor_that_becomes_two():
        pair = [tg.zeros(3)] * 2
        return lambda x: pair[0].add_(x) + pair[1], lambda: pair.__setitem__(1, tg.ones(3))

    def a_running_mean_in_two_places():
        state = {"mean": tg.zeros(3)}
        state["twin"] = state["mean"]

        def step(x):
            state["mean"] = state["twin"] = (state["twin"] + x) / 2

        return step, lambda: state["mean"]

    def a_rate_that_the_step_reads_too():
        w = tg.zeros(3, requires_grad=True)
        optimizer = optim.SGD([w], 0.5)

        def step(x):
            (w * x).sum().backward()
            optimizer.step()
            return w.detach() * optimizer.param_groups[0]["lr"]

        return step, lambda: optimizer.param_groups[0].update(lr=0.25)

    def gradients_that_are_kept():
        w, kept = tg.ones(3, requires_grad=True), [None]

        def step(x):
            w.grad = None
            (w * x).sum().backward()
            kept[0] = w.grad

        return step, lambda: kept[0].zero_() is None or w.grad.clone()

    def a_rate_that_is_set_by_keyword():
        w, optimizer, train = a_model()
        group = optimizer.param_groups[0]
        return lambda x: group.update(lr=0.5) or train(x), lambda: group.update(lr=0.25) or w.clone()

    def a_rate_that_is_set_and_set_back():
        w, optimizer, train = a_model()
        group = optimizer.param_groups[0]

        def step(x):
            usual, group["lr"] = group["lr"], 0.125
            train(x)
            group["lr"] = usual

        return step, w.clone

    def a_group_that_is_read_whole():
        _, optimizer, train = a_model()
        schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

        def rate(lr, **others):
            return lr

        return lambda x: train(x) or rate(**optimizer.param_groups[0]), schedule.step

    def a_namespace_that_is_compared():
        mine, usual = types.SimpleNamespace(depth=1), types.SimpleNamespace(depth=1)
        return lambda x: x * (2 if mine == usual else 3), lambda: setattr(mine, "depth", 2)

    def a_state_of_the_models_own_beside_an_optimizers():
        w, _, train = a_model(optim.Adam)
        model = nn.Identity()
        model.state = tg.ones(3)
        return lambda x: train(x * model.state), lambda: round(w.sum().item(), 4)

    def a_count_that_is_reset():
        w, optimizer, train = a_model(optim.Adagrad, lr_decay=1)
        return lambda x: optimizer.state[w].update(step=0) or train(x), lambda: round(w.sum().item(), 4)

    def a_closure_of_an_inner_compiled_step():
        inner, change = Changed.a_closure()
        inner = tg.compile(inner)
        return lambda x: inner(x) + 1, change

    def recording():
        w = tg.ones(3, requires_grad=True)
        return lambda x: (w * x).requires_grad, lambda: tg.set_grad_enabled(not tg.is_grad_enabled()) and None

    def a_branch_that_is_never_taken():
        verbose, log = False, []

        def step(x):
            if verbose:
                print(x.item(), log.append(x))
            return x + 1

        return step, nothing


def nothing():
    return None


class Unfollowable:
    """Each gives a step that cannot be replayed. The line that the warning must name ends in `# here`."""

    def a_branch():
        return lambda x: x if x.sum() > 0 else -x, nothing  # here

    def item():
        return lambda x: x * x[0].item(), nothing  # here

    def numpy():
        return lambda x: np.sort(x)[0] * x, nothing  # here

    def a_mask():
        return lambda x: x[x > 0].sum() / 2, nothing  # here

    def an_iterator():
        batches = iter(range(100))
        return lambda x: x * next(batches), nothing  # here

    def a_cycle():
        signs = itertools.cycle([1, 1, 1, 1, -1])
        return lambda x: x * next(signs), nothing  # here

    def a_loader():
        loader = tg.utils.data.DataLoader(tg.utils.data.TensorDataset(tg.arange(9.0)), 3, shuffle=True)
        return lambda x: x * next(iter(loader))[0], nothing  # here

    def pythons_random():
        return lambda x: x if random.random() < 0.8 else -x, nothing  # here

    def an_imported_random():
        def step(x):
            from random import random  # here

            return x * random()

        return step, nothing

    def numpys_random():
        return lambda x: x * np.random.rand(), nothing  # here

    def numpys_generator():
        rng = np.random.default_rng(0)
        return lambda x: x * rng.normal(), nothing  # here

    def the_clock():
        return lambda x: x * (time.time() > 0), nothing  # here

    def a_seed():
        return lambda x: tg.manual_seed(1) and tg.rand(3), nothing  # here

    def a_seed_that_is_read():
        return lambda x: x * tg.initial_seed(), lambda: tg.manual_seed(5) and None  # here

    def a_counter():
        count = 0

        def step(x):
            nonlocal count
            count += 1  # here
            return x * (count > 8)

        return step, lambda: count

    def a_log():
        losses = []
        return lambda x: losses.append(x.sum()), lambda: [loss.item() for loss in losses]  # here

    def a_hook():
        w = tg.ones(3, requires_grad=True)

        def step(x):
            (w * x).sum().backward()  # here

        return step, lambda: w.register_hook(lambda grad: -grad) and w.grad.clone()

    def an_error_that_is_caught():
        table = nn.Embedding(5, 2).requires_grad_(False)

        def step(x):
            try:  # here
                return table(x.long()[2:])
            except IndexError:
                return None

        return step, nothing

    def a_write_to_an_array_that_it_reads():
        array = np.zeros(3, np.float32)
        total = tg.from_numpy(array)
        return lambda x: total.add_(x[0] > 2) * float(array[0]), nothing  # here

    def a_new_parameter():
        return lambda x: (x + 1).requires_grad_(), nothing  # here

    def a_container_that_is_changed_and_replaced():
        pair = [{"h": tg.zeros(3)}, {"h": tg.ones(3)}]

        def step(x):
            pair[1]["h"] = pair[0]["h"] + x  # here
            pair.reverse()

        return step, lambda: pair[0]["h"]

    def an_attribute_on_a_new_tensor():
        def step(x):  # here
            y = x + 1
            y.label = "y"
            return y

        return step, lambda: step(tg.ones(1)).label

    def an_optimizers_state():
        _, optimizer, train = a_model()
        schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        return lambda x: train(x) or str(optimizer.state_dict()), schedule.step  # here

    def an_optimizers_count_that_is_read_without_its_name():
        w, optimizer, train = a_model(optim.Adagrad)
        return lambda x: train(x) or sum(optimizer.state[w].values()), nothing  # here

    def a_schedules_state():
        _, optimizer, train = a_model()
        schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        return lambda x: train(x) or schedule.state_dict(), schedule.step  # here

    def an_op_of_ones_own():
        double = tg.Op("double", lambda x: 2 * x, [lambda grad, out, x: 2 * grad])
        return lambda x: double(x), nothing  # here

    def an_optimizer_of_ones_own():
        class Signs(optim.Optimizer):
            def update(self, w, g, p, group):
                self.state[p]["sum"] = self.state[p].get("sum", 0) + g
                w -= np.sign(self.state[p]["sum"])

        w = tg.ones(3, requires_grad=True)
        optimizer = Signs([w], {})
        return lambda x: (w * x).sum().backward() or optimizer.step(), lambda: w.clone()  # here

    def a_forward_pass_alone():
        w = tg.ones(3, requires_grad=True)
        return lambda x: w * x, nothing  # here

    def a_second_derivative():
        w = tg.ones(3, requires_grad=True)
        return lambda x: tg.autograd.grad((w * w * x).sum(), w, create_graph=True)[0].detach(), nothing  # here

    def an_activation_that_is_kept_for_its_gradient():
        w, kept = tg.ones(3, requires_grad=True), {}
        return lambda x: kept.update(h=w * x) or kept["h"].square().sum().backward(), lambda: kept["h"].grad  # here


def scenarios(kind):
    return pytest.mark.parametrize("scenario", [f for f in vars(kind).values() if type(f) is types.FunctionType])


@scenarios(Changed)
def test_a_change_gets_a_new_trace(scenario):
    (results, messages), (expected, _) = outcome(scenario, tg.compile), outcome(scenario, lambda step: step)
    assert messages == []
    assert results == expected


@scenarios(Unfollowable)
def test_what_cannot_be_replayed_runs_plainly_with_one_warning(scenario):
    (results, messages), (expected, _) = outcome(scenario, tg.compile), outcome(scenario, lambda step: step)
    assert results == expected
    (message,) = messages
    headline, place, line, remedy = message.splitlines()
    assert headline.endswith("at ordinary speed.") and __file__ in place and line.endswith("# here") and remedy


@pytest.mark.parametrize("owner", [tg, tg.Tensor])
def test_a_function_of_ours_that_a_learner_replaces(owner, monkeypatch):
    step = tg.compile(lambda x: owner.relu(x))
    assert [step(tg.tensor(-2.0)).item() for _ in range(3)] == [0, 0, 0]
    monkeypatch.setattr(owner, "relu", lambda x: x / 2)
    assert step(tg.tensor(-2.0)).item() == -1


def test_a_gradient_that_is_set_to_a_tensor_is_that_tensor():
    w, buffer = tg.ones(3, requires_grad=True), tg.zeros(3)

    @tg.compile
    def step(x):
        w.grad = buffer.copy_(x)

    for _ in range(4):
        w.grad = None
        step(tg.ones(3))
        assert w.grad is buffer


def test_what_was_one_object_is_returned_as_one():
    @tg.compile
    def step(state):
        state[0] = state[0] + 1
        doubled = state[0] * 2
        return state, doubled, doubled

    state = [tg.zeros(3)]
    for _ in range(4):
        returned, first, second = step(state)
        assert returned is state and first is second


def test_print_prints_every_time(capsys):
    step = tg.compile(lambda: print("step"))
    with pytest.warns(match="uses print"):
        for _ in range(5):
            step()
    assert capsys.readouterr().out == "step\n" * 5


def test_a_number_that_keeps_changing_is_named():
    step = tg.compile(lambda x, rate: x * rate)
    with pytest.warns(match="rate keeps changing") as caught:
        assert [step(tg.ones(()), rate).item() for rate in range(40)] == list(range(40))
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_a_method_and_pytorchs_spellings():
    class Trainer:
        def __init__(self, scale):
            self.scale = scale

        @tg.compile(mode="reduce-overhead")
        def step(self, x):
            return x * self.scale

    assert [Trainer(scale).step(tg.ones(())).item() for scale in (1, 2, 3)] == [1, 2, 3]
    model = nn.Linear(2, 2)
    assert tg.compile(model) is model
    model.step = Trainer.step
    assert copy.deepcopy(model).step is model.step
    with pytest.raises(TypeError, match="no option static"):
        tg.compile(model, static=True)


def test_the_source_and_tracebacks_show_the_program():
    table = nn.Embedding(3, 2).requires_grad_(False)
    step = tg.compile(lambda tokens: table(tokens).tanh())
    with pytest.raises(RuntimeError, match="no program yet"):
        step.source  # noqa: B018
    step(tg.tensor([1])), step(tg.tensor([2]))
    with pytest.raises(IndexError) as error:
        step(tg.tensor([3]))
    (line,) = [frame.line for frame in traceback.extract_tb(error.tb) if frame.name == "program"]
    assert "check_positions" in line and line in step.source and "tanh" in step.source


def test_a_parameter_may_have_any_name():
    step = tg.compile(lambda v0, c7, add, np, _v1: v0 + c7 + add + np + _v1 + 1)
    assert [step(*tg.ones(5, 2)).tolist() for _ in range(3)] == [[6, 6]] * 3


def test_watchers_see_every_op_and_draw_says_why_it_cannot():
    w = tg.ones(1, requires_grad=True)

    @tg.compile
    def step(x):
        loss = (w * x).sqrt().sum()
        loss.backward()
        return loss

    losses = [step(tg.ones(1)) for _ in range(3)]
    with tg.detect_anomaly(), pytest.raises(RuntimeError, match="sqrt"):
        step(-tg.ones(1))
    for show in tg.draw, tg.explain, tg.derive:
        with pytest.raises(ValueError, match="compiled step"):
            show(losses[-1])


def test_threads_and_a_debugger_are_not_disturbed():
    step, wrong = tg.compile(lambda x: (x * 2 + 1).sqrt().sum()), []

    def work(n):
        x = tg.full((20_000,), (n * n - 1) / 2)
        wrong.extend(total for _ in range(100) if (total := step(x).item()) != 20_000 * n)

    debugger = sys.gettrace()
    work(1)
    assert sys.gettrace() is debugger and gc.isenabled()
    threads = [threading.Thread(target=work, args=(n,)) for n in (2, 3, 4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert wrong == []


def test_a_dead_programs_lines_go_when_another_is_built_and_not_under_a_debuggers_feet():
    def built():
        step = tg.compile(lambda x: x + 1)
        for _ in range(4):
            step(tg.ones(3))
        return step

    step = built()
    listed = set(linecache.cache)
    del step
    gc.collect()
    assert set(linecache.cache) == listed
    for _ in range(5):
        built()
    assert sum(name.startswith("<compiled") for name in linecache.cache) <= sum("<compiled" in name for name in listed)


def test_programs_are_few_and_their_buffers_go_with_the_function():
    step, size = tg.compile(lambda x: (x + 1).sum()), 2**18
    tracemalloc.start()
    gc.disable()
    try:
        for extra in range(16):
            step(tg.ones(size + extra))
        held = tracemalloc.get_traced_memory()[0]
        reference = weakref.ref(step)
        del step
        left = tracemalloc.get_traced_memory()[0]
    finally:
        gc.enable()
        tracemalloc.stop()
    assert 7 * 4 * size < held < 10 * 4 * size and left < 4 * size and reference() is None
