"""`gradcheck` and `gradgradcheck`."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...tensor import Tensor, history
from ...tensor.creation import tensor
from ...tensor.dtypes import float64
from ...tensor.errors import ShapeError
from .blame import blame
from .by_hand import by_hand
from .differences import RTOL, Settings
from .names import input_name
from .report import GradcheckError, NothingToCheck, Report
from .sandbox import Sandbox, sandboxed
from .subject import BrokenRule, Subject
from .verdict import Namer, examine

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

    Every input that requires grad is checked, and so are the parameters of a Module, be it
    `func` or an input. Nothing needs tuning, and nothing is left changed.

    >>> x = tg.tensor([0.5, -2.0], requires_grad=True)
    >>> bool(tg.gradcheck(lambda x: x.tanh() * x, x))
    True

    To check a gradient derived by hand, pass a NumPy function that returns one number, and as
    `gradient` a function of the same arguments, or its result.

    >>> bool(tg.gradcheck(lambda w: (w**3).sum(), [[1.0, 2.0]], gradient=lambda w: 3 * w**2))
    True
    """
    for option, value in unsupported.items():
        if option not in ON_BY_DEFAULT and (value or option not in OFF_BY_DEFAULT):
            raise TypeError(f"gradcheck does not support {option}={value!r}. Leave it out.")
    if order < 1 or (gradient is not None and order > 1):
        raise ValueError(f"order must be 1 or more, and just 1 for a gradient derived by hand, not {order}.")
    if (eps is not None and not eps > 0) or not (atol >= 0 and rtol >= 0):
        raise ValueError("eps must be positive, and atol and rtol not negative. It is best to leave them out.")
    args = tuple(inputs) if isinstance(inputs, tuple | list | Iterator) else (inputs,)
    settings = Settings(eps or Settings().step, atol, rtol, fast_mode, by_hand=gradient is not None)
    checked, args = (func, args) if gradient is None else by_hand(func, gradient, args)
    with sandboxed(func, args) as sandbox:
        report = check(checked, args, sandbox, settings, order, grad_outputs)
    if raise_exception and not report:
        raise GradcheckError(report)
    return report


def gradgradcheck(func: Callable[..., Any], inputs: Any = (), grad_outputs: Any = None, **options: Any) -> Report:
    """`gradcheck` for the first and the second derivative."""
    return gradcheck(func, inputs, order=2, grad_outputs=grad_outputs, **options)


def check(
    func: Any, args: tuple[Any, ...], sandbox: Sandbox, settings: Settings, order: int, grad_outputs: Any = None
) -> Report:
    paths = tracked_in(func, args)
    if not any(x.numel() for x in paths):
        raise NothingToCheck(
            "No input requires grad, or all are empty, so there is nothing to check. "
            "Make one with requires_grad=True or, for a NumPy function, pass gradient=."
        )

    def name(which: int) -> str:
        if which >= len(paths):
            return "upstream" + str(which - len(paths) or "")
        position, path = list(paths.values())[which]
        return path.lstrip(".") if position is None else input_name(func, position) + path

    subject = Subject(lambda: func(*args), list(paths), sandbox)
    if not subject.value.size:
        raise NothingToCheck("The function returns no floats, so there is nothing to check. Return a tensor.")
    return _each_order(subject, name, settings, order, _upstream(grad_outputs, subject))


def _each_order(first: Subject, name: Namer, settings: Settings, orders: int, upstream: Any) -> Report:
    subject, total = first, Report()
    for order in range(1, orders + 1):
        try:
            subject = subject.derivative(upstream if order == 2 else None) if order > 1 else first
            report = examine(subject, name, settings)
        except BrokenRule as error:
            report = Report("failed", str(error))
        if not report:
            if report.verdict == "failed" and settings.explain and not settings.by_hand:
                _explain(report, first, subject, settings, order)
            report.order, report.headline = order, f"at order {order}, " * (order > 1) + report.headline
            return report
        if order == 1:
            total = report
            if set(first.nodes).isdisjoint(history(filter(None, first.ends))):
                raise NothingToCheck("The output does not depend on the inputs, so there is nothing to check.")
        else:
            total.notes += [f"At order {order}: {note}" for note in report.notes if note not in total.notes]
        total.order, total.error = order, max(total.error, report.error)
    total.headline = (
        f"{total.checked:,} element{'s' * (total.checked != 1)}{f' to order {orders}' * (orders > 1)}, "
        f"worst relative error {total.error:.1e}."
    )
    return total


def _explain(report: Report, first: Subject, subject: Subject, settings: Settings, order: int) -> None:
    # A second derivative may be spoilt by an op that a rule calls, or by a rule that hides its work.
    if not blame(report, subject, settings) and order > 1:
        blame(report, first, settings, order=2)


def tracked_in(func: Any, args: tuple[Any, ...]) -> dict[Tensor, tuple[int | None, str]]:
    """Each tensor to be checked, with the position of the argument that holds it, and the path from there."""
    found: dict[Tensor, tuple[int | None, str]] = {}
    pending: list[tuple[int | None, str, Any]] = [*((i, "", x) for i, x in enumerate(args)), (None, "", func)]
    for position, path, item in pending:
        if isinstance(item, Tensor) and item.requires_grad:
            if hasattr(item, "materialize"):
                raise ValueError("A lazy layer has no weights to check yet. Run the model on one batch first.")
            found.setdefault(item, (position, path))
        elif isinstance(item, functools.partial):
            pending += [(position, path, item.func), *((position, key, x) for key, x in item.keywords.items())]
        elif hasattr(item, "named_parameters"):
            pending += [(position, f"{path}.{key}", x) for key, x in item.named_parameters()]
        elif isinstance(item, list | tuple | dict):
            parts = item.items() if isinstance(item, dict) else enumerate(item)
            pending += [(position, f"{path}[{key!r}]", x) for key, x in parts if not isinstance(x, int | float | str)]
    return found


def _upstream(given: Any, subject: Subject) -> list[Tensor] | None:
    if given is None:
        return None
    upstream = [tensor(np.array(u.tolist()), float64) for u in ([given] if hasattr(given, "shape") else given)]
    if [u.shape for u in upstream] != subject.shapes:
        raise ShapeError(f"grad_outputs must have the shapes of the outputs, {subject.shapes}.")
    return upstream
