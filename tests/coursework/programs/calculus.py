"""A first look at autograd: control flow, detaching, second derivatives and Jacobians."""

import torch
from torch.autograd.functional import hessian, jacobian

x = torch.arange(4.0, requires_grad=True)
(2 * torch.dot(x, x)).backward()
print(x.grad, x.grad == 4 * x)

x.grad.zero_()
y = x * x
(y.detach() * x).backward(torch.ones(len(x)))
print(x.grad, y.requires_grad, y.is_leaf, x.grad_fn)

a = torch.Tensor([-0.7]).double()
a.requires_grad = True
b = a * 3
while b.norm() < 50:
    b = b * 2
(b if b.sum() > 0 else b.relu() + b / a**2).backward()
print(a.grad, a.data.item())

t = torch.tensor(2.0, requires_grad=True)
for _ in range(4):
    (slope,) = torch.autograd.grad(t**3 - 2 * t - 5, t, create_graph=True)
    (curve,) = torch.autograd.grad(slope, t)
    print(f"{t:.5f} {slope:.5f} {curve:.5f}")
    t.data -= (t.data**3 - 2 * t.data - 5) / slope.data

torch.manual_seed(10)
point = torch.rand(3)
print(jacobian(lambda v: torch.softmax(v, 0), point))
print(hessian(lambda v: torch.logsumexp(v * v, dim=0) + v.prod(), point))
