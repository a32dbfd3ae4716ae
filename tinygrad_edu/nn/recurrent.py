"""Recurrent layers, and their cells. The recurrences themselves are in ops/recurrent.py."""

import math
import warnings
from typing import Any

from .. import ops
from ..tensor import Tensor
from ..tensor.creation import as_tensor, zeros
from ..tensor.errors import ShapeError, users_frame
from ..tensor.functions import cat, stack
from . import functional as F
from . import init
from .module import Module
from .parameter import Parameter


class _Recurrent(Module):
    """What layers and cells share: weights, a state, and a run over a sequence in one direction."""

    gates: int
    states = 1  # the LSTM has two: h and c
    nonlinearity = "tanh"
    input_size: int
    hidden_size: int
    bias: bool

    def _add_weights(self, suffix: str, inputs: int, **options: Any) -> None:
        if self.nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"nonlinearity must be 'tanh' or 'relu', not {self.nonlinearity!r}.")
        if self.hidden_size < 1:
            raise ValueError(f"hidden_size must be 1 or more, not {self.hidden_size}.")
        n = self.gates * self.hidden_size
        shapes = {"weight_ih": (n, inputs), "weight_hh": (n, self.hidden_size), "bias_ih": (n,), "bias_hh": (n,)}
        for name in list(shapes)[: 4 if self.bias else 2]:
            setattr(self, name + suffix, Parameter(zeros(shapes[name], **options)))

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            init.uniform_(parameter, -1 / math.sqrt(self.hidden_size), 1 / math.sqrt(self.hidden_size))

    def _run(self, suffix: str, x: Tensor, state: list[Tensor]) -> list[Tensor]:
        """Each part of the state at every step."""
        w_ih, w_hh = getattr(self, "weight_ih" + suffix), getattr(self, "weight_hh" + suffix)
        b_ih, b_hh = vars(self).get("bias_ih" + suffix), vars(self).get("bias_hh" + suffix)
        if self.gates == 3:  # the GRU's reset gate scales b_hh, so the two biases stay apart
            b_hh = b_hh if self.bias else zeros(len(w_ih), dtype=w_ih.dtype)
            return [ops.gru(F.linear(x, w_ih, b_ih), *state, w_hh, b_hh)[0].mT.contiguous()]
        projected = F.linear(x, w_ih, None if b_ih is None else b_ih + b_hh)
        if self.gates == 4:  # the LSTM
            out = ops.lstm(projected, *state, w_hh)
            return [out[0].mT.contiguous(), out[1].mT]
        return [ops.rnn(projected, *state, w_hh, nonlinearity=self.nonlinearity)]

    def _state_parts(self, hx: Any, shape: tuple[int, ...], like: Tensor) -> list[Tensor]:
        if hx is None:
            return [zeros(shape, dtype=like.dtype if like.is_floating_point() else None)] * self.states
        parts = list(hx) if isinstance(hx, tuple | list) else [hx]
        wanted = f"a pair (h, c), each of shape {shape}" if self.states == 2 else f"one tensor of shape {shape}"
        if len(parts) != self.states:
            raise ShapeError(f"The state must be {wanted}, but {len(parts)} came. Pass None to start from zeros.")
        if any(part.shape != shape for part in parts):
            raise ShapeError(
                f"For this input the state must be {wanted}, not {' and '.join(str(tuple(p.shape)) for p in parts)}. "
                "Has the batch size changed? Pass None to start from zeros."
            )
        return parts

    def _check_input(self, input: Any, ndim: int, layout: str) -> Tensor:
        if input.ndim not in (ndim - 1, ndim) or input.shape[-1] != self.input_size:
            raise ShapeError(
                f"an input of shape {tuple(input.shape)} is not {layout} with {self.input_size} features. "
                "Tokens must go through an Embedding or one_hot first."
            )
        return as_tensor(input)

    def extra_repr(self) -> str:
        usual = {"num_layers": 1, "bias": True, "batch_first": False, "dropout": 0, "bidirectional": False}
        shown = [f"{name}={value}" for name in usual if (value := vars(self).get(name, usual[name])) != usual[name]]
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *shown])


