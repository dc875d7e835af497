"""Connectionist temporal classification: the probability of a transcript, over all its alignments with the frames."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.ragged import Integers, Ragged, each_of, running_total
from rushlight._core.tensor import adopt
from rushlight._operators import aten
from rushlight._operators.declare import (
    FLOATS,
    INTEGERS,
    Array,
    Layout,
    NativeCall,
    Tag,
    Tensor,
    Values,
    composite,
    in_float32,
    primitive,
    require,
)
from rushlight._operators.nested.conversion import integers_of
from rushlight._operators.nested.views import with_shape
from rushlight._operators.nn.cross_entropy import MEAN, reduced
from rushlight._operators.segments.offsets import refuse_rows

_OPERANDS = "Tensor scores, Tensor labels, Tensor table, int blank"


def _losses_rule(scores: Layout, labels: Layout, table: Layout) -> Layout:
    if (scores.ndim, labels.ndim, table.shape[1:]) != (2, 1, (5,)) or {labels.dtype, table.dtype} != {dtypes.int64}:
        raise RuntimeError("expected rows of scores, a vector of int64 labels, and an int64 table of shape [B, 5]")
    return contiguous(table.shape[:1], require(FLOATS - dtypes.HALVES, scores))


def _gradient_rule(grad_output: Layout, scores: Layout, labels: Layout, table: Layout) -> Layout:
    if grad_output.shape != _losses_rule(scores, labels, table).shape:
        raise RuntimeError(
            f"expected a gradient for each of {table.shape[0]} losses, but got {list(grad_output.shape)}"
        )
    return contiguous(scores.shape, require(FLOATS, grad_output, scores))


def _native_call(name: str, scores: Layout, labels: Layout, table: Layout, blank: int) -> NativeCall:
    call = NativeCall(name, scores.dtype, blank).read("table", table, as_=dtypes.int64)
    return call.read("labels", labels, as_=dtypes.int64).read("scores", scores)


def _sequences(scores: Array, labels: Array, table: Array, blank: int) -> Iterator[tuple[Array, Array]]:
    """The rows of each sequence, and its states: its labels, with a blank before, between and after them."""
    first, step, frames, start, count = table.T.astype(np.float64)
    is_outside = (start + count > len(labels)) | ((frames > 0) & (first + (frames - 1) * step >= len(scores)))
    refuse_rows((table < 0).any(1) | (step == 0) | is_outside, "reaches outside the scores or the labels")
    if not 0 <= blank < scores.shape[1]:
        raise RuntimeError(f"expected the blank to be one of the {scores.shape[1]} classes, but got {blank}")
    for first, step, frames, start, count in table:
        states = np.full(2 * count + 1, blank)
        states[1::2] = labels[start : start + count]
        if (strays := (states < 0) | (states >= scores.shape[1])).any():
            raise RuntimeError(f"target {states[strays][0]} is not one of the {scores.shape[1]} classes")
        yield first + step * np.arange(frames), states


def _arrivals(emitted: Array, states: Array) -> Array:
    """For each frame, and for one past the last, the log-probability of the paths that may go on to each state."""
    skips = np.flatnonzero(states[2:] != states[:-2])
    arrivals = np.full((len(emitted) + 1, len(states)), -np.inf)
    arrivals[0, :2] = 0
    for scores, before, after in zip(emitted, arrivals, arrivals[1:], strict=False):
        after[:] = paths = before + scores
        after[1:] = np.logaddexp(paths[1:], paths[:-1])
        after[skips + 2] = np.logaddexp(after[skips + 2], paths[skips])
    return arrivals


@primitive(
    f"_ctc_loss({_OPERANDS}) -> Tensor",
    rule=_losses_rule,
    native=lambda scores, labels, table, blank, result: _native_call("ctc_loss", scores, labels, table, blank).result(
        result
    ),
    derivative={
        "scores": lambda grad, scores, labels, table, blank: aten._ctc_loss_backward(
            grad, scores, labels, table, blank
        ),
        "labels": None,
        "table": None,
    },
)
def _ctc_loss(scores: Array, labels: Array, table: Array, blank: int) -> Values:
    """A loss for each row of the table, which has a sequence's first row of scores, the step to its next, its number
    of frames, its first label and its number of labels. No two sequences may share a row.
    """
    sequences = _sequences(scores, labels, table, blank)
    return np.array([-_arrivals(scores[rows[:, None], states], states)[-1, -1] for rows, states in sequences])


def _native_backward(
    grad_output: Layout, scores: Layout, labels: Layout, table: Layout, blank: int, result: Layout
) -> NativeCall:
    return (
        _native_call("ctc_loss_backward", scores, labels, table, blank).read("grad_output", grad_output).result(result)
    )


@primitive(
    f"_ctc_loss_backward(Tensor grad_output, {_OPERANDS}) -> Tensor", rule=_gradient_rule, native=_native_backward
)
def _ctc_loss_backward(grad_output: Array, scores: Array, labels: Array, table: Array, blank: int) -> Values:
    """The gradient of `_ctc_loss`. It is zero for a transcript that no alignment gives."""
    result = np.zeros_like(scores)
    for grad, (rows, states) in zip(grad_output, _sequences(scores, labels, table, blank), strict=True):
        emitted = scores[rows[:, None], states]
        before, after = _arrivals(emitted, states), _arrivals(emitted[::-1, ::-1], states[::-1])[::-1, ::-1]
        if before[-1, -1] != -np.inf:
            np.subtract.at(
                result, (rows[:, None], states), grad * np.exp(before[:-1] + emitted + after[1:] - before[-1, -1])
            )
    return result


def _lengths(role: str, given: Tensor | None, size: object, count: int) -> Integers:
    """By default they are those of the ragged size. They may be shorter."""
    if given is None and not isinstance(size, Ragged):
        raise TypeError(f"ctc_loss(): expected {role}, which only a ragged batch may leave out")
    if given is None:
        return each_of(size, count)
    lengths = integers_of("ctc_loss", role, given.reshape(-1), 1)
    if len(lengths) != count or (lengths < 0).any() or (lengths > each_of(size, count)).any():
        raise RuntimeError(f"ctc_loss(): expected {count} {role} from 0 to {size}, but got {lengths}")
    return lengths


@composite(
    "ctc_loss(Tensor log_probs, Tensor targets, Tensor? input_lengths=None, Tensor? target_lengths=None, int blank=0, "
    "int reduction=Mean, bool zero_infinity=False) -> Tensor",
    tags=[Tag.data_dependent_output],
    expose="",
    autocast="float32",
)
@in_float32
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | None,
    target_lengths: Tensor | None,
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    """Minus the log-probability of each transcript, for scores [T, N, C] or [T, C], or a ragged batch [N, T, C]."""
    is_batch = log_probs.ndim == 3
    shape = (log_probs if log_probs.ndim != 2 or log_probs.is_nested else log_probs.unsqueeze(1))._layout_.shape
    if len(shape) != 3 or isinstance(shape[2], Ragged) or targets.ndim not in (1, 2) or targets.dtype not in INTEGERS:
        raise RuntimeError(
            "ctc_loss(): expected scores [T, N, C], or ragged ones [N, T, C], and integer targets [N, S] or end to "
            f"end, but got {list(log_probs.shape)}, and {list(targets.shape)} of {targets.dtype}"
        )
    count, frames = shape[:2] if log_probs.is_nested else shape[1::-1]
    room = targets._layout_.shape[-1]
    counts = _lengths("target_lengths", target_lengths, room, count)
    starts = running_total(each_of(room, count) if targets.ndim == 2 else counts)
    if len(targets) != (count if targets.ndim == 2 else starts[-1]) and is_batch:
        raise RuntimeError(f"ctc_loss(): targets of shape {list(targets.shape)} do not have the lengths {counts}")
    rows = running_total(each_of(frames, count))
    firsts, step = (rows[:-1], 1) if log_probs.is_nested else (np.arange(count), count)
    table = [firsts, np.full(count, step), _lengths("input_lengths", input_lengths, frames, count), starts[:-1], counts]
    scores = with_shape(log_probs, (int(rows[-1]), shape[2]))
    labels = with_shape(targets, (targets.numel(),)).to(scores.device, dtypes.int64)
    losses = aten._ctc_loss(scores, labels, adopt(np.column_stack(table)).to(scores.device), blank)
    if zero_infinity:
        losses = losses.masked_fill(losses == math.inf, 0)
    if reduction == MEAN:
        losses = losses / adopt(np.maximum(counts, 1)).to(scores.device)
    return reduced(losses if is_batch else losses.squeeze(0), reduction)
