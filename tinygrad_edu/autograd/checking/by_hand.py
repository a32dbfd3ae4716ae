"""Marking a gradient that was derived by hand, for a function written in NumPy.

Finite differences on the NumPy function give the verdicts. Only then, to explain a wrong gradient,
is the function also run on tensors, so that retracing.py has a graph to work on.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops import Array, Op
from ...tensor import Tensor, array_of, wrap
from ..nesting import entries
from .comparison import examine
from .differences import Settings
from .report import Report, accusation, listed
from .retracing import Retracer, array_like
from .sandbox import Sandbox, arguments, by_name, parameters_of
from .subject import Subject, weights


class Homework:
    """A function, its arguments and the gradients given for them. Each array is known by its path: params['W1']."""

    def __init__(self, func: Any, args: tuple[Any, ...], gradient: Any, backward: Any, sandbox: Sandbox) -> None:
        self.func, self.sandbox, self.args = func, sandbox, dict(arguments(func, args))
        self.values: dict[str, Any] = {}
        _rebuilt("", self.args, lambda path, x: self.values.setdefault(path, _own(x)))
        sandbox.rewind()
        self.out, *rest = self._call({})
        self.dout = weights(np.random.default_rng(0), np.shape(self.out)) if backward else np.ones(np.shape(self.out))
        answer = self._ask_layer(backward, rest) if backward else self._ask(gradient, rest)
        self.given = {path: _numbers(path, g) for path, g in self._read(answer).items()}
        self.values |= {path: np.array(self.values[path], float) for path in self.given}
        self.floats = [path for path, x in self.values.items() if getattr(x, "dtype", None) == np.float64]
        self.paths = by_name([(path, path) for path in self.floats])  # any floats may be a parameter

    def _arguments(self, changed: dict[str, Any]) -> list[Any]:
        """Fresh copies of the arguments, with some values in them changed."""
        return list(_rebuilt("", self.args, lambda path, _: changed.get(path, _own(self.values[path]))).values())

    def _call(self, changed: dict[str, Any]) -> tuple[Any, ...]:
        """The function's output, and then any cache or gradients that come with it."""
        result = self.func(*self._arguments(changed))
        return result if isinstance(result, tuple) else (result,)

    def _ask(self, gradient: Any, rest: list[Any]) -> Any:
        if np.size(self.out) != 1 or isinstance(self.out, dict):
            raise TypeError("With gradient=, the function must return one number first. For a layer, use backward=.")
        if gradient is True and not rest:
            raise TypeError("With gradient=True, the function must return the loss and then its gradients.")
        if gradient is True:
            return rest[0] if len(rest) == 1 else tuple(rest)
        self.sandbox.rewind()
        return gradient(*self._arguments({})) if callable(gradient) else gradient

    def _ask_layer(self, backward: Any, cache: list[Any]) -> Any:
        keeps_its_own = len(parameters_of(backward)) == 1  # as layer.backward(dout) does
        return backward(self.dout.copy(), *([] if keeps_its_own else cache or self._arguments({})))

    def _read(self, answer: Any) -> dict[str, Any]:
        """The gradient for each path. The answer may follow all the arguments, or one dict or list among them."""
        groups = [("", self.args), *((name, x) for name, x in self.args.items() if _is_group(x))]
        if isinstance(answer, dict):
            return {path: g for name, x in groups for path, g in _paired(name, x, answer).items()}
        several = [answer] if isinstance(answer, list | tuple) else []
        single = [] if _is_group(answer) or isinstance(answer, tuple) else [[answer]]
        readings = [_paired(name, x, g) for g in several + single for name, x in groups if len(g) <= len(x)]
        if not readings:
            raise ValueError(f"There are {len(answer)} gradients for {listed(self.args)}. Return one for each.")
        # Take the reading in which most shapes fit, and then the one in which fewest do not.
        return max(readings, key=lambda found: (sum(self._fits(*pair) for pair in found.items()), -len(found)))

    def _fits(self, path: str, gradient: Any) -> bool:
        return not _is_group(gradient) and np.shape(gradient) == np.shape(self.values[path])

    def _examine(self, gradients: dict[str, Array], settings: Settings) -> Report:
        """Dress the function and these gradients as an op, which can then be checked like any other."""

        def forward(*arrays: Array) -> Array:
            out = self._call({self.paths[name]: _own(x) for name, x in zip(gradients, arrays, strict=True)})[0]
            return np.sum(np.array(array_of(out), float) * self.dout)

        op = Op("the function", forward, lambda grad, out, *arrays: [grad * g for g in gradients.values()])
        inputs = {name: wrap(self.values[self.paths[name]]) for name in gradients}
        return examine(Subject(lambda: op(*inputs.values()), inputs, self.sandbox), settings)

    def mark(self, settings: Settings) -> Report:
        given = {name: self.given[path] for name, path in self.paths.items() if path in self.given}
        fitting = {name: g for name, g in given.items() if self._fits(self.paths[name], g)}
        misshapen = [name for name in given if name not in fitting]
        report = self._examine(fitting, settings) if fitting else Report("inconclusive", "no gradient was given.")
        report.verdicts = dict.fromkeys(self.paths, "unchecked") | report.verdicts | dict.fromkeys(misshapen, "failed")
        if report.named("failed"):
            report.verdict, report.headline = "failed", accusation(report.named("failed"))
            self._explain(report, given, settings)
        for name in misshapen:
            report.mistakes[name] = "wrong shape"
            report.notes.insert(0, _shape_advice(name, given[name].shape, self.values[self.paths[name]].shape))
        report.mistake = next(iter(report.mistakes.values()), None)
        return report

    def _explain(self, report: Report, given: dict[str, Array], settings: Settings) -> None:
        """Run the function on tensors, and look for the mistake in its graph, if that graph is the true one."""
        for data in [], self.floats:  # X.dot(W) needs X to be a tensor too, but other code needs it not to be
            inputs = {name: array_like(self.values[self.paths[name]]).requires_grad_() for name in given}
            changed = {path: array_like(self.values[path]) for path in data}
            changed |= {self.paths[name]: x for name, x in inputs.items()}
            self.sandbox.rewind()
            retracer = Retracer(inputs, self.out, self.dout)
            # Code such as math.exp(x) cuts the graph, and then the graph's gradients are not the function's.
            if retracer.record(self._call, changed) and self._examine(retracer.gradients(), settings):
                return retracer.explain(report, given)
        report.notes.append("The faulty step cannot be named, since the function could not be followed on tensors.")


