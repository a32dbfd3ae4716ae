"""The update rules are held against PyTorch's in tests/pytorch. Here is everything around them."""

import copy

import pytest

import tinygrad_edu as tg
from tinygrad_edu import optim
from tinygrad_edu.optim import lr_scheduler


def leaf(*shape):
    return tg.ones(shape, requires_grad=True)


def step(optimizer, w):
    optimizer.zero_grad()
    (w**2).sum().backward()
    optimizer.step()


def test_a_parameter_listed_twice_is_stepped_once():
    w = leaf()
    step(optim.SGD([w, w], lr=tg.tensor(0.25)), w)
    assert w.item() == 0.5


def test_a_step_with_no_gradients_warns():
    with pytest.warns(UserWarning, match="no parameter has a gradient"):
        optim.SGD([("w", leaf())]).step()


def test_a_closure_runs_with_gradients_on():
    w = leaf()
    with tg.no_grad():
        assert optim.SGD([w], lr=1).step(lambda: (w * 3).backward() or "loss") == "loss"
    assert w.item() == -2


def test_a_subclass_in_pytorchs_style():
    class Counting(optim.Optimizer):
        @tg.no_grad()
        def step(self):
            for p in self.param_groups[0]["params"]:
                self.state[p]["n"] = self.state[p].get("n", 0) + 1
                p.add_(p.grad.sign(), alpha=-self.defaults["size"])

    w = leaf()
    step(optimizer := Counting([w], {"size": 0.25}), w)
    assert (w.item(), optimizer.state_dict()["state"]) == (0.75, {0: {"n": 1}})
    assert repr(optimizer) == "Counting (\nParameter Group 0\n    size: 0.25\n)"


def test_loaded_state_continues_the_run_and_is_a_copy():
    w = leaf(2)
    first = optim.Adam([w], lr=0.1)
    schedule = lr_scheduler.CosineAnnealingLR(first, 5)
    step(first, w)
    schedule.step()
    twin = copy.deepcopy(w)
    second = optim.Adam([twin])
    resumed = lr_scheduler.CosineAnnealingLR(second, 5)
    second.load_state_dict(first.state_dict())
    resumed.load_state_dict(schedule.state_dict())
    for optimizer, rates, p in ((first, schedule, w), (second, resumed, twin)):
        rates.step()
        step(optimizer, p)
    assert tg.equal(w, twin)


def test_a_state_from_before_a_setting_existed_still_loads():
    state = optim.AdamW([leaf()], lr=0.5).state_dict()
    del state["param_groups"][0]["maximize"], state["param_groups"][0]["decoupled_weight_decay"]
    optimizer = optim.AdamW([leaf()])
    optimizer.load_state_dict(state)
    assert optimizer.param_groups[0].items() >= {"lr": 0.5, "decoupled_weight_decay": True}.items()


def test_clipping_spreads_a_nan_and_keeps_each_dtype():
    single, double = leaf(2), tg.ones(1, dtype=tg.float64, requires_grad=True)
    single.grad, double.grad = tg.tensor([3.0, 0.0]), tg.tensor([4.0]).double()
    assert tg.nn.utils.clip_grad_norm_([single, double], 1).item() == 5
    assert (single.grad.dtype, single.grad.tolist()) == (tg.float32, pytest.approx([0.6, 0]))
    single.grad[1] = float("nan")
    tg.nn.utils.clip_grad_norm_([single, double], 1)
    assert double.grad.isnan().all()


def saved(optimizer):
    step(optimizer, optimizer.param_groups[0]["params"][0])
    return optimizer.state_dict()


MISTAKES = {
    r"pass model.parameters\(\), or": lambda: optim.SGD(leaf(2)),
    "not a Linear": lambda: optim.SGD(tg.nn.Sequential(tg.nn.Linear(1, 1))),
    "no parameters to optimize": lambda: optim.SGD([]),
    "Make it a leaf": lambda: optim.SGD([leaf() * 0.01]),
    "in two groups": lambda: optim.SGD([{"params": [w := leaf()]}, {"params": [w]}]),
    "no fixed order": lambda: optim.SGD([{"params": {leaf()}}]),
    "lr must be 0 or more": lambda: optim.SGD([leaf()], lr=-1),
    "must be below 1": lambda: optim.Adam([leaf()], betas=(0.9, 1)),
    "needs a momentum": lambda: optim.SGD([leaf()], nesterov=True),
    "must define update or step": lambda: step(optim.Optimizer([w := leaf()], {}), w),
    r"hold \[1\] parameters, not \[2\]": lambda: optim.SGD([leaf(), leaf()]).load_state_dict(
        saved(optim.SGD([leaf()]))
    ),
    "lacks the settings": lambda: optim.Adam([leaf()]).load_state_dict(saved(optim.SGD([leaf()]))),
    r"exp_avg is \(1,\), not \(3,\)": lambda: optim.Adam([leaf(3)]).load_state_dict(saved(optim.Adam([leaf(1)]))),
    "step_size is a number": lambda: lr_scheduler.StepLR(optim.SGD([leaf()]), 0),
    "T_max is a number": lambda: lr_scheduler.CosineAnnealingLR(optim.SGD([leaf()]), 0),
    "must define get_lr": lambda: lr_scheduler.LRScheduler(optim.SGD([leaf()])),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message):
    with pytest.raises((RuntimeError, ValueError, TypeError), match=message):
        MISTAKES[message]()
