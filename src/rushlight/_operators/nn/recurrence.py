"""One direction of one recurrent layer, over all its steps.

It is one operator so that autograd sees one node, and so that the gradient of the recurrent weight
is one large product after the loop, not a small one and a sum at every step.

Its rows are packed: those of step 0, then those of step 1, and so on. Step t has `batch_sizes[t]`
rows, which belong to the first so many sequences. Run in reverse, sequences join as they begin.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._autograd.derivative import conjugated
from rushlight._operators import aten
from rushlight._operators.declare import Shape, Tensor, composite
from rushlight._operators.nn.recurrent_cells import CELLS, State

# With more steps than this, it pays to lay the weight out once in the order in which each product reads it.
_STEPS_TO_TRANSPOSE = 3


class _Steps(NamedTuple):
    """Converts between packed rows and their steps, in the order in which these run."""

    batch_sizes: Shape
    reverse: bool

    def split(self, rows: Tensor | None) -> Sequence[Any]:
        if rows is None:
            return [None] * len(self.batch_sizes)
        steps = rows.split_with_sizes(self.batch_sizes)
        return steps[::-1] if self.reverse else steps

    def join(self, steps: Sequence[Tensor]) -> Tensor:
        return aten.cat(steps[::-1] if self.reverse else steps)


def _entering(state: State, initial: State, size: int) -> State:
    """The state for a step of `size` rows: without the sequences that have ended, and with those that begin."""
    known = state[0].size(0)
    if size == known:
        return state
    if size < known:
        return [part[:size] for part in state]
    return [aten.cat((part, start[known:size])) for part, start in zip(state, initial, strict=True)]


def _plus(grad: Tensor, other: Tensor | None) -> Tensor:
    return grad if other is None else grad + other


def _is_plain_lstm(mode: str, batch_sizes: Shape, projection: Tensor | None, driven: Tensor) -> bool:
    return (
        mode == "LSTM" and projection is None and batch_sizes[0] == batch_sizes[-1] > 0 and driven.is_floating_point()
    )


def _plain_lstm_backward(
    grads: Sequence[Any], driven: Tensor, initial: State, weight: Tensor, reverse: bool, result: State, needs: Any
) -> tuple[Any, ...]:
    (recurrent, hiddens, cells), count = result, len(initial[0])
    gates_grad, *initial_grads = aten._lstm_backward(
        driven, recurrent, initial[1], cells, weight, grads[1], grads[2], reverse
    )
    befores = (hiddens[count:], initial[0]) if reverse else (initial[0], hiddens[:-count])
    weight_grad = aten._sum_of_outer_products(gates_grad, aten.cat(befores)) if needs[2] else None
    return gates_grad, initial_grads, weight_grad, gates_grad.sum(0) if needs[3] else None, None


def _backward(
    optional_grads: Sequence[Tensor | None],
    driven: Tensor,
    batch_sizes: Shape,
    initial: State,
    weight: Tensor,
    projection: Tensor | None,
    mode: str,
    reverse: bool,
    result: Sequence[Tensor],
    needs: tuple[bool, ...],
) -> tuple[Any, ...]:
    if optional_grads[0] is None and _is_plain_lstm(mode, batch_sizes, projection, driven):
        return _plain_lstm_backward(optional_grads, driven, initial, weight, reverse, result, needs)
    cell, steps = CELLS[mode], _Steps(batch_sizes, reverse)
    given_recurrent, *given_states = map(steps.split, conjugated(optional_grads))
    drives, recurrents = steps.split(driven), steps.split(result[0])
    afters = list(zip(*map(steps.split, result[1:]), strict=True))
    sizes = batch_sizes[::-1] if reverse else batch_sizes
    befores = [_entering(state, initial, size) for state, size in zip([initial, *afters], sizes, strict=False)]

    step_grads, entry_grads = [], []
    carried = [aten.zeros_like(part) for part in afters[-1]]
    for step in reversed(range(len(sizes))):
        grads = [_plus(grad, given[step]) for grad, given in zip(carried, given_states, strict=True)]
        hidden_grad = grads[0]
        if projection is not None:
            grads[0] = hidden_grad.mm(projection)
        driven_grad, recurrent_grad, *carried = cell.backward(
            grads, drives[step], recurrents[step], befores[step], afters[step]
        )
        recurrent_grad = _plus(recurrent_grad, given_recurrent[step])
        carried[0] = _plus(recurrent_grad.mm(weight), carried[0])
        step_grads.append((driven_grad, recurrent_grad, hidden_grad))

        # Undo `_entering`.
        known, size = sizes[step - 1] if step else 0, sizes[step]
        if known < size or not step:
            entry_grads.append([grad[known:] for grad in carried])
        if known != size and step:
            carried = [aten.constant_pad_nd(grad, (0, 0, 0, known - size)) for grad in carried]

    driven_grads, recurrent_grads, hidden_grads = zip(*reversed(step_grads), strict=True)
    driven_grad = steps.join(driven_grads)
    is_shared = all(one is other for one, other in zip(driven_grads, recurrent_grads, strict=True))
    recurrent_grad = driven_grad if is_shared else steps.join(recurrent_grads)
    initial_grads = [aten.cat(parts) for parts in zip(*reversed(entry_grads), strict=True)]

    _, _, needs_weight, needs_bias, needs_projection = needs
    weight_grad = projection_grad = None
    if needs_weight:
        weight_grad = aten._sum_of_outer_products(recurrent_grad, steps.join([state[0] for state in befores]))
    if needs_projection:
        before = [steps.join(parts) for parts in zip(*befores, strict=True)]
        unprojected = cell.step(driven, result[0], before)[0]
        projection_grad = aten._sum_of_outer_products(steps.join(hidden_grads), unprojected)
    bias_grad = recurrent_grad.sum(0) if needs_bias else None
    return driven_grad.conj(), conjugated(initial_grads), *conjugated((weight_grad, bias_grad, projection_grad))


@composite(
    "_recurrence(Tensor driven, SymInt[] batch_sizes, Tensor[] initial, Tensor weight, Tensor? bias, "
    "Tensor? projection, str mode, bool reverse) -> Tensor[]",
    derivative={"driven, initial, weight, bias, projection": _backward},
    flops=lambda driven, weight, projection: (
        2 * math.prod(driven.shape[:-1]) * (weight.numel() + (0 if projection is None else projection.numel()))
    ),
)
def _recurrence(
    driven: Tensor,
    batch_sizes: Shape,
    initial: State,
    weight: Tensor,
    bias: Tensor | None,
    projection: Tensor | None,
    mode: str,
    reverse: bool,
) -> list[Tensor]:
    """For each row of `driven`: the product of the hidden state and `weight`, then each part of the next state.

    The products are results so that the derivative can use them, and still be differentiated itself.
    """
    if mode not in CELLS or not batch_sizes or any(part.shape[:1] != batch_sizes[:1] for part in initial):
        raise RuntimeError(f"_recurrence(): expected a mode among {list(CELLS)}, and a state for each row of step 0")
    if _is_plain_lstm(mode, batch_sizes, projection, driven):
        return list(aten._lstm(driven, initial[0], initial[1], weight, bias, reverse))
    cell, steps = CELLS[mode], _Steps(batch_sizes, reverse)
    state, history = initial, []
    if len(batch_sizes) > _STEPS_TO_TRANSPOSE:
        weight = weight.t().contiguous().t()
    for drive in steps.split(driven):
        state = _entering(state, initial, drive.size(0))
        recurrent = aten._linear(state[0], weight, bias)
        state = cell.step(drive, recurrent, state)
        if projection is not None:
            state = (aten._linear(state[0], projection, None), *state[1:])
        history.append((recurrent, *state))
    return [steps.join(each) for each in zip(*history, strict=True)]
