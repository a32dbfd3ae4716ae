"""Marking a gradient that was derived by hand, for a function written in NumPy.

Finite differences on the NumPy function give the verdicts. Only then, to explain a wrong gradient,
is the function also run on tensors, so that mistakes.py has a graph to work on.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops import Array, Op
from ...tensor import Tensor, array_of, wrap
from .comparison import examine
from .differences import Settings
from .mistakes import Trace
from .report import Report, accusation, listed
from .sandbox import Sandbox, arguments, entries, parameters_of, short_names
from .subject import Subject, weights


class Homework:
    """A function, its arguments and the gradients given for them. Each array is known by its path: params['W1']."""

    def __init__(self, func: Any, args: tuple[Any, ...], gradient: Any, backward: Any, sandbox: Sandbox) -> None:
        self.func, self.sandbox, self.args = func, sandbox, dict(arguments(func, args))
        self.values: dict[str, Any] = {}
        self._arguments(lambda path, x: self.values.setdefault(path, _own(x)))
        self.dout, answer = self._ask(gradient, backward)
        self.given = {path: np.array(array_of(g), float) for path, g in self._read(answer).items()}
        self.values |= {path: np.array(self.values[path], float) for path in self.given}
        # Any floats may be a parameter. But where the gradients are all for dicts or lists, the rest is data.
        owners = {path.partition("[")[0] for path in self.given}
        if not owners or not owners.isdisjoint(self.given):
            owners = set(self.args)
        paths = [path for path, x in self.values.items() if _is_float(x) and path.partition("[")[0] in owners]
        self.paths = dict(zip(short_names(paths), paths, strict=True))

    def _arguments(self, pick: Callable[[str, Any], Any]) -> list[Any]:
        """The arguments, with `pick(path, value)` in the place of each array or other value in them."""
        return [_rebuilt(name, x, pick) for name, x in self.args.items()]

    def _copies(self) -> list[Any]:
        return self._arguments(lambda path, _: _own(self.values[path]))

    def _output(self, values: dict[str, Any]) -> Any:
        """The function's output, less any cache or gradients, with these values in the place of its own."""
        result = self.func(*self._arguments(lambda path, _: values.get(path, _own(self.values[path]))))
        return result[0] if isinstance(result, tuple) else result

    def _ask(self, gradient: Any, backward: Any) -> tuple[Array, Any]:
        """An upstream gradient, and what the user's code gives as the gradients under it."""
        if gradient is not None and backward is not None:
            raise TypeError("Pass gradient= for a function that returns one number, or backward= for a layer.")
        self.sandbox.rewind()
        result = self.func(*self._copies())
        out, *rest = result if isinstance(result, tuple) else [result]
        if backward is not None:
            dout = weights(np.random.default_rng(0), np.shape(out))
            keeps_its_own = len(parameters_of(backward)) == 1  # as layer.backward(dout) does
            return dout, backward(dout.copy(), *([] if keeps_its_own else rest or self._copies()))
        if np.size(out) != 1:
            raise TypeError(f"With gradient=, the function must return one number, not {np.shape(out)}. Use backward=.")
        if gradient is True and not rest:
            raise TypeError("With gradient=True, the function must return the loss and then its gradients.")
        if gradient is True:
            gradient = rest[0] if len(rest) == 1 else tuple(rest)
        self.sandbox.rewind()
        return np.ones(np.shape(out)), gradient(*self._copies()) if callable(gradient) else gradient

    def _read(self, answer: Any) -> dict[str, Any]:
        """The gradient for each path. The answer may follow all the arguments, or one dict or list among them."""
        has_several = _is_group(answer) or (isinstance(answer, list | tuple) and len(self.args) > 1)
        answer = answer if has_several or isinstance(answer, tuple) else [answer]
        groups = [("", self.args), *((name, x) for name, x in self.args.items() if _is_group(x))]
        if isinstance(answer, dict):
            return {path: g for name, x in groups for path, g in _paired(name, x, answer).items()}
        readings = [_paired(name, x, answer) for name, x in groups if len(answer) <= len(x)]
        if not readings:
            raise ValueError(f"There are {len(answer)} gradients for {listed(self.args)}. Return one for each.")
        return max(readings, key=lambda found: sum(self._fits(path, g) for path, g in found.items()))

    def _fits(self, path: str, gradient: Any) -> bool:
        return not _is_group(gradient) and np.shape(gradient) == np.shape(self.values[path])

    def _examine(self, gradients: dict[str, Array], settings: Settings) -> Report:
        """Dress the function and these gradients as an op, which can then be checked like any other."""

        def forward(*arrays: Array) -> Array:
            out = self._output({self.paths[name]: _own(x) for name, x in zip(gradients, arrays, strict=True)})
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
        elif report:
            report.headline += f", worst relative error {report.error:.1e}."
        for name in misshapen:
            report.mistakes[name] = "wrong shape"
            report.notes.append(_shape_advice(name, given[name].shape, self.values[self.paths[name]].shape))
        report.mistake = next(iter(report.mistakes.values()), None)
        return report

    def _explain(self, report: Report, given: dict[str, Array], settings: Settings) -> None:
        """Run the function on tensors, and look for the mistake in its graph, if that graph is the true one."""
        data = {path: x for path, x in self.values.items() if isinstance(x, np.ndarray) and _is_float(x)}
        for constants in {}, data:  # X.dot(W) needs X to be a tensor too, but other code needs it not to be
            self.sandbox.rewind()
            with warnings.catch_warnings(action="ignore"):  # they would be about tensors that the user never made
                trace = Trace({name: self.values[self.paths[name]] for name in given}, self.dout)
                arrays = {path: trace.tensor(x) for path, x in constants.items()}
                arrays |= {self.paths[name]: x for name, x in trace.inputs.items()}
                self.sandbox.rewind()
                expected = self._output({})
                self.sandbox.rewind()
                ran = trace.record(functools.partial(self._output, arrays), expected)
            # Code such as math.exp(x) cuts the graph, and then the graph's gradients are not the function's.
            if ran and self._examine(trace.gradients(), settings._replace(explain=False)):
                return trace.explain(report, given)
        report.notes.append("The faulty step cannot be named, since the function could not be followed on tensors.")


def _is_group(value: Any) -> bool:
    """Is it a dict, or a list or tuple of arrays? A list of plain numbers is itself an array."""
    if isinstance(value, list | tuple):
        return any(x is None or isinstance(x, np.ndarray | Tensor) or _is_group(x) for x in value)
    return isinstance(value, dict)


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"


def _own(value: Any) -> Any:
    """Numbers as a copy that the function may change, with floats as float64. Anything else is left alone."""
    if not (isinstance(value, list | float) or hasattr(value, "__array__")):
        return value
    array = np.array(array_of(value))
    return array.astype(float, copy=False)[()] if array.dtype.kind == "f" else array


def _rebuilt(path: str, value: Any, pick: Callable[[str, Any], Any]) -> Any:
    if not _is_group(value):
        return pick(path, value)
    parts = {key: _rebuilt(f"{path}[{key!r}]", x, pick) for key, x in entries(value)}
    return parts if isinstance(value, dict) else getattr(value, "_make", type(value))(parts.values())


def _paired(path: str, value: Any, gradient: Any) -> dict[str, Any]:
    """The gradient for each array in `value`: the one in the same place, or under the key W or dW."""
    if gradient is None:
        return {}
    if not _is_group(value):
        return {path: gradient}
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
