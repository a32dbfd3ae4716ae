"""`gradcheck` and `gradgradcheck`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...tensor import Tensor, wrap
from ...tensor.errors import ShapeError
from .blame import blame
from .by_hand import Homework
from .comparison import examine
from .differences import RTOL, Settings
from .report import GradcheckError, NothingToCheck, Report
from .sandbox import Named, Sandbox, arguments, by_name, contents, sandboxed, search
from .subject import BrokenRule, Subject, floats_in

# PyTorch's options for checks that have no counterpart here. Only their defaults, or False, are accepted.
ON_BY_DEFAULT = {"check_undefined_grad", "check_backward_ad"}
OFF_BY_DEFAULT = {
    "nondet_tol", "check_grad_dtypes", "check_batched_grad", "check_batched_forward_grad", "check_forward_ad",
    "check_fwd_over_rev", "gen_non_contig_grad_outputs", "masked",
}  # fmt: skip


def gradcheck(
    func: Callable[..., Any],
    inputs: Any = (),
    *,
    gradient: Any = None,
    backward: Callable[..., Any] | None = None,
    order: int = 1,
    grad_outputs: Any = None,
    eps: float | None = None,
    atol: float = 0,
    rtol: float = RTOL,
    fast_mode: bool = False,
    raise_exception: bool = True,
    **unsupported: Any,
) -> Report:
    """Compare the gradients of `func(*inputs)` with finite differences, up to the given order.

    Every input that requires grad is checked, and so is every other tracked tensor that `func`
    uses, such as a model's parameters. Nothing needs tuning, and nothing is left changed.

    >>> x = tg.tensor([0.5, -2.0], requires_grad=True)
    >>> bool(tg.gradcheck(lambda x: x.tanh() * x, x))
    True

    To check a gradient derived by hand, pass a NumPy function that returns one number. `gradient` is
    a function of the same arguments, or its result, or True if `func` returns the gradients after
    the loss. For a layer, whose output is an array, pass its `backward(dout, ...)` instead.

    >>> tg.gradcheck(lambda w: (w**3).sum(), [[1.0, 2.0]], gradient=lambda w: 3 * w**2).verdicts
    {'w': 'passed'}
    """
    for option, value in unsupported.items():
        if option not in ON_BY_DEFAULT and (value or option not in OFF_BY_DEFAULT):
            raise TypeError(f"gradcheck does not support {option}={value!r}. Leave it out.")
    by_hand = gradient is not None or backward is not None
    if order < 1 or (by_hand and order > 1):
        raise ValueError(f"order must be 1 or more, and just 1 for a gradient derived by hand, not {order}.")
    if backward is not None and (gradient is not None or not callable(backward)):
        raise TypeError("Pass gradient= for a loss, or backward= for a layer. backward must be a function of dout.")
    if (eps is not None and not eps > 0) or not (atol >= 0 and rtol >= 0):
        raise ValueError("eps must be positive, and atol and rtol not negative. It is best to leave them out.")
    args = tuple(inputs) if isinstance(inputs, tuple | list | Iterator) else (inputs,)
    settings = Settings(eps or Settings().step, atol, rtol, fast_mode)
    with sandboxed(func, (*args, gradient, backward)) as sandbox:
        if by_hand:
            report = Homework(func, args, gradient, backward, sandbox).mark(settings)
        else:
            report = check(func, args, sandbox, settings, order, grad_outputs)
    if raise_exception and not report:
        raise GradcheckError(report)
    return report


def gradgradcheck(func: Callable[..., Any], inputs: Any = (), grad_outputs: Any = None, **options: Any) -> Report:
    """`gradcheck` for the first and the second derivative."""
    return gradcheck(func, inputs, order=2, grad_outputs=grad_outputs, **options)


def check(
    func: Any, args: Any, sandbox: Sandbox, settings: Settings, orders: int, seeds: Any = None, explain: bool = True
) -> Report:
    """Check a function of tensors, one order after another. To explain a failure takes far longer than to find it."""
    first = _subject(func, args, sandbox)
    upstream = None if seeds is None else [wrap(np.array(u.tolist(), float)) for u in floats_in(seeds)]
    if upstream is not None and [u.shape for u in upstream] != first.shapes:
        raise ShapeError(f"grad_outputs must have the shapes of the outputs, {first.shapes}.")
    subject, order = first, 1
    report = total = examine(first, settings)
    if report and first.nodes.keys().isdisjoint(first.graph):
        raise NothingToCheck("The output does not depend on the inputs, so there is nothing to check.")
    while report and order < orders:
        order += 1
        try:
            subject = subject.derivative(upstream if order == 2 else None)
            report = examine(subject, settings)
        except BrokenRule as error:
            report = Report("failed", str(error), verdicts=dict.fromkeys(first.inputs, "unchecked"))
        if report.kinks or report.noisy:
            total.notes += [f"At order {order}: {note}" for note in report.notes if note not in total.notes]
        total.error = max(total.error, report.error)
    total.order = report.order = order
    if report:
        return total
    if order > 1:
        report.headline = f"at order {order}, {report.headline}"
    # A second derivative may be spoilt by an op that a rule calls, or by a rule that hides its work.
    if report.verdict == "failed" and explain and not blame(report, subject, settings) and order > 1:
        blame(report, first, settings, order=2)
    return report


def _subject(func: Any, args: tuple[Any, ...], sandbox: Sandbox) -> Subject:
    """The call, as a function of every tracked tensor that it is given or that its graph leads back to."""
    if any(isinstance(x, Tensor) and hasattr(x, "materialize") for _, x in sandbox.reachable):
        raise ValueError("A lazy layer has no weights to check yet. Run the model on one batch first.")
    found = tracked_in(func, args)
    subject = Subject(lambda: func(*args), by_name(found), sandbox)
    if others := subject.other_inputs():
        paths = {id(item): path for path, item in sandbox.reachable}
        found += [(paths.get(id(x), f"leaf{i}"), x) for i, x in enumerate(others)]
        subject = Subject(subject.call, by_name(found), sandbox)
    if not any(x.size for x in subject.point.values()):
        raise NothingToCheck(
            "No input requires grad, or all are empty, so there is nothing to check. "
            "Make one with requires_grad=True or, for a NumPy function, pass gradient=."
        )
    if not subject.value.size:
        raise NothingToCheck("The function returns no floats, so there is nothing to check. Return a tensor.")
    return subject


def tracked_in(func: Any, args: tuple[Any, ...]) -> Named:
    """The tracked tensors in the arguments, and in `func` if it is a module."""
    held = search([*arguments(func, args), ("", func)], contents)
    return [(path, x) for path, x in held if isinstance(x, Tensor) and x.requires_grad]
