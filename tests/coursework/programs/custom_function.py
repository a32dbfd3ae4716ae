"""Two custom autograd Functions: a smooth activation, and rounding with a straight-through gradient."""

import math

import torch
from torch.autograd import Function, gradcheck


class Swish(Function):
    @staticmethod
    def forward(ctx, x, beta):
        ctx.save_for_backward(x)
        ctx.beta = beta
        return x * torch.sigmoid(beta * x)

    @staticmethod
    def backward(ctx, grad_output):
        (x,) = ctx.saved_tensors
        s = torch.sigmoid(ctx.beta * x)
        return grad_output * (s + ctx.beta * x * s * (1 - s)), None


class Binarise(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sign()

    @staticmethod
    def backward(ctx, grad_output):
        grad = grad_output.clone()
        grad[ctx.saved_tensors[0].abs() > 1] = 0
        return grad


torch.manual_seed(2)
dtype, device = torch.float, torch.device("cuda" if torch.cuda.is_available() else "cpu")
x = torch.linspace(-math.pi, math.pi, 50, device=device, dtype=dtype).unsqueeze(-1)
y = torch.sin(x)
w1 = torch.randn(1, 8, device=device, dtype=dtype, requires_grad=True)
w2 = (torch.randn(8, 1) * 0.1).requires_grad_()
for step in range(40):
    loss = (Swish.apply(x.mm(w1), 1.5).mm(w2) - y).pow(2).mean()
    loss.backward()
    with torch.no_grad():
        for w in (w1, w2):
            w -= 0.02 * w.grad
            w.grad = None
    if step % 10 == 9:
        print(step, loss.item())

z = torch.tensor([-2.0, -0.5, 0.3, 1.5], requires_grad=True)
(Binarise.apply(z) * torch.arange(4)).sum().backward()
print(z.grad)
point = torch.randn(3, dtype=torch.double, requires_grad=True)
print(gradcheck(Swish.apply, (point, 1.5), eps=1e-6, atol=1e-4))
