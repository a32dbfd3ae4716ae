"""A hand-written optimizer beside the built-in ones, on the Rosenbrock function."""

import torch
from torch.optim import Optimizer, lr_scheduler


class MyAdam(Optimizer):
    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999)):
        super().__init__(params, {"lr": lr, "betas": betas})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for p in group["params"]:
                state = self.state[p]
                if len(state) == 0:
                    state.update(t=0, m=torch.zeros_like(p), v=torch.zeros_like(p.data))
                state["t"] += 1
                state["m"].mul_(beta1).add_(p.grad, alpha=1 - beta1)
                state["v"][:] = beta2 * state["v"] + (1 - beta2) * torch.square(p.grad)
                m, v = state["m"] / (1 - beta1 ** state["t"]), state["v"] / (1 - beta2 ** state["t"])
                p.sub_(group["lr"] * m / (torch.sqrt(v) + 1e-8))


RULES = [
    (MyAdam, {"lr": 0.05}),
    (torch.optim.Adam, {"lr": 0.05}),
    (torch.optim.AdamW, {"lr": 0.05, "weight_decay": 0.1}),
    (torch.optim.SGD, {"lr": 0.002, "momentum": 0.9, "nesterov": True}),
    (torch.optim.RMSprop, {"lr": 0.01, "alpha": 0.9}),
    (torch.optim.Adagrad, {"lr": 0.1}),
    (torch.optim.Adadelta, {"rho": 0.9}),
]
for rule, settings in RULES:
    point = torch.tensor([-1.0, 1.5], requires_grad=True)
    optimizer = rule([point], **settings)
    scheduler = lr_scheduler.MultiStepLR(optimizer, milestones=[10, 20], gamma=0.5)
    for _ in range(25):
        x, y = point
        optimizer.zero_grad()
        ((1 - x) ** 2 + 10 * (y - x**2) ** 2).backward()
        optimizer.step()
        scheduler.step()
    print(rule.__name__, point.tolist(), scheduler.get_last_lr())