class RNNCellBase(_Recurrent):
    """One step: `cell(input, state)` gives the next state."""

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True, **options: Any) -> None:
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        self._add_weights("", input_size, **options)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        x = self._check_input(input, 2, "(batch, features)")
        shape = (*x.shape[:-1], self.hidden_size)
        state = self._state_parts(hx, shape, x)
        if x.ndim == 1:  # a batch of one
            x, state = x[None], [part[None] for part in state]
        new = [part.reshape(shape) for part in self._run("", x[None], state)]
        return tuple(new) if self.states == 2 else new[0]


class RNNBase(_Recurrent):
    """A whole sequence: `layer(input, state)` gives the output at every step, and the last state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        **options: Any,
    ) -> None:
        if num_layers < 1 or not 0 <= dropout <= 1:
            raise ValueError(f"num_layers must be 1 or more and dropout from 0 to 1, not {num_layers} and {dropout}.")
        if dropout and num_layers == 1:
            message = f"dropout={dropout} does nothing here: it acts between layers, and num_layers is 1."
            warnings.warn(f"{message} Apply nn.Dropout to the output instead.", stacklevel=users_frame()[1])
        self.input_size, self.hidden_size, self.num_layers, self.bias = input_size, hidden_size, num_layers, bias
        self.batch_first, self.dropout, self.bidirectional = batch_first, float(dropout), bidirectional
        for layer in range(num_layers):
            for suffix in self._suffixes(layer):
                self._add_weights(suffix, hidden_size * (1 + bidirectional) if layer else input_size, **options)
        self.reset_parameters()

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"][: 1 + self.bidirectional]

    @property
    def _flat_weights_names(self) -> list[str]:
        """Private in PyTorch too, but textbooks use it."""
        return list(self._parameters)

    def flatten_parameters(self) -> None:
        """Only a GPU needs this."""

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        x = self._check_input(input, 3, "(batch, steps, features)" if self.batch_first else "(steps, batch, features)")
        batched = x.ndim == 3
        if batched and self.batch_first:
            x = x.transpose(0, 1)
        if not len(x):
            raise ShapeError(f"an input of shape {tuple(input.shape)} has no steps. Check how it was sliced.")
        runs = self.num_layers * (1 + self.bidirectional)  # each has a state of its own
        state = self._state_parts(hx, (runs, *x.shape[1:-1], self.hidden_size), x)
        if not batched:
            x, state = x[:, None], [part[:, None] for part in state]

        finals: list[list[Tensor]] = []
        for layer in range(self.num_layers):
            x = F.dropout(x, self.dropout, self.training and layer > 0)
            outputs = []
            for backwards, suffix in enumerate(self._suffixes(layer)):
                first = [part[len(finals)] for part in state]
                steps = self._run(suffix, x[::-1] if backwards else x, first)
                outputs.append(steps[0][::-1] if backwards else steps[0])
                finals.append([part[-1] for part in steps])
            x = cat(outputs, 2) if self.bidirectional else outputs[0]

        state = [stack(parts) for parts in zip(*finals, strict=True)]
        if not batched:
            x, state = x[:, 0], [part[:, 0] for part in state]
        elif self.batch_first:
            x = x.transpose(0, 1)
        return x, (tuple(state) if self.states == 2 else state[0])


class RNN(RNNBase):
    """h′ = tanh(x W_ihᵀ + b_ih + h W_hhᵀ + b_hh) at each step of (steps, batch, features)."""

    gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.nonlinearity = nonlinearity
        super().__init__(input_size, hidden_size, num_layers, *args, **kwargs)


class GRU(RNNBase):
    """An RNN whose gates choose how much of the state to keep."""

    gates = 3


class LSTM(RNNBase):
    """An RNN with a gated memory cell. Its state is a pair (h, c)."""

    gates, states = 4, 2


class RNNCell(RNNCellBase):
    """One step of an RNN."""

    gates = 1

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, nonlinearity: str = "tanh", **options: Any
    ) -> None:
        self.nonlinearity = nonlinearity
        super().__init__(input_size, hidden_size, bias, **options)


class GRUCell(RNNCellBase):
    """One step of a GRU."""

    gates = 3


class LSTMCell(RNNCellBase):
    """One step of an LSTM."""

    gates, states = 4, 2
