"""Each mistake is refused, with its cause and its remedy."""

import copy

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg


def leaf(*shape):
    return tg.ones(shape, requires_grad=True)


def backward_twice():
    y = (leaf() * 2).exp()
    y.backward()
    y.backward()


def stale_lookup():
    rows = leaf(3)[[0, 2]]
    for _ in range(2):
        rows.sum().backward()


def state_never_detached():
    w, state = leaf(), tg.tensor(1.0)
    for _ in range(2):
        state = (w * state).tanh()
        state.backward()


def with_rule(rule):
    tg.Op("mine", lambda x: x * 2, [rule])(leaf(2, 3)).sum().backward()


M, V = tg.ones(2, 3), tg.ones(3)
MISTAKES = {
    "ragged.*Pad": lambda: tg.tensor([[1, 2], [3]]),
    "'b', of type str": lambda: tg.tensor([1, "b"]),
    "None, of type NoneType": lambda: tg.tensor([1.0, None]),
    "of type complex": lambda: tg.tensor(1j),
    r"columns do not: \['city'\].*get_dummies": lambda: tg.tensor(pd.DataFrame({"n": [1], "city": ["Oslo"]})),
    "Write 2.0 for 2": lambda: tg.tensor(2, requires_grad=True),
    "cannot hold complex64": lambda: tg.zeros(1, dtype=np.complex64),
    "must be a floating-point": lambda: tg.set_default_dtype(tg.int64),
    "takes a NumPy array": lambda: tg.from_numpy([1.0]),
    "as one list": lambda: tg.Tensor(1.0, 2.0),
    "cannot be negative": lambda: tg.zeros(-1),
    "never lead from 0 to 3": lambda: tg.arange(0, 3, -1),
    "CPU only": lambda: V.cuda(),
    "is in tinygrad_edu.utils.data": lambda: tg.DataLoader,
    r"tensor\(\[1, 2, 3\]\)": lambda: tg.tensor(1, 2),
    "no 'fft'": lambda: tg.fft,
    # Random numbers
    "Pass size": lambda: tg.normal(0, 1),
    "deviation cannot be -1": lambda: tg.normal(0, -1, (2,)),
    "deviation cannot be -2": lambda: V.clone().normal_(0, -2),
    "Swap them": lambda: V.clone().uniform_(1, 0),
    "use randint": lambda: tg.rand(2, dtype=tg.int64),
    "size as a tuple": lambda: tg.randint(0, 5, 3),
    "no integers from 3 up to 3": lambda: tg.randint(3, 3, (1,)),
    "n cannot be -1": lambda: tg.randperm(-1),
    "apply softmax first": lambda: tg.multinomial(-V, 1),
    "Cannot draw 4 of 3": lambda: tg.multinomial(V, 4),
    "not a random state": lambda: tg.set_rng_state(V),
    # Shapes
    r"add cannot take shapes \(2, 3\) and \(2,\).*equal or 1": lambda: M + tg.ones(2),
    r"less cannot take shapes \(2, 3\) and \(2,\)": lambda: M.lt(tg.ones(2)),
    "3 columns but the second has 2 rows.*transpose": lambda: M @ M,
    "batch dims": lambda: tg.ones(2, 1, 1) @ tg.ones(3, 1, 1),
    r"use \*": lambda: M @ tg.tensor(2.0),
    "use @": lambda: M.dot(V),
    r"6 elements do not fill \(4, -1\)": lambda: M.view(4, -1),
    r"cat cannot take shapes \(2, 3\) and \(3,\)": lambda: tg.cat([M, V]),
    "list of tensors is empty": lambda: tg.stack([]),
    r"cat\(\[a, b\]\)": lambda: tg.cat(M),
    "no dim 2.*-2 to 1": lambda: M.sum(2),
    "must not come after": lambda: M.flatten(1, 0),
    "Use transpose": lambda: M[None].t(),
    "a count for each dim": lambda: M.repeat(2),
    "cannot make up dim 1": lambda: M.split([1, 1], 1),
    "at least 1 piece": lambda: M.chunk(0),
    "cannot take 4 elements": lambda: V.topk(4),
    "needs a matrix": lambda: V.tril(),
    "'ij' or 'xy'": lambda: tg.meshgrid(V, V, indexing="yx"),
    "Index -1 is out of range": lambda: V.gather(0, tg.tensor([-1])),
    "unsqueeze missing": lambda: M.gather(1, tg.tensor([0])),
    r"Convert it with .long\(\)": lambda: V[V],
    "mask or positions": lambda: V[V.byte()],
    "does not support the option layout": lambda: tg.zeros(1, layout=None),
    "must hold booleans": lambda: tg.where(V, V, V),
    "cannot be divided by 0": lambda: tg.arange(2) // 0,
    "Check the divisor": lambda: 3 % tg.arange(2),
    "needs a bound": lambda: V.clamp(),
    "rounding_mode must be": lambda: V.div(2, rounding_mode="up"),
    "number or 'fro'": lambda: M.norm("nuc"),
    "not one number": lambda: V.item(),
    "neither true nor false": lambda: bool(V),
    "no length": lambda: len(V[0]),
    "Only one integer": lambda: [1][V[0]],
    # Backward
    r"shape \(2,\).*\.sum\(\) or \.mean\(\)": lambda: (leaf(2) * 2).backward(),
    "already run through this graph's exp.*retain_graph=True": backward_twice,
    "graph's index": stale_lookup,
    r"state.detach\(\)": state_never_detached,
    "output is not tracked.*requires_grad=True": lambda: V.sum().backward(),
    "input is not tracked": lambda: tg.autograd.grad(leaf() * 2, V),
    "does not depend on input 0.*allow_unused": lambda: tg.autograd.grad(leaf() * 2, leaf()),
    r"gradient has shape \(3,\)": lambda: leaf(2, 3).backward(V),
    "1 outputs but 2 gradients": lambda: tg.autograd.backward(leaf(), [None, None]),
    "must match its tensor": lambda: setattr(leaf(2, 3), "grad", V),
    "stays tracked": lambda: (leaf() * 2).requires_grad_(False),
    "would lose its graph": lambda: copy.deepcopy(leaf() * 2),
    r"mine returned a gradient of shape \(3, 2\)": lambda: with_rule(lambda grad, out, x: grad.T),
    r"mine returned a gradient of shape \(3,\)": lambda: with_rule(lambda grad, out, x: grad[0]),
    "mine returned None": lambda: with_rule(lambda grad, out, x: None),
    # Writes
    "leaf that requires grad.*no_grad": lambda: leaf(2).sub_(1),
    "or a view of one": lambda: leaf(2)[0].zero_(),
    "would lose its gradient": lambda: tg.arange(2).copy_(leaf(2)),
    "read-only: it is expanded": lambda: V.expand(2, 3).zero_(),
    "had to be copied": lambda: (leaf(2, 3) * 1).T.view(-1).add_(1),
    r"x = x \+ y": lambda: V.clone().add_(M),
    r"Call .float\(\) first": lambda: tg.arange(2).div_(2),
    r"\(2, 3\) cannot be written to a place of shape \(3,\)": lambda: V.clone().copy_(M),
    "no longer tracked": lambda: [view := (base := leaf(2) * 1)[:], base.detach_(), view.mul_(3)],
    "10.0 for 10": lambda: 10 ** -tg.arange(3),
    "holds floats": lambda: setattr(leaf(2), "data", tg.arange(2)),
    "holds this tensor's shape": lambda: tg.no_grad()(tg.Tensor.unsqueeze_)(leaf() * 2, 0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message):
    with pytest.raises(
        (RuntimeError, ValueError, TypeError, IndexError, AttributeError, ZeroDivisionError), match=message
    ):
        MISTAKES[message]()
