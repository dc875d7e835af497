"""An LSTM over sequences of one length and with no projection, for which a native kernel takes all the steps.

Rows are packed as for `_recurrence`, which calls these.
"""

from __future__ import annotations

from typing import Any

from rushlight._core.layout import contiguous
from rushlight._operators import aten
from rushlight._operators.declare import Layout, NativeCall, Tensor, fused


def _check(driven: Layout, weight: Layout, *states: Layout) -> None:
    count, width = states[0].shape if states[0].ndim == 2 else (0, 0)
    fits = count and driven.ndim == 2 and driven.shape[0] and driven.shape[0] % count == 0
    if (
        not fits
        or weight.shape != (driven.shape[1], width)
        or driven.shape[1] != 4 * width
        or states[-1].shape != (count, width)
    ):
        raise RuntimeError(
            "LSTM: expected gates [steps * N, 4 * H], a weight [4 * H, H] and states [N, H], but got "
            f"{[list(each.shape) for each in (driven, weight, *states)]}"
        )
    if any(each.dtype is not driven.dtype for each in (weight, *states)):
        raise RuntimeError(f"LSTM: expected one dtype, but got {[each.dtype for each in (driven, weight, *states)]}")


def _rule(driven: Layout, hidden: Layout, cell: Layout, weight: Layout, bias: Layout | None) -> tuple[Layout, ...]:
    _check(driven, weight, hidden, cell)
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RuntimeError(f"LSTM: expected a bias of shape {list(weight.shape[:1])}, but got {list(bias.shape)}")
    return contiguous(driven.shape, driven.dtype), *[contiguous((driven.shape[0], cell.shape[1]), driven.dtype)] * 2


def _call(kernel: str, reverse: bool, result: tuple[Layout, ...], **inputs: Layout | None) -> NativeCall | None:
    call = NativeCall(kernel, result[0].dtype, reverse)
    for name, layout in inputs.items():
        call.read(name, layout)
    for layout in result:
        call.result(layout)
    return call if call.wide is result[0].dtype else None  # half precision is rounded after each step


def _native(
    driven: Layout, hidden: Layout, cell: Layout, weight: Layout, bias: Layout | None, reverse: bool, result: Any
) -> NativeCall | None:
    return _call(
        "lstm", reverse, result, driven=driven, hidden=hidden, cell=cell, weight=weight.permuted((1, 0)), bias=bias
    )


@fused(
    "_lstm(Tensor driven, Tensor hidden, Tensor cell, Tensor weight, Tensor? bias, bool reverse) "
    "-> (Tensor, Tensor, Tensor)",
    rule=_rule,
    native=_native,
)
def _lstm(
    driven: Tensor, hidden: Tensor, cell: Tensor, weight: Tensor, bias: Tensor | None, reverse: bool
) -> tuple[Tensor, ...]:
    """For each row: the product of the hidden state and `weight`, and the next hidden and cell states."""
    order, history = -1 if reverse else 1, []
    for drive in driven.split(len(cell))[::order]:
        recurrent = aten._linear(hidden, weight, bias)
        hidden, cell = aten._lstm_cell(drive, recurrent, cell)
        history.append((recurrent, hidden, cell))
    return tuple(aten.cat(each) for each in zip(*history[::order], strict=True))


def _backward_rule(
    driven: Layout, recurrent: Layout, cell: Layout, cells: Layout, weight: Layout, hidden_grads: Any, cell_grads: Any
) -> tuple[Layout, ...]:
    _check(driven, weight, cell)
    states = [each.shape for each in (cells, hidden_grads, cell_grads) if each is not None]
    if recurrent.shape != driven.shape or any(shape != (driven.shape[0], cell.shape[1]) for shape in states):
        raise RuntimeError(f"LSTM: expected products, states and gradients for each of {driven.shape[0]} rows")
    return contiguous(driven.shape, driven.dtype), *[contiguous(cell.shape, driven.dtype)] * 2


def _native_backward(
    driven: Layout,
    recurrent: Layout,
    cell: Layout,
    cells: Layout,
    weight: Layout,
    hidden_grads: Layout | None,
    cell_grads: Layout | None,
    reverse: bool,
    result: Any,
) -> NativeCall | None:
    inputs = {"driven": driven, "recurrent": recurrent, "cell": cell, "cells": cells, "weight": weight}
    return _call("lstm_backward", reverse, result, **inputs, hidden_grads=hidden_grads, cell_grads=cell_grads)


@fused(
    "_lstm_backward(Tensor driven, Tensor recurrent, Tensor cell, Tensor cells, Tensor weight, Tensor? hidden_grads, "
    "Tensor? cell_grads, bool reverse) -> (Tensor, Tensor, Tensor)",
    rule=_backward_rule,
    native=_native_backward,
    flops=lambda driven, weight: 2 * driven.numel() * weight.size(1),
)
def _lstm_backward(
    driven: Tensor,
    recurrent: Tensor,
    cell: Tensor,
    cells: Tensor,
    weight: Tensor,
    hidden_grads: Tensor | None,
    cell_grads: Tensor | None,
    reverse: bool,
) -> tuple[Tensor, ...]:
    """The gradients of `_lstm` for its gates, and for the first hidden and cell states."""
    order = -1 if reverse else 1
    given = [aten.zeros_like(cells) if each is None else each for each in (hidden_grads, cell_grads)]
    steps = list(zip(*(each.split(len(cell))[::order] for each in (driven, recurrent, cells, *given)), strict=True))
    hidden_grad = cell_grad = aten.zeros_like(cell)
    gate_grads = []
    for turn, (drive, product, _, to_hidden, to_cell) in reversed(list(enumerate(steps))):
        before = steps[turn - 1][2] if turn else cell
        gates_grad, cell_grad = aten._lstm_cell_backward(
            hidden_grad + to_hidden, cell_grad + to_cell, drive, product, before
        )
        hidden_grad = gates_grad.mm(weight)
        gate_grads.append(gates_grad)
    return aten.cat(gate_grads[::-order]), hidden_grad, cell_grad
