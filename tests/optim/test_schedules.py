"""Each schedule gives PyTorch's rates, and resumes as if the run had never stopped."""

import io
import itertools

import numpy as np
import pytest

import tinygrad_edu as tg

LOSSES = [5, 4, 4, 4.1, 3.9999, 4, 3, 3, 3.5, 3.5, 3.5, 3.5, 3.5, 6]
SCHEDULES = {
    "StepLR": (2, 0.5),
    "MultiStepLR": ([0, 3, 3, 7], 0.5),
    "ExponentialLR": (0.9,),
    "CosineAnnealingLR": (4, 0.01),
    "LambdaLR": (lambda epoch: (epoch + 1) / 20,),
    "ReduceLROnPlateau": ("min", 0.5, 1),
}


def group(T, lr):
    w = T.ones(1, requires_grad=True)
    w.grad = T.ones(1)
    return {"params": [w], "lr": lr}


def build(T, *names):
    optimizer = T.optim.SGD([group(T, 0.4), group(T, 0.2)])
    return [optimizer, *(getattr(T.optim.lr_scheduler, name)(optimizer, *SCHEDULES[name]) for name in names)]


def rates(optimizer, *schedules, losses=LOSSES):
    used = []
    for loss in losses:
        used.append([group["lr"] for group in optimizer.param_groups])
        optimizer.step()
        for schedule in schedules:
            schedule.step(*[loss] * ("Plateau" in type(schedule).__name__))
    return used


def saved(parts):
    tg.save([part.state_dict() for part in parts], file := io.BytesIO())
    return tg.load(io.BytesIO(file.getvalue()))


def test_every_schedule_is_listed():
    assert {name for name in dir(tg.optim.lr_scheduler) if "LR" in name and "Scheduler" not in name} == SCHEDULES.keys()


@pytest.mark.parametrize("names", list(itertools.product(SCHEDULES, ["ExponentialLR", "ReduceLROnPlateau"])))
def test_schedules_combine_as_in_pytorch(names, torch):
    np.testing.assert_allclose(rates(*build(tg, *names)), rates(*build(torch, *names)), 1e-12)


def test_a_plateau_is_judged_as_in_pytorch(torch):
    for mode, scale, cooldown, floor, sign in itertools.product(
        ["min", "max"], ["rel", "abs"], [0, 2], [0, [0.3, 0.01]], [1, -1]
    ):
        found = []
        for T in (tg, torch):
            [optimizer] = build(T)
            schedule = T.optim.lr_scheduler.ReduceLROnPlateau(
                optimizer, mode, 0.5, 1, 0.3, scale, cooldown, floor, 0.02
            )
            found.append([rates(optimizer, schedule, losses=sign * T.tensor(LOSSES)), schedule.get_last_lr()])
        assert found[0] == found[1]


@pytest.mark.parametrize("name", ["StepLR", "MultiStepLR", "ExponentialLR", "LambdaLR"])
def test_last_epoch_needs_an_optimizer_that_has_run(name, torch):
    def resumed(T, *earlier):
        optimizer, *schedules = build(T, *earlier)
        rates(optimizer, *schedules, losses=LOSSES[:5])
        return rates(optimizer, getattr(T.optim.lr_scheduler, name)(optimizer, *SCHEDULES[name], last_epoch=4))

    np.testing.assert_allclose(resumed(tg, name), resumed(torch, name), 1e-12)
    with pytest.raises(KeyError, match="Load its state first"):
        resumed(tg)


def test_a_new_optimizer_can_join_the_cosine_at_any_epoch():
    [optimizer] = build(tg)
    late = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, 4, 0.01, last_epoch=2)
    np.testing.assert_allclose(rates(optimizer, late)[:-3], rates(*build(tg, "CosineAnnealingLR"))[3:])


@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.parametrize("order", [*itertools.permutations(range(3)), (1, 2), (2, 1)])
def test_a_run_resumes_in_any_order_and_without_the_optimizers_state(name, order):
    old, new = (build(tg, name, "StepLR") for _ in range(2))
    rates(*old, losses=LOSSES[:3])
    old[0].param_groups[0]["lr"] = 0.03
    for optimizer in (old[0], new[0]):
        optimizer.add_param_group(group(tg, 0.7))
    states = saved(old)
    for i in order:
        new[i].load_state_dict(states[i])
    assert rates(*new, losses=LOSSES[3:]) == rates(*old, losses=LOSSES[3:])


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_may_be_built_after_the_optimizer_is_loaded(name):
    old, [optimizer] = build(tg, name), build(tg)
    rates(*old, losses=LOSSES[:5])
    states = saved(old)
    optimizer.load_state_dict(states[0])
    schedule = getattr(tg.optim.lr_scheduler, name)(optimizer, *SCHEDULES[name])
    schedule.load_state_dict(states[1])
    assert rates(optimizer, schedule) == rates(*old)


def test_a_rate_chosen_before_the_schedule_is_loaded_stays():
    old, new = build(tg, "StepLR"), build(tg, "StepLR")
    rates(*old)
    new[0].param_groups[0]["lr"] = 0.03
    new[1].load_state_dict(old[1].state_dict())
    assert rates(*new)[0][0] == 0.03


def test_a_state_without_the_optimizers_rates_falls_back_on_its_own():
    old, new = build(tg, "StepLR"), build(tg, "StepLR")
    rates(*old)
    new[1].load_state_dict(
        {name: vars(old[1])[name] for name in ("step_size", "gamma", "last_epoch", "base_lrs", "_last_lr")}
    )
    assert rates(*new) == rates(*old)


def test_a_callable_objects_attributes_are_saved():
    class Factor:
        def __init__(self, value):
            self.value = value

        def __call__(self, epoch):
            return self.value

    old, new = (tg.optim.lr_scheduler.LambdaLR(*build(tg), [Factor(value), abs]) for value in (0.5, 1))
    new.load_state_dict(*saved([old]))
    new.step()
    assert new.get_last_lr() == [0.2, 0.2]


def test_mistakes():
    schedules = tg.optim.lr_scheduler
    with pytest.raises(ValueError, match="2 groups, but lr_lambda has 1"):
        schedules.LambdaLR(*build(tg), [abs])
    with pytest.raises(ValueError, match="must lower the rate"):
        schedules.ReduceLROnPlateau(*build(tg), factor=10)
    with pytest.raises(ValueError, match="'min' or 'max'"):
        schedules.ReduceLROnPlateau(*build(tg), 0.5)
