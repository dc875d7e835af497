"""Single steps of the recurrent layers. Their public home is `rnn`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.nn.recurrent_cells import CELLS, State
from rushlight.nn import init
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter

_HOME = "rushlight.nn.modules.rnn"

ELMAN_MODES = {"tanh": "RNN_TANH", "relu": "RNN_RELU"}


def initialise(module: Module) -> None:
    """Draw every parameter uniformly, within 1 / sqrt(hidden_size) of zero."""
    bound = 1 / math.sqrt(module.hidden_size) if module.hidden_size else 0.0
    for parameter in module.parameters():
        init.uniform_(parameter, -bound, bound)


def parts_of(module: Module, hx: Any, mode: str) -> State:
    """A state as the user gave it, which is a pair for an LSTM and otherwise a tensor, as a sequence."""
    parts = hx if mode == "LSTM" else (hx,)
    if not isinstance(parts, Sequence) or not all(isinstance(part, Tensor) for part in parts):
        expected = "a pair of Tensors (h, c)" if mode == "LSTM" else "a Tensor"
        raise TypeError(f"{type(module).__name__}: expected hx to be {expected}, but got a {type(hx).__name__}")
    if mode == "LSTM" and len(parts) != 2:
        raise RuntimeError(f"{type(module).__name__}: expected two hidden states (h, c), but got {len(parts)}")
    return parts


class RNNCellBase(Module):
    """The parameters of a cell with `num_chunks` gates."""

    __module__ = _HOME

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool, num_chunks: int, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

        def gates(*columns: int) -> Parameter:
            return Parameter(aten.empty((num_chunks * hidden_size, *columns), device=device, dtype=dtype))

        self.weight_ih, self.weight_hh = gates(input_size), gates(hidden_size)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, gates() if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        initialise(self)

    def _step(self, mode: str, input: Tensor, hx: Any) -> State:
        name, shape = type(self).__name__, (*input.shape[:-1], self.hidden_size)
        state = [input.new_zeros(shape)] * (2 if mode == "LSTM" else 1) if hx is None else parts_of(self, hx, mode)
        if any(each.ndim not in (1, 2) for each in (input, *state)):
            shapes = [list(each.shape) for each in (input, *state)]
            raise ValueError(f"{name}: expected the input and the state to be 1-D or 2-D, but got shapes {shapes}")
        for part in state:
            if part.shape != shape:
                raise RuntimeError(f"{name}: expected a hidden state of shape {list(shape)}, not {list(part.shape)}")
        is_batched = input.ndim == 2
        if not is_batched:
            input, state = input.unsqueeze(0), [part.unsqueeze(0) for part in state]
        driven = aten.linear(input, self.weight_ih, self.bias_ih)
        state = CELLS[mode].step(driven, aten.linear(state[0], self.weight_hh, self.bias_hh), state)
        return state if is_batched else [part.squeeze(0) for part in state]

    def extra_repr(self) -> str:
        options = "" if self.bias is True else f", bias={self.bias}"
        return f"{self.input_size}, {self.hidden_size}{options}"


class RNNCell(RNNCellBase):
    """One step of an `RNN`, for an input [N, input_size] or [input_size]."""

    __module__ = _HOME

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ELMAN_MODES:
            raise RuntimeError(f"RNNCell: expected the nonlinearity 'tanh' or 'relu', but got {self.nonlinearity!r}")
        return self._step(ELMAN_MODES[self.nonlinearity], input, hx)[0]

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.nonlinearity == "tanh" else f", nonlinearity={self.nonlinearity}")


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`, for an input [N, input_size] or [input_size]. The state is a pair (h, c)."""

    __module__ = _HOME

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, CELLS["LSTM"].gates, device, dtype)

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
        hidden, cell = self._step("LSTM", input, hx)
        return hidden, cell


class GRUCell(RNNCellBase):
    """One step of a `GRU`, for an input [N, input_size] or [input_size]."""

    __module__ = _HOME

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, CELLS["GRU"].gates, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step("GRU", input, hx)[0]
