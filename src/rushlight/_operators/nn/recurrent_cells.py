"""What a recurrent layer does in one step, once its matrix products are done.

The gates of a cell lie side by side in two matrices with a row for each sequence: `driven` is the
product of the step's input, and `recurrent` that of the hidden state. Each includes its bias.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._autograd.derivative import conjugated
from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._dispatch.precision import in_float32
from rushlight._operators import aten
from rushlight._operators.declare import Layout, NativeCall, Tensor, composite, fused

# The hidden state, and for an LSTM the cell state after it.
State = Sequence[Tensor]

_PRODUCTS = "Tensor driven, Tensor recurrent"


def _check_gates(name: str, count: int, driven: Layout, recurrent: Layout, state: Layout, *alike: Layout) -> Layout:
    """The layout of a new state. Those in `alike` must have the state's shape."""
    shape = state.shape
    if (
        len(shape) != 2
        or not driven.shape == recurrent.shape == (shape[0], count * shape[1])
        or any(each.shape != shape for each in alike)
    ):
        raise RuntimeError(
            f"{name}: expected a state [N, H] and gates [N, {count} * H], "
            f"but got {list(shape)}, {list(driven.shape)} and {list(recurrent.shape)}"
        )
    if not driven.dtype is recurrent.dtype is state.dtype:
        raise RuntimeError(f"{name}: expected one dtype, but got {state.dtype}, {driven.dtype} and {recurrent.dtype}")
    return contiguous(shape, state.dtype)


def _native(kernel: str, result: Layout | tuple[Layout, ...], **inputs: Layout) -> NativeCall:
    results = result if isinstance(result, tuple) else (result,)
    call = NativeCall(kernel, results[0].dtype)
    for name, layout in inputs.items():
        call.read(name, layout)
    for layout in results:
        call.result(layout)
    return call


def _converted(dtype: dtypes.dtype, *tensors: Tensor) -> tuple[Tensor, ...]:
    return tensors if tensors[0].dtype is dtype else tuple(each.to(dtype) for each in tensors)


def _widened(*tensors: Tensor) -> tuple[Tensor, ...]:
    return _converted(dtypes.arithmetic_type(tensors[0].dtype), *tensors)


def _lstm_gates(driven: Tensor, recurrent: Tensor) -> tuple[Tensor, ...]:
    admit, keep, candidate, emit = (driven + recurrent).chunk(4, 1)
    return admit.sigmoid(), keep.sigmoid(), candidate.tanh(), emit.sigmoid()


def _lstm_derivative(grads: list[Tensor], driven: Tensor, recurrent: Tensor, cell: Tensor) -> Any:
    gates_grad, cell_grad = conjugated(
        aten._lstm_cell_backward(grads[0].conj(), grads[1].conj(), driven, recurrent, cell)
    )
    return gates_grad, gates_grad, cell_grad