def _is_group(value: Any) -> bool:
    """Is it a dict, or a list or tuple of arrays? A list of plain numbers is itself an array."""
    if isinstance(value, list | tuple):
        return any(x is None or isinstance(x, np.ndarray | Tensor) or _is_group(x) for x in value)
    return isinstance(value, dict)


def _own(value: Any) -> Any:
    """Numbers as a copy that the function may change, with floats as float64. Anything else is left alone."""
    if isinstance(value, np.matrix):
        raise TypeError("An np.matrix cannot be checked, since its * is not an array's. Use np.array, with @.")
    holds_floats = isinstance(value, list) and any(isinstance(x, float) for x in np.array(value, object).flat)
    if not (holds_floats or isinstance(value, float) or hasattr(value, "__array__")):
        return value
    array = np.array(array_of(value))
    return array.astype(float, copy=False)[()] if array.dtype.kind == "f" else array


def _numbers(path: str, gradient: Any) -> Array:
    try:
        return np.array(array_of(gradient), float)
    except (TypeError, ValueError):
        raise TypeError(f"The gradient of {path} must be numbers, or None, but it is {gradient!r:.60}.") from None


def _rebuilt(path: str, value: Any, pick: Callable[[str, Any], Any]) -> Any:
    """The same dicts and lists, with `pick(path, x)` in the place of each array or other value x."""
    if not _is_group(value):
        return pick(path, value)
    parts = {key: _rebuilt(f"{path}[{key!r}]" if path else key, x, pick) for key, x in entries(value)}
    return parts if isinstance(value, dict) else getattr(value, "_make", type(value))(parts.values())


def _paired(path: str, value: Any, gradient: Any) -> dict[str, Any]:
    """The gradient for each array in `value`: the one in the same place, or under the key W or dW."""
    if not _is_group(value):
        return {} if gradient is None or gradient is ... else {path: gradient}
    offered = dict(entries(gradient)) if np.iterable(gradient) else {}
    found: dict[str, Any] = {}
    for place, (key, x) in enumerate(entries(value)):
        part = offered.get(f"d{key}", offered.get(key)) if isinstance(gradient, dict) else offered.get(place)
        found |= _paired(f"{path}[{key!r}]" if path else key, x, part)
    return found


def _shape_advice(name: str, given: tuple[int, ...], needed: tuple[int, ...]) -> str:
    if given == needed[::-1]:
        cause = "Is a transpose missing?"
    elif np.prod(given) == np.prod(needed):
        cause = "Is a keepdims=True or a reshape missing, or one too many?"
    elif np.prod(given) > np.prod(needed):
        cause = f"If {name} was broadcast, is the sum over those axes missing, or taken over the wrong one?"
    else:
        cause = "Is a sum taken over too many axes or the wrong one, or a product taken in the wrong order?"
    return f"The gradient of {name} has shape {given}, but must have {name}'s own, {needed}. {cause}"
