"""Recurrent layers, and their cells."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.promotion import promote_types
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.nn.recurrent_cells import CELLS, State
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules._rnn_cells import ELMAN_MODES, GRUCell, LSTMCell, RNNCell, RNNCellBase, initialise, parts_of
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter
from rushlight.nn.utils import _packing
from rushlight.nn.utils._packing import Packing, index_for
from rushlight.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

# What is printed about a layer, where it differs from this.
_DEFAULTS = {"proj_size": 0, "num_layers": 1, "bias": True, "batch_first": False, "dropout": 0, "bidirectional": False}


class RNNBase(Module):
    """A stack of recurrent layers of one `mode`: "LSTM", "GRU", "RNN_TANH" or "RNN_RELU".

    Its input is [T, B, input_size], or [B, T, input_size] if `batch_first`, or one sequence
    [T, input_size], or a `PackedSequence`, or a ragged batch. It gives the last layer's hidden state at
    every step, in the form of the input, and each layer's final state, [layers * directions, B, size].
    `dropout` acts between layers.
    """

    _added_later = AddedLater(
        proj_size=0,
        _all_weights=lambda self: self._weight_names(),
        _flat_weights_names=lambda self: [name for names in self._all_weights for name in names],
    )

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size, self.num_layers = mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self._check_options(dropout)

        for layer in range(num_layers):
            for suffix in self._suffixes(layer):
                for kind, shape in self._parameter_shapes(layer).items():
                    setattr(self, kind + suffix, Parameter(aten.empty(shape, device=device, dtype=dtype)))
        self._all_weights = self._weight_names()
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    def _check_options(self, dropout: Any) -> None:
        name = type(self).__name__
        if isinstance(dropout, bool | str) or not 0 <= dropout <= 1:
            raise ValueError(f"{name}: expected dropout to be a probability between 0 and 1, but got {dropout!r}")
        for option, kind in {"bias": bool, "batch_first": bool, "input_size": int, "hidden_size": int}.items():
            if not isinstance(value := getattr(self, option), kind):
                raise TypeError(f"{name}: expected {option} to be of type {kind.__name__}, not {type(value).__name__}")
        for option in ("input_size", "hidden_size", "num_layers"):
            if (value := getattr(self, option)) <= 0:
                raise ValueError(f"{name}: {option} must be greater than zero, but is {value}")
        if self.mode not in CELLS:
            raise ValueError(f"{name}: expected a mode among {list(CELLS)}, but got {self.mode!r}")
        if not 0 <= self.proj_size < self.hidden_size:
            raise ValueError(f"{name}: expected a proj_size from 0 to {self.hidden_size - 1}, but got {self.proj_size}")
        if self.proj_size and self.mode != "LSTM":
            raise ValueError(f"{name}: proj_size is only supported for LSTM")
        if dropout and self.num_layers == 1:
            warnings.warn(f"{name}: dropout acts between layers, so it does nothing with num_layers=1", stacklevel=4)

    def _suffixes(self, layer: int) -> list[str]:
        """What ends the names of a layer's parameters, for each direction."""
        return [f"_l{layer}", f"_l{layer}_reverse"] if self.bidirectional else [f"_l{layer}"]

    def _parameter_shapes(self, layer: int) -> dict[str, tuple[int, ...]]:
        gates, emitted = CELLS[self.mode].gates * self.hidden_size, self.proj_size or self.hidden_size
        taken = emitted * len(self._suffixes(layer)) if layer else self.input_size
        shapes: dict[str, tuple[int, ...]] = {"weight_ih": (gates, taken), "weight_hh": (gates, emitted)}
        if self.bias:
            shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)}
        if self.proj_size:
            shapes["weight_hr"] = (self.proj_size, self.hidden_size)
        return shapes

    def _weight_names(self) -> list[list[str]]:
        return [
            [kind + suffix for kind in self._parameter_shapes(layer)]
            for layer in range(self.num_layers)
            for suffix in self._suffixes(layer)
        ]

    def reset_parameters(self) -> None:
        initialise(self)

    # Weights are looked up by name at each call, so whatever replaces one takes effect at once.

    def flatten_parameters(self) -> None:
        """Does nothing: no kernel here needs the weights in one block of memory."""

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters, in a list for each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _flat_weights(self) -> list[Tensor | None]:
        return [getattr(self, name, None) for name in self._flat_weights_names]

    def __getstate__(self) -> dict[str, Any]:
        # PyTorch computes with this list, so its class needs it from a pickle of ours.
        return super().__getstate__() | {"_flat_weights": self._flat_weights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        stale = {"_flat_weights", "all_weights"}
        if not all(isinstance(name, str) for names in state.get("_all_weights", ()) for name in names):
            stale |= {"_all_weights", "_flat_weights_names"}  # early releases listed the weights, and not their names
        super().__setstate__({name: value for name, value in state.items() if name not in stale})

    # Checks. `batch_sizes` is given where `input` is the data of a packed sequence.

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Refuse a batch whose dtype, dimensions or features do not fit."""
        name, dtype, ndim = type(self).__name__, self.weight_ih_l0.dtype, 3 if batch_sizes is None else 2
        if input.dtype is not dtype and not modes.keys & keys.AUTOCAST:
            raise ValueError(f"{name}: expected an input of the weights' dtype, {dtype}, but got {input.dtype}")
        if input.ndim != ndim or input._layout_.shape[-1] != self.input_size:
            raise RuntimeError(
                f"{name}: expected {ndim} dimensions, and input.size(-1) must be equal to input_size, "
                f"{self.input_size}, but got shape {list(input.shape)}"
            )

    def get_expected_hidden_size(self, input: Tensor, batch_sizes: Tensor | None) -> tuple[int, int, int]:
        """The shape of the hidden state for this batch."""
        batch = input.size(0 if self.batch_first else 1) if batch_sizes is None else int(batch_sizes[0])
        return self.num_layers * len(self._suffixes(0)), batch, self.proj_size or self.hidden_size

    def _state_shapes(self, input: Tensor, batch_sizes: Tensor | None) -> list[tuple[int, int, int]]:
        shape = self.get_expected_hidden_size(input, batch_sizes)
        return [shape, (*shape[:2], self.hidden_size)] if self.mode == "LSTM" else [shape]

    def check_hidden_size(
        self, hx: Tensor, expected_hidden_size: tuple[int, int, int], msg: str = "Expected hidden size {}, got {}"
    ) -> None:
        """Refuse a state of another shape."""
        if hx.shape != expected_hidden_size:
            raise RuntimeError(msg.format(expected_hidden_size, list(hx.shape)))

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """Refuse a batch or a state that does not fit."""
        self.check_input(input, batch_sizes)
        for part, shape in zip(parts_of(self, hidden, self.mode), self._state_shapes(input, batch_sizes), strict=True):
            self.check_hidden_size(part, shape)

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """The state with its batch in another order."""
        if permutation is None:
            return hx
        return self._as_hx([part.index_select(1, permutation) for part in parts_of(self, hx, self.mode)])

    def _as_hx(self, state: State) -> Any:
        return tuple(state) if self.mode == "LSTM" else state[0]

    def _initial(self, input: Tensor, hx: Any, batch_sizes: Tensor | None = None) -> Any:
        if hx is None:
            hx = self._as_hx([input.new_zeros(shape) for shape in self._state_shapes(input, batch_sizes)])
        self.check_forward_args(input, hx, batch_sizes)
        return hx

    # Each form of input comes down to packed rows.

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, PackedSequence):
            return self._forward_packed(input, hx)
        if not isinstance(input, Tensor):
            raise TypeError(f"{type(self).__name__}: expected a Tensor or a PackedSequence, not {type(input).__name__}")
        if input.is_nested:
            return self._forward_ragged(input, hx)
        if input.ndim not in (2, 3):
            raise ValueError(f"{type(self).__name__}: expected a 2-D or 3-D input, but got shape {list(input.shape)}")
        return self._forward_dense(input, hx) if input.ndim == 3 else self._forward_unbatched(input, hx)

    def _forward_dense(self, input: Tensor, hx: Any) -> tuple[Tensor, Any]:
        hx = self._initial(input, hx)
        steps = input.transpose(0, 1) if self.batch_first else input
        length, batch, _ = steps.shape
        if not length:
            raise RuntimeError(f"{type(self).__name__}: expected a sequence length larger than 0")
        rows, final = self._layers(steps.flatten(0, 1), [batch] * length, hx)
        output = aten._unsafe_view(rows, (length, batch, rows.size(1)))
        return output.transpose(0, 1) if self.batch_first else output, final

    def _forward_unbatched(self, input: Tensor, hx: Any) -> tuple[Tensor, Any]:
        if hx is not None:
            state = parts_of(self, hx, self.mode)
            if any(part.ndim != 2 for part in state):
                shapes = [list(part.shape) for part in state]
                raise RuntimeError(f"{type(self).__name__}: for unbatched input the state must be 2-D, not {shapes}")
            hx = self._as_hx([part.unsqueeze(1) for part in state])
        batch_dim = 0 if self.batch_first else 1
        output, final = self._forward_dense(input.unsqueeze(batch_dim), hx)
        return output.squeeze(batch_dim), self._as_hx([part.squeeze(1) for part in parts_of(self, final, self.mode)])

    def _forward_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, Any]:
        data, batch_sizes, order, ranks = input
        sizes = _packing.checked_batch_sizes(batch_sizes, data.size(0))
        hx = self.permute_hidden(self._initial(data, hx, batch_sizes), order)
        rows, final = self._layers(data, sizes.tolist(), hx)
        return PackedSequence(rows, batch_sizes, order, ranks), self.permute_hidden(final, ranks)

    def _forward_ragged(self, input: Tensor, hx: Any) -> tuple[Tensor, Any]:
        if not self.batch_first:
            raise ValueError(
                f"{type(self).__name__}: a ragged batch has its batch dimension first: set batch_first=True"
            )
        hx, input = self._initial(input, hx), input.contiguous()
        values, lengths = input.values(), _packing.on_host(input.offsets().diff())
        order = _packing.longest_first(lengths)
        packing = Packing.of(_packing.transposed(lengths), order)
        places = packing.rows_end_to_end(lengths)
        rows, final = self._layers(
            values.index_select(0, index_for(values, places)),
            packing.batch_sizes.tolist() or [0],
            self.permute_hidden(hx, index_for(values, order)),
        )
        output = rows.index_select(0, index_for(rows, _packing.inverse(places))).view(*input.shape[:2], rows.size(1))
        return output, self.permute_hidden(final, index_for(rows, _packing.inverse(order)))

    def _layers(self, rows: Tensor, batch_sizes: Sequence[int], hx: Any) -> tuple[Tensor, Any]:
        """The output for packed rows, and the final state. Sequences beyond `batch_sizes[0]` have no steps."""
        initials = zip(*(part.unbind() for part in parts_of(self, hx, self.mode)), strict=True)
        ends, finals = (_last_rows(rows, batch_sizes), slice(batch_sizes[0])), []
        for layer in range(self.num_layers):
            if layer:
                rows = aten.dropout(rows, self.dropout, self.training)
            outputs = []
            for direction, suffix in enumerate(self._suffixes(layer)):
                initial = next(initials)
                states = self._sweep(suffix, rows, batch_sizes, initial, reverse=bool(direction))
                outputs.append(states[0])
                finals.append([_final(*parts, ends[direction]) for parts in zip(states, initial, strict=True)])
            # The last output is a copy even of one direction: the user may write to it, and backward needs the states.
            rows = aten.cat(outputs, 1) if self.bidirectional or layer == self.num_layers - 1 else outputs[0]
        return rows, self._as_hx([aten.stack(parts) for parts in zip(*finals, strict=True)])

    def _sweep(self, suffix: str, rows: Tensor, batch_sizes: Sequence[int], initial: State, reverse: bool) -> State:
        """The state after each row, for one direction of one layer."""
        bias_ih, bias_hh = (getattr(self, kind + suffix) if self.bias else None for kind in ("bias_ih", "bias_hh"))
        projection = getattr(self, "weight_hr" + suffix) if self.proj_size else None
        driven = aten.linear(rows, getattr(self, "weight_ih" + suffix), bias_ih)
        initial = [part[: batch_sizes[0]] for part in initial]
        weight = getattr(self, "weight_hh" + suffix)
        if not modes.keys & keys.AUTOCAST:
            return aten._recurrence(driven, batch_sizes, initial, weight, bias_hh, projection, self.mode, reverse)[1:]
        # The steps keep the weights' precision, so that rounding does not pile up along a sequence.
        result_type = promote_types(driven.dtype, initial[0].dtype) if self.mode == "GRU" else driven.dtype
        driven, *initial = (each.to(weight.dtype) for each in (driven, *initial))
        states = aten._recurrence(driven, batch_sizes, initial, weight, bias_hh, projection, self.mode, reverse)[1:]
        return [each.to(result_type) for each in states]

    def extra_repr(self) -> str:
        options = [f"{name}={value}" for name, usual in _DEFAULTS.items() if (value := getattr(self, name)) != usual]
        return ", ".join([str(self.input_size), str(self.hidden_size), *options])


def _last_rows(rows: Tensor, batch_sizes: Sequence[int]) -> Tensor | slice:
    """Which of the packed rows is the last of each sequence."""
    if batch_sizes[-1] == batch_sizes[0]:
        return slice(rows.size(0) - batch_sizes[0], None)
    sizes = _packing.on_host(batch_sizes)
    return index_for(rows, _packing.starts_of(sizes)[_packing.transposed(sizes) - 1] + np.arange(sizes[0]))


def _final(states: Tensor, initial: Tensor, ends: Tensor | slice) -> Tensor:
    """The state in which each sequence ends. One with no steps keeps its initial state."""
    final = states[ends]
    return final if final.size(0) == initial.size(0) else aten.cat((final, initial[final.size(0) :]))


class RNN(RNNBase):
    """Elman layers: the next state is tanh, or relu, of the products of the input and the state. See `RNNBase`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if nonlinearity not in ELMAN_MODES:
            raise ValueError(f"RNN: expected the nonlinearity 'tanh' or 'relu', but got {nonlinearity!r}")
        self.nonlinearity = nonlinearity
        super().__init__(ELMAN_MODES[nonlinearity], input_size, hidden_size, num_layers, *args, **kwargs)


class LSTM(RNNBase):
    """Long short-term memory layers, whose state is a pair (h, c). See `RNNBase`.

    With a `proj_size`, each step projects h down to that many features.
    """

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", input_size, hidden_size, *args, **kwargs)

    def get_expected_cell_size(self, input: Tensor, batch_sizes: Tensor | None) -> tuple[int, int, int]:
        """The shape of the cell state for this batch."""
        return self._state_shapes(input, batch_sizes)[1]


class GRU(RNNBase):
    """Layers of gated recurrent units. See `RNNBase`."""

    def __init__(self, input_size: int, hidden_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", input_size, hidden_size, *args, **kwargs)