@fused(
    f"_lstm_cell({_PRODUCTS}, Tensor cell) -> (Tensor, Tensor)",
    rule=lambda driven, recurrent, cell: (_check_gates("LSTM", 4, driven, recurrent, cell),) * 2,
    native=lambda driven, recurrent, cell, result: _native(
        "lstm_cell", result, driven=driven, recurrent=recurrent, cell=cell
    ),
    derivative={"driven, recurrent, cell": _lstm_derivative},
    autocast="widest",
    samples="driven recurrent cell",
)
def _lstm_cell(driven: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
    """The next hidden and cell states of an LSTM."""
    narrow = cell.dtype
    driven, recurrent, cell = _widened(driven, recurrent, cell)
    admit, keep, candidate, emit = _lstm_gates(driven, recurrent)
    cell = aten.addcmul(keep * cell, admit, candidate)
    return _converted(narrow, emit * cell.tanh(), cell)


def _lstm_backward_rule(
    grad_hidden: Layout, grad_cell: Layout, driven: Layout, recurrent: Layout, cell: Layout
) -> tuple[Layout, ...]:
    state = _check_gates("LSTM", 4, driven, recurrent, cell, grad_hidden, grad_cell)
    return contiguous(driven.shape, state.dtype), state


def _native_lstm_backward(
    grad_hidden: Layout, grad_cell: Layout, driven: Layout, recurrent: Layout, cell: Layout, result: Any
) -> NativeCall:
    states = {"cell": cell, "grad_hidden": grad_hidden, "grad_cell": grad_cell}
    return _native("lstm_cell_backward", result, driven=driven, recurrent=recurrent, **states)


@fused(
    f"_lstm_cell_backward(Tensor grad_hidden, Tensor grad_cell, {_PRODUCTS}, Tensor cell) -> (Tensor, Tensor)",
    rule=_lstm_backward_rule,
    native=_native_lstm_backward,
    samples="grad_hidden grad_cell driven recurrent cell",
)
def _lstm_cell_backward(*operands: Tensor) -> tuple[Tensor, ...]:
    """The gradients of `_lstm_cell` for either product, and for the cell state."""
    grad_hidden, grad_cell, driven, recurrent, cell = _widened(*operands)
    admit, keep, candidate, emit = _lstm_gates(driven, recurrent)
    squashed = aten.addcmul(keep * cell, admit, candidate).tanh()
    grad_cell = grad_cell + aten._tanh_backward(grad_hidden * emit, squashed)
    gate_grads = (
        aten._sigmoid_backward(grad_cell * candidate, admit),
        aten._sigmoid_backward(grad_cell * cell, keep),
        aten._tanh_backward(grad_cell * admit, candidate),
        aten._sigmoid_backward(grad_hidden * squashed, emit),
    )
    return _converted(operands[0].dtype, aten.cat(gate_grads, 1), grad_cell * keep)


def _gru_gates(driven: Tensor, recurrent: Tensor) -> tuple[Tensor, ...]:
    """The reset and update gates, the candidate state, and the part of `recurrent` that the reset gate scales."""
    (reset, keep, candidate), (from_reset, from_keep, recalled) = driven.chunk(3, 1), recurrent.chunk(3, 1)
    reset, keep = (reset + from_reset).sigmoid(), (keep + from_keep).sigmoid()
    return reset, keep, aten.addcmul(candidate, reset, recalled).tanh(), recalled


@fused(
    f"_gru_cell({_PRODUCTS}, Tensor hidden) -> Tensor",
    rule=lambda driven, recurrent, hidden: _check_gates("GRU", 3, driven, recurrent, hidden),
    native=lambda driven, recurrent, hidden, result: _native(
        "gru_cell", result, driven=driven, recurrent=recurrent, hidden=hidden
    ),
    derivative={
        "driven, recurrent, hidden": lambda grad, driven, recurrent, hidden: aten._gru_cell_backward(
            grad, driven, recurrent, hidden
        )
    },
    autocast="widest",
    samples="driven recurrent hidden",
)
def _gru_cell(driven: Tensor, recurrent: Tensor, hidden: Tensor) -> Tensor:
    """The next hidden state of a GRU."""
    narrow = hidden.dtype
    driven, recurrent, hidden = _widened(driven, recurrent, hidden)
    _, keep, candidate, _ = _gru_gates(driven, recurrent)
    return aten.addcmul(candidate, keep, hidden - candidate).to(narrow)


def _gru_backward_rule(grad_output: Layout, driven: Layout, recurrent: Layout, hidden: Layout) -> tuple[Layout, ...]:
    state = _check_gates("GRU", 3, driven, recurrent, hidden, grad_output)
    return *[contiguous(driven.shape, state.dtype)] * 2, state


@fused(
    f"_gru_cell_backward(Tensor grad_output, {_PRODUCTS}, Tensor hidden) -> (Tensor, Tensor, Tensor)",
    rule=_gru_backward_rule,
    native=lambda grad_output, driven, recurrent, hidden, result: _native(
        "gru_cell_backward", result, driven=driven, recurrent=recurrent, hidden=hidden, grad_output=grad_output
    ),
    samples="grad_output driven recurrent hidden",
)
def _gru_cell_backward(*operands: Tensor) -> tuple[Tensor, ...]:
    """The gradients of `_gru_cell` for its three arguments."""
    grad, driven, recurrent, hidden = _widened(*operands)
    reset, keep, candidate, recalled = _gru_gates(driven, recurrent)
    hidden_grad = grad * keep
    candidate_grad = aten._tanh_backward(grad - hidden_grad, candidate)
    reset_grad = aten._sigmoid_backward(candidate_grad * recalled, reset)
    keep_grad = aten._sigmoid_backward(grad * (hidden - candidate), keep)
    driven_grad = aten.cat((reset_grad, keep_grad, candidate_grad), 1)
    recurrent_grad = aten.cat((reset_grad, keep_grad, candidate_grad * reset), 1)
    return _converted(operands[0].dtype, driven_grad, recurrent_grad, hidden_grad)


class Cell(NamedTuple):
    """A kind of cell, as a layer sees it.

    `step(driven, recurrent, state)` is the next state. `backward(grads, driven, recurrent, before, after)`
    gives the gradients of the two products, and then of each part of the state where the cell itself reads it.
    """

    gates: int
    step: Callable[[Tensor, Tensor, State], State]
    backward: Callable[[State, Tensor, Tensor, State, State], Sequence[Any]]


def _lstm_step_backward(grads: State, driven: Tensor, recurrent: Tensor, before: State, after: State) -> Sequence[Any]:
    gates_grad, cell_grad = aten._lstm_cell_backward(grads[0], grads[1], driven, recurrent, before[1])
    return gates_grad, gates_grad, None, cell_grad


def _elman(activation: Callable[[Tensor], Tensor], gradient: Callable[[Tensor, Tensor], Tensor]) -> Cell:
    def backward(grads: State, driven: Tensor, recurrent: Tensor, before: State, after: State) -> Sequence[Any]:
        grad = gradient(grads[0], after[0])
        return grad, grad, None

    return Cell(1, lambda driven, recurrent, state: (activation(driven + recurrent),), backward)


# By the name that a recurrent module has as its `mode`.
CELLS = {
    "LSTM": Cell(4, lambda driven, recurrent, state: aten._lstm_cell(driven, recurrent, state[1]), _lstm_step_backward),
    "GRU": Cell(
        3,
        lambda driven, recurrent, state: (aten._gru_cell(driven, recurrent, state[0]),),
        lambda grads, driven, recurrent, before, after: aten._gru_cell_backward(grads[0], driven, recurrent, before[0]),
    ),
    "RNN_TANH": _elman(lambda sum: sum.tanh(), lambda grad, result: aten._tanh_backward(grad, result)),
    "RNN_RELU": _elman(lambda sum: sum.relu(), lambda grad, result: aten.threshold_backward(grad, result, 0)),
}


def _step(mode: str, input: Tensor, state: State, weights: Sequence[Any]) -> State:
    w_ih, w_hh, b_ih, b_hh = weights
    return CELLS[mode].step(aten.linear(input, w_ih, b_ih), aten.linear(state[0], w_hh, b_hh), state)


_WEIGHTS = "Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None"


@composite(f"lstm_cell(Tensor input, Tensor[] hx, {_WEIGHTS}) -> (Tensor, Tensor)")
@in_float32
def lstm_cell(input: Tensor, hx: State, *weights: Any) -> tuple[Tensor, ...]:
    """One step of `nn.LSTMCell` with these weights, for a batch. The state is the pair (h, c)."""
    if len(hx) != 2:
        raise RuntimeError(f"lstm_cell(): expected a state of two tensors, but got {len(hx)}")
    return tuple(_step("LSTM", input, hx, weights))


@composite(f"gru_cell(Tensor input, Tensor hx, {_WEIGHTS}) -> Tensor")
@in_float32
def gru_cell(input: Tensor, hx: Tensor, *weights: Any) -> Tensor:
    """One step of `nn.GRUCell` with these weights, for a batch."""
    return _step("GRU", input, [hx], weights)[0]
